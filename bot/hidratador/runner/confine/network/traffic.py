"""Which hosts an attempt was refused, and which the project's own setup has reached."""

import os
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from threading import Lock

from hidratador.core.hosts import HostPattern, download_pattern, host_and_port, is_local

MAX_REFUSED = 50
MAX_LEARNT = 1000
_ADVISED = 5
_MAX_FILE = MAX_LEARNT * 256
_LOCAL_PORT = r"(?i)(?:localhost|127\.0\.0\.1|::1)\W{1,12}(?:port\W{1,2})?([0-9]{4,5})\b"
_NO_LISTENER = r"(?i)connection refused|ECONNREFUSED|(could ?n.t|failed to) connect"
_NO_DNS = r"(?i)failure in name resolution|could not resolve host|EAI_AGAIN|UnknownHostException"


class Traffic:
    """One attempt's, over all its sandboxes."""

    def __init__(self, download_hosts: Sequence[str] = ()) -> None:
        self.download_hosts = tuple(map(download_pattern, download_hosts))
        self._refused: dict[str, bool] = {}  # the newest last, with whether it is worth advice
        self._lock = Lock()

    @property
    def refused_hosts(self) -> list[str]:
        with self._lock:
            return sorted(self._refused)

    def note_refusal(self, host: str, calls_home: Collection[str] = ()) -> None:
        """An agent's own program calls some hosts, is refused, and works on."""
        with self._lock:
            matters = not any(fnmatchcase(host, pattern) for pattern in calls_home)
            self._refused[host] = self._refused.pop(host, False) or matters
            if len(self._refused) > MAX_REFUSED:
                del self._refused[next(iter(self._refused))]

    def advice(self, output: str) -> str:
        """Tools often hide a refusal, so the hosts are named whatever the output says."""
        with self._lock:
            refused = [host for host, matters in reversed(self._refused.items()) if matters]
        sentences = []
        if hosts := [host for host in refused if not is_local(host_and_port(host)[0])]:
            more = f" and {len(hosts) - _ADVISED} more" if hosts[_ADVISED:] else ""
            sentences.append(
                f"The sandbox refused {', '.join(hosts[:_ADVISED])}{more}. To download from a "
                "host, add it to download_hosts in the policy's [run]; to send to it too, pass "
                f"--allow-host {hosts[0]}"
            )
        if port := _port_without_listener(output) or _refused_port(refused):
            sentences.append(
                f"If it needs port {port} of this machine, pass --allow-host localhost:{port}"
            )
        if re.search(_NO_DNS, output[-20_000:]):
            sentences.append(
                "A program looked a name up by itself, and the sandbox has no way out but the "
                "proxy in HTTPS_PROXY. Make it use that, or pass --unconfined"
            )
        return ". ".join(sentences)


class LearntHosts:
    """They are kept in the cache: a setup that finds it warm goes nowhere, and teaches nothing."""

    def __init__(self, cache: Path) -> None:
        self._file, self._lock = cache / "hidratador-hosts.txt", Lock()
        self._known: set[str] = set()

    def read(self) -> tuple[HostPattern, ...]:
        text, patterns = b"", []
        with suppress(OSError), open(self._file, "rb", opener=_plain_file) as file:
            text = file.read(_MAX_FILE) or b""
        for name in dict.fromkeys(text.decode(errors="replace").split()):
            with suppress(ValueError):
                patterns.append(download_pattern(name))
        with self._lock:
            self._known = {pattern.host for pattern in patterns}
        return tuple(patterns)

    def add(self, host: str) -> None:
        with self._lock:
            if host in self._known or len(self._known) >= MAX_LEARNT:
                return
            self._known.add(host)
            with suppress(OSError), open(self._file, "a", opener=_plain_file) as file:
                file.write(f"{host}\n")


def _plain_file(path: str, flags: int) -> int:
    """A setup can write the cache, where a link could lead out and a pipe would block."""
    return os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK, 0o644)


def _port_without_listener(output: str) -> int | None:
    """Inside, a service of the user's is simply not there, and the proxy never hears of it."""
    for line in output[-20_000:].splitlines():
        if re.search(_NO_LISTENER, line) and (found := re.search(_LOCAL_PORT, line)):
            return int(found[1])
    return None


def _refused_port(refused: Sequence[str]) -> int | None:
    found = (re.fullmatch(_LOCAL_PORT, host.replace("[", "")) for host in refused)
    return next((int(each[1]) for each in found if each), None)
