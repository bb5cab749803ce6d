"""`run` for a person: what each job is doing now, then what needs them."""

import math
import shlex
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from rich.console import Console, Group
from rich.live import Live
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from hidratador import clock
from hidratador.api.running import AttemptResult, Ending, Pool, Progress
from hidratador.cli.frame import Invocation
from hidratador.cli.views import terminal
from hidratador.cli.views.terminal import COLOURS, QUIET, text
from hidratador.core.codec import JSON
from hidratador.core.ids import cite
from hidratador.core.spend import as_dollars, written
from hidratador.core.state import BLOCKED, REVIEW
from hidratador.text.logs import plain_log
from hidratador.text.words import counted

LAST_LINES = 12
MOST_REVIEWS = 3  # more than these share one line


@contextmanager
def watching(invocation: Invocation) -> Iterator[Callable[[Pool], None]]:
    """Live on a terminal. Elsewhere it logs a line for each event, free of anybody's text."""
    live = Live(auto_refresh=False, transient=True) if invocation.on_terminal else None
    spinner = Spinner("dots", style="cyan")

    def watch(pool: Pool) -> None:
        invocation.end_progress()
        invocation.show = show
        with suppress(OSError):  # a terminal that has gone must not stop the work being saved
            while pool.events:
                event = pool.events.popleft()
                if not live:
                    print(time.strftime("%H:%M:%S"), _log_line(event), file=sys.stderr, flush=True)
                elif not isinstance(event, Progress):
                    live.console.print(
                        _with_output(event) if isinstance(event, AttemptResult) else text(event)
                    )
            if live:
                live.start()
                live.update(_jobs(pool, spinner), refresh=True)

    try:
        yield watch
    finally:
        if live:
            with suppress(OSError):
                live.stop()


def _jobs(pool: Pool, spinner: Spinner) -> Table:
    rows = Table.grid(padding=(0, 1), expand=True)
    rows.add_column(width=1)
    rows.add_column(ratio=1, no_wrap=True)
    rows.add_column(justify="right", no_wrap=True, style=QUIET)
    for job in list(pool.active):
        spend = _spend(
            job.spend.tokens, as_dollars(job.spend.micro_dollars), clock.now() - job.began
        )
        rows.add_row(spinner, _named(job.task_id, job.title), spend)
        rows.add_row("", text(_last_line(job.activity), QUIET))
    if pool.interrupted:
        rows.add_row("", text("Stopping, and saving the work…", "yellow"))
    elif not rows.rows:
        wait = pool.pacing.resume_at - clock.now()
        if wait <= 0:
            doing = "Looking for a task"
        else:
            doing = "Paused" if wait == math.inf else f"Trying again in {_minutes(wait)}"
        rows.add_row(spinner, text(doing, QUIET))
    return rows


def show(result: JSON) -> None:
    console, runs, asks = Console(), result.get("runs", []), result.get("needs_you", [])
    if result.get("replayed"):
        console.print(text("This key has had its attempt; nothing was launched.", QUIET))
        console.print(_ended(AttemptResult(**runs[0], ending=None)))
    if len(runs) > 1:
        tokens = sum(run["diagnostics"].get("tokens") or 0 for run in runs)
        cost = "" if result["cost"] is None else f", {written(result['cost'])}"
        done = sum(run["status"] == REVIEW for run in runs)
        spent = counted(tokens, "token") + cost
        console.print(text(f"\n{done} of {len(runs)} attempts reached review; {spent}."))
    elif result["ok"] and not runs:
        console.print("No task can start now; `hidratador next` says why.", highlight=False)
    if asks:
        console.print(text("\nNeeds you", "bold"), _asks(asks, runs))
    if warnings := result.get("warnings"):
        console.print(text("\n".join(warnings), "yellow"))
    if result.get("kind") == "interrupted":
        console.print(text("\nInterrupted.", "yellow"))
    elif not result["ok"] and not any(ask["action"] == result["hint"] for ask in asks):
        terminal.show({key: result[key] for key in ("ok", "command", "kind", "error", "hint")})


def show_sandbox(result: JSON) -> None:
    shown = {key: value for key, value in result.items() if key not in ("spec", "argv", "writes")}
    terminal.show(shown | result["spec"] | {"argv": shlex.join(result["argv"])})


def _asks(asks: list[JSON], runs: list[JSON]) -> Table:
    pulls = {run["task_id"]: run["pull_request"] for run in runs}
    plain = [
        ask
        for ask in asks
        if pulls.get(ask["task_id"]) and ask["reason"].endswith("ready for review")
    ]
    gathered = (
        {ask["reason"]: pulls[ask["task_id"]] for ask in plain} if plain[MOST_REVIEWS:] else {}
    )
    rows = Table.grid(padding=(0, 0, 0, 2), pad_edge=True)
    rows.add_column(style="bold", no_wrap=True)
    rows.add_column(overflow="fold")
    for ask in asks:
        if ask["reason"] not in gathered:
            reason = ask["reason"][0].upper() + ask["reason"][1:]
            words = Group(text(reason), text(ask["action"], "cyan"))
            rows.add_row(text(cite(ask["task_id"] or "")), words)
    if gathered:
        names = ", ".join(map(cite, sorted(gathered.values(), key=int)))
        rows.add_row("", text(f"Review the pull requests {names}.", "cyan"))
    return rows


def _with_output(run: AttemptResult) -> Group:
    """A failed attempt shows its last lines, whether or not logs are kept."""
    last = [line[:300] for line in run.last_lines.splitlines()[-LAST_LINES:]]
    warnings = (text(f"  {warning}", "yellow") for warning in run.warnings)
    return Group(_ended(run), *(text(f"  │ {line}", QUIET) for line in last), *warnings)


def _ended(run: AttemptResult) -> Text:
    facts, colour = run.diagnostics, COLOURS.get(run.status, "")
    where = f"pull request #{run.pull_request}" if run.pull_request else facts.get("branch")
    delivered = (
        run.status == REVIEW and run.ending in (Ending.DONE, None) and not run.changed_nothing
    )
    outcome = where if delivered else run.ending and run.meaning
    planned = run.ending == Ending.PLAN and run.succeeded
    mark = "✓" if delivered or planned else "✗" if run.status == BLOCKED else "·"
    notes = [outcome, _spend(facts.get("tokens"), facts.get("cost"), facts.get("seconds") or 0)]
    return Text("  ").join(
        [
            text(f"{mark} ", colour) + _named(run.task_id, run.title[:60]),
            text(run.status, colour),
            text(" · ".join(filter(None, notes)), QUIET),
        ]
    )


def _log_line(event: Progress | AttemptResult | str) -> str:
    if isinstance(event, AttemptResult):
        return f"{cite(event.task_id)} is {event.status}: {event.meaning}"
    return f"{cite(event.task_id)} started" if isinstance(event, Progress) else event


def _named(task: str, title: str) -> Text:
    return Text(" ").join([text(cite(task), "bold"), text(" ".join(title.split()))])


def _spend(tokens: int | None, cost: float | None, seconds: float) -> str:
    known = [counted(tokens, "token")] if tokens is not None else []
    return " · ".join([*known, *([] if cost is None else [written(cost)]), _minutes(seconds)])


def _minutes(seconds: float) -> str:
    return f"{int(seconds) // 60}:{int(seconds) % 60:02}"


def _last_line(activity: str) -> str:
    lines = plain_log(activity).strip().splitlines()
    return lines[-1] if lines else ""
