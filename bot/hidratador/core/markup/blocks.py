"""markdown-it's block tokens, with GitHub's footnotes and a limit on the work."""

import re
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token

from hidratador.core.markdown import new_parser
from hidratador.core.markup.edits import Meter, TooIntricate

FOOTNOTE = re.compile(r"\[\^([^\]\s]{1,999})\]:[ \t]*")
_DEEPEST = 40


class _MeteredTokens(list[Token]):
    def __init__(self, meter: Meter) -> None:
        self.meter = meter

    def append(self, token: Token) -> None:
        self.meter.spend()
        super().append(token)


def parse(text: str, meter: Meter) -> list[Token]:
    meter.spend(text.count("\n") // 4)
    tokens = _MeteredTokens(meter)
    _parser().block.parse(text, _parser(), {"meter": meter}, tokens)
    return tokens


@cache
def _parser() -> MarkdownIt:
    parser = new_parser()
    parser.options["inline_definitions"] = True
    parser.options["maxNesting"] = 2 * _DEEPEST  # past this, markdown-it skips text in silence
    # GitHub takes any destination as a link, and judges it only afterwards.
    parser.validateLink = lambda url: True  # type: ignore[method-assign]
    parser.normalizeLink = lambda url: url  # type: ignore[method-assign]
    interrupts = ["paragraph", "reference", "blockquote"]
    parser.block.ruler.before("table", "footnote", _footnote, {"alt": interrupts})
    parser.block.ruler.before("footnote", "meter", _meter, {"alt": interrupts})
    return parser


def _meter(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """Matches nothing, and so is asked about every line that any rule looks at."""
    state.env["meter"].spend(1 + (state.eMarks[line] - state.bMarks[line]) // 200)
    if state.level > _DEEPEST:
        raise TooIntricate
    return False


def _footnote(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """`[^label]: text` holds blocks as a list item does, indented by four."""
    opener = FOOTNOTE.match(state.src, state.bMarks[line] + state.tShift[line], state.eMarks[line])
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


def without_containers(lines: list[str], tokens: list[Token]) -> str:
    """The source with the `>` and bullets before each block's lines blanked: offsets hold."""
    lines = lines.copy()
    for before, token in zip([None, *tokens], tokens, strict=False):
        is_cell = before is not None and before.type in ("th_open", "td_open")
        if token.map and token.type in ("inline", "html_block") and not is_cell:
            for number, content in zip(range(*token.map), token.content.split("\n"), strict=False):
                line, content = lines[number], content.strip()
                if line.rstrip().endswith(content):
                    lines[number] = line[len(line.rstrip()) - len(content) :].rjust(len(line))
    return "\n".join(lines)
