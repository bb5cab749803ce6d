"""Every task as a card: who holds it, what it has cost, and why it waits."""

import json

from hidratador.core.codec import JSON
from hidratador.ledger.mirror import Mirror
from hidratador.reports.snapshot import Snapshot
from hidratador.reports.waits import Wait, wait_of

_LEFT_OFF = ("objective", "acceptance", "warnings", "depends_on", "base", "verified")


def cards(mirror: Mirror) -> list[JSON]:
    """In the order of `task-list`."""
    made = []
    with mirror.ledger.snapshot():
        snapshot = Snapshot(mirror)
        for view in mirror.views():
            card = {key: value for key, value in json.loads(view).items() if key not in _LEFT_OFF}
            task = snapshot.open.get(card["id"])
            made.append(card | (wait_of(task, snapshot) if task else Wait())._asdict())
    return made


class CardCache:
    """A board's cards, made again only when its rows have changed."""

    def __init__(self) -> None:
        self.version = ""
        self.cards: list[JSON] = []

    def refresh(self, mirror: Mirror) -> None:
        with mirror.ledger.snapshot():
            if (version := mirror.version()) != self.version:
                self.cards, self.version = cards(mirror), version
