"""Every way in which an attempt can end, and what follows from each."""

from enum import StrEnum
from typing import NamedTuple

from hidratador.core.rules import Verb


class Ending(StrEnum):
    """What `diagnostics.result` says."""

    DONE = "done"
    BLOCKED = "blocked"
    QUESTION = "question"
    NO_PROGRESS = "no_progress"
    NO_EVIDENCE = "no_evidence"
    INVALID_RESULT = "invalid_result"
    MISPLACED_RESULT = "misplaced_result"
    TRUNCATED_STREAM = "truncated_stream"
    TURN_LIMIT = "turn_limit"
    AGENT_ERROR = "agent_error"
    CRASHED = "crashed"
    REFUSAL = "refusal"
    EMPTY_OUTPUT = "empty_output"
    TIMEOUT = "timeout"
    RATE_LIMITED = "rate_limited"
    UNAVAILABLE = "unavailable"
    MISCONFIGURED = "misconfigured"
    LAUNCH_FAILED = "launch_failed"
    PACKET_FAILED = "packet_failed"
    CHECKOUT_FAILED = "checkout_failed"
    BASE_MISSING = "base_missing"
    SETUP_FAILED = "setup_failed"
    UNVERIFIED = "unverified"
    BASE_FAILING = "base_failing"
    PUSH_CONFLICT = "push_conflict"
    COMMIT_FAILED = "commit_failed"
    PUSH_FAILED = "push_failed"
    PULL_REQUEST_FAILED = "pull_request_failed"
    FINISH_FAILED = "finish_failed"
    BUDGET = "budget"
    DAILY_COST = "daily_cost"
    MAX_COST = "max_cost"
    HOLD = "hold"
    INTERRUPTED = "interrupted"
    LEASE_LOST = "lease_lost"


class Verdict(NamedTuple):
    meaning: str
    stage: str | None  # where it went wrong
    verb: Verb = Verb.FAIL  # what the board is told
    category: str = "tool"
    next_route: bool = False
    passing: bool = False  # nobody's fault: worth another try later
    halts_loop: bool = False  # the next task would fare no better


VERDICTS = {
    Ending.DONE: Verdict("the agent reported the work done", None, Verb.FINISH),
    Ending.BLOCKED: Verdict("the agent cannot go on", "agent", category="dependency"),
    Ending.QUESTION: Verdict("the agent has a question", "agent", category="question"),
    Ending.NO_PROGRESS: Verdict("revising it makes no progress", "finish", category="no_progress"),
    Ending.NO_EVIDENCE: Verdict("the agent reported the work done, but gave no evidence", "result"),
    Ending.INVALID_RESULT: Verdict("the agent's result does not have the agreed form", "result"),
    Ending.MISPLACED_RESULT: Verdict("the agent's result was in its prose", "result"),
    Ending.TRUNCATED_STREAM: Verdict("the agent's stream ended before its final event", "agent"),
    Ending.TURN_LIMIT: Verdict("the agent reached its turn limit", "agent", category="no_progress"),
    Ending.AGENT_ERROR: Verdict("the agent ended with an error of its own", "agent"),
    Ending.CRASHED: Verdict("the agent crashed", "agent"),
    Ending.REFUSAL: Verdict(
        "the agent answered in prose, with no result", "result", next_route=True
    ),
    Ending.EMPTY_OUTPUT: Verdict("the agent gave no output", "result", next_route=True),
    Ending.TIMEOUT: Verdict("the agent ran out of time", "agent", next_route=True),
    Ending.RATE_LIMITED: Verdict(
        "the model is rate-limited, or its allowance is spent",
        "model",
        Verb.RELEASE,
        next_route=True,
        passing=True,
    ),
    Ending.UNAVAILABLE: Verdict(
        "the model is unavailable", "model", Verb.RELEASE, next_route=True, passing=True
    ),
    Ending.MISCONFIGURED: Verdict(
        "the route is misconfigured: its model is not served, or its key is unset or refused",
        "route",
        next_route=True,
        halts_loop=True,
    ),
    Ending.LAUNCH_FAILED: Verdict("the agent could not be started", "launch", halts_loop=True),
    Ending.PACKET_FAILED: Verdict("the task's packet could not be made", "packet"),
    Ending.CHECKOUT_FAILED: Verdict(
        "git could not prepare the worktree", "checkout", Verb.RELEASE, halts_loop=True
    ),
    Ending.BASE_MISSING: Verdict(
        "the base branch does not exist", "checkout", category="dependency"
    ),
    Ending.SETUP_FAILED: Verdict(
        "a setup line fails on the base", "setup", Verb.RELEASE, halts_loop=True
    ),
    Ending.UNVERIFIED: Verdict(
        "the work did not pass inspection or verification", "verify", category="unverified"
    ),
    Ending.BASE_FAILING: Verdict(
        "a verify line fails on the base too", "verify", Verb.RELEASE, halts_loop=True
    ),
    Ending.PUSH_CONFLICT: Verdict(
        "the work conflicts with what was pushed to the branch meanwhile",
        "push",
        category="dependency",
    ),
    Ending.COMMIT_FAILED: Verdict("git could not commit the work", "commit", halts_loop=True),
    Ending.PUSH_FAILED: Verdict("git could not push the branch", "push", halts_loop=True),
    Ending.PULL_REQUEST_FAILED: Verdict(
        "the pull request could not be opened", "pull_request", halts_loop=True
    ),
    Ending.FINISH_FAILED: Verdict("the work could not be handed in", "finish", halts_loop=True),
    Ending.BUDGET: Verdict("the task's budget is spent", "agent", category="budget"),
    Ending.DAILY_COST: Verdict("the daily cost cap is reached", "agent", Verb.RELEASE),
    Ending.MAX_COST: Verdict("this run has reached its --max-cost", "agent", Verb.RELEASE),
    Ending.HOLD: Verdict("the task was put on hold", "agent", Verb.RELEASE),
    Ending.INTERRUPTED: Verdict("the run was interrupted", "agent", Verb.RELEASE),
    Ending.LEASE_LOST: Verdict("the session ended while the agent worked", "agent", Verb.RELEASE),
}
SPENT = (Ending.BUDGET, Ending.DAILY_COST, Ending.MAX_COST)  # they stop only what costs money


def ending_of_status(status: int | None) -> Ending:
    """What a model endpoint's HTTP status means. None is a connection that failed."""
    if status in (402, 429):
        return Ending.RATE_LIMITED
    if status is None or status == 408 or status >= 500:
        return Ending.UNAVAILABLE
    return Ending.MISCONFIGURED if status in (401, 403, 404) else Ending.AGENT_ERROR
