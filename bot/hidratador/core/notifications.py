"""Who is still to be told that it is a person's turn."""

from typing import NamedTuple

from hidratador.core.approvals import is_approved
from hidratador.core.bases import BASE_FAILS
from hidratador.core.digest import digest
from hidratador.core.facts import Facts
from hidratador.core.notices import REVIEW_READY, recipients
from hidratador.core.outages import MODEL_IS_OUT, lasted_until, outage_began
from hidratador.core.remedies import why_no_approver
from hidratador.core.spend import DAY
from hidratador.core.state import BLOCKED, INBOX, REVIEW
from hidratador.core.task import Notice, PullReviewer, Task
from hidratador.core.turn import turn_of
from hidratador.core.wait import PERSON, Wait

# The record that moves a task to where it has one of these causes mentions people itself.
ANNOUNCED = ("failure", "question", "accept", "plan")
_FORGOTTEN_SECONDS = 7 * DAY


class Untold(NamedTuple):
    key: str  # the same on every machine, so that racing polls can tell their copies
    people: tuple[str, ...]  # none if there is nobody to mention, and a comment must do


def to_mention(task: Task, facts: Facts) -> list[str]:
    """For the record that leaves a task so: nobody if it is held, or will be retried by itself."""
    wait = turn_of(task, facts)
    due = wait.cause in ANNOUNCED and is_worth_telling(task, wait, facts.now)
    return recipients(task, facts) if due and not facts.board_holds() else []


def is_worth_telling(task: Task, wait: Wait, now: int) -> bool:
    """A hold on the board aside, which is no fact about one task."""
    if wait.turn != PERSON or task.status == INBOX or task.held or task.read_only:
        return False
    if task.status != REVIEW or task.pull_status is None:
        return True
    forgotten = not task.state.hand_in.notifies and now >= task.last_activity + _FORGOTTEN_SECONDS
    return not (task.pull_status.draft or forgotten)


def untold(task: Task, wait: Wait, facts: Facts) -> Untold | None:
    """GitHub tells nobody of their own comment, so its author is still to be told by another."""
    if not is_worth_telling(task, wait, facts.now):
        return None
    if wait.cause == REVIEW_READY:
        return _unasked(task, wait, facts)
    if wait.cause == MODEL_IS_OUT and _another_tells_of_outage(task, facts):
        return None
    key = _key(task, wait)
    # A base fails for all tasks alike, so whichever of them told of it has done so for all.
    pages = [task, *facts.base_failures(0)] if wait.cause == BASE_FAILS else [task]
    authors = [notice.author for each in pages for notice in each.notices if notice.key == key]
    if wait.cause in ANNOUNCED:
        authors += task.announcers
    people = [*wait.people] or recipients(task, facts)
    left = [who for who in people if all(who.lower() == author.lower() for author in authors)]
    if left or not (people or authors or wait.cause in ANNOUNCED):
        return Untold(key, tuple(left))
    return None


def copies(task: Task) -> list[Notice]:
    """The notices that lost a race: all that they say has reached people before."""
    found: list[Notice] = []
    reached: dict[str, set[str]] = {}
    for notice in task.notices:
        people = set(map(str.lower, notice.to))
        if notice.key in reached and people <= reached[notice.key]:
            found.append(notice)
        reached.setdefault(notice.key, set()).update(people)
    return found


def _another_tells_of_outage(task: Task, facts: Facts) -> bool:
    """A model is out for all tasks alike, so only the first that it turned away tells of it."""
    since = outage_began(task)
    recent = (other for other in facts.model_outages(since - DAY) if other.id != task.id)
    others = [other for other in recent if lasted_until(other, since, facts)]
    for other in others:
        if any(n.cause == MODEL_IS_OUT and n.at >= outage_began(other) for n in other.notices):
            return True
    earlier = [other for other in others if (outage_began(other), other.id) < (since, task.id)]
    waits = ((other, turn_of(other, facts)) for other in sorted(earlier, key=outage_began))
    return any(wait.cause == MODEL_IS_OUT and untold(other, wait, facts) for other, wait in waits)


def _unasked(task: Task, wait: Wait, facts: Facts) -> Untold | None:
    """Those whose review is to be requested."""
    known = {reviewer.login.lower(): reviewer for reviewer in task.reviewers}
    since, approved = _last_push_or_claim(task), is_approved(task, facts.policy)
    wanted = [*recipients(task, facts), *(each.login for each in task.reviewers if each.objects)]
    usual = (known.get(who.lower(), PullReviewer(who)) for who in wanted)
    people = [each for each in usual if max(each.asked, each.reviewed) < since]
    lapsed = [
        each
        for each in task.reviewers
        if each.approved > each.asked and not (approved or each.objects)
        if not why_no_approver(task, facts, each.login)  # theirs never counted
    ]
    logins = tuple(dict.fromkeys(each.login for each in (*people, *lapsed) if not each.requested))
    occasion = str([since, *(each.approved for each in lapsed)])
    return Untold(_key(task, wait._replace(occasion=occasion)), logins) if logins else None


def _last_push_or_claim(task: Task) -> int:
    assert task.pull_status
    pull, submitted, session = task.pull_status, task.state.hand_in, task.state.session
    if pull.head == submitted.head:
        pushed = submitted.at if submitted.replaces or not session or not session.head else 0
    else:
        pushed = pull.committed if pull.committed <= pull.updated else 0  # or its clock is wrong
    return max(pushed, session.began if session else 0, 1)


def _key(task: Task, wait: Wait) -> str:
    if wait.cause in (BASE_FAILS, MODEL_IS_OUT):
        return digest(repr((wait.cause, wait.occasion)), 12)
    head = task.pull_status.head if task.pull_status and task.status != BLOCKED else ""
    return digest(repr((wait.cause, head, task.state.attempt, wait.occasion)), 12)
