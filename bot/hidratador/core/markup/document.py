"""One pass over a document's blocks, removing what each of them hides."""

import re
from itertools import accumulate, pairwise

from markdown_it.common.utils import normalizeReference
from markdown_it.token import Token

from hidratador.core.markup.blocks import parse, without_containers
from hidratador.core.markup.drawings import read_diagram, read_formula
from hidratador.core.markup.edits import Edits, Meter
from hidratador.core.markup.html import Html
from hidratador.core.markup.inline import Inline

_LANGUAGE = re.compile(r"[ \t]*(?:[\w+#.-]{1,20}(?![\w+#.-]))?")
_PIPE = re.compile(r"(?<!\\)\|")
_ROW_START = re.compile(r"[ \t>]*\|?")


def without_hidden(source: str, meter: Meter) -> tuple[str, list[str]]:
    """The text that is left, and the fragments that were removed."""
    return _Document(source, meter).read()


class _Document:
    def __init__(self, source: str, meter: Meter) -> None:
        readable = source.replace("\0", "\ufffd")
        lines = readable.split("\n")
        self._tokens = parse(readable, meter)
        self._offsets = [0, *accumulate(len(line) + 1 for line in lines)]
        self._text = without_containers(lines, self._tokens)
        self._edits = Edits(source)
        self._html = Html(self._text, self._edits, meter)
        self._inline = Inline(self._text, self._edits, meter, self._html)

    def read(self) -> tuple[str, list[str]]:
        body: list[Token] = []
        footnotes: list[list[Token]] = []
        inside = [body]
        for token in self._tokens:
            if token.type == "definition":
                self._inline.destinations.setdefault(token.meta["id"], token.meta["url"])
            if token.type == "footnote_open":
                self._inline.footnotes.add(self._label(token))
                footnotes.append([])
                inside.append(footnotes[-1])
            (inside.pop() if token.type == "footnote_close" else inside[-1]).append(token)
        self._blocks(body)
        self._footnotes(footnotes)
        self._html.end_document()
        return self._edits.apply()

    def _footnotes(self, footnotes: list[list[Token]]) -> None:
        """Only the first definition of a label is shown, and only if something cites it."""
        seen = set()
        for tokens in footnotes:
            label = self._label(tokens[0])
            if label in self._inline.cited and label not in seen and not self._html.hiding:
                start, end = tokens[0].meta["label"]
                self._edits.remove(start, end, str(self._inline.cited[label]))
                self._blocks(tokens)
            else:
                self._remove_from("[", tokens[0])
            seen.add(label)

    def _blocks(self, tokens: list[Token]) -> None:
        columns = 0
        for before, token in pairwise([Token("start", "", 0), *tokens]):
            if token.type == "inline" and before.type not in ("th_open", "td_open"):
                self._inline.read(*self._span(token))
            elif token.type == "html_block":
                self._html.read(*self._span(token))
            elif token.type == "fence":
                self._fence(token)
            elif token.type == "definition":
                self._remove_from("[", token)
            elif token.type == "table_open":
                columns = 0
            elif token.type == "th_open":
                columns += 1
            elif token.type == "tr_open":
                self._row(*self._span(token), columns)

    def _fence(self, token: Token) -> None:
        start, end = self._span(token)
        info = self._text.index(token.markup, start) + len(token.markup)
        info_end = info + len(token.info)
        word = _LANGUAGE.match(token.info)
        language = word[0] if word else ""
        if token.info[len(language) :].strip():
            self._edits.remove(info + len(language), info_end)
        if language.strip().lower() == "math" and token.content:
            last_line = self._text.rfind("\n", start, end)
            closed = self._text[last_line:end].strip("\n\t >").startswith(token.markup)
            read_formula(info_end, last_line if closed else end, self._edits)
        elif language.strip().lower() == "mermaid":
            read_diagram(info_end, end, self._edits)

    def _row(self, start: int, end: int, columns: int) -> None:
        """GitHub drops the cells that have no header. `columns` is 0 in the header itself."""
        if indent := _ROW_START.match(self._text, start, end):
            start = indent.end()
        for cell, pipe in enumerate(_PIPE.finditer(self._text, start, end), 1):
            self._inline.read(start, pipe.start())
            start = pipe.end()
            if cell == columns:
                if self._text[start:end].strip():
                    self._edits.remove(start, end)
                return
        self._inline.read(start, end)

    def _remove_from(self, mark: str, token: Token) -> None:
        start, end = self._span(token)
        self._edits.remove(self._edits.source.index(mark, start), end)

    def _label(self, footnote: Token) -> str:
        start, end = footnote.meta["label"]
        return normalizeReference(self._edits.source[start:end])

    def _span(self, token: Token) -> tuple[int, int]:
        first, after = token.map or (0, 0)
        return self._offsets[first], self._offsets[after] - 1
