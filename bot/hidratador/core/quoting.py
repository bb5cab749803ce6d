"""Puts anybody's text into Markdown so that it stays text: no ping, link, command or marker."""

import re


def fenced(text: str, info: str = "text") -> str:
    """A code block whose delimiter the text cannot close."""
    runs = {mark: _longest_run(text, mark) for mark in "`~"}
    mark = "~" if runs["`"] > max(runs["~"], 20) else "`"
    fence = mark * max(3, runs[mark] + 1)
    return f"{fence}{info}\n{text}\n{fence}"


def inline(text: object) -> str:
    """A code span on one line."""
    line = " ".join(str(text).split()) or " "
    ticks = "`" * (_longest_run(line, "`") + 1)
    padding = " " if "`" in line else ""
    return f"{ticks}{padding}{line}{padding}{ticks}"


def _longest_run(text: str, mark: str) -> int:
    return max(map(len, re.findall(f"{mark}+", text)), default=0)
