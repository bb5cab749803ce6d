"""markdown-it's block tokens, as GitHub would find them and within a limit on the work.

GitHub has footnotes, and it finds tables and link definitions inside a paragraph where
markdown-it looks for them first. Text could hide in that difference, so two rules are ours.
"""

import re
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.common.html_re import HTML_OPEN_CLOSE_TAG_RE
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token

from hidratador.text.markdown import new_parser
from hidratador.text.markup.edits import Meter, TooIntricate
from hidratador.text.markup.links import definitions

PIPE = re.compile(r"\|(?<!\\\|)")
_FOOTNOTE = re.compile(r"\[\^([^\] \t]{1,999})\]:[ \t]*")
_UNDERLINE = re.compile(r"(?:-++|=++)[ \t]*")
_DELIMITER_ROW = re.compile(r"\|?[ \t]*+:?-++:?[ \t]*+(?:\|[ \t]*+:?-++:?[ \t]*+)*+\|?[ \t]*")
_BLOCK_MARKS = frozenset("`~>-*_+<#[0123456789")
_DEEPEST = 40


class _MeteredTokens(list[Token]):
    def __init__(self, meter: Meter) -> None:
        self._meter = meter

    def append(self, token: Token) -> None:
        self._meter.spend(2)
        super().append(token)


def parse(text: str, meter: Meter) -> list[Token]:
    """A `paragraph` or `row` token has `meta["starts"]`: the offset of each of its lines,
    past the marks of the quotes and lists around it.
    """
    meter.spend(text.count("\n") // 3)
    tokens = _MeteredTokens(meter)
    text = re.sub("<!(?=[a-z])", "<\u2800", text)  # on GitHub only a capital opens a block
    _parser().block.parse(text, _parser(), {"meter": meter}, tokens)
    return tokens


@cache
def _parser() -> MarkdownIt:
    parser = new_parser().disable(["table", "reference", "lheading"])
    parser.options["maxNesting"] = 2 * _DEEPEST  # past this, markdown-it skips text in silence
    rules, interrupts = parser.block.ruler, ["paragraph", "blockquote"]
    rules.at("paragraph", _paragraph)
    rules.before("code", "footnote", _footnote, {"alt": interrupts})
    rules.before("footnote", "meter", _meter, {"alt": interrupts})
    return parser


def _meter(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """Matches nothing, and so is asked about every line that may open a block."""
    meter: Meter = state.env["meter"]
    meter.spend(3)
    if state.src[state.bMarks[line] + state.tShift[line]] == ">" and not silent:
        # A quote reads all of its lines, and each quote inside it reads them again.
        gap = state.src.find("\n\n", state.bMarks[line])
        count = state.src.count("\n", state.bMarks[line], gap if gap > 0 else None)
        meter.spend(count // 2)
        # markdown-it takes a `>` that is indented like code for a quote's mark. GitHub does not.
        rest = range(line + 1, min(line + count + 1, end))
        if any(state.is_code_block(row) and _text(state, row)[:1] == ">" for row in rest):
            raise TooIntricate
    if state.level > _DEEPEST:
        raise TooIntricate
    return False


def _footnote(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """`[^label]: text` holds blocks as a list item does, indented by four."""
    opener = _FOOTNOTE.match(state.src, _start(state, line), state.eMarks[line])
    if not opener or state.is_code_block(line):
        return False
    if silent:
        return True
    token = state.push("footnote_open", "", 1)
    token.meta = {"label": opener.span(1)}
    outside = state.bMarks[line], state.tShift[line], state.sCount[line], state.blkIndent
    state.blkIndent += 4
    state.bMarks[line], state.tShift[line], state.sCount[line] = opener.end(), 0, state.blkIndent
    state.md.block.tokenize(state, line, end)
    state.bMarks[line], state.tShift[line], state.sCount[line], state.blkIndent = outside
    token.map = [line, state.line]
    state.push("footnote_close", "", -1)
    return True


def _paragraph(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    """A paragraph, or the heading or table that one of its lines turns it into."""
    outer, state.parentType = state.parentType, "paragraph"
    line, columns, underlined, missed = first + 1, 0, False, False
    while line < state.lineMax and not state.isEmpty(line):
        text, indent = _text(state, line), state.sCount[line] - state.blkIndent
        if text[0] in "-=" and 0 <= indent < 4 and _UNDERLINE.fullmatch(text):
            underlined = not _only_definitions(state, first, line)
            if underlined:
                break
        elif _ends_paragraph(state, line, indent):
            break
        elif text[0] in "-:|" and 0 <= indent < 4 and _DELIMITER_ROW.fullmatch(text):
            state.env["meter"].spend()
            if _cells(text) == _cells(_text(state, line - 1)):
                columns = _cells(text)
                break
            missed = True
        line += 1
    if columns and missed:  # versions of GitHub's parser differ on a second try at a table
        raise TooIntricate
    if columns:
        _push(state, "paragraph", first, line - 1)
        _table(state, line - 1, end, columns)
    else:
        _push(state, "paragraph", first, line)
        state.line = line + underlined
    state.parentType = outer
    return True


def _ends_paragraph(state: StateBlock, line: int, indent: int) -> bool:
    like_code = state.sCount[line] < 0 and state.tShift[line] >= 4
    if indent < 0 and not like_code and _is_lone_tag(_text(state, line)):
        return True
    # A quote marks a lazy line with a negative count, having found that it opens no block.
    return state.sCount[line] >= 0 and indent < 4 and _interrupts(state, line)


def _table(state: StateBlock, header: int, end: int, columns: int) -> None:
    state.parentType = "table"
    line = header + 2
    while line < end and _is_row(state, line):
        line += 1
    for row in (header, *range(header + 2, line)):
        _push(state, "row", row, row + 1).meta["columns"] = columns
    state.line = line


def _is_row(state: StateBlock, line: int) -> bool:
    state.env["meter"].spend(2)
    text = _text(state, line).rstrip(" \t")
    return (
        text not in ("", "|")
        and 0 <= state.sCount[line] - state.blkIndent < 4
        and not _is_lone_tag(text)
        and not _interrupts(state, line)
    )


def _is_lone_tag(text: str) -> bool:
    """Such a line opens an HTML block anywhere but in the middle of a paragraph."""
    return HTML_OPEN_CLOSE_TAG_RE.fullmatch(text.rstrip(" \t")) is not None


def _only_definitions(state: StateBlock, first: int, end: int) -> bool:
    if state.src[_start(state, first)] != "[":
        return False
    state.env["meter"].spend(end - first)
    text = "\n".join(_text(state, line) for line in range(first, end))
    return any(
        each.end == len(text) for each in definitions(text, 0, len(text), state.env["meter"])
    )


def _interrupts(state: StateBlock, line: int) -> bool:
    return state.src[_start(state, line)] in _BLOCK_MARKS and any(
        rule(state, line, state.lineMax, True)
        for rule in state.md.block.ruler.getRules("paragraph")
    )


def _cells(row: str) -> int:
    row = row.rstrip(" \t")
    return len(PIPE.findall(row, 1, len(row) - 1)) + 1 if row != "|" else 0


def _push(state: StateBlock, kind: str, first: int, end: int) -> Token:
    token = state.push(kind, "", 0)
    token.map = [first, end]
    token.meta = {"starts": [_start(state, line) for line in range(first, end)]}
    return token


def _start(state: StateBlock, line: int) -> int:
    return state.bMarks[line] + state.tShift[line]


def _text(state: StateBlock, line: int) -> str:
    return state.src[_start(state, line) : state.eMarks[line]]
