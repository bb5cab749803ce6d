"""Asks a task's operators for something, in one comment. It moves nothing itself."""

import json
from typing import NamedTuple

from hidratador.core.command import MAX_NAME, check_length
from hidratador.core.digest import digest
from hidratador.core.errors import Conflict, ValidationError
from hidratador.core.ids import cite
from hidratador.core.records import is_record, key_holders, read_key
from hidratador.core.rules import MOVES, Verb
from hidratador.core.state import CLOSED, OPEN
from hidratador.core.task import Task
from hidratador.core.thread import Thread
from hidratador.core.trust import Trust, is_bot
from hidratador.core.views import task_view
from hidratador.engine.compose import postable, record_text
from hidratador.engine.engine import Engine
from hidratador.engine.sync import refresh
from hidratador.ledger import journal
from hidratador.operations.publish import KeyTaken, publish

ACTIONS = {"nudge": OPEN, "cancel": MOVES[Verb.CANCEL].sources, "retry": MOVES[Verb.RETRY].sources}
MAX_UNANSWERED = 10
MAX_NOTE = 2_000
MAX_REQUEST_ID = 200
_KEY_PREFIX = "invoke/"


class Request(NamedTuple):
    id: str
    attempt: int
    action: str
    owner: str = ""
    note: str = ""


class Admitted(NamedTuple):
    status: str  # accepted or duplicate; any other is a refusal
    url: str


def invoke(engine: Engine, task_id: str, request: Request) -> Admitted:
    request = _cleaned(request)
    key = _KEY_PREFIX + digest(request.id, 32)
    with engine.writing():
        refresh(engine, [task_id])
        thread, recorded = engine.task(task_id)
        task = engine.mirror.expected(task_id) or recorded
        if not key_holders(thread, key, engine.trust):  # a replay is not judged again
            _admit(engine, thread, task, request)
        text = _comment(engine, task, request)
        try:
            published = publish(engine, task_id, key, text, identity=json.dumps(request))
        except KeyTaken:
            message = "this request id was used on this task for another request"
            hint = "Send the same request again, or choose a new --request-id."
            raise _turned_down("idempotency_conflict", message, hint) from None
        if published.result == "created" and engine.tracker.applies:
            journal.append(engine.mirror, task_id, "requested", request.action)
    return Admitted("accepted" if published.result == "created" else "duplicate", published.url)


def _cleaned(request: Request) -> Request:
    check_length("request id", request.id, MAX_REQUEST_ID)
    check_length("owner", request.owner, MAX_NAME)
    check_length("note", request.note, MAX_NOTE)
    if not request.id.strip():
        raise ValidationError("the request id is empty", "Give each request its own --request-id.")
    action = request.action.strip().lower()
    if action not in ACTIONS:
        hint = f"The actions are {', '.join(ACTIONS)}."
        raise ValidationError(f"unsupported action: {action[:100]}", hint, status="unsupported")
    note = postable(request.note).strip()
    return Request(request.id.strip(), request.attempt, action, request.owner.strip(), note)


def _admit(engine: Engine, thread: Thread, task: Task, request: Request) -> None:
    name, look = f"task {cite(task.id)}", f"hidratador task-show {task.id}"
    owner = task_view(task, engine.mirror.policy)["owner"] or ""
    if task.status in CLOSED:
        raise _turned_down("already_terminal", f"{name} is {task.status}", look)
    if request.attempt != task.state.attempt:
        message = f"{name} is at attempt {task.state.attempt}, not {request.attempt}"
        raise _turned_down("stale_generation", message, look)
    if request.owner and request.owner.casefold() != owner.strip().casefold():
        message = f"{name} is held by {owner or 'nobody'}, not {request.owner}"
        raise _turned_down("owner_changed", message, look)
    if task.status not in ACTIONS[request.action]:
        raise _turned_down("rejected", f"cannot {request.action} a {task.status} task", look)
    if len(_unanswered(thread, engine.trust)) >= MAX_UNANSWERED:
        message = f"{name} has {MAX_UNANSWERED} requests that nobody has answered"
        hint = "Ask again once an operator has commented, or the task has moved."
        raise _turned_down("queue_full", message, hint)


def _unanswered(thread: Thread, trust: Trust) -> set[str]:
    """The requests since the last record, or the last thing that an operator said."""
    keys = set()
    for comment in filter(trust.vouches_for, reversed(thread.comments)):
        key = read_key(comment.body)[0]
        if key.startswith(_KEY_PREFIX):
            keys.add(key)
        elif is_record(comment.body) or not (key or is_bot(comment.author)):
            break
    return keys


def _comment(engine: Engine, task: Task, request: Request) -> str:
    session = task.active
    worker = (session.account if session.lease else session.owner) if session else ""
    return record_text(
        engine,
        "request.md.j2",
        task,
        task.record,
        {"request": request.note} if request.note else {},
        action=request.action,
        request_id=postable(request.id),
        worker=worker if engine.trust.operator(worker) and not is_bot(worker) else "",
    )


def _turned_down(status: str, message: str, hint: str) -> Conflict:
    return Conflict(f"{status}: {message}", hint, status=status)
