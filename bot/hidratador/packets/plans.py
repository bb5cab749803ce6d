"""What a packet says of a plan, and of the parts of a task that are done."""

from collections.abc import Iterator

from hidratador.core.parts import remaining
from hidratador.core.plan_records import last_plan
from hidratador.core.plans import plan_text
from hidratador.core.records import Posted, read_notes
from hidratador.core.rules import Verb
from hidratador.core.task import Task
from hidratador.core.thread import Thread
from hidratador.core.trust import LOCAL_ACCOUNT
from hidratador.packets.material import Piece


def plan_pieces(task: Task, thread: Thread, records: list[Posted]) -> Iterator[Piece]:
    state, terms = task.state, task.state.plan and task.state.plan.terms
    if (left := remaining(records)) and (state.parts or state.partial):
        label = "for a later pull request" if state.partial else "after the parts that are done"
        yield Piece("remaining", "remaining", "", left, task.url, label)
    if found := last_plan(records):
        plan, comment = found
        is_accepted = terms and not task.is_split
        label = "accepted, so follow it" if is_accepted else "an earlier one, not to be followed"
        if is_accepted or not terms:
            source, url = f"plan/{comment.id}", thread.link(comment)
            yield Piece("plan", source, "", plan_text(plan), url, label)
    if terms and task.plan_remark:
        yield Piece("request", "plan/accepted", _named(terms.by), task.plan_remark, task.url)
    asked = [posted for posted in records if posted.record.verb == Verb.PLAN]
    for record, comment in asked[-1:] if state.planning else ():
        if text := read_notes(comment.body).get("reason"):
            source = f"request/{comment.id}/reason"
            yield Piece("request", source, _named(record.actor), text, thread.link(comment))


def _named(account: str) -> str:
    return "" if account == LOCAL_ACCOUNT else account
