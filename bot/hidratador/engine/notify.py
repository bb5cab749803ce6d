"""Tells people that it is their turn: asks for their review, or mentions them in one comment."""

import re
from collections.abc import Collection, Mapping

from hidratador.core.approvals import is_approved
from hidratador.core.bases import BASE_FAILS
from hidratador.core.next_step import next_step
from hidratador.core.notices import REVIEW_READY, Marker, notice_line
from hidratador.core.notifications import Untold, copies, untold
from hidratador.core.records import note_blocks, read_notes
from hidratador.core.state import OPEN, REVIEW
from hidratador.core.task import Task
from hidratador.core.thread import review_id
from hidratador.core.turn import refused_merge, turn_of
from hidratador.core.views import task_view
from hidratador.core.wait import Wait
from hidratador.core.writes import Write
from hidratador.engine.compose import postable
from hidratador.engine.confirm import MAX_UNKNOWN_OUTCOMES, settle, unanswered_write
from hidratador.engine.engine import Engine
from hidratador.engine.plan import removals
from hidratador.engine.sync import refresh, sync
from hidratador.trackers.protocol import WriteRefused

_AT_ONCE = 10  # writes, after which GitHub asks for a pause between them
_LONGEST_DETAIL = 2_000
_RETRY_SECONDS = 600  # after GitHub has refused to take a notice
_ROUNDS = MAX_UNKNOWN_OUTCOMES + 3  # a refused request, a refused comment, and removing a copy


