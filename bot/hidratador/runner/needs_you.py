"""What the attempts of a run ask of the person who started it."""

from hidratador.core.codec import JSON
from hidratador.core.state import BLOCKED, READY, REVIEW
from hidratador.ledger.mirror import Mirror
from hidratador.reports.shell import UserShell
from hidratador.reports.waits import wait_of
from hidratador.runner.agents.report import table
from hidratador.runner.endings import Ending
from hidratador.runner.result import AttemptResult

_FIX_THE_BASE = (
    "Fix the cause on this machine, on the base or in the policy's [run] until "
    "`hidratador verify` passes on the base"
)
_BEFORE_RUNNING_AGAIN: dict[Ending | None, str] = {
    Ending.SETUP_FAILED: _FIX_THE_BASE,
    Ending.BASE_FAILING: _FIX_THE_BASE,
    Ending.CHECKOUT_FAILED: "Fix what git reports, so that `git fetch` works in this checkout",
    Ending.RATE_LIMITED: "Wait for the model's limit to reset, or give other models with --routes",
    Ending.UNAVAILABLE: "Check the model's endpoint, or give other models with --routes",
    Ending.HOLD: "Lift the hold",
    Ending.MAX_COST: "Raise --max-cost",
}


def needs_you(runs: list[AttemptResult], mirror: Mirror, shell: UserShell) -> list[JSON]:
    """One line for each task, from its last run, and one for each misconfigured route."""
    last = {run.task_id: run for run in runs}.values()
    asks = [
        {"task_id": run.task_id, "reason": reason, "action": action_for(run, mirror, shell)}
        for run in sorted(last, key=lambda run: run.status == REVIEW)
        if (reason := _why_ask(run))
    ]
    kept = (
        ask_to_look(
            run.task_id, f"some of its work could not go on the branch, and is in {run.kept}"
        )
        for run in runs
        if run.kept
    )
    return [*_misconfigured(runs), *asks, *kept]


def ask_to_look(task: str, reason: str) -> JSON:
    return {"task_id": task, "reason": reason, "action": "Take what you need from there."}


def action_for(run: AttemptResult, mirror: Mirror, shell: UserShell) -> str:
    task, branch = run.task_id, run.diagnostics.get("branch")
    if run.ending == Ending.DAILY_COST:
        return "Wait, or raise daily_cost in the policy."
    # A revision that is given back is in REVIEW.
    if run.status == READY or (run.status == REVIEW and run.ending != Ending.DONE):
        first = _BEFORE_RUNNING_AGAIN.get(run.ending)
        return f"{first}, then run {task} again." if first else f"Run {task} again to carry it on."
    if (now := mirror.expected(task)) and now.status == run.status in (REVIEW, BLOCKED):
        action = wait_of(now, mirror, shell).action
        unmerged = run.status == REVIEW and branch and not run.pull_request
        return f"Review and merge {branch}, then: {action}" if unmerged else action
    return shell.command("task-show", task).text


def _why_ask(run: AttemptResult) -> str:
    if run.status == REVIEW and run.ending == Ending.DONE:
        ready = run.reason if run.changed_nothing else "it is ready for review"
        return "" if run.pull_request else ready
    settled = (
        run.ending in (Ending.INTERRUPTED, Ending.LEASE_LOST, Ending.HOLD, Ending.MAX_COST)
        and not run.detail
    )
    return "" if settled and run.status != BLOCKED else run.reason


def _misconfigured(runs: list[AttemptResult]) -> list[JSON]:
    listed = (run.diagnostics.get("routes") for run in runs)
    routes = (table(route) for each in listed if isinstance(each, list) for route in each)
    names = (
        f"{route.get('model')} at {route.get('endpoint') or 'the default endpoint'}"
        for route in routes
        if route.get("result") == Ending.MISCONFIGURED
    )
    action = "Check the model's name, and its key."
    return [
        {"task_id": None, "reason": f"{name} is misconfigured", "action": action}
        for name in dict.fromkeys(names)
    ]
