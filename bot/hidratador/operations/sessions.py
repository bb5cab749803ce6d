"""Claims a task, and reports on the session that holds it."""

import random
from collections.abc import Callable, Mapping

from hidratador.core.command import Command
from hidratador.core.digest import digest
from hidratador.core.errors import BudgetExceeded, Conflict, NotFound
from hidratador.core.guards import board_unheld, under_daily_cap, unknown_session
from hidratador.core.ids import task_id
from hidratador.core.rules import Verb, check_sizes
from hidratador.core.state import READY
from hidratador.core.task import Task
from hidratador.engine.engine import Engine
from hidratador.engine.sub_tasks import carry_out_plans
from hidratador.engine.submit import read_for, submit
from hidratador.engine.sync import is_fresh, read, sync
from hidratador.ledger.mirror import Mirror
from hidratador.operations.queue import queue
from hidratador.operations.revisions import answer_feedback
from hidratador.trackers.protocol import WriteRefused

_MOST_REFUSALS = 3  # by then it is the token's fault, not the tasks'
_MOST_CHOICES = 1000


def session_key(key: str) -> str:
    """An idempotency key as `Session.key` holds it."""
    return digest(key) if key else ""


def claim(owner: str, lease: int = 0, key: str = "") -> Command:
    return Command(Verb.START, owner=owner, lease=lease, key=session_key(key))


def start_next(
    engine: Engine, claim: Command, to_skip: Callable[[], frozenset[str]] = frozenset
) -> Task:
    """Tries another task after losing a claim. NotFound if none can start.

    `to_skip` is asked once the board has been read.
    """
    mirror, lost, refusals = engine.mirror, False, 0
    with engine.writing():
        sync(engine, also=mirror.foreign_links(), pulls=True)
        if engine.tracker.applies:  # a worker may be all that there is, with nothing polling
            carry_out_plans(engine)
        skip = to_skip()
        while task := _choose(mirror, skip, lost) or _choose_after_a_closer_look(engine, skip):
            skip |= {task.id}
            try:
                return submit(engine, task.id, claim)
            except (Conflict, BudgetExceeded, NotFound):
                lost = True
            except WriteRefused as refusal:
                if (refusals := refusals + 1) >= _MOST_REFUSALS:
                    raise
                engine.warnings.append(refusal.message)
    board_unheld(mirror)
    under_daily_cap(mirror)
    raise NotFound("no task can start now", "`hidratador next` says what each one waits for.")


def _choose(mirror: Mirror, skip: frozenset[str], at_random: bool) -> Task | None:
    """Workers that all chose alike would collide again and again."""
    offered = queue(mirror, _MOST_CHOICES if at_random else 1, skip).tasks
    ranks = [(task.revision != "", task.brief.priority) for task in offered]
    return random.choice(offered[: ranks.count(ranks[0])]) if offered else None


def _choose_after_a_closer_look(engine: Engine, skip: frozenset[str]) -> Task | None:
    """No feed tells that what is in the way was deleted or transferred."""
    mirror = engine.mirror
    obstacles = mirror.board_holds()
    for task in (task for task in mirror.tasks(READY) if task.id not in skip):
        rivals = (held.task for held in mirror.reservations(task.scope, task.id) if not held.until)
        obstacles += (*rivals, *task.sub_issues)
    if not (unread := [id_ for id_ in dict.fromkeys(obstacles) if not is_fresh(engine, id_)]):
        return None
    read(engine, unread)
    return _choose(mirror, skip, at_random=False)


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