class Notifier:
    """What is to be told is worked out from the threads, so doing it all again repeats nothing."""

    def __init__(self, engine: Engine, allowance: float, refused: Mapping[str, str]) -> None:
        """`refused` says why merges were just refused, by task. `allowance` counts writes."""
        self._engine, self._allowance, self._refused_merges = engine, allowance, refused
        self._done: set[Write] = set()
        self._refused: set[tuple[str, str, str]] = set()
        self._posted: list[tuple[str, str, int]] = []  # each notice's task, page and id
        self._tellers: dict[str, str] = {}  # for each failing base, the task that tells of it
        self._sent = 0
        self.problems: dict[str, str] = {}
        self.deferred: set[str] = set()

    def run(self, ids: Collection[str]) -> None:
        engine = self._engine
        due = [] if engine.mirror.board_holds() else [id_ for id_ in ids if self._plan(id_)]
        for id_ in due:  # a locked issue must not cost a watcher its quota
            at, why = engine.refused_notices.get(id_, (0, ""))
            if engine.mirror.now < at + _RETRY_SECONDS:
                self.problems[id_] = why
        if due := [id_ for id_ in due if id_ not in self.problems]:
            self._tell(due)
        for id_ in self.problems.keys() & due:
            engine.refused_notices[id_] = engine.mirror.now, self.problems[id_]

    def _tell(self, due: list[str]) -> None:
        engine = self._engine
        if engine.tracker.applies:
            self._read_for(due)
        for _ in range(_ROUNDS):
            if engine.mirror.board_holds() or not (due := list(filter(self._send, due))):
                return
            if not engine.tracker.applies:
                return
            settle(engine, self._threads(due), until=self._all_show)
        if any(map(self._plan, due)):
            raise unanswered_write()

    def _read_for(self, ids: list[str]) -> None:
        engine, mirror = self._engine, self._engine.mirror
        refresh(engine, ids)
        tasks = [task for task in map(mirror.expected, ids) if task and task.status == REVIEW]
        pulls = [(task, task.pull_status) for task in tasks if task.pull_status]
        queued = any(pull.conflicts or is_approved(task, mirror.policy) for task, pull in pulls)
        shared = any(
            task.id in ids for task in (*mirror.base_failures(0), *mirror.model_outages(0))
        )
        # Others may be ahead of it in the queue, or may have told of the same base or model.
        if (queued or shared) and not engine.synced.issuperset(OPEN):
            sync(engine, also=ids, pulls=True)
        # GitHub looks for a conflict only once it has been asked.
        settle(engine, self._threads([task.id for task, pull in pulls if pull.conflicts is None]))

    def _threads(self, ids: list[str]) -> list[str]:
        tasks = filter(None, map(self._engine.mirror.expected, ids))
        return [*ids, *(review_id(task.state.pull) for task in tasks if task.pull_status)]

    def _send(self, id_: str) -> bool:
        """True if the task has to be read and looked at again."""
        engine, writes = self._engine, self._plan(id_)
        if len(writes) > self._allowance:
            self.deferred.add(id_)
            return False
        for write in writes:
            self._allowance, self._sent = self._allowance - 1, self._sent + 1
            if self._sent > _AT_ONCE and engine.tracker.applies:
                engine.tracker.wait(min(engine.tracker.settle_time, 1))
            try:
                sent = engine.send(write)
            except WriteRefused as refusal:
                self._refused.add((write.op, write.issue, write.reviewer))
                if write.op != "request_review":  # then they are mentioned, and all is well
                    self.problems[id_] = refusal.message
                continue
            if sent.outcome != "unknown":
                self._done.add(write)
            if write.op == "comment" and sent.outcome == "done":
                self.problems.pop(id_, None)
                self._posted.append((id_, write.issue, int(sent.id)))
        return bool(writes)

    def _all_show(self) -> bool:
        """Whether each comment is there, or an earlier one for which it was removed."""

        def shows(id_: str, page: str, comment: int) -> bool:
            task = self._engine.mirror.recorded(id_)
            if task is None or (page != id_ and task.pull_status is None):
                return True
            return any(n.id == comment for n in task.notices) or not self._missing(task)

        return all(shows(*posted) for posted in self._posted)

    def _plan(self, id_: str) -> list[Write]:
        mirror = self._engine.mirror
        recorded, task = mirror.recorded(id_), mirror.expected(id_)
        if recorded is None or task is None or next_step(recorded, mirror).step:
            return []  # its record comes first, and may itself mention people
        own = [notice for notice in copies(task) if notice.author == self._engine.account]
        writes = [w for notice in own for w in removals(self._engine, notice.page, [notice.id])]
        writes += self._missing(task)
        return [write for write in writes if write not in self._done and self._may_work(write)]

    def _missing(self, task: Task) -> list[Write]:
        mirror, account = self._engine.mirror, self._engine.account.lower()
        wait, refusal = turn_of(task, mirror), self._refused_merges.get(task.id)
        if refusal:
            wait = refused_merge(task, postable(refusal)[:_LONGEST_DETAIL].strip())
        if (due := untold(task, wait, mirror)) is None:
            return []
        if wait.cause == BASE_FAILS and self._tellers.setdefault(due.key, task.id) != task.id:
            return []
        people = [who for who in due.people if who.lower() != account]
        if wait.cause == REVIEW_READY:
            return self._requests(task, wait, due._replace(people=tuple(people)))
        # A refusal is written down even if that reaches nobody, as no other machine would know it.
        unrecorded = refusal and all(notice.key != due.key for notice in task.notices)
        if people or unrecorded or not due.people:
            return [self._notice(task, wait, due._replace(people=tuple(people)))]
        return []

    def _requests(self, task: Task, wait: Wait, due: Untold) -> list[Write]:
        """Whoever cannot be asked for a review is mentioned, once the others have been asked."""
        assert task.pull_status
        author = task.pull_status.author.lower()
        asks = (Write("request_review", task.state.pull, reviewer=who) for who in due.people)
        possible = [
            write
            for write in asks
            if write.reviewer.lower() != author and "/" not in write.reviewer
            if self._may_work(write)
        ]
        asked = {write.reviewer for write in possible}
        others = tuple(who for who in due.people if who not in asked)
        if not others or (self._engine.tracker.applies and set(possible) - self._done):
            return possible
        return [*possible, self._notice(task, wait, due._replace(people=others))]

    def _notice(self, task: Task, wait: Wait, due: Untold) -> Write:
        engine, pull = self._engine, task.pull_status
        if len(due.people) == 1:
            own = turn_of(task, engine.mirror, reader=due.people[0])
            wait = own if (own.cause, own.occasion) == (wait.cause, wait.occasion) else wait
        notes = {"detail": postable(wait.detail)[:_LONGEST_DETAIL]} if wait.detail else {}
        blocks = note_blocks(notes)
        text = engine.templates.render(
            "notice.md.j2",
            task=task_view(task, engine.mirror.policy),
            notify=due.people,
            cause=wait.cause,
            reason=_as_text(postable(wait.reason)[:_LONGEST_DETAIL]),
            steps=[step._asdict() for step in wait.steps],
            notes=blocks,
        ).strip()
        if read_notes(text) != notes:  # a repository's template may leave it out
            text = "\n\n".join([text, *blocks.values()])
        marker = Marker(task.id, due.key, wait.cause, pull.head if pull else "", due.people)
        write = Write("comment", task.state.pull, f"{notice_line(marker)}\n{text}")
        return write if pull and self._may_work(write) else write._replace(issue=task.id)

    def _may_work(self, write: Write) -> bool:
        return (write.op, write.issue, write.reviewer) not in self._refused


def _as_text(reason: str) -> str:
    """A reason may hold a check's or a file's name, which must not format, link or ping."""
    line = re.sub(
        r"[\\`*\[\]<>|~&$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(reason.split())
    )
    return re.sub(r"@(?=\w)|:(?=//)|www(?=\.)", "\\g<0>\u2060", line)
