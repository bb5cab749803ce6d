"""Commands that keep GitHub's threads in step with the board."""

import click

from hidratador.cli.context import Context
from hidratador.cli.frame import Result, command, text_or_file
from hidratador.cli.output import issue_key
from hidratador.core.errors import ValidationError
from hidratador.core.ids import task_id

_issue = click.option("--issue", metavar="N", help="Only this issue or pull request.")
_full = click.option("--full", is_flag=True, help="Read every issue again, old ones included.")


@command("poll", writes=True)
@_issue
@_full
def poll(context: Context, issue: str | None, full: bool) -> Result:
    """Mirror the board, answer labels and comments, and publish handoffs."""
    return polled(context, issue, full)


@command("reconcile", writes=True)
@_issue
@_full
def reconcile(context: Context, issue: str | None, full: bool) -> Result:
    """The same as poll, on the board that other commands use."""
    return polled(context, issue, full)


@command("publish", writes=True)
@click.option("--issue", metavar="N", required=True, help="The issue or pull request.")
@click.option("--key", required=True, help="Up to 100 letters, digits and ._:/-")
@click.option("--body", help="The comment, in Markdown.")
@click.option("--body-file", metavar="FILE", help="A file that holds it; - is standard input.")
@click.option("--update", is_flag=True, help="Replace the comment if the key holds another body.")
def publish(
    context: Context, issue: str, key: str, body: str | None, body_file: str | None, update: bool
) -> Result:
    """Post a comment once, however often this is run."""
    from hidratador.operations import publish as engine

    text = text_or_file(body, body_file, "--body or --body-file")
    published = engine.publish(context.board, _own_issue(context, issue), key, text, update)
    return {"result": published.result, "url": published.url or None}


def polled(context: Context, issue: str | None, full: bool) -> Result:
    from hidratador.engine import poll as engine

    board = context.board
    outcome = engine.poll(board, None if issue is None else _own_issue(context, issue), full)
    problems = outcome.problems.items()
    return {
        "tasks_by_status": board.mirror.counts(),
        **({} if issue is None else {"task_ids": outcome.tasks}),
        "problems": [{"issue": issue_key(id_, context), "error": text} for id_, text in problems],
        "deferred": outcome.deferred,
        "requests": board.tracker.requests,
    }


def _own_issue(context: Context, text: str) -> str:
    found = task_id(text, context.mirror.repo)
    if found is None or "#" in found:
        raise ValidationError(f"not an issue of this board: {text}", "Pass its number to --issue.")
    return found
