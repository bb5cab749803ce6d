"""One result for each command: a JSON object, or its view on a terminal."""

import json
import os
import sys
from typing import TYPE_CHECKING, Any, NamedTuple

from hidratador.cli.context import LOCAL_BOARD, Context
from hidratador.core.errors import Refusal

if TYPE_CHECKING:
    from hidratador.core.writes import Write
    from hidratador.engine.engine import Engine
    from hidratador.trackers.protocol import WriteResult


class Encoded(list[str]):
    """A list whose items are JSON text already, as the ledger keeps them."""


class Interrupted(Refusal):
    kind = "interrupted"
    exit_code = 130

    def __init__(self, **details: object) -> None:
        super().__init__("interrupted", "Run it again; a poll finishes what was begun.", **details)


class Fault(Refusal):
    kind = "internal"
    exit_code = 1

    def __init__(self, error: Exception) -> None:
        hint = "This is a bug. Set HIDRATADOR_DEBUG=1 to see where, and please report it."
        super().__init__(f"{type(error).__name__}: {error}", hint)


class Outcome(NamedTuple):
    code: int
    result: dict[str, Any]  # empty if the command printed its help


def succeeded(context: Context, keys: dict[str, Any]) -> Outcome:
    mirror = context.opened("mirror")
    if mirror and mirror.repo:
        from hidratador.core.clock import stamp

        if context.offline:
            keys["synced_at"] = stamp(mirror.now)
        if mirror.has_estimates():
            keys["permissions_estimated"] = True
            context.notices.append(
                "This token may not ask for permissions; author_association stood in for them."
            )
    return Outcome(0, _envelope(context, True, keys))


def refused(context: Context, refusal: Refusal) -> Outcome:
    keys = {"kind": refusal.kind, "error": refusal.message, "hint": refusal.hint}
    return Outcome(refusal.exit_code, _envelope(context, False, keys | refusal.details))


def issue_key(task: str, context: Context) -> int | str | None:
    """An issue's number on GitHub, and its id on the local board."""
    return int(task) if context.address and task.isdecimal() else task or None


def emit(outcome: Outcome, context: Context, as_json: bool, compact: bool) -> None:
    try:
        if context.raw is not None and not outcome.code:
            sys.stdout.buffer.write(context.raw.encode())
        elif outcome.result and (as_json or compact or not sys.stdout.isatty()):
            sys.stdout.write(dumps(outcome.result, compact) + "\n")
        elif outcome.result:
            from hidratador.cli import terminal

            (context.show or terminal.show)(plain(outcome.result))
        sys.stdout.flush()
    except BrokenPipeError:  # the reader has what it wanted, as `head` does
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    for notice in context.notices:
        print(notice, file=sys.stderr)


def dumps(result: dict[str, Any], compact: bool = False) -> str:
    """A line for each key and each row: json's own indenting is many times slower."""
    outer, inner = ("", "") if compact else ("\n  ", "\n    ")

    def value(item: object) -> str:
        if isinstance(item, list) and item and isinstance(item[0], dict):
            item = Encoded(map(json.dumps, item))
        if isinstance(item, Encoded) and item:
            return f"[{inner}{f',{inner}'.join(item)}{outer}]"
        return json.dumps(item)

    members = (f"{json.dumps(key)}: {value(item)}" for key, item in result.items())
    return f"{{{outer}{f',{outer}'.join(members)}{outer[:1]}}}"


def plain(result: dict[str, Any]) -> dict[str, Any]:
    """The result as a program would read it."""
    parsed: dict[str, Any] = json.loads(dumps(result, compact=True))
    return parsed


def _envelope(context: Context, ok: bool, keys: dict[str, Any]) -> dict[str, Any]:
    address = context.opened("address")
    board: Engine | None = context.opened("board")
    name = address.repo if address else LOCAL_BOARD
    result: dict[str, Any] = {"ok": ok, "command": context.command}
    result |= {"board": name if ok or board else None} | keys
    if context.can_write and (ok or board):
        result.setdefault("applied", context.applies)
        sent = board.writes if board else []
        result.setdefault("writes", [_write(context, write, sent) for write, sent in sent])
        if ok and not result["applied"]:
            context.notices.append("Dry run: nothing was written. Add --apply to write.")
    if board and board.warnings:
        result["warnings"] = [*result.get("warnings", ()), *board.warnings]
    return result


def _write(context: Context, write: "Write", sent: "WriteResult") -> dict[str, Any]:
    made = sent.id if write.op in ("create_issue", "open_pull") else ""
    facts = {
        "label": write.label,
        "title": write.title,
        "body": write.body if sent.outcome == "dry" else None,
        "url": sent.url,
        "outcome": "unknown" if sent.outcome == "unknown" else None,
    }
    head = {"op": write.op, "issue": issue_key(write.issue or made, context)}
    return head | {name: fact for name, fact in facts.items() if fact}
