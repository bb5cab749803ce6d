"""An issue as a tracker reports it. Times are the board's, in whole seconds since the epoch."""

from collections.abc import Callable
from typing import NamedTuple


class Comment(NamedTuple):
    id: int
    author: str  # a bot's login ends in [bot]; a deleted account's is ""
    body: str
    at: int
    edited: int = 0
    editor: str = ""
    url: str = ""  # only where it cannot be told from the thread's
    path: str = ""  # the file that a line comment is about
    minimized: bool = False
    review: int = 0  # the review that a line comment came with


class Event(NamedTuple):
    """`kind` is (un)labeled, (un)assigned, closed, reopened, edited or transferred.

    `value` is the label, the assignee, or why it was closed: completed, merged or not_planned.

    A pull request's reviews come with (un)labeled, closed, reopened and ready_for_review, with
    review_requested and approval_dismissed, whose value is the reviewer, and with enqueued and
    dequeued, whose value is GitHub's reason.
    """

    id: str
    kind: str
    actor: str
    at: int
    value: str = ""
    after: int = 0  # the id of the last comment before it, since times tie


class CiCheck(NamedTuple):
    """`state` is pending, passed, failed, or why it gave no answer: cancelled or unapproved."""

    name: str
    state: str
    workflow: str = ""
    url: str = ""
    summary: str = ""
    run: int = 0  # on Actions, its workflow run
    job: int = 0  # and its job, which has a log
    at: int = 0  # when it last changed
    id: int = 0  # of a check run, which may have annotations


class EarlierHead(NamedTuple):
    """A pull request's commit before its head. One that was never the head has no checks."""

    committed: int
    checks: tuple[CiCheck, ...] = ()


class Review(NamedTuple):
    """`verdict` is approved, changes_requested, commented or dismissed."""

    comment: Comment
    verdict: str
    commit: str = ""


class ReviewThread(NamedTuple):
    """Comments on one line of a diff. Its id is that of the first."""

    comments: tuple[Comment, ...]
    line: int = 0
    hunk: str = ""
    resolved: bool = False


class Pull(NamedTuple):
    """A pull request's own thread has the first two. The rest come with its reviews."""

    head: str = ""
    branch: str = ""  # none if it is in a fork
    base: str = ""
    author: str = ""
    updated: int = 0
    in_flux: bool = False  # read in that very second, in which no feed shows a further review
    draft: bool = False
    retargeted: bool = False
    conflicts: bool | None = None  # None while GitHub does not know
    checks: tuple[CiCheck, ...] = ()
    base_checks: tuple[CiCheck, ...] = ()  # those of its newest commit whose checks have ended
    checks_hidden: bool = False  # then `checks` has only Actions' runs and commit statuses
    reviews: tuple[Review, ...] = ()
    threads: tuple[ReviewThread, ...] = ()
    requested: tuple[str, ...] = ()  # the people and apps whose review is awaited
    committed: int = 0  # the head's own date, which is not when it was pushed
    base_head: str = ""
    base_committed: int = 0
    changed_files: int = 0
    additions: int = 0  # lines
    deletions: int = 0
    files: tuple[str, ...] = ()  # the first 100
    earlier_heads: tuple[EarlierHead, ...] = ()  # the last few, oldest first
    base_checks_age: int = 0  # how many commits the base has had since that of `base_checks`
    behind: int = 0  # how many commits of the base the head lacks
    merge_state: str = ""  # clean, has_hooks, unstable, blocked, behind, dirty, draft or unknown
    has_queue: bool = False  # its base has GitHub's merge queue
    queued: bool = False
    node: str = ""  # its id in GraphQL

    def comments(self) -> list[Comment]:
        on_lines = (comment for thread in self.threads for comment in thread.comments)
        return [*(review.comment for review in self.reviews), *on_lines]


class Thread(NamedTuple):
    id: str
    title: str = ""
    body: str = ""
    author: str = ""
    url: str = ""
    created: int = 0
    closed: int = 0
    completed: bool = False  # closed as completed or, for a pull request, merged
    is_pull: bool = False
    labels: tuple[str, ...] = ()
    comments: tuple[Comment, ...] = ()
    events: tuple[Event, ...] = ()
    blocked_by: tuple[str, ...] = ()
    open_pulls: tuple[str, ...] = ()  # those that would close this issue
    closes: tuple[str, ...] = ()  # the issues that this pull request would close
    part_of: tuple[str, ...] = ()  # and those that its description says it is only a part of
    pull: Pull = Pull()
    assignees: tuple[str, ...] = ()
    sub_issues: tuple[str, ...] = ()  # the open ones
    fingerprint: str = ""  # differs once the issue has changed, even in ways that no feed shows

    def carries(self, label: str) -> bool:
        return label.lower() in map(str.lower, self.labels)

    def link(self, comment: Comment) -> str:
        return comment.url or (self.url and f"{self.url}#issuecomment-{comment.id}")


Threads = Callable[[str], Thread | None]  # finds one by its id
REVIEW_PREFIX = "review/"
UNSEEN = "an issue that this token may not see"  # as a dependency, it is never met


def review_id(pull: str) -> str:
    """The id of the thread that holds a pull request's reviews and checks, which cost more."""
    return REVIEW_PREFIX + pull
