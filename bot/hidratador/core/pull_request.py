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
    part_of: tuple[str, ...] = ()  # the issues that it says it is only a part of


def pull_request(thread: Thread) -> PullRequest:
    return PullRequest(
        id=thread.id,
        head=thread.pull.head,
        branch=thread.pull.branch,
        closes=thread.closes,
        closed=thread.closed,
        merged=thread.completed,
        part_of=thread.part_of,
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


class PullApproval(NamedTuple):
    """An approving review or, with no commit, a `/task accept`."""

    at: int
    by: str
    commit: str = ""
    may_write: bool = True


class QueueRemoval(NamedTuple):
    """How a pull request left GitHub's merge queue."""

    at: int
    by: str = ""  # none if GitHub threw it out
    reason: str = ""


class Position(NamedTuple):
    """Where a pull request stands among the others on its base. `core.order` works it out."""

    ahead: str = ""  # the task just before it in the queue
    rival: str = ""  # the last task before it that changes one of its files
    shares_a_file: bool = False


class PullStatus(NamedTuple):
    """The reviews and checks of a task's open pull request. `core.pull_status` works it out."""

    head: str
    checks: str  # none, pending, passed or failed
    conflicts: bool | None = None
    review: str = ""  # approved or changes_requested
    own_branch: bool = False  # it is from the task's own branch
    failed: tuple[CiCheck, ...] = ()  # those that an agent could fix, even while others run
    running_checks: tuple[str, ...] = ()
    check_problem: str = ""  # what is wrong with the other checks that did not pass
    missing_checks: tuple[str, ...] = ()  # the base or an earlier head has them
    lacks_base_checks: bool = False  # all of them
    passed_a_base_check: bool = False
    passes_on_newer_base: bool = False  # each check in `failed` does
    remarks: tuple[Remark, ...] = ()  # oldest first
    last_review_at: int = 0
    last_human_review_at: int = 0
    last_written_at: int = 0  # when a person last wrote more than praise or a command
    approved_since: tuple[str, ...] = ()  # who approved after that, even within the second
    praise: Remark | None = None  # an "LGTM" after that, whose author may take it for an approval
    retry_hint_at: int = 0  # when we last replied that a remark needs `/task retry` to be heard
    repeated_answers: bool = False  # polls that raced have left copies of one of our answers
    approvals: tuple[PullApproval, ...] = ()  # of any commit. `core.approvals` says which count
    changes_requested: bool = False
    objector: str = ""  # an operator whose request for changes stands
    requested: tuple[str, ...] = ()
    base: str = ""
    updated: int = 0
    in_flux: bool = False  # it was read in the second of its last change, so must be read again
    checks_hidden: bool = False
    author: str = ""
    draft: bool = False
    retargeted: bool = False
    committed: int = 0
    base_head: str = ""
    base_committed: int = 0
    changed_files: int = 0
    additions: int = 0
    deletions: int = 0
    files: tuple[str, ...] = ()
    behind: int = 0
    merge_state: str = ""
    has_queue: bool = False
    queued: bool = False
    removal: QueueRemoval | None = None  # unless we took it out ourselves
    node: str = ""
