"""The terminal views of `demo`, `setup` and `doctor`."""

from rich.console import Console
from rich.table import Table

from hidratador.cli.views import terminal
from hidratador.cli.views.terminal import QUIET, cell, text, writes
from hidratador.core.codec import JSON


def show_demo(result: JSON) -> None:
    console = Console()
    for number, step in enumerate(result["steps"], 1):
        station = text(
            f"  #{step['task_id']} is {step['status']}", terminal.COLOURS[step["status"]]
        )
        console.print(text(f"\n{number}. {step['story']}", "bold") + station)
        for part in writes(step["writes"], step["applied"]) if step["writes"] else ():
            console.print(part)
    console.print("\nNext, see what it would do on your repository:")
    console.print("  hidratador poll --repo OWNER/NAME", style="bold")


def show_setup(result: JSON) -> None:
    console = Console()
    mark, colour = ("would", "yellow") if result["dry_run"] else ("✓", "green")
    for change in result["changes"]:
        kept = f", keeping {change['backup']}" if change["backup"] else ""
        console.print(text(f"{mark} {change['change']} {change['path']}{kept}", colour))
    for file in () if result["changes"] else result["files"]:
        state = file["state"]
        colour = {"current": "green", "drifted": "red"}.get(state, "yellow")
        stale = "  `hidratador setup update` would change it" if file["outdated"] else ""
        console.print(text(f"{state}  ", colour) + text(file["path"]) + text(stale, "yellow"))
    for line in writes(result["writes"], result["applied"]) if result["writes"] else ():
        console.print(line)
    for note in result["notes"]:
        console.print(text(note))


def show_checks(result: JSON) -> None:
    if "checks" not in result:
        terminal.show(result)
        return
    table = Table.grid(padding=(0, 2))
    table.add_column(no_wrap=True)
    table.add_column(no_wrap=True)
    table.add_column(overflow="fold")
    for check in result["checks"]:
        remedy = text(f"\n→ {check['hint']}" if check["hint"] else "", QUIET)
        table.add_row(
            cell("status", check["status"]), check["name"], text(check["detail"]) + remedy
        )
    Console().print(table)
