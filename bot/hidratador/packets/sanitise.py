"""Makes a piece safe to hand on, and notes what that took out of it."""

from hidratador.core.digest import digest
from hidratador.packets.cut import cut_middle
from hidratador.packets.material import Material, Omission, Piece
from hidratador.text.invisible import split_invisible
from hidratador.text.markdown import unix_lines
from hidratador.text.redact import redact
from hidratador.text.visible import visible

HIDDEN = "hidden text removed"
SECRET = "secret redacted"
CUT = "cut in the middle"
LONGEST_LINE = 1024  # bytes; GitHub's longest title fits


def sanitise(piece: Piece) -> tuple[Piece, list[Omission]]:
    text, hidden = visible(piece.text) if piece.markdown else (piece.text, (piece.hidden,))
    cleaner = _Cleaner(piece.source, piece.url, *hidden)
    clean = piece._replace(
        text=cleaner.text(text).strip("\n").rstrip(),
        label=cleaner.line(piece.label),
        author=cleaner.line(piece.author),
        markdown=False,
    )
    return clean, cleaner.omissions()


def sanitise_heading(material: Material) -> Material:
    """The title and the scope are somebody's text too."""
    title, scope = _Cleaner("title", material.url), _Cleaner("scope", material.url)
    return material._replace(
        title=title.line(material.title),
        scope=tuple(scope.text(key) for key in material.scope),
        omitted=(*material.omitted, *title.omissions(), *scope.omissions()),
    )


class _Cleaner:
    def __init__(self, source: str, url: str, *hidden: str) -> None:
        self._source, self._url = source, url
        self._lost = {HIDDEN: "".join(hidden), SECRET: "", CUT: ""}

    def text(self, text: str) -> str:
        shown, invisible = split_invisible(unix_lines(text).removeprefix("\ufeff"))
        self._lost[HIDDEN] += invisible
        redacted = redact(shown)
        if redacted != shown:
            self._lost[SECRET] += redacted  # a hash of the secret would let a weak one be guessed
        return redacted

    def line(self, text: str) -> str:
        whole = self.text(text)
        short = cut_middle(whole, LONGEST_LINE)
        if short != whole:
            self._lost[CUT] += whole
        return " ".join(short.split())

    def omissions(self) -> list[Omission]:
        return [
            Omission(self._source, reason, digest(lost), self._url)
            for reason, lost in self._lost.items()
            if lost
        ]
