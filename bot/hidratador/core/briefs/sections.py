"""Cuts a brief's text into sections. Every character falls in exactly one."""

import re
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from hidratador.core.briefs.decoration import is_bold, is_item, is_rule
from hidratador.core.briefs.section_labels import NO_HEADING, Label
from hidratador.core.outline import TEXT_FIELDS, Outline
from hidratador.core.section_ends import section_end


class Section(NamedTuple):
    """`text[start:body]` is the label, empty for text that stands under none of its own."""

    field: str
    start: int
    body: int
    end: int
    value: str


class _Part(NamedTuple):
    field: str
    first: int
    label: Label | None = None


def sections(text: str, repo: str) -> list[Section]:
    """`text` has Unix line ends and nothing hidden."""
    outline = Outline(text, repo)
    lines = outline.lines
    offsets = [0, *accumulate(len(line) + 1 for line in lines[:-1]), len(text)]
    parts = list(_parts(outline))
    ends = [*(part.first for part in parts[1:]), len(lines)]
    found = []
    for (field, first, label), last in zip(parts, ends, strict=True):
        if first == last:
            continue
        start = body = offsets[first]
        below = outline.below(first) if label else first
        value = lines[below:last]
        fence = None
        if label and is_item(lines[first]):
            from textwrap import dedent

            value = dedent("\n".join(value)).split("\n")
        if label and label.value:
            body, value = start + label.length, [label.value, *value]
        elif label:
            body = offsets[below - 1] + len(lines[below - 1])
            fence = outline.verbatim(below) if field in TEXT_FIELDS else None
        said = _trimmed(value) if fence is None else "\n".join(lines[fence + 1 : last - 1])
        found.append(Section(field, start, body, offsets[last], said))
    return found


def _parts(outline: Outline) -> Iterator[_Part]:
    """Where each section begins. One ends where the next begins."""
    field, level = "objective", 0  # the section that loose text belongs to
    row = opening = 0
    yield _Part(field, row)
    while row < len(outline.lines):
        label = outline.label(row, field)
        if label is None:
            if field != "objective" and _leaves(outline, row, level, opening):
                field, level = "objective", 0
                yield _Part(field, row)
            row += 1
            continue
        yield _Part(label.field, row, label)
        end = section_end(outline, row, label)
        if end is None:
            field, level = label.field, outline.level(row)
            row = opening = outline.next_filled(outline.below(row))
            continue
        # Only a heading's section goes on after a `Key: value` inside it.
        if level == NO_HEADING or outline.level(row) < NO_HEADING or not label.value:
            field, level = "objective", 0
        row = end
        yield _Part(field, row)


def _leaves(outline: Outline, row: int, level: int, opening: int) -> bool:
    """Whether an unknown heading ends a section of `level`; a deeper one is part of it."""
    if outline.level(row) < NO_HEADING:
        return outline.level(row) <= level
    bold = level == NO_HEADING and outline.is_text(row) and is_bold(outline.lines[row])
    return bold and row > opening


def _trimmed(lines: list[str]) -> str:
    """Without the blank lines and rules that set it off, or a form's empty answer."""
    filled = [row for row, line in enumerate(lines) if line.strip()]
    if filled and is_rule(lines[filled[0]]):
        del filled[0]
    if filled and is_rule(lines[filled[-1]]) and filled[-1] - 1 not in filled[-2:]:
        del filled[-1]  # directly under text, it would be a heading's underline
    text = "\n".join(lines[filled[0] : filled[-1] + 1]).rstrip() if filled else ""
    return "" if re.fullmatch(r"(?i)\s*+[_*]no response[_*]", text) else text
