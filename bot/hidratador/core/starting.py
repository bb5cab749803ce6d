"""What keeps a READY task, or a revision that is due, from being offered to a worker."""

from collections.abc import Sequence

from hidratador.core import remedies
from hidratador.core.bases import base_wait
from hidratador.core.facts import Facts
from hidratador.core.guards import dependency, reserved, unmet
from hidratador.core.ids import BRANCH_PREFIX, cite
from hidratador.core.outages import outage_wait
from hidratador.core.pull_request import PullRequest
from hidratador.core.state import CANCELLED, CLOSED, READY
from hidratador.core.task import Task
from hidratador.core.wait import AGENT, PERSON, TASK, Wait

_MAX_NAMED = 8


def start_wait(task: Task, facts: Facts) -> Wait | None:
    """Holds and the daily cap aside. What needs a person comes before what will pass by itself."""
    dependencies = dependency_wait(task, facts, facts.cycle(task.id)) if task.depends_on else None
    if dependencies and dependencies.turn == PERSON:
        return dependencies
    if not task.vetted:
        reason = "an outsider edited the issue after it was approved"
        return Wait(PERSON, "edited", reason, remedies.offer_again(task, facts))
    if raises := remedies.raise_budget(task, facts):
        tokens, cost, _ = task.budget(facts.policy)
        spent = f"{tokens} {cost}"  # a raise that was too small is told of again
        return Wait(PERSON, "budget", "its budget is spent", raises, occasion=spent)
    others = dependencies or _scope_wait(task, facts) or passed_over(task, facts)
    return base_wait(task, facts) or others or outage_wait(task)


def dependency_wait(task: Task, facts: Facts, cycle: Sequence[str]) -> Wait | None:
    """`cycle` has the tasks that all wait for one another, if this is one of them."""
    if not (awaited := unmet(task, facts)):
        return None
    if inside := [other for other in awaited if other in cycle]:
        cause, named = "cycle", inside
        reason = f"dependency cycle among {_listed(cycle, facts)}"
    elif hopeless := [other for other in awaited if _dead_end(dependency(other, facts))]:
        cause, named = "dead_end", hopeless
        reason = f"waiting for {_listed(hopeless, facts)}"
    else:
        reason = f"waiting for {_listed(awaited, facts)}"
        return Wait(TASK, "dependency", reason, awaits=tuple(awaited))
    steps = remedies.drop_dependencies(task, named)
    return Wait(PERSON, cause, reason, steps, awaits=tuple(awaited), occasion=" ".join(named))


def passed_over(task: Task, facts: Facts) -> Wait | None:
    """Why `next` leaves out a task that `start ID` would take."""
    if task.status != READY:
        return None
    if pulls := [pull for pull in task.open_pulls if not _is_own(task, pull, facts)]:
        return Wait(TASK, "other_pull", f"pull request {cite(pulls[0])} is open and closes it")
    if parts := [part for part in task.sub_issues if _is_open(facts.expected(part))]:
        reason = f"it has open sub-issues: {', '.join(map(cite, parts[:10]))}"
        return Wait(TASK, "sub_issues", reason, awaits=tuple(parts))
    if task.assignees and not task.state.attempt:
        return Wait(AGENT, "assigned", f"it is assigned to {', '.join(task.assignees)}")
    return None


def _scope_wait(task: Task, facts: Facts) -> Wait | None:
    if task.state.claim:  # a revision has its scope already
        return None
    rivals = [held for held in facts.reservations(task.scope, task.id) if held.until is None]
    if not rivals:
        return None
    holders = tuple(sorted({held.task for held in rivals}))
    return Wait(TASK, "scope", reserved(rivals).message, awaits=holders)


def _is_own(task: Task, number: str, facts: Facts) -> bool:
    """A worker that was cut off may have opened it without recording it."""
    pull = facts.pull(number)
    return number == task.state.pull or bool(pull and pull.branch == BRANCH_PREFIX + task.id)


def _is_open(issue: Task | None) -> bool:
    return issue is not None and not issue.closed and issue.status not in CLOSED


def _dead_end(other: Task | PullRequest | None) -> str:
    """Why a dependency that is not met never will be."""
    if other is None:
        return "not found"
    if isinstance(other, Task) and other.is_task:
        return "cancelled" if other.status == CANCELLED else ""
    return "closed unfinished" if other.closed else ""


def _listed(ids: Sequence[str], facts: Facts) -> str:
    names = []
    for id_ in ids[:_MAX_NAMED]:
        other = dependency(id_, facts)
        is_task = isinstance(other, Task) and other.is_task
        remark = _dead_end(other) or ("" if is_task else "not a task")
        names.append(f"{cite(id_)} ({remark})" if remark else cite(id_))
    more = len(ids) - len(names)
    return ", ".join(names) + (f" and {more:,} more" if more else "")
