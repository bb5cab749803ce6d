"""A board for an agent that a person is talking to: a worker's rights, and leases kept for it."""

import logging
import time
from dataclasses import dataclass
from typing import Any

from hidratador.api.board import Board
from hidratador.core.codec import JSON
from hidratador.core.errors import (
    AdapterError,
    Conflict,
    LeaseExpired,
    OnHold,
    Refusal,
    ValidationError,
)
from hidratador.core.state import IN_PROGRESS
from hidratador.engine.submit import expected
from hidratador.engine.sync import refresh
from hidratador.operations import sessions

log = logging.getLogger(__name__)
IDLE_SECONDS = 2 * 3600
_WITHHELD = "(An outsider wrote this, and no person has approved it.)"


@dataclass
class _Kept:
    task: str
    began: float
    interval: float  # between two renewals
    renew_at: float
    look_at: float


class Assistant:
    """For one thread, which must call `keep` as often as that asks."""

    def __init__(self, board: Board) -> None:
        self._board, self._backend = board, board._backend
        self._backend.serves_agent = True
        self.flags = (*self._backend.flags(), "--db", self._backend.db)
        self._kept: dict[str, _Kept] = {}
        self._released: dict[str, str] = {}  # each with the reason
        self._started: set[str] = set()
        self._last_call = time.monotonic()

    @property
    def sessions(self) -> list[str]:
        """Those that are still in hand."""
        return list(self._kept)

    def call(self, method: str, arguments: dict[str, Any]) -> JSON:
        self._last_call = time.monotonic()
        session = arguments.get("session")
        if session is not None:
            self._check_own(session := str(session).strip())
        try:
            keys: JSON = getattr(self._board, method)(**arguments).to_json()
        except Refusal:
            if kept := self._kept.get(session or ""):
                kept.look_at = 0  # it may be over, or on hold
            raise
        if started := keys.get("session_id"):
            self._begin(started, keys["task_id"])
        elif session and keys["status"] != IN_PROGRESS:
            self._kept.pop(session, None)
        for task in (keys, *keys.get("tasks", ()), *keys.get("waiting", ())):
            self._withhold_strangers_words(task)
        return keys

    def keep(self) -> float | None:
        """Renews and releases what is due. Returns the seconds until more may be, if any is."""
        for session, kept in list(self._kept.items()):
            if (now := time.monotonic()) < min(kept.renew_at, kept.look_at):
                continue
            try:
                self._tend(session, kept, now)
            except (AdapterError, ValidationError) as trouble:  # the lease still runs
                log.debug("session %s: %s", session, trouble.message)
                kept.renew_at = max(kept.renew_at, time.monotonic() + kept.interval / 4)
            except Refusal:
                del self._kept[session]  # it has ended some other way
            look = sessions.look_interval(self._backend.engine, now - kept.began)
            kept.look_at = time.monotonic() + look
        times = [min(kept.renew_at, kept.look_at) for kept in self._kept.values()]
        return max(0, min(times) - time.monotonic()) if times else None

    def _tend(self, session: str, kept: _Kept, now: float) -> None:
        engine = self._backend.engine
        try:
            if now - self._last_call >= IDLE_SECONDS:
                self._release(session, "no tool was called for two hours")
            elif now >= kept.renew_at:
                self._board.checkpoint(session)
                kept.renew_at = now + kept.interval
            else:
                with engine.reading():
                    engine.mirror.reload()
                    refresh(engine, [kept.task])
                sessions.check_session(engine, expected(engine, kept.task), session)
        except OnHold as hold:
            self._release(session, hold.message)

    def _release(self, session: str, why: str) -> None:
        self._board.release(session)
        del self._kept[session]
        self._released[session] = why

    def _begin(self, session: str, task: str) -> None:
        engine, now = self._backend.engine, time.monotonic()
        active = expected(engine, task).active
        interval = sessions.renewal_interval(active.lease if active else 1)
        look = sessions.look_interval(engine, 0)
        self._kept[session] = _Kept(task, now, interval, now + interval, now + look)
        self._started.add(session)

    def _check_own(self, session: str) -> None:
        if why := self._released.get(session):
            hint = "Stop work on it, and tell the user."
            raise LeaseExpired(f"the session was released: {why}", hint)
        if session not in self._started:
            hint = "Report only on a session_id that `start` gave you."
            raise Conflict(f"this server did not start the session {session[:100]}", hint)

    def _withhold_strangers_words(self, view: JSON) -> None:
        """A person reads such words in order to judge them. A model might obey them."""
        if "objective" in view and self._backend.address and view["id"]:
            task = self._backend.mirror.expected(view["id"])
            if task and not task.vetted:
                view |= {"title": _WITHHELD, "objective": "", "acceptance": "", "base": None}
                view |= {"scope": [], "warnings": []}
                for told in (view, view.get("history", {})):
                    told |= {"reason": _WITHHELD} if told.get("reason") else {}
