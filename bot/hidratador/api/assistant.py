"""A board for an agent that a person is talking to: a worker's rights, and leases kept for it."""

from typing import Any

from hidratador import clock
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
from hidratador.operations.leases import Lease

IDLE_SECONDS = 2 * 3600
_WITHHELD = "(An outsider wrote this, and no person has approved it.)"


class Assistant:
    """For one thread, which must call `keep` as often as that asks."""

    def __init__(self, board: Board) -> None:
        self._board, self._backend = board, board._backend
        self._backend.serves_agent = True
        self.flags = (*self._backend.flags(), "--db", self._backend.db)
        self._leases: dict[str, Lease] = {}
        self._released: dict[str, str] = {}  # each with the reason
        self._started: set[str] = set()
        self._last_call = clock.now()

    @property
    def sessions(self) -> list[str]:
        """Those that are still active."""
        return list(self._leases)

    def call(self, method: str, arguments: dict[str, Any]) -> JSON:
        self._last_call = clock.now()
        session = arguments.get("session")
        if session is not None:
            self._check_own(session := str(session).strip())
        try:
            keys: JSON = getattr(self._board, method)(**arguments).to_json()
        except Refusal:
            if lease := self._leases.get(session or ""):
                lease.check_soon()  # it may be over, or on hold
            raise
        if started := keys.get("session_id"):
            self._begin(started, keys["task_id"])
        elif session and keys["status"] != IN_PROGRESS:
            self._leases.pop(session, None)
        for task in (keys, *keys.get("tasks", ()), *keys.get("waiting", ())):
            self._withhold_strangers_words(task)
        return keys

    def keep(self) -> float | None:
        """Renews and releases what is due. Returns the seconds until more may be, if any is."""
        for session, lease in list(self._leases.items()):
            if lease.due_in:
                continue
            try:
                self._keep(lease)
            except (AdapterError, ValidationError):
                continue  # it could not be released just now, and is tried again
            except Refusal:
                del self._leases[session]  # it has ended some other way
        return min((lease.due_in for lease in self._leases.values()), default=None)

    def _keep(self, lease: Lease) -> None:
        self._backend.mirror.reload()
        try:
            lease.keep()
        except OnHold as hold:
            self._release(lease.session.id, hold.message)
            return
        if clock.now() - self._last_call >= IDLE_SECONDS:
            self._release(lease.session.id, "no tool was called for two hours")

    def _release(self, session: str, why: str) -> None:
        self._board.release(session)
        del self._leases[session]
        self._released[session] = why

    def _begin(self, session: str, task_id: str) -> None:
        engine = self._backend.engine
        self._started.add(session)
        if (task := expected(engine, task_id)).active:
            self._leases[session] = Lease(engine, task)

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
                for part in (view, view.get("history", {})):
                    if part.get("reason"):
                        part["reason"] = _WITHHELD
