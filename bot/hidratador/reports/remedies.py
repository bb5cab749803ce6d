"""What a person can do about a task. Every command and comment here works just as it is shown."""

import shlex
from collections.abc import Iterable
from typing import NamedTuple

from hidratador.core.briefs.money import budget_text
from hidratador.core.ids import cite
from hidratador.core.spend import MICRO, Spend
from hidratador.core.state import BLOCKED, INBOX, REVIEW
from hidratador.core.task import Task
from hidratador.ledger.mirror import Mirror


class Todo(NamedTuple):
    text: str
    kind: str = "advice"  # or a "command" for a shell, or a "comment" on the issue
    url: str = ""


class UserShell(NamedTuple):
    """Where the reader types."""

    flags: tuple[str, ...] = ()  # with which a command acts on this board
    comments: bool = False  # a comment on the issue is easier for them than a command

    def command(self, *words: str, comment: str = "") -> Todo:
        if comment and self.comments:
            return Todo(f"/task {comment}", "comment")
        return Todo(shlex.join(["hidratador", *words, *self.flags]), "command")


def in_one_line(steps: Iterable[Todo]) -> str:
    return ", then: ".join(step.text for step in steps)


def remedy(task: Task, mirror: Mirror, shell: UserShell) -> list[Todo]:
    """What moves a task on from its station, when nothing else is wrong with it."""
    steps = lift_holds(task, mirror, shell)
    if task.status == REVIEW and task.state.pull:
        approve = "Review {}, then approve it or comment `/task accept`."
        return [*steps, on_pull(task, approve if mirror.policy.merge else "Review and merge {}.")]
    if task.status == REVIEW:
        return [*steps, _decide(task, shell, "accept", "Reviewed")]
    steps += raise_budget(task, mirror, shell)
    if task.awaits_answer and mirror.repo:
        steps.append(Todo("Answer it in a comment on the issue.", url=task.url))
    elif task.status == BLOCKED:
        reason = "Use your judgement" if task.awaits_answer else "Try again"
        steps.append(_decide(task, shell, "retry", reason))
    elif task.status == INBOX:
        steps.append(shell.command("triage", task.id, comment="ready"))
    return steps


def lift_holds(task: Task, mirror: Mirror, shell: UserShell) -> list[Todo]:
    board = [shell.command("resume")] if mirror.board_holds() else []
    return board + ([shell.command("resume", task.id, comment="resume")] if task.held else [])


def raise_budget(task: Task, mirror: Mirror, shell: UserShell) -> list[Todo]:
    """For each budget that is spent, about as much again."""
    (tokens, cost, _), (most_tokens, most_cost, _) = task.spend, task.budget(mirror.policy)
    raised = {}
    if tokens and most_tokens and tokens >= most_tokens:
        raised["token_budget"] = Spend(_rounded_up(tokens + most_tokens, 1000))
    if cost and most_cost and cost >= most_cost:
        raised["cost_budget"] = Spend(None, _rounded_up(cost + most_cost, MICRO))
    texts = ((field, budget_text(budget)) for field, budget in raised.items())
    return [
        shell.command(
            "task-update", task.id, "--field", field, "--value", text, comment=f"budget {text}"
        )
        for field, text in texts
    ]


def drop_dependencies(task: Task, dropped: list[str], shell: UserShell) -> list[Todo]:
    steps = []
    if (kept := [id_ for id_ in task.brief.depends_on if id_ not in dropped]) != [
        *task.brief.depends_on
    ]:
        value = ",".join(kept)
        steps.append(
            shell.command("task-update", task.id, "--field", "depends_on", "--value", value)
        )
    if native := [cite(id_) for id_ in task.blocked_by if id_ in dropped]:
        steps.append(Todo(f'Remove {", ".join(native)} from its "Blocked by".', url=task.url))
    return steps


def on_pull(task: Task, advice: str) -> Todo:
    """The pull request's name takes the place of {}."""
    return Todo(advice.format(cite(task.state.pull)), url=pull_url(task))


def pull_url(task: Task) -> str:
    repository, found, _ = task.url.rpartition("/issues/")
    return f"{repository}/pull/{task.state.pull}" if found and task.state.pull else ""


def _decide(task: Task, shell: UserShell, verb: str, reason: str) -> Todo:
    return shell.command("decide", task.id, verb, "--reason", reason, comment=verb)


def _rounded_up(amount: int, unit: int) -> int:
    return -(-amount // unit) * unit
