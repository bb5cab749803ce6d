"""The labels that a board needs, and creating those that it lacks."""

from collections.abc import Iterable

from hidratador.core.policy import Labels
from hidratador.core.writes import Write
from hidratador.engine.confirm import converge
from hidratador.engine.engine import Engine

_LOOKS = {
    "inbox": ("d4d9de", "A task that nobody has approved yet"),
    "ready": ("2da44e", "Approved: a worker may take it"),
    "in_progress": ("1b7c83", "Claimed: its scope is reserved"),
    "blocked": ("cf222e", "An attempt failed: comment /task retry or /task cancel"),
    "review": ("8250df", "Finished: merge its pull request, or comment /task accept"),
    "done": ("0969da", "Accepted"),
    "cancelled": ("6e7781", "Dropped"),
    "hold_task": ("fbca04", "Stops work on this task"),
    "hold_all": ("d93f0b", "Stops work on every task while this issue is open"),
}


def missing_labels(labels: Labels, existing: Iterable[str]) -> list[Write]:
    known = {name.lower() for name in existing}
    return [
        Write("create_label", label=name, color=_LOOKS[role][0], body=_LOOKS[role][1])
        for role, name in labels._asdict().items()
        if name.lower() not in known
    ]


def create_labels(engine: Engine, labels: Labels) -> None:
    converge(engine, [], lambda: missing_labels(labels, engine.tracker.labels()))
