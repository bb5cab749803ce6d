"""An issue's thread, folded: its last record, and the intents that no record has answered."""

from typing import NamedTuple

from hidratador.core.command import Command
from hidratador.core.plans import AgentPlan
from hidratador.core.policy import Policy
from hidratador.core.pull_request import Position, PullStatus
from hidratador.core.spend import Spend
from hidratador.core.state import (
    BLOCKED,
    IN_PROGRESS,
    INBOX,
    READY,
    Failure,
    Record,
    Session,
    State,
)

CRITICAL = 3  # the priority of that name


class Brief(NamedTuple):
    """What an issue asks for. `briefs.reader` reads it from the issue's text."""

    objective: str = ""
    acceptance: str = ""
    context: str = ""
    scope: tuple[str, ...] = ()  # normalised and case-folded: the keys that a claim reserves
    paths: tuple[str, ...] = ()  # the same keys in the letter case that was typed
    prose: bool = False  # the scope is no list, so it reserves its paths and limits nothing
    budget: int | None = None
    cost_budget: int | None = None  # micro-dollars
    depends_on: tuple[str, ...] = ()
    priority: int = 0
    base: str = ""  # the branch that the work starts from and is merged into
    budget_problem: str = ""
    problems: tuple[str, ...] = ()  # other unreadable values; like the budget's, they stop the task
    warnings: tuple[str, ...] = ()
    hidden: tuple[str, ...] = ()  # the digest of any text that was removed because GitHub hides it


class BriefEdit(NamedTuple):
    by: str = ""
    at: int = 0


class PlanComment(NamedTuple):
    id: int = 0
    at: int = 0


class Reservation(NamedTuple):
    """One scope key, held from one comment id to another, or since an unanswered claim."""

    task: str
    key: str
    since: int = 0
    until: int | None = None
    asked: int = 0  # when, if no record has answered the claim yet


class Answered(NamedTuple):
    intent: str
    at: int


class PastFailure(NamedTuple):
    category: str
    fingerprint: str
    attempt: int
    at: int
    summary: str = ""
    diagnostics: str = ""


def past_failure(
    failure: Failure, at: int, summary: str = "", diagnostics: str = ""
) -> PastFailure:
    return PastFailure(
        failure.category, failure.fingerprint, failure.attempt, at, summary, diagnostics
    )


class Leftover(NamedTuple):
    """A void record that its writer has not cleared away."""

    comment: int
    author: str
    nonce: str
    session: str = ""


class Notice(NamedTuple):
    """A comment of ours that told people of their turn."""

    id: int
    page: str  # the issue or pull request that it is on
    author: str
    at: int
    key: str
    cause: str
    head: str = ""
    to: tuple[str, ...] = ()
    detail: str = ""


class PullReviewer(NamedTuple):
    """Each time is the latest, or 0."""

    login: str
    asked: int = 0  # by a request for a review, or by a mention in its place
    reviewed: int = 0
    approved: int = 0  # whether or not that still counts
    objects: bool = False  # their request for changes stands
    requested: bool = False  # GitHub still awaits their review


