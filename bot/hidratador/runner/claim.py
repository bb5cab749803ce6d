"""Claims a task for an attempt, unless its idempotency key has had one."""

from hidratador.core.command import Command
from hidratador.core.errors import Conflict, Refusal
from hidratador.core.ids import cite
from hidratador.core.rules import Verb
from hidratador.core.state import OPEN, STATIONS
from hidratador.core.task import Task
from hidratador.engine.engine import Engine
from hidratador.engine.submit import submit
from hidratador.engine.sync import sync
from hidratador.operations import sessions
from hidratador.runner.options import Options
from hidratador.runner.runs import Run, keyed_sessions, recorded_run


class AlreadyRun(Exception):
    def __init__(self, run: Run) -> None:
        self.run = run


def claim(engine: Engine, task_id: str | None, options: Options) -> Task:
    """With no id, the next task that can start."""
    asked = sessions.claim(options.owner, options.lease, options.key)
    check_key(engine, task_id, options.key)
    try:
        task = submit(engine, task_id, asked) if task_id else sessions.start_next(engine, asked)
    except Refusal:
        check_key(engine, task_id, options.key)  # it may have lost to its own twin
        raise
    if task.active is None:
        raise Conflict(f"task is {task.status} already", f"hidratador task-show {task.id}")
    try:
        check_key(engine, task_id, options.key, own=task.active.id)  # or the twin took another task
    except (AlreadyRun, Refusal):
        sessions.report(engine, Command(Verb.RELEASE, session=task.active.id))
        raise
    return task


def check_key(engine: Engine, task_id: str | None, key: str, own: str = "") -> None:
    """Raises AlreadyRun if another session than `own` holds the key."""
    if not key:
        return
    with engine.reading():
        sync(engine, also=[task_id] if task_id else [], stations=OPEN if task_id else STATIONS)
    for task, session in keyed_sessions(engine, key)[:1]:
        if task_id not in (None, task.id):
            message = f"that idempotency key was used for task {cite(task.id)}"
            raise Conflict(message, "Give each attempt a key of its own.")
        if session.id != own:
            raise AlreadyRun(recorded_run(engine, task, session))
