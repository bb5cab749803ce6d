"""Every way in which an attempt can end, and how a stage ends one early."""

from enum import StrEnum
from typing import Any, NamedTuple, Self

from hidratador.core.rules import Verb


def _ending(
    value: str,
    meaning: str,
    stage: str | None,
    verb: Verb = Verb.FAIL,
    category: str = "tool",
    next_route: bool = False,
    transient: bool = False,
    halts_loop: bool = False,
) -> Any:
    """One row of the table below."""
    return value, locals()


class Ending(StrEnum):
    """What `diagnostics.result` says, and what follows from it."""

    meaning: str
    stage: str | None  # where it went wrong
    verb: Verb  # what the board is told
    category: str  # of the failure
    next_route: bool  # another model may do better
    transient: bool  # nobody's fault: worth another try later
    halts_loop: bool  # the next task would fare no better

    def __new__(cls, value: str, row: dict[str, object] | None = None) -> Self:
        member = str.__new__(cls, value)
        member._value_ = value
        vars(member).update(row or {})
        return member

    DONE = _ending("done", "the agent reported the work done", None, Verb.FINISH)
    BLOCKED = _ending("blocked", "the agent cannot go on", "agent", category="dependency")
    QUESTION = _ending("question", "the agent has a question", "agent", category="question")
    PLAN = _ending("plan", "the agent has made a plan", None, Verb.PROPOSE, category="plan")
    CHANGES = _ending("changes", "the reviewer asks for changes", "agent")  # it ends no attempt
    NO_PROGRESS = _ending(
        "no_progress", "revising it makes no progress", "finish", category="no_progress"
    )
    NO_EVIDENCE = _ending(
        "no_evidence", "the agent reported the work done, but gave no evidence", "result"
    )
    INVALID_RESULT = _ending(
        "invalid_result", "the agent's result does not have the agreed form", "result"
    )
    MISPLACED_RESULT = _ending("misplaced_result", "the agent's result was in its prose", "result")
    TRUNCATED_STREAM = _ending(
        "truncated_stream", "the agent's stream ended before its final event", "agent"
    )
    TURN_LIMIT = _ending(
        "turn_limit", "the agent reached its turn limit", "agent", category="no_progress"
    )
    AGENT_ERROR = _ending("agent_error", "the agent ended with an error of its own", "agent")
    CRASHED = _ending("crashed", "the agent crashed", "agent")
    REFUSAL = _ending(
        "refusal", "the agent answered in prose, with no result", "result", next_route=True
    )
    EMPTY_OUTPUT = _ending("empty_output", "the agent gave no output", "result", next_route=True)
    TIMEOUT = _ending("timeout", "the agent ran out of time", "agent", next_route=True)
    RATE_LIMITED = _ending(
        "rate_limited",
        "the model is rate-limited, or its allowance is spent",
        "model",
        Verb.RELEASE,
        next_route=True,
        transient=True,
    )
    UNAVAILABLE = _ending(
        "unavailable",
        "the model is unavailable",
        "model",
        Verb.RELEASE,
        next_route=True,
        transient=True,
    )
    MISCONFIGURED = _ending(
        "misconfigured",
        "the route is misconfigured: its model is not served, or its key is unset or refused",
        "route",
        next_route=True,
        halts_loop=True,
    )
    LAUNCH_FAILED = _ending(
        "launch_failed", "the agent or a command could not be started", "launch", halts_loop=True
    )
    PACKET_FAILED = _ending("packet_failed", "the task's packet could not be made", "packet")
    CHECKOUT_FAILED = _ending(
        "checkout_failed",
        "git could not prepare the worktree",
        "checkout",
        Verb.RELEASE,
        halts_loop=True,
    )
    BASE_MISSING = _ending(
        "base_missing", "the base branch does not exist", "checkout", category="dependency"
    )
    SETUP_FAILED = _ending(
        "setup_failed", "a setup command fails on the base", "setup", Verb.RELEASE, halts_loop=True
    )
    UNVERIFIED = _ending(
        "unverified",
        "the work did not pass inspection or verification",
        "verify",
        category="unverified",
    )
    BASE_FAILING = _ending(
        "base_failing",
        "a verify command fails on the base too",
        "verify",
        Verb.RELEASE,
        halts_loop=True,
    )
    PUSH_CONFLICT = _ending(
        "push_conflict",
        "the work conflicts with what was pushed to the branch meanwhile",
        "push",
        category="dependency",
    )
    COMMIT_FAILED = _ending(
        "commit_failed", "git could not commit the work", "commit", halts_loop=True
    )
    PUSH_FAILED = _ending("push_failed", "git could not push the branch", "push", halts_loop=True)
    PULL_REQUEST_FAILED = _ending(
        "pull_request_failed",
        "the pull request could not be opened",
        "pull_request",
        halts_loop=True,
    )
    FINISH_FAILED = _ending(
        "finish_failed", "the work could not be submitted", "finish", halts_loop=True
    )
    BUDGET = _ending("budget", "the task's budget is spent", "agent", category="budget")
    DAILY_COST = _ending("daily_cost", "the daily cost cap is reached", "agent", Verb.RELEASE)
    MAX_COST = _ending("max_cost", "this run has reached its --max-cost", "agent", Verb.RELEASE)
    HOLD = _ending("hold", "the task was put on hold", "agent", Verb.RELEASE)
    INTERRUPTED = _ending("interrupted", "the run was interrupted", "agent", Verb.RELEASE)
    LEASE_LOST = _ending(
        "lease_lost", "the session ended while the agent worked", "agent", Verb.RELEASE
    )


BASE_FAILURES = (Ending.SETUP_FAILED, Ending.BASE_FAILING)
SPENT = (Ending.BUDGET, Ending.DAILY_COST, Ending.MAX_COST)  # they stop only what costs money


class Stop(Exception):
    """A stage raises this to end its attempt."""

    def __init__(
        self,
        ending: Ending,
        *,
        findings: str = "",
        detail: str = "",
        output: str = "",
        may_push: bool = True,
        halts_loop: bool | None = None,
    ) -> None:
        self.ending = ending
        self.findings = findings  # what kept the work from being submitted; this is posted
        self.detail = detail  # for this machine's user only
        self.output = output.strip()  # the last lines of what failed, likewise
        self.may_push = may_push  # what there is of the work
        self.halts_loop = ending.halts_loop if halts_loop is None else halts_loop

    def add_detail(self, detail: str) -> None:
        """A later failure hides no earlier one."""
        self.detail = "; ".join(filter(None, [self.detail, detail]))


class Findings(NamedTuple):
    """What is wrong with the work. It goes back to the agent, if a repair is left."""

    text: str
    advice: str = ""  # for this machine's user only
    output: str = ""  # of the command that failed
    blocks: bool = True  # the work, unless it is repaired
    plan: str | None = None  # if they are of a plan, its text: the next launch has not seen it

    def stop(self, ending: Ending) -> Stop:
        return Stop(ending, findings=self.text, detail=self.advice, output=self.output)


def ending_of_status(status: int | None) -> Ending:
    """What a model endpoint's HTTP status means. None is a connection that failed."""
    if status in (402, 429):
        return Ending.RATE_LIMITED
    if status is None or status == 408 or status >= 500:
        return Ending.UNAVAILABLE
    return Ending.MISCONFIGURED if status in (401, 403, 404) else Ending.AGENT_ERROR
