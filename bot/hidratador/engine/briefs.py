"""Opens tasks and changes their briefs."""

from collections.abc import Mapping

from hidratador.core.briefs.reader import read_brief
from hidratador.core.briefs.writer import compose, with_field
from hidratador.core.command import Command, check_length
from hidratador.core.digest import digest
from hidratador.core.errors import Conflict, ValidationError
from hidratador.core.ids import cite, task_id
from hidratador.core.redact import redact
from hidratador.core.state import CLOSED, STATIONS
from hidratador.core.task import Task
from hidratador.core.writes import MAX_BODY, Write
from hidratador.engine.board import NEW, Board
from hidratador.engine.issues import open_issue, withdraw_copies
from hidratador.engine.sync import freshen, sync

MAX_TITLE = 256


def add_task(board: Board, key: str | None, title: str, fields: Mapping[str, str]) -> Task:
    """`key` makes it idempotent, and on the local board is the task's id."""
    mirror = board.mirror
    if key is not None and task_id(key, "") != key:
        raise ValidationError(f"not a task id: {key!r}", "Use up to 100 letters, digits and ._:/-")
    if not fields["objective"].strip():
        raise ValidationError("the objective is empty", "Say what the task is with --objective.")
    body = compose({name: redact(text) for name, text in fields.items()}, mirror.repo)
    first_line = redact(fields["objective"]).strip().partition("\n")[0]
    title = _title(title or (first_line if len(first_line) <= 80 else first_line[:79] + "…"))
    request = digest(f"{title}\0{body}", 8)
    board.begin()
    with board.tracker.transaction():
        if key:
            sync(board, stations=STATIONS)
        id_ = key and mirror.added_as(key)
        freshen(board, [id_] if id_ else [])
        if key and not mirror.repo and mirror.has(key):
            id_ = key
        if not id_ or not mirror.has(id_):
            label = mirror.policy.labels.inbox
            id_ = open_issue(board, key, request, title, _within_limit(body), label)
        elif key:
            withdraw_copies(board, key)
        task = mirror.expected(id_) if id_ != NEW and board.tracker.applies else None
        task = task or board.task(id_)[1]
    if not task.key.endswith(request):
        hint = f"Choose another id, or: hidratador task-update {id_} --field FIELD --value VALUE"
        raise Conflict(f"{key} was added already, with other content, as {cite(id_)}", hint)
    return task


def update_task(board: Board, id_: str, field: str, value: str) -> Task:
    from hidratador.engine.commit import bring_to_rest, check_format, commit, expected
    from hidratador.engine.confirm import converge

    if field == "token_budget":
        return commit(board, id_, Command("budget", text=value))

    def edits() -> list[Write]:
        thread = board.task(id_)[0]
        if field == "title":
            return (
                []
                if thread.title == _title(value)
                else [Write("edit_issue", id_, title=_title(value))]
            )
        body = _within_limit(with_field(thread.body, field, redact(value), board.mirror.repo))
        return [] if body == thread.body else [Write("edit_issue", id_, body)]

    board.begin()
    with board.tracker.transaction():
        freshen(board, [id_])
        task, writes = expected(board, id_), edits()
        check_format(task)
        if task.status in CLOSED:
            raise Conflict(f"cannot update a {task.status} task", "Reopen the issue first.")
        if field == "scope" and task.state.claim:
            body = writes[0].body if writes else board.task(id_)[0].body
            scope = read_brief(task.title, body or "", board.mirror.repo).scope
            if scope != task.scope:
                commit(board, id_, Command("rescope", scope=scope))
        bring_to_rest(board, id_)
        converge(board, [id_], edits)
        bring_to_rest(board, id_)
        return expected(board, id_)


def _title(text: str) -> str:
    title = " ".join(redact(text).split())
    if not 0 < len(title) <= MAX_TITLE:
        raise ValidationError(f"a title has 1 to {MAX_TITLE} characters", "Pass a short --title.")
    return title


def _within_limit(body: str) -> str:
    check_length("brief", body, MAX_BODY)
    return body
