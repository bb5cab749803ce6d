"""Commands that give tasks to agents."""

from collections.abc import Callable, Iterable
from typing import Any

import click

from hidratador.api.agents import named_agents
from hidratador.api.board import Board
from hidratador.api.results import Result
from hidratador.api.runs import VERIFY_OPTIONS, Flag, Kind, flags
from hidratador.cli.frame import command, current, view

_FLAGS = flags()


class _EndsAtDashes(click.Command):
    """Tells a task from the agent's command, which click would see as one list of arguments."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        ctx.params["command"] = tuple(args[end + 1 :])
        return super().parse_args(ctx, args[:end])

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- COMMAND...]"]


def _with_flags(names: Iterable[str]) -> Callable[[Callable[..., Result]], Callable[..., Result]]:
    """Adds flags as the library declares them."""

    def add(function: Callable[..., Result]) -> Callable[..., Result]:
        for name in reversed(list(names)):
            option = click.option(f"--{name.replace('_', '-')}", **_settings(_FLAGS[name]))
            function = option(function)
        return function

    return add


def _settings(flag: Flag) -> dict[str, Any]:
    text = flag.help.format(agents=", ".join(named_agents()))
    settings: dict[str, Any] = {"help": text, "metavar": flag.metavar}
    match flag.kind:
        case Kind.SWITCH:
            settings["is_flag"] = True
        case Kind.COUNT:
            settings["type"] = int
        case Kind.SECONDS:
            settings["type"] = float
        case Kind.LIST | Kind.POLICY_LIST:
            settings |= {"multiple": True, "help": f"{text} Repeatable."}
    if flag.kind == Kind.POLICY_LIST:  # with none given, the policy's list stands
        settings["callback"] = lambda ctx, option, given: given or None
    return settings


@command("run", cls=_EndsAtDashes)
@click.argument("task", required=False)
@_with_flags(_FLAGS)
def run(board: Board, **given: Any) -> Result:
    """Have an agent do a task, or the whole backlog.

    A flag replaces the key of the same name in the policy's [run].

    \b
    hidratador run 42 --agent claude --apply
    hidratador run --next --loop --jobs 3 --agent codex --apply
    hidratador run --watch --apply
    hidratador run 42 --apply -- ./my-agent.sh
    """
    from hidratador.cli.views import run as views

    with views.watching(current()) as watch:
        return board.run(**given, on_progress=watch)


@command("verify")
@click.argument("ref", default="HEAD")
@click.option("--base", metavar="REF", help="What to compare with. Default: the default branch.")
@_with_flags(name for name in VERIFY_OPTIONS if name != "base")
def verify(board: Board, **given: Any) -> Result:
    """Verify a commit in a fresh checkout, and compare its tests with its base's.

    It does what `run` does with an agent's work, and needs no board. The
    commands are those of the default branch's policy, or of your uncommitted
    edit to it.
    """
    current().show = view("verify")
    return board.verify(**given)


@command("logs")
@click.argument("task")
@click.option("--attempt", type=int, metavar="N", help="Default: the last one.")
@click.option("--follow", is_flag=True, help="Go on until the attempt ends.")
def logs(board: Board, **given: Any) -> Result:
    """Show the transcript of an attempt that ran on this machine."""
    if not (given["follow"] and current().on_terminal):
        return board.logs(**given)
    from hidratador.cli.views.terminal import stream

    log = board.logs(**given, on_text=stream)
    current().raw = ""
    return log


@command("sandbox", dry_run="Dry run: docker was not called. Add --apply to call it.")
@click.argument("task")
@click.option("--workdir", required=True, metavar="/ABS", help="The only folder that is mounted.")
@click.option("--image", metavar="NAME", help="Default: debian:stable-slim.")
@click.option("--network", is_flag=True, help="Give the container a network.")
def sandbox(board: Board, **given: Any) -> Result:
    """Show a task's locked-down container; with --apply, run it."""
    box = board.sandbox(**given)
    current().show = view("run", "show_sandbox")
    return box
