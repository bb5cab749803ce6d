"""Cuts a brief's text into sections. Every character falls in exactly one."""

import re
from itertools import accumulate
from typing import NamedTuple

from hidratador.core.decoration import bare, entries, is_item, is_rule
from hidratador.core.markdown import blocks
from hidratador.core.section_labels import (
    NAMES,
    NO_HEADING,
    Label,
    heading_level,
    is_bold,
    read_label,
)
from hidratador.core.values import read_line

TEXT_FIELDS = ("objective", "acceptance", "context")
VERBATIM = "verbatim"  # a fence of this kind holds a section's exact text

# Code and quotes begin in one of these ways. Without any, the parser need not even load.
_MAY_QUOTE = r"(?m)^(?:[-*+.)0-9]| (?!   ))*+(?:```|~~~|[><\t]|    )"


class Section(NamedTuple):
    """`text[start:body]` is the label, empty for text that stands under none of its own."""

    field: str
    start: int
    body: int
    end: int
    value: str


def sections(text: str, repo: str) -> list[Section]:
    """`text` has Unix line ends and nothing hidden."""
    if not re.search(NAMES, text.lower()):
        return [Section("objective", 0, 0, len(text), _trimmed(text))]
    return _Outline(text, repo).sections()


class _Outline:
    def __init__(self, text: str, repo: str) -> None:
        self.text, self.repo = text, repo
        self.lines = text.split("\n")
        self.offsets = [0, *accumulate(len(line) + 1 for line in self.lines)]
        self.offsets[-1] = len(text)
        self.quoted: set[int] = set()  # the lines of code and quotes
        self.fences: dict[int, int] = {}  # the first line of each, and the line after its last
        if re.search(_MAY_QUOTE, text):
            self._find_quoted()

    def _find_quoted(self) -> None:
        for token in blocks(self.text):
            html = token.type == "html_block" and re.search(
                r"(?i)<(?:pre|code|blockquote)\b", token.content
            )
            if token.map and (html or token.type in ("fence", "code_block", "blockquote_open")):
                self.quoted.update(range(*token.map))
                if token.type == "fence":
                    self.fences[token.map[0]] = token.map[1]

    def sections(self) -> list[Section]:
        found: list[Section] = []
        field, level = "objective", 0  # the section that loose text belongs to
        opened = row = 0  # where that text begins, and the line in hand
        heading: Label | None = None  # its label, while no other section has interrupted it

        def close() -> None:
            if row > opened:
                found.append(self._section(field, opened, row, heading))

        while row < len(self.lines):
            if not self._is_text(row):
                row += 1
                continue
            label = self._label(row, strict=field != "objective")
            if label is None:
                if field != "objective" and self._leaves(row, level, opened):
                    close()
                    field, level, opened, heading = "objective", 0, row, None
                row += 1
                continue
            close()
            end = self._end(row, label)
            if end is None:
                field, level, opened, heading = label.field, self._level(row), row, label
                row = self._after_label(row)
                continue
            found.append(self._section(label.field, row, end, label))
            if level == NO_HEADING or self._level(row) < NO_HEADING or not label.value:
                field, level = "objective", 0
            opened, row, heading = end, end, None
        close()
        return found

    def _section(self, field: str, first: int, last: int, label: Label | None) -> Section:
        start, end = self.offsets[first], self.offsets[last]
        if label is None:
            return Section(field, start, start, end, _trimmed(self.text[start:end]))
        below = min(self._after_label(first), last)
        value = self.text[self.offsets[below] : end]
        if label.value:
            return Section(
                field, start, start + label.length, end, _trimmed(f"{label.value}\n{value}")
            )
        fence = self._verbatim(below) if field in TEXT_FIELDS else None
        value = _trimmed(value) if fence is None else "\n".join(self.lines[fence + 1 : last - 1])
        body = self.offsets[below - 1] + len(self.lines[below - 1])
        return Section(field, start, body, end, value)

    def _is_text(self, row: int) -> bool:
        return row not in self.quoted and bool(self.lines[row].strip())

    def _is_underlined(self, row: int) -> bool:
        below = self.lines[row + 1].strip() if row + 1 < len(self.lines) else ""
        return len(below) > 1 and not below.strip(below[0]) and below[0] in "=-"

    def _after_label(self, row: int) -> int:
        return row + 1 + self._is_underlined(row)

    def _level(self, row: int) -> int:
        line = self.lines[row]
        level = heading_level(line)
        alone = row == 0 or not self.lines[row - 1].strip()
        if level == NO_HEADING and alone and self._is_underlined(row) and not is_item(line):
            return 1 if "=" in self.lines[row + 1] else 2
        return level

    def _label(self, row: int, strict: bool = False) -> Label | None:
        """Under `strict`, a bullet such as `- Priority: is shown` is one more item of its list."""
        line = self.lines[row]
        label = read_label(line, self._is_underlined(row))
        if label is None:
            return None
        in_list = strict and is_item(line) and not self._follows_key(row)
        if not (label.doubtful or in_list):
            return label
        if label.field in TEXT_FIELDS:
            return None if in_list or label.value or is_item(line) else label
        below = self._next_filled(self._after_label(row))
        value = label.value or "".join(self.lines[below : below + 1])
        reading = read_line(label.field, bare(value), self.repo)
        certain = reading.plain or (label.field == "depends_on" and "#" in value)
        empty_answer = not entries(value) and self._level(row) < NO_HEADING
        return label if (reading.values and certain) or empty_answer else None

    def _follows_key(self, row: int) -> bool:
        return "**" in self.lines[row][:8]

    def _leaves(self, row: int, level: int, opened: int) -> bool:
        """Whether an unknown heading ends the section; a deeper one is part of it."""
        if level < NO_HEADING:
            return self._level(row) <= level
        if self._level(row) < NO_HEADING:
            return True
        return is_bold(self.lines[row]) and row > self._next_filled(opened + 1)

    def _next_filled(self, row: int) -> int:
        while row < len(self.lines) and not self.lines[row].strip():
            row += 1
        return row

    def _verbatim(self, row: int) -> int | None:
        """The first line of a closed verbatim fence, if one comes next."""
        row = self._next_filled(row)
        if row not in self.fences or self.lines[row].lstrip("`~") != VERBATIM:
            return None
        closed = self.lines[self.fences[row] - 1] + VERBATIM == self.lines[row]
        return row if closed else None

    def _end(self, row: int, label: Label) -> int | None:
        """The line after a section's last, or None if it runs on until something else begins."""
        if label.field not in TEXT_FIELDS:
            return self._end_of_value(row, label)
        if not label.value and (fence := self._verbatim(self._after_label(row))) is not None:
            return self.fences[fence]
        if self._level(row) < NO_HEADING or not (label.value or is_item(self.lines[row])):
            return None
        return self._end_of_paragraph(row, label)

    def _begins_something(self, row: int) -> bool:
        if not self._is_text(row):
            return False
        line = self.lines[row]
        return heading_level(line) < NO_HEADING or self._label(row, strict=True) is not None

    def _end_of_paragraph(self, row: int, label: Label) -> int:
        """`Key: text` takes its paragraph, and the lists and code that follow it."""
        listed, end = is_item(self.lines[row]), row + 1
        while (below := self._next_filled(end)) < len(self.lines):
            line = self.lines[below]
            if self._begins_something(below) or (self._is_text(below) and is_bold(line)):
                break
            if listed and not line[0].isspace() and (label.value or self._label(below)):
                break
            if below > end and not (line[0].isspace() or is_item(line) or below in self.quoted):
                break
            end = below + 1
        return end

    def _end_of_value(self, row: int, label: Label) -> int:
        """A value takes the lines that go on with it. Prose after it is not the value."""
        end = row = self._after_label(first := row)
        level = self._level(first)
        previous = label.value
        while (row := self._next_filled(row)) < len(self.lines):
            line = self.lines[row]
            if self._is_text(row) and self._interrupts(row, first, level, label.field):
                break
            if not previous or self._continues(row, previous, row == end, label, level):
                row = end = self.fences.get(row, row + 1)
                previous = line
            elif label.field == "scope" and level < NO_HEADING:
                row = self.fences.get(row, row + 1)  # under a heading, more paths may come
            else:
                break
        return end

    def _interrupts(self, row: int, first: int, level: int, field: str) -> bool:
        line = self.lines[row]
        if self._label(row) or is_rule(line):
            return True
        if heading_level(line) < NO_HEADING:
            return heading_level(line) <= level or field != "scope"
        if is_item(self.lines[first]) and is_item(line) and not line[0].isspace():
            return True
        titled = self._level(row) < NO_HEADING or (level == NO_HEADING and is_bold(line))
        reading = read_line(field, bare(line), self.repo) if titled else None
        return reading is not None and not (
            reading.values and re.search(r"(?i)[0-9/.]|high|low|medium|critical", line)
        )

    def _continues(self, row: int, previous: str, adjacent: bool, label: Label, level: int) -> bool:
        line, field = self.lines[row], label.field
        if row in self.fences:
            return previous.endswith(":") or (field == "scope" and level < NO_HEADING)
        values, plain = read_line(field, bare(line), self.repo)
        if field in ("budget", "priority"):
            boxes = "]" in line[:8] and "]" in previous[:8]
            return not label.value and (boxes or (bool(values) and plain))
        if previous.rstrip().endswith((",", ":")) and (adjacent or is_item(line)):
            return True
        if not label.value and is_item(line) and (is_item(previous) or adjacent):
            return True
        if not values:
            return False
        distinct = re.search(r"[/\\#`0-9]|\.\w", line) is not None  # more than a lone word
        if plain:
            wordlike = adjacent or line.islower() or is_item(line)
            return distinct or (not label.value and wordlike)
        if field == "scope" and level < NO_HEADING:
            return distinct
        starts_with_value = read_line(field, bare(line).split()[0], self.repo).values
        return (
            not label.value and distinct and (adjacent or bool(starts_with_value and is_item(line)))
        )


def _trimmed(text: str) -> str:
    """Without the blank lines around it, a rule that closes it, or a form's empty answer."""
    lines = text.rstrip().split("\n")
    if is_rule(lines[-1]) and (len(lines) == 1 or not lines[-2].strip()):
        lines.pop()
    first = next((row for row, line in enumerate(lines) if line.strip()), len(lines))
    text = "\n".join(lines[first:]).rstrip()
    return "" if text.strip().lower() == "_no response_" else text
