"""Commands that give tasks to agents."""

from collections.abc import Callable
from typing import Any

import click

from hidratador.api.agents import named_agents
from hidratador.api.board import Board
from hidratador.api.results import Result
from hidratador.cli.frame import command, current, view


class _EndsAtDashes(click.Command):
    """Tells a task from the agent's command, which click would see as one list of arguments."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        ctx.params["command"] = tuple(args[end + 1 :])
        return super().parse_args(ctx, args[:end])

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- COMMAND...]"]


def _lines(flag: str, metavar: str, text: str) -> Callable[[Any], Any]:
    """With none given, the policy's stand."""
    return click.option(
        flag,
        multiple=True,
        metavar=metavar,
        help=f"{text} Repeatable.",
        callback=lambda ctx, option, given: given or None,
    )


@command("run", cls=_EndsAtDashes)
@click.argument("task", required=False)
@click.option("--next", is_flag=True, help="Take the first task that can start.")
@click.option("--loop", is_flag=True, help="Carry on until no task can start.")
@click.option("--watch", is_flag=True, help="Stay up, poll, and take work as it becomes due.")
@click.option("--interval", type=float, metavar="SECONDS", help="Between polls. Default: 15.")
@click.option("--jobs", type=int, metavar="N", help="Tasks side by side.")
@click.option("--max-tasks", type=int, metavar="N", help="Stop after so many attempts.")
@click.option("--max-cost", metavar="DOLLARS", help="Stop once this run has spent so much.")
@click.option("--agent", metavar="|".join(named_agents()), help="Whom to run.")
@click.option("--model", metavar="NAME", help="The model, on the agent's own login.")
@click.option("--routes", metavar="FILE", help="Endpoints and models to try, in order.")
@click.option("--max-turns", type=int, metavar="N", help="Claude Code's turn limit.")
@click.option("--agent-arg", multiple=True, metavar="WORD", help="Passed on to the agent's CLI.")
@click.option("--timeout", type=float, metavar="SECONDS", help="For each launch and each line.")
@click.option("--base", metavar="BRANCH", help="For tasks that name no base branch.")
@_lines("--setup", "LINE", "Prepares the worktree.")
@_lines("--verify", "LINE", "Must pass before the work is handed in.")
@_lines("--copy", "PATH", "An ignored file to bring from the checkout.")
@click.option("--repairs", type=int, metavar="N", help="How often findings go back to the agent.")
@click.option("--logs", type=int, metavar="DAYS", help="How long to keep transcripts.")
@click.option("--allow", multiple=True, metavar="PATH", help="Let it read and write this too.")
@click.option("--env", multiple=True, metavar="NAME", help="Give it this secret variable too.")
@click.option("--unconfined", is_flag=True, help="Let it run as you, with all that you can reach.")
@click.option(
    "--lease",
    type=int,
    metavar="SECONDS",
    help="How long the claim outlives a dead runner.",
)
@click.option("--owner", metavar="NAME", help="The worker's name. Default: the agent's.")
@click.option("--idempotency-key", metavar="KEY", help="The same key never launches twice.")
@click.option("--sandbox", is_flag=True, help="Run the agent in a locked-down Docker container.")
@click.option("--image", metavar="NAME", help="The container's image, which must hold the agent.")
@click.option("--network", is_flag=True, help="Give the container a network.")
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
