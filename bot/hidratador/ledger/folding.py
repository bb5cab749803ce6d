"""Keeps one folded row for each thread, and what is expected of it, up to date."""

import json
import time
from collections.abc import Iterable, Sequence

from hidratador.core.codec import encode
from hidratador.core.digest import digest
from hidratador.core.display import repairs
from hidratador.core.family import family_view, forebears, total_spend
from hidratador.core.fold import fold
from hidratador.core.hints import needs_reply
from hidratador.core.landing import place_of
from hidratador.core.next_step import forecast
from hidratador.core.notifications import copies, untold
from hidratador.core.revisions import next_change
from hidratador.core.rules import Verb
from hidratador.core.spend import Spend, as_dollars
from hidratador.core.state import IN_PROGRESS, OPEN, READY
from hidratador.core.task import Reservation, Task
from hidratador.core.thread import REVIEW_PREFIX, UNSEEN, Thread, review_id
from hidratador.core.trust import Trust
from hidratador.core.turn import needs_you, turn_of
from hidratador.core.views import problem, task_view
from hidratador.core.wait import Wait
from hidratador.ledger import histories, journal, live_spend, order, people, recent_writes, turns
from hidratador.ledger.mirror import CLAIMING, FAILED, FOLD_VERSION, Mirror

_MAX_ROUNDS = 20
_ROWS_OF_A_THREAD = {
    "threads": "id",
    "tasks": "id",
    "links": "task",
    "spending": "task",
    "histories": "task",
}


def store(mirror: Mirror, threads: Sequence[Thread], read_at: int) -> None:
    """`read_at` is when the read began, so that a slow process cannot undo a quicker one."""
    ledger = mirror.ledger
    with ledger.transaction():
        mirror.policy = mirror.stored_policy()
        mirror.set("fold_version", FOLD_VERSION)
        trust = people.trust(mirror)
        for thread in threads:
            _store(mirror, thread, read_at, trust)
        if mirror.repo:
            recent_writes.note(mirror, threads)
        catch_up(mirror)


def _store(mirror: Mirror, thread: Thread, read_at: int, trust: Trust) -> None:
    ledger = mirror.ledger
    data = encode(thread)
    newer = ledger.rows(
        """INSERT INTO threads VALUES (?, ?, ?, ?) ON CONFLICT (board, id) DO UPDATE
           SET read_at = excluded.read_at, data = excluded.data
           WHERE read_at <= excluded.read_at OR read_at > ? RETURNING 1""",
        *(mirror.board, thread.id, read_at, data, time.time_ns()),
    )
    source = digest(data)
    sql = "SELECT source FROM tasks WHERE board = ? AND id = ?"
    if newer and ledger.value(sql, mirror.board, thread.id) != source:
        _fold(mirror, thread, source, trust)
        if thread.id.startswith(REVIEW_PREFIX):  # it is part of its tasks' fold
            for task in filter(None, map(mirror.thread, mirror.linked_from(thread.id))):
                _fold(mirror, task, digest(encode(task)), trust)


def amend(mirror: Mirror, before: Thread, after: Thread) -> bool:
    """Changes part of a stored thread, unless another process has stored a newer one.

    It keeps the time of its read, so that any whole read that is under way replaces it.
    """
    sql = "SELECT read_at FROM threads WHERE board = ? AND id = ?"
    with mirror.ledger.transaction():
        if mirror.thread(before.id) != before:
            return False
        if after != before:
            _store(
                mirror,
                after,
                mirror.ledger.value(sql, mirror.board, before.id),
                people.trust(mirror),
            )
    return True


def drop(mirror: Mirror, ids: Iterable[str]) -> None:
    """Forgets issues that were deleted or transferred."""
    for gone in filter(mirror.has, ids):
        with mirror.ledger.transaction():
            turns.note_new_waits(mirror, gone)
            turns.want(mirror, gone, ())
            order.note_place(mirror, gone, None)
            _reserve(mirror, gone, set())
            _mark(mirror, mirror.linked_from(gone))
            if gone in mirror.board_holds():
                _mark_pending(mirror, 1)
            for table, column in _ROWS_OF_A_THREAD.items():
                sql = f"DELETE FROM {table} WHERE board = ? AND {column} = ?"
                mirror.ledger.rows(sql, mirror.board, gone)
            journal.append(mirror, gone, "dropped")
            catch_up(mirror)


