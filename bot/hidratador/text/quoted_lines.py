"""The lines of a Markdown text that are code or a quote, and so no section and no command."""

import re
from typing import NamedTuple

from hidratador.text.markdown import blocks

# Code and quotes need one of these. Most texts have none, and then the parser is never loaded.
_MAY_QUOTE = (
    r"(?m)^(?:[-*+.)0-9]| (?!   ))*+(?:~~~|[>\t]|    )"
    r"|``|^[^`\n]*+(?:`[^`\n]*+`[^`\n]*+)*+`"  # a code span that its line leaves open
    r"|<(?i:pre|code|blockquote)"
)
_TAG = r"(?i)<(/?)(?:pre|code|blockquote)(?=[\s>])"


class Quoted(NamedTuple):
    rows: set[int]
    fences: dict[int, int]  # the first row of each fence, and the row after its last


def quoted_lines(text: str) -> Quoted:
    """`text` has Unix line ends."""
    quoted = Quoted(set(), {})
    if not re.search(_MAY_QUOTE, text):
        return quoted
    open_tags = 0
    for token in blocks(text):
        if token.map is None:
            continue
        first, end = token.map
        if token.type == "fence":
            quoted.fences[first] = end
        if token.type in ("fence", "code_block", "blockquote_open"):
            quoted.rows.update(range(first, end))
        elif token.type in ("inline", "html_block"):
            content = _spans_masked(token.content) if token.type == "inline" else token.content
            for row, line in zip(range(first, end), content.split("\n"), strict=False):
                if open_tags or line.startswith("\0"):
                    quoted.rows.add(row)
                for closing in re.findall(_TAG, line):
                    open_tags = max(open_tags + (-1 if closing else 1), 0)
    return quoted


def _spans_masked(paragraph: str) -> str:
    """With NUL in place of each line of what is inside code spans."""
    parts = re.split(r"(`+)", paragraph)
    last = {run: index for index, run in enumerate(parts)}
    opener = ""
    for index, part in enumerate(parts):
        if opener and part == opener:
            opener = ""
        elif opener:
            parts[index] = "\0" + "\n\0" * part.count("\n")
        elif index % 2 and last[part] > index and not parts[index - 1].endswith("\\"):
            opener = part
    return "".join(parts)
