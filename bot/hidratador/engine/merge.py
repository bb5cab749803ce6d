"""Merges the pull requests that a person has approved, or puts them into GitHub's merge queue."""

import re
from collections.abc import Collection

from hidratador.core.approvals import approvals
from hidratador.core.errors import Conflict
from hidratador.core.landing import merge_step
from hidratador.core.task import Task
from hidratador.core.thread import review_id
from hidratador.core.writes import Write
from hidratador.engine.confirm import MAX_UNKNOWN_OUTCOMES, settle, unanswered_write
from hidratador.engine.engine import Engine, RefusedMerge
from hidratador.engine.gate import gate
from hidratador.engine.sync import read
from hidratador.trackers.protocol import WriteRefused

_RETRY_SECONDS = 600  # after a refusal, unless something has changed
_MAX_ASKS = 2  # more, while GitHub works out whether a merge is possible
# GitHub refuses a merge that met another with the same status as one that breaks a rule.
_PASSING = re.compile(r"branch was modified|already in progress", re.IGNORECASE)


def merge_approved(
    engine: Engine, only: Collection[str] | None
) -> tuple[list[str], dict[str, str]]:
    """Returns the tasks that may have been merged, and why others were refused."""
    mirror, merged, refused = engine.mirror, [], {}
    tried: set[str] = set()
    # One that turns out not to be ready makes way for the next.
    while waiting := [t for t in _next_in_line(engine, only) if t.id not in tried]:
        for task in waiting:
            tried.add(task.id)
            facts, earlier = (task, mirror.policy), engine.refused_merges.pop(task.id, None)
            recent = earlier and mirror.now < earlier.at + _RETRY_SECONDS
            if not (earlier and recent and earlier.facts == facts):
                try:
                    if _merge(engine, task):
                        merged.append(task.id)
                    continue
                except (Conflict, WriteRefused) as refusal:
                    earlier = RefusedMerge(facts, mirror.now, refusal.message)
            if _step(engine, mirror.expected(task.id)) == "merge":  # else it was overtaken
                engine.refused_merges[task.id], refused[task.id] = earlier, earlier.message
    return merged, refused


def _next_in_line(engine: Engine, only: Collection[str] | None) -> list[Task]:
    tasks = (task for task in engine.mirror.in_review() if only is None or task.id in only)
    ready = (task for task in tasks if _step(engine, task) in ("merge", "unknown"))
    return sorted(ready, key=lambda task: approvals(task, engine.mirror.policy)[0])


def _step(engine: Engine, task: Task | None) -> str:
    mirror = engine.mirror
    step = merge_step(task, mirror.policy, mirror.now) if task else ""
    return "" if step and mirror.board_holds() else step


def _merge(engine: Engine, task: Task) -> bool:
    """The last read comes after the gate, and must show the head that the gate was asked about."""
    assert task.pull_status
    mirror, pull, head = engine.mirror, task.state.pull, task.pull_status.head
    threads, sent = [task.id, pull, review_id(pull)], None
    gate(engine, pull)  # which also reads the others in review, who may be ahead
    read(engine, threads)
    for _ in range(MAX_UNKNOWN_OUTCOMES):
        for _ in range(_MAX_ASKS):
            if _step(engine, mirror.expected(task.id)) == "unknown":
                settle(engine, threads)
        now = mirror.expected(task.id)
        status = now.pull_status if now else None
        if not (status and status.head == head and _step(engine, now) == "merge"):
            return sent is not None
        write = Write("merge", pull, method=mirror.policy.merge, head=head)
        if status.has_queue:
            write = Write("enqueue", pull, head=head, node=status.node)
        try:
            sent = engine.send(write)
        except WriteRefused as refusal:
            if not _PASSING.search(refusal.message):
                read(engine, threads)
                raise
        settle(engine, threads)
        if sent and sent.outcome != "unknown":
            return True
    if sent and _step(engine, mirror.expected(task.id)) == "merge":
        raise unanswered_write()
    return sent is not None
