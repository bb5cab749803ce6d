"""The Action's entry: turns its inputs and the event into one command line, and runs it."""

import json
import os
import secrets
import shlex
import signal
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hidratador.cli import action_report, output
from hidratador.cli.context import Context
from hidratador.cli.frame import Result
from hidratador.cli.main import execute
from hidratador.core.errors import Refusal, ValidationError

LEASE = 6 * 3600  # a job's longest life: another action's step cannot renew a lease


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    os.dup2(1, 2)  # the runner reads two pipes in no fixed order, and ours must stay fenced
    sys.exit(run())


def run() -> int:
    apply, line = os.environ.pop("ACTION_APPLY", ""), os.environ.pop("ACTION_COMMAND", "")
    os.environ.pop("HIDRATADOR_APPLY", None)
    folder = Path(os.environ["RUNNER_TEMP"], "hidratador")
    folder.mkdir(mode=0o700, exist_ok=True)
    context = _context(folder)
    with _workflow_commands_stopped():
        try:
            context.apply = _is_true(apply)
            if arguments := _arguments(line, context.apply):
                outcome = execute(arguments, context)
            else:
                outcome = _reconcile(context, folder)
        except Refusal as refusal:
            outcome = output.refused(context, refusal)
        except Exception as error:
            outcome = output.refused(context, output.Fault(error))
        result = output.plain(outcome.result)
        print(output.dumps(result), *context.notices, sep="\n")
        warnings = action_report.publish(result, context, folder)
    # These hold our own words alone.
    for warning in warnings:
        print(f"::warning::{warning}")
    if outcome.code:
        print(f"::error::hidratador was refused ({result['kind']}). The step summary says why.")
    return outcome.code


def _context(folder: Path, apply: bool = False) -> Context:
    """HIDRATADOR_DB, HIDRATADOR_REPO and the command's own flags still override these."""
    context = Context()
    context.db, context.repo = str(folder / "ledger.sqlite"), os.environ["GITHUB_REPOSITORY"]
    context.apply, context.json, context.default_lease = apply, True, LEASE
    return context


@contextmanager
def _workflow_commands_stopped() -> Iterator[None]:
    token = secrets.token_hex(16)
    print(f"::stop-commands::{token}", flush=True)
    try:
        yield
    finally:
        sys.stderr.flush()
        print(f"\n::{token}::", flush=True)


def _is_true(apply: str) -> bool:
    word = apply.strip().lower()
    if word not in ("true", "false", ""):
        raise ValidationError(f"the input `apply` is {apply!r}", "Set it to true or false.")
    return word == "true"


def _arguments(line: str, apply: bool) -> list[str]:
    try:
        words = shlex.split(line.replace("\\\n", ""))
    except ValueError as error:
        hint = "Quote it as you would in a shell."
        raise ValidationError(f"the input `command` cannot be read: {error}", hint) from None
    own = words[: words.index("--")] if "--" in words else words
    if "--apply" in own and not apply:
        hint = "Set the input `apply: true`; nothing else makes the Action write."
        raise ValidationError("the input `command` holds --apply, but `apply` is not true", hint)
    return words[1:] if words[:1] == ["hidratador"] else words


def _reconcile(context: Context, folder: Path) -> output.Outcome:
    """The event only says where to look."""
    event, poll = _event(), ["poll", "--repo", os.environ["GITHUB_REPOSITORY"]]
    subject = event.get("issue") or event.get("pull_request")
    if not subject:
        return execute(poll, context)
    outcome = execute([*poll, "--issue", str(subject.get("number"))], context)
    if outcome.code or context.mirror.policy.labels.hold_all.lower() not in _lifted(event):
        return outcome
    # What waited under the board's hold has no event of its own.
    swept = execute(poll, _context(folder, context.apply))
    if context.apply:
        swept.result["writes"] = [*outcome.result["writes"], *swept.result.get("writes", ())]
    return swept


def _event() -> Result:
    try:
        event: Result = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
    except (OSError, ValueError) as error:
        hint = "Run the job again, or set the input `command`."
        raise ValidationError(f"cannot read the event: {error}", hint) from None
    return event


def _lifted(event: Mapping[str, Any]) -> list[str]:
    """The labels that the event took off an open issue, or that left with the issue."""
    labels: Sequence[Mapping[str, str]] = ()
    if event.get("action") == "unlabeled":
        labels = [event.get("label") or {}]
    elif event.get("action") in ("closed", "deleted", "transferred"):
        labels = event.get("issue", {}).get("labels") or ()
    return [label.get("name", "").lower() for label in labels]
