"""Packets of mirrored tasks, and the comment that hands a READY task over."""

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
from hidratador.engine.board import Board
from hidratador.engine.compose import Notes, record_text
from hidratador.packets.material import Material
from hidratador.packets.select import select

_NO_PACKET = "0"  # as a digest it matches nothing, so every poll tries again


class Handoff(NamedTuple):
    body: str
    problem: str = ""


def material(board: Board, thread: Thread, task: Task) -> Material:
    return select(task, thread, board.mirror.thread, board.mirror.policy, board.trust)


def holder(board: Board, thread: Thread, task: Task) -> Comment | None:
    """The comment that holds the handoff id of a task's next attempt."""
    key = handoff_id(task.id, task.next_attempt)
    return next(iter(key_holders(thread, key, board.trust)), None)


def handoff(board: Board, thread: Thread, task: Task, record: Record, notes: Notes) -> Handoff:
    from hidratador.packets.fit import pack

    sources, budget = material(board, thread, task), board.mirror.policy.max_bytes

    def comment(packet: str, version: str = _version(board, sources)) -> str:
        text = record_text(
            board, "handoff.md.j2", task, record, notes, packet=packet, max_bytes=budget
        )
        return f"{key_line(sources.handoff_id, version)}\n{record_line(record)}\n{text}"

    try:
        return Handoff(pack(sources, board.templates, budget, comment).text)
    except Conflict as too_large:
        return Handoff(comment("", _NO_PACKET), too_large.message)


def is_current(board: Board, thread: Thread, task: Task, comment: Comment) -> bool:
    return read_key(comment.body)[1] == _version(board, material(board, thread, task))


def refreshed(board: Board, thread: Thread, task: Task, comment: Comment) -> Handoff:
    """The handoff comment's new body, which is empty if it would read the same."""
    records = {posted.comment.id: posted.record for posted in history(thread, board.trust).valid}
    if comment.id not in records or is_current(board, thread, task, comment):
        return Handoff("")
    new = handoff(board, thread, task, records[comment.id], read_notes(comment.body))
    same = new.body.splitlines()[2:] == comment.body.splitlines()[2:]
    return new._replace(body="") if same else new


def _version(board: Board, sources: Material) -> str:
    """A digest of the packet's inputs, not of its text.

    Pollers with other releases, or with tokens that cannot see checks, then do not edit the
    comment back and forth for ever.
    """
    shared = tuple(piece for piece in sources.optional if piece.kind != "check")
    # A drafted record's id, and so its link, differs from the one that it will get.
    pieces = [(p.kind, p.author, p.label, p.text) for p in (*sources.mandatory, *shared)]
    facts = sources._replace(mandatory=(), optional=())
    settings = (board.mirror.policy.max_bytes, board.mirror.get("templates") or "{}")
    return digest(ascii((facts, pieces, settings)))
