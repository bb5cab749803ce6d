"""The line that opens a section of a brief: a heading, a bold line or `Key: value`."""

import re
from typing import NamedTuple

from hidratador.core.decoration import is_item, without_emoji

NAMES = r"objective|acceptance|scope|budget|depend|blocked|priority|context"
NO_HEADING = 7  # the level of a bold line or a key: below every heading

_LABEL = (
    r"(?i)(?:[\s#*_+\u2022-]|[0-9]{1,3}[.)]|\[[ x]\]|<(?:b|strong|h[1-6])>)*+"
    r"(?:(?P<objective>objectives?)|(?P<acceptance>acceptance(?:[ _-]criteri(?:a|on))?)"
    r"|(?P<scope>scopes?)|(?P<budget>(?:token[ _-])?budget)|(?P<priority>priority)"
    r"|(?P<depends_on>depends[ _-]?(?:up)?on|blocked[ _-]?by|dependenc(?:y|ies))"
    r"|(?P<context>context))"
)
_CLOSERS = r"(?:[\s*_]|</(?:b|strong|h[1-6])>)*+"
_AFTER_NAME = (
    rf"{_CLOSERS}(?:\([^()]{{0,40}}\){_CLOSERS})?"
    r"(?P<colon>[:\uff1a=]|(?<=\s)[-\u2013\u2014](?=\s))?"
)


class Label(NamedTuple):
    field: str
    length: int  # how much of the line comes before the value
    value: str  # the rest of the line
    doubtful: bool  # ordinary text often begins like this, so it needs a readable value


def heading_level(line: str) -> int:
    match = re.match(r" {0,3}(#{1,6})(?:\s|$)", line) if "#" in line[:4] else None
    return len(match[1]) if match else NO_HEADING


def is_bold(line: str) -> bool:
    return re.fullmatch(r"\s*+(?:\*\*[^*]++\*\*|__[^_]++__):?\s*+", without_emoji(line)) is not None


def read_label(line: str, underlined: bool) -> Label | None:
    plain = without_emoji(line)
    name = re.match(_LABEL, plain)
    if name is None or name.lastgroup is None:
        return None
    after = re.compile(_AFTER_NAME).match(plain, name.end())
    assert after is not None
    length, opening = after.end(), plain[: name.start(name.lastgroup)]
    heading = underlined or heading_level(line) < NO_HEADING
    emphasis = re.search(r"(?:\*++|_++|<\w++>)$", opening.rstrip() if "**" in opening else opening)
    still_open = emphasis and not re.search(r"[*_]|</", after[0])
    if still_open and (closer := re.match(r"\s?(?:\*++|_++|</\w++>)", plain[length:])):
        length, still_open = length + closer.end(), False
    value = line[length:].strip()
    if still_open and emphasis:
        value = value.replace(emphasis[0], "", 1).strip()
    if not plain[length:].strip("# \t" if heading else " \t"):
        length, value = len(line), ""
    doubtful = "dependenc" in name[0].lower()
    if not after["colon"] or after["colon"] not in ":\uff1a":
        if not value:
            doubtful = doubtful or not (heading or emphasis) or (is_item(line) and not emphasis)
        elif after["colon"] or (emphasis and not still_open):
            doubtful = doubtful or not (heading or emphasis) or not after["colon"]
        elif name.lastgroup == "depends_on" and re.match(r"#[0-9]|http|\S+#[0-9]", value[:200]):
            doubtful = True
        else:
            return None
    return Label(name.lastgroup, length, value, doubtful)
