"""Raw HTML, read as a browser reads it and filtered as GitHub filters it."""

import re
from html import unescape

from markdown_it.common.html_blocks import block_names

from hidratador.text.invisible import without_invisible
from hidratador.text.markup.edits import Edits, Meter

_SHOWN = re.compile(
    "a|b|blockquote|br|code|dd|del|details|div|dl|dt|em|h[1-6]|hr|i|img|ins|kbd|li|ol|p|picture"
    "|pre|q|rt|ruby|s|samp|source|span|strike|strong|sub|summary|sup|table|tbody|td|tfoot|th"
    "|thead|tr|tt|ul|var"
)
# GitHub prints these tags as text.
_ESCAPED = re.compile("iframe|noembed|noframes|plaintext|script|style|textarea|title|xmp")
_CONTENT_HIDDEN = re.compile("audio|math|noscript|rp|svg|template|video")
_OPENS_HIDDEN = re.compile(rf"(?i)<(?:{_CONTENT_HIDDEN.pattern})\b")
# After one of these, the paragraph's own end tag no longer closes what is opened.
_BREAKS_PARAGRAPH = {*block_names, "applet", "button", "listing", "marquee", "object", "pre"}
_ADDRESS = {"a": "href", "img": "src"}

ENTITY = r"&(?:#[0-9]++|#[xX][0-9a-fA-F]++|[A-Za-z]++);"
_MARKUP = re.compile(rf"<[A-Za-z/!?]|{ENTITY}?")
_SPACE = r"\t\n\f "
_ATTRIBUTE = re.compile(
    rf"([^{_SPACE}/>][^{_SPACE}/>=]*+)"
    rf"""(?:[{_SPACE}]*+=[{_SPACE}]*+("[^"]*+"?|'[^']*+'?|[^{_SPACE}>]*+))?+"""
)
_TAG_NAME = re.compile(rf"</?([A-Za-z][^{_SPACE}/>]*+)")
_BETWEEN_ATTRIBUTES = re.compile(rf"[{_SPACE}/]*+")
_ENDS_ESCAPED_NAME = re.compile(r"[ \t\n>]|/>")
_UNCLOSED = re.compile(r"\w<[A-Za-z][\w ,.|\[\]]*+$")
_COMMENT_END = re.compile("--!?>")
_BLANK = re.compile(
    r"(?:[\s\u2800*_~]|&(?:\w*sp|\w*Space|Tab|NewLine|#0*(?:32|160)|#x0*(?:20|a0));"
    r"|</?(?!img|a>)\w+ ?/?>)*+",
    re.IGNORECASE,
)


def is_blank(text: str, start: int, end: int) -> bool:
    """Whether a link with this text gives a reader nothing to point at."""
    return _BLANK.fullmatch(text, start, end) is not None


def is_address(url: str) -> bool:
    """Whether GitHub keeps this destination, and it is not a sentence in disguise."""
    scheme = re.match(r"([A-Za-z][A-Za-z0-9+.-]*):", url)
    known = not scheme or scheme[1].lower() in ("http", "https", "mailto")
    return known and not re.search(r'[\s<>"]', url)


