"""The changes that can be asked of a board, and what each does to a thread."""

from typing import NamedTuple

from hidratador.core.thread import Comment, Event, Thread

MAX_BODY = 65_000  # characters; GitHub stops at 65,536
MAX_TITLE = 256


class Write(NamedTuple):
    """`op` is comment, edit_comment, delete_comment, add_label, remove_label, close,
    create_issue, edit_issue, create_label, open_pull, reply, react, react_on_line,
    request_review, rerun, merge,
    enqueue or dequeue."""

    op: str
    issue: str = ""
    body: str | None = None
    title: str | None = None
    comment: int = 0
    label: str = ""
    color: str = ""
    reason: str = ""  # completed or not_planned
    method: str = ""  # how to merge
    head: str = ""  # the only commit that may be merged
    node: str = ""  # the pull request that enters or leaves the merge queue
    reviewer: str = ""
    run: int = 0  # the workflow run whose failed jobs are to run again
    branch: str = ""
    base: str = ""
    parent: str = ""  # of a new issue, where the board has sub-issues


def applied(thread: Thread, write: Write, actor: str, now: int, serial: int) -> Thread:
    """The thread after a write, whose comment or event gets the id `serial`.

    This is how the local board is written and how a dry run looks ahead.
    """

    def event(kind: str, value: str = "") -> tuple[Event, ...]:
        after = thread.comments[-1].id if thread.comments else 0
        return (*thread.events, Event(str(serial), kind, actor, now, value, after))

    body = write.body or ""
    others = tuple(name for name in thread.labels if name.lower() != write.label.lower())
    match write.op:
        case "comment":
            return thread._replace(comments=(*thread.comments, Comment(serial, actor, body, now)))
        case "edit_comment":
            edited = (
                c._replace(body=body, edited=now, editor=actor) if c.id == write.comment else c
                for c in thread.comments
            )
            return thread._replace(comments=tuple(edited))
        case "delete_comment":
            kept = (c for c in thread.comments if c.id != write.comment)
            return thread._replace(comments=tuple(kept))
        case "add_label":
            labels = (*others, write.label)
            return thread._replace(labels=labels, events=event("labeled", write.label))
        case "remove_label":
            return thread._replace(labels=others, events=event("unlabeled", write.label))
        case "close":
            completed, events = write.reason == "completed", event("closed", write.reason)
            return thread._replace(closed=now, completed=completed, events=events)
        case "create_issue":
            opened = Thread(thread.id, write.title or "", body, actor, created=now)
            return applied(opened, write._replace(op="add_label"), actor, now, serial)
        case "edit_issue":
            text = thread.body if write.body is None else body
            title = write.title or thread.title
            return thread._replace(title=title, body=text, events=event("edited"))
    return thread
