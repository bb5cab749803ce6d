"""A task's state, as every record holds it whole.

These fields are stored in users' comments. One with a default may be added, since every release
carries on the fields that it does not know (`extra`). To change what one means is to raise
`records.FORMAT`.
"""

from typing import NamedTuple

INBOX, READY, IN_PROGRESS, BLOCKED, REVIEW, DONE, CANCELLED = STATIONS = (
    "INBOX",
    "READY",
    "IN_PROGRESS",
    "BLOCKED",
    "REVIEW",
    "DONE",
    "CANCELLED",
)
RESERVING = (IN_PROGRESS, BLOCKED, REVIEW)
OPEN = (INBOX, READY, *RESERVING)
CLOSED = (DONE, CANCELLED)
PLAN = "plan"
CAUSES = {  # each category of failure, with what is said of one that has no summary
    "lease_expired": "The lease ran out.",
    "budget": "The budget is spent.",
    "no_progress": "Three checkpoints in a row had the same evidence.",
    "tool": "The attempt failed.",
    "dependency": "Something that the task needs is missing.",
    "rejected": "The work was rejected.",
    "unverified": "The work did not pass inspection or verification.",
    "question": "The worker has a question.",
    PLAN: "The worker has made a plan.",
}
CATEGORIES = tuple(CAUSES)


class Approval(NamedTuple):
    by: str
    at: int
    digest: str  # of the title and body that were approved
    extra: str = ""


class ReviewCursor(NamedTuple):
    """How much of what reviewers asked for has gone to a worker."""

    at: int = 0  # every remark up to this time
    id: int = 0  # and, within that second, up to this id
    commands: int = 0  # and so many `/task revise`
    extra: str = ""


class Session(NamedTuple):
    id: str
    owner: str
    account: str
    began: int
    origin: str = READY  # where the task goes back to if the claim loses
    lease: int = 0  # a person's claim has none
    status: str = "active"
    tokens: int = 0
    beats: int = 0  # counts checkpoints, so that each one changes the comment
    evidence: str = ""  # a digest of the last evidence
    repeats: int = 0
    key: str = ""  # a digest of the idempotency key
    revision: str = ""  # its cause, if it is one
    head: str = ""  # of the pull request, when it began
    upkeep: bool = False  # a revision that is only to merge the base in
    same_change: bool = False  # the runner found that it left the change as it was
    hears: ReviewCursor = ReviewCursor()  # the remarks that it was given
    brief: str = ""  # and the `Task.brief_digest` then
    cost: int | None = None  # micro-dollars
    unpriced: int = 0  # the tokens that a known cost leaves out
    metered: int = 0  # when its cost last changed or, while it has none, its tokens
    extra: str = ""


class Failure(NamedTuple):
    category: str
    fingerprint: str
    attempt: int
    extra: str = ""


class Claim(NamedTuple):
    scope: tuple[str, ...] = ()
    since: int = 0  # the comment that reserved it; in a marker, 0 is that very comment
    extra: str = ""


class Budget(NamedTuple):
    """A budget set by command. It stands until someone changes the one in the brief."""

    tokens: int
    brief: int | None = None
    extra: str = ""


class CostBudget(NamedTuple):
    """Likewise, in micro-dollars."""

    cost: int
    brief: int | None = None
    extra: str = ""


class Submission(NamedTuple):
    """The last time that work was submitted with a pull request."""

    head: str = ""
    at: int = 0
    replaces: str = ""  # the head before it, which GitHub may go on showing for a moment
    futile: bool = False  # a revision for failed checks that changed nothing
    rerun: int = 0  # the last of the failed jobs, if they were then run again
    brief: str = ""  # the `Task.brief_digest` that the work was made for
    began: int = 0  # when the first attempt for that brief did
    notifies: bool = False  # it was submitted by a release that tells people of their turn
    accepted_by: tuple[str, ...] = ()  # with `/task accept`, as 0.2.0 noted it
    extra: str = ""


class Accept(NamedTuple):
    """A `/task accept` of a pull request."""

    by: str
    at: int
    extra: str = ""