class Task(NamedTuple):
    id: str
    record: Record
    record_id: int = 0
    record_at: int = 0
    is_task: bool = False  # issues that tasks depend on, or that hold the board, are folded too
    title: str = ""
    url: str = ""
    author: str = ""
    created: int = 0
    closed: int = 0
    completed: bool = False
    brief: Brief = Brief()
    key: str = ""  # the id given to task-add, and a digest of what was asked
    intents: tuple[Command, ...] = ()
    answered: tuple[Answered, ...] = ()
    shown: tuple[str, ...] = ()  # the station labels on the issue
    held: bool = False
    holds_board: bool = False
    digest: str = ""
    brief_digest: str = ""  # of the objective and acceptance, whichever boxes are ticked
    brief_edit: BriefEdit = BriefEdit()  # the last by a person who is an operator
    by_operator: bool = False  # no outsider wrote or edited the title or body
    outsider_edit: int = 0
    outsider_edited_last: bool = False
    renewed: int = 0  # when the session comment last changed
    blocked_by: tuple[str, ...] = ()
    open_pulls: tuple[str, ...] = ()
    assignees: tuple[str, ...] = ()
    sub_issues: tuple[str, ...] = ()  # those that were open when it was read
    pull_status: PullStatus | None = None  # while it has an open pull request
    position: Position = Position()  # it rests on other tasks, so the ledger fills it in
    revision: str = ""  # the cause that is due; only a forecast knows it
    sessions: tuple[Session, ...] = ()
    failures: tuple[PastFailure, ...] = ()
    reservations: tuple[Reservation, ...] = ()
    leftovers: tuple[Leftover, ...] = ()
    tampered_by: str = ""  # edited its newest record, and was no operator by then
    tampered_at: int = 0  # when that record was written
    newer_format: int = 0
    notices: tuple[Notice, ...] = ()  # oldest first
    announcers: tuple[str, ...] = ()  # whose records mentioned people as it came to this station
    reviewers: tuple[PullReviewer, ...] = ()
    last_activity: int = 0  # on its open pull request
    reopened: int = 0  # when it last was
    held_by: str = ""  # the task above it whose hold it shares; only a forecast knows it
    plan: AgentPlan | None = None  # until it has sub-tasks, if its comment is as it was posted
    plan_comment: PlanComment = PlanComment()
    plan_remark: str = ""  # what was said in accepting it

    @property
    def state(self) -> State:
        return self.record.state

    @property
    def status(self) -> str:
        return self.record.state.status

    @property
    def read_only(self) -> bool:
        """Whether a poll must not touch it."""
        return not self.is_task or bool(self.tampered_by or self.newer_format)

    @property
    def active(self) -> Session | None:
        return self.state.session if self.status == IN_PROGRESS else None

    @property
    def awaits_answer(self) -> bool:
        failure = self.state.failure
        asked = failure is not None and failure.category == "question"
        return asked and self.status == BLOCKED and not self.closed

    @property
    def has_open_plan(self) -> bool:
        """Whether a plan is posted, and waits for a person's word."""
        plan = self.state.plan
        is_posted = plan is not None and plan.attempt == self.state.attempt and not plan.terms
        return is_posted and self.status == BLOCKED and not self.closed

    @property
    def awaits_word(self) -> bool:
        return self.awaits_answer or self.has_open_plan

    def retries_itself(self, policy: Policy) -> bool:
        failure = self.state.failure
        if self.status != BLOCKED or self.state.auto_retried or failure is None:
            return False
        return failure.category in policy.auto_retry

    @property
    def is_split(self) -> bool:
        """Whether its work is done in sub-tasks."""
        plan = self.state.plan
        return bool(plan and plan.terms and plan.size) and self.status in (READY, INBOX)

    @property
    def lacks_sub_tasks(self) -> bool:
        plan = self.state.plan
        return self.is_split and self.status == READY and not (plan and plan.issues)

    @property
    def refusal(self) -> str:
        """What GitHub or the gate said, if a merge of its present head was refused."""
        head = self.pull_status.head if self.pull_status else None
        refusals = (
            n.detail for n in reversed(self.notices) if (n.cause, n.head) == ("refused", head)
        )
        return next(refusals, "")

    @property
    def expires(self) -> int | None:
        return self.renewed + self.active.lease if self.active and self.active.lease else None

    @property
    def tokens_used(self) -> int:
        return self.state.spent + (self.state.session.tokens if self.state.session else 0)

    @property
    def spend(self) -> Spend:
        """Over all attempts."""
        session = self.state.session
        last = Spend(session.tokens, session.cost) if session else Spend()
        return Spend(self.state.spent, self.state.cost).plus(last)

    @property
    def scope(self) -> tuple[str, ...]:
        return self.state.claim.scope if self.state.claim else self.brief.scope

    @property
    def limits(self) -> tuple[str, ...]:
        """The paths outside which nothing may change; none if it is not limited."""
        return () if self.brief.prose and self.vetted else self.scope

    @property
    def depends_on(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*self.brief.depends_on, *self.blocked_by)))

    @property
    def is_critical(self) -> bool:
        return self.brief.priority >= CRITICAL

    @property
    def next_attempt(self) -> int:
        """The attempt that a packet is for."""
        return self.state.attempt + (self.status != IN_PROGRESS)

    @property
    def approval_void(self) -> bool:
        approval = self.state.approval
        if approval is None:
            return False
        swapped = self.outsider_edited_last and approval.digest != self.digest
        return swapped or self.outsider_edit >= approval.at

    @property
    def vetted(self) -> bool:
        """Whether an operator wrote, or has approved, the text as it stands."""
        return not self.approval_void if self.state.approval else self.by_operator

    @property
    def commanded_budget(self) -> int | None:
        budget = self.state.budget
        return budget.tokens if budget and budget.brief == self.brief.budget else None

    @property
    def commanded_cost(self) -> int | None:
        budget = self.state.cost_budget
        return budget.cost if budget and budget.brief == self.brief.cost_budget else None

    @property
    def unreadable(self) -> tuple[str, ...]:
        brief = self.brief
        if brief.budget_problem and not (self.commanded_budget or self.commanded_cost):
            return (brief.budget_problem, *brief.problems)
        return brief.problems

    def was_worked_by(self, account: str) -> bool:
        """Merging the base in is no work of one's own, as long as the change stays the same."""

        def may_have_changed_it(session: Session) -> bool:
            if session.status == "finished":
                return not session.same_change
            without_agent = session.revision == "update" and not session.tokens
            under_way = session.upkeep and session.status == "active"
            return not (session.status == "withdrawn" or without_agent or under_way)

        own = (session for session in self.sessions if session.account.lower() == account.lower())
        return any(map(may_have_changed_it, own))

    def token_budget(self, policy: Policy) -> int:
        return self.commanded_budget or self.brief.budget or policy.token_budget

    def budget(self, policy: Policy) -> Spend:
        cost = self.commanded_cost or self.brief.cost_budget or policy.cost_budget
        return Spend(self.token_budget(policy), cost)

    def spent_budget(self, policy: Policy) -> str:
        """token_budget or cost_budget, if one is reached."""
        if self.tokens_used >= self.token_budget(policy):
            return "token_budget"
        return "cost_budget" if self.is_spent(policy) else ""

    def is_spent(self, policy: Policy) -> bool:
        return self.spend.reaches(self.budget(policy))
