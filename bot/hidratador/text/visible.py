"""What GitHub shows of a Markdown text. What it hides from a reader must not reach a worker."""

import re
from typing import NamedTuple

from hidratador.text.invisible import split_invisible, without_invisible
from hidratador.text.markdown import unix_lines

__all__ = ["UNCHECKED", "Visible", "visible", "without_invisible"]

UNCHECKED = "[The rest is left out: its markup is too intricate to check for hidden text.]"
_PASSES = 5

# Markup can hide nothing before the first of these. Most text has none, and is never parsed.
_SUSPECT = (
    r"<[A-Za-z/!?]"
    r"|!\["
    r"|\]:"
    r"|\]\((?!(?<=[^\W_]\]\()https?://[^\s()<>\[\]&]+\))"
    r"|&#|&[A-Za-z]+;"
    r"|```(?!`|(?!(?i:math|mermaid))[\w+#.-]{0,20} *(?:\n|\Z))"
    r"|~~~(?!~|(?!(?i:math|mermaid))[\w+#.-]{0,20} *(?:\n|\Z))"
    r"|\n[ \t>]*+(?=-*+[ \t]*+[|:])[ \t|:-]++\n"
    r"|\$(?:\$|[^$\\%]*+[\\%][^$]*+\$)"
)


class Visible(NamedTuple):
    text: str
    hidden: tuple[str, ...]


def visible(markdown: str) -> Visible:
    """The source with Unix line ends and without what is hidden; and the removed fragments."""
    text = unix_lines(markdown).removeprefix("\ufeff")
    hidden: list[str] = []
    meter = None
    # A removal can join its neighbours into new markup, so go on until nothing changes.
    for passes_left in reversed(range(_PASSES + 1)):
        before = text
        # Markup comes first: an invisible character can be what keeps a fence from opening.
        if re.search(_SUSPECT, text):
            from hidratador.text.markup.document import without_hidden
            from hidratador.text.markup.edits import Meter, TooIntricate

            meter = meter or Meter()
            try:
                if not passes_left:
                    raise TooIntricate
                text, fragments = without_hidden(text, meter)
            except TooIntricate:
                return _up_to_first_suspect(text, hidden)
            hidden += fragments
        # GitHub takes these two for spaces in some places, so the next pass reads them as such.
        text, characters = split_invisible(text.replace("\f", " ").replace("\v", " "))
        if characters:
            hidden.append(characters)
        if text == before:
            break
    return Visible(text, tuple(hidden))


def _up_to_first_suspect(text: str, hidden: list[str]) -> Visible:
    """Fails closed, from the start of the first paragraph in which something may be hidden."""
    while suspect := re.search(_SUSPECT, text):
        end = max(text.rfind("\n\n", 0, suspect.start() + 1), 0)
        hidden.append(text[end:])
        text = without_invisible(text[:end])
    return Visible(f"{text}\n\n{UNCHECKED}".lstrip("\n"), tuple(hidden))
