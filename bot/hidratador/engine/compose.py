"""Writes the text of records: the marker, and the comment that people read."""

from collections.abc import Mapping

from hidratador.core.clock import stamp
from hidratador.core.command import Command
from hidratador.core.errors import ValidationError
from hidratador.core.fold import session_comment
from hidratador.core.ids import BRANCH_PREFIX
from hidratador.core.next_step import Step
from hidratador.core.notices import recipients
from hidratador.core.notifications import to_mention
from hidratador.core.plans import plan_notes
from hidratador.core.policy import Policy
from hidratador.core.records import (
    CHECKPOINT_FIELDS,
    checkpoint_note,
    history,
    note_blocks,
    read_notes,
    record_line,
)
from hidratador.core.remarks import has_lapsed
from hidratador.core.rules import FAILING, TYPED, Verb, move_of
from hidratador.core.spend import MICRO, written
from hidratador.core.state import REVIEW, Checkpoint, Record
from hidratador.core.task import Task
from hidratador.core.thread import Comment, Thread
from hidratador.core.trust import LOCAL_ACCOUNT
from hidratador.core.views import spend_text, task_view
from hidratador.core.writes import MAX_BODY
from hidratador.engine.engine import Engine
from hidratador.text.invisible import without_invisible
from hidratador.text.markdown import unix_lines
from hidratador.text.redact import redact
from hidratador.text.words import counted

KEPT_CHECKPOINTS = 20
_ANNOUNCING = {*FAILING, Verb.FINISH, Verb.SELF_CLOSE}  # their comment may be what tells people
_ACCEPTING = (Verb.ACCEPT_PLAN, Verb.ACCEPT_PART, Verb.WAIVE)  # all are typed as `/task accept`

Notes = Mapping[str, str]


class TooLong(ValidationError):
    """GitHub would not take the comment."""


def postable(text: str) -> str:
    """What is left of someone's text once it is safe to post."""
    return redact(without_invisible(unix_lines(text))).strip("\n")


def notes_of(step: Step) -> Notes:
    if step.refusal:
        return {}
    command = step.command
    said = {
        step.move.note: command.text,
        "evidence": command.evidence,
        "remaining": command.remaining,
        "diagnostics": command.diagnostics,
    }
    notes = {name: postable(text) for name, text in said.items() if name and text.strip()}
    return plan_notes(command.plan.edited(postable)) | notes if command.plan else notes


def drafted(engine: Engine, thread: Thread, record: Record, step: Step) -> Thread:
    """A thread with a record that is not posted yet, for making a packet from."""
    body = "\n".join([record_line(record), *note_blocks(notes_of(step)).values()])
    draft = Comment(record.seq, LOCAL_ACCOUNT, body, engine.mirror.now, url=thread.url)
    return thread._replace(comments=(*thread.comments, draft))


def record_body(engine: Engine, task: Task, record: Record, notes: Notes, step: Step | None) -> str:
    """`task` is as the record leaves it."""
    return f"{record_line(record)}\n{_told(engine, task, record, notes, step)}"


def pull_text(engine: Engine, task: Task, record: Record, step: Step) -> str:
    """A record's words for the task's pull request. People are mentioned on the issue alone."""
    summary = notes_of(step).get("summary") if step.move.fails else None
    if summary and step.command.category == "question":
        return _told(engine, task, record, {}, step, on_pull=True, notify=[], question=summary)
    notes = {"summary": summary} if summary else {}
    return _told(engine, task, record, notes, step, on_pull=True, notify=[])


def _told(
    engine: Engine, task: Task, record: Record, notes: Notes, step: Step | None, **more: object
) -> str:
    move = move_of(record.verb)
    refusal = step and step.refusal
    return record_text(
        engine,
        move.template,
        task,
        record,
        notes,
        last_checkpoint=_last_checkpoint(engine, task) if move.fails else "",
        asked=step and _asked(step.command),
        overtaken=_overtaken(task, step.command) if step and step.verb == Verb.ACCEPT else "",
        untimely=bool(step and task.status not in move_of(step.command.verb).sources),
        error=refusal and postable(refusal.message)[:2000],
        suggestion=refusal.hint if refusal and refusal.hint in TYPED else "",
        **more,
    )


