"""A task's history, as `task_show` gives it."""

from hidratador.api.results import (
    AttemptInfo,
    CheckInfo,
    CheckpointInfo,
    FailureInfo,
    PullInfo,
    ReviewInfo,
    StepInfo,
    TaskHistory,
)
from hidratador.core.task import Task
from hidratador.ledger.mirror import Mirror
from hidratador.reports.history import task_history
from hidratador.reports.remedies import UserShell
from hidratador.reports.snapshot import Snapshot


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
