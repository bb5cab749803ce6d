"""Why an open task waits, and what a person can do about it."""

from collections.abc import Sequence
from typing import NamedTuple

from hidratador.core.codec import JSON
from hidratador.core.guards import dependency, unmet
from hidratador.core.ids import cite
from hidratador.core.pull_request import PullRequest
from hidratador.core.revisions import is_approved, is_lagging, merge_obstacle, quiet_at
from hidratador.core.state import BLOCKED, CANCELLED, CAUSES, CLOSED, IN_PROGRESS, INBOX, REVIEW
from hidratador.core.task import Task
from hidratador.core.views import last_failure, problem
from hidratador.ledger.mirror import Mirror
from hidratador.operations.queue import why_waiting
from hidratador.reports import remedies
from hidratador.reports.remedies import Todo, UserShell, remedy
from hidratador.reports.snapshot import Snapshot

_MAX_NAMED = 8
_REVISIONS = {
    "conflict": "it conflicts with its base",
    "checks": "its checks fail",
    "review": "a reviewer has asked for changes",
}


class Wait(NamedTuple):
    reason: str = ""
    needs_you: bool = False  # it will not move until a person acts
    steps: Sequence[Todo] = ()

    def to_json(self) -> JSON:
        steps = [step._asdict() for step in self.steps]
        return self._asdict() | {"steps": steps, "action": remedies.in_one_line(self.steps)}


def wait_of(task: Task, snapshot: Snapshot, shell: UserShell) -> Wait:
    if task.status in CLOSED:
        return Wait()
    wait = _wait(task, snapshot, shell)
    if task.held and "on hold" not in wait.reason:
        wait = wait._replace(reason="; ".join(filter(None, ["on hold", wait.reason])))
    lifts = remedies.lift_holds(task, snapshot, shell) if task.held or wait.steps else []
    return wait._replace(steps=[*dict.fromkeys((*lifts, *wait.steps))])


def _wait(task: Task, snapshot: Snapshot, shell: UserShell) -> Wait:
    if task.tampered_by and not task.newer_format:
        return Wait(problem(task), True, remedy(task, snapshot, shell))
    if trouble := problem(task):
        advice = "Upgrade Hidratador." if task.newer_format else "Correct the issue's text."
        return Wait(trouble, True, [Todo(advice, url=task.url)])
    if task.status == BLOCKED:
        return Wait(_failure(task), True, remedy(task, snapshot, shell))
    if task.status == REVIEW:
        return review_wait(task, snapshot, shell)
    if task.status == IN_PROGRESS:
        return Wait()
    if unmet(task, snapshot):
        return dependency_wait(task, snapshot, shell)
    if task.status == INBOX:
        return Wait("waiting for approval", False, remedy(task, snapshot, shell))
    if task.is_spent(snapshot.policy):
        return Wait("its budget is spent", True, remedy(task, snapshot, shell))
    return Wait("" if task.held else why_waiting(task, snapshot))


def review_wait(task: Task, mirror: Mirror, shell: UserShell) -> Wait:
    policy, pull = mirror.policy, task.pull_status
    name = f"pull request {cite(task.state.pull)}" if task.state.pull else "the work"

    def ask(reason: str, advice: str) -> Wait:
        return Wait(reason, True, [remedies.on_pull(task, advice)])

    ready = Wait(f"{name} is ready for review", True, remedy(task, mirror, shell))
    if pull is None:
        return ready
    if task.revision:
        why, raises = why_waiting(task, mirror), remedies.raise_budget(task, mirror, shell)
        return Wait(
            f"{name} awaits a revision: {why or _REVISIONS[task.revision]}", bool(raises), raises
        )
    if pull.checks == "pending" or is_lagging(task, mirror.now):
        return Wait(f"the checks of {name} are running")
    if quiet_at(task, policy, mirror.now):
        return Wait(f"{name} has new reviews, which a revision will soon take up")
    if pull.conflicts:
        return ask(f"{name} conflicts with its base", "Resolve the conflict in {}.")
    if pull.checks == "failed":
        why = f"the check {pull.failed[0].name} fails" if pull.failed else pull.check_problem
        return ask(f"on {name}, {why}", "See to the checks of {}.")
    if pull.review == "changes_requested":
        return ask(f"{name} has a request for changes", "Review {} again.")
    if not (policy.merge and is_approved(task, policy)):
        return ready
    if obstacle := merge_obstacle(task, policy, mirror.now):
        return ask(f"{name} is approved, but {obstacle}", "Look at {}.")
    if task.held or mirror.board_holds():
        return Wait(f"{name} is approved, and is merged once the hold is lifted")
    return Wait(f"{name} is approved, and the next poll merges it")


def dependency_wait(task: Task, snapshot: Snapshot, shell: UserShell) -> Wait:
    """`start` searches for a cycle from one task, which is too slow to do from each."""
    awaited = unmet(task, snapshot)
    if cycle := snapshot.cycle_of.get(task.id):
        inside = [other for other in awaited if snapshot.cycle_of.get(other) is cycle]
        steps = remedies.drop_dependencies(task, inside, shell)
        return Wait(f"dependency cycle among {_listed(cycle, snapshot)}", True, steps)
    hopeless = [other for other in awaited if _dead_end(dependency(other, snapshot))]
    steps = remedies.drop_dependencies(task, hopeless, shell)
    return Wait(f"waiting for {_listed(hopeless or awaited, snapshot)}", bool(hopeless), steps)


def _dead_end(other: Task | PullRequest | None) -> str:
    """Why a dependency that is not met never will be."""
    if other is None:
        return "not found"
    if isinstance(other, Task) and other.is_task:
        return "cancelled" if other.status == CANCELLED else ""
    return "closed unfinished" if other.closed else ""


def _listed(ids: list[str], snapshot: Snapshot) -> str:
    names = []
    for id_ in ids[:_MAX_NAMED]:
        other = dependency(id_, snapshot)
        is_task = isinstance(other, Task) and other.is_task
        remark = _dead_end(other) or ("" if is_task else "not a task")
        names.append(f"{cite(id_)} ({remark})" if remark else cite(id_))
    more = len(ids) - len(names)
    return ", ".join(names) + (f" and {more:,} more" if more else "")


def _failure(task: Task) -> str:
    if (failure := last_failure(task)) is None:
        return "the attempt failed"
    summary = " ".join(failure["summary"].split())
    if len(summary) > 200:
        summary = summary[:200] + "…"
    cause = failure["category"].replace("_", " ")
    return summary if cause == "tool" or summary in CAUSES.values() else f"{cause}: {summary}"
