"""Times downloads through the proxy and model calls through the gateway. Needs bubblewrap and curl.

Usage: python benchmarks/network.py

The hosts are mocks in a process of their own, behind a mock of the user's own proxy. The client
runs in turn outside the sandbox and inside it.
"""

import json
import multiprocessing
import os
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from bench import header, row
from hidratador.core.spend import Spend
from hidratador.runner.agents.accounts import FixedKey
from hidratador.runner.agents.metering import WireMeter
from hidratador.runner.confine.confinement import HostConfig, SandboxDirs
from hidratador.runner.confine.gateway.gateway import Gateway, Provider
from hidratador.runner.confine.native import Bubblewrap
from hidratador.runner.confine.network.network import NetworkNeeds
from hidratador.runner.confine.network.traffic import Traffic
from hidratador.runner.confine.process import Program
from support.internet import mock_internet
from support.model import answer_to

RUNS, CALLS = 7, 50
LARGE, SMALL = 256 << 20, 100 << 10
CURL = "curl -fsS -w '%{stderr}%{time_total}\\n'"


def hosts(folder, pipe):
    with mock_internet(folder) as internet:
        internet.files = {"/large": os.urandom(LARGE), "/small": os.urandom(SMALL)}
        answer = answer_to("messages", {"model": "claude-sonnet-4-5", "stream": True}, "talker", 0)
        delta = {"type": "content_block_delta", "index": 0, "delta": {"text": "a few words"}}
        answer += f"data: {json.dumps(delta)}\n\n" * 500

        def model(heard):
            internet.heard.clear()
            return 200, answer.encode(), {"Content-Type": "text/event-stream"}

        internet.sites["model.test"] = model
        pipe.send(internet.env)
        pipe.recv()


def conversation(size):
    """Turns of 2 kB each."""
    result = {
        "type": "tool_result",
        "tool_use_id": "t",
        "content": [{"type": "text", "text": "x = 1\n" * 280}],
    }
    turns = [{"role": "user", "content": [result]}] * (size // 2000)
    return json.dumps({"model": "claude-sonnet-4-5", "stream": True, "messages": turns})


class Bench:
    def __init__(self, folder, env):
        os.environ.update(env | {name.lower(): env[name] for name in env if "PROXY" in name})
        os.environ["CURL_CA_BUNDLE"] = env["SSL_CERT_FILE"]
        self.sandbox = Bubblewrap(HostConfig(dict(os.environ), folder / "user", folder / "cache"))
        (work := folder / "work").mkdir()
        self.dirs = SandboxDirs("1", work, folder, traffic=Traffic(["files.test"]))
        self.sandbox.prepare(self.dirs)

    def times(self, command, confined, **changes):
        """What curl says that each of its transfers took."""
        dirs = self.dirs._replace(**changes)
        program = Program(["sh", "-c", f"{command} >/dev/null"], os.environ)
        with ExitStack() as stack:
            if confined:
                program = program._replace(env=self.sandbox.environment(dirs))
                program = stack.enter_context(self.sandbox.confined(program, dirs))
            options = {"env": program.env, "pass_fds": program.descriptors, "cwd": dirs.folder}
            done = subprocess.run(program.argv, capture_output=True, text=True, **options)
        assert done.returncode == 0, done.stderr
        return list(map(float, done.stderr.split()))

    def downloads(self):
        header("Download, MB/s", "Direct", "Through the proxy", "Share")
        cases = {
            "one file of 256 MiB": ("large", LARGE, {}),
            "500 files of 100 KiB, on one connection": ("small#[1-500]", 500 * SMALL, {}),
            "256 MiB from a host that is open": ("large", LARGE, {"writes_cache": True}),
        }
        for name, (path, size, changes) in cases.items():
            command = f"{CURL} 'https://files.test/{path}'"
            pairs = [
                [size / 1e6 / sum(self.times(command, inside, **changes)) for inside in (0, 1)]
                for _ in range(RUNS)
            ]
            speeds = (round(median(column)) for column in zip(*pairs, strict=True))
            row(name, *speeds, f"{median(ours / direct for direct, ours in pairs):.2f}")

    def model_calls(self):
        header("Model call, ms", "Direct", "Through the gateway", "Added")
        for size in (2_000, 200_000, 1_000_000):
            (self.dirs.folder / "request").write_text(conversation(size))
            provider, network = (
                Provider("https://model.test", FixedKey("key")),
                self.sandbox.network,
            )
            gateway = Gateway(provider, WireMeter(Spend, lambda: None), network.certificates)
            service = network.gateway(gateway.serve, lambda: None)
            ask = f"{CURL} -H Expect: -H 'x-api-key: {gateway.placeholder}' --data-binary @request"
            path = f"v1/messages#[1-{CALLS}]"
            direct = self.times(f"{ask} 'https://model.test/{path}'", False)
            command = f"{ask} 'http://127.0.0.1:{service.port}/{path}'"
            ours = self.times(command, True, needs=NetworkNeeds(service))
            direct, ours = 1000 * median(direct), 1000 * median(ours)
            row(
                f"a request of {size // 1000:,} kB",
                *(f"{n:.1f}" for n in (direct, ours, ours - direct)),
            )

    def starts(self):
        header("Starting a sandbox", "ms")
        for name, traffic in (
            ("with no download host", Traffic()),
            ("with one", self.dirs.traffic),
        ):
            times = []
            for _ in range(RUNS * 3):
                began = time.perf_counter()
                self.times("true", True, traffic=traffic)
                times.append(time.perf_counter() - began)
            row(name, round(1000 * median(times)))

    def floods(self):
        header("1 GB from inside", "Seconds", "Peak MB added")
        provider, network = Provider("https://model.test", FixedKey("key")), self.sandbox.network
        gateway = Gateway(provider, WireMeter(Spend, lambda: None), network.certificates)
        service = network.gateway(gateway.serve, lambda: None)
        to_model = (
            f"-X POST -H 'x-api-key: {gateway.placeholder}' 127.0.0.1:{service.port}/messages"
        )
        for name, target in (("a download host", "https://files.test/"), ("the gateway", to_model)):
            before, began = peak(), time.perf_counter()
            flood = f"head -c 1G /dev/zero | curl -s -H Expect: -T - {target}"
            self.times(f"{flood} | grep Hidratador", True, needs=NetworkNeeds(service))
            row(f"to {name}", f"{time.perf_counter() - began:.2f}", peak() - before)


def peak():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        ours, theirs = multiprocessing.Pipe()
        multiprocessing.Process(target=hosts, args=(Path(name), theirs), daemon=True).start()
        bench = Bench(Path(name), ours.recv())
        for part in sys.argv[1:] or ("starts", "downloads", "model_calls", "floods"):
            getattr(bench, part)()
