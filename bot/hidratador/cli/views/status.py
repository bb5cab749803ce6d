"""`status` for a person: what needs them, then what is running, what waits and what it cost."""

from collections.abc import Iterator

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from hidratador.api.backend import LOCAL_BOARD
from hidratador.cli.views import pull_facts
from hidratador.cli.views.terminal import QUIET, dollars, stations, text
from hidratador.core.codec import JSON
from hidratador.core.ids import cite
from hidratador.core.state import INBOX
from hidratador.text.words import counted

_MAX_ASKS, _MAX_RUNNING, _MAX_NAMED, _MAX_SPENDERS = 10, 32, 8, 5
_WAITS_FOR = {"runner": "a runner", "github": "GitHub", "task": "another task"}


def show(status: JSON, day: JSON) -> None:
    """`day` is the result of `cost` for the last day."""
    console, tasks = Console(), {task["id"]: task for task in status["tasks"]}
    name = "Local board" if status["board"] == LOCAL_BOARD else status["board"]
    counts = {station: count for station, count in status["tasks_by_status"].items() if count}
    console.print(text(f"{name}   ", "bold") + stations(counts))
    if synced_at := status.get("synced_at"):
        console.print(text(f"Offline: as of {synced_at}", "yellow"))
    for warning in status.get("warnings", ()):
        console.print(text(warning, "yellow"))
    if not tasks and not status["needs_you"]:
        local = status["board"] == LOCAL_BOARD
        how = "`hidratador task-add` adds one." if local else "The ready label makes an issue one."
        console.print(text(f"No tasks yet. {how}"))
        return
    _needs_you(console, status["needs_you"], tasks)
    for part in (*_running(tasks), *_waiting(tasks), *_spent(day)):
        console.print(part)


def _needs_you(console: Console, asks: list[JSON], tasks: dict[str, JSON]) -> None:
    console.print(_heading("Needs you", len(asks)) if asks else _heading("Nothing needs you."))
    for_the_board = [ask["action"] for ask in asks if ask["task_id"] is None]
    for ask in asks[:_MAX_ASKS]:
        steps, url = ask["action"].split(", then: "), None
        if task := tasks.get(ask["task_id"]):
            title = f"{cite(task['id'])} {_one_line(task['title'])}"
            lines = [text(ask["reason"]), *_pull_lines(task)]
            steps = [step for step in steps if step not in for_the_board]
            url = (task["pull_status"] or {}).get("url") or task["url"]
        else:
            title, lines = f"Nothing starts: {ask['reason']}", []
        console.print(Padding.indent(text(title, "bold"), 2))
        for line in filter(None, lines):
            console.print(Padding.indent(line, 4))
        for step in steps:  # unwrapped, so that it can be copied
            console.print(text("    → ", QUIET) + text(step, "cyan"), soft_wrap=True)
        if url:
            console.print(text(f"      {url}", QUIET), soft_wrap=True)
    if len(asks) > _MAX_ASKS:
        more = f"And {len(asks) - _MAX_ASKS:,} more; `dashboard` and --json show all."
        console.print(text(f"  {more}", QUIET))


def _pull_lines(task: JSON) -> list[Text]:
    number = text(f"PR {cite(task['pull_request'])}") if task["pull_request"] else Text()
    facts = pull_facts.dotted(number, pull_facts.size(task), pull_facts.checks(task))
    return [facts, pull_facts.tests(task)]


def _running(tasks: dict[str, JSON]) -> Iterator[RenderableType]:
    running = [task for task in tasks.values() if task["status"] == "IN_PROGRESS"]
    if not running:
        return
    yield _heading("Running", len(running))
    rows = [
        [
            text(_name(task)),
            text(_one_line(task["title"])),
            text(_one_line(task["owner"] or ""), "cyan"),
            text(counted(task["tokens_used"], "token"), QUIET),
            text("" if task["cost"] is None else dollars(task["cost"])),
        ]
        for task in running[:_MAX_RUNNING]
    ]
    yield _grid(rows, figures=2)
    if len(running) > _MAX_RUNNING:
        yield text(f"  And {len(running) - _MAX_RUNNING:,} more.", QUIET)


def _waiting(tasks: dict[str, JSON]) -> Iterator[RenderableType]:
    groups = {
        f"for {what}": [task for task in tasks.values() if task["turn"] == turn]
        for turn, what in _WAITS_FOR.items()
    }
    groups["in the inbox"] = [
        task
        for task in tasks.values()
        if task["status"] == INBOX and task["turn"] == "person" and not task["held"]
    ]
    rows = [[text(name, QUIET), text(_listed(group))] for name, group in groups.items() if group]
    if rows:
        yield _heading("Waiting", sum(map(len, groups.values())))
        yield _grid(rows)


def _spent(day: JSON) -> Iterator[RenderableType]:
    cap = f" of {dollars(day['daily_cost'])}" if day["daily_cost"] else ""
    unpriced = day["unpriced_tokens"]
    beside = f", and {counted(unpriced, 'token')} at no known price" if unpriced else ""
    if day["last_24h"] is None:
        total = f"{counted(unpriced, 'token')} at no known price"
    else:
        total = f"{dollars(day['last_24h'])}{cap}{beside}"
    yield _heading("Last 24 hours") + text(f"  {total}")
    rows = [
        [text(cite(task["task_id"])), text(_one_line(task["title"])), text(dollars(task["cost"]))]
        for task in day["tasks"][:_MAX_SPENDERS]
        if task["cost"]
    ]
    if rows:
        yield _grid(rows, figures=1)
    if rows and len(day["tasks"]) > len(rows):
        yield text(f"  And {len(day['tasks']) - len(rows):,} more; see `hidratador cost`.", QUIET)


def _name(task: JSON) -> str:
    pull = f" (PR {cite(task['pull_request'])})" if task["pull_request"] else ""
    return cite(task["id"]) + pull


def _listed(tasks: list[JSON]) -> str:
    names, more = ", ".join(map(_name, tasks[:_MAX_NAMED])), len(tasks) - _MAX_NAMED
    return f"{names} and {more:,} more" if more > 0 else names


def _one_line(words: str) -> str:
    return " ".join(words.split())


def _heading(words: str, count: int = 0) -> Text:
    return Text("\n") + text(words, "bold") + text(f"  {count:,}" if count else "", QUIET)


def _grid(rows: list[list[Text]], figures: int = 0) -> Padding:
    """Its last columns are `figures`. The second takes the width that is left, and wraps."""
    grid, columns = Table.grid(padding=(0, 2)), len(rows[0])
    for index in range(columns):
        is_figure = index >= columns - figures
        grid.add_column(
            justify="right" if is_figure else "left", no_wrap=is_figure, overflow="fold"
        )
    for row in rows:
        grid.add_row(*row)
    return Padding.indent(grid, 2)