def reconsider_all(mirror: Mirror) -> None:
    """Has the next poll look at every handoff, as after a change of templates."""
    sql = "UPDATE tasks SET owed = 1, revision = revision + 1 WHERE board = ? AND status = ?"
    mirror.ledger.rows(sql, mirror.board, READY)


def note_default_head(mirror: Mirror, commit: str) -> None:
    """A base that failed may have been fixed."""
    if mirror.get("default_head") != commit:
        mirror.set("default_head", commit)
        sql = "UPDATE tasks SET stale = 1 WHERE board = ? AND base_failure > 0"
        mirror.ledger.rows(sql, mirror.board)


def show_live_spend(mirror: Mirror, task: str, session: str, spend: Spend) -> None:
    with mirror.ledger.transaction():
        live_spend.note(mirror, task, session, spend)
        _mark(mirror, [task])
        catch_up(mirror)


def refold(mirror: Mirror) -> None:
    """Makes every row again, after a change of policy, permission or fold."""
    with mirror.ledger.transaction():
        mirror.ledger.rows(
            "UPDATE tasks SET task = NULL, expected = NULL WHERE board = ?", mirror.board
        )
        if mirror.repo:
            order.mark_outdated(mirror)  # which depends on the policy too
        trust = people.trust(mirror)
        for thread in filter(None, map(mirror.thread, mirror.thread_ids())):
            _fold(mirror, thread, digest(encode(thread)), trust, news=False)
        catch_up(mirror)
        mirror.set("fold_version", FOLD_VERSION)


def catch_up(mirror: Mirror) -> None:
    """Looks again at rows whose lease ran out or whose neighbours changed, until all rest.

    Unanswered intents can hang on each other in a circle. Any outcome will do for those: the
    first record that answers one breaks it.
    """
    if not (mirror.overdue() or mirror.get("cycles_outdated") or order.is_outdated(mirror)):
        return
    with mirror.ledger.transaction():
        for _ in range(_MAX_ROUNDS):
            _mark(mirror, turns.find_cycles(mirror))
            _mark(mirror, order.line_up(mirror))
            if not (overdue := mirror.overdue()):
                return
            for task in filter(None, map(mirror.recorded, overdue)):
                _store_forecast(mirror, task)
        mirror.ledger.rows("UPDATE tasks SET stale = 0 WHERE board = ? AND stale = 1", mirror.board)


def mark_reconciled(mirror: Mirror, revisions: Iterable[tuple[str, int]]) -> None:
    """Notes that nothing is owed to these tasks, unless they have changed meanwhile."""
    if rows := [(mirror.board, *pair) for pair in revisions]:
        with mirror.ledger.transaction():
            sql = "UPDATE tasks SET owed = 0 WHERE board = ? AND id = ? AND revision = ?"
            mirror.ledger.run_many(sql, rows)


def _fold(mirror: Mirror, thread: Thread, source: str, trust: Trust, news: bool = True) -> None:
    if thread.is_pull:
        _note_pull(mirror, thread, source)
        return
    task = fold(thread, mirror.thread, mirror.policy, trust, mirror.repo)
    if task.pull_status:
        task = task._replace(position=order.position(mirror, task.id))
    key = task.key.rpartition(":")[0] if task.is_task or task.holds_board else ""
    _note_hold(mirror, task.id, task.holds_board)
    mirror.ledger.rows(
        """INSERT INTO tasks (board, id, source, priority, created, number, key, holds_board, task)
           VALUES (?1, ?2, ?3, ?4, ?5, CAST(?2 AS INTEGER), ?6, ?7, ?8)
           ON CONFLICT (board, id) DO UPDATE SET
           source = ?3, priority = ?4, key = ?6, holds_board = ?7, task = ?8, expected = NULL""",
        *(mirror.board, task.id, source, task.brief.priority, task.created),
        *(key or None, task.holds_board, encode(task)),
    )
    _note_spending(mirror, task)
    histories.store(mirror, task, thread, trust)
    _mark(mirror, [*mirror.linked_from(task.id), *task.state.ancestors])
    if not _store_forecast(mirror, task) and news and task.is_task:
        journal.append(mirror, task.id, "changed")


