"""The methods with which an operator shapes, finds and decides tasks."""

import json
from collections.abc import Iterable
from typing import TYPE_CHECKING

from hidratador.api import results
from hidratador.api.arguments import TaskId, text, texts, whole, word
from hidratador.api.call import Methods, command
from hidratador.core.clock import stamp
from hidratador.core.errors import ValidationError
from hidratador.core.state import STATIONS

if TYPE_CHECKING:
    from hidratador.core.task import Task
    from hidratador.ledger.mirror import Mirror
    from hidratador.reports.shell import UserShell

FIELDS = (
    *("title", "objective", "acceptance", "scope"),
    *("token_budget", "cost_budget", "depends_on", "priority", "base", "context"),
)
DECISIONS = ("accept", "retry", "plan", "cancel")


class Tasks(Methods):
    @command(writes=True)
    def task_add(
        self,
        key: TaskId | None = None,
        *,
        objective: str,
        acceptance: str = "",
        title: str = "",
        scope: Iterable[str] = (),
        budget: int | str = "",
        depends_on: Iterable[TaskId] = (),
        priority: int | str = "",
        base: str = "",
    ) -> results.ChangedTask:
        """Add a task to the inbox. The same key never makes a second one."""
        from hidratador.engine.engine import NEW
        from hidratador.operations.briefs import add_task

        fields = {
            "objective": text("objective", objective),
            "acceptance": text("acceptance", acceptance),
            "scope": "\n".join(texts("scope", scope)),
            "budget": text("budget", budget, numbers=True),
            "depends_on": "\n".join(map(self._by_key, texts("depends_on", depends_on))),
            "priority": text("priority", priority, numbers=True),
            "base": text("base", base),
        }
        given = {name: value for name, value in fields.items() if value or name == "objective"}
        key = None if key is None else text("key", key, numbers=True)
        task = add_task(self._backend.engine, key, text("title", title), given)
        changed = self._changed(task)
        if task.id == NEW and self._backend.address:
            vars(changed)["id"] = None
        return changed

    @command(writes=True)
    def triage(self, task: TaskId) -> results.ChangedTask:
        """Approve a task as it now reads, and make it READY."""
        from hidratador.core.rules import Verb

        return self._changed(self._submit(task, Verb.READY))

    @command(writes=True)
    def task_update(
        self, task: TaskId, *, field: str, value: float | str | Iterable[TaskId]
    ) -> results.ChangedTask:
        """Change one field of a task. An empty value clears a section."""
        from hidratador.operations.briefs import update_task

        field = word("field", field, FIELDS, budget="token_budget")
        lines, backend = "\n".join(texts("value", value)), self._backend
        return self._changed(update_task(backend.engine, backend.task_id(task), field, lines))

    @command(writes=True)
    def decide(self, task: TaskId, decision: str, *, reason: str) -> results.Decided:
        """Accept a task or its plan, offer it again ("retry"), have it planned, or cancel it."""
        decided = self._submit(task, word("decision", decision, DECISIONS), text("reason", reason))
        return results.Decided(task_id=decided.id, status=decided.status)

    @command(writes=True)
    def hold(self, task: TaskId | None = None) -> results.Held:
        """Stop work on a task or, with none, on the whole board."""
        from hidratador.core.rules import Verb
        from hidratador.operations.holds import hold_board

        if task is not None:
            return results.Held(task_id=self._submit(task, Verb.HOLD).id, held=True)
        hold_board(self._backend.engine)
        return results.Held(task_id=None, held=True)

    @command(writes=True)
    def resume(self, task: TaskId | None = None) -> results.Held:
        """Lift the hold on a task or, with none, on the whole board."""
        from hidratador.core.rules import Verb
        from hidratador.operations.holds import resume_board

        if task is not None:
            resumed = self._submit(task, Verb.RESUME)  # its parent may still hold it
            return results.Held(task_id=resumed.id, held=resumed.held)
        resume_board(self._backend.engine)
        return results.Held(task_id=None, held=False)

    @command()
    def gate(self, *, pr: int | str) -> results.Gated:
        """Refuse a pull request that goes outside its task's scope, or whose task is stopped."""
        from hidratador.engine.gate import gate
        from hidratador.operations import pulls

        if self._backend.offline:
            raise ValidationError("gate needs GitHub", "Run it without --offline.")
        engine = self._backend.engine
        number = pulls.find_pull(engine, text("pr", pr, numbers=True))
        tasks = gate(engine, number)
        return results.Gated(pull_request=int(number), task_ids=tasks, result="pass")

    @command()
    def task_show(self, task: TaskId, *, history: bool = False) -> results.ShownTask:
        """Show one task; with `history`, also its attempts, why it waits and what to do."""
        task = self._backend.task_id(task)
        mirror = self._backend.synced(task)
        with mirror.ledger.snapshot():
            shown = results.ShownTask(**json.loads(mirror.view(task)))
            if history and (found := mirror.expected(task)):
                shown.history = _history(found, mirror, self._backend.shell(comments=False))
        return shown

    @command()
    def task_list(self, *, status: str | None = None) -> results.TaskList:
        """List the tasks, by station and then priority."""
        station = None if status is None else word("status", status, STATIONS)
        views = self._backend.synced().views(station)
        return results.TaskList(tasks=list(map(results.StoredTask, views)))

    @command()
    def next(self, *, limit: int = 1) -> results.Offers:
        """Show the tasks that can start now, and what the others wait for."""
        from hidratador.operations.queue import model_retry_at, next_revision_at, queue

        whole("limit", limit, 1)
        mirror = self._backend.synced(*self._backend.mirror.foreign_links(), pulls=True)
        with mirror.ledger.snapshot():
            offered, waiting = queue(mirror, limit)
            return results.Offers(
                tasks=[results.StoredTask(mirror.view(task.id)) for task in offered],
                waiting=[
                    results.WaitingTask(**json.loads(mirror.view(task.id)), reason=why)
                    for task, why in waiting
                ],
                due_at=stamp(next_revision_at(mirror)),
                retry_at=stamp(model_retry_at(mirror)),
            )

    def _submit(self, task: TaskId, verb: str, reason: str = "") -> "Task":
        from hidratador.core.command import Command
        from hidratador.engine.sub_tasks import follow_through
        from hidratador.engine.submit import submit

        backend = self._backend
        asked = Command(verb, text=reason, by_agent=backend.serves_agent)
        engine, task = backend.engine, backend.task_id(task)
        with engine.writing():
            decided = submit(engine, task, asked)
            follow_through(engine, decided)
        return decided

    def _changed(self, task: "Task") -> results.ChangedTask:
        from hidratador.core.family import family_view
        from hidratador.core.turn import turn_of
        from hidratador.core.views import task_view

        mirror = self._backend.mirror
        turn = turn_of(task, mirror).turn or None
        view = task_view(task, mirror.policy) | family_view(task, mirror)
        return results.ChangedTask(**view, turn=turn)

    def _by_key(self, name: str) -> str:
        """On GitHub a dependency may be named by the id that it was added with."""
        if not self._backend.address or not name[:1].isalpha() or "/" in name:
            return name
        return self._backend.synced().added_as(name) or name


def _history(task: "Task", mirror: "Mirror", shell: "UserShell") -> results.TaskHistory:
    from hidratador.reports.history import task_history
    from hidratador.reports.snapshot import Snapshot

    keys = task_history(task, Snapshot(mirror), shell)
    for attempt in keys["attempts"]:
        attempt["checkpoints"] = [results.CheckpointInfo(**each) for each in attempt["checkpoints"]]
    keys["attempts"] = [results.AttemptInfo(**attempt) for attempt in keys["attempts"]]
    keys["events"] = [results.HistoryEvent(**event) for event in keys["events"]]
    keys["steps"] = [results.StepInfo(**step) for step in keys["steps"]]
    keys["failure"] = keys["failure"] and results.FailureInfo(**keys["failure"])
    if plan := keys["plan"]:
        tasks = [results.PlannedTaskInfo(**planned) for planned in plan["tasks"]]
        keys["plan"] = results.PlanInfo(**plan | {"tasks": tasks})
    if pull := keys["pull"]:
        keys["pull"] = results.PullInfo(
            url=pull["url"],
            checks=[results.CheckInfo(**check) for check in pull["checks"]],
            reviews=[results.ReviewInfo(**review) for review in pull["reviews"]],
        )
    return results.TaskHistory(**keys)