class PullChange(NamedTuple):
    """What a pull request changes, which is what people approve. Merging the base in keeps it."""

    heads: tuple[str, ...] = ()  # the first commit that held it, and the latest that did too
    at: int = 0  # when the first was submitted or, if a person pushed it, committed
    head_at: int = 0  # and when the last was
    from_update: bool = False  # the last came from an `update`
    updates: tuple[int, ...] = ()  # the times of the latest ones
    accepts: tuple[Accept, ...] = ()
    extra: str = ""


class Revisions(NamedTuple):
    heard: ReviewCursor = ReviewCursor()  # the remarks that finished revisions were given
    commands: int = 0  # how many `/task revise` there have been
    in_a_row: int = 0  # since a person last said anything
    word: int = 0  # the time of the last review by a person that `in_a_row` has taken in
    extra: str = ""


class Answer(NamedTuple):
    comment: int
    at: int
    extra: str = ""


class BaseFailure(NamedTuple):
    """`setup` or `verify` failed on a commit of the base, with no change of the task's."""

    branch: str
    commit: str
    commands: str  # a digest of both
    summary: str = ""
    at: int = 0
    attempt: int = 0
    extra: str = ""


class ModelOutage(NamedTuple):
    """The model turned away one attempt, or several in a row."""

    no_credit: bool = False
    since: int = 0  # when the first ended
    at: int = 0  # and the last
    attempt: int = 0
    extra: str = ""


class Tests(NamedTuple):
    """What comparing a verified commit with its base showed."""

    earlier: str  # the base's tests on the new code
    changed: str  # the new tests on the base's code
    extra: str = ""


class Terms(NamedTuple):
    """Who accepted a plan, and what each of its tasks inherits."""

    by: str
    at: int
    comment: int = 0
    scope: tuple[str, ...] = ()  # if it names none
    prose: bool = False
    base: str = ""
    priority: int = 0
    tokens: int | None = None
    cost: int | None = None  # micro-dollars
    extra: str = ""


class PlanState(NamedTuple):
    """A task's plan. Its text is in the comment that posted it."""

    attempt: int
    size: int = 0  # how many tasks it has
    terms: Terms | None = None  # once it is accepted
    issues: tuple[str, ...] = ()  # its tasks', once all of them are opened
    waived: tuple[str, ...] = ()  # those that were cancelled, and that a person can do without
    extra: str = ""


class State(NamedTuple):
    status: str = INBOX
    attempt: int = 0
    spent: int = 0  # by the attempts before `session`
    approval: Approval | None = None
    session: Session | None = None  # the latest, active or not
    claim: Claim | None = None
    prior_claim: Claim | None = None  # what a change of scope falls back to if it loses
    budget: Budget | None = None
    pull: str = ""
    failure: Failure | None = None
    auto_retried: bool = False
    verified: str = ""  # the commit that was submitted, if it passed the verify commands
    tests: Tests | None = None  # of that commit
    hand_in: Submission = Submission()
    change: PullChange = PullChange()  # as of the last claim, submission or accept
    revisions: Revisions = Revisions()
    answer: Answer | None = None  # to the last question
    cost: int | None = None  # micro-dollars, by the attempts before `session`
    cost_budget: CostBudget | None = None
    base_failure: BaseFailure | None = None  # the last that an attempt found
    # A record with any of these is of format 3.
    planning: bool = False  # it is only to be planned, until a plan is accepted
    plan: PlanState | None = None
    sub_tasks: tuple[str, ...] = ()  # of all its plans
    ancestors: tuple[str, ...] = ()  # the tasks that it is a sub-task of, its parent first
    partial: bool = False  # the submitted work is only a part of the task
    parts: int = 0  # how many such parts were accepted
    model_outage: ModelOutage | None = None  # likewise
    extra: str = ""


class Visit(NamedTuple):
    station: str
    left: int = 0  # in a marker, 0 is the time of that very comment
    extra: str = ""


class Checkpoint(NamedTuple):
    number: int
    at: int
    tokens: int = 0
    extra: str = ""


class Record(NamedTuple):
    issue: str
    seq: int = 0
    nonce: str = ""
    verb: str = ""
    actor: str = ""
    state: State = State()
    floor: int = 0  # every intent older than this is answered
    answered: tuple[str, ...] = ()  # and so are these
    writers: tuple[str, ...] = ()
    recent: tuple[Visit, ...] = ()
    checkpoints: tuple[Checkpoint, ...] = ()  # only in a session comment
    label: str = ""  # of attached context
    priority: int = 0
    extra: str = ""
