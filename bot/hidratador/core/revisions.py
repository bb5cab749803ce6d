"""When a pull request goes back to a worker, when that has to stop, and when it may be merged."""

from itertools import accumulate

from hidratador.core.policy import Policy
from hidratador.core.pull_request import BRIEF, PullStatus, Remark
from hidratador.core.remarks import new_remarks, quiet_from
from hidratador.core.state import REVIEW, ReviewCursor
from hidratador.core.task import Task
from hidratador.core.trust import is_bot

_LAG_SECONDS = 300  # for which GitHub may still show what a push or a rerun has replaced
_PRAISE_SECONDS = 7 * 86_400  # older praise is not worth a reply, as after an upgrade
_PACKET_FRAME = 2_000  # bytes of a prompt that are neither the brief nor a remark


def causes(task: Task, policy: Policy, now: int) -> list[str]:
    """All that a revision would be for, the one that names it first."""
    pull = _revisable(task, policy)
    if pull is None or is_lagging(task, now):
        return []
    quiet = now >= quiet_from(task)
    due = {
        "conflict": pull.conflicts,
        "checks": pull.failed,
        "review": _commanded(task) or (quiet and new_remarks(task)),
    }
    return [cause for cause, holds in due.items() if holds]


def next_change(task: Task, policy: Policy, now: int) -> int | None:
    """When `causes` will differ with nothing else happening."""
    if task.status == REVIEW and is_lagging(task, now):
        return task.state.hand_in.at + _LAG_SECONDS
    return quiet_at(task, policy, now)


def quiet_at(task: Task, policy: Policy, now: int) -> int | None:
    """When remarks that are waiting will make a revision due."""
    if _revisable(task, policy) is None or not new_remarks(task):
        return None
    return quiet if (quiet := quiet_from(task)) > now else None


def next_cursor(task: Task, policy: Policy, now: int) -> ReviewCursor:
    """What an attempt that begins now is given: the oldest remarks, as many as its packet holds.

    The rest wait for the next revision, as do those of this very second, which may have siblings
    that do not show yet.
    """
    revisions, brief, pull = task.state.revisions, task.brief, task.pull_status
    waiting = [remark for remark in new_remarks(task) if remark.at < now and remark.kind != BRIEF]
    if task.status == REVIEW and "review" not in causes(task, policy, now):
        waiting = []
    room = policy.max_bytes - _PACKET_FRAME - min(len(brief.objective + brief.acceptance), 4_000)
    room = room * 2 // 3 if pull and pull.failed else room  # logs need some too
    totals = accumulate(remark.size for remark in waiting)
    given = waiting[: max(1, sum(total <= room for total in totals))]
    last = given[-1] if given else revisions.heard
    return ReviewCursor(at=last.at, id=last.id, commands=revisions.commands)


def in_a_row(task: Task) -> int:
    """How many revisions there have been since a person last said anything."""
    revisions, pull = task.state.revisions, task.pull_status
    reviewed = pull and pull.last_human_review_at > revisions.word
    if reviewed or any(not is_bot(remark.author) for remark in new_remarks(task)):
        return 0
    return revisions.in_a_row


def stall(task: Task, policy: Policy, now: int) -> str:
    """Why the revision that is due would be no progress, if it would."""
    due, pull, last = causes(task, policy, now), task.pull_status, task.state.hand_in
    if not due or pull is None:
        return ""
    names = ", ".join(check.name for check in pull.failed)[:500]
    if due == ["checks"] and last.futile and last.head == pull.head and not new_remarks(task):
        then = "failed again" if last.rerun else "could not be run again"
        return f"The last revision found nothing to change, and these checks {then}: {names}"
    if in_a_row(task) >= policy.revisions:
        left = {
            "conflict": "it conflicts with its base",
            "checks": f"these checks fail: {names}",
            "review": "a review asks for more",
        }
        return (
            f"The limit of revisions in a row is reached ({policy.revisions}), and {left[due[0]]}"
        )
    return ""


def merge_obstacle(task: Task, policy: Policy, now: int) -> str:
    """Why a task's pull request may not be merged, as far as it and its thread can tell."""
    pull = task.pull_status
    if task.status != REVIEW or task.closed or task.read_only or pull is None:
        return "it is not in review"
    obstacles = {
        "it conflicts with its base": pull.conflicts,
        "its checks have not ended": pull.checks == "pending" or is_lagging(task, now),
        pull.check_problem or "its checks failed": pull.checks == "failed",
        "a revision is due": _revisable(task, policy) and (new_remarks(task) or _commanded(task)),
        pull.merge_blocker: pull.merge_blocker,
    }
    return next((obstacle for obstacle, holds in obstacles.items() if holds), "")


def is_approved(task: Task, policy: Policy) -> bool:
    """Whether a person other than its workers has approved the present head."""
    pull, last = task.pull_status, task.state.hand_in
    if pull is None:
        return False
    people = (*pull.approvers, *(last.accepted_by if last.head == pull.head else ()))
    return any(policy.self_accept or not task.was_worked_by(person) for person in people)


def mistaken_approval(task: Task, policy: Policy, now: int) -> Remark | None:
    """An "LGTM" for the present head, whose author may expect a merge that will not come."""
    pull = task.pull_status
    if not (policy.merge and task.status == REVIEW and pull and pull.praise) or task.read_only:
        return None
    recent = pull.praise.at >= max(task.state.hand_in.at, now - _PRAISE_SECONDS)
    unapproved = not new_remarks(task) and not is_approved(task, policy)
    return pull.praise if recent and unapproved else None


def is_lagging(task: Task, now: int) -> bool:
    """Whether GitHub still shows what the last submission has replaced."""
    pull, last = task.pull_status, task.state.hand_in
    if pull is None or now >= last.at + _LAG_SECONDS:
        return False
    rerunning = pull.head == last.head and any(0 < c.job <= last.rerun for c in pull.failed)
    return rerunning or pull.head == last.replaces


def _revisable(task: Task, policy: Policy) -> PullStatus | None:
    pull = task.pull_status
    waits = task.status == REVIEW and not task.closed and not task.read_only
    return pull if waits and pull and pull.own_branch and policy.revisions else None


def _commanded(task: Task) -> bool:
    return task.state.revisions.commands > task.state.revisions.heard.commands
