"""What is wrong with a plan, in words for the agent that has to fix it."""

import re
from collections.abc import Iterator

from hidratador.core import scope
from hidratador.core.briefs.path_list import is_list
from hidratador.core.briefs.values import read_scope
from hidratador.core.command import MAX_REPORT
from hidratador.core.errors import ValidationError
from hidratador.core.plans import (
    MAX_DEPTH,
    MAX_TASKS,
    AgentPlan,
    PlannedTask,
    plan_notes,
    read_plan,
)
from hidratador.core.policy import Policy
from hidratador.core.records import note_blocks, read_notes
from hidratador.core.sub_issues import own_sections
from hidratador.core.task import Task
from hidratador.core.writes import MAX_BODY, MAX_TITLE

_ROOM = MAX_BODY - 10_000  # the rest of the comment has the marker, advice and diagnostics


def tidied(plan: AgentPlan) -> AgentPlan:
    """As it will be shown and stored. What cannot be read is left for `flaws` to name."""
    plan = plan.edited(lambda text: "\n".join(map(str.rstrip, text.strip().split("\n"))))
    tasks = (
        task._replace(
            title=re.sub(r"\B@(?=\w)", "@ ", " ".join(task.title.split())),  # a title can ping
            scope=tuple(dict.fromkeys(path for item in task.scope for path in _paths(item))),
            after=tuple(sorted(set(task.after))),
        )
        for task in plan.tasks
    )
    return plan._replace(tasks=tuple(tasks))


def flaws(plan: AgentPlan, task: Task, policy: Policy) -> list[str]:
    """For a tidied plan of the task's active session."""
    if plan.tasks and (why := why_no_split(task)):
        return [f"This task cannot be split into `tasks`: {why}."]
    if len(plan.tasks) > MAX_TASKS:
        return [f"The plan has {len(plan.tasks):,} tasks; the limit is {MAX_TASKS}."]
    found = []
    if not plan.summary:
        found.append("The plan needs a `summary` of its approach.")
    if len(plan.summary) > MAX_REPORT:
        found.append(f"The summary has {len(plan.summary):,} characters; at most {MAX_REPORT:,}.")
    for number, planned in enumerate(plan.tasks, 1):
        found += (f"Task {number} {flaw}." for flaw in _task_flaws(planned, number, task, policy))
    return found or list(_comment_flaws(plan))


def why_no_split(task: Task) -> str:
    if task.active and task.active.head:
        return "it has an open pull request"
    return "it is a sub-task's sub-task" if len(task.state.ancestors) >= MAX_DEPTH else ""


def beyond_scope(paths: tuple[str, ...], parent: Task) -> list[str]:
    """A scope in prose limits nothing."""
    limits = () if parent.brief.prose else parent.brief.scope
    return scope.out_of_scope(paths, limits, shared=())


def _paths(item: str) -> tuple[str, ...]:
    if " " in item and not re.search(r"[,;`\n]", item):  # one name, unless it is no path at all
        return (scope.normalise(item),)
    try:
        return read_scope(item) if is_list(item) else (item,)
    except ValidationError:
        return (item,)


def _task_flaws(planned: PlannedTask, number: int, parent: Task, policy: Policy) -> Iterator[str]:
    if not 0 < len(planned.title) <= MAX_TITLE:
        yield f"needs a `title` of 1 to {MAX_TITLE} characters"
    if not planned.objective:
        yield "needs an `objective`"
    if wrong := [earlier for earlier in planned.after if not 0 < earlier < number]:
        yield f"has {wrong[0]} in `after`, which may name only earlier tasks, counted from 1"
    size, room = len((planned.objective + planned.acceptance).encode()), policy.max_bytes * 2 // 3
    if size > room:
        yield f"has {size:,} bytes of objective and acceptance; a worker's packet holds {room:,}"
    elif prose := [path for path in planned.scope if not _is_a_path(path)]:
        yield f"has {prose[0][:100]!r} in its `scope`, which must list paths, one to an item"
    elif beyond := beyond_scope(planned.scope, parent):
        named, allowed = ", ".join(beyond[:10]), ", ".join(parent.brief.paths)
        yield f"has a scope beyond that of this task: {named} is not within {allowed}"
    else:
        try:
            own_sections(planned)
        except ValidationError as error:
            yield f"cannot be made an issue: {error.message}"


def _is_a_path(text: str) -> bool:
    """Several words may be a name with spaces, but also a sentence, or two paths."""
    first, *more = text.split() or [""]
    is_one_name = not more or ("/" in first and not re.search(r" (\S*/|and |or |\()", text))
    return is_one_name and not re.search(r"[`\n]|, ", text) and text == scope.normalise(text)


def _comment_flaws(plan: AgentPlan) -> Iterator[str]:
    text = "\n\n".join(note_blocks(plan_notes(plan)).values())
    if len(text) > _ROOM:
        yield f"The plan has {len(text):,} characters; one comment holds {_ROOM:,}. Shorten it."
    elif read_plan(read_notes(text)) != plan:
        yield "The plan's text cannot be quoted as it is. Remove its long runs of backticks."
