"""Keeps a board in step, cycle after cycle, through outages, rate limits and bad policies."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime

from hidratador.core.digest import digest
from hidratador.core.errors import AdapterError, Conflict, Refusal, ValidationError
from hidratador.engine.engine import Engine
from hidratador.engine.poll import Polled, poll
from hidratador.engine.sync import read, reread_known, sync
from hidratador.ledger import journal
from hidratador.ledger.mirror import Mirror

FULL_READ_SECONDS = 3600
KEPT_WRITES = 100
_RESERVE = 0.1  # of the quota, which is left for sessions that must renew their leases
_MAX_DOUBLINGS = 4
_LONGEST_BACKOFF = 300


@contextmanager
def only_watcher(mirror: Mirror) -> Iterator[None]:
    """The system holds the lock, so it ends with the process, however that ends."""
    from filelock import FileLock, Timeout

    path = os.path.join(mirror.ledger.locks, f"watch-{digest(mirror.board)}")
    try:
        held = FileLock(path, mode=0o600).acquire(blocking=False)
    except Timeout:
        message = "watcher_locked: another `watch` is running on this board and ledger"
        raise Conflict(message, "Stop that one, or follow it with `hidratador events`.") from None
    except OSError as error:
        hint = "Make the ledger's directory writable."
        raise ValidationError(f"cannot lock {path}: {error.strerror}", hint) from None
    with held:
        yield


class Watcher:
    def __init__(self, engine: Engine, interval: float, steers: bool = False) -> None:
        """Unless it `steers`, it only mirrors the board, which fills the journal."""
        self.engine, self.interval, self.steers = engine, interval, steers
        self.cycles = self.failed_cycles = self.writes = 0
        self.polled = Polled({}, 0, [])
        self.synced_at = engine.mirror.now  # the board's time at the last cycle that worked
        self.trouble: Refusal | None = None  # why the last cycle failed
        self.pause = interval  # the seconds from the last cycle to the next
        self._failures_in_a_row = 0

    @property
    def autonomy(self) -> str:
        if not self.steers:
            return "observe"
        return "surgical" if self.engine.mirror.policy.auto_retry else "steer"

    def cycle(self) -> float:
        """Returns the seconds to wait before the next. A set-up that never worked is refused."""
        engine = self.engine
        del engine.writes[:-KEPT_WRITES], engine.warnings[:]
        earlier = len(engine.writes)
        try:
            self._work()
        except Refusal as refusal:
            if self.cycles == self.failed_cycles and not isinstance(refusal, AdapterError):
                raise
            self._note(refusal)
        else:
            self._note(None)
        finally:
            self.writes += len(engine.writes) - earlier
        self.pause = self._pause()
        return self.pause

    def _work(self) -> None:
        engine, mirror = self.engine, self.engine.mirror
        last_full = int(mirror.get("full_read_at") or 0)
        # After a failure comes an ordinary cycle, or a long read that cannot end would starve them.
        full = 0 < last_full <= mirror.now - FULL_READ_SECONDS and not self.trouble
        full = full and all(
            left >= size * _RESERVE for left, size in engine.tracker.quota().values()
        )
        with engine.reading():
            if full and mirror.repo:
                reread_known(engine)
            if self.steers:
                if engine.config is None:  # a warm mirror would not ask whose token this is
                    read(engine, [])
                self.polled = poll(engine)
            else:
                with engine.writing():
                    sync(engine)
                self.polled = Polled(mirror.problems(), 0, [])
        self.synced_at = mirror.now
        if full or not last_full:
            mirror.set("full_read_at", str(mirror.now))

    def _note(self, trouble: Refusal | None) -> None:
        mirror, before = self.engine.mirror, self.trouble
        with suppress(Refusal):  # the trouble may be the ledger itself
            if trouble and (before is None or before.message != trouble.message):
                self.engine.tick()
                journal.append(mirror, None, "poll_failed", trouble.message)
            elif before and not trouble:
                journal.append(mirror, None, "poll_recovered")
        self.trouble = trouble
        self.cycles += 1
        self.failed_cycles += bool(trouble)
        self._failures_in_a_row = self._failures_in_a_row + 1 if trouble else 0

    def _pause(self) -> float:
        backoff = self.interval * (1 << min(self._failures_in_a_row, _MAX_DOUBLINGS))
        pause = max(self.interval, min(backoff, _LONGEST_BACKOFF))
        if self.trouble and (retry_at := self.trouble.details.get("retry_at")):
            until = datetime.fromisoformat(str(retry_at)).timestamp()
            return max(pause, until - self.engine.tracker.now() + 1)  # times are in whole seconds
        return pause
