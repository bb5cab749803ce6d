"""Shows any command's result to a person."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rich.console import Console, RenderableType
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from hidratador.api.backend import LOCAL_BOARD
from hidratador.core.codec import JSON
from hidratador.core.ids import cite
from hidratador.core.spend import written

QUIET = "bright_black"
COLOURS = {
    "INBOX": QUIET,
    "READY": "green",
    "IN_PROGRESS": "cyan",
    "BLOCKED": "red",
    "REVIEW": "magenta",
    "DONE": "blue",
    "CANCELLED": QUIET,
    "ok": "green",
    "warn": "yellow",
    "fail": "red",
}
MOST_ROWS = 200
_COLUMNS = {
    "tasks": ("id", "status", "title", "owner", "scope", "tokens", "cost"),
    "waiting": ("id", "title", "reason"),
    "sessions": ("id", "owner", "status", "tokens", "cost"),
    "failures": ("task_id", "attempt", "category", "fingerprint", "summary", "diagnostics"),
}
_ENVELOPE = ("ok", "command", "board", "applied", "kind", "error", "hint")
_MARKER = re.compile(r"\A(?:<!-- hidratador.*-->\n+)+")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def text(value: object, style: str = "") -> Text:
    """Anybody's text, with no markup and no escape sequence obeyed."""
    return Text(_CONTROL.sub("\ufffd", str(value).replace("\r\n", "\n")), style)


def show(result: JSON) -> None:
    console = Console()
    keys = {key: value for key, value in result.items() if key not in _ENVELOPE}
    facts = Table.grid(padding=(0, 2))
    facts.add_column(style=QUIET, no_wrap=True)
    facts.add_column(overflow="fold")
    parts: list[RenderableType] = []
    for key, value in keys.items():
        if key == "writes":
            shows_writes = result["board"] != LOCAL_BOARD or "tasks_by_status" in result
            if shows_writes and (value or result["ok"]):
                parts += writes(value, result["applied"])
        elif key == "tasks_by_status":
            console.print(stations(value))
        elif key == "text":
            console.print(text(value))
        elif isinstance(value, list) and value and isinstance(value[0], dict):
            parts.append(table(key, value))
        elif (
            value not in (None, "", [], {})
            and value is not False
            and (key, value) != ("deferred", 0)
        ):
            facts.add_row(key.replace("_", " "), cell(key, value))
        elif value == [] and key in ("tasks", "checkpoints", "context", result["command"]):
            parts.append(text(f"No {key}.", QUIET))
    for part in [facts, *parts] if facts.rows else parts:
        console.print(part)
    if not result["ok"]:
        errors = Console(stderr=True)
        errors.print(
            text(f"{result['kind']}: ", "bold red") + text(result["error"]), soft_wrap=True
        )
    if result.get("hint"):
        Console(stderr=True).print(text(f"Hint: {result['hint']}", QUIET), soft_wrap=True)


def dollars(amount: float | None) -> str:
    return "unknown" if amount is None else written(amount)


def stream(part: str) -> None:
    print(text(part).plain, end="", flush=True)


def show_feed(result: JSON) -> None:
    """Another program's feed may hold any keys, so only the plain ones are shown."""
    columns = ("id", "status", "title", "owner", "scope")
    show(result | {"tasks": [{c: row.get(c) for c in columns} for row in result["tasks"]]})


def stations(counts: Mapping[str, int]) -> Text:
    shown = (text(f"{name} {n:,}", COLOURS[name] if n else "dim") for name, n in counts.items())
    return Text("   ").join(shown)


def table(name: str, rows: Sequence[Mapping[str, Any]]) -> Table:
    more = f"{len(rows) - MOST_ROWS:,} more; --json shows all" if len(rows) > MOST_ROWS else None
    title = name.replace("_", " ").capitalize()
    made = Table(
        title=f"\n{title}", title_justify="left", title_style="bold", caption=more, box=None
    )
    rows = [_with_spend(row) for row in rows[:MOST_ROWS]]
    columns = [
        c for c in _COLUMNS.get(name, rows[0]) if any(row.get(c) is not None for row in rows)
    ]
    for column in columns:
        narrow = column in ("id", "status", "tokens", "task_id")
        made.add_column(
            column.replace("_", " "), header_style=QUIET, no_wrap=narrow, overflow="fold"
        )
    for row in rows:
        made.add_row(*(cell(column, row.get(column)) for column in columns))
    return made


def cell(key: str, value: object) -> Text:
    if isinstance(value, dict):
        value = [f"{name} {fact}" for name, fact in value.items() if fact is not None]
    if isinstance(value, list):
        return text(", ".join(map(str, value)))
    if isinstance(value, float) and key in ("cost", "cost_budget"):
        return text(written(value))
    if isinstance(value, bool):
        return text("yes" if value else "no")
    if isinstance(value, int) and key not in ("issue", "sequence"):
        return text(f"{value:,}")
    return text(
        "" if value is None else value, COLOURS.get(str(value), "") if key == "status" else ""
    )


def writes(listed: Iterable[Mapping[str, Any]], applied: bool) -> list[RenderableType]:
    """A dry run shows each comment as it would read."""
    parts: list[RenderableType] = []
    for write in listed:
        what = [write["op"].replace("_", " "), write.get("label"), write.get("title")]
        where = f" on {cite(str(write['issue']))}" if write["issue"] else ""
        line = text(("✓ " if applied else "would ") + " ".join(filter(None, what)) + where)
        line.stylize("green" if applied else "yellow")
        if write.get("body") and write["op"] != "create_label":
            parts.append(comment(write["body"], line))
        else:
            parts.append(line + text(f"  {write.get('url', '')}", QUIET))
    return parts or [text("Nothing to write.", QUIET)]


def comment(body: str, title: Text) -> Panel:
    from hidratador.cli.views.markdown import CommentMarkdown

    shown = re.sub(r"(?m)^<details><summary>(.*)</summary>$", r"▾ \1", _MARKER.sub("", body))
    return Panel(
        CommentMarkdown(text(shown).plain),
        title=title,
        title_align="left",
        border_style=QUIET,
    )


def _with_spend(row: Mapping[str, Any]) -> Mapping[str, Any]:
    if "token_budget" not in row:
        return row
    title = row["title"] + (" (on hold)" if row.get("held") else "")
    return {**row, "title": title, "tokens": f"{row['tokens_used']:,} / {row['token_budget']:,}"}
