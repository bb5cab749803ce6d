"""Puts anybody's text into Markdown so that it stays text: no ping, link, command or marker."""

import re

from hidratador.text.markdown import with_fence_closed

_JOINER = "\u2060"  # takes no room, and ends whatever markup the character before it began
_CLOSING_KEYWORD = (
    r"(?i)\b(close[sd]?|fix(e[sd])?|resolve[sd]?)(:\s*+|\s++)"
    r"(?=\S{0,200}?(#|GH-|/issues/)[0-9])"
)
# GitHub counts a fence's length up to 255, and a code span's delimiter up to 80.
_LONGEST_FENCE = 255
_LONGEST_SPAN = 80


def fenced(text: str, info: str = "text") -> str:
    """A code block whose delimiter the text cannot close."""
    ticks, tildes = _longest_run(text, "`"), _longest_run(text, "~")
    mark, run = ("~", tildes) if ticks > max(tildes, 20) else ("`", ticks)
    if run >= _LONGEST_FENCE:  # no fence is long enough, but an indented line closes none
        text, run = re.sub(r"(?:^|(?<=[\r\n]))(?= {0,3}```)", "    ", text), 0
        mark = "`"
    fence = mark * max(3, run + 1)
    return f"{fence}{info}\n{text}\n{fence}"


def inline(text: object) -> str:
    """A code span on one line."""
    line = " ".join(str(text).split()) or " "
    longest = "`" * (_LONGEST_SPAN - 1)
    line = re.sub(f"{longest}(?=`)", f"{longest} ", line) if longest in line else line
    ticks = "`" * (_longest_run(line, "`") + 1)
    padding = " " if "`" in line else ""
    return f"{ticks}{padding}{line}{padding}{ticks}"


def harmless(markdown: str) -> str:
    """Markdown that keeps its lists and emphasis, but pings, loads, hides and closes nothing."""
    inert = re.sub(
        r"@(?=\w)|<(?=[\w/!?])|&(?=#?\w+;)|!(?=\[)|\](?=:)", rf"\g<0>{_JOINER}", markdown
    )
    return with_fence_closed(closing_nothing(inert))


def closing_nothing(text: str) -> str:
    """A squash merge makes a commit of the description, and code fences mean nothing there."""
    return re.sub(_CLOSING_KEYWORD, r"\g<0>issue ", text)


def workflow_string(name: str) -> str:
    """A string in YAML and in a workflow's expressions alike."""
    return "'{}'".format(name.replace("'", "''"))


def _longest_run(text: str, mark: str) -> int:
    return max(map(len, re.findall(f"{mark}+", text))) if mark in text else 0
