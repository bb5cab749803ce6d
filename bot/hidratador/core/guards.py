"""The checks that a move must pass. Each raises the refusal that it stands for."""

from hidratador.core import revisions
from hidratador.core.approvals import current_change
from hidratador.core.blockers import is_lagging
from hidratador.core.command import Command, Via
from hidratador.core.errors import (
    BudgetExceeded,
    Conflict,
    DailyCapReached,
    LeaseExpired,
    NotFound,
    OnHold,
    ValidationError,
)
from hidratador.core.facts import Facts
from hidratador.core.family import held_ancestor
from hidratador.core.ids import BRANCH_PREFIX, cite
from hidratador.core.policy import Policy
from hidratador.core.pull_request import PullRequest
from hidratador.core.spend import DAY, MICRO, written
from hidratador.core.state import DONE, INBOX, REVIEW
from hidratador.core.task import Reservation, Task
from hidratador.core.trust import LOCAL_ACCOUNT, is_bot

NOT_ON_OFFER = "task is {actual}; expected READY or INBOX"


def look_at(task: Task) -> str:
    return f"See where it stands, and what to do, with: hidratador task-show {task.id} --history"


def unheld(task: Task, command: Command, facts: Facts) -> None:
    if above := held_ancestor(task, facts):
        message = f"task {cite(task.id)} is a sub-task of {cite(above)}, which is on hold"
        raise OnHold(message, f"hidratador resume {above}")
    if task.held:
        raise OnHold(f"task {cite(task.id)} is on hold", f"hidratador resume {task.id}")
    board_unheld(facts)


def board_unheld(facts: Facts) -> None:
    if holds := facts.board_holds():
        raise OnHold(f"the board is on hold ({', '.join(map(cite, holds))})", "hidratador resume")


def still_open(task: Task, command: Command, facts: Facts) -> None:
    if task.closed:
        raise Conflict(f"issue {cite(task.id)} is closed", "Reopen the issue first.")


def readable(task: Task, command: Command, facts: Facts) -> None:
    if task.unreadable:
        hint = f"Edit the issue, or: hidratador task-update {task.id} --field FIELD --value VALUE"
        raise ValidationError("; ".join(task.unreadable), hint)


def may_approve(task: Task, command: Command, facts: Facts) -> None:
    if is_bot(command.actor) and not task.by_operator:
        raise Conflict("only a person can approve what an outsider wrote", _approval_hint(task))
    if task.outsider_edit >= command.at:
        raise Conflict("an outsider edited the issue after this approval", _approval_hint(task))


def approved(task: Task, command: Command, facts: Facts) -> None:
    if not task.vetted:
        raise unapproved(task)
    if command.by_agent and task.status == INBOX:  # a person's claim is their approval
        hint = f"Ask a person to read it and approve it, with: hidratador triage {task.id}"
        raise Conflict(f"nobody has approved task {cite(task.id)}", hint)


def unapproved(task: Task) -> Conflict:
    message = "an outsider wrote or edited this issue, and it needs a person's approval"
    return Conflict(message, _approval_hint(task))


def _approval_hint(task: Task) -> str:
    return f"Read the issue, then comment `/task ready` or run: hidratador triage {task.id}"


def unblocked(task: Task, command: Command, facts: Facts) -> None:
    waited_for = unmet(task, facts)
    if not waited_for:
        return
    hint = (
        f"Finish those first, or: hidratador task-update {task.id} --field depends_on --value IDS"
    )
    if cycle := _cycle(task, facts):
        raise Conflict("dependency cycle: " + " -> ".join(map(cite, cycle)), hint)
    named = (
        cite(other) + ("" if dependency(other, facts) else " (not found)") for other in waited_for
    )
    raise Conflict("waiting for dependencies: " + ", ".join(named), hint)


def dependency(id_: str, facts: Facts) -> Task | PullRequest | None:
    """A task may depend on another, on a plain issue, or on a pull request."""
    return facts.expected(id_) or facts.pull(id_)


