"""Carries one command along the path of every change: sync, fold, decide, write, confirm."""

from hidratador.core.command import Command
from hidratador.core.errors import AdapterError, Conflict, LeaseExpired, Refusal, ValidationError
from hidratador.core.guards import budget_spent, earlier_rivals, reserved
from hidratador.core.next_step import Step, forecast, next_step
from hidratador.core.plan_rules import meant
from hidratador.core.records import history
from hidratador.core.rules import Verb, check_sizes, decide, move_of
from hidratador.core.task import Task
from hidratador.core.thread import Thread
from hidratador.core.views import problem
from hidratador.core.writes import Write
from hidratador.engine.compose import postable
from hidratador.engine.engine import Engine
from hidratador.engine.merge_queue import leave_queue_or_warn
from hidratador.engine.plan import Plan, cleanup_writes, new_nonce, plan, step_plan
from hidratador.engine.reconcile import reconcile_task
from hidratador.engine.sync import refresh, sync
from hidratador.trackers.protocol import WriteRefused, WriteResult

_MAX_TRIES = 20


def submit(engine: Engine, task_id: str, command: Command) -> Task:
    """The task afterwards. A refused command writes nothing, unless it cost its session."""
    check_sizes(command)
    command = command._replace(
        nonce=new_nonce(), owner=postable(command.owner), label=postable(command.label)
    )
    with engine.writing(command.session):
        read_for(engine, task_id, command)
        engine.check_account()
        writer = _CommandWriter(engine, command)
        writer.carry_out(task_id)
        task = expected(engine, task_id)
        if task.state.pull:
            leave_queue_or_warn(engine, [task_id])
    if writer.late_refusal:  # outside the transaction, which would take the record back
        raise writer.late_refusal
    return task


def expected(engine: Engine, task_id: str) -> Task:
    return forecast(engine.task(task_id)[1], engine.mirror).task


def check_format(task: Task) -> None:
    if task.newer_format:
        raise ValidationError(problem(task), "Upgrade Hidratador; nothing was written.")


def read_for(engine: Engine, task_id: str, command: Command) -> None:
    """Reads what a command rests on, unless this operation just has."""
    move, ids = move_of(command.verb), [task_id, command.pull] if command.pull else [task_id]
    if not engine.synced.issuperset(move.rivals):
        sync(engine, ids, stations=move.rivals)
    refresh(engine, ids)


class _CommandWriter:
    """Plans a command for the write loop: after what the task is owed, and again if it loses."""

    def __init__(self, engine: Engine, command: Command) -> None:
        self._engine, self._command, self._move = engine, command, move_of(command.verb)
        self._earlier_writes = len(engine.writes)
        self._planned: list[Write] = []
        self._answers_first = True
        self._landed = False
        self.late_refusal: Refusal | None = None

    def carry_out(self, task_id: str) -> None:
        try:
            reconcile_task(self._engine, task_id, self._plan)
        except AdapterError as error:
            # A locked issue takes no answers, and can still be held.
            locked = isinstance(error, WriteRefused) and self._move.holds is not None
            if not self._landed and not (locked and self._answers_first and not self._planned):
                raise
            if error.message not in self._engine.warnings:
                self._engine.warnings.append(error.message)  # any poll does the rest
            if not self._landed:
                self._answers_first = False
                self.carry_out(task_id)

    def _plan(self, engine: Engine, thread: Thread, task: Task) -> Plan:
        if not self._landed:
            if not self._is_written(thread) and (planned := self._next_try(thread, task)).writes:
                return planned
            self._landed, self.late_refusal = True, _late_refusal(engine, task, self._command)
        if lost := self._lost(task):
            return Plan(lost, read_back=True)
        return plan(engine, thread, task)

    def _lost(self, task: Task) -> list[Write]:
        """Clears away the command's own records that did not count."""
        cleared = [write for write, sent in self._writes() if sent.outcome != "unknown"]
        own = cleanup_writes(self._engine, task, self._command.nonce)
        return [write for write in own if write not in cleared]

    def _next_try(self, thread: Thread, task: Task) -> Plan:
        """It has no writes if the command has nothing left to do."""
        engine, mirror, tries = self._engine, self._engine.mirror, len(self._sent())
        if lost := self._lost(task):
            return Plan(lost, read_back=True)
        if tries >= _MAX_TRIES:
            raise Conflict("the task keeps changing under this command", "Run it again.")
        check_format(task)
        command = self._command._replace(actor=engine.account, at=mirror.now)
        if task.active and task.active.id == command.session and earlier_rivals(task, mirror):
            return Plan([])  # its claim lost, and all that is left is to withdraw it
        ahead = forecast(task, mirror)
        command = meant(ahead.task, command)
        state = decide(ahead.task, command, mirror)
        if ahead.steps and self._answers_first:
            return plan(engine, thread, task)
        step = Step(command, state, next_step(task, mirror).passed)
        planned = step_plan(engine, thread, task, step)
        self._planned += planned.writes
        return planned

    def _writes(self) -> list[tuple[Write, WriteResult]]:
        return self._engine.writes[self._earlier_writes :]

    def _sent(self) -> list[tuple[Write, WriteResult]]:
        """The writes that were the command's own."""
        return [pair for pair in self._writes() if pair[0] in self._planned]

    def _is_written(self, thread: Thread) -> bool:
        """A record may show at any later read. An edit that GitHub took need not show."""
        sent = self._sent()
        if any(write.comment and result.outcome != "unknown" for write, result in sent):
            return True
        bodies = [write.body for write, _ in sent]
        return bool(sent) and any(
            record.nonce == self._command.nonce or comment.body in bodies
            for record, comment in history(thread, self._engine.trust).valid
        )


def _late_refusal(engine: Engine, task: Task, command: Command) -> Refusal | None:
    """Why a command that was written must be refused all the same."""
    hint = f"Stop work, and see where the task stands: hidratador task-show {task.id}"
    if not (command.session or move_of(command.verb).rivals):
        return None
    if rivals := earlier_rivals(task, engine.mirror):
        return reserved(rivals)
    if command.verb == Verb.START:
        after = forecast(task, engine.mirror).task
        own = (session for session in after.sessions if session.id.endswith(command.nonce))
        status = next((session.status for session in own), "withdrawn")
        if status == "withdrawn":
            return Conflict("an earlier claim won this task or its scope", hint)
        moved = Conflict(f"task is {after.status}: it was moved just as it was claimed", hint)
        return None if status in ("active", "expired") else moved
    if command.verb != Verb.CHECKPOINT:
        return None
    causes = [step.command.category for step in forecast(task, engine.mirror).steps]
    if "budget" in causes:
        return budget_spent(task, engine.mirror.policy)
    if "no_progress" in causes:
        return Conflict("no progress: three checkpoints in a row had the same evidence", hint)
    active = task.active and task.active.id == command.session
    return None if active else LeaseExpired("session is inactive or expired", hint)
