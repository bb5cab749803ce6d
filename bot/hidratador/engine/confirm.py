"""Waits for comments to settle, and reads them back."""

from collections.abc import Callable, Collection, Mapping

from hidratador.core.errors import AdapterError
from hidratador.core.guards import earlier_rivals
from hidratador.core.records import history
from hidratador.core.state import Record
from hidratador.core.task import Task
from hidratador.core.writes import Write
from hidratador.engine.board import Board
from hidratador.engine.sync import read, sync
from hidratador.trackers.protocol import Receipt

READ_BACK_SECONDS = 30
MOST_DOUBTS = 3  # unknown outcomes in a row before giving up


def confirm(board: Board, posted: Mapping[str, tuple[Record | None, Receipt]]) -> None:
    """Afterwards the mirror shows, for each task, whether its record stands or has lost."""
    known = {id_: (r, int(receipt.id)) for id_, (r, receipt) in posted.items() if r and receipt.id}
    # A claim that was made by this very record must see its rivals on other tasks too.
    claims = any(r and r.state.claim and not r.state.claim.since for r, _ in posted.values())
    if len(known) < len(posted):  # a write of unknown outcome may land during the first wait
        settle(board, posted.keys())
    settle(
        board,
        posted.keys(),
        through=max((comment for _, comment in known.values()), default=0),
        until=lambda: all(_decided(board, id_, *known[id_]) for id_ in known),
        whole_board=claims,
    )


def settle(
    board: Board,
    ids: Collection[str],
    through: int = 0,
    until: Callable[[], bool] = lambda: True,
    whole_board: bool = False,
) -> None:
    """Waits the settle time, then reads. `through` is a comment that exists by now."""
    if not board.tracker.applies or not ids:
        return
    board.progress("Confirming")
    board.tracker.wait(board.tracker.settle_time)
    if through > int(board.mirror.get("settled_through") or 0):
        board.mirror.set("settled_through", str(through))
    waited, pause = 0.0, 0.25
    while True:
        if not whole_board:
            read(board, ids)
        if (not whole_board or sync(board, also=ids)) and until():
            return
        if waited >= READ_BACK_SECONDS:
            raise AdapterError(
                f"GitHub did not show a new comment within {READ_BACK_SECONDS} s",
                "It may still count. Check with `hidratador task-show` before trying again.",
            )
        pause = min(pause, READ_BACK_SECONDS - waited)
        board.tracker.wait(pause)
        waited, pause = waited + pause, min(pause * 2, 4)


def is_settled(board: Board, task: Task) -> bool:
    """Whether no rival of the standing record could still have been hidden from our read."""
    tracker = board.tracker
    if not (tracker.applies and tracker.settle_time and task.id in board.seen):
        return True
    return _read_after_record(board, task.id, task)


def read_too_early(board: Board, task: Task) -> list[str]:
    """The threads to settle and read again before anything is written on a task's account.

    A worker loses its task only on a read that could have shown it to be in the right.
    """
    if not board.tracker.applies:
        return []
    rivals = {rival.task for rival in earlier_rivals(task, board.mirror)}
    stale = sorted(rival for rival in rivals if not _read_after_record(board, rival, task))
    seen = board.seen.get(task.id)
    ran_out_since = seen and task.expires and seen.at < task.expires < board.mirror.now
    return [task.id, *stale] if stale or ran_out_since or not is_settled(board, task) else []


def _read_after_record(board: Board, thread: str, task: Task) -> bool:
    """Whether our read of a thread showed all that was posted before a task's record."""
    if (sighting := board.seen.get(thread)) is None:
        return False
    old = sighting.at - task.record_at > board.tracker.settle_time + 1  # times are whole seconds
    return old or task.record_id <= sighting.settled_through


def converge(board: Board, ids: Collection[str], missing: Callable[[], list[Write]]) -> None:
    """Sends writes that are no records until a read shows that none is missing."""
    for _ in range(MOST_DOUBTS):
        doubtful = any(board.send(write).outcome == "unknown" for write in missing())
        if not doubtful:
            if board.tracker.applies:
                read(board, ids)
            return
        settle(board, ids)
    if missing():
        raise in_doubt()


def in_doubt() -> AdapterError:
    return AdapterError("GitHub keeps failing to answer a write", "Run the command again later.")


def _decided(board: Board, task: str, record: Record, comment: int) -> bool:
    thread = board.mirror.thread(task)
    if thread is None:
        return True
    # A record that has lost may be cleared away before its writer ever sees it.
    return any(
        posted.comment.id <= comment and posted.record.seq >= record.seq
        for posted in history(thread, board.trust).valid
    )
