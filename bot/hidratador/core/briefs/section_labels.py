"""The line that opens a section of a brief: a heading, a bold line or `Key: value`."""

import re
from typing import NamedTuple

from hidratador.core.briefs.decoration import without_emoji

TITLES = {
    "objective": "Objective",
    "acceptance": "Acceptance",
    "scope": "Scope",
    "budget": "Budget",
    "depends_on": "Depends on",
    "priority": "Priority",
    "base": "Base branch",
    "context": "Context",
}
NO_HEADING = 7  # the level of a bold line or a key: below every heading

_NAMES = r"objective|acceptance|scope|budget|depend|blocked|priority|base|context"
_LONGEST = 100
_CLOSERS = r"(?:[\s*_]|</\w++>)*+"
_LABEL = (
    r"(?i)(?P<opening>(?:[\s#*_+\u2022-]|[0-9]{1,3}[.)]|\[[ x]\]|<(?:b|strong|h[1-6])>)*+)"
    r"(?:(?P<objective>objectives?)|(?P<acceptance>acceptance(?:[ _-]criteri(?:a|on))?)"
    r"|(?P<scope>scopes?)|(?P<budget>(?:token[ _-])?budget)|(?P<priority>priority)"
    r"|(?P<depends_on>depends[ _-]?(?:up)?on|blocked[ _-]?by|dependenc(?:y|ies))"
    r"|(?P<base>base(?:[ _-]?branch)?)|(?P<context>context))(?![^\W_]|_[^\W_])"
    rf"(?P<closing>{_CLOSERS}(?:\([^()]{{0,40}}\){_CLOSERS})?)"
    r"(?:(?P<colon>[:\uff1a])|(?P<dash>=|(?<=\s)[-\u2013\u2014](?=\s)))?"
)
_REMARK = r"(?i)\((?!optional\)|required\)|if any\)).*\)"  # a form's own say nothing


class Label(NamedTuple):
    field: str
    length: int  # how much of the line comes before the value
    value: str  # the rest of the line
    ambiguous: bool  # ordinary text often begins like this, so it needs a readable value
    remark: str = ""  # in brackets, beside its name


def heading_level(line: str) -> int:
    match = re.match(r" {0,3}(#{1,6})(?:\s|$)", line) if "#" in line[:4] else None
    return len(match[1]) if match else NO_HEADING


def read_label(line: str, underlined: bool) -> Label | None:
    if not re.search(_NAMES, line[:_LONGEST].lower()):
        return None
    plain = without_emoji(line)
    match = re.match(_LABEL, plain)
    if match is None:
        return None
    field = next(field for field in TITLES if match[field])
    heading = underlined or heading_level(line) < NO_HEADING
    emphasis = re.search(r"(\*++|_++|<\w++>) *+$", match["opening"][-20:])
    length = match.end()
    value = line[length:].strip()
    closed = bool(re.search(r"[*_]|</", match["closing"]))
    if emphasis and not closed:
        if closer := re.match(r"\s?(?:\*++|_++|</\w++>)", plain[length:]):  # **Key:** value
            length, closed = length + closer.end(), True
            value = line[length:].strip()
        else:  # **Key: value**
            value = "".join(value.rsplit(emphasis[1], 1)).strip()
    if not plain[length:].strip("# \t" if heading else " \t"):
        value = ""
    if match["colon"]:
        ambiguous = False
    elif not value:
        ambiguous = not (heading or emphasis)
    elif match["dash"] or (emphasis and closed):
        ambiguous = not heading
    elif field == "depends_on" and re.match(r"http|\S*#[0-9]", value[:_LONGEST]):
        ambiguous = True  # "Depends on #12"
    else:
        return None
    # A bug report's "Dependencies" are its libraries, and its "Base" may be an image.
    name = match[field].lower()
    remark = "".join(re.findall(_REMARK, line[slice(*match.span("closing"))]))
    return Label(field, length, value, ambiguous or "dependenc" in name or name == "base", remark)
