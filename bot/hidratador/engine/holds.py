"""Holds a task or the whole board, and lifts the hold. The labels are the truth."""

from hidratador.core.command import Command
from hidratador.core.rules import decide
from hidratador.core.writes import Write
from hidratador.engine.board import Board
from hidratador.engine.commit import bring_to_rest, expected
from hidratador.engine.confirm import converge
from hidratador.engine.issues import open_issue
from hidratador.engine.plan import hold_writes
from hidratador.engine.sync import freshen, sync
from hidratador.trackers.protocol import WriteRefused

_SWITCH = "0"  # the request digest of an issue that was opened only to hold the board


def hold_task(board: Board, task: str, held: bool) -> None:
    board.begin()
    with board.tracker.transaction():
        freshen(board, [task])
        decide(expected(board, task), Command("hold" if held else "resume"), board.mirror)
        _answer(board, task)  # else an older `/task resume` would undo this later
        converge(board, [task], lambda: hold_writes(board, *board.task(task), held))
        if not held:
            _answer(board, task)  # whatever waited for the hold to lift


def _answer(board: Board, task: str) -> None:
    try:
        bring_to_rest(board, task)
    except WriteRefused as refusal:  # a locked issue can still be held
        board.warnings.append(refusal.message)


def hold_board(board: Board) -> None:
    mirror = board.mirror
    board.begin()
    with board.tracker.transaction():
        freshen(board, mirror.board_holds())
        if not mirror.board_holds():
            label = mirror.policy.labels.hold_all
            title, _, body = board.templates.render("hold.md.j2", label=label).partition("\n")
            open_issue(board, None, _SWITCH, title, body, label)


def resume_board(board: Board) -> None:
    mirror = board.mirror
    board.begin()
    with board.tracker.transaction():
        sync(board, also=mirror.board_holds(), stations=())
        freshen(board, holds := mirror.board_holds())
        converge(board, holds, lambda: [w for issue in holds for w in _lift(board, issue)])


def _lift(board: Board, issue: str) -> list[Write]:
    found = board.find(issue)
    if found is None or not found[1].holds_board:
        return []
    if found[1].key.endswith(f":{_SWITCH}") and not found[1].is_task:
        return [Write("close", issue, reason="completed")]
    return [Write("remove_label", issue, label=board.mirror.policy.labels.hold_all)]
