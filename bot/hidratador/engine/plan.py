"""The next writes that a task needs: the difference between what it shows and what it should."""

import logging
import os
from typing import NamedTuple

from hidratador.core.command import Command
from hidratador.core.display import repairs
from hidratador.core.fold import session_comment
from hidratador.core.next_step import Step, advanced, forecast, next_step, successor
from hidratador.core.records import SUPERSEDED, history, read_notes
from hidratador.core.rules import Verb
from hidratador.core.state import READY, Record
from hidratador.core.task import Task
from hidratador.core.thread import Comment, Thread, review_id
from hidratador.core.trust import is_bot
from hidratador.core.writes import Write
from hidratador.engine import handoff
from hidratador.engine.answers import answer_writes, reactions, upkeep_writes
from hidratador.engine.compose import (
    TooLong,
    drafted,
    notes_of,
    record_body,
    session_body,
    within_limit,
)
from hidratador.engine.engine import Engine

log = logging.getLogger(__name__)


class Plan(NamedTuple):
    writes: list[Write]
    record: Record | None = None  # of the last write, which must be confirmed before any other
    problem: str = ""
    read_back: bool = False  # it has no record, yet the task must be read and planned again
    # These two are for the task's pull request, and GitHub may refuse them with no harm done.
    answers: tuple[Write, ...] = ()  # go first
    reactions: tuple[Write, ...] = ()  # go once the record is known to stand


class Needs(NamedTuple):
    """What a task lacks, found without rendering anything."""

    cleanup: list[Write]
    display: list[Write]
    step: Step | None = None
    stale_handoff: Comment | None = None


def new_nonce() -> str:
    return os.urandom(5).hex()


def needs(engine: Engine, thread: Thread, task: Task) -> Needs:
    owed = next_step(task, engine.mirror)
    if task.read_only:
        return Needs([], [], owed.step)
    display = repairs(task, engine.mirror.policy, owed.waiting)
    found = Needs(cleanup_writes(engine, task), display, owed.step)
    if owed.step:
        return found
    is_offered = task.status == READY and not task.is_split
    comment = handoff.holder(engine, thread, task) if is_offered else None
    if _needs_record(engine, task, found.display) or (is_offered and not comment):
        restate = Command(Verb.RESTATE, engine.account)
        return found._replace(step=Step(restate, task.state, owed.passed))
    stale = comment and not handoff.is_current(engine, thread, task, comment)
    return found._replace(stale_handoff=comment if stale else None)


def writes_needed(engine: Engine, thread: Thread, task: Task) -> int:
    """About how many writes it takes until a task needs nothing."""
    ahead = forecast(task, engine.mirror)
    then = needs(engine, thread, ahead.task)
    comments = len(ahead.steps) or bool(then.step or then.stale_handoff)
    on_pull = sum(step.command.on_pull for step in ahead.steps) + len(upkeep_writes(engine, task))
    return comments + on_pull + len(then.cleanup) + len(then.display)


def plan(engine: Engine, thread: Thread, task: Task, cleans_up: bool = False) -> Plan:
    """Only a poll `cleans_up`, or every worker of a fleet would remove the same lost records."""
    cleanup, display, step, stale_handoff = needs(engine, thread, task)
    cleanup = cleanup if cleans_up else []
    if step:
        try:
            planned = step_plan(engine, thread, task, step)
        except TooLong as refusal:  # it must be answered all the same, or nothing after it can be
            if not step.command.intent:
                raise
            refused = step._replace(state=task.state, refusal=refusal)
            planned = step_plan(engine, thread, task, refused)
        return planned._replace(writes=cleanup + planned.writes)
    if stale_handoff is None:
        return Plan(cleanup + display, answers=tuple(upkeep_writes(engine, task)))
    body, problem = handoff.refreshed(engine, thread, task, stale_handoff)
    edits = [Write("edit_comment", task.id, body, comment=stale_handoff.id)] if body else []
    return Plan(cleanup + display + edits, problem=problem)


