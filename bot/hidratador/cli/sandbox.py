"""The command that describes a task's container, and tries it."""

import shlex

import click

from hidratador.cli.context import Context
from hidratador.cli.frame import Result, command


@command("sandbox")
@click.argument("task")
@click.option("--workdir", required=True, metavar="/ABS", help="The only folder that is mounted.")
@click.option("--image", metavar="NAME", help="Default: debian:stable-slim.")
@click.option("--network", is_flag=True, help="Give the container a network.")
def sandbox(context: Context, task: str, workdir: str, image: str | None, network: bool) -> Result:
    """Show a task's locked-down container; with --apply, run it."""
    from hidratador.runner.confine.docker import DEFAULT_IMAGE, apply_sandbox, build_sandbox

    task = context.task_id(task)
    box = build_sandbox(task, workdir, image or DEFAULT_IMAGE, network=network)
    context.synced(task).view(task)  # refuses an unknown task
    context.show = _show
    if context.apply:
        apply_sandbox(box)
    else:
        context.notices.append("Dry run: docker was not called. Add --apply to call it.")
    return {"task_id": task, **box._asdict(), "applied": context.apply, "writes": []}


def _show(result: Result) -> None:
    from hidratador.cli import terminal

    shown = {key: value for key, value in result.items() if key not in ("spec", "argv", "writes")}
    terminal.show(shown | result["spec"] | {"argv": shlex.join(result["argv"])})
