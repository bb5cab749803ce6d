"""Whom to tell, and who has been told of what. That is read from the threads, not remembered."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from hidratador.core.codec import decode
from hidratador.core.facts import Facts
from hidratador.core.records import OURS, Posted, marker_data, read_notes
from hidratador.core.rules import Verb
from hidratador.core.task import Notice, PullReviewer, Task
from hidratador.core.thread import REVIEW_PREFIX, Pull, Review, Thread
from hidratador.core.trust import Trust, is_bot

REVIEW_READY = "review_ready"  # the cause that asks for a review

_NOTICE_LINE = re.compile(r"<!-- hidratador-notice:(\{.*\}) -->")
_MENTION = re.compile(r"(?<![\w`])@[A-Za-z0-9]")


class Marker(NamedTuple):
    """Stored in users' comments, so a field may only be added."""

    task: str
    key: str  # a digest of what it tells of
    cause: str
    head: str = ""
    to: tuple[str, ...] = ()
    extra: str = ""


def notice_line(marker: Marker) -> str:
    return f"<!-- hidratador-notice:{marker_data(marker)} -->"


def recipients(task: Task, facts: Facts) -> list[str]:
    """Those in `notify`, else whoever approved the task, else its author."""
    approver = task.state.approval.by if task.state.approval else ""
    people = (who for who in (approver, task.author) if who and not is_bot(who))
    return list(facts.policy.notify) or [who for who in people if facts.is_operator(who)][:1]


def with_notices(
    task: Task, thread: Thread, review: Thread | None, records: list[Posted], trust: Trust
) -> Task:
    """`review` is the thread of its open pull request."""
    pages = (thread, review) if review else (thread,)
    notices = sorted(notice for page in pages for notice in _notices(task.id, page, trust))
    task = task._replace(notices=tuple(notices), announcers=_announcers(records))
    return task._replace(reviewers=_reviewers(task, review, records, trust)) if review else task


def _notices(task: str, page: Thread, trust: Trust) -> Iterator[Notice]:
    for comment in page.comments:
        match = _NOTICE_LINE.match(comment.body)
        if match is None or not trust.vouches_for(comment):
            continue
        try:
            marker = decode(Marker, match[1])
        except ValueError:
            continue
        if marker.task == task:  # one pull request may hold the work of several
            yield Notice(
                id=comment.id,
                page=page.id.removeprefix(REVIEW_PREFIX),
                author=comment.author,
                at=comment.at,
                key=marker.key,
                cause=marker.cause,
                head=marker.head,
                to=marker.to,
                detail=read_notes(comment.body).get("detail", ""),
            )


def _announcers(records: list[Posted]) -> tuple[str, ...]:
    """Who posted the records that mentioned somebody as the task came to its present station."""
    if not records:
        return ()
    station, first = records[-1].record.state.status, len(records) - 1
    while first and records[first - 1].record.state.status == station:
        first -= 1
    repeats = (posted for posted in records[first + 1 :] if posted.record.verb == Verb.NOTIFY)
    comments = (posted.comment for posted in (records[first], *repeats))
    return tuple(comment.author for comment in comments if _mentions_somebody(comment.body))


def _mentions_somebody(body: str) -> bool:
    if "@" not in body:
        return False
    for note in read_notes(body).values():
        body = body.replace(note, "")
    return bool(_MENTION.search(re.sub(r"`[^`\n]+`", "", body)))


def _reviewers(
    task: Task, review: Thread, records: list[Posted], trust: Trust
) -> tuple[PullReviewer, ...]:
    """The people who have reviewed the pull request, or have been asked to."""
    pull = review.pull
    asked, reviewed, approved = (defaultdict[str, int](int) for _ in range(3))
    verdicts, logins = dict[str, str](), dict[str, str]()

    def note(times: dict[str, int], login: str, at: int) -> None:
        logins[login.lower()] = login
        times[login.lower()] = max(times[login.lower()], at)

    replies = _our_replies(pull)
    for each in pull.reviews:
        who = each.comment.author
        if trust.operator(who) and not _is_ours(each, replies):
            note(reviewed, who, each.comment.at)
            if each.verdict != "commented":
                verdicts[who.lower()] = each.verdict
            if each.verdict == "approved":
                note(approved, who, each.comment.at)
    for record, comment in records:
        if record.verb == Verb.ACCEPT and record.state.pull == task.state.pull:
            note(reviewed, record.actor, comment.at)
            note(approved, record.actor, comment.at)
    for event in review.events:
        if event.kind == "review_requested":
            note(asked, event.value, event.at)
        elif event.kind == "approval_dismissed" and trust.operator(event.value):
            note(approved, event.value, event.at)
    for notice in (notice for notice in task.notices if notice.cause == REVIEW_READY):
        for who in notice.to:
            note(asked, who, notice.at)
    for who in pull.requested:
        note(asked, who, 0)
    waiting = set(map(str.lower, pull.requested))
    return tuple(
        PullReviewer(
            login=login,
            asked=asked[key],
            reviewed=reviewed[key],
            approved=approved[key],
            objects=verdicts.get(key) == "changes_requested",
            requested=key in waiting,
        )
        for key, login in sorted(logins.items())
        if login and not is_bot(login)
    )


def _our_replies(pull: Pull) -> set[int]:
    """The reviews in which GitHub has wrapped an agent's replies."""
    on_lines = (comment for thread in pull.threads for comment in thread.comments)
    return {comment.review for comment in on_lines if comment.body.startswith(OURS)}


def _is_ours(review: Review, replies: set[int]) -> bool:
    return review.verdict == "commented" and review.comment.id in replies
