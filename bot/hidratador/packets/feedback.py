"""What reviewers and checks have said of a task's pull request, as pieces of its packet."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from hidratador.core.checks import fixable_failures
from hidratador.core.conversation import is_feedback
from hidratador.core.digest import digest
from hidratador.core.ids import cite
from hidratador.core.records import OURS
from hidratador.core.remarks import given_remarks, new_remarks
from hidratador.core.task import Task
from hidratador.core.thread import CiCheck, Comment, ReviewThread, Thread
from hidratador.core.trust import Trust, is_bot
from hidratador.packets.material import Omission, Piece
from hidratador.text.visible import visible

_DEALT_WITH, _BACKGROUND = "dealt with before", "only for background"


class Feedback(NamedTuple):
    due: tuple[Piece, ...] = ()  # what this attempt is to deal with
    earlier: tuple[Piece, ...] = ()  # the newest first
    omitted: tuple[Omission, ...] = ()


def feedback(task: Task, review: Thread, logs: Mapping[int, str], trust: Trust) -> Feedback:
    session, heard_at = task.active, task.state.revisions.heard.at
    waiting = {(remark.at, remark.id) for remark in new_remarks(task)}
    # A remark goes to one revision only, or it would be answered twice.
    given = {(r.at, r.id) for r in given_remarks(task)} if session and session.head else waiting
    later = waiting - given

    def why_not(comment: Comment) -> str:
        if (comment.at, comment.id) in later:
            return "left for the next revision"
        if comment.minimized:
            return "hidden by a maintainer"
        return "" if is_feedback(comment, trust) else "by an outsider, or an app that is not listed"

    def is_due(comment: Comment) -> bool:
        if review.closed:  # what was said last tells why the work was rejected
            is_prose = not (comment.path or is_command(comment, trust))
            return is_prose and comment.at > heard_at and not is_bot(comment.author)
        return (comment.at, comment.id) in given

    pull, label = review.pull, cite(task.state.pull)
    label += ", which was closed" if review.closed else ""
    remarks = [c for c in review.comments if not is_ours(c, trust)]
    remarks += (r.comment for r in pull.reviews if r.comment.body.strip())
    answer = task.state.answer.comment if task.state.answer else 0  # it has a piece of its own
    remarks = [c for c in remarks if c.id != answer and (is_due(c) or not is_command(c, trust))]
    threads = [thread for thread in pull.threads if not thread.resolved]
    # A review's own text says what its line comments are about.
    bearing = {c.review for thread in threads for c in thread.comments if is_due(c)}
    found = [
        (is_due(c) or c.id in bearing, c.at, _piece(c, label)) for c in remarks if not why_not(c)
    ]
    for thread in threads:
        heard = [c for c in thread.comments if not why_not(c)]
        if heard:
            shown = [c for c in thread.comments if c in heard or _is_our_reply(c, trust)]
            found.append((any(map(is_due, heard)), heard[-1].at, _thread(thread, shown)))
    found.sort(key=lambda row: row[1])
    due = [piece for is_new, _, piece in found if is_new]
    earlier = [
        piece._replace(label=f"{piece.label}, {_DEALT_WITH if at <= heard_at else _BACKGROUND}")
        for is_new, at, piece in reversed(found)
        if not is_new
    ]
    on_lines = (c for thread in threads for c in thread.comments if not _is_our_reply(c, trust))
    return Feedback(
        (*(due[::-1] if review.closed else due), *_checks(fixable_failures(pull), logs, label)),
        tuple(earlier),
        tuple(
            Omission(_source(comment), reason, digest(comment.body), comment.url)
            for comment in (*remarks, *on_lines)
            if (reason := why_not(comment))
        ),
    )


def is_ours(comment: Comment, trust: Trust) -> bool:
    marked = comment.body.startswith(OURS) or is_bot(comment.author)
    return marked and trust.vouches_for(comment)


def is_command(comment: Comment, trust: Trust) -> bool:
    """A one-line command. What it said that matters is in the record that answered it."""
    text = comment.body.strip()
    one_line = text.lower().split(" ")[0] == "/task" and "\n" not in text
    return one_line and not comment.edited and trust.vouches_for(comment)


def _is_our_reply(comment: Comment, trust: Trust) -> bool:
    return comment.body.startswith(OURS) and trust.vouches_for(comment)


def _source(comment: Comment) -> str:
    return f"review/{comment.id or digest(comment.url, 8)}"


def _piece(comment: Comment, pull: str) -> Piece:
    label = comment.path or pull
    return Piece("review", _source(comment), comment.author, comment.body, comment.url, label, True)


def _thread(thread: ReviewThread, shown: list[Comment]) -> Piece:
    """Each comment is made visible by itself, so that none can hide the next."""
    first = thread.comments[0]
    texts = [(comment.author, visible(comment.body)) for comment in shown]
    return Piece(
        "thread",
        f"thread/{first.id}",
        "",
        "\n\n".join([thread.hunk, *(f"{who}: {seen.text.strip()}" for who, seen in texts)]),
        first.url,
        f"id {first.id}, at {first.path}" + (f":{thread.line}" if thread.line else ""),
        hidden="".join(part for _, seen in texts for part in seen.hidden),
    )


def _checks(failed: list[CiCheck], logs: Mapping[int, str], pull: str) -> Iterator[Piece]:
    for index, check in enumerate(failed):
        label = f"{check.name}, failed on {pull} {check.url}".strip()
        text = "\n\n".join(filter(None, [check.summary, logs.get(check.job or check.id)]))
        yield Piece("check", f"check/{index}", "", text or "There is no log.", check.url, label)