def _note_hold(mirror: Mirror, thread: str, holds_board: bool) -> None:
    if holds_board != (thread in mirror.board_holds()):
        _mark_pending(mirror, 1)
        journal.append(mirror, None, "board_held" if holds_board else "board_resumed", thread)


def _note_pull(mirror: Mirror, thread: Thread, source: str) -> None:
    """A pull request's row holds no task: only the version that was read, and the board's hold."""
    labelled = thread.id.isdecimal() and thread.carries(mirror.policy.labels.hold_all)
    holds_board = labelled and not thread.closed
    _note_hold(mirror, thread.id, holds_board)
    mirror.ledger.rows(
        """INSERT INTO tasks (board, id, source, revision, holds_board) VALUES (?1, ?2, ?3, 1, ?4)
           ON CONFLICT (board, id) DO UPDATE SET
           source = ?3, revision = revision + 1, holds_board = ?4""",
        *(mirror.board, thread.id, source, holds_board),
    )
    _mark(mirror, mirror.linked_from(thread.id))


def _note_spending(mirror: Mirror, task: Task) -> None:
    rows = [
        (mirror.board, task.id, s.metered or s.began, s.tokens, s.cost, unpriced)
        for s in task.sessions
        if (unpriced := s.tokens if s.cost is None else s.unpriced) or s.cost is not None
    ]
    mirror.ledger.rows("DELETE FROM spending WHERE board = ? AND task = ?", mirror.board, task.id)
    if rows:
        mirror.ledger.run_many("INSERT INTO spending VALUES (?, ?, ?, ?, ?, ?)", rows)


def _store_forecast(mirror: Mirror, task: Task) -> bool:
    """Stores what is expected of a task. True if that is another station than before."""
    ahead = forecast(task, mirror)
    expected, status = ahead.task, ahead.task.status if task.is_task else None
    claims = [step.command for step in ahead.steps if step.command.verb == Verb.START]
    needs_repair = task.leftovers or repairs(task, mirror.policy, ahead.waiting)
    owes_reply = needs_reply(expected, mirror.policy, mirror.now)
    owed = ahead.steps or needs_repair or status == READY or owes_reply
    wait = turn_of(expected, mirror)
    view = _view(mirror, expected, wait) if status else None
    awaits = "\n".join(wait.awaits) or None
    sql = "SELECT status, awaits FROM tasks WHERE board = ? AND id = ?"
    status_before, awaits_before = mirror.ledger.rows(sql, mirror.board, task.id)[0]
    moved = bool(status_before != status)
    mirror.ledger.rows(
        """UPDATE tasks SET stale = 0, revision = revision + 1, status = ?, pending = ?, owed = ?,
           due = ?, worked = ?, problem = ?, view = ?, expected = ?, revising = ?,
           splitting = ?, awaits = ?, needs_you = ?, untold = ?, base_failure = ?, model_outage = ?
           WHERE board = ? AND id = ?""",
        status,
        CLAIMING if claims else bool(ahead.steps or ahead.waiting),
        bool(owed),
        _unchanged_until(mirror, expected, wait),
        FAILED if expected.failures else bool(expected.sessions),
        problem(expected) or None,
        view,
        encode(expected) if expected is not task else None,
        bool(expected.revision) or None,
        expected.lacks_sub_tasks or None,
        awaits,
        needs_you(expected, wait) or None,
        bool(untold(expected, wait, mirror) or copies(expected)) or None,
        expected.state.base_failure.at if expected.state.base_failure else None,
        expected.state.model_outage.at if expected.state.model_outage else None,
        *(mirror.board, task.id),
    )
    _reserve(mirror, task.id, {*task.reservations, *_coming_claim(task, expected)})
    _link(mirror, task, expected)
    if mirror.repo:
        order.note_place(mirror, task.id, place_of(expected, mirror.policy, mirror.now))
    if moved and status_before == IN_PROGRESS:
        live_spend.forget(mirror, task.id)
    if READY in (status, status_before):
        turns.want(mirror, task.id, expected.scope if status == READY else ())
    if awaits != awaits_before:
        turns.note_new_waits(mirror, task.id)
    if moved:
        _mark(mirror, mirror.linked_from(task.id))
        journal.append(mirror, task.id, "moved" if status else "dropped", status or "")
    return moved


