"""Keeps a session alive for a worker, and notices when the worker should stop."""

import logging

from hidratador import clock
from hidratador.core.command import Command
from hidratador.core.errors import AdapterError, ValidationError
from hidratador.core.rules import Verb, decide
from hidratador.core.spend import Spend
from hidratador.core.task import Task
from hidratador.engine.engine import Engine
from hidratador.engine.submit import expected
from hidratador.engine.sync import refresh
from hidratador.operations import sessions

log = logging.getLogger(__name__)
_LONGEST_RENEWAL = 300  # seconds; also how stale the board's token count can be
_SHORTEST_CHECK, _LONGEST_CHECK = 1, 30  # each check costs a point of GitHub's quota


class Lease:
    """Renewing is a write, so it is rare. Checking for a hold is only a read."""

    def __init__(self, engine: Engine, task: Task) -> None:
        assert task.active is not None
        self.engine, self.session = engine, task.active
        self.task = task  # as last seen
        self._began = clock.now()
        self._interval = min(self.session.lease / 3, _LONGEST_RENEWAL)
        self._renew_at = self._began + self._interval - (engine.mirror.now - task.renewed)
        self._check_at = self._next_check()

    @property
    def due_in(self) -> float:
        """The seconds until `keep` should be called."""
        return max(min(self._renew_at, self._check_at) - clock.now(), 0)

    def keep(self) -> None:
        """Renews the session, or else checks it. A refusal means that the work must stop."""
        began = clock.now()
        try:
            if began >= self._renew_at or self._must_report():
                self.report(Command(Verb.CHECKPOINT, spend=self._spend_to_report()))
                self._renew_at = began + self._interval
            else:
                self.check()
        except (AdapterError, ValidationError) as outage:  # the lease still runs
            log.debug("session %s: %s", self.session.id, outage.message)
        finally:
            self._check_at = self._next_check()
            if self._renew_at <= began:
                self._renew_at = clock.now() + self._interval / 4

    def check(self) -> None:
        """Raises what a checkpoint would, and writes nothing."""
        engine = self.engine
        self.refresh()
        beat = Command(Verb.CHECKPOINT, engine.account, engine.mirror.now, session=self.session.id)
        decide(self.task, beat, engine.mirror)

    def check_soon(self) -> None:
        self._check_at = 0

    def refresh(self) -> None:
        with self.engine.reading():
            refresh(self.engine, [self.task.id])
        self._observe(expected(self.engine, self.task.id))

    def report(self, command: Command, replies: dict[int, str] | None = None) -> None:
        command = command._replace(session=self.session.id)
        self._observe(sessions.report(self.engine, command, replies))

    def _next_check(self) -> float:
        """A young session is checked more often, since a mistake is usually noticed early."""
        longest = _LONGEST_CHECK if self.engine.mirror.repo else _SHORTEST_CHECK
        age = clock.now() - self._began
        return clock.end_of_pause(min(_SHORTEST_CHECK + age / 4, longest))

    # A lease that meters its worker's spending overrides these.

    def _observe(self, task: Task) -> None:
        self.task = task

    def _must_report(self) -> bool:
        return False

    def _spend_to_report(self) -> Spend:
        return Spend()
