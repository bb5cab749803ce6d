"""What became of an attempt, now or as its thread recorded it."""

from typing import NamedTuple

from hidratador.core.codec import JSON
from hidratador.core.records import history, read_notes
from hidratador.core.rules import Verb
from hidratador.core.spend import Spend, as_dollars
from hidratador.core.state import BLOCKED, DONE, IN_PROGRESS, READY, REVIEW, Session
from hidratador.core.task import Task
from hidratador.engine.engine import Engine
from hidratador.runner.agents.report import parse
from hidratador.runner.endings import Ending

# For a session that ended without diagnostics: where it left the task, and the ending.
_SESSION_ENDS = {
    "active": (IN_PROGRESS, None),
    "finished": (REVIEW, Ending.DONE),
    "released": (READY, None),
    "expired": (BLOCKED, Ending.LEASE_LOST),
    "failed": (BLOCKED, None),
}


class AttemptResult(NamedTuple):
    task_id: str
    title: str
    session_id: str
    status: str
    pull_request: str | None
    diagnostics: JSON
    ending: Ending | None
    detail: str = ""  # the agent's summary, or what git or GitHub said
    warnings: tuple[str, ...] = ()
    refused_hosts: tuple[str, ...] = ()
    kept: str = ""  # the folder with the work that could not go on the branch
    last_lines: str = ""  # of a failed attempt's output, for a terminal
    halts_loop: bool = False
    spend: Spend = Spend()
    cap: str = ""  # the task's or the board's limit on money, if there is one
    resets_at: int | None = None  # when a model that was rate-limited can be asked again
    spent_budget: str = ""  # the field of the task's budget that is used up, if one is
    changed_nothing: bool = False  # though the agent says that it is done

    @property
    def succeeded(self) -> bool:
        """A revision that is given back is in REVIEW too."""
        has_planned = self.status == BLOCKED and self.ending == Ending.PLAN
        return has_planned or (self.status in (REVIEW, DONE) and self.ending == Ending.DONE)

    @property
    def meaning(self) -> str:
        """Of its ending, in our own words."""
        if self.changed_nothing:
            return "the agent changed nothing"
        return meaning_of(self.ending, self.diagnostics) if self.ending else f"it is {self.status}"

    @property
    def reason(self) -> str:
        return f"{self.meaning}: {self.detail}" if self.detail else self.meaning


def meaning_of(ending: Ending, diagnostics: JSON) -> str:
    if ending != Ending.CRASHED:
        return ending.meaning
    how = diagnostics.get("signal") or f"exit code {diagnostics.get('exit_code')}"
    return f"{ending.meaning} with {how}"


def recorded_result(engine: Engine, task: Task, session: Session) -> AttemptResult:
    status, ending = _SESSION_ENDS.get(session.status, (task.status, None))
    status = REVIEW if status == READY and session.revision else status
    diagnostics: JSON = {"result": ending, "tokens": session.tokens or None}
    diagnostics["cost"] = as_dollars(session.cost)
    pull = None
    for record, comment in history(engine.task(task.id)[0], engine.trust).valid:
        ends = record.verb in (Verb.FINISH, Verb.FAIL, Verb.RELEASE, Verb.PROPOSE)
        if ends and record.state.session and record.state.session.id == session.id:
            diagnostics = parse(read_notes(comment.body).get("diagnostics", "")) or diagnostics
            pull = record.state.pull or None
            break
    ending = next((known for known in Ending if known == diagnostics.get("result")), None)
    return AttemptResult(
        task_id=task.id,
        title=task.title,
        session_id=session.id,
        status=status,
        pull_request=pull,
        diagnostics=diagnostics,
        ending=ending,
    )
