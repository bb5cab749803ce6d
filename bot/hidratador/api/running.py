"""Carries out `run`: starts the jobs, handles signals, and makes one result of it all."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from pathlib import Path

from hidratador import clock
from hidratador.api import results
from hidratador.api.backend import Backend
from hidratador.core.errors import (
    AdapterError,
    BudgetExceeded,
    DailyCapReached,
    Interrupted,
    LeaseExpired,
    NotFound,
    OnHold,
    Refusal,
    ValidationError,
)
from hidratador.core.ids import cite
from hidratador.core.policy import POLICY_PATH, RunPolicy
from hidratador.core.spend import Spend, as_dollars
from hidratador.engine.submit import submit
from hidratador.engine.sync import refresh
from hidratador.operations.queue import queue
from hidratador.reports.waits import asks
from hidratador.runner.agents.credentials import without_github
from hidratador.runner.bases import paused_tasks
from hidratador.runner.claim import AlreadyRun, check_key, claim_command
from hidratador.runner.context import Context, check_launchable, open_context, with_policy
from hidratador.runner.endings import Ending
from hidratador.runner.needs_you import action_for, ask_to_look, needs_you
from hidratador.runner.options import Options
from hidratador.runner.pool import Pool
from hidratador.runner.progress import Progress
from hidratador.runner.result import AttemptResult
from hidratador.runner.transcript import remove_old_logs
from hidratador.runner.verification.standalone import checkout_run_policy
from hidratador.runner.workspace.checkout import BoardRepository, Checkout
from hidratador.runner.workspace.folders import await_removals
from hidratador.runner.workspace.git import GitError, branch_of
from hidratador.runner.workspace.ignored import ignored_files
from hidratador.runner.workspace.inspection import first_few, one_line
from hidratador.runner.workspace.workspace import rescue_abandoned

__all__ = ["AttemptResult", "Ending", "Pool", "Progress", "run"]

SECOND_SIGNAL_AFTER = 10  # seconds; from then on it does not wait for the work to be saved
MOST_PLANNED = 50
REFUSALS: dict[Ending | None, tuple[type[Refusal], str]] = {
    Ending.BUDGET: (BudgetExceeded, ""),
    Ending.DAILY_COST: (BudgetExceeded, ""),
    Ending.LEASE_LOST: (LeaseExpired, "session is inactive or expired"),
    Ending.HOLD: (OnHold, ""),
}


def run(backend: Backend, options: Options) -> results.Ran:
    context = _open(backend, options)
    if not backend.applies:
        return _dry_run(backend, context)
    context.folders.create()
    check_launchable(context)
    if (checkout := context.checkout) and not checkout.has_identity:
        account = backend.engine.account
        if email := backend.engine.tracker.commit_address(account):
            checkout.adopt_identity(account, email)
    pool, policy = Pool(context, backend.open_engine), context.run_policy(backend.mirror.policy)
    rescued = _clear_up(context, policy.logs)
    if context.checkout and (copied := ignored_files(context.checkout, policy.copy)):
        names = ", ".join(map(one_line, first_few(copied, MOST_PLANNED)))
        pool.events.append(f"The agent gets a copy of {names}.")
    with _signals_interrupt(pool):
        pool.run()
    await_removals()
    for jobs_engine in pool.engines:
        backend.engine.writes += jobs_engine.writes
        backend.engine.warnings += jobs_engine.warnings
    return _result(backend, pool, rescued)


def _open(backend: Backend, options: Options) -> Context:
    token, engine = backend.token(), backend.engine  # refuses a bad ledger or token at once
    env, address = without_github(os.environ, token), backend.address
    repository = BoardRepository(address.repo, address.site, backend.token) if address else None
    checkout = Checkout.around(Path.cwd(), env, repository)
    with engine.reading():
        refresh(engine, [])
    top = checkout.root if checkout else Path.cwd()
    checkout_run = _checkout_run(backend, checkout) if checkout else None
    options = with_policy(options, checkout_run or engine.mirror.policy.run, top)
    options = options._replace(
        task=None if options.task is None else backend.task_id(options.task),
        lease=options.lease or backend.settings.lease,
    )
    context = open_context(options, env, checkout, backend.folders(), token)
    return context._replace(checkout_run=checkout_run)


def _checkout_run(backend: Backend, checkout: Checkout) -> RunPolicy | None:
    """The checkout's [run], if the board is the local one and has no policy of its own."""
    config = backend.engine.config
    if backend.address or (config and os.path.lexists(config.policy_path)):
        return None
    if not os.path.lexists(checkout.root / POLICY_PATH):
        try:
            checkout.default_branch()
        except (ValidationError, GitError):  # so there is no branch to read one from either
            return None
    return checkout_run_policy(checkout)