def _is_met(other: Task | PullRequest | None) -> bool:
    if other is None:
        return False
    if isinstance(other, PullRequest):
        return other.merged
    return other.status == DONE if other.is_task else other.completed


def unmet(task: Task, facts: Facts) -> list[str]:
    return [other for other in task.depends_on if not _is_met(dependency(other, facts))]


def _cycle(task: Task, facts: Facts) -> list[str]:
    """The shortest chain of unmet dependencies from a task back to itself."""
    reached_from: dict[str, str] = {}
    queue = [task]
    for current in queue:
        for other in unmet(current, facts):
            if other == task.id:
                chain = [other, current.id]
                while chain[-1] != task.id:
                    chain.append(reached_from[chain[-1]])
                return chain[::-1]
            if other not in reached_from and (found := facts.expected(other)):
                reached_from[other] = current.id
                queue.append(found)
    return []


def funded(task: Task, command: Command, facts: Facts) -> None:
    if task.is_spent(facts.policy):
        raise budget_spent(task, facts.policy)


def budget_spent(task: Task, policy: Policy) -> BudgetExceeded:
    cost = task.spent_budget(policy) == "cost_budget"
    kind, unit = ("cost", "DOLLARS") if cost else ("token", "TOKENS")
    hint = f"hidratador task-update {task.id} --field {kind}_budget --value {unit}"
    return BudgetExceeded(f"task {kind} budget exhausted across attempts", hint)


def affordable(task: Task, command: Command, facts: Facts) -> None:
    """A person's claim costs nothing."""
    if command.via == Via.CALL:
        under_daily_cap(facts)


def under_daily_cap(facts: Facts) -> None:
    cap = facts.policy.daily_cost
    if cap and (cost := facts.cost_since(facts.now - DAY)) >= cap:
        raise DailyCapReached(
            f"the daily cost cap of {written(cap / MICRO)} is reached: "
            f"{written(cost / MICRO)} in the last 24 hours",
            "Wait, or raise daily_cost in the policy. `hidratador cost` shows where it went.",
        )


def scope_free(task: Task, command: Command, facts: Facts) -> None:
    kept = task.status == REVIEW and task.state.claim  # a revision has its scope already
    if not kept and (rivals := _holders(task.brief.scope, task, command, facts)):
        raise reserved(rivals)


def new_scope_free(task: Task, command: Command, facts: Facts) -> None:
    if rivals := _holders(command.scope, task, command, facts):
        raise reserved(rivals)


def _holders(
    scope: tuple[str, ...], task: Task, command: Command, facts: Facts
) -> list[Reservation]:
    def counts(held: Reservation) -> bool:
        if held.asked and command.intent:  # of two unanswered claims, the earlier has the right
            return (held.asked, len(held.task), held.task) < (command.at, len(task.id), task.id)
        return held.until is None

    return list(filter(counts, facts.reservations(scope, task.id)))


def earlier_rivals(task: Task, facts: Facts) -> list[Reservation]:
    """What other tasks had reserved when this one's claim was posted. Any, and it has lost."""
    claim = task.state.claim
    if claim is None or not claim.since or not (task.active or task.state.prior_claim):
        return []
    return [
        held
        for held in facts.reservations(claim.scope, task.id)
        if 0 < held.since < claim.since and (held.until is None or held.until > claim.since)
    ]


def reserved(rivals: list[Reservation]) -> Conflict:
    holder = min(rivals, key=lambda held: (not held.since, held.since, held.task)).task
    keys = ", ".join(sorted({held.key for held in rivals if held.task == holder}))
    hint = f"Take another task with `hidratador next`, or see: hidratador task-show {holder}"
    return Conflict(f"resource scope reserved by {holder}: {keys}", hint)


def unknown_session(session: str) -> NotFound:
    return NotFound(f"unknown session: {session}", "`hidratador status` lists the sessions.")


