"""`cost` for a person: the total, a table by task, and a bar for each day."""

from datetime import date, timedelta

from rich.bar import Bar
from rich.console import Console
from rich.table import Table

from hidratador.cli.views.terminal import MOST_ROWS, QUIET, dollars, text
from hidratador.core.codec import JSON
from hidratador.core.ids import cite


def show(result: JSON) -> None:
    console, tasks = Console(), result["tasks"]
    if not tasks:
        console.print(text("Nothing was spent."))
        return
    cap = f" (the cap is {dollars(result['daily_cost'])})" if result["daily_cost"] else ""
    console.print(text(f"Total: {dollars(result['total'])}", "bold"))
    console.print(text(f"Last 24 hours: {dollars(result['last_24h'])}{cap}"))
    if unpriced := result["unpriced_tokens"]:
        console.print(
            text(f"Tokens at no known price, which are not in it: {unpriced:,}", "yellow")
        )
    console.print("", _by_task(tasks), "", _by_day(result["days"]))


def _by_task(tasks: list[JSON]) -> Table:
    more = len(tasks) - MOST_ROWS
    table = Table(box=None, header_style=QUIET, caption=f"{more:,} more" if more > 0 else None)
    table.add_column("task", no_wrap=True)
    table.add_column("title")
    for name in ("cost", "tokens"):
        table.add_column(name, justify="right", no_wrap=True)
    for task in tasks[:MOST_ROWS]:
        named = text(cite(task["task_id"])), text(task["title"])
        table.add_row(*named, dollars(task["cost"]), f"{task['tokens']:,}")
    return table


def _by_day(days: list[JSON]) -> Table:
    costs = {date.fromisoformat(day["date"]): day["cost"] for day in days}
    first, most = min(costs), max(cost or 0 for cost in costs.values())
    table = Table("day (UTC)", box=None, header_style=QUIET)
    table.add_column("cost", justify="right")
    table.add_column()
    for day in (first + timedelta(n) for n in range((max(costs) - first).days + 1)):
        cost = costs.get(day, 0)
        table.add_row(str(day), dollars(cost), Bar(most or 1, 0, cost or 0, width=40, color="cyan"))
    return table
