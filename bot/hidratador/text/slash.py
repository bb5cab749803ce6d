"""The `/task` commands in a comment."""

import re

_COMMAND = r"(?i) {0,3}/task(?:[:,]?\s++(\S++)\s*+(.*)|[\s.:!?]*+)"


def slash_commands(body: str) -> list[tuple[str, str]]:
    """Each command's verb, known or not ("" for none), and its text up to the next command."""
    if "/task" not in body.lower():
        return []
    from hidratador.text.quoted_lines import quoted_lines
    from hidratador.text.visible import visible

    text = visible(body).text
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
        argument = "\n".join([rest, *lines[row + 1 : end]]).strip("\n").rstrip()
        commands.append((verb.lower().rstrip(".,:;!?\u2026").strip("`*"), argument))
    return commands
