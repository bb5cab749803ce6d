"""Holds a task or the whole board, and lifts the hold. The labels are the truth."""

from hidratador.core.command import Command
from hidratador.core.rules import decide
from hidratador.core.writes import Write
from hidratador.engine.confirm import converge
from hidratador.engine.engine import Engine
from hidratador.engine.plan import hold_writes
from hidratador.engine.submit import expected, reconcile_task
from hidratador.engine.sync import refresh, sync
from hidratador.operations.issues import open_issue
from hidratador.trackers.protocol import WriteRefused

_SWITCH = "0"  # the request digest of an issue that was opened only to hold the board


def hold_task(engine: Engine, task: str, held: bool) -> None:
    engine.begin()
    with engine.tracker.transaction():
        refresh(engine, [task])
        decide(expected(engine, task), Command("hold" if held else "resume"), engine.mirror)
        _answer(engine, task)  # else an older `/task resume` would undo this later
        converge(engine, [task], lambda: hold_writes(engine, *engine.task(task), held))
        if not held:
            _answer(engine, task)  # whatever waited for the hold to lift


def _answer(engine: Engine, task: str) -> None:
    try:
        reconcile_task(engine, task)
    except WriteRefused as refusal:  # a locked issue can still be held
        engine.warnings.append(refusal.message)


def hold_board(engine: Engine) -> None:
    mirror = engine.mirror
    engine.begin()
    with engine.tracker.transaction():
        refresh(engine, mirror.board_holds())
        if not mirror.board_holds():
            label = mirror.policy.labels.hold_all
            title, _, body = engine.templates.render("hold.md.j2", label=label).partition("\n")
            open_issue(engine, None, _SWITCH, title, body, label)


def resume_board(engine: Engine) -> None:
    mirror = engine.mirror
    engine.begin()
    with engine.tracker.transaction():
        sync(engine, also=mirror.board_holds(), stations=())
        refresh(engine, holds := mirror.board_holds())
        converge(engine, holds, lambda: [w for issue in holds for w in _lift(engine, issue)])


def _lift(engine: Engine, issue: str) -> list[Write]:
    found = engine.find(issue)
    if found is None or not found[1].holds_board:
        return []
    if found[1].key.endswith(f":{_SWITCH}") and not found[1].is_task:
        return [Write("close", issue, reason="completed")]
    return [Write("remove_label", issue, label=engine.mirror.policy.labels.hold_all)]
