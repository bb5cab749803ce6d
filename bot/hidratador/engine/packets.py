"""Packets and notes of a task as the mirror has it."""

from hidratador.core.agenda import advanced, forecast, successor
from hidratador.core.clock import stamp
from hidratador.core.records import CHECKPOINT_FIELDS, Posted, checkpoint_note, history, read_notes
from hidratador.core.task import Task
from hidratador.core.thread import Thread, review_id
from hidratador.core.views import JSON
from hidratador.engine.board import Board
from hidratador.engine.compose import drafted
from hidratador.engine.handoff import material
from hidratador.engine.sync import freshen
from hidratador.packets import fit, select


def read_sources(board: Board, task_id: str) -> None:
    """Reads all that a task's packet is made from."""
    freshen(board, [task_id])
    if pull := board.task(task_id)[1].state.pull:
        freshen(board, [review_id(pull)])


def packet(
    board: Board, task_id: str, max_bytes: int | None = None, prompt: bool = False
) -> fit.Packet:
    """`prompt` puts the packet inside a worker's instructions."""
    sources = material(board, *_answered(board, task_id))
    budget = max_bytes or board.mirror.policy.max_bytes
    return (fit.expand if prompt else fit.pack)(sources, board.templates, budget)


def context(board: Board, task_id: str) -> list[JSON]:
    thread = _answered(board, task_id)[0]
    return _context(thread, history(thread, board.trust).valid)


def checkpoints(board: Board, thread: Thread, session: str) -> list[JSON] | None:
    """A session's checkpoints, oldest first. None if the thread has no such session."""
    records = history(thread, board.trust).valid
    own = [p for p in records if p.record.state.session and p.record.state.session.id == session]
    return _checkpoints(own) if own else None


def all_notes(board: Board) -> JSON:
    """Every task's checkpoints and context."""
    found: JSON = {"checkpoints": [], "context": []}
    trust = board.trust
    for thread in filter(None, map(board.mirror.thread, board.mirror.task_ids())):
        records, task = history(thread, trust).valid, {"task_id": thread.id}
        found["checkpoints"] += (task | item for item in _checkpoints(records))
        found["context"] += (task | item for item in _context(thread, records))
    return found


def _context(thread: Thread, records: list[Posted]) -> list[JSON]:
    return [
        {
            "source_label": p.label,
            "priority": priority,
            "author": p.author,
            "text": p.text,
            "url": p.url,
        }
        for priority, p in select.attached(thread, records)
    ]


def _checkpoints(records: list[Posted]) -> list[JSON]:
    found: list[JSON] = []
    for record, comment in records:
        if record.checkpoints and (session := record.state.session):
            notes = read_notes(comment.body)
            found += (
                {"session_id": session.id, "number": number, "at": stamp(at), "tokens": tokens}
                | {field: notes.get(checkpoint_note(number, field)) for field in CHECKPOINT_FIELDS}
                for number, at, tokens in record.checkpoints
            )
    return found


def _answered(board: Board, task_id: str) -> tuple[Thread, Task]:
    """A thread as it will be once its intents are answered, since they may carry text."""
    (thread, task), now = board.task(task_id), board.mirror.now
    for step in forecast(task, board.mirror).steps:
        record = successor(task, step, board.account, "", now)
        thread = drafted(board, thread, record, step)
        task = advanced(task, step, now)._replace(record=record)
    return thread, task
