"""One board in use: its tracker, its mirror, and what this command has read and written."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from hidratador.core.errors import ValidationError
from hidratador.core.thread import review_id
from hidratador.core.writes import Write, applied
from hidratador.ledger.mirror import Mirror, no_such_task
from hidratador.trackers.protocol import Config, Tracker, WriteResult

if TYPE_CHECKING:
    from hidratador.core.task import Task
    from hidratador.core.thread import Thread
    from hidratador.core.trust import Trust
    from hidratador.packets.render import Templates

log = logging.getLogger(__name__)
_UNSENT_IDS = 2**54  # above any real comment's, and within what a marker may hold
NEW = "new"  # the id of an issue that a dry run would open


class LastRead(NamedTuple):
    at: int
    settled_through: int  # no comment with a lower id could still have been hidden


class RefusedMerge(NamedTuple):
    facts: object  # while these stay the same, asking again at once is pointless
    at: int
    message: str


class Engine:
    """For one thread of execution: neither the ledger's connection nor the tracker is shared."""

    def __init__(
        self, mirror: Mirror, tracker: Tracker, progress: Callable[[str], None] = lambda text: None
    ) -> None:
        self.mirror, self.tracker, self.progress = mirror, tracker, progress
        self.writes: list[tuple[Write, WriteResult]] = []
        self.warnings: list[str] = []
        self.config: Config | None = None  # once this process has read it
        self._templates: tuple[dict[str, str], Templates] | None = None
        self.refused_merges: dict[str, RefusedMerge] = {}  # by task
        self.refused_notices: dict[str, tuple[int, str]] = {}  # by task: when, and why
        self._inside = False
        self._forget()

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Spans one operation, which rests on nothing that an earlier one read. It may nest."""
        if self._inside:
            yield
            return
        self._forget()
        self.mirror.policy = self.mirror.stored_policy()  # another process may have read a newer
        self._inside = True
        try:
            yield
        finally:
            self._inside = False

    @contextmanager
    def writing(self, session: str = "") -> Iterator[None]:
        """Spans one operation that may write, under whatever lock the board has."""
        with self.reading(), self.tracker.transaction(session):
            yield

    def _forget(self) -> None:
        self.seen: dict[str, LastRead] = {}
        self.synced: set[str] = set()  # the stations that a sync has covered
        self.holds_label = ""  # the label under which the last read looked for holds
        self._unsent: dict[str, tuple[Thread, Task]] = {}
        self._unsent_reviews: dict[str, Thread] = {}

    @property
    def account(self) -> str:
        return self.config.account if self.config else self.mirror.get("account") or ""

    @property
    def trust(self) -> "Trust":
        from hidratador.ledger import people

        return people.trust(self.mirror)

    @property
    def templates(self) -> "Templates":
        from hidratador.packets.render import Templates

        overrides = self.mirror.templates()
        if self._templates is None or self._templates[0] != overrides:
            self._templates = overrides, Templates(overrides)
        return self._templates[1]

    def find(self, thread: str) -> "tuple[Thread, Task] | None":
        """An issue and its fold. In a dry run they include the writes that were not sent."""
        if thread in self._unsent:
            return self._unsent[thread]
        with self.mirror.ledger.snapshot():
            stored, task = self.mirror.thread(thread), self.mirror.recorded(thread)
        return (stored, task) if stored and task else None

    def thread(self, thread: str) -> "Thread | None":
        """As stored. In a dry run, a pull request's reviews include the writes not sent."""
        return self._unsent_reviews.get(thread) or self.mirror.thread(thread)

    def task(self, task: str) -> "tuple[Thread, Task]":
        found = self.find(task)
        if found is None or not found[1].is_task:
            raise no_such_task(task)
        return found

    def has_unsent_writes(self, thread: str) -> bool:
        return thread in self._unsent

    def tick(self) -> None:
        self.mirror.now = self.tracker.now() or self.mirror.now

    def check_account(self) -> None:
        if self.tracker.applies and not self.trust.operator(self.account):
            raise ValidationError(
                f"{self.account} is not an operator of {self.mirror.repo}: "
                "a person needs triage access, and an app must be in the policy's trusted_bots",
                "Use an operator's token, or add the app to trusted_bots on the default branch.",
            )

    def send(self, write: Write) -> WriteResult:
        from hidratador.ledger import folding, journal

        self.check_account()
        sent = self.tracker.send(write)
        self.tick()
        if not write.op.startswith("react"):  # what we knew of a pull request may now be wrong
            self.seen.pop(review_id(write.issue), None)
        if sent.outcome == "dry":
            self._dry_run(write)
        elif sent.thread:
            folding.store(self.mirror, [sent.thread], time.time_ns())
        elif sent.outcome == "done":
            journal.append(self.mirror, write.issue or None, "wrote", write.op)
        what = " ".join(filter(None, [write.op, write.label, write.issue and f"on {write.issue}"]))
        log.debug("%s: %s", what, sent.outcome)
        self.writes.append((write, sent))
        return sent

    def _dry_run(self, write: Write) -> None:
        from hidratador.core.fold import fold
        from hidratador.core.thread import Thread

        mirror, serial = self.mirror, _UNSENT_IDS + len(self.writes)
        if found := self.find(write.issue):
            issues = [applied(found[0], write, self.account, mirror.now, serial)]
        elif review := self.thread(review_id(write.issue)):
            self._unsent_reviews[review.id] = applied(
                review, write, self.account, mirror.now, serial
            )
            issues = [task[0] for task in map(self.find, mirror.linked_from(review.id)) if task]
        elif mirror.pull(write.issue):
            return
        else:
            issues = [applied(Thread(write.issue or NEW), write, self.account, mirror.now, serial)]
        for issue in issues:
            folded = fold(issue, self.thread, mirror.policy, self.trust, mirror.repo)
            if known := mirror.recorded(issue.id):
                folded = folded._replace(position=known.position)
            self._unsent[issue.id] = issue, folded
