"""The methods with which a worker claims a task and reports on it."""

from typing import TYPE_CHECKING, Any

from hidratador.api import results
from hidratador.api.arguments import TaskId, filled, micro_dollars, text, whole, word
from hidratador.api.call import Methods, command
from hidratador.core.clock import stamp
from hidratador.core.codec import JSON
from hidratador.core.errors import ValidationError
from hidratador.core.policy import MAX_LEASE
from hidratador.core.spend import MAX_SPEND, Spend, as_dollars
from hidratador.core.state import CATEGORIES, PLAN

if TYPE_CHECKING:
    from hidratador.core.task import Task


class Sessions(Methods):
    @command(writes=True)
    def start(
        self,
        task: TaskId | None = None,
        *,
        owner: str,
        next: bool = False,
        lease: int | None = None,
    ) -> results.Started:
        """Claim a task and the paths in its scope; with `next`, the first that can start."""
        from hidratador.engine.submit import submit
        from hidratador.operations import sessions

        if next == (task is not None):
            raise ValidationError("Give a task, or --next.", "hidratador start --help")
        backend, owner = self._backend, filled("owner", owner)
        lease = backend.settings.lease if lease is None else whole("lease", lease, 1, MAX_LEASE)
        claim = sessions.claim(owner, lease)._replace(by_agent=backend.serves_agent)
        if task is None:
            claimed = sessions.start_next(backend.engine, claim)
        else:
            claimed = submit(backend.engine, backend.task_id(task), claim)
        session = claimed.state.session.id if backend.applies and claimed.state.session else None
        return results.Started(session_id=session, **_task_keys(claimed))

    @command(writes=True)
    def checkpoint(
        self,
        session: str,
        *,
        summary: str = "",
        evidence: str = "",
        next: str = "",
        tokens: int | None = None,
        cost: float | str | None = None,
    ) -> results.Moved:
        """Renew the lease, and report progress if there is any. The figures are running totals."""
        from hidratador.core.rules import Verb

        fields = {"text": text("summary", summary), "evidence": text("evidence", evidence)}
        return self._report(
            session, Verb.CHECKPOINT, tokens, cost, next=text("next", next), **fields
        )

    @command(writes=True)
    def finish(
        self,
        session: str,
        *,
        evidence: str,
        pr: int | str | None = None,
        remaining: str = "",
        tokens: int | None = None,
        cost: float | str | None = None,
    ) -> results.Moved:
        """Submit the work for review. `pr` is a pull request's number, URL or branch.

        With `remaining`, the work is a part, and the task goes on once it is accepted.
        """
        from hidratador.core.rules import Verb
        from hidratador.operations.pulls import find_pull

        evidence = filled("evidence", evidence)
        pull = find_pull(self._backend.engine, text("pr", pr, numbers=True)) if pr else ""
        fields = {"pull": pull, "remaining": text("remaining", remaining).strip()}
        return self._report(session, Verb.FINISH, tokens, cost, evidence=evidence, **fields)

    @command(writes=True)
    def release(
        self, session: str, *, tokens: int | None = None, cost: float | str | None = None
    ) -> results.Moved:
        """Give a task back, with no failure."""
        from hidratador.core.rules import Verb

        return self._report(session, Verb.RELEASE, tokens, cost)

    @command(writes=True)
    def fail(
        self,
        session: str,
        *,
        category: str,
        summary: str,
        tokens: int | None = None,
        cost: float | str | None = None,
    ) -> results.Moved:
        """End an attempt as failed, and mention a person."""
        from hidratador.core.rules import Verb

        category, summary = word("category", category, CATEGORIES), filled("summary", summary)
        if category == PLAN:
            from hidratador.core.plan_flaws import tidied
            from hidratador.core.plans import AgentPlan
            from hidratador.engine.compose import postable

            plan = tidied(AgentPlan(postable(summary)))
            return self._report(session, Verb.PROPOSE, tokens, cost, text=summary, plan=plan)
        return self._report(session, Verb.FAIL, tokens, cost, text=summary, category=category)

    def _report(
        self, session: str, verb: str, tokens: int | None, cost: object, **fields: Any
    ) -> results.Moved:
        from hidratador.core.command import Command
        from hidratador.operations import sessions

        spend = Spend(
            None if tokens is None else whole("tokens", tokens, 0, MAX_SPEND),
            None if cost is None else micro_dollars("cost", cost),
        )
        report = Command(verb, session=filled("session", session).strip(), spend=spend, **fields)
        return results.Moved(**_task_keys(sessions.report(self._backend.engine, report)))


def _task_keys(task: "Task") -> JSON:
    return {
        "task_id": task.id,
        "status": task.status,
        "tokens_used": task.tokens_used,
        "cost": as_dollars(task.spend.micro_dollars),
        "expires_at": stamp(task.expires),
    }
