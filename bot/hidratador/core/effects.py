"""What each move does to the state, besides changing the station."""

import re

from hidratador.core import approvals, outages, revisions
from hidratador.core.command import Command, Via
from hidratador.core.digest import digest
from hidratador.core.errors import ValidationError
from hidratador.core.facts import Facts
from hidratador.core.spend import Spend
from hidratador.core.state import (
    CANCELLED,
    INBOX,
    READY,
    Answer,
    Approval,
    Budget,
    Claim,
    CostBudget,
    Failure,
    PullChange,
    Revisions,
    Session,
    State,
    Submission,
)
from hidratador.core.task import Task


def nothing(task: Task, command: Command, facts: Facts) -> State:
    return task.state


def approve(task: Task, command: Command, facts: Facts) -> State:
    approval = Approval(command.actor, command.at, task.digest)
    return task.state._replace(approval=approval, planning=False)


def unapprove(task: Task, command: Command, facts: Facts) -> State:
    return task.state._replace(approval=None)


def start(task: Task, command: Command, facts: Facts) -> State:
    state = approve(task, command, facts) if task.status == INBOX else task.state
    attempt = state.attempt + 1
    session = Session(
        id=f"{task.id}.{attempt}.{command.nonce or command.intent}",
        owner=command.owner or command.actor,
        account=command.owner if command.via == Via.ASSIGNMENT else command.actor,
        began=command.at,
        origin=task.status,
        lease=(command.lease or facts.policy.lease) if command.via == Via.CALL else 0,
        key=command.key,
        brief=task.brief_digest,
    )
    if pull := task.pull_status:
        due = revisions.causes(task, facts.policy, facts.now)
        session = session._replace(
            revision=next(iter(due), ""),
            upkeep=revisions.is_upkeep(task, due),
            head=pull.head,
            hears=revisions.next_cursor(task, facts.policy, facts.now),
        )
        counted = state.revisions._replace(
            in_a_row=revisions.in_a_row(task), word=pull.last_human_review_at
        )
        state = state._replace(revisions=counted, change=approvals.current_change(task))
    claim = (session.revision and state.claim) or Claim(task.brief.scope)
    state = state._replace(spent=task.tokens_used, cost=task.spend.micro_dollars)
    return state._replace(attempt=attempt, session=session, claim=claim)


def checkpoint(task: Task, command: Command, facts: Facts) -> State:
    assert task.active is not None
    session = _metered(task.active, command)._replace(beats=task.active.beats + 1)
    if command.evidence:
        evidence = digest(" ".join(command.evidence.split()), 8)
        repeats = session.repeats + 1 if evidence == session.evidence else 1
        session = session._replace(evidence=evidence, repeats=repeats)
    return task.state._replace(session=session)


def finish(task: Task, command: Command, facts: Facts) -> State:
    # An open pull request of an earlier attempt is still what must be merged.
    earlier = facts.pull(task.state.pull) if task.state.pull else None
    pull = command.pull or ("" if earlier and earlier.closed else task.state.pull)
    stays_a_part = task.state.partial and pull and pull == task.state.pull
    state = _ended(task, command, "finished")._replace(
        pull=pull,
        verified=command.verified,
        tests=command.tests,
        partial=bool(command.remaining or stays_a_part),
        planning=False,
    )
    assert state.session is not None
    session, shown = state.session, facts.pull(pull) if pull else None
    head = command.head or (shown.head if shown else "")
    at = command.at if command.via == Via.CALL else facts.now  # when that head was read
    last = Submission(head, at, rerun=command.rerun, notifies=True) if pull else Submission()
    if pull:
        brief, before = command.brief or session.brief, task.state.hand_in
        began = before.began if brief == before.brief else session.began
        last = last._replace(brief=brief, began=began)
    if pull != task.state.pull:
        change = PullChange((head,), at, at) if pull else PullChange()
        return state._replace(hand_in=last, change=change, revisions=Revisions())
    if head == session.head:
        last = last._replace(futile=session.revision == "checks")
    else:
        last = last._replace(replaces=session.head)
    counts = session.revision and not (session.upkeep and last.replaces)
    in_a_row = state.revisions.in_a_row + (1 if counts else 0)
    heard = max(session.hears, state.revisions.heard)
    so_far = state.revisions._replace(heard=heard, in_a_row=in_a_row)
    return state._replace(
        session=session._replace(same_change=command.same_change),
        hand_in=last,
        change=approvals.submitted(task, head, at, command.same_change) if pull else PullChange(),
        revisions=so_far,
    )


def accept(task: Task, command: Command, facts: Facts) -> State:
    if not task.state.pull:
        return task.state
    return task.state._replace(change=approvals.accepted(task, command))


