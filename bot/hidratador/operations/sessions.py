"""Claims a task, and reports on the session that holds it."""

from hidratador.core.command import Command
from hidratador.core.digest import digest
from hidratador.core.errors import BudgetExceeded, Conflict, NotFound
from hidratador.core.guards import board_unheld, unknown_session
from hidratador.core.ids import task_id
from hidratador.core.rules import Verb
from hidratador.core.task import Task
from hidratador.engine.engine import Engine
from hidratador.engine.submit import submit
from hidratador.engine.sync import sync
from hidratador.operations.queue import queue


def session_key(key: str) -> str:
    """An idempotency key as `Session.key` holds it."""
    return digest(key) if key else ""


def start(engine: Engine, task: str, owner: str, lease: int = 0, key: str = "") -> Task:
    return submit(engine, task, _claim(owner, lease, key))


def start_next(
    engine: Engine, owner: str, lease: int = 0, key: str = "", skip: frozenset[str] = frozenset()
) -> Task:
    """Tries another task after losing a claim. NotFound if none can start."""
    with engine.writing():
        sync(engine, also=engine.mirror.foreign_links())
        while (offered := queue(engine.mirror, 1, skip)).tasks:
            try:
                return submit(engine, offered.tasks[0].id, _claim(owner, lease, key))
            except (Conflict, BudgetExceeded, NotFound):
                skip |= {offered.tasks[0].id}
    board_unheld(engine.mirror)
    raise NotFound("no task can start now", "`hidratador next` says what each one waits for.")


def report(engine: Engine, command: Command) -> Task:
    """A checkpoint, finish, release or fail from the session that the command names."""
    task = task_of(command.session, engine.mirror.repo)
    try:
        if task:
            return submit(engine, task, command)
    except NotFound:
        if (found := engine.find(task or "")) and found[1].is_task:
            raise
    raise unknown_session(command.session)


def task_of(session: str, repo: str) -> str | None:
    """A session's id is TASK.ATTEMPT.NONCE, so that any machine knows where to look."""
    task, *rest = session.rsplit(".", 2)
    return task_id(task, repo) if len(rest) == 2 else None


def _claim(owner: str, lease: int, key: str) -> Command:
    return Command(Verb.START, owner=owner, lease=lease, key=session_key(key))
