"""One pass over a document's blocks, removing what each of them hides."""

import re
from itertools import accumulate, pairwise

from markdown_it.common.utils import normalizeReference
from markdown_it.token import Token

from hidratador.text.markup.blocks import PIPE, parse
from hidratador.text.markup.drawings import read_diagram, read_formula
from hidratador.text.markup.edits import Edits, Meter, TooIntricate
from hidratador.text.markup.html import Html
from hidratador.text.markup.inline import Inline
from hidratador.text.markup.links import definitions

_LANGUAGE = re.compile(r"[ \t]*(?:[\w+#.-]{1,20}(?![\w+#.-]))?")
_CHECKBOX = re.compile(r"\[[ xX]\][ \t\n]+")
# Python takes these for spaces, and GitHub does not.
_ODD_SPACE = re.compile(r"[^\S \t\n]|\x00")
_PLAIN_LINE = (
    r"(?:[^<>$&|\]!`~\n]++|!(?!\[)|`(?!``)|~(?!~~)|\](?!\()"
    r"|(?<=[^\W_])\]\(https?://[\w./#?=%-]++\))*+\n"
)
# Each run starts and ends where every block before it is closed, or inside code or raw HTML.
_PLAIN_BLOCKS = re.compile(rf"\n\n(?=\S)((?:{_PLAIN_LINE})+)(?=\n\S)")
_PLAIN_ITEMS = re.compile(rf"\n((?:[-*+] (?=\S){_PLAIN_LINE})+)(?=[-*+] \S)")
# Parsers disagree on whether these are HTML: a tag with a form feed, and one that is
# indented under an empty list item and a line of spaces.
_DISPUTED = re.compile(
    r"<[^<\n\f\v]*+[\f\v]|(?m:^)[ \t>]*+(?:[-*+]|[0-9]{1,9}[.)])[ \t]*+(?:\n[ \t]++){2,}+<"
)


def without_hidden(source: str, meter: Meter) -> tuple[str, list[str]]:
    """The text that is left, and the fragments that were removed."""
    if _DISPUTED.search(source):
        raise TooIntricate
    return _Document(source, meter).read()


class _Document:
    def __init__(self, source: str, meter: Meter) -> None:
        readable = _with_plain_runs_joined(_ODD_SPACE.sub("\u2800", source))
        self._meter, self._tokens = meter, parse(readable, meter)
        lines = readable.split("\n")
        self._offsets = [0, *accumulate(len(line) + 1 for line in lines)]
        self._text = self._without_containers(lines)
        self._edits = Edits(source)
        self._html = Html(self._text, self._edits, meter)
        self._inline = Inline(self._text, self._edits, meter, self._html)

    def read(self) -> tuple[str, list[str]]:
        body: list[Token] = []
        footnotes: list[list[Token]] = []
        inside = [body]
        for token in self._tokens:
            if token.type == "paragraph":
                self._definitions(token)
            elif token.type == "footnote_open":
                self._inline.footnotes.add(self._label(token))
                footnotes.append([])
                inside.append(footnotes[-1])
            (inside.pop() if token.type == "footnote_close" else inside[-1]).append(token)
        self._blocks(body)
        self._footnotes(footnotes)
        self._html.end_document()
        return self._edits.apply()

    def _without_containers(self, lines: list[str]) -> str:
        """The text with the `>` and bullets before each line blanked, so that offsets hold."""
        for token in self._tokens:
            first = token.map[0] if token.map else 0
            for number, start in enumerate(token.meta.get("starts", ()), first):
                lines[number] = _blanked(lines[number], start - self._offsets[number])
            if token.type == "html_block" and token.level:
                for number, content in enumerate(
                    token.content.removesuffix("\n").split("\n"), first
                ):
                    lines[number] = _blanked(
                        lines[number], len(lines[number]) - len(content.lstrip())
                    )
        return "\n".join(lines)

    def _definitions(self, paragraph: Token) -> None:
        """Removes them, since each link that uses one is given its destination."""
        start, end = self._span(paragraph)
        paragraph.meta["text"] = start, end
        if paragraph.level and (checkbox := _CHECKBOX.match(self._text, start, end)):
            start = checkbox.end()
        for definition in definitions(self._text, start, end, self._meter):
            self._inline.destinations.setdefault(definition.label, definition.url)
            self._edits.remove(definition.start, definition.end)
            paragraph.meta["text"] = definition.end, end

    def _footnotes(self, footnotes: list[list[Token]]) -> None:
        """Only the first definition of a label is shown, and only if something cites it."""
        seen = set()
        for tokens in footnotes:
            label = self._label(tokens[0])
            start, end = tokens[0].meta["label"]
            if label in self._inline.cited and label not in seen and not self._html.hiding:
                self._edits.remove(start, end, str(self._inline.cited[label]))
                self._blocks(tokens)
            else:
                self._edits.remove(start - len("[^"), self._span(tokens[0])[1])
            seen.add(label)

    def _blocks(self, tokens: list[Token]) -> None:
        for token, following in pairwise([*tokens, None]):
            assert token
            if token.type == "paragraph":
                # A tight list's item has no <p>, whose end would close what it opens.
                if token.level and following and following.nesting >= 0:
                    self._html.break_paragraph()
                self._inline.read(*token.meta["text"])
            elif token.type == "heading_open":
                self._inline.read(*self._span(token))
            elif token.type == "html_block":
                self._html_block(token)
            elif token.type == "fence":
                self._fence(token)
            elif token.type == "row":
                self._row(*self._span(token), token.meta["columns"])

    def _html_block(self, token: Token) -> None:
        start, end = self._span(token)
        self._html.unfinished = False
        self._html.read(start, end)
        if self._html.unfinished:  # it swallows the next <p>; in a tight list, the text itself
            self._html.break_paragraph()
            if token.level:
                self._edits.remove(end, len(self._text))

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
        """GitHub drops the cells that have no header."""
        start += self._text.startswith("|", start)
        for cell, pipe in enumerate(PIPE.finditer(self._text, start, end), 1):
            self._meter.spend()
            self._inline.read(start, pipe.start())
            start = pipe.end()
            if cell == columns:
                if self._text[start:end].strip():
                    self._edits.remove(start, end)
                return
        self._inline.read(start, end)

    def _label(self, footnote: Token) -> str:
        start, end = footnote.meta["label"]
        return normalizeReference(self._edits.source[start:end])

    def _span(self, token: Token) -> tuple[int, int]:
        first, after = token.map or (0, 0)
        starts = token.meta.get("starts") or [self._offsets[first]]
        return starts[0], max(self._offsets[after] - 1, starts[0])


def _with_plain_runs_joined(text: str) -> str:
    """Blocks that can hide nothing are read as one line, so that long documents are cheap."""
    if "]:" in text:  # with a definition, any brackets may be a link
        return text
    return _PLAIN_ITEMS.sub(_joined, _PLAIN_BLOCKS.sub(_joined, text))


def _joined(run: re.Match[str]) -> str:
    return run[0].removesuffix(run[1]) + run[1][:-1].replace("\n", " ") + "\n"


def _blanked(line: str, width: int) -> str:
    return line[width:].rjust(len(line))
