"""What the dashboard says: its page, and the data behind it."""

import json
from base64 import b64encode
from hashlib import sha256
from secrets import token_hex
from typing import NamedTuple

from markupsafe import Markup

from hidratador.api.monitor import Monitor
from hidratador.core.clock import stamp
from hidratador.core.codec import JSON
from hidratador.packets.render import Templates


class Document(NamedTuple):
    html: str
    policy: str  # its Content-Security-Policy


class Pages:
    """For one thread at a time."""

    def __init__(self, monitor: Monitor, templates: Templates, live: bool) -> None:
        self._monitor, self._templates, self._live = monitor, templates, live
        self._instance = token_hex(4)  # tells a page that another dashboard now has the port

    def page(self) -> Document:
        """The script and the style that it holds are all that a browser will obey."""
        render = self._templates.render
        style, script = render("dashboard.css.j2"), render("dashboard.js.j2")
        policy = (
            f"default-src 'none'; script-src {_hashed(script)}; style-src {_hashed(style)}; "
            f"connect-src {_quoted('self' if self._live else 'none')}; img-src data:; "
            "base-uri 'none'; form-action 'none'"
        )
        parts = {"style": Markup(style), "script": Markup(script), "policy": policy}
        text = json.dumps(board := self.board(), separators=(",", ":"))
        if not self._live:
            text = f'{text[:-1]},"details":{self._monitor.details()}}}'
        data = Markup(text.replace("<", "\\u003c"))  # so nothing in it can end its element
        return Document(render("dashboard.html.j2", board=board, data=data, **parts), policy)

    def board(self, known: str = "") -> JSON:
        """The cards are left out if the reader has this version, or gets every task whole."""
        monitor, overview = self._monitor, self._monitor.overview(with_cards=self._live)
        version = f"{self._instance}.{overview.version}"
        return {
            "instance": self._instance,
            "name": monitor.name,
            "local": monitor.local,
            "asks": overview.asks,
            "add": monitor.shell.command("task-add", "--objective", "Add GET /healthz").text,
            "spent": overview.spent,
            "version": version,
            "cards": overview.cards if self._live and known != version else None,
            "live": self._live,
            "now": monitor.now() if self._live else monitor.synced_at,
            "synced": monitor.synced_at,
            "stale_after": 3 * monitor.interval + 30 if self._live else None,
            "trouble": monitor.trouble and monitor.trouble.message,
        }

    def detail(self, task: str) -> JSON:
        return self._monitor.detail(task) | {"logged": self._monitor.logged_attempts(task)}

    def transcript(self, task: str, attempt: int, known: str) -> JSON:
        return self._monitor.transcript(task, attempt, known)

    def tasks(self, query: JSON) -> JSON:
        return self._monitor.feed(**query) | {"synced_at": stamp(self._monitor.synced_at)}


def _hashed(source: str) -> str:
    return _quoted(f"sha256-{b64encode(sha256(source.encode()).digest()).decode()}")


def _quoted(word: str) -> str:
    return f"'{word}'"
