"""A pull request as the rules see it: whether it is open, and what its reviews and checks say."""

from typing import NamedTuple

from hidratador.core.thread import CiCheck, Thread


class PullRequest(NamedTuple):
    """What its own thread says, which is cheap to read. Any pull request has this."""

    id: str
    head: str = ""  # its commit
    branch: str = ""  # none if it is in a fork
    closes: tuple[str, ...] = ()  # the issues that merging it would close
    closed: int = 0  # when, merged or not
    merged: bool = False


def pull_request(thread: Thread) -> PullRequest:
    return PullRequest(
        id=thread.id,
        head=thread.pull.head,
        branch=thread.pull.branch,
        closes=thread.closes,
        closed=thread.closed,
        merged=thread.completed,
    )


COMMENT, REVIEW_TEXT, LINE, BRIEF = "comment", "review", "line", "brief"


class Remark(NamedTuple):
    """What a reviewer wrote for the agent: a plain comment, a review's text or a line comment.

    A person's change to the brief is one too.
    """

    at: int
    id: int
    author: str
    size: int  # about the bytes that it takes in a packet
    kind: str = LINE
    approves: bool = False  # it came with its author's last approval


class PullStatus(NamedTuple):
    """The reviews and checks of a task's open pull request. `core.pull_status` works it out."""

    head: str
    checks: str  # none, pending, passed or failed
    conflicts: bool | None = None
    review: str = ""  # approved or changes_requested
    own_branch: bool = False  # it is from the task's own branch
    failed: tuple[CiCheck, ...] = ()  # those that an agent could fix, once all have ended
    check_problem: str = ""  # what is wrong with the other checks that did not pass
    remarks: tuple[Remark, ...] = ()  # oldest first
    last_review_at: int = 0
    last_human_review_at: int = 0
    last_written_at: int = 0  # when a person last wrote more than praise or a command
    approved_since: tuple[str, ...] = ()  # who approved after that, even within the second
    praise: Remark | None = None  # an "LGTM" after that, whose author may take it for an approval
    repeated_answers: bool = False  # polls that raced have left copies of one of our answers
    approvers: tuple[str, ...] = ()  # the people with write access who approved this head
    merge_blocker: str = ""  # anything else about it that forbids a merge
    base: str = ""
    updated: int = 0
    in_flux: bool = False  # it was read in the second of its last change, so must be read again
    checks_hidden: bool = False
    author: str = ""
    draft: bool = False
    committed: int = 0
    base_head: str = ""
    base_committed: int = 0
    changed_files: int = 0
    additions: int = 0
    deletions: int = 0
