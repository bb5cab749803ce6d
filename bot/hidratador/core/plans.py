"""An agent's plan, and how a comment holds it.

The comment's code blocks are the only copy, so a sub-task gets nothing that its reader did not see.
"""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

MAX_TASKS = 12
MAX_DEPTH = 2  # of sub-tasks below a task
_SCOPE, _AFTER = "Scope: ", "After: "
# GitHub does not wrap a code block. As in RFC 3676, a line that ends in a space goes on below.
_WRAPPED = re.compile(r"(?=.{97})(.{0,95} |[^ \n]++ )(?=.)|.+")


class PlannedTask(NamedTuple):
    title: str
    objective: str
    acceptance: str = ""
    scope: tuple[str, ...] = ()
    after: tuple[int, ...] = ()  # earlier tasks of the plan, counted from 1


class AgentPlan(NamedTuple):
    summary: str
    tasks: tuple[PlannedTask, ...] = ()

    def edited(self, edit: Callable[[str], str]) -> "AgentPlan":
        tasks = (
            task._replace(
                title=edit(task.title),
                objective=edit(task.objective),
                acceptance=edit(task.acceptance),
                scope=tuple(map(edit, task.scope)),
            )
            for task in self.tasks
        )
        return AgentPlan(edit(self.summary), tuple(tasks))


def plan_notes(plan: AgentPlan) -> dict[str, str]:
    """The text of each code block, by its name."""
    notes = {"summary": plan.summary}
    for number, task in enumerate(plan.tasks, 1):
        notes[f"task-{number}"] = _task_text(number, task)
        if task.acceptance:
            notes[f"acceptance-{number}"] = task.acceptance
    return {name: _wrapped(text) for name, text in notes.items()}


def read_plan(notes: Mapping[str, str]) -> AgentPlan:
    """The reverse of `plan_notes`. It makes what it can of notes that somebody has edited."""
    notes = {name: text.replace(" \n", " ") for name, text in notes.items()}
    tasks: list[PlannedTask] = []
    while text := notes.get(f"task-{(number := len(tasks) + 1)}"):
        head, _, objective = text.partition("\n\n")
        title, *lines = head.split("\n")
        scope, after = (
            next((line.removeprefix(key) for line in lines if line.startswith(key)), "")
            for key in (_SCOPE, _AFTER)
        )
        task = PlannedTask(
            title=title.removeprefix(f"{number}. "),
            objective=objective,
            acceptance=notes.get(f"acceptance-{number}", ""),
            scope=tuple(filter(None, scope.split(", "))),
            after=tuple(map(int, re.findall("[0-9]{1,2}", after))),
        )
        tasks.append(task)
    return AgentPlan(notes.get("summary", ""), tuple(tasks))


def plan_text(plan: AgentPlan) -> str:
    """For an agent to read."""
    tasks = (
        _task_text(number, task) + (f"\n\nAcceptance: {task.acceptance}" if task.acceptance else "")
        for number, task in enumerate(plan.tasks, 1)
    )
    return "\n\n".join([plan.summary, *tasks])


def _task_text(number: int, task: PlannedTask) -> str:
    lines = [f"{number}. {task.title}"]
    if task.scope:
        lines.append(_SCOPE + ", ".join(task.scope))
    if task.after:
        lines.append(_AFTER + ", ".join(map(str, task.after)))
    return "\n".join([*lines, "", task.objective])


def _wrapped(text: str) -> str:
    lines = (line.rstrip() for line in text.split("\n"))
    return "\n".join("\n".join(m[0] for m in _WRAPPED.finditer(line)) for line in lines)
