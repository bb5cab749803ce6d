"""Claims a task, and reports on the session that holds it."""

from hidratador.core.command import Command
from hidratador.core.digest import digest
from hidratador.core.errors import BudgetExceeded, Conflict, NotFound
from hidratador.core.guards import board_unheld, unknown_session
from hidratador.core.ids import task_id
from hidratador.core.task import Task
from hidratador.engine.board import Board
from hidratador.engine.commit import commit
from hidratador.engine.queue import queue
from hidratador.engine.sync import sync


def session_key(key: str) -> str:
    """An idempotency key as `Session.key` holds it."""
    return digest(key) if key else ""


def start(board: Board, task: str, owner: str, lease: int = 0, key: str = "") -> Task:
    return commit(board, task, _claim(owner, lease, key))


def start_next(
    board: Board, owner: str, lease: int = 0, key: str = "", skip: frozenset[str] = frozenset()
) -> Task:
    """Tries another task after losing a claim. NotFound if none can start."""
    board.begin()
    sync(board, also=board.mirror.foreign_links())
    while (offered := queue(board.mirror, 1, skip)).tasks:
        try:
            return commit(board, offered.tasks[0].id, _claim(owner, lease, key), just_synced=True)
        except (Conflict, BudgetExceeded, NotFound):
            skip |= {offered.tasks[0].id}
    board_unheld(board.mirror)
    raise NotFound("no task can start now", "`hidratador next` says what each one waits for.")


def report(board: Board, command: Command) -> Task:
    """A checkpoint, finish, release or fail from the session that the command names."""
    task = task_of(command.session, board.mirror.repo)
    try:
        if task:
            return commit(board, task, command)
    except NotFound:
        if (found := board.find(task or "")) and found[1].is_task:
            raise
    raise unknown_session(command.session)


def task_of(session: str, repo: str) -> str | None:
    """A session's id is TASK.ATTEMPT.NONCE, so that any machine knows where to look."""
    task, *rest = session.rsplit(".", 2)
    return task_id(task, repo) if len(rest) == 2 else None


def _claim(owner: str, lease: int, key: str) -> Command:
    return Command("start", owner=owner, lease=lease, key=session_key(key))
