"""A pull request's way to the merge: its place in the queue, its updates and its conflicts."""

from hidratador.core.approvals import MAX_UPDATES, approvals, approvals_at_claim, current_change
from hidratador.core.blockers import approved_but, asked_again, githubs_consent, merge_blocker
from hidratador.core.ids import cite
from hidratador.core.order import Place
from hidratador.core.policy import Policy
from hidratador.core.remarks import new_remarks
from hidratador.core.state import REVIEW
from hidratador.core.stillness import is_still
from hidratador.core.task import Task
from hidratador.core.wait import GITHUB, PERSON, RUNNER, TASK, Wait, on_pull, pull_name

_APPROVE_AGAIN = "approve {} again, or comment `/task accept`."


def is_revisable(task: Task, policy: Policy) -> bool:
    pull = task.pull_status
    return _is_in_review(task) and bool(pull and pull.own_branch and policy.revisions)


def awaits_answers(task: Task, policy: Policy) -> bool:
    """Whether a `review` revision is due, or will be once the reviewers are quiet."""
    return is_revisable(task, policy) and (is_commanded(task) or bool(new_remarks(task)))


def is_commanded(task: Task) -> bool:
    return task.state.revisions.commands > task.state.revisions.heard.commands


# The queue


def place_of(task: Task, policy: Policy, now: int) -> Place | None:
    """None if it has no part in the order of its base."""
    pull, session = task.pull_status, task.active
    if pull is None or task.held or task.closed or task.read_only:
        return None
    if session:  # it keeps its place, or the next one would be updated too, in vain
        given = approvals_at_claim(task, policy) if session.upkeep else []
        goes_on = True
    elif task.status == REVIEW:
        given = approvals(task, policy) if _is_sound(task, policy) else []
        goes_on = _goes_on(task, policy, now) if given else _can_be_resolved(task, policy)
    else:
        return None
    return Place(
        base=pull.base,
        number=int(task.state.pull),
        files=pull.files,
        approved=given[0].at if given else 0,
        goes_on=goes_on,
        one_by_one=not pull.has_queue and (policy.up_to_date or pull.merge_state == "behind"),
    )


def _is_sound(task: Task, policy: Policy) -> bool:
    """Whether an approval would put it into the queue."""
    assert task.pull_status
    pull = task.pull_status
    is_red = pull.failed and not _base_may_fix_it(task)
    objected = pull.draft or pull.objector or not task.vetted or awaits_answers(task, policy)
    return not (objected or (is_red and is_revisable(task, policy)))


def _goes_on(task: Task, policy: Policy, now: int) -> bool:
    """False if an approved one waits for a person, unless all that it lacks is a runner."""
    assert task.pull_status
    if not _can_be_resolved(task, policy):
        return False
    if not policy.merge:
        return True
    blocker = merge_blocker(task, policy, now)
    if blocker and blocker.turn == PERSON:
        fixed_by_update = _base_may_fix_it(task) and is_revisable(task, policy)
        return fixed_by_update and blocker.cause == "checks_failed" and not task.is_spent(policy)
    if _dequeued(task, policy):
        return False
    if task.pull_status.conflicts:
        return True
    if _is_behind(task, policy):
        return not (_no_update(task, policy) or task.is_spent(policy))
    waits_for_github = blocker or githubs_consent(task)
    is_unknown = (
        not blocker and task.pull_status.conflicts is None
    )  # as after each push to the base
    return not (task.refusal or (waits_for_github and not is_unknown and is_still(task, now)))


def _can_be_resolved(task: Task, policy: Policy) -> bool:
    assert task.pull_status
    by_an_agent = is_revisable(task, policy) and not task.is_spent(policy)
    return not task.pull_status.draft and (by_an_agent or not task.pull_status.conflicts)


def merge_wait(task: Task, policy: Policy, now: int) -> Wait:
    """For one that is approved and has no revision due, under a policy with `merge`."""
    assert task.pull_status
    name = pull_name(task)
    if task.pull_status.queued:
        step = on_pull(task, "See what holds up the merge queue of {}.")
        return Wait(GITHUB, "queued", f"{name} is in GitHub's merge queue", (step,))
    if wait := merge_blocker(task, policy, now) or _dequeued(task, policy):
        return wait
    if ahead := task.position.ahead:
        reason = f"{name} is approved, and is merged after the work on {cite(ahead)}"
        return Wait(TASK, "queue", reason, awaits=(ahead,))
    if _is_behind(task, policy):
        update = Wait(RUNNER, "update", f"{name} is approved, and waits for an update")
        return _no_update(task, policy) or update
    step = on_pull(task, "Run `hidratador poll --apply`, or merge {} yourself.")
    ready = Wait(RUNNER, "merge", f"{name} is approved, and waits for a poll to merge it", (step,))
    return githubs_consent(task) or ready


def merge_step(task: Task, policy: Policy, now: int) -> str:
    """`merge` if a poll is to merge or enqueue it now, or else what an approved one waits for."""
    pull = task.pull_status
    if not (policy.merge and pull and _is_in_review(task)) or task.held or pull.conflicts:
        return ""
    if not (_is_sound(task, policy) and approvals(task, policy)):
        return ""
    return merge_wait(task, policy, now).cause