class Html:
    """Is given a document's raw HTML in order, since what one part opens can hide the next."""

    def __init__(self, text: str, edits: Edits, meter: Meter) -> None:
        self._text, self._edits, self._meter = text, edits, meter
        self._comment: int | None = None  # where a comment that is still open began
        self._open: dict[str, list[int]] = {}  # where hiding elements began, by name
        self._inline: set[str] = set()  # those that end with their paragraph
        self._paragraph_broken = False
        self.unfinished = False  # a tag was left open, and swallows up to the next `>`
        self._link: tuple[int, int] | None = None  # the tag of the link that is open

    @property
    def hiding(self) -> bool:
        return self._comment is not None or any(self._open.values())

    def read(self, start: int, end: int, *, inline: bool = False) -> None:
        position = start if self._comment is None else self._end_comment(start, end)
        begin = start
        while found := _MARKUP.search(self._text, position, end):
            self._meter.spend(2)
            start = found.start()
            if found[0][0] == "&":
                self.entity(*found.span())
                position = found.end()
            elif self._text.startswith("<!--", start):
                self._comment = start
                position = self._end_comment(start + 2, end)
            elif name := _TAG_NAME.match(self._text, start, end):
                position = self._tag(name, end, inline, filtered=not inline or start == begin)
            else:  # a declaration, a processing instruction or CDATA
                position = self._text.find(">", start, end) + 1 or end
                self._edits.remove(start, position)
                self.unfinished |= self._text[position - 1] != ">"
                # Inside svg, CDATA runs on past a `>`. Parsers also differ on what these hold.
                foreign = self.hiding and self._text.startswith("<![", start)
                if foreign or _OPENS_HIDDEN.search(self._text, start, position):
                    self._edits.remove(start, len(self._text))

    def entity(self, start: int, end: int) -> None:
        """Spells out an invisible character, so that it is judged by its neighbours."""
        self._meter.spend()
        character = unescape(self._text[start:end]) if end - start < 40 else ""
        if not without_invisible(character):
            self._edits.remove(start, end, character)

    def break_paragraph(self) -> None:
        """What the next paragraph opens will outlast it."""
        self._paragraph_broken = True

    def end_paragraph(self, end: int) -> None:
        self._paragraph_broken = False
        while self._inline:
            if starts := self._open.pop(self._inline.pop(), None):
                self._edits.remove(starts[0], end)

    def end_document(self) -> None:
        unclosed = [starts[0] for starts in self._open.values() if starts]
        if self._comment is not None:
            unclosed.append(self._comment)
        if unclosed:
            self._edits.remove(min(unclosed), len(self._text))

    def _end_comment(self, start: int, end: int) -> int:
        closer = _COMMENT_END.search(self._text, start, end)
        if closer and closer[0] == "--!>" and closer.start() < (self._comment or 0) + 4:
            closer = _COMMENT_END.search(self._text, closer.end(), end)
        if not closer:
            return end
        # With `--` inside, some parsers take it for no comment, and open what it holds.
        inside = self._text[(self._comment or 0) + len("<!--") : closer.start()]
        disputed = "--" in inside and _OPENS_HIDDEN.search(inside)
        self._edits.remove(self._comment or 0, len(self._text) if disputed else closer.end())
        self._comment = None
        return closer.end()

    def _tag(self, opener: re.Match[str], limit: int, inline: bool, filtered: bool) -> int:
        """GitHub's filter of `script` and the like looks only at the start of inline HTML."""
        start, name, closing = opener.start(), opener[1].lower(), opener[0][1] == "/"
        if _ESCAPED.fullmatch(name):
            if filtered and _ENDS_ESCAPED_NAME.match(self._text, opener.end(), limit):
                return opener.end()  # what looks like its attributes is text, and may hold markup
            self._edits.remove(start, len(self._text))  # GitHub lets it through as an element
            return limit
        attributes, end = self._attributes(opener.end(), limit)
        if end > limit:
            # An open quote swallows an unknown amount of what follows.
            quoted = any(re.fullmatch("\"[^\"]*|'[^']*", value) for value in attributes.values())
            self._edits.remove(start, len(self._text) if quoted else limit)
            self.unfinished = True
            return limit
        style = attributes.get("style", "").replace(" ", "").lower()
        hides = bool(_CONTENT_HIDDEN.fullmatch(name)) or (
            name not in ("br", "hr", "img", "input", "source")
            and ("hidden" in attributes or "display:none" in style)
        )
        self._paragraph_broken |= inline and name in _BREAKS_PARAGRAPH
        if not (name in ("svg", "math") and self._text.startswith("/>", end - 2)):
            ends_with_paragraph = inline and not self._paragraph_broken and name != "template"
            if hides and ends_with_paragraph and not self._open.get(name):
                self._inline.add(name)
            elif hides and not ends_with_paragraph and not closing:
                self._inline.discard(name)
            self._nest(name, start, end, closing, hides)
        if _SHOWN.fullmatch(name):
            self._keep_bare(opener, end, {} if closing else attributes)
        else:
            self._edits.remove(start, end, self._in_place_of(opener, attributes, inline))
        return end

    def _in_place_of(self, opener: re.Match[str], attributes: dict[str, str], inline: bool) -> str:
        url, start = attributes.get("src", "").strip("\"'"), opener.start()
        if opener[0].lower() == "<video" and is_address(url):
            return url and f"{url} "
        # With `<Order>` gone from `Promise<Array<Order>>`, what is left would read as a tag.
        nested = inline and _UNCLOSED.search(self._text, max(start - 100, 0), start)
        return "<\u2026>" if nested and not attributes and opener[0][1] != "/" else ""

    def _attributes(self, position: int, limit: int) -> tuple[dict[str, str], int]:
        """A tag's attributes, and its end: past `limit` if it has none."""
        attributes: dict[str, str] = {}
        while True:
            self._meter.spend()
            if gap := _BETWEEN_ATTRIBUTES.match(self._text, position, limit):
                position = gap.end()
            attribute = _ATTRIBUTE.match(self._text, position, limit)
            if not attribute:
                return attributes, position + 1
            name = attribute[1].lower()
            attributes[f"{name} again" if name in attributes else name] = attribute[2] or ""
            position = attribute.end()

    def _nest(self, name: str, start: int, end: int, closing: bool, hides: bool) -> None:
        starts = self._open.get(name)
        if closing and starts:
            self._edits.remove(starts.pop(), end)
            if not starts:
                del self._open[name]
        elif not closing and (hides or starts):
            self._open.setdefault(name, []).append(start)

    def _keep_bare(self, opener: re.Match[str], end: int, attributes: dict[str, str]) -> None:
        name, kept = opener[1].lower(), ""
        url = attributes.get(_ADDRESS.get(name, ""), "").strip("\"'")
        if url and is_address(url):
            kept = f' {_ADDRESS[name]}="{url}"'
        elif name == "details" and "open" in attributes:
            kept = " open"
        if not re.fullmatch(r"\s*/?", self._text[opener.end() : end - 1].removeprefix(kept)):
            self._edits.remove(opener.end(), end - 1, kept)
        if name == "a":
            if self._link and is_blank(self._text, self._link[1], opener.start()):
                self._edits.remove(*self._link)
            self._link = (opener.start(), end) if kept else None
