"""The command that takes tasks from ready to review with an agent."""

from typing import Any

import click

from hidratador.cli.context import Context
from hidratador.cli.frame import Result, Word, command
from hidratador.core.policy import MAX_LEASE

MOST_JOBS = 32


class _EndsAtDashes(click.Command):
    """Tells a task from the agent's command, which click would see as one list of arguments."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        ctx.params["program"] = tuple(args[end + 1 :])
        return super().parse_args(ctx, args[:end])

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- COMMAND...]"]


@command("run", writes=True, cls=_EndsAtDashes)
@click.argument("task", required=False)
@click.option("--next", "take_next", is_flag=True, help="Take the first task that can start.")
@click.option("--loop", is_flag=True, help="Carry on until no task can start.")
@click.option(
    "--jobs", type=click.IntRange(1, MOST_JOBS), default=1, metavar="N", help="Tasks side by side."
)
@click.option("--agent", type=Word(["claude", "codex"], claude_code="claude"), help="Whom to run.")
@click.option("--model", metavar="NAME", help="The model, on the agent's own login.")
@click.option("--routes", metavar="FILE", help="Endpoints and models to try, in order.")
@click.option("--max-turns", type=click.IntRange(1), metavar="N", help="Claude Code's turn limit.")
@click.option("--agent-arg", multiple=True, metavar="WORD", help="Passed on to the agent's CLI.")
@click.option(
    "--timeout",
    type=click.FloatRange(0, min_open=True),
    default=7200,
    metavar="SECONDS",
    help="How long the agent may work on one route. Default: 7200.",
)
@click.option(
    "--lease",
    type=click.IntRange(1, MAX_LEASE),
    metavar="SECONDS",
    help="How long the claim outlives a dead runner.",
)
@click.option("--owner", metavar="NAME", help="The worker's name. Default: the agent's.")
@click.option("--idempotency-key", metavar="KEY", help="The same key never launches twice.")
@click.option("--sandbox", is_flag=True, help="Run the agent in a locked-down Docker container.")
@click.option("--image", metavar="NAME", help="The container's image, which must hold the agent.")
@click.option("--network", is_flag=True, help="Give the container a network.")
def run(context: Context, **given: Any) -> Result:
    """Have an agent do a task, or the whole backlog.

    \b
    hidratador run 42 --agent claude --apply
    hidratador run --next --loop --jobs 3 --agent codex --apply
    hidratador run 42 --apply -- ./my-agent.sh
    """
    from hidratador.cli.run_shift import carry_out
    from hidratador.cli.run_usage import Flags

    return carry_out(context, Flags(**given))
