"""When a pull request goes back to a worker, and when that has to stop."""

from itertools import accumulate

from hidratador.core.blockers import is_lagging, lag_ends
from hidratador.core.landing import conflict_is_due, is_commanded, is_revisable, needs_update
from hidratador.core.policy import Policy
from hidratador.core.pull_request import BRIEF
from hidratador.core.remarks import new_remarks, quiet_from
from hidratador.core.state import REVIEW, ReviewCursor
from hidratador.core.stillness import is_still
from hidratador.core.task import Task
from hidratador.core.trust import is_bot

_PACKET_FRAME = 2_000  # bytes of a prompt that are neither the brief nor a remark


def causes(task: Task, policy: Policy, now: int) -> list[str]:
    """All that a revision would be for, the one that names it first."""
    pull = task.pull_status
    if pull is None or not is_revisable(task, policy) or is_lagging(task, now):
        return []
    is_red = pull.failed and (pull.checks != "pending" or is_still(task, now))
    if (is_red or not pull.failed) and needs_update(task, policy, now):
        return ["update"]
    due = {
        "conflict": pull.conflicts and conflict_is_due(task, policy, now),
        "checks": is_red,
        "review": is_commanded(task) or (now >= quiet_from(task) and new_remarks(task)),
    }
    return [cause for cause, holds in due.items() if holds]


def is_upkeep(task: Task, due: list[str]) -> bool:
    """Whether only the base's moving on calls for a revision, which is no fault of the work."""
    is_red = task.pull_status is not None and task.pull_status.checks == "failed"
    return due == ["update"] or (due == ["conflict"] and not is_red)


def next_change(task: Task, policy: Policy, now: int) -> int | None:
    """When `causes` will differ with nothing else happening, unless by standing still."""
    if task.status == REVIEW and is_lagging(task, now):
        return lag_ends(task)
    return quiet_at(task, policy, now)


def quiet_at(task: Task, policy: Policy, now: int) -> int | None:
    """When remarks that are waiting will make a revision due."""
    if not is_revisable(task, policy) or not new_remarks(task):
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
    session = task.state.session
    in_vain = session and session.upkeep and session.status == "finished" and not last.replaces
    if in_a_row(task) >= policy.revisions and (in_vain or not is_upkeep(task, due)):
        left = {
            "update": "it is behind its base",
            "conflict": "it conflicts with its base",
            "checks": f"these checks fail: {names}",
            "review": "a review asks for more",
        }
        return (
            f"The limit of revisions in a row is reached ({policy.revisions}), and {left[due[0]]}"
        )
    return ""
