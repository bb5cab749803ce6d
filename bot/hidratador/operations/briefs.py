"""Opens tasks and changes their briefs."""

from collections.abc import Mapping

from hidratador.core.briefs.money import budget_text
from hidratador.core.briefs.reader import read_brief
from hidratador.core.briefs.values import read_cost, split_plus
from hidratador.core.briefs.writer import compose, with_field
from hidratador.core.command import Command
from hidratador.core.digest import digest
from hidratador.core.errors import Conflict, ValidationError
from hidratador.core.ids import cite, task_id
from hidratador.core.rules import Verb
from hidratador.core.spend import Spend
from hidratador.core.state import CLOSED, STATIONS
from hidratador.core.task import Task
from hidratador.core.writes import MAX_TITLE, Write
from hidratador.engine.engine import NEW, Engine
from hidratador.engine.sync import refresh, sync
from hidratador.operations.issues import open_issue, withdraw_copies
from hidratador.text.redact import redact


def add_task(engine: Engine, key: str | None, title: str, fields: Mapping[str, str]) -> Task:
    """`key` makes it idempotent, and on the local board is the task's id."""
    mirror = engine.mirror
    if key is not None and task_id(key, "") != key:
        raise ValidationError(f"not a task id: {key!r}", "Use up to 100 letters, digits and ._:/-")
    if not fields["objective"].strip():
        raise ValidationError("the objective is empty", "Say what the task is with --objective.")
    body = compose({name: redact(text) for name, text in fields.items()}, mirror.repo)
    first_line = redact(fields["objective"]).strip().partition("\n")[0]
    title = _title(title or (first_line if len(first_line) <= 80 else first_line[:79] + "…"))
    request = digest(f"{title}\0{body}", 8)
    with engine.writing():
        if key:
            sync(engine, stations=STATIONS)
        id_ = key and mirror.added_as(key)
        refresh(engine, [id_] if id_ else [])
        if key and not mirror.repo and mirror.has(key):
            id_ = key
        if not id_ or not mirror.has(id_):
            label = mirror.policy.labels.inbox
            id_ = open_issue(engine, key, request, title, body, label)
        elif key:
            withdraw_copies(engine, key)
        task = mirror.expected(id_) if id_ != NEW and engine.tracker.applies else None
        task = task or engine.task(id_)[1]
    if not task.key.endswith(request):
        hint = f"Choose another id, or: hidratador task-update {id_} --field FIELD --value VALUE"
        raise Conflict(f"{key} was added already, with other content, as {cite(id_)}", hint)
    return task


def update_task(engine: Engine, id_: str, field: str, value: str) -> Task:
    from hidratador.engine.confirm import converge
    from hidratador.engine.reconcile import reconcile_task
    from hidratador.engine.submit import check_format, expected, submit

    if field == "cost_budget":
        plus, amount = split_plus(value)
        value = plus + budget_text(Spend(None, read_cost(amount)))
    if field in ("token_budget", "cost_budget"):
        return submit(engine, id_, Command(Verb.BUDGET, text=value))

    def edits() -> list[Write]:
        thread = engine.task(id_)[0]
        if field == "title":
            return (
                []
                if thread.title == _title(value)
                else [Write("edit_issue", id_, title=_title(value))]
            )
        body = with_field(thread.body, field, redact(value), engine.mirror.repo)
        return [] if body == thread.body else [Write("edit_issue", id_, body)]

    with engine.writing():
        refresh(engine, [id_])
        task, writes = expected(engine, id_), edits()
        check_format(task)
        if task.status in CLOSED:
            raise Conflict(f"cannot update a {task.status} task", "Reopen the issue first.")
        if field == "scope" and task.state.claim:
            body = writes[0].body if writes else engine.task(id_)[0].body
            scope = read_brief(task.title, body or "", engine.mirror.repo).scope
            if scope != task.scope:
                submit(engine, id_, Command(Verb.RESCOPE, scope=scope))
        reconcile_task(engine, id_)
        converge(engine, [id_], edits)
        reconcile_task(engine, id_)
        return expected(engine, id_)


def _title(text: str) -> str:
    title = " ".join(redact(text).split())
    if not 0 < len(title) <= MAX_TITLE:
        raise ValidationError(f"a title has 1 to {MAX_TITLE} characters", "Pass a short --title.")
    return title
