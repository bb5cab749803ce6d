"""Opens the sub-tasks of an accepted plan, once each, whatever crashes or races.

GitHub cannot open an issue only if there is none. So each is opened in the inbox under a key, where
no worker takes it, and then one record on the parent lists them. Of racing records one counts.
The issues that it lists become READY by themselves, and any others close as copies.
"""

import math
from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import NamedTuple

from hidratador.core import family
from hidratador.core.command import Command
from hidratador.core.digest import digest
from hidratador.core.errors import AdapterError, Conflict
from hidratador.core.fold import task_line
from hidratador.core.ids import task_id
from hidratador.core.next_step import forecast
from hidratador.core.rules import Verb
from hidratador.core.task import Task
from hidratador.core.writes import Write
from hidratador.engine.confirm import MAX_UNKNOWN_OUTCOMES, unanswered_write
from hidratador.engine.engine import NEW, Engine
from hidratador.engine.merge_queue import leave_queue_or_warn
from hidratador.engine.plan import plan
from hidratador.engine.reconcile import Reconciler, reconcile_task
from hidratador.engine.submit import submit
from hidratador.engine.sync import read_open, refresh, sync
from hidratador.trackers.protocol import WriteRefused, WriteResult

_RIVALS_PACE = 4  # settle times, within which another machine opens its next issue


class Opened(NamedTuple):
    problems: dict[str, str]
    deferred: set[str]


def open_sub_tasks(engine: Engine, parents: Iterable[str], allowance: float) -> Opened:
    """For those of these tasks that lack theirs. `allowance` is how many writes may be made."""
    opened, earlier = Opened({}, set()), len(engine.writes)

    def left() -> float:
        return allowance - len(engine.writes[earlier:])

    for task in filter(None, (_lacking(engine, id_) for id_ in parents)):
        assert task.plan
        if len(task.plan.tasks) >= left():
            opened.deferred.add(task.id)
        elif not engine.tracker.applies:
            _list_all(engine, task)
        else:
            try:
                _open_all(engine, task.id, task.plan_comment.at)
            except WriteRefused as refusal:
                opened.problems[task.id] = refusal.message
            _reconcile(engine, relatives(engine, [task.id]), left(), opened)
    return opened


def relatives(engine: Engine, ids: Collection[str]) -> list[str]:
    """The other tasks that a change to these may move: those above, and all below."""
    mirror, found = engine.mirror, list[str]()
    for task in filter(None, map(mirror.recorded, ids)):
        if task.state.plan or task.state.sub_tasks:
            refresh(engine, [task.id])
            children = filter(None, map(mirror.recorded, mirror.linked_from(task.id)))
            found += (child.id for child in children if task.id in family.forebears(child))
            found += (id_ for each in family.descendants(task, mirror) for id_ in _with_own(each))
        found += family.forebears(task)
    if found := [id_ for id_ in dict.fromkeys(found) if id_ not in ids]:
        refresh(engine, found)
    return found


def follow_through(engine: Engine, task: Task) -> None:
    """What a person's decision means for the task's family. Any poll would do it too."""
    state = task.state
    if not (state.plan or state.sub_tasks or state.ancestors):
        return
    allowance = min(engine.tracker.write_limits.values(), default=math.inf)
    try:
        opened = open_sub_tasks(engine, [task.id], allowance)
        leave_queue_or_warn(engine, others := relatives(engine, [task.id]))
        _reconcile(engine, others, allowance, opened)
        engine.warnings += opened.problems.values()
    except AdapterError as error:
        engine.warnings.append(f"the next poll sees to the sub-tasks: {error.message}")


def carry_out_plans(engine: Engine) -> None:
    """Opens the sub-tasks of all accepted plans, outside a poll."""
    for id_ in engine.mirror.splitting():
        try:
            reconcile_task(engine, id_)  # its `/task accept` may have no record yet
        except WriteRefused as refusal:
            engine.warnings.append(refusal.message)
        else:
            if task := engine.mirror.expected(id_):
                follow_through(engine, task)


def _reconcile(engine: Engine, ids: list[str], allowance: float, outcome: Opened) -> None:
    reconciler = Reconciler(engine, allowance, plan, paced=True)
    reconciler.run(ids)
    outcome.problems.update(reconciler.problems)
    outcome.problems.update((id_, error.message) for id_, error in reconciler.failures.items())
    outcome.deferred.update(reconciler.deferred)


def _with_own(task: Task) -> tuple[str, ...]:
    return task.id, *task.state.sub_tasks


