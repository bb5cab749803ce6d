"""Claims a task for an attempt, unless its idempotency key has had one."""

from hidratador.core.command import Command
from hidratador.core.errors import Conflict, NotFound, Refusal
from hidratador.core.ids import cite
from hidratador.core.rules import Verb
from hidratador.core.state import OPEN, STATIONS, Session
from hidratador.core.task import Task
from hidratador.engine.engine import Engine
from hidratador.engine.submit import submit
from hidratador.engine.sync import sync
from hidratador.operations import sessions
from hidratador.runner.bases import paused_tasks
from hidratador.runner.context import Context
from hidratador.runner.result import AttemptResult, recorded_result


class AlreadyRun(Exception):
    def __init__(self, result: AttemptResult) -> None:
        self.result = result


class BasePaused(NotFound):
    """All that could start would do so on a base that fails."""


def claim(engine: Engine, context: Context) -> Task:
    """The task that the options name, or else the next that can start."""
    task_id = None if context.options.task is None else str(context.options.task)
    key, asked = context.options.idempotency_key, claim_command(context)
    check_key(engine, task_id, key)
    try:
        task = submit(engine, task_id, asked) if task_id else _claim_next(engine, context, asked)
    except Refusal:
        check_key(engine, task_id, key)  # it may have lost to its own twin
        raise
    if task.active is None:
        raise Conflict(f"task is {task.status} already", f"hidratador task-show {task.id}")
    try:
        check_key(engine, task_id, key, own=task.active.id)  # or the twin took another task
    except (AlreadyRun, Refusal):
        sessions.report(engine, Command(Verb.RELEASE, session=task.active.id))
        raise
    return task


def _claim_next(engine: Engine, context: Context, asked: Command) -> Task:
    paused: set[str] = set()

    def find_paused() -> frozenset[str]:
        paused.update(paused_tasks(engine.mirror, context))
        return frozenset(paused)

    try:
        return sessions.start_next(engine, asked, find_paused)
    except NotFound:
        if not paused:
            raise
    hint = "`hidratador status` says how. Fix it, or run a task by its id."
    raise BasePaused("no task can start now: their base fails", hint)


def claim_command(context: Context) -> Command:
    options = context.options
    return sessions.claim(context.owner, options.lease or 0, options.idempotency_key or "")


def check_key(engine: Engine, task_id: str | None, key: str | None, own: str = "") -> None:
    """Raises AlreadyRun if another session than `own` holds the key."""
    if not key:
        return
    with engine.reading():
        sync(engine, also=[task_id] if task_id else [], stations=OPEN if task_id else STATIONS)
    for task, session in _keyed_sessions(engine, key)[:1]:
        if task_id not in (None, task.id):
            message = f"that idempotency key was used for task {cite(task.id)}"
            raise Conflict(message, "Give each attempt a key of its own.")
        if session.id != own:
            raise AlreadyRun(recorded_result(engine, task, session))


def _keyed_sessions(engine: Engine, key: str) -> list[tuple[Task, Session]]:
    """The sessions with an idempotency key, first the one that holds it."""
    found = [
        (task, session)
        for task in engine.mirror.worked_tasks()
        for session in task.sessions
        if session.key == sessions.session_key(key) and session.status != "withdrawn"
    ]

    def order(pair: tuple[Task, Session]) -> tuple[bool, int]:
        task, session = pair
        claim = task.state.claim if session == task.active else None
        return session.status == "released", claim.since if claim else 0

    return sorted(found, key=order)
