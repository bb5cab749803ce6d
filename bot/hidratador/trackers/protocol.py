"""What the engine needs from a board."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import NamedTuple, Protocol

from hidratador.core.errors import AdapterError, ValidationError
from hidratador.core.thread import Thread
from hidratador.core.trust import Role
from hidratador.core.writes import Write


class Change(NamedTuple):
    """A hint that a thread changed, with enough to tell whether it is worth reading."""

    id: str
    labels: tuple[str, ...] = ()
    is_pull: bool = False
    may_have_record: bool = False
    comment: int = 0  # a comment that the thread must show once it is read


class Watch(NamedTuple):
    """What to look at, so as to notice that a pull request's status has changed."""

    pull: str
    commits: tuple[str, ...] = ()  # whose checks may yet change
    base: str = ""  # its branch, unless that is the default one
    checks_hidden: bool = False
    blocked: bool = False  # by a rule, which may be met in ways that no other feed shows
    stale: bool = False  # only reading it again will tell
    undecided: bool = False  # GitHub had yet to work out whether it can be merged


class Changes(NamedTuple):
    cursor: str
    threads: Sequence[Change] = ()
    config: bool = False
    pulls: Sequence[str] = ()  # of those that are watched
    merge_states: Sequence[str] = ()  # and those of which only that may differ, as the base moved


class Listing(NamedTuple):
    labels: tuple[str, ...] = ()  # issues with any of these; with none, every issue
    newest_only: bool = False  # one page, the most recently updated
    since: int = 0  # only those that have changed since then


class Config(NamedTuple):
    account: str
    policy: str
    policy_path: str
    templates: Mapping[str, str]
    role: Role | None = None  # the account's, if the board says
    default_branch: str = ""
    default_head: str = ""  # its newest commit


class Page(NamedTuple):
    """`config` comes with the first page of a read, as do the issues that hold the board."""

    threads: Sequence[Thread]
    at: int  # the board's time when the read began
    gone: Sequence[str] = ()
    config: Config | None = None
    insiders: Collection[str] = ()  # accounts that look like operators; no evidence


class WriteResult(NamedTuple):
    """`outcome` is done, dry (not sent) or unknown (read back, then decide again)."""

    outcome: str
    id: str = ""  # of the comment, issue or pull request that was made
    url: str = ""
    thread: Thread | None = None  # the result, if the tracker knows it without reading


class BranchPull(NamedTuple):
    id: str
    is_open: bool
    head: str  # its commit
    base: str  # its branch
    body: str = ""
    merge_commit: str = ""  # once it is merged


class ActionVisibility(NamedTuple):
    exists: bool
    is_private: bool = False
    ours_is_private: bool = False


class MergeRules(NamedTuple):
    """What a repository and one of its branches demand of a merge."""

    methods: tuple[str, ...] = ("squash", "merge", "rebase")  # those allowed, the best first
    signatures: bool = False
    has_queue: bool = False  # GitHub's merge queue, which has a method of its own


class WriteRefused(AdapterError):
    """The board said no to one write, which need not stop others."""

    def __init__(self, write: Write, message: str, hint: str) -> None:
        super().__init__(message, hint)
        self.write = write


class PermissionsHidden(ValidationError):
    """This token may not ask who is an operator."""


class Tracker(Protocol):
    applies: bool
    has_pulls: bool
    settle_time: float
    write_limits: Mapping[int, int]  # how many writes a poll may make in so many seconds

    @property
    def requests(self) -> int: ...

    def now(self) -> int:
        """The board's time, never this machine's."""

    def changes(self, cursor: str | None, config: bool, watched: Sequence[Watch] | None) -> Changes:
        """What changed since a cursor. `config` asks about the policy and templates too."""

    def read(
        self, ids: Sequence[str], hold_label: str, listing: Listing | None = None
    ) -> Iterator[Page]:
        """Whole threads, streamed."""

    def fingerprints(self, ids: Sequence[str]) -> Iterator[tuple[str, str]]:
        """Each issue's `Thread.fingerprint` as it is now, at a small part of a read's cost."""

    def merge_states(self, known: Sequence[Thread]) -> Iterator[tuple[Thread, bool]]:
        """Each of these reviews on its base as it is now, at a small part of a read's cost.

        With it comes False if more has changed, so that it has to be read.
        """

    def roles(self, logins: Collection[str], bystanders: Collection[str]) -> dict[str, Role]:
        """These people's access. Many `bystanders` may wrongly be taken for outsiders."""

    def job_log(self, job: int) -> str:
        """The output of a job on Actions, or "" if there is none to be had."""

    def annotations(self, check_run: int) -> str:
        """What a check has to say about lines of files, or ""."""

    def pulls_from(self, branch: str) -> list[BranchPull]:
        """The latest pull requests from a branch of this repository, the newest first."""

    def pull_files(self, pull: str) -> list[str]:
        """Every path that a pull request changes, a renamed file under both names."""

    def labels(self) -> list[str]:
        """The labels that the board defines."""

    def merge_rules(self, branch: str) -> MergeRules:
        """As far as this token may see them."""

    def has_one_operator(self) -> bool:
        """False too if the token may not list the collaborators."""

    def file(self, path: str) -> str | None:
        """A file of the default branch."""

    def has_account(self, login: str) -> bool: ...

    def commit_address(self, login: str) -> str:
        """An e-mail address by which the board knows an account's commits, or ""."""

    def sees_action(self, repo: str, file: str) -> ActionVisibility:
        """`file` is REF:PATH, without its extension."""

    def secret_names(self) -> set[str] | None:
        """The secrets that workflows can use, or None if this token may not ask."""

    def quota(self) -> dict[str, tuple[int, int]]:
        """What is left of each request budget, and its size."""

    def transaction(self, session: str = "") -> AbstractContextManager[object]:
        """Spans decide to confirm. A board with no transactions still locks the session."""

    def send(self, write: Write) -> WriteResult:
        """The only write. It owns the dry run, throttling and unknown outcomes."""

    def wait(self, seconds: float) -> None: ...
