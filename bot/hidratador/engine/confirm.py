"""Waits for comments to settle, and reads them back."""

from collections.abc import Callable, Collection, Mapping

from hidratador.core.errors import AdapterError
from hidratador.core.family import pending_origin
from hidratador.core.guards import earlier_rivals
from hidratador.core.records import history
from hidratador.core.state import Record
from hidratador.core.task import Task
from hidratador.core.writes import Write
from hidratador.engine.engine import Engine
from hidratador.engine.sync import read, sync
from hidratador.trackers.protocol import WriteResult

READ_BACK_SECONDS = 30
MAX_UNKNOWN_OUTCOMES = 3  # unknown outcomes in a row before giving up


def confirm(
    engine: Engine, posted: Mapping[str, tuple[Record | None, WriteResult]], also: Collection[str]
) -> None:
    """Afterwards the mirror shows whether each task's record has won. `also` is read with them."""
    known = {id_: (r, int(sent.id)) for id_, (r, sent) in posted.items() if r and sent.id}
    # A claim that was made by this very record must see its rivals on other tasks too.
    claims = any(r and r.state.claim and not r.state.claim.since for r, _ in posted.values())
    if len(known) < len(posted):  # a write of unknown outcome may land during the first wait
        settle(engine, posted.keys())
    settle(
        engine,
        [*posted, *also],
        through=max((comment for _, comment in known.values()), default=0),
        until=lambda: all(_decided(engine, id_, *known[id_]) for id_ in known),
        whole_board=claims,
    )


def settle(
    engine: Engine,
    ids: Collection[str],
    through: int = 0,
    until: Callable[[], bool] = lambda: True,
    whole_board: bool = False,
) -> None:
    """Waits the settle time, then reads. `through` is a comment that exists by now."""
    if not engine.tracker.applies or not ids:
        return
    engine.progress("Confirming")
    engine.tracker.wait(engine.tracker.settle_time)
    if through > int(engine.mirror.get("settled_through") or 0):
        engine.mirror.set("settled_through", str(through))
    waited, pause = 0.0, 0.25
    while True:
        if not whole_board:
            read(engine, ids)
        if (not whole_board or sync(engine, also=ids)) and until():
            return
        if waited >= READ_BACK_SECONDS:
            raise AdapterError(
                f"GitHub did not show a new comment within {READ_BACK_SECONDS} s",
                "It may still count. Check with `hidratador task-show` before trying again.",
            )
        pause = min(pause, READ_BACK_SECONDS - waited)
        engine.tracker.wait(pause)
        waited, pause = waited + pause, min(pause * 2, 4)


def is_settled(engine: Engine, task: Task) -> bool:
    """Whether no rival of the winning record could still have been hidden from our read."""
    tracker = engine.tracker
    if not (tracker.applies and tracker.settle_time and task.id in engine.seen):
        return True
    return _read_after_record(engine, task.id, task)


def read_too_early(engine: Engine, task: Task) -> list[str]:
    """The threads to settle and read again before anything is written on a task's account.

    A worker loses its task only on a read that could have shown it to be in the right.
    """
    if not engine.tracker.applies:
        return []
    rivals = {rival.task for rival in earlier_rivals(task, engine.mirror)}
    stale = sorted(rival for rival in rivals if not _read_after_record(engine, rival, task))
    origin = pending_origin(task)  # the record that lists it may yet turn out to have lost
    if origin and (parent := engine.mirror.recorded(origin.parent)):
        stale += [] if is_settled(engine, parent) else [parent.id]
    seen = engine.seen.get(task.id)
    ran_out_since = seen and task.expires and seen.at < task.expires < engine.mirror.now
    return [task.id, *stale] if stale or ran_out_since or not is_settled(engine, task) else []


def _read_after_record(engine: Engine, thread: str, task: Task) -> bool:
    """Whether our read of a thread showed all that was posted before a task's record."""
    if (last_read := engine.seen.get(thread)) is None:
        return False
    old = last_read.at - task.record_at > engine.tracker.settle_time + 1  # times are whole seconds
    return old or task.record_id <= last_read.settled_through


def converge(engine: Engine, ids: Collection[str], missing: Callable[[], list[Write]]) -> None:
    """Sends writes that are no records until a read shows that none is missing."""
    for _ in range(MAX_UNKNOWN_OUTCOMES):
        doubtful = any(engine.send(write).outcome == "unknown" for write in missing())
        if not doubtful:
            if engine.tracker.applies:
                read(engine, ids)
            return
        settle(engine, ids)
    if missing():
        raise unanswered_write()


def unanswered_write() -> AdapterError:
    return AdapterError("GitHub keeps failing to answer a write", "Run the command again later.")


def _decided(engine: Engine, task: str, record: Record, comment: int) -> bool:
    thread = engine.mirror.thread(task)
    if thread is None:
        return True
    # A record that has lost may be cleared away before its writer ever sees it.
    return any(
        posted.comment.id <= comment and posted.record.seq >= record.seq
        for posted in history(thread, engine.trust).valid
    )
