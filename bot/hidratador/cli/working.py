"""Commands with which a worker claims a task and reports on it."""

from typing import TYPE_CHECKING

import click

from hidratador.cli.context import Context
from hidratador.cli.frame import Result, Word, command, not_blank
from hidratador.core.clock import stamp
from hidratador.core.command import MAX_TOKENS, Command
from hidratador.core.policy import MAX_LEASE
from hidratador.core.state import CATEGORIES
from hidratador.operations import sessions

if TYPE_CHECKING:
    from hidratador.core.task import Task

_session = click.argument("session", callback=not_blank)
_tokens = click.option(
    "--tokens", type=click.IntRange(0, MAX_TOKENS), metavar="N", help="The session's running total."
)


@command("start", writes=True)
@click.argument("task", required=False)
@click.option("--next", "take_next", is_flag=True, help="Take the first task that can start.")
@click.option("--owner", required=True, callback=not_blank, help="The worker's name.")
@click.option(
    "--lease",
    type=click.IntRange(1, MAX_LEASE),
    metavar="SECONDS",
    help="How long it may be silent.",
)
def start(
    context: Context, task: str | None, take_next: bool, owner: str, lease: int | None
) -> Result:
    """Claim a task and the paths in its scope."""
    if take_next == (task is not None):
        raise click.UsageError("Give a task, or --next.")
    board, lease = context.board, lease or context.default_lease
    if task is None:
        claimed = sessions.start_next(board, owner, lease)
    else:
        claimed = sessions.start(board, context.task_id(task), owner, lease)
    session = claimed.state.session.id if context.applies and claimed.state.session else None
    return {"session_id": session} | _standing(claimed)


@command("checkpoint", writes=True)
@_session
@click.option("--summary", default="", help="What has been done.")
@click.option("--evidence", default="", help="What shows it. The same three times is no progress.")
@click.option("--next", "next_step", default="", help="What comes next.")
@_tokens
def checkpoint(
    context: Context, session: str, summary: str, evidence: str, next_step: str, tokens: int | None
) -> Result:
    """Renew the lease, and report progress if there is any."""
    said = Command("checkpoint", text=summary, evidence=evidence, next=next_step, tokens=tokens)
    return _report(context, session, said)


@command("finish", writes=True)
@_session
@click.option("--evidence", required=True, callback=not_blank, help="What shows that it works.")
@click.option("--pr", metavar="N|BRANCH", help="The pull request that holds the work.")
@_tokens
def finish(
    context: Context, session: str, evidence: str, pr: str | None, tokens: int | None
) -> Result:
    """Hand the work in for review."""
    from hidratador.operations.pulls import find_pull

    pull = find_pull(context.board, pr) if pr else ""
    return _report(context, session, Command("finish", evidence=evidence, pull=pull, tokens=tokens))


@command("release", writes=True)
@_session
@_tokens
def release(context: Context, session: str, tokens: int | None) -> Result:
    """Give a task back, with no failure."""
    return _report(context, session, Command("release", tokens=tokens))


@command("fail", writes=True)
@_session
@click.option("--category", required=True, type=Word(CATEGORIES), help="The kind of failure.")
@click.option("--summary", required=True, callback=not_blank, help="What went wrong.")
@_tokens
def fail(context: Context, session: str, category: str, summary: str, tokens: int | None) -> Result:
    """End an attempt as failed, and call a person."""
    return _report(
        context, session, Command("fail", text=summary, category=category, tokens=tokens)
    )


def _report(context: Context, session: str, said: Command) -> Result:
    return _standing(sessions.report(context.board, said._replace(session=session.strip())))


def _standing(task: "Task") -> Result:
    return {
        "task_id": task.id,
        "status": task.status,
        "tokens_used": task.tokens_used,
        "expires_at": stamp(task.expires),
    }
