"""Holds the whole board, and lifts that hold. A task's own hold is a verb like any other."""

from hidratador.core.writes import Write
from hidratador.engine.confirm import converge
from hidratador.engine.engine import Engine
from hidratador.engine.merge_queue import leave_queue_or_warn
from hidratador.engine.sync import refresh, sync
from hidratador.operations.issues import open_issue

_SWITCH = "0"  # the request digest of an issue that was opened only to hold the board


def hold_board(engine: Engine) -> None:
    mirror = engine.mirror
    with engine.writing():
        refresh(engine, mirror.board_holds())
        if not mirror.board_holds():
            label = mirror.policy.labels.hold_all
            title, _, body = engine.templates.render("hold.md.j2", label=label).partition("\n")
            open_issue(engine, None, _SWITCH, title, body, label)
        leave_queue_or_warn(engine, ())


def resume_board(engine: Engine) -> None:
    mirror = engine.mirror
    with engine.writing():
        sync(engine, also=mirror.board_holds(), stations=())
        refresh(engine, holds := mirror.board_holds())
        converge(engine, holds, lambda: [w for issue in holds for w in _lift(engine, issue)])


def _lift(engine: Engine, issue: str) -> list[Write]:
    if issue not in engine.mirror.board_holds():
        return []
    found = engine.find(issue)  # a pull request is not
    if found and found[1].key.endswith(f":{_SWITCH}") and not found[1].is_task:
        return [Write("close", issue, reason="completed")]
    return [Write("remove_label", issue, label=engine.mirror.policy.labels.hold_all)]
