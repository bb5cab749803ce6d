"""What the dashboard says: its page, and the data behind it."""

import json
from base64 import b64encode
from collections.abc import Callable
from hashlib import sha256
from typing import NamedTuple

from markupsafe import Markup

from hidratador.cli.context import LOCAL_BOARD
from hidratador.core.clock import stamp
from hidratador.core.codec import JSON
from hidratador.ledger.mirror import Mirror
from hidratador.packets.render import Templates
from hidratador.reports.cards import CardCache


class Page(NamedTuple):
    html: str
    policy: str  # its Content-Security-Policy


class Site:
    """For one thread at a time."""

    def __init__(self, templates: Templates, pulse: Callable[[], JSON]) -> None:
        """`pulse` says whether the page is `live`, the time `now`, and when it last `synced`."""
        self._templates, self._pulse, self._cards = templates, pulse, CardCache()

    def page(self, mirror: Mirror) -> Page:
        """The script and the style that it holds are all that a browser will obey."""
        render, board = self._templates.render, self.board(mirror)
        style, script = render("dashboard.css.j2"), render("dashboard.js.j2")
        policy = (
            f"default-src 'none'; script-src {_hashed(script)}; style-src {_hashed(style)}; "
            f"connect-src {_quoted('self' if board['live'] else 'none')}; img-src data:; "
            "base-uri 'none'; form-action 'none'"
        )
        parts = {"style": Markup(style), "script": Markup(script), "policy": policy}
        return Page(render("dashboard.html.j2", board=board, **parts), policy)

    def board(self, mirror: Mirror, known: str = "") -> JSON:
        """The cards are left out if the reader has this version of them."""
        self._cards.refresh(mirror)
        return {
            "name": mirror.repo or LOCAL_BOARD,
            "local": not mirror.repo,
            "held": bool(mirror.board_holds()),
            "version": self._cards.version,
            "cards": None if known == self._cards.version else self._cards.cards,
        } | self._pulse()

    def tasks(self, mirror: Mirror, status: str | None, offset: int, limit: int) -> JSON:
        with mirror.ledger.snapshot():
            self._cards.refresh(mirror)
            chosen = [card for card in self._cards.cards if status in (None, card["status"])]
            rows = [json.loads(mirror.view(c["id"])) | c for c in chosen[offset : offset + limit]]
        paging = {"total": len(chosen), "offset": offset, "limit": limit}
        return {"tasks": rows, **paging, "synced_at": stamp(self._pulse()["synced"])}


def _hashed(source: str) -> str:
    return _quoted(f"sha256-{b64encode(sha256(source.encode()).digest()).decode()}")


def _quoted(word: str) -> str:
    return f"'{word}'"
