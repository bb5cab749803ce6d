"""The Action's entry: reconciles what the event names, or runs the command that it is given."""

import json
import os
import re
import secrets
import shlex
import signal
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from hidratador import cli
from hidratador.action import report
from hidratador.api.board import open_board
from hidratador.api.failures import failure
from hidratador.core.codec import JSON
from hidratador.core.errors import ValidationError

LEASE = 6 * 3600  # a job's longest life: another action's step cannot renew a lease


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    os.dup2(1, 2)  # the runner reads two pipes in no fixed order, and ours must stay fenced
    sys.exit(run())


def run() -> int:
    apply, line = os.environ.pop("ACTION_APPLY", ""), os.environ.pop("ACTION_COMMAND", "")
    asked_runners, runners = os.environ.pop("ACTION_RUNNERS", ""), 1
    os.environ.pop("HIDRATADOR_APPLY", None)
    folder = Path(os.environ["RUNNER_TEMP"], "hidratador")
    folder.mkdir(mode=0o700, exist_ok=True)
    files = Path(tempfile.mkdtemp(prefix="step-", dir=folder))
    os.environ["HIDRATADOR_SALVAGE"] = str(files / report.SALVAGE)
    # HIDRATADOR_REPO and the command's own flags still override these.
    db = os.environ.get("HIDRATADOR_DB") or str(folder / "ledger.sqlite")
    given = cli.Invocation(os.environ["GITHUB_REPOSITORY"], db, lease=LEASE)
    given.json = True
    with _workflow_commands_stopped():
        try:
            given.apply, runners = _is_true(apply), _runners(asked_runners)
            if arguments := _arguments(line, given.apply):
                response = cli.execute(arguments, given)
                code, result = response.code, response.to_json()
            else:
                given.command = "poll"
                code, result = 0, _reconcile(given.repo, db, given.apply)
        except (Exception, KeyboardInterrupt) as error:
            code, result = failure(given.command, error)
        print(cli.dumps(result), *given.notices, sep="\n")
        warnings = report.publish(result, given.db, files, runners)
    # These hold our own words alone.
    for warning in warnings:
        print(f"::warning::{warning}")
    if code:
        print(f"::error::hidratador was refused ({result['kind']}). The step summary says why.")
    return code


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


def _runners(text: str) -> int:
    number = text.strip() or "1"
    if not (re.fullmatch("[0-9]{1,3}", number) and 1 <= int(number) <= report.MOST_JOBS):
        hint = f"Set it to a whole number from 1 to {report.MOST_JOBS}."
        raise ValidationError(f"the input `runners` is {text!r}", hint)
    return int(number)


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


def _reconcile(repo: str, db: str, apply: bool) -> JSON:
    """The event only says where to look. A merge by GITHUB_TOKEN would start no workflow."""
    if os.environ.get("RUNNER_DEBUG") or os.environ.get("HIDRATADOR_DEBUG", "0") not in ("", "0"):
        cli.log_to_stderr()
    event = _event()
    subject = event.get("issue") or event.get("pull_request")
    with open_board(repo, db=db, apply=apply) as board:
        polled = board.poll(issue=str(subject.get("number")) if subject else None, merge=False)
        if not subject or board.labels().hold_all.lower() not in _removed_labels(event):
            return polled.to_json()
        swept = board.poll(merge=False)  # what waited under the hold has no event of its own
    if apply:
        swept.writes = [*polled.writes, *swept.writes]
    return swept.to_json()


def _event() -> JSON:
    try:
        event: JSON = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
    except (OSError, ValueError) as error:
        hint = "Run the job again, or set the input `command`."
        raise ValidationError(f"cannot read the event: {error}", hint) from None
    return event


def _removed_labels(event: JSON) -> list[str]:
    """The labels that the event took off an open issue or pull request, or that left with it."""
    labels: Sequence[Mapping[str, str]] = ()
    if event.get("action") == "unlabeled":
        labels = [event.get("label") or {}]
    elif event.get("action") in ("closed", "deleted", "transferred"):
        labels = (event.get("issue") or event.get("pull_request", {})).get("labels") or ()
    return [label.get("name", "").lower() for label in labels]
