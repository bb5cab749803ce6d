"""The foreground poll loop."""

import math
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from hidratador.cli.context import LOCAL_BOARD, Context
from hidratador.cli.frame import Result, command
from hidratador.cli.output import Interrupted, issue_key

if TYPE_CHECKING:
    from hidratador.operations.watch import Watcher

Report = Callable[[float], None]  # is called after each cycle, with the seconds until the next


def interval_option(default: float) -> Callable[[Any], Any]:
    def a_number(ctx: click.Context, parameter: click.Parameter, seconds: float) -> float:
        if math.isnan(seconds):
            raise click.BadParameter("it is not a number.")
        return seconds

    return click.option(
        "--interval",
        type=click.FloatRange(0, 86_400, min_open=True),
        callback=a_number,
        default=default,
        show_default=True,
        metavar="SECONDS",
        help="The pause between two looks at the board.",
    )


@command("watch", writes=True)
@interval_option(15)
def watch(context: Context, interval: float) -> Result:
    """Poll until Ctrl-C. Without --apply it only observes."""
    from hidratador.operations.watch import Watcher, only_watcher

    with only_watcher(context.mirror):
        watcher = Watcher(context.board, interval, steers=context.apply)
        try:
            pause = watcher.cycle()
            context.end_progress()
            with _reporting(context, watcher) as report:
                while True:
                    report(pause)
                    watcher.engine.tracker.wait(pause)
                    pause = watcher.cycle()
        except KeyboardInterrupt:
            context.show = _farewell
            raise Interrupted(**_summary(context, watcher)) from None


def troubles(watcher: "Watcher") -> Report:
    """Says on standard error when cycles begin to fail, and when they work again."""
    last = ""

    def report(pause: float) -> None:
        nonlocal last
        trouble = watcher.trouble
        message = trouble.message if trouble else ""
        if message != last:
            failed = f"Cannot sync: {message}. Trying again in {pause:.0f} s."
            say(failed if trouble else "In step with the board again.")
        last = message

    return report


def say(line: str) -> None:
    printable = "".join(character if character.isprintable() else " " for character in line)
    print(printable, file=sys.stderr, flush=True)


@contextmanager
def _reporting(context: Context, watcher: "Watcher") -> Iterator[Report]:
    name = context.mirror.repo or f"the {LOCAL_BOARD} board"
    if context.on_terminal:
        from hidratador.cli.watch_view import WatchView

        view = WatchView(name, watcher)
        with view.live():
            yield view.update
        return
    tell_trouble, autonomy = troubles(watcher), ""

    def report(pause: float) -> None:
        nonlocal autonomy
        if autonomy != (autonomy := watcher.autonomy):
            say(f"Watching {name} every {watcher.interval:g} s; autonomy: {autonomy}.")
        tell_trouble(pause)

    yield report


def _summary(context: Context, watcher: "Watcher") -> Result:
    problems = watcher.polled.problems.items()
    return {
        "autonomy": watcher.autonomy,
        "applied": watcher.steers,
        "cycles": watcher.cycles,
        "failed_cycles": watcher.failed_cycles,
        "last_error": watcher.trouble and watcher.trouble.message,
        "requests": watcher.engine.tracker.requests,
        "writes_made": watcher.writes,
        "tasks_by_status": context.mirror.counts(),
        "problems": [{"issue": issue_key(id_, context), "error": text} for id_, text in problems],
        "deferred": watcher.polled.deferred,
    }


def _farewell(result: Result) -> None:
    facts = f"cycles {result['cycles']:,}, writes {result['writes_made']:,}"
    print(f"\rStopped watching ({result['autonomy']}): {facts}.")
