"""Renders as much of the material as a byte budget holds."""

from collections.abc import Callable
from typing import NamedTuple

from hidratador.core.errors import Conflict
from hidratador.packets.cut import size
from hidratador.packets.material import Material, Omission, Piece
from hidratador.packets.render import Templates
from hidratador.packets.sanitise import CUT, sanitise_heading
from hidratador.packets.share import Candidate, share
from hidratador.text.markdown import with_fence_closed

PACKET, PROMPT, NOTICE = "packet.md.j2", "prompt.md.j2", "omitted.md.j2"
NO_ROOM = "no room in the budget"
NOT_RENDERED = "not shown in full by the template"
_ROOM_PER_LINK = 600  # spare bytes for each omission that the text names
_MOST_LINKS = 10


class Packet(NamedTuple):
    handoff_id: str
    text: str
    bytes: int
    omitted: tuple[Omission, ...]


def pack(
    material: Material,
    templates: Templates,
    max_bytes: int,
    wrap: Callable[[str], str] | None = None,
) -> Packet:
    """`wrap` turns the packet into the final text, and the budget applies to that."""
    return _Fitter(sanitise_heading(material), templates, wrap or str).fit(
        max_bytes,
        "budget cannot fit mandatory objective, acceptance, and checkpoint; increase max_bytes",
    )


def expand(material: Material, templates: Templates, max_bytes: int) -> Packet:
    """The packet inside a worker's prompt."""
    material = sanitise_heading(material)

    def prompt(packet: str) -> str:
        return _render(templates, PROMPT, material, packet=packet)

    return _Fitter(material, templates, prompt).fit(
        max_bytes,
        "mandatory ticket structure does not fit max_bytes; "
        "increase the budget or shorten the ticket",
    )


class _Fitter:
    """Measures real renderings and returns one of them, so it assumes nothing of a template."""

    def __init__(
        self, material: Material, templates: Templates, wrap: Callable[[str], str]
    ) -> None:
        self._material, self._templates, self._wrap = material, templates, wrap
        self._mandatory = [Candidate(piece) for piece in material.mandatory]
        self._optional = [Candidate(piece) for piece in material.optional]

    def fit(self, max_bytes: int, refusal: str) -> Packet:
        low, high = 0, 2 * max(max_bytes, 0)  # twice, as a template may be leaner than we guess
        best = self._packet(low, links=0)
        links = min(max(max_bytes - best.bytes, 0) // _ROOM_PER_LINK, _MOST_LINKS)
        fullest = self._packet(high, links)
        if fullest.bytes <= max_bytes:
            return fullest
        if best.bytes > max_bytes:
            needed = min(best.bytes, fullest.bytes)
            raise Conflict(
                refusal,
                hint=f"It needs {needed:,} bytes and has {max_bytes:,}. Shorten the issue's text, "
                "or raise --max-bytes or the policy's max_bytes.",
            )
        while high - low > max(8, max_bytes // 500):
            middle = (low + high) // 2
            packet = self._packet(middle, links)
            if packet.bytes <= max_bytes:
                low, best = middle, packet
            else:
                high = middle
        return best

    def _packet(self, spare: int, links: int) -> Packet:
        shares = share(self._mandatory, self._optional, spare)
        pieces = {candidate: candidate.within(limit) for candidate, limit in shares.items()}
        shown = [piece for piece in pieces.values() if piece.text or piece.label]
        body = _render(self._templates, PACKET, self._material, pieces=shown)
        text = self._wrapped(body)
        omitted = self._omissions(pieces, text)
        if omitted:
            notice = self._notice(omitted, links)
            text = self._wrapped(f"{body}\n\n{notice}")
            if not _shows(text, notice):
                text += f"\n\n{notice}"
        return Packet(self._material.handoff_id, text, size(text), omitted)

    def _wrapped(self, packet: str) -> str:
        text = self._wrap(packet)
        return with_fence_closed(text) if self._templates.overridden and text != packet else text

    def _omissions(self, pieces: dict[Candidate, Piece], text: str) -> tuple[Omission, ...]:
        """Those that a reader is likeliest to miss come first, since only a few are linked."""
        shortened, cleaned = [], []
        for candidate, piece in pieces.items():
            whole, removals = candidate.clean
            if self._templates.overridden and not _shows(text, piece.text):
                shortened.append(candidate.omission(NOT_RENDERED))
            elif piece.text != whole.text:
                shortened.append(candidate.omission(CUT))
            cleaned += removals
        absent = [each.omission(NO_ROOM) for each in self._optional if each not in pieces]
        return (*shortened, *cleaned, *self._material.omitted, *absent)

    def _notice(self, omitted: tuple[Omission, ...], links: int) -> str:
        variables = {"count": len(omitted), "listed": omitted[:links]}
        return _render(self._templates, NOTICE, self._material, **variables) or _render(
            Templates({}), NOTICE, self._material, **variables
        )


def _render(templates: Templates, name: str, material: Material, **variables: object) -> str:
    text = (
        templates.render(
            name,
            task_id=material.task_id,
            title=material.title,
            url=material.url,
            handoff_id=material.handoff_id,
            attempt=material.attempt,
            scope=material.scope,
            token_budget=material.token_budget,
            tokens_used=material.tokens_used,
            revises=material.revises,
            rejected=material.rejected,
            planning=material.planning,
            tokens_left=max(material.token_budget - material.tokens_used, 0),
            **variables,
        )
        .strip("\n")
        .rstrip()
    )
    return with_fence_closed(text) if name in templates.overridden else text


def _shows(text: str, part: str) -> bool:
    """Whether all of `part` is there, though perhaps indented or quoted."""
    if part in text:
        return True
    position = 0
    for line in part.split("\n"):
        position = text.find(line.strip(), position)
        if position < 0:
            return False
    return True
