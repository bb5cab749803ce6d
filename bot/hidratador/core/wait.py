"""What a task waits for: whose turn it is, why, and what a person can do about it."""

from typing import NamedTuple

from hidratador.core.ids import cite
from hidratador.core.task import Task

AGENT = "agent"  # a worker holds it
RUNNER = "runner"  # a worker has to take it, or a poll to merge it
GITHUB = "github"  # checks, a merge queue, or the quiet minute
TASK = "task"  # a dependency, a scope, sub-issues, or a task ahead of it
PERSON = "person"


class Todo(NamedTuple):
    """One step, in each of the forms that it has. Whoever shows it picks one."""

    advice: str = ""
    url: str = ""
    words: tuple[str, ...] = ()  # the arguments of a command
    comment: str = ""  # what follows `/task`


class Wait(NamedTuple):
    turn: str = ""  # none once the task is closed
    cause: str = ""  # a short word that stays the same while the reason is reworded
    reason: str = ""  # a clause in lower case
    steps: tuple[Todo, ...] = ()
    until: int = 0  # when it ends by the clock alone
    awaits: tuple[str, ...] = ()  # the tasks that have to go first
    people: tuple[str, ...] = ()  # whom to tell, in place of the usual ones
    occasion: str = ""  # people are told again when this differs, though cause and head do not
    detail: str = ""  # what GitHub or a program said, which a comment quotes whole


def on_pull(task: Task, advice: str) -> Todo:
    """The pull request's number takes the place of {}."""
    return Todo(advice.replace("{}", cite(task.state.pull)), pull_url(task))


def pull_name(task: Task) -> str:
    return f"pull request {cite(task.state.pull)}"


def pull_url(task: Task) -> str:
    repository, found, _ = task.url.rpartition("/issues/")
    return f"{repository}/pull/{task.state.pull}" if found and task.state.pull else ""
