"""Reads a pull request's comings and goings in GitHub's merge queue."""

from hidratador.core.pull_request import QueueRemoval
from hidratador.core.records import OURS
from hidratador.core.thread import Event, Thread
from hidratador.core.trust import Trust, is_bot

_GITHUB = ("", "github-merge-queue[bot]")


def entry_of(review: Thread) -> Event:
    """The last time that it was put in."""
    entries = (event for event in reversed(review.events) if event.kind == "enqueued")
    return next(entries, Event("", "enqueued", "", 0))


def dequeue_line(entry: Event) -> str:
    """Begins the comment that we leave when we take it out under a person's account."""
    return f"{OURS}-dequeued:{entry.at} -->"


def removal_of(review: Thread, trust: Trust) -> QueueRemoval | None:
    """How it last left, unless it is back in, or we took it out ourselves."""
    moves = [event for event in review.events if event.kind in ("enqueued", "dequeued")]
    if review.pull.queued or not moves or (last := moves[-1]).kind != "dequeued":
        return None
    if last.actor in _GITHUB:
        return QueueRemoval(last.at, reason=last.value)
    marker = dequeue_line(entry_of(review))
    noted = any(c.body.startswith(marker) and c.author == last.actor for c in review.comments)
    ours = noted or (is_bot(last.actor) and trust.operator(last.actor))
    return None if ours else QueueRemoval(last.at, by=last.actor)