def _lacking(engine: Engine, id_: str) -> Task | None:
    """The task, if its sub-tasks are to be opened now."""
    found = engine.find(id_)
    if found is None or not found[1].state.plan or found[1].read_only:
        return None
    ahead = forecast(found[1], engine.mirror)
    task, is_recorded = ahead.task, found[1].lacks_sub_tasks or not engine.tracker.applies
    is_due = is_recorded and task.lacks_sub_tasks and task.plan and not task.closed
    return task if is_due and not (task.held or engine.mirror.board_holds()) else None


def _open_all(engine: Engine, parent: str, planned_at: int) -> None:
    sync(engine, also=[parent], stations=())
    read_open(engine, since=planned_at)  # an issue for the plan is no older than the plan
    _let_a_rival_finish(engine, parent)
    issues: list[str] = []
    first, unknown = _lacking(engine, parent), 0
    while (task := _lacking(engine, parent)) and first and task.state.plan == first.state.plan:
        assert task.state.plan
        if len(issues) == task.state.plan.size:
            record = Command(Verb.SPLIT, sub_tasks=(*issues,), plan_attempt=task.state.plan.attempt)
            with suppress(Conflict):  # another machine's came first
                submit(engine, parent, record)
            return
        if found := _oldest(engine, task, issues):
            issues.append(found)
            continue
        if unknown >= MAX_UNKNOWN_OUTCOMES:
            raise unanswered_write()
        sent = _create(engine, _write(engine, task, issues))
        settle_time = engine.tracker.settle_time
        engine.tracker.wait(min(settle_time, 1) if sent.id else settle_time)
        sync(engine, also=[parent, sent.id] if sent.id else [parent], stations=())
        if sent.id:
            issues.append(_oldest(engine, task, issues) or sent.id)
        unknown = 0 if sent.id else unknown + 1


def _list_all(engine: Engine, task: Task) -> None:
    """In a dry run, where the issues have no numbers to depend on."""
    assert task.plan
    unlinked = tuple(planned._replace(after=()) for planned in task.plan.tasks)
    task = task._replace(plan=task.plan._replace(tasks=unlinked))
    issues: list[str] = []
    for _ in unlinked:
        engine.send(_write(engine, task, issues))
        issues.append(NEW)


def _let_a_rival_finish(engine: Engine, parent: str) -> None:
    """Copies do no harm, but people see them. So whoever accepted the plan goes first."""
    mirror, patience = engine.mirror, engine.tracker.settle_time * _RIVALS_PACE
    while patience and (task := _lacking(engine, parent)):
        if any(task.record.nonce in (write.body or "") for write, _ in engine.writes):
            return
        begun = filter(None, map(mirror.recorded, mirror.linked_from(parent)))
        times = [task.record_at, *(each.created for each in begun if family.pending_origin(each))]
        if (left := max(times) + patience - mirror.now) <= 0:
            return
        engine.tracker.wait(min(left + 1, patience))
        sync(engine, also=[parent], stations=())


def _key(task: Task, earlier: list[str]) -> str:
    """Its last part tells apart the issues that depend on different copies of an earlier one."""
    assert task.plan and task.state.plan
    origin = family.PlanOrigin(task.id, task.state.plan.attempt, len(earlier) + 1)
    needs = (earlier[index - 1] for index in task.plan.tasks[len(earlier)].after)
    return f"{family.origin_key(origin)}:{digest(','.join(needs), 8)}"


def _oldest(engine: Engine, task: Task, earlier: list[str]) -> str:
    """The issue that there is for the next task. An outsider's issue has no key."""
    key = _key(task, earlier)
    found = map(engine.mirror.recorded, engine.mirror.all_added_as(key.rpartition(":")[0]))
    return next((each.id for each in found if each and each.key == key), "")


def _write(engine: Engine, task: Task, earlier: list[str]) -> Write:
    from hidratador.core.sub_issues import sub_issue

    mirror, number = engine.mirror, len(earlier) + 1
    title, body = sub_issue(task, number, earlier, mirror.repo)
    name = f"{task.id}-{len(task.state.sub_tasks) + number}"  # the local board has no numbers
    is_free = not mirror.repo and task_id(name, "") and not mirror.has(name)
    return Write(
        "create_issue",
        name if is_free else "",
        task_line(_key(task, earlier)) + body,
        title,
        label=mirror.policy.labels.inbox,
        parent=task.id,
    )


def _create(engine: Engine, write: Write) -> WriteResult:
    """GitHub limits how many sub-issues there are, and how deep. A task needs no such link."""
    try:
        return engine.send(write)
    except WriteRefused:
        return engine.send(write._replace(parent=""))