def leased(task: Task, command: Command, facts: Facts) -> None:
    """A command that names a session must come from it, while it lasts."""
    if not command.session:
        return
    if task.active is None or task.active.id != command.session:
        hint = f"Stop work, and see where the task stands: hidratador task-show {task.id}"
        if any(session.id == command.session for session in task.sessions):
            raise LeaseExpired("session is inactive or expired", hint)
        if any(leftover.session == command.session for leftover in task.leftovers):
            raise Conflict("an earlier claim won this task", hint)
        raise unknown_session(command.session)
    if task.active.account.lower() != command.actor.lower():
        hint = f"Use that account's token, or comment `/task {command.verb}` on the issue."
        raise Conflict(f"the session belongs to the account {task.active.account}", hint)


def totals_rise(task: Task, command: Command, facts: Facts) -> None:
    tokens = command.spend.tokens
    if task.active and tokens is not None and tokens < task.active.tokens:
        hint = f"--tokens is the session's running total, which is at {task.active.tokens}."
        raise ValidationError("cumulative token count cannot decrease", hint)
    cost, before = command.spend.micro_dollars, task.active and task.active.cost
    if cost is not None and before and cost < before and not command.corrects:
        hint = f"--cost is the session's running total, which is at {before / MICRO}."
        raise ValidationError("cumulative cost cannot decrease", hint)


def pull_is_this_work(task: Task, command: Command, facts: Facts) -> None:
    """Else naming any old merged pull request would accept the work unseen."""
    if not command.pull or task.active is None:
        return
    pull, hint = facts.pull(command.pull), "Pass --pr the open pull request of this work."
    if pull is None:
        raise NotFound(f"no such pull request: {cite(command.pull)}", hint)
    if pull.closed and not (pull.merged and pull.closed > task.active.began):
        raise Conflict(f"pull request {cite(command.pull)} is already closed", hint)


def ran_the_session(task: Task, account: str, facts: Facts) -> bool:
    session = task.state.session
    if session is None or session.status == "withdrawn" or facts.policy.self_accept:
        return False
    return account != LOCAL_ACCOUNT and session.account.lower() == account.lower()


def second_account(task: Task, command: Command, facts: Facts) -> None:
    """A pull request may have had many sessions, and `may_merge` looks at them all."""
    if not task.state.pull and ran_the_session(task, command.actor, facts):
        raise _own_work(command)


def _own_work(command: Command) -> Conflict:
    return Conflict(
        f"{command.actor} did this work, and cannot accept it without self_accept",
        "Ask another operator to comment `/task accept`.",
    )


def may_merge(task: Task, command: Command, facts: Facts) -> None:
    """With a pull request, to accept is to approve the change that it held at the time."""
    if not (pull := cite(task.state.pull)):
        return
    if not facts.policy.merge:
        message = f"merging pull request {pull} is what accepts this task"
        raise Conflict(message, f"Review and merge {pull}.")
    hint = f"Approve {pull} in a review."
    if not facts.may_write(command.actor):
        raise Conflict(f"only a person with write access can have {pull} merged", hint)
    if task.was_worked_by(command.actor) and not facts.policy.self_accept:
        raise _own_work(command)
    change = current_change(task)
    if task.state.hand_in.head in change.heads:
        has_changed = command.at < change.at
    else:  # a person pushed it, perhaps in that very second, or GitHub still shows an old head
        has_changed = command.at <= change.at or is_lagging(task, facts.now)
    if task.pull_status is None or has_changed:
        message = f"{pull} has changed since; read it again, and then accept it"
        raise Conflict(message, hint)


def revision_due(task: Task, command: Command, facts: Facts) -> None:
    if task.status == REVIEW and not revisions.causes(task, facts.policy, facts.now):
        message = NOT_ON_OFFER.format(actual=REVIEW) + ", or a revision to be due"
        raise Conflict(message, look_at(task))


def agents_pull(task: Task, command: Command, facts: Facts) -> None:
    hint = "Comment `/task retry REASON` to offer the task again."
    if not facts.policy.revisions:
        raise Conflict("the policy has revisions = 0", hint)
    if task.pull_status is None or not task.pull_status.own_branch:
        raise Conflict(f"it has no open pull request from {BRANCH_PREFIX}{task.id}", hint)
