"""Which approvals of a pull request count: those of the change as it is, by another account."""

from hidratador.core.command import Command
from hidratador.core.policy import Policy
from hidratador.core.pull_request import PullApproval
from hidratador.core.remarks import has_lapsed
from hidratador.core.state import Accept, PullChange, State
from hidratador.core.task import Task

MAX_UPDATES = 3  # in a row, before a person has to approve again
_KEPT_HEADS = 20


def approvals(task: Task, policy: Policy) -> list[PullApproval]:
    """The reviews and `/task accept`s that count, oldest first."""
    return _of_change(task, policy, current_change(task))


def is_approved(task: Task, policy: Policy) -> bool:
    return bool(approvals(task, policy))


def approvals_at_claim(task: Task, policy: Policy) -> list[PullApproval]:
    """Those of the head that the active session began with, whatever it has pushed since."""
    return _of_change(task, policy, task.state.change)


def voids_approval(task: Task, after: State) -> bool:
    """Whether the active session has submitted another change than one that somebody approved.

    GitHub may have dismissed the review already, or moved it, since the push came first.
    """
    before = task.state.change
    if not before.heads or before.heads[0] in after.change.heads:
        return False
    reviews = task.pull_status.approvals if task.pull_status else ()
    given = (*(review.at for review in reviews), *(each.approved for each in task.reviewers))
    return bool(before.accepts) or any(at > before.at for at in given)


def with_review_state(task: Task) -> Task:
    """Sets `pull_status.review`, which takes no account of whose approval could have it merged."""
    assert task.pull_status
    pull = task.pull_status
    review = "changes_requested" if pull.changes_requested else ""
    if not pull.objector and _reviews_of(task, current_change(task)):
        review = "approved"
    return task._replace(pull_status=pull._replace(review=review))


def current_change(task: Task) -> PullChange:
    """The change that the pull request's head holds. A push that nobody submitted is a new one."""
    pull, known, last = task.pull_status, task.state.change, task.state.hand_in
    if pull is None:
        return PullChange()
    if pull.head in known.heads:
        change = known
    elif pull.head == last.head:  # 0.2.0 submitted it, and noted only whether the head moved
        change = PullChange((pull.head,), last.at if last.replaces else pull.committed, last.at)
    else:
        return PullChange((pull.head,), max(pull.committed, known.at), pull.committed)
    accepted = {accept.by for accept in change.accepts}
    untimed = (who for who in last.accepted_by if who not in accepted and last.head == pull.head)
    return change._replace(accepts=(*change.accepts, *(Accept(w, last.at + 1) for w in untimed)))


def accepted(task: Task, command: Command) -> PullChange:
    change = current_change(task)
    others = (accept for accept in change.accepts if accept.by != command.actor)
    return change._replace(accepts=(*others, Accept(command.actor, command.at)))


def submitted(task: Task, head: str, at: int, same_change: bool) -> PullChange:
    """The change once the active session has submitted a head to the same pull request."""
    assert task.active is not None
    change, is_update = task.state.change, task.active.revision == "update"
    if head in change.heads:
        return change
    if not (same_change and task.active.head in change.heads):
        return PullChange((head,), at, at, from_update=is_update)
    first, *later = *change.heads, head
    updates = (*change.updates, at) if is_update else change.updates
    return change._replace(
        heads=(first, *later[-_KEPT_HEADS:]),
        head_at=at,
        from_update=is_update,
        updates=updates[-MAX_UPDATES:],
    )


def _of_change(task: Task, policy: Policy, change: PullChange) -> list[PullApproval]:
    given = [review for review in _reviews_of(task, change) if review.may_write]
    given += (PullApproval(accept.at, accept.by) for accept in change.accepts)
    return sorted(
        approval
        for approval in given
        if policy.self_accept or not task.was_worked_by(approval.by)
        if not has_lapsed(task, approval.by, approval.at)
    )


def _reviews_of(task: Task, change: PullChange) -> list[PullApproval]:
    """The time matters too, since GitHub may move a review to a later merge of the base."""
    reviews = task.pull_status.approvals if task.pull_status else ()
    return [review for review in reviews if review.commit in change.heads and review.at > change.at]
