"""A task's history, as `task_show` gives it."""

from hidratador.api.results import CheckpointInfo, FailureInfo, Keys
from hidratador.core.task import Task
from hidratador.ledger.mirror import Mirror
from hidratador.reports.history import task_history
from hidratador.reports.remedies import UserShell
from hidratador.reports.snapshot import Snapshot


class StepInfo(Keys):
    text: str
    kind: str  # command, comment or advice
    url: str


class AttemptInfo(Keys):
    attempt: int
    session_id: str
    owner: str
    started_at: str
    status: str
    ending: str | None
    revision: str | None
    summary: str | None
    evidence: str | None
    tokens: int
    cost: float | None
    checkpoints: list[CheckpointInfo]


class CheckInfo(Keys):
    name: str
    state: str
    url: str | None


class ReviewInfo(Keys):
    author: str
    verdict: str
    current: bool  # it is of the present head


class PullInfo(Keys):
    url: str | None
    checks: list[CheckInfo]
    reviews: list[ReviewInfo]


class TaskHistory(Keys):
    reason: str
    needs_you: bool
    action: str  # the steps in one line
    steps: list[StepInfo]
    failure: FailureInfo | None  # the one that blocks it
    attempts: list[AttemptInfo]
    pull: PullInfo | None


def typed_history(task: Task, mirror: Mirror, shell: UserShell) -> TaskHistory:
    keys = task_history(task, Snapshot(mirror), shell)
    for attempt in keys["attempts"]:
        attempt["checkpoints"] = [CheckpointInfo(**each) for each in attempt["checkpoints"]]
    keys["attempts"] = [AttemptInfo(**attempt) for attempt in keys["attempts"]]
    keys["steps"] = [StepInfo(**step) for step in keys["steps"]]
    keys["failure"] = keys["failure"] and FailureInfo(**keys["failure"])
    if pull := keys["pull"]:
        keys["pull"] = PullInfo(
            url=pull["url"],
            checks=[CheckInfo(**check) for check in pull["checks"]],
            reviews=[ReviewInfo(**review) for review in pull["reviews"]],
        )
    return TaskHistory(**keys)
