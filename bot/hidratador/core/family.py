"""A task that an accepted plan has split, its sub-tasks, and what each takes from the other."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from hidratador.core.codec import JSON
from hidratador.core.facts import Facts
from hidratador.core.spend import Spend, as_dollars
from hidratador.core.state import CANCELLED, CLOSED, DONE
from hidratador.core.task import Task

_KEY = "plan={},{},{}"  # task-add takes no such key, so it cannot make a sub-task
_KEY_PATTERN = re.compile(r"plan=([^,]+),([0-9]{1,9}),([0-9]{1,2}):")


class PlanOrigin(NamedTuple):
    """What an issue was opened for."""

    parent: str
    attempt: int  # the one that made the plan
    number: int  # of the task in that plan


class PlanProgress(NamedTuple):
    """The sub-tasks of a task's present plan."""

    done: list[str]
    open: list[str]
    lost: list[str]  # cancelled or deleted, and no person has yet agreed to do without them


def origin_key(origin: PlanOrigin) -> str:
    return _KEY.format(*origin)


def pending_origin(task: Task) -> PlanOrigin | None:
    """For an issue that was opened for a plan, until it is known to be a sub-task or a copy."""
    match = _KEY_PATTERN.match(task.key)
    if match is None or task.state.ancestors or task.reopened:
        return None
    return PlanOrigin(match[1], int(match[2]), int(match[3]))


def forebears(task: Task) -> tuple[str, ...]:
    """The tasks above it that its state rests on, its parent first."""
    origin = pending_origin(task)
    return (origin.parent,) if origin else task.state.ancestors


def held_ancestor(task: Task, facts: Facts) -> str:
    """The highest one that is on hold, since lifting a lower hold alone would change nothing."""
    above = filter(None, map(facts.expected, reversed(task.state.ancestors)))
    return next((each.id for each in above if each.held and each.status not in CLOSED), "")


def cancelled_ancestor(task: Task, facts: Facts) -> str:
    """Whoever reopens a sub-task afterwards means to have it done all the same."""
    for each in filter(None, map(facts.expected, task.state.ancestors)):
        if each.status == CANCELLED and not 0 < each.closed < task.reopened:
            return each.id
    return ""


def progress(task: Task, facts: Facts) -> PlanProgress:
    found, plan = PlanProgress([], [], []), task.state.plan
    for id_ in plan.issues if plan else ():
        status = _status(facts.expected(id_))
        if status == DONE:
            found.done.append(id_)
        elif status != CANCELLED:
            found.open.append(id_)
        elif plan and id_ not in plan.waived:
            found.lost.append(id_)
    return found


def total_spend(task: Task, facts: Facts) -> Spend:
    """Its own, and that of the sub-tasks of all its plans."""
    total = task.spend
    for each in descendants(task, facts):
        total = total.plus(each.spend)
    return total


def descendants(task: Task, facts: Facts) -> Iterator[Task]:
    for child in filter(None, map(facts.expected, task.state.sub_tasks)):
        yield child
        yield from filter(None, map(facts.expected, child.state.sub_tasks))


def family_view(task: Task, facts: Facts) -> JSON:
    """Those of a task's keys that rest on other tasks."""
    plan = task.state.plan
    children = {id_: facts.expected(id_) for id_ in (plan.issues if plan else ())}
    return {
        "sub_tasks": [
            {"id": id_, "title": child.title if child else "", "status": _status(child)}
            for id_, child in children.items()
        ],
        "total_cost": as_dollars(total_spend(task, facts).micro_dollars),
    }


def _status(child: Task | None) -> str:
    if child is None:
        return CANCELLED
    if child.is_task or not child.closed:
        return child.status
    return DONE if child.completed else CANCELLED
