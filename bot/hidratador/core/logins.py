"""A record names accounts as they were called then. Comments and events name them as they are."""

from hidratador.core.command import Command, Via
from hidratador.core.records import Posted
from hidratador.core.state import Record
from hidratador.core.task import Task


def with_present_logins(task: Task, records: list[Posted], asked: list[Command]) -> Task:
    """So that a renamed account keeps its session, and still cannot accept its own work."""
    if not (renamed := _renamed(task, records, asked)):
        return task

    def now(login: str) -> str:
        return renamed.get(login, login)

    sessions = {s.id: s._replace(account=now(s.account)) for s in task.sessions}
    state, last = task.state, task.state.hand_in
    session, approval = state.session, state.approval
    if session:
        owner = session.owner if session.lease else now(session.owner)
        session = session._replace(account=now(session.account), owner=owner)
    state = state._replace(
        session=session,
        approval=approval and approval._replace(by=now(approval.by)),
        hand_in=last._replace(accepted_by=tuple(map(now, last.accepted_by))),
    )
    writers = tuple(dict.fromkeys(map(now, task.record.writers)))
    record = task.record._replace(state=state, writers=writers)
    return task._replace(record=record, sessions=tuple(sessions.values()))


def _renamed(task: Task, records: list[Posted], asked: list[Command]) -> dict[str, str]:
    found, before = {}, Record(task.id)
    for record, comment in records:
        # Whoever writes their first record adds themselves to the end of its writers.
        if record.seq == before.seq + 1 and len(record.writers) > len(before.writers):
            found[record.writers[-1]] = comment.author
        before = record
    claims = {c.intent: c.owner if c.via == Via.ASSIGNMENT else c.actor for c in asked}
    for session in task.sessions:  # a person's claim is named after the intent that made it
        if who := claims.get(session.id.rpartition(".")[2]):
            found[session.account] = who
    return {old: new for old, new in found.items() if old != new}