def record_text(
    engine: Engine, template: str, task: Task, record: Record, notes: Notes, **more: object
) -> str:
    """What people read, without the marker."""
    policy, blocks, state = engine.mirror.policy, note_blocks(notes), record.state
    notify = to_mention if record.verb in _ANNOUNCING else recipients
    variables = dict[str, object](
        on_pull=False,
        question="",
        revisable=_is_revisable(engine, task),
        used=_used(task, policy),
        verb=str(record.verb),
        actor="" if record.actor == LOCAL_ACCOUNT else record.actor,
        task=task_view(task, policy),
        state=state,
        checkpoints=[c._asdict() | {"at": stamp(c.at)} for c in record.checkpoints],
        notes=blocks,
        notify=notify(task, engine.mirror),
        policy=policy,
        spend=spend_text(task, policy),
        spent=task.is_spent(policy),
        labels=policy.labels,
        commands=_commands(task),
        usage={move.usage: move.purpose for move in TYPED.values()},
    )
    text = engine.templates.render(template, **variables | more).strip()
    if read_notes(text) != notes:  # a repository's template may leave them out
        text = "\n\n".join([*blocks.values(), text])
    return text


def _overtaken(task: Task, accept: Command) -> str:
    """Why a `/task accept` does not count as it is recorded: by `writing`, or by its own `text`."""
    if not (task.pull_status and has_lapsed(task, accept.actor, accept.at)):
        return ""
    return "text" if accept.actor in task.pull_status.approved_since else "writing"


def _is_revisable(engine: Engine, task: Task) -> bool:
    """Whether a comment on its pull request goes to an agent."""
    pull = engine.mirror.pull(task.state.pull) if task.state.pull else None
    own = pull and not pull.closed and pull.branch == BRANCH_PREFIX + task.id
    return bool(own and engine.mirror.policy.revisions)


def _used(task: Task, policy: Policy) -> str:
    """As in "$1.20 of $5.00 and 41,200 of 200,000 tokens", with nothing that is zero."""
    (tokens, cost, _), budget, parts = task.spend, task.budget(policy), []
    if cost:
        limit = f" of {written(budget.micro_dollars / MICRO)}" if budget.micro_dollars else ""
        parts.append(written(cost / MICRO) + limit)
    if tokens:
        parts.append(f"{tokens:,} of {counted(budget.tokens or 0, 'token')}")
    return " and ".join(parts)


def _commands(task: Task) -> list[str]:
    """Those worth suggesting."""
    pointless = []
    if not (task.pull_status and task.pull_status.own_branch):
        pointless.append(Verb.REVISE)
    if task.status == REVIEW:
        pointless.append(Verb.START)
    if task.is_split:
        pointless += (Verb.START, Verb.PLAN)
    return [v for v, move in TYPED.items() if task.status in move.sources and v not in pointless]


def within_limit(body: str) -> str:
    if len(body) > MAX_BODY:
        message = f"the comment would have {len(body):,} characters; the limit is {MAX_BODY:,}"
        raise TooLong(message, "Shorten the text, or link to the long form.")
    return body


def session_body(engine: Engine, task: Task, record: Record, notes: Notes, command: Command) -> str:
    """The session comment with one more checkpoint, and as many earlier ones as fit."""
    said = dict(zip(CHECKPOINT_FIELDS, (command.text, command.evidence, command.next), strict=True))
    kept, notes = list(record.checkpoints), dict(notes)
    if any(text.strip() for text in said.values()) and task.active:
        number = kept[-1].number + 1 if kept else 1
        kept.append(Checkpoint(number, command.at, task.active.tokens))
        notes |= {
            checkpoint_note(number, f): postable(text) for f, text in said.items() if text.strip()
        }
    kept = kept[-KEPT_CHECKPOINTS:]
    while True:
        names = [checkpoint_note(c.number, field) for c in kept for field in CHECKPOINT_FIELDS]
        shown = {name: notes[name] for name in names if name in notes}
        body = record_body(engine, task, record._replace(checkpoints=tuple(kept)), shown, None)
        if len(body) <= MAX_BODY or len(kept) <= 1:
            return within_limit(body)
        del kept[0]


def _last_checkpoint(engine: Engine, task: Task) -> str:
    thread, session = engine.task(task.id)[0], task.state.session
    own = session and session_comment(history(thread, engine.trust).valid, session.id)
    if not own or not own.record.checkpoints:
        return ""
    summary = checkpoint_note(own.record.checkpoints[-1].number, "summary")
    return read_notes(own.comment.body).get(summary, "")


def _asked(command: Command) -> dict[str, object]:
    return {
        "via": str(command.via),
        "verb": str(Verb.ACCEPT if command.verb in _ACCEPTING else command.verb),
        "word": command.label,
        "owner": command.owner,
        "on_pull": command.on_pull,
    }
