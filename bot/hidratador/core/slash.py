"""The `/task` commands in a comment."""

import re

_COMMAND = r"(?i) {0,3}/task(?:[:,]?\s++(\S++)\s*+(.*)|[\s.:!?]*+)"


def slash_commands(body: str) -> list[tuple[str, str]]:
    """Each command's verb, known or not ("" for none), and its text up to the next command."""
    if "/task" not in body.lower():
        return []
    from hidratador.core.visible import visible

    text = visible(body).text
    lines = text.split("\n")
    found = {
        row: match for row, line in enumerate(lines) if (match := re.fullmatch(_COMMAND, line))
    }
    if found and list(found) != [0]:  # nothing can enclose the first line
        prose = _prose_rows(text)
        found = {row: match for row, match in found.items() if row in prose}
    ends = [*list(found)[1:], len(lines)]
    return [
        (
            (match[1] or "").lower().rstrip(".,:;!?\u2026"),
            "\n".join([match[2] or "", *lines[row + 1 : end]]).strip("\n").rstrip(),
        )
        for (row, match), end in zip(found.items(), ends, strict=False)
    ]


def _prose_rows(text: str) -> set[int]:
    from hidratador.core.markdown import blocks

    rows: set[int] = set()
    quotes = 0
    for token in blocks(text):
        if token.tag == "blockquote":
            quotes += token.nesting
        elif token.type == "inline" and token.map and not quotes:
            rows.update(range(*token.map))
    return rows
