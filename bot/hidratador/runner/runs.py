"""What became of an attempt, now or as its thread recorded it, and what it asks of a person."""

from typing import NamedTuple

from hidratador.core.codec import JSON
from hidratador.core.records import history, read_notes
from hidratador.core.rules import Verb
from hidratador.core.spend import Spend, as_dollars
from hidratador.core.state import BLOCKED, DONE, IN_PROGRESS, READY, REVIEW, Session
from hidratador.core.task import Task
from hidratador.engine.engine import Engine
from hidratador.ledger.mirror import Mirror
from hidratador.operations.sessions import session_key
from hidratador.reports.remedies import UserShell, in_one_line, remedy
from hidratador.runner.report import parse, table
from hidratador.runner.verdicts import VERDICTS, Ending

# For a session that ended without diagnostics: where it left the task, and the ending.
ENDINGS = {
    "active": (IN_PROGRESS, None),
    "finished": (REVIEW, Ending.DONE),
    "released": (READY, None),
    "expired": (BLOCKED, Ending.LEASE_LOST),
    "failed": (BLOCKED, None),
}


class Run(NamedTuple):
    task_id: str
    title: str
    session_id: str
    status: str
    pull_request: str | None
    diagnostics: JSON
    ending: Ending | None
    detail: str = ""  # the agent's summary, or what git or GitHub said
    warnings: tuple[str, ...] = ()
    kept: str = ""  # the folder with the work that could not go on the branch
    last_lines: str = ""  # of a failed attempt's output, for a terminal
    halts_loop: bool = False
    spend: Spend = Spend()
    cap: str = ""  # the task's or the board's limit on money, if there is one
    resets_at: int | None = None  # when a model that was rate-limited can be asked again
    spent: str = ""  # the field of the task's budget that is
    changed_nothing: bool = False  # though the agent says that it is done

    @property
    def succeeded(self) -> bool:
        """A revision that is given back is in REVIEW too."""
        return self.status in (REVIEW, DONE) and self.ending == Ending.DONE

    @property
    def meaning(self) -> str:
        """Of its ending, in our own words."""
        if self.changed_nothing:
            return "the agent changed nothing"
        meaning = VERDICTS[self.ending].meaning if self.ending else f"it is {self.status}"
        if self.ending == Ending.CRASHED:
            how = self.diagnostics.get("signal") or f"exit code {self.diagnostics.get('exit_code')}"
            meaning += f" with {how}"
        return meaning

    @property
    def reason(self) -> str:
        return f"{self.meaning}: {self.detail}" if self.detail else self.meaning


def keyed_sessions(engine: Engine, key: str) -> list[tuple[Task, Session]]:
    """The sessions with an idempotency key, first the one that holds it."""
    found = [
        (task, session)
        for task in engine.mirror.worked_tasks()
        for session in task.sessions
        if session.key == session_key(key) and session.status != "withdrawn"
    ]

    def order(pair: tuple[Task, Session]) -> tuple[bool, int]:
        task, session = pair
        claim = task.state.claim if session == task.active else None
        return session.status == "released", claim.since if claim else 0

    return sorted(found, key=order)


def recorded_run(engine: Engine, task: Task, session: Session) -> Run:
    status, ending = ENDINGS.get(session.status, (task.status, None))
    status = REVIEW if status == READY and session.revision else status
    diagnostics: JSON = {"result": ending, "tokens": session.tokens or None}
    diagnostics["cost"] = as_dollars(session.cost)
    pull = None
    for record, comment in history(engine.task(task.id)[0], engine.trust).valid:
        ends = record.verb in (Verb.FINISH, Verb.FAIL, Verb.RELEASE)
        if ends and record.state.session and record.state.session.id == session.id:
            diagnostics = parse(read_notes(comment.body).get("diagnostics", "")) or diagnostics
            pull = record.state.pull or None
            break
    ending = next((known for known in Ending if known == diagnostics.get("result")), None)
    return Run(task.id, task.title, session.id, status, pull, diagnostics, ending)


def needs_you(runs: list[Run], mirror: Mirror, shell: UserShell) -> list[JSON]:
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


def action_for(run: Run, mirror: Mirror, shell: UserShell) -> str:
    task, branch = run.task_id, run.diagnostics.get("branch")
    if run.ending == Ending.DAILY_COST:
        return "Wait, or raise daily_cost in the policy."
    if run.status == REVIEW and run.ending != Ending.DONE:  # a revision that was given back
        return f"Run {task} again."
    if (now := mirror.expected(task)) and now.status == run.status in (REVIEW, BLOCKED):
        action = in_one_line(remedy(now, mirror, shell))
        unmerged = run.status == REVIEW and branch and not run.pull_request
        return f"Review and merge {branch}, then: {action}" if unmerged else action
    if run.status == READY:
        return f"{'Lift the hold, then run' if run.ending == Ending.HOLD else 'Run'} {task} again."
    return shell.command("task-show", task).text


def _why_ask(run: Run) -> str:
    if run.status == REVIEW and run.ending == Ending.DONE:
        ready = run.reason if run.changed_nothing else "it is ready for review"
        return "" if run.pull_request else ready
    settled = (
        run.ending in (Ending.INTERRUPTED, Ending.LEASE_LOST, Ending.HOLD, Ending.MAX_COST)
        and not run.detail
    )
    return "" if settled and run.status != BLOCKED else run.reason


def _misconfigured(runs: list[Run]) -> list[JSON]:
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
