"""All that a person needs in order to decide about a task: why it waits, and what happened."""

import json
from collections.abc import Iterator

from hidratador.core.codec import JSON
from hidratador.core.history_views import NO_HISTORY, history_view
from hidratador.core.state import STATIONS
from hidratador.core.task import Task
from hidratador.ledger import histories
from hidratador.reports.shell import UserShell
from hidratador.reports.snapshot import Snapshot
from hidratador.reports.waits import Explanation, wait_of


def task_history(task: Task, snapshot: Snapshot, shell: UserShell) -> JSON:
    return wait_of(task, snapshot, shell).to_json() | _past(task.id, snapshot)


def all_with_history(snapshot: Snapshot, shell: UserShell) -> Iterator[str]:
    """Every task as `task-show --history` prints it, joined from the ledger's JSON text."""
    stored, closed = histories.stored(snapshot), json.dumps(Explanation().to_json())
    for station in STATIONS:
        for id_, view, task in snapshot.page(station, 0, -1):
            wait = json.dumps(wait_of(task, snapshot, shell).to_json()) if task else closed
            past = stored.get(id_) or json.dumps(_past(id_, snapshot))
            yield f'{view[:-1]}, "history": {wait[:-1]}, {past[1:]}}}'


def _past(id_: str, snapshot: Snapshot) -> JSON:
    task, thread = snapshot.expected(id_), snapshot.thread(id_)
    if task is None or thread is None:
        return NO_HISTORY
    return history_view(task, thread, snapshot.thread, snapshot.trust)
