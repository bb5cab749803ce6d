"""What the dashboard says: its page, and the data behind it."""

from base64 import b64encode
from hashlib import sha256
from secrets import token_hex
from typing import NamedTuple

from jinja2.utils import htmlsafe_json_dumps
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
        data = htmlsafe_json_dumps(board := self.board(), separators=(",", ":"))
        return Document(render("dashboard.html.j2", board=board, data=data, **parts), policy)

    def board(self, known: str = "") -> JSON:
        """The cards are left out if the reader has this version of them."""
        monitor, overview = self._monitor, self._monitor.overview()
        version, ids = f"{self._instance}.{overview.version}", (c["id"] for c in overview.cards)
        return {
            "instance": self._instance,
            "name": monitor.name,
            "local": monitor.local,
            "held": overview.held,
            "resume": monitor.shell.command("resume").text,
            "add": monitor.shell.command("task-add", "--objective", "Add GET /healthz").text,
            "spent": overview.spent,
            "version": version,
            "cards": None if known == version else overview.cards,
            "details": None if self._live else monitor.details(*ids),
            "live": self._live,
            "now": monitor.now() if self._live else monitor.synced_at,
            "synced": monitor.synced_at,
            "stale_after": 3 * monitor.interval + 30 if self._live else None,
            "trouble": monitor.trouble and monitor.trouble.message,
        }

    def detail(self, task: str) -> JSON:
        return self._monitor.details(task)[0] | {"logged": self._monitor.logged_attempts(task)}

    def transcript(self, task: str, attempt: int) -> JSON:
        return {"text": self._monitor.transcript(task, attempt)}

    def tasks(self, query: JSON) -> JSON:
        return self._monitor.feed(**query) | {"synced_at": stamp(self._monitor.synced_at)}


def _hashed(source: str) -> str:
    return _quoted(f"sha256-{b64encode(sha256(source.encode()).digest()).decode()}")


def _quoted(word: str) -> str:
    return f"'{word}'"