def _view(mirror: Mirror, task: Task, wait: Wait) -> str:
    view = task_view(task, mirror.policy) | family_view(task, mirror) | {"turn": wait.turn or None}
    if any(more := live_spend.unrecorded(mirror, task)):
        spend = task.spend.plus(more)
        view |= {"tokens_used": spend.tokens, "cost": as_dollars(spend.micro_dollars)}
        view["total_cost"] = as_dollars(total_spend(task, mirror).plus(more).micro_dollars)
    return json.dumps(view)


def _unchanged_until(mirror: Mirror, task: Task, wait: Wait) -> int | None:
    """After it, the forecast changes by the clock alone."""
    if task.expires and task.expires >= mirror.now:
        return task.expires
    changes = (next_change(task, mirror.policy, mirror.now), wait.until)
    return min((at - 1 for at in changes if at and at > mirror.now), default=None)


def _coming_claim(task: Task, expected: Task) -> list[Reservation]:
    """An unanswered claim, or the one that a lost change of scope is about to fall back to."""
    claim, session = expected.state.claim, expected.state.session
    if claim is None or claim == task.state.claim or session is None or task.closed:
        return []
    asked = 0 if claim.since else session.began
    return [Reservation(task.id, key, claim.since, asked=asked) for key in claim.scope]


def _reserve(mirror: Mirror, task: str, held: set[Reservation]) -> None:
    ledger, where = mirror.ledger, "FROM reservations WHERE board = ? AND task = ?"
    before = set(ledger.rows(f"SELECT task, key, since, until, asked {where}", mirror.board, task))
    if before == held:
        return
    ledger.rows(f"DELETE {where}", mirror.board, task)
    rows = [(mirror.board, *reservation) for reservation in held]
    ledger.run_many("INSERT INTO reservations VALUES (?, ?, ?, ?, ?, ?)", rows)
    neighbours = mirror.reservations({row[1] for row in before ^ held}, task)
    _mark(mirror, {other.task for other in neighbours if other.until is None})
    _mark(mirror, turns.wanting(mirror, {row[1] for row in before ^ held if row[3] is None}))
    _mark_pending(mirror, CLAIMING)


def _link(mirror: Mirror, recorded: Task, task: Task) -> None:
    targets = {*task.depends_on, *task.open_pulls} - {UNSEEN} if task.status in OPEN else set()
    if task.status == READY:
        targets.update(task.sub_issues)
    targets.update(task.state.sub_tasks, forebears(recorded) if recorded.status in OPEN else ())
    for state in (state for state in (recorded.state, task.state) if state.pull):
        targets |= {state.pull, review_id(state.pull)} if state.status in OPEN else {state.pull}
    if targets != set(mirror.links(task.id)):
        mirror.ledger.rows("DELETE FROM links WHERE board = ? AND task = ?", mirror.board, task.id)
        rows = [(mirror.board, task.id, target) for target in targets]
        mirror.ledger.run_many("INSERT INTO links VALUES (?, ?, ?)", rows)


def _mark(mirror: Mirror, tasks: Iterable[str]) -> None:
    for task in tasks:
        mirror.ledger.rows(
            "UPDATE tasks SET stale = 1 WHERE board = ? AND id = ?", mirror.board, task
        )


def _mark_pending(mirror: Mirror, least: int) -> None:
    sql = "UPDATE tasks SET stale = 1 WHERE board = ? AND pending > 0 AND pending >= ?"
    mirror.ledger.rows(sql, mirror.board, least)
