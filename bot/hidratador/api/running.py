"""Carries out `run`: starts the jobs, hears signals, and makes one result of it all."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import reduce
from pathlib import Path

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
)
from hidratador.core.ids import cite
from hidratador.core.spend import Spend, as_dollars
from hidratador.engine.submit import submit
from hidratador.engine.sync import refresh
from hidratador.operations import sessions
from hidratador.operations.queue import queue
from hidratador.reports.remedies import in_one_line
from hidratador.reports.waits import review_wait
from hidratador.runner.claim import AlreadyRun, check_key
from hidratador.runner.confine.environment import without_github
from hidratador.runner.folders import await_removals
from hidratador.runner.git.checkout import Checkout, Home
from hidratador.runner.git.command import branch_of
from hidratador.runner.git.worktree import ignored_files
from hidratador.runner.inspection import one_line
from hidratador.runner.options import Options
from hidratador.runner.pool import Orders, Pool
from hidratador.runner.progress import Progress
from hidratador.runner.request import (
    RunRequest,
    check_launchable,
    check_usage,
    options_from,
    with_policy,
)
from hidratador.runner.runs import Run, action_for, ask_to_look, needs_you
from hidratador.runner.transcript import remove_old_logs
from hidratador.runner.verdicts import Ending
from hidratador.runner.workspace import rescue

__all__ = ["Ending", "Pool", "Progress", "Run", "RunRequest", "carry_out"]

PATIENCE = 10  # seconds after which a second signal no longer waits for the work to be saved
MOST_PLANNED = 50
REFUSALS: dict[Ending | None, tuple[type[Refusal], str]] = {
    Ending.BUDGET: (BudgetExceeded, ""),
    Ending.DAILY_COST: (BudgetExceeded, ""),
    Ending.LEASE_LOST: (LeaseExpired, "session is inactive or expired"),
    Ending.HOLD: (OnHold, ""),
}


def carry_out(backend: Backend, request: RunRequest, watch: Callable[[Pool], None]) -> results.Ran:
    token, engine = backend.token(), backend.engine  # refuses a bad ledger or token at once
    env = without_github(os.environ, token)
    checkout = Checkout.around(Path.cwd(), env, _home(backend))
    with engine.reading():
        refresh(engine, [])
    policy = engine.mirror.policy.run
    request = with_policy(request, policy, checkout.root if checkout else Path.cwd())
    check_usage(request)
    folders = backend.folders()
    options = options_from(request, env, checkout, backend.db, folders, token)
    task = request.task and backend.task_id(request.task)
    orders = Orders(
        task, request.jobs or 1, request.loop, request.interval, request.max_tasks, request.max_cost
    )
    if not backend.applies:
        return _dry_run(backend, orders, options, checkout)
    folders.create()
    check_launchable(options, checkout)
    pool = Pool(orders, options, checkout, backend.open_engine)
    rescued = _clear_up(options, options.with_flags(policy).logs)
    if checkout and (copied := ignored_files(checkout, options.with_flags(policy).copy)):
        more = f" and {len(copied) - MOST_PLANNED} more" if copied[MOST_PLANNED:] else ""
        names = ", ".join(map(one_line, copied[:MOST_PLANNED]))
        pool.news.append(f"The agent gets a copy of {names}{more}.")
    with _signals_interrupt(pool):
        pool.run(lambda: watch(pool))
    await_removals()
    for jobs_engine in pool.engines:
        engine.writes += jobs_engine.writes
        engine.warnings += jobs_engine.warnings
    return _result(backend, pool, request.single, [*_pulls_needing_you(backend, pool), *rescued])


def _pulls_needing_you(backend: Backend, pool: Pool) -> Iterator[results.Ask]:
    """Those that this run handed in and, with --next, any that no agent can help."""
    (mirror := backend.mirror).reload()
    handed_in = {run.task_id for run in pool.runs if run.ending == Ending.DONE}
    for task in mirror.in_review():
        wait = review_wait(task, mirror, backend.shell(comments=False))
        pull = task.standing
        stuck = pull and (pull.checks == "failed" or pull.conflicts) and not pool.orders.task
        if wait.needs_you and (stuck or task.id in handed_in):
            yield results.Ask(task_id=task.id, reason=wait.reason, action=in_one_line(wait.steps))


def _clear_up(options: Options, days: int) -> list[results.Ask]:
    """Removes old logs, and the folders of runs that were killed, once their work is safe."""
    remove_old_logs(options.folders.logs, days)
    saved = filter(None, (rescue(options, folder) for folder in options.folders.abandoned()))
    told = "an earlier run was cut short, and its work is {}"
    return [results.Ask(**ask_to_look(task, told.format(where))) for task, where in saved]


def _result(backend: Backend, pool: Pool, single: bool, more: list[results.Ask]) -> results.Ran:
    ran = _ran(backend, pool.runs, pool.replayed)
    ran.needs_you += more
    if pool.interrupted:
        raise Interrupted(**ran.to_json())
    if isinstance(pool.halt, OnHold | DailyCapReached) and not single:
        ask = results.Ask(task_id=None, reason=pool.halt.message, action=pool.halt.hint)
        ran.needs_you.insert(0, ask)
    elif pool.halt and (single or not isinstance(pool.halt, NotFound)):
        if isinstance(pool.halt, Refusal):
            pool.halt.details |= ran.to_json()
        raise pool.halt
    elif single and not (run := pool.runs[0]).succeeded and run.ending != Ending.MAX_COST:
        kind, words = REFUSALS.get(run.ending, (AdapterError, ""))
        if run.spent and run.ending == Ending.BUDGET:
            words = f"task {run.spent.replace('_', ' ')} exhausted across attempts"
        message = f"task {cite(run.task_id)}: {words or run.reason}"
        raise kind(
            message, action_for(run, backend.mirror, backend.shell(comments=False)), **ran.to_json()
        )
    return ran


def _ran(backend: Backend, runs: list[Run], replayed: bool) -> results.Ran:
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


def _dry_run(
    backend: Backend, orders: Orders, options: Options, checkout: Checkout | None
) -> results.Ran:
    """Lists the first claims' writes, and the tasks that can start now."""
    engine = backend.engine
    try:
        check_key(engine, orders.task, options.key)
    except AlreadyRun as earlier:
        return _ran(backend, [earlier.run], replayed=True)
    most = min(MOST_PLANNED if orders.loop else orders.jobs, orders.max_tasks or MOST_PLANNED)
    ids = [orders.task] if orders.task else [t.id for t in queue(backend.synced(), most).tasks]
    for task in ids[: orders.jobs]:
        submit(engine, task, sessions.claim(options.owner, options.lease, options.key))
    planned = [
        results.PlannedRun(
            task_id=task,
            title=engine.task(task)[1].title,
            agent=options.agent,
            branch=branch_of(task) if checkout else None,
        )
        for task in ids
    ]
    return results.Ran(runs=[], needs_you=[], cost=None, would_run=planned)


def _home(backend: Backend) -> Home | None:
    if (address := backend.address) is None:
        return None
    return Home(address.repo, address.site, backend.token)


@contextmanager
def _signals_interrupt(pool: Pool) -> Iterator[None]:
    heard: list[float] = []

    def hear(number: int, frame: object) -> None:
        heard.append(time.monotonic())
        pool.interrupt()
        if heard[-1] - heard[0] > PATIENCE:
            raise KeyboardInterrupt

    numbers = [signal.SIGINT, signal.SIGTERM]
    numbers += [signal.SIGHUP] if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN else []  # nohup
    if threading.current_thread() is not threading.main_thread():
        numbers = []  # only the main thread hears them
    before = {number: signal.signal(number, hear) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
