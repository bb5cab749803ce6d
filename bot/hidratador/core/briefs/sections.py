"""Cuts a brief's text into sections. Every character falls in exactly one."""

import re
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from hidratador.core.briefs.decoration import bare, is_bold, is_item, is_rule
from hidratador.core.briefs.outline import TEXT_FIELDS, Outline, is_distinct
from hidratador.core.briefs.section_labels import NO_HEADING, Label, heading_level
from hidratador.core.briefs.task_list import is_no_dependency
from hidratador.core.briefs.values import read_line


class Section(NamedTuple):
    """`text[start:body]` is the label, empty for text that stands under none of its own."""

    field: str
    start: int
    body: int
    end: int
    value: str
    remark: str = ""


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
        content = _trimmed(value) if fence is None else "\n".join(lines[fence + 1 : last - 1])
        found.append(
            Section(field, start, body, offsets[last], content, label.remark if label else "")
        )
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


def section_end(outline: Outline, row: int, label: Label) -> int | None:
    """The row after the section's last, or None if it runs on until something else begins."""
    if label.field not in TEXT_FIELDS:
        return _Value(outline, row, label).end()
    if not label.value and (fence := outline.verbatim(outline.below(row))) is not None:
        return outline.fences[fence]
    if outline.level(row) < NO_HEADING or not (label.value or is_item(outline.lines[row])):
        return None
    return _end_of_paragraph(outline, row, label)


def _end_of_paragraph(outline: Outline, first: int, label: Label) -> int:
    """`Key: text` takes its paragraph, and the lists and code that follow it."""
    listed, end = is_item(outline.lines[first]), first + 1
    while (row := outline.next_filled(end)) < len(outline.lines):
        line = outline.lines[row]
        indented = line[0].isspace()
        if outline.level(row) < NO_HEADING or outline.label(row, label.field):
            break
        if outline.is_text(row) and (is_bold(line) or is_rule(line)):
            break
        if listed and not indented and (label.value or outline.label(row)):
            break
        if row > end and not (indented or is_item(line) or row in outline.quoted):
            break
        end = row + 1
    return end


class _Value:
    """A scope, budget, priority or dependency takes the lines that go on with it, and no prose."""

    def __init__(self, outline: Outline, first: int, label: Label) -> None:
        self.outline, self.field = outline, label.field
        self.start = outline.below(first)
        self.level = outline.level(first)
        self.inline = bool(label.value)
        self.listed = is_item(outline.lines[first])
        self.titled = self.level < NO_HEADING or is_bold(outline.lines[first])
        self.multipart = self.field == "scope" and self.level < NO_HEADING  # may have several parts
        self.previous = label.value

    def end(self) -> int:
        outline = self.outline
        end = row = self.start
        while (row := outline.next_filled(row)) < len(outline.lines) and not self._stops_at(row):
            after = outline.fences.get(row, row + 1)
            if self._continues(row, adjacent=row == end) if self.previous else self._begins(row):
                end, self.previous = after, outline.lines[row]
            elif not self.multipart:
                break
            row = after
        return end

    def _stops_at(self, row: int) -> bool:
        line = self.outline.lines[row]
        if not self.outline.is_text(row):
            return False
        if self.outline.label(row) or is_rule(line):
            return True
        if self.listed and is_item(line) and not line[0].isspace():
            return True
        if heading_level(line) < NO_HEADING:
            return not (self.multipart and heading_level(line) > self.level)
        if self.outline.level(row) < NO_HEADING or (is_bold(line) and self.level == NO_HEADING):
            is_value = bool(read_line(self.field, bare(line), self.outline.repo).values)
            return not (is_value and (is_distinct(line) or self.field == "priority"))
        return False

    def _begins(self, row: int) -> bool:
        """A bare `Budget:` may have been left empty, with other text after it."""
        line = self.outline.lines[row]
        if self.titled or is_item(line) or row in self.outline.fences or len(line.split()) == 1:
            return True
        if read_line(self.field, bare(line), self.outline.repo).values:
            return True
        return row == self.start and not re.match(r"[\w *]{1,40}:", line)

    def _continues(self, row: int, adjacent: bool) -> bool:
        line, repo = self.outline.lines[row], self.outline.repo
        announced = self.previous.rstrip().endswith((",", ":"))
        if row in self.outline.fences:
            return announced or self.multipart
        values, plain = read_line(self.field, bare(line), repo)
        if self.field == "base":
            return False
        if self.field == "depends_on" and is_no_dependency(bare(line)):
            return True
        if self.field in ("budget", "priority"):
            checkboxes = "]" in line[:8] and "]" in self.previous[:8]
            return not self.inline and (checkboxes or (bool(values) and plain))
        if is_item(line) and (announced or not self.inline):
            return True
        if adjacent and (announced or (self.field == "depends_on" and line.startswith("#"))):
            return True
        if not values:
            return False
        content = bare(line)
        if self.inline:
            return plain and is_distinct(content) and (adjacent or is_item(line))
        if plain:
            return is_distinct(content) or adjacent or content.islower()
        return is_distinct(content if adjacent or self.multipart else content.split()[0])
