"""Every way in which an attempt can end, and what follows from each."""

from typing import Literal, NamedTuple


class Verdict(NamedTuple):
    meaning: str
    stage: str | None  # where it went wrong
    ending: Literal["finish", "fail", "release"] = "fail"
    category: str = "tool"
    next_route: bool = False
    passing: bool = False  # nobody's fault: worth another try later
    halts_loop: bool = False  # the next task would fare no better


VERDICTS = {
    "done": Verdict("the agent reported the work done", None, "finish"),
    "blocked": Verdict("the agent reported that it is blocked", "agent", category="dependency"),
    "no_evidence": Verdict("the agent reported the work done, but gave no evidence", "result"),
    "invalid_result": Verdict("the agent's result does not have the agreed form", "result"),
    "misplaced_result": Verdict("the agent's result was in its prose", "result"),
    "truncated_stream": Verdict("the agent's stream ended before its final event", "agent"),
    "turn_limit": Verdict("the agent reached its turn limit", "agent", category="no_progress"),
    "agent_error": Verdict("the agent ended with an error of its own", "agent"),
    "crashed": Verdict("the agent crashed", "agent"),
    "refusal": Verdict("the agent answered in prose, with no result", "result", next_route=True),
    "empty_output": Verdict("the agent gave no output", "result", next_route=True),
    "timeout": Verdict("the agent ran out of time", "agent", next_route=True),
    "rate_limited": Verdict(
        "the model is rate-limited", "model", "release", next_route=True, passing=True
    ),
    "unavailable": Verdict(
        "the model is unavailable", "model", "release", next_route=True, passing=True
    ),
    "misconfigured": Verdict(
        "the route is misconfigured: its model is not served, or its key is unset or refused",
        "route",
        next_route=True,
        halts_loop=True,
    ),
    "launch_failed": Verdict("the agent could not be started", "launch", halts_loop=True),
    "packet_failed": Verdict("the task's packet could not be made", "packet"),
    "checkout_failed": Verdict(
        "git could not prepare the worktree", "checkout", "release", halts_loop=True
    ),
    "commit_failed": Verdict("git could not commit the work", "commit", halts_loop=True),
    "push_failed": Verdict("git could not push the branch", "push", halts_loop=True),
    "pull_request_failed": Verdict(
        "the pull request could not be opened", "pull_request", halts_loop=True
    ),
    "finish_failed": Verdict("the work could not be handed in", "finish", halts_loop=True),
    "budget": Verdict("the task's token budget is spent", "agent", category="budget"),
    "hold": Verdict("the task was put on hold", "agent", "release"),
    "interrupted": Verdict("the run was interrupted", "agent", "release"),
    "lease_lost": Verdict("the session ended while the agent worked", "agent", "release"),
}


def verdict_of_status(status: int | None) -> str:
    """What a model endpoint's HTTP status means. None is a connection that failed."""
    if status == 429:
        return "rate_limited"
    if status is None or status == 408 or status >= 500:
        return "unavailable"
    return "misconfigured" if status in (401, 402, 403, 404) else "agent_error"
