"""Shortens text from the middle: a log's first and last lines say the most."""

import re
from collections.abc import Iterator
from itertools import pairwise

_GAP = "\n[… {:,} bytes cut …]\n"
_SHORT_BLOCK = 200  # bytes; a block up to this size is a part of the sentence around it
_LOG_LINES = 15

_BLOCK_START = r"(?m)^[ \t>]*+(?:[-*+] +|[0-9]+[.)] +)?(`{3,}+(?!.*`)|~{3,}+)|<(?i:details|pre)\b"
_PARAGRAPH = r"(?m)(?:^[ \t]*+\S.*+\n?)++"
_PROSE_LINE = r"(?m)^[ \t>]*+(?:(?:[-*+]|[0-9]{1,3}[.)]) |[^\W\d].*[.!?\u3002]$)"
_LOG_MARK = r"[:=/\\_{}\[\]|]"
_LOG_LINE = r"(?m)^(?:    |\t|.*?[0-9:=/\\_{}\[\]|])"


def size(text: str) -> int:
    return len(text.encode())


def cut_middle(text: str, limit: int) -> str:
    """At most `limit` bytes, but never less than the note that says how much is gone."""
    data = text.encode()
    gap = size(_GAP.format(len(data)))
    if len(data) <= max(limit, gap):
        return text
    half = max(limit - gap, 0) // 2
    head = data[:half].decode(errors="ignore")
    tail = data[len(data) - half :].decode(errors="ignore")
    # End on whole lines where that costs little.
    if (line_end := head.rfind("\n")) > len(head) * 0.7:
        head = head[:line_end]
    if 0 <= (line_end := tail.find("\n")) < len(tail) * 0.3:
        tail = tail[line_end + 1 :]
    return (head + _GAP.format(len(data) - size(head) - size(tail)) + tail).strip("\n")


class Cuttable:
    """A text of which some spans may be cut, each to no less than `floor` bytes."""

    def __init__(self, text: str, spans: list[tuple[int, int]], floor: int) -> None:
        edges = [0, *(edge for span in spans for edge in span), len(text)]
        self._parts = [text[start:end] for start, end in pairwise(edges)]
        self._sizes = sorted(map(size, self._parts[1::2]))
        self._floor = floor
        self.most = size(text)
        self._fixed = self.most - sum(self._sizes)
        self.least = self._fixed + sum(min(span, floor) for span in self._sizes)

    def within(self, limit: int) -> str:
        """Short spans stay whole, and the long ones share what is left equally."""
        room, parts = limit - self._fixed, self._parts.copy()
        for whole, span in enumerate(self._sizes):
            share = max(room // (len(self._sizes) - whole), self._floor)
            if span > share:
                parts[1::2] = [cut_middle(part, share) for part in parts[1::2]]
                break
            room -= span
        return "".join(parts)


def bulky_spans(text: str) -> list[tuple[int, int]]:
    """Where a brief has long code blocks, <details> and pasted logs."""
    spans: list[tuple[int, int]] = []
    done = 0
    for start, end in [*_blocks(text), (len(text), len(text))]:
        if start - done > _SHORT_BLOCK:
            spans += _logs(text, done, start)
        if size(text[start:end]) > _SHORT_BLOCK:
            spans.append((start, end))
        done = end
    return spans


def _blocks(text: str) -> Iterator[tuple[int, int]]:
    """Read by eye, not by the parser: a mistake here moves a cut and can hide nothing."""
    position, starts = 0, re.compile(_BLOCK_START)
    while opener := starts.search(text, position):
        find_end = _fence_end if opener[1] else _element_end
        position = find_end(text, opener)
        yield opener.start(), position


def _fence_end(text: str, opener: re.Match[str]) -> int:
    for closer in re.compile(r"(?m)\n[ \t>]*+(`{3,}+|~{3,}+)[ \t]*$").finditer(text, opener.end()):
        if closer[1].startswith(opener[1]):
            return closer.end()
    return len(text)


def _element_end(text: str, opener: re.Match[str]) -> int:
    depth = 0
    for tag in re.compile(rf"(?i)<(/?){opener[0][1:].lower()}\b>?").finditer(text, opener.start()):
        depth += -1 if tag[1] else 1
        if not depth:
            return tag.end()
    return len(text)


def _logs(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    for paragraph in re.compile(_PARAGRAPH).finditer(text, start, end):
        lines = paragraph[0].rstrip("\n")
        if len(lines) > _SHORT_BLOCK and _is_log(lines):
            yield paragraph.start(), paragraph.start() + len(lines)


def _is_log(lines: str) -> bool:
    count = lines.count("\n") + 1
    if count < _LOG_LINES:  # indented code, data with hardly a space, or a log on one line
        dense = len(lines) > 1000 and lines.isascii() and lines.count(" ") < len(lines) / 30
        marks = len(re.findall(_LOG_MARK, lines[:4000]))
        dense = dense or (len(lines) > 1000 and marks > len(lines[:4000]) / 20)
        return dense or (lines.startswith(("    ", "\t")) and not re.match(_PROSE_LINE, lines))
    sample = lines[:4000]
    half = sample.count("\n") / 2
    return len(re.findall(_PROSE_LINE, sample)) <= half < len(re.findall(_LOG_LINE, sample))