def step_plan(engine: Engine, thread: Thread, task: Task, step: Step) -> Plan:
    """The writes that make one step final, whoever asked for it."""
    command, move = step.command, step.move
    verdict = f"refused: {step.refusal.message}" if step.refusal else step.state.status
    asked = f"{command.verb} by {command.actor or 'nobody'} via {command.via}"
    log.debug("task %s is %s; %s: %s", task.id, task.status, asked, verdict)
    if step.verb == Verb.CHECKPOINT:
        return _checkpoint_plan(engine, thread, task, step)
    holding = [] if move.holds is None else _hold_writes(engine, thread, task, move.holds)
    if move.holds is not None and not command.intent:
        return Plan(holding, read_back=True)  # the label is the hold; a record only answers
    now = engine.mirror.now
    record = successor(task, step, engine.account, command.nonce or new_nonce(), now)
    after, notes, body = advanced(task, step, now), notes_of(step), ""
    offers = after.status == READY and (move.target or move.reoffers) and not after.is_split
    if offers and after.vetted and not handoff.holder(engine, thread, after):
        ahead = drafted(engine, thread, record, step)
        body, problem = handoff.handoff(engine, ahead, after, record, notes)
        if problem and notes:  # they may be what does not fit; a handoff of its own follows
            body = ""
    body = within_limit(body or record_body(engine, after, record, notes, step))
    # The label goes first: should the record be lost, the intent is simply answered again.
    return Plan(
        [*holding, Write("comment", task.id, body)],
        record,
        answers=tuple(answer_writes(engine, task, after, record, step)),
        reactions=tuple(reactions(after)) if step.verb == Verb.START else (),
    )


def cleanup_writes(engine: Engine, task: Task, nonce: str = "") -> list[Write]:
    """Clears away this account's records that lost, or only those of one command."""
    own = (leftover for leftover in task.leftovers if leftover.author == engine.account)
    return removals(engine, task.id, [each.comment for each in own if nonce in ("", each.nonce)])


def removals(engine: Engine, page: str, lost: list[int]) -> list[Write]:
    """For this account's comments that lost a race."""
    if not lost or is_bot(engine.account):
        return [Write("delete_comment", page, comment=comment) for comment in lost]
    body = f"{SUPERSEDED}\n{engine.templates.render('superseded.md.j2').strip()}"
    return [Write("edit_comment", page, body, comment=comment) for comment in lost]


def _checkpoint_plan(engine: Engine, thread: Thread, task: Task, step: Step) -> Plan:
    """An edit of the session comment or, if someone deleted it, a new one."""
    command, now = step.command, engine.mirror.now
    after = advanced(task, step, now)
    own = session_comment(history(thread, engine.trust).valid, command.session)
    if own is None:
        record = successor(task, step, engine.account, command.nonce, now)
        body = session_body(engine, after, record, {}, command)
        return Plan([Write("comment", task.id, body)], record)
    record = own.record._replace(state=own.record.state._replace(session=step.state.session))
    body = session_body(engine, after, record, read_notes(own.comment.body), command)
    return Plan([Write("edit_comment", task.id, body, comment=own.comment.id)], read_back=True)


def _hold_writes(engine: Engine, thread: Thread, task: Task, held: bool) -> list[Write]:
    label = engine.mirror.policy.labels.hold_task
    if task.held == held:
        return []
    if held:
        return [Write("add_label", task.id, label=label)]
    labelled = {task.id: thread.labels}
    if task.pull_status and (review := engine.thread(review_id(task.state.pull))):
        labelled[task.state.pull] = review.labels
    return [
        Write("remove_label", issue, label=name)
        for issue, names in labelled.items()
        for name in names
        if name.lower() == label.lower()
    ]


def _needs_record(engine: Engine, task: Task, display: list[Write]) -> bool:
    """A person's label would be read as their order, unless they have written a record here."""
    if not any(write.op == "add_label" for write in display):
        return False
    return not task.record.seq or not (
        is_bot(engine.account) or engine.account in task.record.writers
    )
