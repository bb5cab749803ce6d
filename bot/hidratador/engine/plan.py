"""The next writes that a task needs: the difference between what it shows and what it should."""

import os
from typing import NamedTuple

from hidratador.core.command import Command
from hidratador.core.display import repairs
from hidratador.core.next_step import Step, advanced, next_step, successor
from hidratador.core.records import SUPERSEDED
from hidratador.core.rules import MOVES
from hidratador.core.state import READY, Record
from hidratador.core.task import Task
from hidratador.core.thread import Thread
from hidratador.core.trust import is_bot
from hidratador.core.writes import Write
from hidratador.engine import handoff
from hidratador.engine.compose import TooLong, drafted, notes_of, record_body, within_limit
from hidratador.engine.engine import Engine


class Plan(NamedTuple):
    writes: list[Write]
    record: Record | None = None  # of the last write, which must be confirmed before any other
    problem: str = ""


def new_nonce() -> str:
    return os.urandom(5).hex()


def plan(engine: Engine, thread: Thread, task: Task) -> Plan:
    if task.left_alone:
        return Plan([])
    owed, tidying = next_step(task, engine.mirror), tidy(engine, task)
    display = repairs(task, engine.mirror.policy, owed.waiting)
    comment = handoff.holder(engine, thread, task) if task.status == READY else None
    step = owed.step
    if step is None and (
        _needs_record(engine, task, display) or (task.status == READY and not comment)
    ):
        step = Step(Command("restate", engine.account), task.state, owed.passed)
    if step:
        try:
            recording = record_plan(engine, thread, task, step)
        except TooLong as refusal:  # it must be answered all the same, or nothing after it can be
            if not step.command.intent:
                raise
            refused = step._replace(state=task.state, refusal=refusal)
            recording = record_plan(engine, thread, task, refused)
        return recording._replace(writes=tidying + recording.writes)
    if comment is None:
        return Plan(tidying + display)
    body, problem = handoff.refreshed(engine, thread, task, comment)
    edits = [Write("edit_comment", task.id, body, comment=comment.id)] if body else []
    return Plan(tidying + display + edits, problem=problem)


def record_plan(engine: Engine, thread: Thread, task: Task, step: Step) -> Plan:
    now, verb = engine.mirror.now, "" if step.refusal else step.command.verb
    record = successor(task, step, engine.account, step.command.nonce or new_nonce(), now)
    after, notes, body = advanced(task, step, now), notes_of(step), ""
    offers = (
        verb and after.status == READY and (MOVES[verb].target or verb in ("restate", "withdraw"))
    )
    if offers and after.vetted and not handoff.holder(engine, thread, after):
        ahead = drafted(engine, thread, record, step)
        body, problem = handoff.handoff(engine, ahead, after, record, notes)
        if problem and notes:  # they may be what does not fit; a handoff of its own follows
            body = ""
    body = within_limit(body or record_body(engine, after, record, notes, step))
    # The label goes first: should the record be lost, the intent is simply answered again.
    holding = (
        hold_writes(engine, thread, task, verb == "hold") if verb in ("hold", "resume") else []
    )
    return Plan([*holding, Write("comment", task.id, body)], record)


def hold_writes(engine: Engine, thread: Thread, task: Task, held: bool) -> list[Write]:
    label = engine.mirror.policy.labels.hold_task
    if task.held == held:
        return []
    # An outsider's copy of the label holds nothing, and must come off for ours to go on.
    shown = [name for name in thread.labels if name.lower() == label.lower()]
    removals = [Write("remove_label", task.id, label=name) for name in shown]
    return [*removals, Write("add_label", task.id, label=label)] if held else removals


def tidy(engine: Engine, task: Task) -> list[Write]:
    """Clears away this account's records that lost."""
    lost = [leftover.comment for leftover in task.leftovers if leftover.author == engine.account]
    if not lost or is_bot(engine.account):
        return [Write("delete_comment", task.id, comment=comment) for comment in lost]
    body = f"{SUPERSEDED}\n{engine.templates.render('superseded.md.j2').strip()}"
    return [Write("edit_comment", task.id, body, comment=comment) for comment in lost]


def _needs_record(engine: Engine, task: Task, display: list[Write]) -> bool:
    """A person's label would be read as their order, unless they have written a record here."""
    if not any(write.op == "add_label" for write in display):
        return False
    return not task.record.seq or not (
        is_bot(engine.account) or engine.account in task.record.writers
    )