def end_part(task: Task, command: Command, facts: Facts) -> State:
    """The task goes on with what remains or, if nobody has said what that is, needs a person."""
    state = _without_work(stop(task, command, facts))._replace(prior_claim=None)
    if task.state.partial:
        state = state._replace(parts=state.parts + 1, failure=None, answer=None)
    goes_on = task.state.partial and task.status != INBOX
    return state._replace(status=READY) if goes_on else state._replace(status=INBOX, approval=None)


def ask_for_revision(task: Task, command: Command, facts: Facts) -> State:
    so_far = task.state.revisions
    return task.state._replace(revisions=so_far._replace(commands=so_far.commands + 1))


def answer(task: Task, command: Command, facts: Facts) -> State:
    state = task.state._replace(answer=Answer(command.comment, command.at))
    return state._replace(planning=True, plan=None) if task.has_open_plan else state


def release(task: Task, command: Command, facts: Facts) -> State:
    state = _ended(task, command, "released")
    if failure := command.base_failure:
        state = state._replace(base_failure=failure._replace(at=command.at, attempt=state.attempt))
    if command.model_outage:
        state = outages.with_refusal(state, command.model_outage, command.at)
    return state


def stop(task: Task, command: Command, facts: Facts) -> State:
    return _ended(task, command, "closed")


def self_closed(task: Task, command: Command, facts: Facts) -> State:
    return stop(task, command, facts)._replace(claim=None, prior_claim=None)


def fail(task: Task, command: Command, facts: Facts) -> State:
    category = command.category or "tool"
    # Numbers and hashes differ from one run of the same failure to the next.
    gist = re.sub(r"\b(?:0x)?[0-9a-f]{7,64}\b|\d+", "0", " ".join(command.text.lower().split()))
    failure = Failure(category, digest(f"{category}\0{gist}", 12), task.state.attempt)
    ending = "expired" if category == "lease_expired" else "failed"
    return _ended(task, command, ending)._replace(failure=failure, verified="", tests=None)


def retry(task: Task, command: Command, facts: Facts) -> State:
    state = task.state._replace(plan=None) if task.has_open_plan else task.state
    return state._replace(auto_retried=state.auto_retried or command.via == Via.RULE)


def reopen(task: Task, command: Command, facts: Facts) -> State:
    # The session stays, or closing again would let its account accept the work.
    state = _without_work(task.state)._replace(approval=None)
    if task.status == CANCELLED and not (state.plan and state.plan.size and not state.plan.issues):
        return state
    return state._replace(plan=None, parts=0)  # or its finished sub-tasks would close it again


def _without_work(state: State) -> State:
    return state._replace(
        pull="", verified="", tests=None, hand_in=Submission(), change=PullChange(), partial=False
    )


def set_budget(task: Task, command: Command, facts: Facts) -> State:
    from hidratador.core.briefs.values import read_budget, split_plus

    plus, amounts = split_plus(command.text.partition("\n")[0])
    (tokens, cost, _), state = read_budget(amounts, plus), task.state
    if plus:
        present = task.budget(facts.policy)
        if cost and present.micro_dollars is None:
            message = "there is no budget in dollars to add to; leave out the + to set one"
            raise ValidationError(message, "Give the whole amount, such as $5.")
        total = present.plus(Spend(tokens, cost))
        tokens, cost = tokens and total.tokens, cost and total.micro_dollars
    return state._replace(
        budget=Budget(tokens, task.brief.budget) if tokens else state.budget,
        cost_budget=CostBudget(cost, task.brief.cost_budget) if cost else state.cost_budget,
    )


def rescope(task: Task, command: Command, facts: Facts) -> State:
    return task.state._replace(claim=Claim(command.scope), prior_claim=task.state.claim)


def withdraw(task: Task, command: Command, facts: Facts) -> State:
    state = task.state
    if state.prior_claim or task.active is None:
        return state._replace(claim=state.prior_claim, prior_claim=None)
    return _ended(task, command, "withdrawn")._replace(
        status=task.active.origin,
        attempt=state.attempt - 1,
        approval=None if task.active.origin == INBOX else state.approval,
    )


def _ended(task: Task, command: Command, status: str) -> State:
    if task.active is None:
        return task.state
    return task.state._replace(session=_metered(task.active, command)._replace(status=status))


def _metered(session: Session, command: Command) -> Session:
    tokens, cost, unpriced = command.spend
    now = session._replace(tokens=max(session.tokens, tokens or 0))
    if cost is not None:
        now = now._replace(cost=cost, unpriced=unpriced or 0)
    changed = now != session if now.cost is None else now.cost != session.cost
    return now._replace(metered=command.at) if changed else now
