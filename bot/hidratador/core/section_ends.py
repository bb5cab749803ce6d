"""Where a section ends, when that is before the next heading or label."""

import re

from hidratador.core.briefs.decoration import bare, is_bold, is_item, is_rule
from hidratador.core.briefs.section_labels import NO_HEADING, Label, heading_level
from hidratador.core.briefs.values import read_line
from hidratador.core.outline import TEXT_FIELDS, Outline, is_distinct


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
        self.roomy = self.field == "scope" and self.level < NO_HEADING  # may have several parts
        self.previous = label.value

    def end(self) -> int:
        outline = self.outline
        end = row = self.start
        while (row := outline.next_filled(row)) < len(outline.lines) and not self._stops_at(row):
            after = outline.fences.get(row, row + 1)
            if self._continues(row, adjacent=row == end) if self.previous else self._begins(row):
                end, self.previous = after, outline.lines[row]
            elif not self.roomy:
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
            return not (self.roomy and heading_level(line) > self.level)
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
            return announced or self.roomy
        values, plain = read_line(self.field, bare(line), repo)
        if self.field in ("budget", "priority"):
            checkboxes = "]" in line[:8] and "]" in self.previous[:8]
            return not self.inline and (checkboxes or (bool(values) and plain))
        if is_item(line) and (announced or not self.inline):
            return True
        if adjacent and (announced or (self.field == "depends_on" and line.startswith("#"))):
            return True
        if not values:
            return False
        said = bare(line)
        if self.inline:
            return plain and is_distinct(said) and (adjacent or is_item(line))
        if plain:
            return is_distinct(said) or adjacent or said.islower()
        return is_distinct(said if adjacent or self.roomy else said.split()[0])
