"""The inside of a paragraph, heading or table cell.

markdown-it's inline tokens do not say where in the source they came from, so this walks the
text once, as GitHub's parser does.
"""

import re
from typing import NamedTuple

from markdown_it.common.html_re import HTML_TAG_RE
from markdown_it.common.utils import normalizeReference

from hidratador.text.markup.drawings import FORMULA, read_formula
from hidratador.text.markup.edits import Edits, Meter
from hidratador.text.markup.html import ENTITY, Html, is_address, is_blank
from hidratador.text.markup.links import LABEL, written_target

_MARKUP = re.compile(
    rf"\\[!-/:-@\[-`{{-~]|`+|<[^\s<]|!\[(?!\^)|\[|\]|\$|{ENTITY}|://(?=[^\W_])|www\.(?=[^\W_])"
)
_AUTOLINK = re.compile(
    r"<(?:[A-Za-z][A-Za-z0-9+.-]{1,31}:[^\x00-\x20<>]*+"
    r"|[\w.!#$%&'*+/=?^`{|}~-]++@[A-Za-z0-9][A-Za-z0-9.-]*+)>",
    re.ASCII,
)
_SCHEME_END = re.compile(r"(?i)(?<=(?<![a-z])http):|(?<=(?<![a-z])https):|(?<=(?<![a-z])ftp):")
_URL_END = re.compile(r"[ \t\n<]|\Z")
_LOOSE_DECLARATION = re.compile(r"<!(?![A-Z]++[ \t\n])[A-Za-z]")
_LONGEST_TICKS = 80  # on GitHub a longer run opens no code span


class _Bracket(NamedTuple):
    start: int
    text_start: int
    is_image: bool


class Inline:
    def __init__(self, text: str, edits: Edits, meter: Meter, html: Html) -> None:
        self._text, self._edits, self._meter, self._html = text, edits, meter, html
        self.destinations: dict[str, str] = {}  # of link reference definitions, by label
        self.footnotes: set[str] = set()  # the labels that are defined
        self.cited: dict[str, int] = {}  # the number that GitHub shows for each that is used
        self._brackets: list[_Bracket] = []
        self._last_link = -1  # links do not nest: no bracket before this one opens another

    def read(self, position: int, end: int) -> None:
        self._brackets.clear()
        begin, formula_end = position, 0
        while found := _MARKUP.search(self._text, position, end):
            self._meter.spend()
            mark, (start, position) = found[0], found.span()
            if mark[0] == "`":
                position = self._code_span(mark, position, end)
            elif mark[0] == "<":
                position = self._angle(start, end)
            elif mark[0] == "&":
                self._html.entity(start, position)
            elif mark in ("[", "!["):
                self._brackets.append(_Bracket(start, position, mark == "!["))
            elif mark == "]" and self._brackets:
                position = self._close(self._brackets.pop(), start, end)
            elif mark == "$" and start >= formula_end:
                if formula := FORMULA.match(self._text, start, end):
                    read_formula(*formula.span(), self._edits)
                    formula_end = formula.end()
            elif mark in ("://", "www.") and not self._brackets:
                position = self._bare_url(begin, start, end)
        self._html.end_paragraph(end)

    def _code_span(self, ticks: str, position: int, end: int) -> int:
        if len(ticks) > _LONGEST_TICKS:
            return position
        closer = re.compile(f"{ticks}(?<!`{ticks})(?!`)").search(self._text, position, end)
        self._meter.spend(1 + ((closer.end() if closer else end) - position) // 200)
        return closer.end() if closer else position

    def _bare_url(self, begin: int, start: int, end: int) -> int:
        """GitHub links it, and so a backtick in it opens no code span."""
        if self._text[start] == "w":
            linked = start == begin or self._text[start - 1] in " \t\n*_~("
        else:
            linked = _SCHEME_END.match(self._text, start) is not None
        url_end = _URL_END.search(self._text, start, end) if linked else None
        return url_end.start() if url_end else start + 1

    def _angle(self, start: int, end: int) -> int:
        self._meter.spend()
        if autolink := _AUTOLINK.match(self._text, start, end):
            return autolink.end()
        if tag := HTML_TAG_RE.match(self._text, start, end):
            self._html.read(*tag.span(), inline=True)
            # GitHub's grammar for declarations is narrower, so one may hold other markup.
            return start + 1 if _LOOSE_DECLARATION.match(tag[0]) else tag.end()
        if self._text[start + 1] in "!?":
            self._meter.spend((end - start) // 50)  # the search for its end went that far
        return start + 1

    def _close(self, opener: _Bracket, close: int, limit: int) -> int:
        """Handles the link, image or footnote that ends here, and returns where to go on."""
        after = close + 1
        if not opener.is_image and opener.start < self._last_link:
            return after
        target = written_target(self._text, after, limit, self._meter)
        target = target or self._defined_target(opener, after, limit)
        if not target:
            self._cite(opener.text_start, close)
            return after
        url, end = target
        if opener.is_image:
            self._edits.remove(opener.text_start, close)
        else:
            self._last_link = opener.start
        if not opener.is_image and is_blank(self._text, opener.text_start, close):
            self._edits.remove(opener.start, end)
        else:
            self._meter.spend(2 + len(url) // 20)
            shown = url if is_address(url.removeprefix("<").removesuffix(">")) else ""
            self._edits.remove(after, end, f"({shown})")
        return end

    def _defined_target(self, opener: _Bracket, after: int, limit: int) -> tuple[str, int] | None:
        if not self.destinations:
            return None
        second = LABEL.match(self._text, after, limit)
        own = LABEL.fullmatch(self._text, opener.text_start - 1, after)
        label = second if second and second[1].strip() else own
        url = self.destinations.get(normalizeReference(label[1])) if label else None
        return None if url is None else (url, second.end() if second else after)

    def _cite(self, start: int, end: int) -> None:
        if self._text[start] != "^" or end - start > 1000 or self._html.hiding:
            return
        label = normalizeReference(self._text[start + 1 : end])
        if label in self.footnotes:
            number = self.cited.setdefault(label, len(self.cited) + 1)
            self._edits.remove(start + 1, end, str(number))
