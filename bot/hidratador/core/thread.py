"""An issue as a tracker reports it. Times are the board's, in whole seconds since the epoch."""

from typing import NamedTuple


class Comment(NamedTuple):
    id: int
    author: str  # a bot's login ends in [bot]; a deleted account's is ""
    body: str
    at: int
    edited: int = 0
    editor: str = ""
    url: str = ""  # only where it cannot be told from the thread's
    path: str = ""  # the file that a review comment is about
    minimized: bool = False


class Event(NamedTuple):
    """`kind` is labeled, unlabeled, assigned, unassigned, closed, reopened or edited.

    `value` is the label, the assignee, or why it was closed: completed, merged or not_planned.
    """

    id: str
    kind: str
    actor: str
    at: int
    value: str = ""
    after: int = 0  # the id of the last comment before it, since times tie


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
    failed_checks: tuple[str, ...] = ()

    def accounts(self) -> set[str]:
        """Everyone whose standing could change what the thread means."""
        named = {self.author, *(event.actor for event in self.events)}
        named.update(login for c in self.comments for login in (c.author, c.editor))
        return named - {""}

    def link(self, comment: Comment) -> str:
        return comment.url or (self.url and f"{self.url}#issuecomment-{comment.id}")


REVIEW_PREFIX = "review/"
UNSEEN = "an issue that this token may not see"  # as a dependency, it is never met


def review_id(pull: str) -> str:
    """The id of the thread that holds a pull request's reviews and checks, which cost more."""
    return REVIEW_PREFIX + pull
