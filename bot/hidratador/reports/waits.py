"""Why an open task waits, and what a person can type about it."""

from typing import NamedTuple

from hidratador.core.ids import cite
from hidratador.core.revisions import is_approved, is_lagging, merge_obstacle, quiet_at
from hidratador.core.state import BLOCKED, CANCELLED, IN_PROGRESS, INBOX, READY, REVIEW
from hidratador.core.task import Task
from hidratador.core.views import problem
from hidratador.ledger.mirror import Mirror
from hidratador.operations.queue import why_waiting
from hidratador.reports.snapshot import Snapshot

_MOST_NAMED = 8
ANSWER = "Answer it in a comment on the issue."
_CAUSES = {
    "conflict": "it conflicts with its base",
    "checks": "its checks fail",
    "review": "a reviewer has asked for changes",
}


class Wait(NamedTuple):
    reason: str = ""
    needs_you: bool = False  # it will not move until a person acts
    action: str = ""


def wait_of(task: Task, snapshot: Snapshot) -> Wait:
    spent = task.spent_budget(snapshot.policy)
    action = remedy(
        task.id, task.status, task.state.pull, spent, "" if snapshot.repo else "hidratador"
    )
    if trouble := problem(task):
        return Wait(trouble, True)
    if task.status == BLOCKED:
        return Wait(
            _failure(task), True, ANSWER if task.awaits_answer and snapshot.repo else action
        )
    if task.status == REVIEW:
        return review_wait(task, snapshot, action)
    if task.status == IN_PROGRESS:
        return Wait()
    if snapshot.unmet[task.id]:
        return dependency_wait(task, snapshot)
    if task.status == INBOX:
        return Wait("waiting for approval")
    if spent:
        return Wait("its budget is spent", True, action)
    return Wait(why_waiting(task, snapshot))


def review_wait(task: Task, mirror: Mirror, accept: str) -> Wait:
    """`accept` is the advice for work that has nothing wrong with it."""
    policy, pull, name = mirror.policy, task.standing, cite(task.state.pull) or "the work"
    if pull is None:
        return Wait(f"{name} is ready for review", True, accept)
    if task.revision:
        why = why_waiting(task, mirror)
        spent = remedy(task.id, READY, None, task.spent_budget(policy), "")
        return Wait(
            f"{name} awaits a revision: {why or _CAUSES[task.revision]}", bool(spent), spent
        )
    if pull.checks == "pending" or is_lagging(task, mirror.now):
        return Wait(f"the checks of {name} are running")
    if quiet_at(task, policy, mirror.now):
        return Wait(f"{name} has new reviews, which a revision will soon take up")
    if pull.conflicts:
        return Wait(f"{name} conflicts with its base", True, f"Resolve the conflict in {name}.")
    if pull.checks == "failed":
        why = f"the check {pull.failed[0].name} fails" if pull.failed else pull.stuck
        return Wait(f"on {name}, {why}", True, f"See to the checks of {name}.")
    if pull.review == "changes_requested":
        return Wait(f"{name} has a request for changes", True, f"Review {name} again.")
    if not policy.merge:
        return Wait(f"{name} is ready for review", True, accept)
    if not is_approved(task, policy):
        return Wait(f"{name} is ready for review", True, f"Review and approve {name}.")
    if obstacle := merge_obstacle(task, policy, mirror.now):
        return Wait(f"{name} is approved, but {obstacle}", True, f"Look at {name}.")
    return Wait(f"{name} is approved, and the next poll merges it")


def dependency_wait(task: Task, snapshot: Snapshot) -> Wait:
    """`start` searches for a cycle from one task, which is too slow to do from each."""
    if cycle := snapshot.cycle_of.get(task.id):
        return Wait(f"dependency cycle among {_listed(cycle, snapshot)}", True)
    unmet = snapshot.unmet[task.id]
    hopeless = [other for other in unmet if _dead_end(snapshot.expected(other))]
    return Wait(f"waiting for {_listed(hopeless or unmet, snapshot)}", bool(hopeless))


def _dead_end(other: Task | None) -> str:
    """Why a dependency that is not met never will be."""
    if other is None:
        return "not found"
    if other.is_task:
        return "cancelled" if other.status == CANCELLED else ""
    return "closed unfinished" if other.closed else ""


def _listed(ids: list[str], snapshot: Snapshot) -> str:
    names = []
    for id_ in ids[:_MOST_NAMED]:
        other = snapshot.expected(id_)
        remark = _dead_end(other) or ("" if other and other.is_task else "not a task")
        names.append(f"{cite(id_)} ({remark})" if remark else cite(id_))
    more = len(ids) - len(names)
    return ", ".join(names) + (f" and {more:,} more" if more else "")


def _failure(task: Task) -> str:
    failure = task.state.failure
    if failure is None:
        return "the attempt failed"
    told = (past.summary for past in task.failures if past.attempt == failure.attempt)
    summary = " ".join(next(reversed(list(told)), "").split())
    cause = failure.category.replace("_", " ")
    return f"{cause}: {summary[:200]}{'…' * (len(summary) > 200)}" if summary else cause


def remedy(task: str, status: str, pull: str | None, spent: str, program: str) -> str:
    """Command lines that begin with `program` or, with none, comments on the issue.

    `spent` names the budget that is.
    """
    if status == REVIEW and pull:
        return f"Review and merge #{pull}."
    steps = []
    if spent and status != REVIEW:
        command = f"{program} task-update {task} --field {spent} --value N"
        steps.append(command if program else "/task budget N")
    if verb := {REVIEW: "accept", BLOCKED: "retry"}.get(status):
        command = f"{program} decide {task} {verb} --reason TEXT"
        steps.append(command if program else f"/task {verb}")
    return ", then: ".join(steps)
