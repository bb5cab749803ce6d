"""Decides how many bytes each piece gets."""

from collections.abc import Iterator
from functools import cached_property

from hidratador.core.digest import digest
from hidratador.packets.cut import Cuttable, bulky_spans
from hidratador.packets.material import Omission, Piece
from hidratador.packets.sanitise import LONGEST_LINE, sanitise
from hidratador.text.logs import cut_log

_BRIEF = ("objective", "acceptance")
_SHORTEST_CUT = 240  # bytes; less of a report or a log tells the reader nothing
_GAP_ONLY = 32
_FRAME = 30  # about what a template puts around a piece
_MISSES = 10


class Candidate:
    """A piece, sanitised only once there may be room for it."""

    def __init__(self, piece: Piece) -> None:
        self.raw = piece
        self.frame = _FRAME + len(piece.author) + min(len(piece.label), LONGEST_LINE)

    @cached_property
    def clean(self) -> tuple[Piece, list[Omission]]:
        return sanitise(self.raw)

    @cached_property
    def text(self) -> Cuttable:
        text = self.clean[0].text
        if self.raw.kind in _BRIEF:
            return Cuttable(text, bulky_spans(text), _GAP_ONLY)
        return Cuttable(text, [(0, len(text))], _SHORTEST_CUT)

    @cached_property
    def _hash(self) -> str:
        return digest(self.raw.text)

    def omission(self, reason: str) -> Omission:
        return Omission(self.raw.source, reason, self._hash, self.raw.url)

    def within(self, limit: int) -> Piece:
        piece = self.clean[0]
        is_log = piece.kind == "check"
        return piece._replace(
            text=cut_log(piece.text, limit) if is_log else self.text.within(limit)
        )


def share(
    mandatory: list[Candidate], optional: list[Candidate], spare: int
) -> dict[Candidate, int]:
    """The bytes of text for each piece that is shown, given `spare` beyond the least possible.

    At first a piece that is cut takes at most half of what is left, so that it cannot starve
    those after it. What they leave goes back to it.
    """
    shares = {candidate: candidate.text.least for candidate in mandatory}

    def grow(candidate: Candidate, most: int) -> int:
        more = min(candidate.text.most - shares[candidate], most)
        shares[candidate] += more
        return more

    reserve = spare // 2
    spare -= reserve
    for waiting, candidate in _by_shortfall(mandatory):
        reserve -= grow(candidate, reserve // waiting)
    spare += reserve

    misses = 0
    checks = sum(candidate.raw.kind == "check" for candidate in optional)
    for candidate in optional:
        room, parts = spare - candidate.frame, 2
        if candidate.raw.kind == "check":  # each failed check gets as much as the next
            parts, checks = checks + 1, checks - 1
        # Hidden text may be most of a piece, so a few that look too large get a closer look.
        if room <= 0 or (misses >= _MISSES and len(candidate.raw.text) > room):
            continue
        if candidate.text.most <= (
            room if parts == 2 else max(room // parts, min(room, _SHORTEST_CUT))
        ):
            shares[candidate] = candidate.text.most
        elif room >= _SHORTEST_CUT:
            shares[candidate] = max(room // parts, _SHORTEST_CUT)
        else:
            misses += 1
            continue
        spare -= shares[candidate] + candidate.frame if shares[candidate] else 0

    for waiting, candidate in _by_shortfall(mandatory):
        spare -= grow(candidate, spare // waiting)
    for candidate in shares:
        spare -= grow(candidate, spare)
    return shares


def _by_shortfall(candidates: list[Candidate]) -> Iterator[tuple[int, Candidate]]:
    """The smallest shortfall first, each with how many are left, so equal shares waste nothing."""
    ordered = sorted(candidates, key=lambda each: each.text.most - each.text.least)
    return zip(range(len(ordered), 0, -1), ordered, strict=True)
