"""The `/task` commands in a comment."""

import re
from typing import NamedTuple

_COMMAND = r"(?i) {0,3}/task(?:[:,]?\s++(\S++)\s*+(.*)|[\s.:!?]*+)"


class SlashCommand(NamedTuple):
    verb: str  # known or not; "" for none
    text: str  # up to the next command
    later_lines: str  # the part of that text which is not on the command's own line


def slash_commands(body: str) -> list[tuple[str, str]]:
    """Each command's verb and text."""
    if "/task" not in body.lower():
        return []
    return [(command.verb, command.text) for command in split_commands(body)[1]]


def split_commands(body: str) -> tuple[str, list[SlashCommand]]:
    """What a reader sees before the first command, and the commands."""
    from hidratador.text.quoted_lines import quoted_lines
    from hidratador.text.visible import visible

    text = visible(body).text
    if "/task" not in text.lower():
        return text, []
    lines = text.split("\n")
    quoted = quoted_lines(text).rows
    found = {
        row: match
        for row, line in enumerate(lines)
        if row not in quoted and (match := re.fullmatch(_COMMAND, line))
    }
    commands = []
    for row, end in zip(found, [*list(found)[1:], len(lines)], strict=False):
        verb, rest = found[row].groups(default="")
        verb = verb.lower().rstrip(".,:;!?\u2026").strip("`*")
        later = "\n".join(lines[row + 1 : end])
        commands.append(SlashCommand(verb, f"{rest}\n{later}".strip("\n").rstrip(), later))
    return "\n".join(lines[: min(found, default=len(lines))]), commands
