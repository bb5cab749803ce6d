"""The steps that move a task on. Each works just as it is shown, for whoever it is shown to."""

from hidratador.core.facts import Facts
from hidratador.core.guards import ran_the_session
from hidratador.core.ids import cite
from hidratador.core.spend import MICRO, Spend
from hidratador.core.task import Task
from hidratador.core.trust import is_bot
from hidratador.core.wait import Todo, on_pull

RESUME_BOARD = Todo(words=("resume",))


def resume(task: Task) -> Todo:
    if task.held_by:
        advice = f"Comment `/task resume` on {cite(task.held_by)}."
        return Todo(advice, words=("resume", task.held_by))
    return Todo(words=("resume", task.id), comment="resume")


def triage(task: Task) -> Todo:
    return Todo(words=("triage", task.id), comment="ready")


def offer_again(task: Task, facts: Facts) -> tuple[Todo, ...]:
    """All that it takes until a worker may claim a task that has stopped."""
    if task.awaits_answer and task.url:
        step = Todo("Answer it in a comment on the issue.", task.url)
    else:
        step = decide(task, "retry", "Use your judgement" if task.awaits_answer else "Try again")
    steps = (*raise_budget(task, facts), step)
    return steps if task.vetted else (*steps, triage(task))


def accept(task: Task, facts: Facts, reader: str) -> Todo:
    """For work that has no pull request."""
    if reader and ran_the_session(task, reader, facts):
        advice = "Ask another maintainer to comment `/task accept`: this account did the work."
        return Todo(advice, task.url)
    return decide(task, "accept", "Reviewed")


def review(task: Task, facts: Facts, reader: str) -> Todo:
    if not facts.policy.merge:
        return on_pull(task, "Review and merge {}.")
    if reader and not is_bot(reader) and (why := why_no_approver(task, facts, reader)):
        return on_pull(task, f"Ask another maintainer to approve {{}}: your account {why}.")
    if task.pull_status and reader.lower() == task.pull_status.author.lower():
        return on_pull(task, "Review {}, then comment `/task accept`.")  # GitHub offers no Approve
    return on_pull(task, "Review {}, then approve it or comment `/task accept`.")


def why_no_approver(task: Task, facts: Facts, login: str) -> str:
    """Why this person's approval of the task's pull request would not count, if it would not."""
    if task.was_worked_by(login) and not facts.policy.self_accept:
        return "ran the agent, and the policy has no self_accept"
    return "" if facts.may_write(login) else "has no write access"


def raise_budget(task: Task, facts: Facts) -> tuple[Todo, ...]:
    """For each budget that is spent, about as much again."""
    if not task.is_spent(facts.policy):
        return ()
    from hidratador.core.briefs.money import budget_text

    (tokens, cost, _), (most_tokens, most_cost, _) = task.spend, task.budget(facts.policy)
    raised = {}
    if tokens and most_tokens and tokens >= most_tokens:
        raised["token_budget"] = budget_text(Spend(_rounded_up(tokens + most_tokens, 1000)))
    if cost and most_cost and cost >= most_cost:
        raised["cost_budget"] = budget_text(Spend(None, _rounded_up(cost + most_cost, MICRO)))
    return tuple(
        Todo(words=_update(task, field, text), comment=f"budget {text}")
        for field, text in raised.items()
    )


def drop_dependencies(task: Task, dropped: list[str]) -> tuple[Todo, ...]:
    steps, gone = [], set(dropped)
    if written := [cite(id_) for id_ in task.brief.depends_on if id_ in gone]:
        kept = ",".join(id_ for id_ in task.brief.depends_on if id_ not in gone)
        advice = f'Edit the issue, and remove {", ".join(written)} from "Depends on".'
        steps.append(Todo(advice, words=_update(task, "depends_on", kept)))
    if native := [cite(id_) for id_ in task.blocked_by if id_ in gone]:
        steps.append(Todo(f'Remove {", ".join(native)} from its "Blocked by".', task.url))
    return tuple(steps)


def decide(task: Task, verb: str, reason: str) -> Todo:
    return Todo(words=("decide", task.id, verb, "--reason", reason), comment=verb)


def _update(task: Task, field: str, value: str) -> tuple[str, ...]:
    return "task-update", task.id, "--field", field, "--value", value


def _rounded_up(amount: int, unit: int) -> int:
    return -(-amount // unit) * unit
