"""The guards and effects of the moves that ask for a plan, post it, accept it and split a task."""

from hidratador.core import effects, family, guards
from hidratador.core.command import Command, Via
from hidratador.core.errors import BudgetExceeded, Conflict, ValidationError
from hidratador.core.facts import Facts
from hidratador.core.ids import cite
from hidratador.core.plans import AgentPlan
from hidratador.core.spend import Spend
from hidratador.core.state import INBOX, PLAN, Approval, PlanState, State, Terms
from hidratador.core.task import Task
from hidratador.core.trust import is_person

_PLAN_AGAIN = "Comment `/task plan` to have it planned again."


# Asking for a plan


def may_ask(task: Task, command: Command, facts: Facts) -> None:
    if task.status == INBOX or not task.vetted:
        guards.may_approve(task, command, facts)
    if waiting := family.progress(task, facts).open:
        message = f"it has open sub-tasks: {', '.join(map(cite, waiting))}"
        raise Conflict(message, "Ask for a plan on one of those, or cancel them first.")


def ask(task: Task, command: Command, facts: Facts) -> State:
    approves = task.status == INBOX or not task.vetted
    state = effects.approve(task, command, facts) if approves else task.state
    return state._replace(planning=True, plan=None)


def not_only_planning(task: Task, command: Command, facts: Facts) -> None:
    """A person who takes the task themselves may do as they like."""
    if task.state.planning and command.session:
        hint = f"hidratador fail {command.session} --category plan --summary PLAN"
        raise Conflict("a maintainer has asked for a plan, and not for the work", hint)


def sound(task: Task, command: Command, facts: Facts) -> None:
    from hidratador.core.plan_flaws import flaws  # loads the Markdown parser

    if found := flaws(command.plan or AgentPlan(""), task, facts.policy):
        raise ValidationError(" ".join(found), "Fix the plan, and submit it again.")


def propose(task: Task, command: Command, facts: Facts) -> State:
    assert command.plan
    state = effects.fail(task, command._replace(category=PLAN), facts)
    return state._replace(plan=PlanState(state.attempt, len(command.plan.tasks)))


# Accepting it


def by_a_person(task: Task, command: Command, facts: Facts) -> None:
    if command.by_agent or not is_person(command.actor):
        raise Conflict("only a person can accept a plan", "Ask one to comment `/task accept`.")


def read_first(task: Task, command: Command, facts: Facts) -> None:
    """Only the issue's own comments are sure to have ids in the order of their writing."""
    if command.via != Via.COMMENT:
        return
    posted = task.plan_comment
    if command.at <= posted.at if command.on_pull else command.comment < posted.id:
        raise Conflict("it was written before the plan", "Read the plan, and then accept it.")


def acceptable(task: Task, command: Command, facts: Facts) -> None:
    if why := why_plan_again(task):
        raise Conflict(f"{why}; comment /task plan to have it planned again", _PLAN_AGAIN)
    guards.readable(task, command, facts)
    guards.funded(task, command, facts)
    if is_too_poor(task, facts):
        message = "too little is left of its budget to share among the plan's tasks"
        raise BudgetExceeded(message, "Add to it, as with `/task budget +$5` or `+500k`.")


def why_plan_again(task: Task) -> str:
    """Why a plan that has no sub-tasks yet cannot be used as it is."""
    if task.plan is None:
        return "the plan's comment was edited or deleted"
    if task.is_split:
        return ""
    if not task.vetted:
        return "an outsider edited the issue after it was approved"
    paths = tuple(path for planned in task.plan.tasks for path in planned.scope)
    if paths and task.brief.scope:
        from hidratador.core.plan_flaws import beyond_scope

        if beyond_scope(paths, task):
            return "the issue's scope no longer covers the plan"
    return ""


def share(task: Task, facts: Facts) -> Spend:
    """Of the task's own budget, for each sub-task. The policy's is for every task already."""
    assert task.state.plan
    own = Spend(
        task.commanded_budget or task.brief.budget, task.commanded_cost or task.brief.cost_budget
    )
    left = own.minus(family.total_spend(task, facts))
    return Spend(*(None if part is None else part // task.state.plan.size for part in left))


def is_too_poor(task: Task, facts: Facts) -> bool:
    if not (task.state.plan and task.state.plan.size):
        return False
    from hidratador.core.briefs.values import MIN_TOKENS

    tokens, cost, _ = share(task, facts)
    return (tokens is not None and tokens < MIN_TOKENS) or (cost is not None and cost < 1)


def accept(task: Task, command: Command, facts: Facts) -> State:
    plan, brief = task.state.plan, task.brief
    assert plan
    terms = Terms(command.actor, command.at, command.comment)
    if plan.size:
        tokens, cost, _ = share(task, facts)
        terms = terms._replace(
            scope=brief.paths,
            prose=brief.prose,
            base=brief.base,
            priority=brief.priority,
            tokens=tokens,
            cost=cost,
        )
    return task.state._replace(plan=plan._replace(terms=terms), planning=False, answer=None)


# The sub-tasks


def unsplit(task: Task, command: Command, facts: Facts) -> None:
    if task.is_split:
        message = "its plan was accepted, so the work is done in its sub-tasks"
        raise Conflict(message, guards.look_at(task))


def not_pending(task: Task, command: Command, facts: Facts) -> None:
    """It may turn out to be a copy."""
    if (origin := family.pending_origin(task)) and facts.expected(origin.parent):
        message = f"the sub-tasks of {cite(origin.parent)} are still being opened"
        raise Conflict(message, "hidratador poll --apply")


def awaits_these(task: Task, command: Command, facts: Facts) -> None:
    plan = task.state.plan
    if not (task.lacks_sub_tasks and plan and command.plan_attempt == plan.attempt):
        raise Conflict("the plan has its sub-tasks already", guards.look_at(task))


def split(task: Task, command: Command, facts: Facts) -> State:
    state = task.state
    assert state.plan
    return state._replace(
        plan=state.plan._replace(issues=command.sub_tasks),
        sub_tasks=(*state.sub_tasks, *command.sub_tasks),
    )


def adopt(task: Task, command: Command, facts: Facts) -> State:
    """Whoever accepted the plan has approved it, whichever account opened its issue."""
    parent = facts.expected(family.forebears(task)[0])
    assert parent
    return task.state._replace(
        approval=Approval(command.actor, command.at, task.digest),
        ancestors=(parent.id, *parent.state.ancestors),
    )


def lost_some(task: Task, command: Command, facts: Facts) -> None:
    if not family.progress(task, facts).lost:
        raise Conflict("its plan is accepted already", guards.look_at(task))


def waive(task: Task, command: Command, facts: Facts) -> State:
    plan = task.state.plan
    assert plan
    waived = (*plan.waived, *family.progress(task, facts).lost)
    return task.state._replace(plan=plan._replace(waived=waived))
