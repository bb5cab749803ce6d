"""Shortens the output of a build or a test run to what explains its failure."""

import re

from hidratador.text.markdown import unix_lines

_GAP = "[… {:,} lines cut …]"
_GAP_BYTES = 30
_LONGEST_LINE = 400  # characters
_BEFORE, _AFTER = 3, 12  # lines around an error
_ESCAPE = r"\x1b(?:\[[0-9;?]*[A-Za-z]|\][^\x07\n]*\x07)"
_TIMESTAMP = r"(?m)^\ufeff?[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9:.]+Z ?"  # Actions puts one on every line
# How compilers, test runners and installers begin the report of what went wrong.
_ERROR = (
    r"^\s*+(?:##\[error\](?!Process completed)|(?:--- )?FAIL(?:ED|URE)?\b|Traceback \(most"
    r"|(?:fatal |npm )?(?:error|ERROR|Error|ERR!)(?:\[\w+\])?[: ]"
    r"|panic:|fatal:|not ok |[\u25cf\u00d7\u2716\u2717] "
    r"|[\w.]*(?:Error|Exception)\b[:\s]|_{3,} .+ _{3,}$|\S+:[0-9]+:[0-9]+: (?!warning|note))"
    r"|^E[: ] | panicked at |[:)\]-] (?:fatal )?error(?: TS[0-9]+)?:|\bERR_\w+"
)
_POSSIBLE_ERROR = (
    r"(?i)^\S+:[0-9]+: |\b(?:errors?|failed|failures?|fatal|denied|not found|cannot|timed out)\b"
)


def plain_log(text: str) -> str:
    """As a person saw it: no colours, no timestamps, and a redrawn line only in its last state."""
    text = re.sub(_TIMESTAMP, "", re.sub(_ESCAPE, "", text).replace("\r\n", "\n"))
    if "\r" in text:
        text = "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n"))
    return unix_lines(text).strip("\n")


def cut_log(text: str, limit: int) -> str:
    """At most `limit` bytes: the first error, other errors' lines, the end, then whatever fits."""
    if len(text.encode()) <= limit:
        return text
    lines = [_short(line) for line in text.split("\n")]
    end = max((n for n in range(len(lines)) if lines[n].startswith("##[error]")), default=None)
    last = len(lines) - 1 if end is None else end  # after that, a CI job only cleans up
    errors = _matching(lines, _ERROR) or _matching(lines[: last + 1], _POSSIBLE_ERROR)[-20:]
    picker = _Picker(lines, last, limit)
    for error in errors[:1]:
        picker.take(_around(error), limit // 3)
    picker.take(errors, limit // 5)
    picker.take(range(last, -1, -1), limit // 4)
    for error in errors[:200]:
        picker.take(_around(error), limit // 6)
    picker.take(range(last, -1, -1), limit)
    return picker.text()


class _Picker:
    def __init__(self, lines: list[str], last: int, limit: int) -> None:
        self._last = last
        self._lines, self._room, self._taken = lines, limit - _GAP_BYTES, set[int]()

    def take(self, wanted: "range | list[int]", most: int) -> None:
        """Takes lines in this order, until `most` bytes or the room is used up."""
        for number in wanted:
            if number in self._taken or not 0 <= number <= self._last:
                continue
            apart = self._taken.isdisjoint((number - 1, number + 1))
            cost = len(self._lines[number].encode()) + 1 + (_GAP_BYTES if apart else 0)
            if cost > self._room or most <= 0:
                return
            self._taken.add(number)
            self._room, most = self._room - cost, most - cost

    def text(self) -> str:
        shown, previous = [], -1
        for number in [*sorted(self._taken), len(self._lines)]:
            if number > previous + 1:
                shown.append(_GAP.format(number - previous - 1))
            shown += self._lines[number : number + 1]
            previous = number
        return "\n".join(shown)


def _matching(lines: list[str], pattern: str) -> list[int]:
    search = re.compile(pattern).search
    return [number for number, line in enumerate(lines) if search(line)]


def _around(error: int) -> list[int]:
    """Go prints the cause on the line before."""
    after = range(error + 1, error + _AFTER + 1)
    return [error, error - 1, *after, *range(error - 2, error - _BEFORE - 1, -1)]


def _short(line: str) -> str:
    half = _LONGEST_LINE // 2
    return line if len(line) <= _LONGEST_LINE else f"{line[:half]} […] {line[-half:]}"
