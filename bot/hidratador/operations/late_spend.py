"""Records what a session spent, after someone else has ended it."""

from hidratador.core.command import Command
from hidratador.core.effects import checkpoint
from hidratador.core.fold import session_comment
from hidratador.core.records import history, read_notes
from hidratador.core.spend import Spend
from hidratador.core.task import Task
from hidratador.core.thread import Thread
from hidratador.core.writes import Write
from hidratador.engine.compose import session_body
from hidratador.engine.engine import Engine
from hidratador.engine.plan import Plan, plan
from hidratador.engine.reconcile import reconcile_task
from hidratador.engine.sync import refresh


def record_late_spend(engine: Engine, task_id: str, session_id: str, spend: Spend) -> None:
    """As one more checkpoint in the session's own comment, once a record has ended it.

    A fold takes a session's figures from its most advanced copy, and its status from the newest.
    So this moves no task, tells nobody, and works even if another attempt has begun.
    """
    planned: list[Write] = []

    def planner(engine: Engine, thread: Thread, task: Task) -> Plan:
        # A plan may be made and dropped, and an edit that GitHub took need not show yet.
        is_sent = any(
            write in planned and sent.outcome != "unknown" for write, sent in engine.writes
        )
        if not is_sent and (edit := _edit(engine, thread, task, session_id, spend)):
            planned.extend(edit)
            return Plan(edit, read_back=True)
        return plan(engine, thread, task)  # which may be the record that ends the session

    with engine.writing():
        refresh(engine, [task_id])
        reconcile_task(engine, task_id, planner)


def _edit(engine: Engine, thread: Thread, task: Task, session_id: str, spend: Spend) -> list[Write]:
    session = next((each for each in task.sessions if each.id == session_id), None)
    own = session_comment(history(thread, engine.trust).valid, session_id)
    if not (session and own) or session.status == "active" or task.read_only:
        return []
    if Spend(session.tokens, session.cost).larger(spend)[:2] == (session.tokens, session.cost):
        return []
    # The task as that comment has it, while the session ran.
    running = own.record.state._replace(session=session._replace(status="active"))
    then = task._replace(record=own.record._replace(state=running))
    state = checkpoint(then, Command(at=engine.mirror.now, spend=spend), engine.mirror)
    then = then._replace(record=(record := own.record._replace(state=state)))
    body = session_body(engine, then, record, read_notes(own.comment.body), Command())
    return [Write("edit_comment", task.id, body, comment=own.comment.id)]
