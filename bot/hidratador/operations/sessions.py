"""Claims a task, and reports on the session that holds it."""

from collections.abc import Mapping

from hidratador.core.command import Command
from hidratador.core.digest import digest
from hidratador.core.errors import BudgetExceeded, Conflict, NotFound
from hidratador.core.guards import board_unheld, under_daily_cap, unknown_session
from hidratador.core.ids import task_id
from hidratador.core.rules import Verb, check_sizes
from hidratador.core.task import Task
from hidratador.engine.engine import Engine
from hidratador.engine.submit import read_for, submit
from hidratador.engine.sync import sync
from hidratador.operations.queue import queue
from hidratador.operations.revisions import answer_feedback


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
        sync(engine, also=engine.mirror.foreign_links(), pulls=True)
        while (offered := queue(engine.mirror, 1, skip)).tasks:
            try:
                return submit(engine, offered.tasks[0].id, _claim(owner, lease, key))
            except (Conflict, BudgetExceeded, NotFound):
                skip |= {offered.tasks[0].id}
    board_unheld(engine.mirror)
    under_daily_cap(engine.mirror)
    raise NotFound("no task can start now", "`hidratador next` says what each one waits for.")


def report(engine: Engine, command: Command, replies: Mapping[int, str] | None = None) -> Task:
    """A checkpoint, finish, release or fail from the session that the command names.

    A finish may have `replies`, by the id of the review thread that each answers.
    """
    task = task_of(command.session, engine.mirror.repo)
    try:
        if task and command.verb == Verb.FINISH and engine.tracker.has_pulls:
            with engine.reading():
                check_sizes(command)
                read_for(engine, task, command)
                return submit(engine, task, answer_feedback(engine, task, command, replies or {}))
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
