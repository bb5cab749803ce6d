"""Formulas and diagrams, which GitHub draws instead of printing."""

import re

from hidratador.text.markup.edits import Edits

FORMULA = re.compile(r"\$\$[^$]++\$\$|\$(?=\S)[^$\n]++(?<=\S)\$(?!\w)")
_HIDING_COMMAND = re.compile(
    r"\\(?:[hv]?phantom|(?:text)?color|(?:math)?[lrc]lap|smash|style|class|cssId|href|bbox|toggle"
    r"|(?:text|math)tip|unicode|[gex]?def|let|(?:re)?new(?:command|environment)"
    r"|DeclareMathOperator|label|m?kern|[hm]s(?:kip|pace)|raise|lower|[Tt]iny|mmlToken)(?![A-Za-z])"
)
_TEX_COMMENT = re.compile(r"(?<!\\)%[^\n$]+")
_MERMAID_COMMENT = re.compile(r"%%.*|\bacc(?:Title|Descr)[ \t]*(?::.*|\{[^}]*\}?)")


def read_formula(start: int, end: int, edits: Edits) -> None:
    if _HIDING_COMMAND.search(edits.source, start, end):
        edits.remove(start, end)
    for comment in _TEX_COMMENT.finditer(edits.source, start, end):
        edits.remove(*comment.span())


def read_diagram(start: int, end: int, edits: Edits) -> None:
    for comment in _MERMAID_COMMENT.finditer(edits.source, start, end):
        edits.remove(*comment.span())
