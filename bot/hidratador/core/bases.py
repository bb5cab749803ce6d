"""A base on which `setup` or `verify` fails: who is told, and what may still be launched on it."""

from collections.abc import Iterable

from hidratador.core.facts import Facts
from hidratador.core.state import BaseFailure
from hidratador.core.task import Task
from hidratador.core.wait import PERSON, Todo, Wait

BASE_FAILS = "base"  # the cause
PAUSE_SECONDS = 6 * 3600  # after which it is tried again, as it may have been bad luck


def base_wait(task: Task, facts: Facts) -> Wait | None:
    """For the task whose attempt found it out, until it is tried again or the base has moved."""
    failure = task.state.base_failure
    if failure is None or failure.attempt != task.state.attempt:
        return None
    head = task.pull_status.base_head if task.pull_status else facts.branch_head(failure.branch)
    if head not in ("", failure.commit):
        return None
    advice = (
        "Fix the base, or the commands under `[run]` in the policy. Until then, or for six hours, "
        "only a task whose priority is `critical` starts on it."
    )
    return Wait(
        PERSON,
        BASE_FAILS,
        f"{failure.branch} fails at {failure.commit[:7]}, without any agent's change",
        (Todo(advice),),
        occasion=failure.commit,
        detail=failure.summary,
    )


def pausing(failed: Iterable[Task], commands: str, now: int) -> list[BaseFailure]:
    """The failures that count for a runner with these commands."""
    failures = filter(None, (task.state.base_failure for task in failed))
    return [
        each for each in failures if each.commands == commands and now < each.at + PAUSE_SECONDS
    ]


def is_paused(task: Task, base_commit: str, failures: list[BaseFailure]) -> bool:
    """What may be the fix gets one attempt: a critical task, or an approved change's update."""
    here = [failure for failure in failures if failure.commit == base_commit]
    if task.is_critical or task.revision == "update":
        return task.state.base_failure in here
    return bool(here)
