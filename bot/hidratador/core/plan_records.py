"""Reads a task's plan from its thread."""

from hidratador.core.command import MAX_REPORT
from hidratador.core.conversation import own_words
from hidratador.core.plans import AgentPlan, read_plan
from hidratador.core.records import Posted, read_notes
from hidratador.core.rules import Verb
from hidratador.core.task import PlanComment, Task
from hidratador.core.thread import Comment, Thread
from hidratador.text.prose import is_praise


def last_plan(records: list[Posted]) -> tuple[AgentPlan, Comment] | None:
    """As its comment reads now, edited or not."""
    for record, comment in reversed(records):
        if record.verb == Verb.PROPOSE:
            return read_plan(read_notes(comment.body)), comment
    return None


def with_plan(task: Task, thread: Thread, records: list[Posted]) -> Task:
    """A row keeps the plan's text only until its sub-tasks are opened."""
    state = task.state.plan
    if state is None or state.issues:
        return task
    own = [p for p in records if p.record.state.plan and p.record.state.attempt == state.attempt]
    if found := last_plan(own):
        plan, comment = found
        task = task._replace(
            plan=None if comment.edited or len(plan.tasks) != state.size else plan,
            plan_comment=PlanComment(comment.id, comment.at),
        )
    return task._replace(plan_remark=_said_in_accepting(task, thread, own)) if state.terms else task


def _said_in_accepting(task: Task, thread: Thread, records: list[Posted]) -> str:
    """All of that comment but its commands, or else the reason that `decide` was given."""
    assert task.state.plan and task.state.plan.terms
    typed = task.state.plan.terms.comment
    texts = [own_words(c.body) for c in thread.comments if c.id == typed and not c.edited]
    accepts = (posted for posted in records if posted.record.verb == Verb.ACCEPT_PLAN)
    texts += (read_notes(posted.comment.body).get("reason", "") for posted in accepts)
    text = next(iter(texts), "")[:MAX_REPORT]
    return "" if is_praise(text) else text
