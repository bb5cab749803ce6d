"""Opens an issue exactly once."""

import os

from hidratador.core.fold import task_line
from hidratador.core.writes import Write
from hidratador.engine.confirm import MAX_UNKNOWN_OUTCOMES, converge, unanswered_write
from hidratador.engine.engine import NEW, Engine
from hidratador.engine.sync import read, refresh, sync


def open_issue(
    engine: Engine, key: str | None, request: str, title: str, body: str, label: str
) -> str:
    """The id of the issue that holds the key. With no key, a random one finds a lost reply."""
    mirror, mark = engine.mirror, key or os.urandom(8).hex()
    own_id = key if key and not mirror.repo else ""
    write = Write("create_issue", own_id, task_line(f"{mark}:{request}") + body, title, label=label)
    for _ in range(MAX_UNKNOWN_OUTCOMES):
        sent = engine.send(write)
        if sent.outcome == "dry":
            return own_id or NEW
        if sent.id:
            read(engine, [sent.id])
        if mirror.repo and (key or not sent.id):  # another machine may have the same key
            engine.tracker.wait(engine.tracker.settle_time)
            sync(engine)
        if holder := mirror.added_as(mark) or sent.id:
            withdraw_copies(engine, mark)
            return holder
    raise unanswered_write()


def withdraw_copies(engine: Engine, key: str) -> None:
    """Closes the untouched copies that racing or crashed callers left. GitHub deletes no issue."""

    def missing() -> list[Write]:
        writes = []
        for copy in filter(None, map(engine.mirror.recorded, copies)):
            if copy.is_task and not copy.record.seq:
                writes += [Write("remove_label", copy.id, label=label) for label in copy.shown]
            if not (copy.closed or copy.record.seq):
                writes.append(Write("close", copy.id, reason="not_planned"))
        return writes

    if copies := engine.mirror.all_added_as(key)[1:]:
        refresh(engine, copies)
        converge(engine, copies, missing)
