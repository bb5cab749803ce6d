"""What plans and parts change in the board's rules: what "accept" means, and what falls due."""

from hidratador.core import family
from hidratador.core.command import Command, Via
from hidratador.core.facts import Facts
from hidratador.core.ids import cite
from hidratador.core.pull_request import PullRequest
from hidratador.core.rules import Verb
from hidratador.core.state import CLOSED, INBOX, OPEN, REVIEW
from hidratador.core.task import Task


def meant(task: Task, command: Command) -> Command:
    """People have one word for accepting. The done label accepts work, and never a plan."""
    if command.verb != Verb.ACCEPT:
        return command
    if task.status == REVIEW and task.state.partial and not (task.state.pull or task.closed):
        return command._replace(verb=Verb.ACCEPT_PART)
    if command.via == Via.LABEL or not (task.has_open_plan or task.is_split):
        return command
    return command._replace(verb=Verb.WAIVE if task.is_split else Verb.ACCEPT_PLAN)


def merge_verb(task: Task, pull: PullRequest) -> Verb:
    """Whoever has made a pull request close the issue has the last word."""
    is_part = task.state.partial or task.id in pull.part_of
    closes = task.closed or task.id in pull.closes
    return Verb.MERGE_PART if is_part and not closes else Verb.MERGE


def family_due(task: Task, facts: Facts) -> Command | None:
    """What its parent or its sub-tasks demand of an open task. None of these can be refused."""
    if task.status not in OPEN:
        return None
    if origin := family.pending_origin(task):
        return _adopted_or_discarded(task, origin, facts)
    if above := family.cancelled_ancestor(task, facts):
        return _discard(task, f"It is a sub-task of {cite(above)}, which was cancelled.")
    if task.is_split and task.state.plan and task.state.plan.issues:
        _, open_, lost = family.progress(task, facts)
        if not (open_ or lost):
            return Command(Verb.CONCLUDE, at=task.record_at, via=Via.RULE)
    return None


def _adopted_or_discarded(task: Task, origin: family.PlanOrigin, facts: Facts) -> Command | None:
    parent = facts.expected(origin.parent)
    if parent is None or parent.read_only or task.status != INBOX:
        return None
    state, plan = parent.state, parent.state.plan
    if plan and plan.attempt == origin.attempt and plan.terms:
        if task.id in plan.issues:
            return Command(Verb.ADOPT, plan.terms.by, plan.terms.at, Via.RULE)
        if twins := plan.issues[origin.number - 1 : origin.number]:
            return _discard(task, f"It is a copy of {cite(twins[0])}, opened at the same moment.")
    # The ledger may hold the parent as it was before it had this plan.
    has_ended = state.attempt == origin.attempt and plan is None and not parent.active
    if has_ended or state.attempt > origin.attempt or parent.status in CLOSED:
        return _discard(task, f"The plan for {cite(parent.id)} that it came from was dropped.")
    return None


def _discard(task: Task, why: str) -> Command:
    return Command(Verb.DISCARD, at=task.record_at, via=Via.RULE, text=why)
