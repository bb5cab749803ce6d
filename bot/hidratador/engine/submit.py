"""Carries one command along the path of every change: sync, fold, decide, write, confirm."""

from hidratador.core.command import Command, check_sizes
from hidratador.core.errors import AdapterError, Conflict, LeaseExpired, Refusal, ValidationError
from hidratador.core.fold import session_comment
from hidratador.core.guards import budget_spent, earlier_rivals, reserved
from hidratador.core.next_step import Step, advanced, forecast, next_step, successor
from hidratador.core.records import history, read_notes
from hidratador.core.rules import MOVES, decide
from hidratador.core.state import OPEN, READY, RESERVING
from hidratador.core.task import Task
from hidratador.core.thread import Thread, review_id
from hidratador.core.views import problem
from hidratador.core.writes import Write
from hidratador.engine.compose import postable, session_body
from hidratador.engine.confirm import MOST_DOUBTS, confirm, converge, in_doubt, is_settled, settle
from hidratador.engine.engine import Engine
from hidratador.engine.plan import Plan, new_nonce, record_plan, tidy
from hidratador.engine.reconcile import Reconciler
from hidratador.engine.sync import read, refresh, sync

# Where each verb's rivals may be. Only a new claim must yield to an unanswered one.
_RIVALS = {"start": OPEN, "rescope": OPEN, "checkpoint": RESERVING, "finish": RESERVING}
_MOST_TRIES = 20
_ANSWER_ALLOWANCE = 70


def submit(engine: Engine, task_id: str, command: Command, just_synced: bool = False) -> Task:
    """The task afterwards. A refused command writes nothing, unless it cost its session."""
    check_sizes(command)
    names = {"owner": postable(command.owner), "label": postable(command.label)}
    command = command._replace(nonce=new_nonce(), **names)  # type: ignore[arg-type]
    if not just_synced:
        engine.begin()
    with engine.tracker.transaction(command.session):
        ids = [task_id, command.pull] if command.pull else [task_id]
        if command.verb in _RIVALS and not engine.synced:
            sync(engine, ids, stations=_RIVALS[command.verb])
        refresh(engine, ids)
        engine.check_account()
        _write(engine, task_id, command)
        setback = _setback(engine, engine.task(task_id)[1], command)
        try:
            reconcile_task(engine, task_id)
        except AdapterError as error:  # the record stands, and any poll does the rest
            engine.warnings.append(error.message)
        task = expected(engine, task_id)
    if setback:
        raise setback
    return task


def expected(engine: Engine, task_id: str) -> Task:
    return forecast(engine.task(task_id)[1], engine.mirror).task


def check_format(task: Task) -> None:
    if task.newer_format:
        raise ValidationError(problem(task), "Upgrade Hidratador; nothing was written.")


def reconcile_task(engine: Engine, task_id: str) -> None:
    """Answers a task's intents and puts its labels right."""
    reconciler = Reconciler(engine, _ANSWER_ALLOWANCE)
    reconciler.run([task_id])
    if task_id in reconciler.failures:
        raise reconciler.failures[task_id]
    if task_id in reconciler.deferred:
        raise AdapterError(
            "too many commands on this task await an answer", "hidratador poll --apply"
        )


def _write(engine: Engine, task_id: str, command: Command) -> None:
    doubts, sent = 0, list[Write]()
    for _ in range(_MOST_TRIES):
        thread, task = engine.task(task_id)
        if sent and _stands(engine, task_id, command, sent):  # it may show at any later read
            return
        if doubts >= MOST_DOUBTS:
            raise in_doubt()
        check_format(task)
        if (
            task.active
            and task.active.id == command.session
            and earlier_rivals(task, engine.mirror)
        ):
            return  # its claim lost, and all that is left is to withdraw it
        command = command._replace(actor=engine.account, at=engine.mirror.now)
        ahead = forecast(task, engine.mirror)
        state = decide(ahead.task, command, engine.mirror)
        if ahead.steps:
            reconcile_task(engine, task_id)
        elif not is_settled(engine, task):
            settle(engine, [task_id], task.record_id)
        else:
            step = Step(command, state, next_step(task, engine.mirror).passed)
            write, doubtful = _try(engine, thread, task, step)
            sent.append(write)
            doubts += doubtful
            edited = write.op == "edit_comment" and not doubtful
            if edited or _stands(engine, task_id, command, sent):
                return
            converge(engine, [task_id], lambda: tidy(engine, engine.task(task_id)[1]))
    raise Conflict("the task keeps changing under this command", "Run it again.")


def _try(engine: Engine, thread: Thread, task: Task, step: Step) -> tuple[Write, bool]:
    """Writes a step and reads it back. Also says whether GitHub left its outcome unknown."""
    if task.state.pull and MOVES[step.command.verb].target == READY:
        refresh(engine, [review_id(task.state.pull)])
    checkpoint = step.command.verb == "checkpoint"
    (write,), record, _ = (_checkpoint_plan if checkpoint else record_plan)(
        engine, thread, task, step
    )
    receipt = engine.send(write)
    doubtful = receipt.outcome == "unknown"
    if record:
        confirm(engine, {task.id: (record, receipt)})
    elif doubtful:
        settle(engine, [task.id])
    elif engine.tracker.applies:
        read(engine, [task.id])
    return write, doubtful


def _stands(engine: Engine, task_id: str, command: Command, sent: list[Write]) -> bool:
    return any(
        record.nonce == command.nonce or comment.body in (write.body for write in sent)
        for record, comment in history(engine.task(task_id)[0], engine.trust).valid
    )


def _checkpoint_plan(engine: Engine, thread: Thread, task: Task, step: Step) -> Plan:
    """An edit of the session comment or, if someone deleted it, a new one."""
    command, now = step.command, engine.mirror.now
    after = advanced(task, step, now)
    own = session_comment(history(thread, engine.trust).valid, command.session)
    if own is None:
        record = successor(task, step, engine.account, command.nonce, now)
        return Plan(
            [Write("comment", task.id, session_body(engine, after, record, {}, command))], record
        )
    record = own.record._replace(state=own.record.state._replace(session=step.state.session))
    body = session_body(engine, after, record, read_notes(own.comment.body), command)
    return Plan([Write("edit_comment", task.id, body, comment=own.comment.id)])


def _setback(engine: Engine, task: Task, command: Command) -> Refusal | None:
    """Why a command that was written must be refused all the same."""
    hint = f"Stop work, and see where the task stands: hidratador task-show {task.id}"
    if command.verb not in (*_RIVALS, "release", "fail"):
        return None
    if rivals := earlier_rivals(task, engine.mirror):
        return reserved(rivals)
    if command.verb == "start":
        after = forecast(task, engine.mirror).task
        own = (session for session in after.sessions if session.id.endswith(command.nonce))
        status = next((session.status for session in own), "withdrawn")
        if status == "withdrawn":
            return Conflict("an earlier claim won this task or its scope", hint)
        moved = Conflict(f"task is {after.status}: it was moved just as it was claimed", hint)
        return None if status in ("active", "expired") else moved
    if command.verb != "checkpoint":
        return None
    causes = [step.command.category for step in forecast(task, engine.mirror).steps]
    if "budget" in causes:
        return budget_spent(task)
    if "no_progress" in causes:
        return Conflict("no progress: three checkpoints in a row had the same evidence", hint)
    active = task.active and task.active.id == command.session
    return None if active else LeaseExpired("session is inactive or expired", hint)
