"""What an attempt's programs printed, redacted: its last lines and, if asked for, a log file."""

import fcntl
import os
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from hidratador.runner.secrets import Secrets
from hidratador.runner.workspace.folders import is_locked
from hidratador.text.logs import plain_log

MAX_BYTES = 5_000_000
_HEAD, _TAIL = 2_000_000, 1_500_000  # what stays of a log that has reached the limit
_CUT = b"\n[... the middle of this log is cut ...]\n"
_BATCH = 65_536  # bytes held back in the hope of a line's end
_RECENT = 32_768
_FOLLOW_SECONDS = 0.2


class Transcript:
    def __init__(self, secrets: Secrets, path: Path | None = None, days: int = 0) -> None:
        self._secrets, self._pending, self._recent = secrets, dict[str, bytes](), b""
        self._file = None
        if path:
            path.parent.mkdir(exist_ok=True)
            self._file = open(path, "w+b", 0, opener=_private)  # noqa: SIM115
            fcntl.flock(self._file, fcntl.LOCK_EX)  # tells a reader that more may come
            self._log(f"Kept for {days} days.\n".encode())

    def section(self, title: str, text: str = "") -> None:
        self._flush()
        self._log(f"\n=== {title} ===\n{text}".encode(errors="replace"))
        self._recent = b""

    def write(self, stream: str, chunk: bytes) -> None:
        """A secret is only seen whole, so each stream is logged in whole lines."""
        self._recent = (self._recent + chunk[-_RECENT:])[-_RECENT:]
        if self._file:
            data = self._pending.get(stream, b"") + chunk
            end = data.rfind(b"\n") + 1
            if data.rfind(b"-----BEGIN") > data.rfind(b"-----END") and len(data) < _BATCH:
                end = 0  # a private key has many lines
            if len(data) - end >= _BATCH:
                end = data.rfind(b" ", len(data) - _BATCH // 2) + 1 or len(data)
            self._pending[stream] = data[end:]
            self._log(data[:end])

    def recent(self) -> str:
        """The end of what the last program printed."""
        cut = len(self._recent) == _RECENT  # perhaps through a secret
        return self._secrets.redact(plain_log(self._recent.decode(errors="replace")))[4096 * cut :]

    def close(self) -> None:
        self._flush()
        if self._file:
            self._file.close()

    def _flush(self) -> None:
        while self._pending:
            self._log(self._pending.popitem()[1])

    def _log(self, data: bytes) -> None:
        if not (self._file and data):
            return
        data = self._secrets.redact(data.decode(errors="replace")).encode()[-_TAIL:]
        with suppress(OSError):  # a full disk must not cost the attempt
            if (size := self._file.tell()) + len(data) > MAX_BYTES:
                data = _CUT + (os.pread(self._file.fileno(), _TAIL, size - _TAIL) + data)[-_TAIL:]
                self._file.truncate(self._file.seek(_HEAD))
            self._file.write(data)


def read_log(path: Path, follow: Callable[[str], None] | None = None) -> str:
    """With `follow`, it waits for the attempt's end, and hands on the text as it comes."""
    if follow:
        for text in _growing(path):
            follow(text)
    return path.read_bytes().decode(errors="ignore")


def remove_old_logs(folder: Path, days: int) -> None:
    """With no `days`, each stays for as long as was asked when it was written."""
    for path in folder.glob("*/*.log"):
        with suppress(OSError, ValueError, IndexError), open(path, "rb") as log:
            kept = days or int(log.readline(100).split()[2])
            if path.stat().st_mtime < time.time() - kept * 86_400 and not is_locked(log):
                path.unlink()


def _growing(path: Path) -> Iterator[str]:
    with open(path, "rb", 0) as log:
        while True:
            writing = is_locked(log, fcntl.LOCK_SH)
            log.seek(min(log.tell(), os.fstat(log.fileno()).st_size))  # it may have been cut
            if data := log.read():
                yield data.decode(errors="ignore")
            if not writing:
                return
            time.sleep(_FOLLOW_SECONDS)


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
