"""Packets of mirrored tasks, and the comment that hands a READY task over."""

from collections.abc import Mapping
from typing import NamedTuple

from hidratador.core.digest import digest
from hidratador.core.errors import Conflict
from hidratador.core.records import (
    handoff_id,
    history,
    key_holders,
    key_line,
    read_key,
    read_notes,
    record_line,
)
from hidratador.core.state import Record
from hidratador.core.task import Task
from hidratador.core.thread import Comment, Thread
from hidratador.engine.compose import Notes, record_text
from hidratador.engine.engine import Engine
from hidratador.packets.material import Material
from hidratador.packets.select import select

_NO_PACKET = "0"  # as a digest it matches nothing, so every poll tries again


class Handoff(NamedTuple):
    body: str
    problem: str = ""


def material(
    engine: Engine, thread: Thread, task: Task, logs: Mapping[int, str] | None = None
) -> Material:
    """A handoff comment has no `logs`: more people may read it than may read those."""
    mirror = engine.mirror
    return select(task, thread, mirror.thread, mirror.policy, engine.trust, logs or {})


def holder(engine: Engine, thread: Thread, task: Task) -> Comment | None:
    """The comment that holds the handoff id of a task's next attempt."""
    key = handoff_id(task.id, task.next_attempt)
    return next(iter(key_holders(thread, key, engine.trust)), None)


def handoff(engine: Engine, thread: Thread, task: Task, record: Record, notes: Notes) -> Handoff:
    from hidratador.packets.fit import pack

    sources, budget = material(engine, thread, task), engine.mirror.policy.max_bytes

    def comment(packet: str, version: str = _version(engine, sources)) -> str:
        text = record_text(
            engine, "handoff.md.j2", task, record, notes, packet=packet, max_bytes=budget
        )
        return f"{key_line(sources.handoff_id, version)}\n{record_line(record)}\n{text}"

    try:
        return Handoff(pack(sources, engine.templates, budget, comment).text)
    except Conflict as too_large:
        return Handoff(comment("", _NO_PACKET), too_large.message)


def is_current(engine: Engine, thread: Thread, task: Task, comment: Comment) -> bool:
    return read_key(comment.body)[1] == _version(engine, material(engine, thread, task))


def refreshed(engine: Engine, thread: Thread, task: Task, comment: Comment) -> Handoff:
    """The handoff comment's new body, which is empty if it would read the same."""
    records = {posted.comment.id: posted.record for posted in history(thread, engine.trust).valid}
    if comment.id not in records:
        return Handoff("")
    new = handoff(engine, thread, task, records[comment.id], read_notes(comment.body))
    same = new.body.splitlines()[2:] == comment.body.splitlines()[2:]
    return new._replace(body="") if same else new


def _version(engine: Engine, sources: Material) -> str:
    """A digest of the packet's inputs, not of its text.

    Pollers with other releases, or with tokens that cannot see checks, then do not edit the
    comment back and forth for ever.
    """
    shared = tuple(piece for piece in sources.optional if piece.kind != "check")
    # A drafted record's id, and so its link, differs from the one that it will get.
    pieces = [(p.kind, p.author, p.label, p.text) for p in (*sources.mandatory, *shared)]
    facts = sources._replace(mandatory=(), optional=())
    settings = (engine.mirror.policy.max_bytes, engine.mirror.get("templates") or "{}")
    return digest(ascii((facts, pieces, settings)))