def _clear_up(context: Context, log_days: int) -> list[results.Ask]:
    """Removes old logs, and the folders of runs that were killed, once their work is safe."""
    remove_old_logs(context.folders.logs, log_days)
    rescued = rescue_abandoned(context.folders, context.confinement.host.env, context.secrets)
    reason = "an earlier run was cut short, and its work is {}"
    return [results.Ask(**ask_to_look(task, reason.format(where))) for task, where in rescued]


def _result(backend: Backend, pool: Pool, more: list[results.Ask]) -> results.Ran:
    backend.mirror.reload()
    ran, single = _ran(backend, pool.results, pool.replayed), pool.options.is_single
    ran.needs_you = [*_with_the_boards(backend, ran.needs_you, pool.options.task), *more]
    if pool.interrupted:
        raise Interrupted(**ran.to_json())
    if pool.halt and (single or not isinstance(pool.halt, NotFound | OnHold | DailyCapReached)):
        if isinstance(pool.halt, Refusal):
            pool.halt.details |= ran.to_json()
        raise pool.halt
    if single and not (run := pool.results[0]).succeeded and run.ending != Ending.MAX_COST:
        kind, words = REFUSALS.get(run.ending, (AdapterError, ""))
        if run.spent_budget and run.ending == Ending.BUDGET:
            words = f"task {run.spent_budget.replace('_', ' ')} exhausted across attempts"
        message = f"task {cite(run.task_id)}: {words or run.reason}"
        raise kind(
            message, action_for(run, backend.mirror, backend.shell(comments=False)), **ran.to_json()
        )
    return ran


def _with_the_boards(backend: Backend, own: list[results.Ask], task: object) -> list[results.Ask]:
    """Adds all else that needs a person or, if one `task` was run, what that one needs."""
    with backend.mirror.ledger.snapshot():
        every = asks(backend.mirror, backend.shell(comments=False))
    said = {ask.task_id for ask in own if ask.task_id}
    wanted = (ask for ask in every if ask["task_id"] not in said and task in (None, ask["task_id"]))
    others = [results.Ask(**ask) for ask in wanted]
    whole_board = [ask for ask in others if ask.task_id is None]
    return [*whole_board, *own, *others[len(whole_board) :]]


def _ran(backend: Backend, runs: list[AttemptResult], replayed: bool) -> results.Ran:
    keys = results.RunInfo.__annotations__
    ran = results.Ran(
        runs=[
            results.RunInfo(**{key: results.plain(getattr(run, key)) for key in keys})
            for run in runs
        ],
        needs_you=[
            results.Ask(**ask)
            for ask in needs_you(runs, backend.mirror, backend.shell(comments=False))
        ],
        cost=as_dollars(reduce(Spend.plus, (run.spend for run in runs), Spend()).micro_dollars),
    )
    if replayed:
        ran.replayed = True
    return ran


def _dry_run(backend: Backend, context: Context) -> results.Ran:
    """Lists the first claims' writes, and the tasks that can start now."""
    engine, options = backend.engine, context.options
    named, jobs = None if options.task is None else str(options.task), options.jobs or 1
    try:
        check_key(engine, named, options.idempotency_key)
    except AlreadyRun as earlier:
        return _ran(backend, [earlier.result], replayed=True)
    most = min(MOST_PLANNED if options.loops else jobs, options.max_tasks or MOST_PLANNED)
    if named:
        ids = [named]
    else:
        mirror = backend.synced()
        ids = [task.id for task in queue(mirror, most, paused_tasks(mirror, context)).tasks]
    for task in ids[:jobs]:
        submit(engine, task, claim_command(context))
    planned = [
        results.PlannedRun(
            task_id=task,
            title=engine.task(task)[1].title,
            agent=context.worker.adapter.name,
            branch=branch_of(task) if context.checkout else None,
        )
        for task in ids
    ]
    return results.Ran(runs=[], needs_you=[], cost=None, would_run=planned)


@contextmanager
def _signals_interrupt(pool: Pool) -> Iterator[None]:
    received: list[float] = []

    def interrupt(number: int, frame: object) -> None:
        received.append(clock.now())
        pool.interrupt()
        if received[-1] - received[0] > SECOND_SIGNAL_AFTER:
            raise KeyboardInterrupt

    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as it is under nohup
        numbers.append(signal.SIGHUP)
    if threading.current_thread() is not threading.main_thread():
        numbers = []  # only the main thread gets them
    before = {number: signal.signal(number, interrupt) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