def _is_in_review(task: Task) -> bool:
    return task.status == REVIEW and not task.closed and not task.read_only


# Updates


def needs_update(task: Task, policy: Policy, now: int) -> bool:
    """Whether a pull request that an agent could revise is to have the base merged in."""
    assert task.pull_status
    if task.pull_status.conflicts or awaits_answers(task, policy):
        return False
    if task.pull_status.failed:
        return _base_may_fix_it(task)
    if not (policy.merge and _is_behind(task, policy)) or task.held or task.position.ahead:
        return False
    if task.pull_status.queued or not (_is_sound(task, policy) and approvals(task, policy)):
        return False
    blocker = merge_blocker(task, policy, now)
    needs_a_person = blocker and blocker.turn == PERSON
    return not (needs_a_person or _dequeued(task, policy) or _no_update(task, policy))


def _base_may_fix_it(task: Task) -> bool:
    assert task.pull_status
    pull = task.pull_status
    return pull.passes_on_newer_base and not (pull.conflicts or current_change(task).from_update)


def _is_behind(task: Task, policy: Policy) -> bool:
    """Whether it lacks commits of its base that it needs for a merge."""
    assert task.pull_status
    pull = task.pull_status
    if pull.has_queue:  # which tests it on the newest base by itself
        return _thrown_out_behind(task, policy)
    return pull.behind > 0 and (policy.up_to_date or pull.merge_state == "behind")


def _no_update(task: Task, policy: Policy) -> Wait | None:
    """Why no runner will update one that is behind."""
    assert task.pull_status
    pull, why = task.pull_status, "it has not been tested on the newest commit of its base"
    if not is_revisable(task, policy):
        advice = "Press “Update branch” on {}. It then needs a new approval."
        wait = approved_but(task, "behind", why, advice)
        is_a_persons = not pull.own_branch and pull.author and not pull.author.endswith("]")
        return wait._replace(people=(pull.author,)) if is_a_persons else wait
    approved = _last_approved(task, policy)
    if sum(at > approved for at in current_change(task).updates) >= MAX_UPDATES:
        why = f"its base has moved on again after {MAX_UPDATES} updates in a row"
        advice = f"When the base is quieter, {_APPROVE_AGAIN}"
        return approved_but(task, "outrun", why, advice)._replace(occasion=str(approved))
    return None


# GitHub's merge queue


def _dequeued(task: Task, policy: Policy) -> Wait | None:
    """Putting it back unasked would overrule a person, or fail in the same way for ever."""
    assert task.pull_status
    removal = task.pull_status.removal
    if removal is None or _last_approved(task, policy) > removal.at:
        return None
    if removal.by:
        why = f"{removal.by} took it out of the merge queue"
    elif removal.at < current_change(task).head_at:
        return None
    elif _thrown_out_behind(task, policy) or task.pull_status.conflicts:
        return None  # a revision gives it a new head
    else:
        why = f"GitHub's merge queue threw it out ({removal.reason[:200] or 'no reason given'})"
    wait = approved_but(task, "dequeued", why, f"To put it back, {_APPROVE_AGAIN}")
    return wait._replace(occasion=str(removal.at))


def _thrown_out_behind(task: Task, policy: Policy) -> bool:
    assert task.pull_status
    pull, removal = task.pull_status, task.pull_status.removal
    if removal is None or removal.by or removal.at < current_change(task).head_at:
        return False
    came_since = pull.base_committed > removal.at
    return pull.behind > came_since and _last_approved(task, policy) <= removal.at


def why_leave_queue(task: Task, policy: Policy) -> str:
    """Why a pull request may not stay in GitHub's queue, if it may not."""
    if not _is_in_review(task) or task.pull_status is None:
        return "its task is no longer in review"
    if task.pull_status.objector or awaits_answers(task, policy):
        return "a reviewer has asked for more"
    if not approvals(task, policy) or asked_again(task, policy):
        return "its approval no longer counts"
    return "" if task.vetted else "an outsider has edited its issue"


def _last_approved(task: Task, policy: Policy) -> int:
    return max((approval.at for approval in approvals(task, policy)), default=0)


# Conflicts


def conflict_is_due(task: Task, policy: Policy, now: int) -> bool:
    """Resolving them all at once would have each merge undo the work on the others."""
    assert task.pull_status
    if task.pull_status.lacks_base_checks or not task.position.shares_a_file:
        return True
    if task.position.rival:
        return False
    if not policy.merge:
        return True
    if task.held or not (_is_sound(task, policy) and approvals(task, policy)):
        return False
    blocker = merge_blocker(task, policy, now)
    return not (blocker and blocker.turn == PERSON) and not _dequeued(task, policy)


def conflict_wait(task: Task, policy: Policy) -> Wait | None:
    """For a conflict with no revision due. None if it is to be reviewed as it is."""
    name = pull_name(task)
    if not is_revisable(task, policy):
        step = on_pull(task, "Resolve the conflict in {}.")
        return Wait(PERSON, "conflict", f"{name} conflicts with its base", (step,))
    rival = task.position.rival
    if not rival or (policy.merge and not approvals(task, policy)):
        return None
    reason = f"{name} conflicts with its base, and is resolved after the work on {cite(rival)}"
    return Wait(TASK, "conflict_later", reason, awaits=(rival,))
