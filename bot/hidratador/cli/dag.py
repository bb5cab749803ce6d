"""The order in which the open tasks can be done."""

from typing import TYPE_CHECKING

import click

from hidratador.cli.context import Context
from hidratador.cli.frame import Result, command

if TYPE_CHECKING:
    from hidratador.reports.dag import Dag


@command("dag")
@click.option("--mermaid", is_flag=True, help="Draw the waves as a Mermaid chart.")
@click.option("--raw", is_flag=True, help="Print the chart alone, even when piped.")
def dag(context: Context, mermaid: bool, raw: bool) -> Result:
    """Show the open tasks in waves that can run side by side."""
    from hidratador.reports import dag as engine

    graph = engine.dag(context.synced(*context.mirror.foreign_links()))
    keys: Result = {
        "waves": graph.waves,
        "overlaps": [overlap._asdict() for overlap in graph.overlaps],
        "cycles": graph.cycles,
        "stuck": [{"id": task, "reason": reason} for task, reason in graph.stuck.items()],
    }
    context.show = lambda result: _show(graph)
    if mermaid or raw:
        from hidratador.reports.mermaid import mermaid as draw

        keys["mermaid"] = draw(graph)
        if raw:
            context.raw = keys["mermaid"]
        context.show = lambda result: print(f"```mermaid\n{result['mermaid']}```")
    return keys


def _show(graph: "Dag") -> None:
    from rich.console import Console
    from rich.table import Table

    from hidratador.cli.terminal import MOST_ROWS, cell, text
    from hidratador.core.ids import cite

    waits = {
        task: [f"needs {', '.join(map(cite, needs))}"] if needs else []
        for task, needs in graph.needs.items()
    }
    for id_, after, scope in graph.overlaps:
        waits[id_].append(f"shares {', '.join(scope)} with {cite(after)}")
    waits |= {task: [reason] for task, reason in graph.stuck.items()}
    groups = [(text(number, "bold"), wave) for number, wave in enumerate(graph.waves, 1)]
    placed = [(name, task) for name, wave in groups for task in wave][:MOST_ROWS]
    placed += [(text("stuck", "bold red"), task) for task in graph.stuck][:MOST_ROWS]
    more = len(graph.tasks) - len(placed)
    table = Table(box=None, caption=f"{more:,} more; --json shows all" if more else None)
    for column in ("wave", "id", "status", "title", "waits"):
        narrow = column not in ("title", "waits")
        table.add_column(column, header_style="bright_black", no_wrap=narrow, overflow="fold")
    previous = None
    for name, id_ in placed:
        if previous not in (None, name):
            table.add_row()
        task, why = graph.tasks[id_], text("; ".join(waits[id_]), "bright_black")
        facts = text(cite(id_)), cell("status", task.status), text(task.title), why
        table.add_row("" if name == previous else name, *facts)
        previous = name
    Console().print(table if placed else text("No open tasks.", "bright_black"))
