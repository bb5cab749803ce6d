"""Takes a pull request out of GitHub's merge queue, which would merge it whatever its task says."""

from collections.abc import Iterable

from hidratador.core.errors import AdapterError
from hidratador.core.landing import why_leave_queue
from hidratador.core.merge_queue import dequeue_line, entry_of
from hidratador.core.state import CANCELLED, REVIEW
from hidratador.core.thread import review_id
from hidratador.core.trust import is_bot
from hidratador.core.writes import Write
from hidratador.engine.confirm import converge
from hidratador.engine.engine import Engine
from hidratador.engine.sync import read, refresh, sync
from hidratador.trackers.protocol import WriteRefused


def leave_queue(engine: Engine, tasks: Iterable[str]) -> dict[str, str]:
    """Takes out those of these tasks that may not stay, and all under a hold on the board.

    Returns GitHub's refusals.
    """
    mirror, refused = engine.mirror, {}
    if not (mirror.policy.merge and engine.tracker.has_pulls):
        return {}
    if mirror.board_holds():
        if REVIEW not in engine.synced:
            sync(engine, stations=(REVIEW,))
        tasks = mirror.in_merge_queue()
    for task in [task for task in tasks if _writes(engine, task)]:
        try:
            _take_out(engine, task)
        except WriteRefused as refusal:
            read(engine, [review_id(refusal.write.issue)])
            if _writes(engine, task):  # else it has left meanwhile
                refused[task] = refusal.message
    return refused


def leave_queue_or_warn(engine: Engine, tasks: Iterable[str]) -> None:
    """After a command, which stands whatever comes of this."""
    try:
        engine.warnings += leave_queue(engine, tasks).values()
    except AdapterError as error:
        engine.warnings.append(f"a pull request may still be in the merge queue: {error.message}")


def _take_out(engine: Engine, task: str) -> None:
    threads = [task, review_id(engine.task(task)[1].state.pull)]
    refresh(engine, threads)
    converge(engine, threads, lambda: _writes(engine, task))


def _writes(engine: Engine, task_id: str) -> list[Write]:
    mirror = engine.mirror
    task = mirror.expected(task_id)
    review = mirror.thread(review_id(task.state.pull)) if task and task.state.pull else None
    if not (task and review and review.pull.queued) or review.closed:
        return []
    entry = entry_of(review)
    if task.held or mirror.board_holds():
        why = "it is on hold"
    elif task.status == CANCELLED:
        why = "its task is cancelled"
    else:
        # A person may put in what they like, as they may merge it. Only what comes later counts.
        ours = is_bot(entry.actor) or entry.actor in (engine.account, *task.record.writers)
        why = why_leave_queue(task, mirror.policy) if ours or task.last_activity > entry.at else ""
    if not why:
        return []
    dequeue, marker = Write("dequeue", task.state.pull, node=review.pull.node), dequeue_line(entry)
    if is_bot(engine.account) or any(c.body.startswith(marker) for c in review.comments):
        return [dequeue]
    # Without it, this would pass for the person's own doing, and need a new approval.
    text = engine.templates.render("dequeued.md.j2", why=why).strip()
    return [Write("comment", task.state.pull, f"{marker}\n{text}"), dequeue]
