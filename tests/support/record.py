"""Records what the real CLIs print against the mock endpoint, for the tests to replay.

unshare -rn sh -c 'ip link set lo up && cd tests && python -m support.record'
"""

import json
import os
import socket
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from hidratador.runner.agents import agents
from hidratador.runner.agents.accounts import Account, FixedKey, ModelAccess
from hidratador.runner.agents.base import LaunchSpec
from hidratador.runner.agents.routes import Route
from hidratador.runner.confine.gateway.gateway import Provider
from support.model import model_endpoint

STREAMS = Path(__file__).with_name("streams")
MODELS = ("worker", "talker", "busy", "down", "locked", "missing", "tiring")
RECORDINGS = {"claude": (*MODELS, "misplacer", "looper", "refuser"), "codex": MODELS}
QUICK_RETRIES = {
    "claude": (),
    "codex": tuple(
        f"--config=model_providers.hidratador.{kind}_max_retries=1"
        for kind in ("request", "stream")
    ),
}
INIT_KEYS = ("type", "subtype", "model", "claude_code_version")  # the rest describes the machine


def only_loopback():
    """The CLIs call home, so they run only where there is no way out."""
    return [name for _, name in socket.if_nameindex()] == ["lo"]


def record(name, model, url, home):
    env = {"PATH": os.environ["PATH"], "HOME": str(home), "CLAUDE_CODE_MAX_RETRIES": "1"}
    setup = LaunchSpec(QUICK_RETRIES[name], env, home, Route(f"{url}/v1", model), max_turns=3)
    account = Account(Provider(f"{url}/v1", FixedKey()))
    setup = setup._replace(access=ModelAccess(account.provider.url, "", account))
    argv, env, *_ = agents()[name](setup).command()
    done = subprocess.run(
        argv, env=env, cwd=home, input="Add health.py", text=True, capture_output=True, timeout=60
    )
    events = [json.loads(line) for line in done.stdout.replace(str(home), "/home").splitlines()]
    events = [{k: e[k] for k in INIT_KEYS} if e.get("subtype") == "init" else e for e in events]
    lines = (json.dumps(event, separators=(",", ":")) + "\n" for event in events)
    (STREAMS / f"{name}-{model}.jsonl").write_text("".join(lines))


if __name__ == "__main__":
    assert only_loopback(), "run this in a network namespace of its own"
    with model_endpoint() as endpoint:
        for name, models in RECORDINGS.items():
            for model in models:
                with TemporaryDirectory() as folder:
                    record(name, model, endpoint.url, Path(folder))
