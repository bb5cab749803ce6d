"""What people put around a value or a section's name: bullets, checkboxes, emoji, fences."""

import re
from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T")

BULLET = r"[ \t]*+(?:[-*+]|[0-9]{1,9}[.)])[ \t]++(?=\S)|[ \t]*+[\u2022\u25e6\u2023]"
_MARKERS = rf"(?:{BULLET}|\s*+(?:\[[ xX]?\]|[\u2013\u2014]|#{{1,6}})(?:\s++|$))*+"
_FENCE = r"\s*+(?:`{3,}+[^`]*+|~{3,}+.*+)"
_NOTHING = (
    r"(?i)[\s*_`(]*+(?:no response|none|n/a|n\.a|na|nil|null|nothing|no(?=\W*+$)|empty"
    r"|not applicable|no (?:dependencies|blockers))(?: yet| so far| known)?[*_`)]*+"
    r"(?:[.!]?[*_]*+\s*+$|[.,;:]\s|\s++[-\u2013\u2014(])"
)


class Reading(NamedTuple, Generic[T]):
    """What one line says. It is `plain` if it says nothing besides."""

    values: list[T]
    plain: bool


def entries(text: str) -> list[str]:
    """The lines of a value that say something, each without its decoration."""
    lines = map(bare, text.splitlines())
    return [line for line in lines if line and not re.match(_NOTHING, line)]


def is_blank(text: str) -> bool:
    """Whether a value is empty, or says that it is: `none`, `n/a`, `-`, `_No response_`."""
    return not entries(text)


def bare(line: str) -> str:
    """One line without its decoration; "" for a fence's edge, a rule or a lone dash."""
    if line[:1].isalpha() and line.isascii() and not re.search("[~<:]", line):
        return line.rstrip()
    if is_rule(line) or re.fullmatch(_FENCE, line):
        return ""
    if "~~" in line:
        line = re.sub(r"~~[^~]++~~", " ", line)
    if "<" in line:
        line = re.sub(r"(?i)</?(?:br|b|strong|i|em|p|ul|li|code)\s*+/?>", " ", line)
    line = re.sub(_MARKERS, "", without_emoji(line), count=1).strip()
    return line if line.strip("-\u2013\u2014") else ""


def is_rule(line: str) -> bool:
    marks = "".join(line.split())
    return len(marks) > 2 and marks[0] in "-*_" and not marks.strip(marks[0])


def is_bold(line: str) -> bool:
    """Whether the whole line is bold, as a heading would be."""
    if "**" not in line and "__" not in line:
        return False
    bold = r"\s*+(?:\*\*[^*]++\*\*|__[^_]++__):?\s*+"
    return re.fullmatch(bold, without_emoji(line)) is not None


def is_item(line: str) -> bool:
    return re.match(BULLET, line) is not None


def without_emoji(line: str) -> str:
    """Blanks out emoji, except in code spans. Every other character keeps its place."""
    if ":" in line:
        line = re.sub(r"(?<![^\s*]):[a-z0-9_+-]{2,40}+:(?![^\s*])", lambda m: " " * len(m[0]), line)
    if line.isascii():
        return line
    from unicodedata import category

    def blank(match: re.Match[str]) -> str:
        if match[1]:
            return match[1]
        if len(match[0]) > 1:
            return " " * len(match[0])
        return " " if category(match[0]) in ("So", "Sk", "Cn", "Zs") else match[0]

    return re.sub(r"(`[^`]*+`)|.[\ufe0e\ufe0f][\u20e3\u200d]?|\W\u200d|[^\w\0-\x7f]", blank, line)


def split_remark(line: str) -> tuple[str, str]:
    """`#12 (the schema)` and `#12 - the schema` as a value and what is said about it."""
    parts = re.split(
        r"(`[^`]*+`)|((?<!\S)\([^()]*+\)(?!/))|((?: --?| #| //|:)\s.*| ?\u2014.*| \u2013.*)", line
    )
    pieces = [part or "" for part in parts]
    value = "".join(part for index, part in enumerate(pieces) if index % 4 < 2)
    remark = " ".join(part for index, part in enumerate(pieces) if index % 4 > 1 and part)
    return value.strip(), remark


def excerpt(text: str) -> str:
    """A value as a message quotes it."""
    line = " ".join(text.split())
    return f'"{line[:100]}…"' if len(line) > 100 else f'"{line}"'
