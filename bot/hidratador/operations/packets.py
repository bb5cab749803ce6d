"""Packets and notes of a task as the mirror has it."""

from collections.abc import Mapping

from hidratador.core.codec import JSON
from hidratador.core.history_views import checkpoint_views
from hidratador.core.next_step import advanced, forecast, successor
from hidratador.core.records import Posted, history
from hidratador.core.task import Task
from hidratador.core.thread import CiCheck, Thread, review_id
from hidratador.engine.compose import drafted
from hidratador.engine.engine import Engine
from hidratador.engine.handoff import material
from hidratador.engine.sync import refresh
from hidratador.packets import fit, select
from hidratador.text.logs import cut_log, plain_log
from hidratador.text.redact import redact

_MAX_LOGS = 10
_ANNOTATION_BYTES = 10_000
_LOG_BYTES = 100_000  # fitting a packet cuts each several times over


def read_sources(engine: Engine, task_id: str) -> dict[int, str]:
    """Reads all that a task's packet is made from, and gives the output of its failed checks."""
    refresh(engine, [task_id])
    task = engine.task(task_id)[1]
    if task.state.pull:
        refresh(engine, [review_id(task.state.pull)])
    failed = task.pull_status.failed if task.pull_status else ()
    readable = [check for check in failed if check.job or check.id][:_MAX_LOGS]
    return {check.job or check.id: _output(engine, check) for check in readable}


def _output(engine: Engine, check: CiCheck) -> str:
    """Another app's check has no log, and may name its findings only in annotations."""
    notes = engine.tracker.annotations(check.id) if check.id else ""
    log = plain_log(engine.tracker.job_log(check.job)) if check.job else ""
    parts = (cut_log(redact(notes), _ANNOTATION_BYTES), cut_log(redact(log), _LOG_BYTES))
    return "\n\n".join(filter(None, parts))


def packet(
    engine: Engine,
    task_id: str,
    max_bytes: int | None = None,
    prompt: bool = False,
    logs: Mapping[int, str] | None = None,
) -> fit.Packet:
    """`prompt` puts the packet inside a worker's instructions."""
    sources = material(engine, *answered(engine, task_id), logs)
    budget = max_bytes or engine.mirror.policy.max_bytes
    return (fit.expand if prompt else fit.pack)(sources, engine.templates, budget)


def context(engine: Engine, task_id: str) -> list[JSON]:
    thread = answered(engine, task_id)[0]
    return _context(thread, history(thread, engine.trust).valid)


def checkpoints(engine: Engine, thread: Thread, session: str) -> list[JSON] | None:
    """A session's checkpoints, oldest first. None if the thread has no such session."""
    records = history(thread, engine.trust).valid
    own = [p for p in records if p.record.state.session and p.record.state.session.id == session]
    return checkpoint_views(own) if own else None


def all_notes(engine: Engine) -> JSON:
    """Every task's checkpoints and context."""
    found: JSON = {"checkpoints": [], "context": []}
    trust = engine.trust
    for thread in filter(None, map(engine.mirror.thread, engine.mirror.task_ids())):
        records, task = history(thread, trust).valid, {"task_id": thread.id}
        found["checkpoints"] += (task | item for item in checkpoint_views(records))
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


def answered(engine: Engine, task_id: str) -> tuple[Thread, Task]:
    """A thread as it will be once its intents are answered, since they may carry text."""
    (thread, task), now = engine.task(task_id), engine.mirror.now
    ahead = forecast(task, engine.mirror)
    for step in ahead.steps:
        record = successor(task, step, engine.account, "", now)
        thread = drafted(engine, thread, record, step)
        task = advanced(task, step, now)._replace(record=record)
    return thread, task._replace(revision=ahead.task.revision)
