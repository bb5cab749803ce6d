"""A brief's lines, and what each is: code, a heading, a section's label or plain text."""

import re

from hidratador.core.briefs.decoration import bare, is_blank, is_item
from hidratador.core.briefs.section_labels import NO_HEADING, Label, heading_level, read_label
from hidratador.core.briefs.task_list import is_no_dependency
from hidratador.core.briefs.values import read_line
from hidratador.text.quoted_lines import quoted_lines

TEXT_FIELDS = ("objective", "acceptance", "context")
VERBATIM = "verbatim"  # a fence of this kind holds a section's exact text


class Outline:
    def __init__(self, text: str, repo: str) -> None:
        self.repo = repo
        self.lines = text.split("\n")
        self.quoted, self.fences = quoted_lines(text)

    def is_text(self, row: int) -> bool:
        return row not in self.quoted and bool(self.lines[row].strip())

    def next_filled(self, row: int) -> int:
        """The first row from `row` on that is not blank; past the last, if there is none."""
        while row < len(self.lines) and not self.lines[row].strip():
            row += 1
        return row

    def below(self, row: int) -> int:
        """The row after a label and its underline."""
        return row + 1 + self._is_underlined(row)

    def level(self, row: int) -> int:
        if not self.is_text(row):
            return NO_HEADING
        if self._is_underlined(row) and (row == 0 or not self.lines[row - 1].strip()):
            return 1 if "=" in self.lines[row + 1] else 2
        return heading_level(self.lines[row])

    def label(self, row: int, within: str = "objective") -> Label | None:
        """The label on a row that stands in the field `within`, if it is one.

        Among acceptance criteria, `- Priority: is shown first` is one more criterion.
        """
        line = self.lines[row]
        label = None if row in self.quoted else read_label(line, self._is_underlined(row))
        if label is None:
            return None
        in_list = within != "objective" and is_item(line)
        if not (label.ambiguous or in_list):
            return label
        if label.field in TEXT_FIELDS:
            return None if is_item(line) or label.value[:1].islower() else label
        return label if self._has_clear_value(row, label) else None

    def verbatim(self, row: int) -> int | None:
        """The first row of a closed verbatim fence, if one comes next from `row` on."""
        row = self.next_filled(row)
        if row not in self.fences or self.lines[row].lstrip("`~") != VERBATIM:
            return None
        return row if self.lines[self.fences[row] - 1] + VERBATIM == self.lines[row] else None

    def _is_underlined(self, row: int) -> bool:
        rule = self.lines[row + 1].rstrip() if row + 1 < len(self.lines) else ""
        if rule[:2] not in ("==", "--") or rule.strip(rule[0]):
            return False
        line = self.lines[row]
        return not (is_item(line) or heading_level(line) < NO_HEADING or ": " in line.rstrip())

    def _has_clear_value(self, row: int, label: Label) -> bool:
        first = self.next_filled(self.below(row))
        value = label.value or "".join(self.lines[first : first + 1])
        if is_blank(value):
            return self.level(row) < NO_HEADING
        values, plain = read_line(label.field, bare(value), self.repo)
        if label.field == "depends_on":
            return is_no_dependency(bare(value)) or (bool(values) and (plain or "#" in value))
        if label.field == "base":
            return bool(values) and (plain or "/" in value or "`" in value)
        return bool(values) and plain and (label.field != "scope" or is_distinct(value))


def is_distinct(line: str) -> bool:
    """Whether a line holds more than words, any of which might pass for a plain name."""
    return re.search(r"[/\\#`0-9]|\.\w", line) is not None
