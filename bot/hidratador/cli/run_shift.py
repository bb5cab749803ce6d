"""Carries out `run`: starts the jobs, hears signals, and makes one result of it all."""

import os
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hidratador.cli import run_view
from hidratador.cli.context import Context
from hidratador.cli.frame import Result
from hidratador.cli.output import Interrupted
from hidratador.cli.run_usage import Flags, check_launchable, check_usage, options_from
from hidratador.core.errors import (
    AdapterError,
    BudgetExceeded,
    LeaseExpired,
    NotFound,
    OnHold,
    Refusal,
)
from hidratador.core.ids import cite
from hidratador.core.state import REVIEW
from hidratador.operations import sessions
from hidratador.operations.queue import queue
from hidratador.runner.claim import AlreadyRun, check_key
from hidratador.runner.confine.environment import without_github
from hidratador.runner.git.checkout import Checkout, Home
from hidratador.runner.git.command import branch_of
from hidratador.runner.options import Options
from hidratador.runner.pool import Orders, Pool
from hidratador.runner.runs import Run, action_for, needs_you

PATIENCE = 10  # seconds after which a second signal no longer waits for the work to be saved
MOST_PLANNED = 50
REFUSALS: dict[str, tuple[type[Refusal], str]] = {
    "budget": (BudgetExceeded, "task token budget exhausted across attempts"),
    "lease_lost": (LeaseExpired, "session is inactive or expired"),
    "hold": (OnHold, ""),
}


def carry_out(context: Context, flags: Flags) -> Result:
    check_usage(flags)
    home = _home(context)
    env = without_github(os.environ, home.token() if home else "")
    options = options_from(flags, env, context.default_lease)
    checkout = Checkout.around(Path.cwd(), env, home)
    orders = Orders(flags.task and context.task_id(flags.task), flags.jobs, flags.loop)
    if not context.applies:
        return _dry_run(context, orders, options, checkout)
    check_launchable(options)
    main_board = context.board  # refuses a bad ledger or token before any job starts
    context.show = run_view.show
    pool = Pool(orders, options, checkout, context.open_board)
    with _signals_interrupt(pool), run_view.watching(pool, context) as watch:
        pool.run(watch)
    for board in pool.engines:
        main_board.writes += board.writes
        main_board.warnings += board.warnings
    return _result(pool, flags.single)


def _result(pool: Pool, single: bool) -> Result:
    keys = _keys(pool.runs, pool.replayed)
    if pool.interrupted:
        raise Interrupted(**keys)
    if isinstance(pool.halt, OnHold) and not single:
        ask = {"task_id": None, "reason": pool.halt.message, "action": pool.halt.hint}
        keys["needs_you"].insert(0, ask)
    elif pool.halt and (single or not isinstance(pool.halt, NotFound)):
        if isinstance(pool.halt, Refusal):
            pool.halt.details |= keys
        raise pool.halt
    elif single and (run := pool.runs[0]).status != REVIEW:
        kind, words = REFUSALS.get(run.verdict, (AdapterError, ""))
        raise kind(f"task {cite(run.task_id)}: {words or run.reason}", action_for(run), **keys)
    return keys


def _keys(runs: list[Run], replayed: bool) -> Result:
    keys: Result = {"runs": [run.view() for run in runs], "needs_you": needs_you(runs)}
    return keys | {"replayed": True} if replayed else keys


def _dry_run(
    context: Context, orders: Orders, options: Options, checkout: Checkout | None
) -> Result:
    """Lists the first claims' writes, and the tasks that can start now."""
    board = context.board
    try:
        check_key(board, orders.task, options.key)
    except AlreadyRun as earlier:
        return _keys([earlier.run], replayed=True)
    most = MOST_PLANNED if orders.loop else orders.jobs
    ids = [orders.task] if orders.task else [t.id for t in queue(context.synced(), most).tasks]
    for task in ids[: orders.jobs]:
        sessions.start(board, task, options.owner, options.lease, options.key)
    planned = [
        {"task_id": task, "title": board.task(task)[1].title, "agent": options.agent}
        | {"branch": branch_of(task) if checkout else None}
        for task in ids
    ]
    return _keys([], replayed=False) | {"would_run": planned}


def _home(context: Context) -> Home | None:
    if (address := context.address) is None:
        return None
    from hidratador.trackers.github.settings import find_token, load

    scheme, _, rest = address.api.partition("://")
    site = f"{scheme}://{rest.partition('/')[0].removeprefix('api.')}"
    return Home(address.repo, site, lambda: find_token(load(), address))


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
    before = {number: signal.signal(number, hear) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
