"""One task for a person: where it stands, what to do about it, and each attempt."""

from collections.abc import Iterator

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from hidratador.cli.views import pull_facts
from hidratador.cli.views.terminal import COLOURS, QUIET, cell, text
from hidratador.core.codec import JSON
from hidratador.core.ids import cite
from hidratador.core.spend import written
from hidratador.text.words import counted

_FACTS = (
    *("turn", "owner", "objective", "acceptance", "scope", "depends_on", "base", "priority"),
    *("parent", "url", "expires_at", "verified", "synced_at"),
)
_MARKS = {"passed": ("✓", "green"), "pending": ("…", "yellow")}


def show(task: JSON) -> None:
    console, history = Console(), task["history"]
    title = text(f"{cite(task['id'])} {' '.join(task['title'].split())}  ", "bold")
    console.print(title + text(task["status"], COLOURS[task["status"]]))
    console.print(_facts(task))
    for warning in task["warnings"]:
        console.print(text(warning, "yellow"))
    if (failure := history["failure"]) and not (history["plan"] and failure["category"] == "plan"):
        name = "Question" if failure["category"] == "question" else "Why it is blocked"
        console.print(_heading(f"{name} (it is also on hold)" if task["held"] else name))
        console.print(_indented(text(failure["summary"])))
    elif history["reason"]:
        console.print(_heading("Why it waits"), _indented(text(history["reason"])))
    if history["plan"]:
        console.print(*_plan(task, history["plan"]), sep="")
    if history["remaining"]:
        console.print(_heading("What remains"), _indented(text(history["remaining"])))
    if history["steps"]:
        console.print(_heading("What to do"))
    for step in history["steps"]:  # unwrapped, so that it can be copied
        console.print(text(f"  {step['text']}", "cyan"), soft_wrap=True)
    if history["pull"]:
        console.print(_heading(f"Pull request {cite(task['pull_request'])}"))
        for line in _pull(task, history["pull"]):
            console.print(_indented(line))
    for part in _timeline(history):
        console.print(part)


def _facts(task: JSON) -> Table:
    shown = {key: cell(key, task[key]) for key in _FACTS if task.get(key)}
    if tests := pull_facts.tests(task):
        shown["tests"] = tests
    cost = written(task["cost"]) if task["cost"] is not None else "unknown"
    if task["cost"] is not None or task["cost_budget"]:
        limit = f" of {written(task['cost_budget'])}" if task["cost_budget"] else ""
        shown["cost"] = text((cost if task["attempt"] else "$0.00") + limit)
    if task["total_cost"] != task["cost"]:
        shown["total_cost"] = text(f"{written(task['total_cost'])}, with its sub-tasks")
    return _grid(shown | {"tokens": text(f"{task['tokens_used']:,} of {task['token_budget']:,}")})


def _plan(task: JSON, plan: JSON) -> Iterator[RenderableType]:
    """Whole until it is accepted. Then each sub-task's own issue has the rest."""
    by = f" by {plan['accepted_by']}" if plan["accepted_by"] else ""
    yield _heading("The plan") + text(f"  accepted{by}" if plan["accepted"] else "", QUIET)
    yield _indented(text(plan["summary"]))
    for child in task["sub_tasks"]:
        line = text(f"{cite(child['id'])} {' '.join(child['title'].split())}  ")
        yield _indented(line + text(child["status"], COLOURS[child["status"]]))
    for number, planned in enumerate(() if task["sub_tasks"] else plan["tasks"], 1):
        planned = planned | {"after": list(map(str, planned["after"]))}
        keys = (key for key in ("objective", "acceptance", "scope", "after") if planned[key])
        yield _indented(_heading(f"{number}. {planned['title']}"))
        yield _indented(_grid({key: cell(key, planned[key]) for key in keys}))


def _pull(task: JSON, pull: JSON) -> Iterator[Text]:
    status = task["pull_status"]
    if pull["url"]:
        yield text(pull["url"], QUIET)
    if size := pull_facts.size(task):
        yield size
    if status and status["conflicts"]:
        yield text("✗ It conflicts with its base.", "red")
    for check in pull["checks"]:
        mark, colour = _MARKS.get(check["state"], ("✗", "red"))
        yield text(f"{mark} {check['name']}: {check['state']}", colour)
    for review in pull["reviews"]:
        verdict = review["verdict"].replace("_", " ")
        outdated = "" if review["current"] else " (an earlier commit)"
        yield text(f"{review['author']}: {verdict}{outdated}")


def _timeline(history: JSON) -> Iterator[RenderableType]:
    """The newest first. Only events that carry someone's words are worth the lines."""
    events = [event for event in history["events"] if event["text"]]
    for attempt in history["attempts"]:
        while events and events[0]["attempt"] >= attempt["attempt"]:
            yield from _event(events.pop(0))
        yield from _attempt(attempt, history["failure"])
    for event in events:
        yield from _event(event)


def _event(event: JSON) -> Iterator[RenderableType]:
    by = f"  {event['actor']}" if event["actor"] else ""
    yield _heading(event["verb"].replace("_", " ").capitalize()) + text(by)
    yield _indented(text(event["text"]))


def _attempt(attempt: JSON, blocking: JSON | None) -> Iterator[RenderableType]:
    ending = attempt["ending"] not in (None, "done") and attempt["ending"].replace("_", " ")
    facts: list[object] = [
        attempt["owner"],
        attempt["revision"] and f"a revision for {attempt['revision']}",
        "made a plan"
        if ending == "plan"
        else attempt["status"] + (f" ({ending})" if ending else ""),
        attempt["tokens"] and counted(attempt["tokens"], "token"),
        attempt["cost"] is not None and written(attempt["cost"]),
    ]
    yield _heading(f"Attempt {attempt['attempt']}  ") + text(
        " · ".join(str(fact) for fact in facts if fact)
    )
    texts = {key: attempt[key] for key in ("summary", "evidence")}
    is_blocking = blocking and blocking["attempt"] == attempt["attempt"]
    if blocking and is_blocking and blocking["summary"] == texts["summary"]:
        del texts["summary"]  # it is shown above
    for checkpoint in attempt["checkpoints"]:
        lines = (f"{key}: {checkpoint[key]}" for key in ("evidence", "next") if checkpoint[key])
        texts[f"checkpoint {checkpoint['number']}"] = "\n".join(
            filter(None, [checkpoint["summary"], *lines])
        )
    if rows := {key: text(value) for key, value in texts.items() if value}:
        yield _indented(_grid(rows))


def _grid(rows: dict[str, Text]) -> Table:
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style=QUIET, no_wrap=True)
    grid.add_column(overflow="fold")
    for key, value in rows.items():
        grid.add_row(key.replace("_", " "), value)
    return grid


def _heading(words: str) -> Text:
    return Text("\n") + text(words, "bold")


def _indented(part: RenderableType) -> Padding:
    return Padding.indent(part, 2)
