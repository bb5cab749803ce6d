"""The terminal view of `dag`."""

from rich.console import Console
from rich.table import Table

from hidratador.api.results import Waves
from hidratador.cli.views.terminal import MOST_ROWS, QUIET, cell, text
from hidratador.core.ids import cite
from hidratador.core.spend import written


def show_waves(waves: Waves) -> None:
    if waves.mermaid:
        print(f"```mermaid\n{waves.mermaid}```")
        return
    graph = waves.graph
    waits = {
        task: [f"needs {', '.join(map(cite, needs))}"] if needs else []
        for task, needs in graph.needs.items()
    }
    for id_, after, scope in graph.overlaps:
        waits[id_].append(f"shares {', '.join(scope)} with {cite(after)}")
    waits |= {task: [reason] for task, reason in graph.stuck.items()}
    for plan in graph.plans.values():
        cost = "" if plan.total_cost is None else f", {written(plan.total_cost)} in all"
        waits[plan.id].insert(0, f"its plan: {plan.progress}{cost}")
    groups = [(text(number, "bold"), wave) for number, wave in enumerate(graph.waves, 1)]
    placed = [(name, task) for name, wave in groups for task in wave][:MOST_ROWS]
    placed += [(text("stuck", "bold red"), task) for task in graph.stuck][:MOST_ROWS]
    more = len(graph.tasks) - len(placed)
    table = Table(box=None, caption=f"{more:,} more; --json shows all" if more else None)
    for column in ("wave", "id", "status", "title", "waits"):
        narrow = column not in ("title", "waits")
        table.add_column(column, header_style=QUIET, no_wrap=narrow, overflow="fold")
    previous = None
    for name, id_ in placed:
        if previous not in (None, name):
            table.add_row()
        task, why = graph.tasks[id_], text("; ".join(waits[id_]), QUIET)
        facts = text(cite(id_)), cell("status", task.status), text(task.title), why
        table.add_row("" if name == previous else name, *facts)
        previous = name
    Console().print(table if placed else text("No open tasks.", QUIET))
