"""Merges the pull requests that a person has approved."""

from collections.abc import Iterable

from hidratador.core.errors import Conflict
from hidratador.core.revisions import is_approved, merge_obstacle
from hidratador.core.task import Task
from hidratador.core.thread import review_id
from hidratador.core.writes import Write
from hidratador.engine.confirm import MAX_UNKNOWN_OUTCOMES, settle, unanswered_write
from hidratador.engine.engine import Engine, RefusedMerge
from hidratador.engine.gate import gate
from hidratador.engine.sync import read
from hidratador.trackers.protocol import WriteRefused

_RETRY_SECONDS = 600  # after a refusal, unless something has changed


def merge_approved(engine: Engine, tasks: Iterable[Task]) -> tuple[list[str], dict[str, str]]:
    """Returns the tasks that may have been merged, and why others were refused."""
    mirror, merged, refused = engine.mirror, [], {}
    for task in [task for task in tasks if _is_ready(engine, task)]:
        facts, earlier = (task, mirror.policy), engine.refused_merges.pop(task.id, None)
        if not (earlier and earlier.facts == facts and mirror.now < earlier.at + _RETRY_SECONDS):
            try:
                if _merge(engine, task):
                    merged.append(task.id)
                continue
            except (Conflict, WriteRefused) as refusal:
                earlier = RefusedMerge(facts, mirror.now, refusal.message)
        if (now := mirror.expected(task.id)) and _is_ready(engine, now):  # else it was overtaken
            engine.refused_merges[task.id], refused[task.id] = earlier, earlier.message
    return merged, refused


def _is_ready(engine: Engine, task: Task) -> bool:
    mirror = engine.mirror
    unheld = not task.held and not mirror.board_holds()
    approved = mirror.policy.merge and is_approved(task, mirror.policy) and task.vetted
    return bool(approved) and unheld and not merge_obstacle(task, mirror.policy, mirror.now)


def _merge(engine: Engine, task: Task) -> bool:
    """The last read comes after the gate, and must show the head that the gate was asked about."""
    assert task.pull_status
    pull, head = task.state.pull, task.pull_status.head
    threads = [task.id, pull, review_id(pull)]
    gate(engine, pull)
    read(engine, threads)
    for tries in range(MAX_UNKNOWN_OUTCOMES):
        now = engine.mirror.expected(task.id)
        status = now.pull_status if now else None
        if not (now and status and status.head == head and _is_ready(engine, now)):
            return tries > 0
        try:
            sent = engine.send(Write("merge", pull, method=engine.mirror.policy.merge, head=head))
        except WriteRefused:
            read(engine, threads)
            raise
        settle(engine, threads)
        if sent.outcome != "unknown":
            return True
    raise unanswered_write()
