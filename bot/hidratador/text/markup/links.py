"""The grammar of links, as GitHub reads it. It is laxer than CommonMark about parentheses."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from markdown_it.common.utils import normalizeReference

from hidratador.text.markup.edits import Meter

LABEL = re.compile(r"\[((?:[^\\\[\]]|\\.){0,1000}+)\]", re.DOTALL)
_TITLE = r"""(?:"(?:\\"|[^"])*"|'(?:\\'|[^'])*'|\((?:\\[()]|[^()])*\))"""
_SPACES = re.compile(r"[ \t\n]*+")
_ANGLED = re.compile(r"<(?:[^<>\n\\]|\\.)*+>", re.DOTALL)
_IN_DESTINATION = re.compile(r"\\[()\\]|[() \t\n]")
_LINK_END = re.compile(rf"(?:[ \t\n]++{_TITLE})?[ \t\n]*+\)")
_DEFINITION_END = re.compile(rf"(?:[ \t\n]++{_TITLE})?[ \t]*+(?=\n|\Z)")
_DEEPEST_PARENTHESES = 32


class Definition(NamedTuple):
    label: str
    url: str
    start: int
    end: int


def definitions(text: str, position: int, limit: int, meter: Meter) -> Iterator[Definition]:
    """Each `[label]: destination "title"` with which a paragraph begins."""
    while (label := LABEL.match(text, position, limit)) and label[1].strip(" \t\n"):
        if not text.startswith(":", label.end(), limit):
            return
        target = _target(text, label.end() + 1, limit, _DEFINITION_END, meter)
        if not target or not target[0]:
            return
        yield Definition(normalizeReference(label[1]), target[0], position, target[1])
        position = skip_spaces(text, target[1], limit)


def written_target(text: str, position: int, limit: int, meter: Meter) -> tuple[str, int] | None:
    """The destination in `(destination "title")`, and where that ends."""
    if not text.startswith("(", position, limit):
        return None
    return _target(text, position + 1, limit, _LINK_END, meter)


def skip_spaces(text: str, position: int, limit: int) -> int:
    spaces = _SPACES.match(text, position, limit)
    return spaces.end() if spaces else position


def _target(
    text: str, position: int, limit: int, ending: re.Pattern[str], meter: Meter
) -> tuple[str, int] | None:
    meter.spend(4)
    start = skip_spaces(text, position, limit)
    end = _destination_end(text, start, limit, meter)
    if end is not None and (rest := ending.match(text, end, limit)):
        return text[start:end], rest.end()
    meter.spend((limit - start) // 100)  # the search for a title's end may have gone that far
    return None


def _destination_end(text: str, start: int, limit: int, meter: Meter) -> int | None:
    if text.startswith("<", start, limit):
        angled = _ANGLED.match(text, start, limit)
        return angled.end() if angled else None
    depth = 0
    for mark in _IN_DESTINATION.finditer(text, start, limit):
        meter.spend()
        depth += (mark[0] == "(") - (mark[0] == ")")
        if depth < 0 or mark[0].isspace():
            return mark.start()
        if depth > _DEEPEST_PARENTHESES:
            return None
    return limit
