"""What an idle `watch` costs, and the page and `dag` on a large board. Prints Markdown tables.

Usage: uv run --group browser python benchmarks/watch.py [idle] [page]

The watcher is a real process with no pause to speak of, and the fake's clock moves 15 s at each
cycle. Its memory is read from /proc, so `idle` needs Linux. CYCLES and SIZES choose the sizes.
"""

import os
import re
import signal
import statistics
import sys
import threading
import time
from collections import Counter
from pathlib import Path

from bench import header, row, run, scratch_world, seed_github, seed_local
from support.browsing import chromium
from support.serving import Dashboard
from support.world import result_of

CYCLES = int(os.environ.get("CYCLES", "10000"))
SIZES = [int(size) for size in os.environ.get("SIZES", "1000,10000,100000").split(",")]
WATCHED_TASKS, INTERVAL = 100, 15
TYPE_AND_LAY_OUT = """field => {
    const began = performance.now();
    field.value = "cache";
    field.dispatchEvent(new Event("input"));
    document.body.offsetHeight;
    return performance.now() - began;
}"""


def idle(world):
    seed_github(world, WATCHED_TASKS, comments=3)
    me, github, tally, done = world.machine(), world.github, Counter(), threading.Event()
    me.apply("poll")
    world.later(120)
    marks = {max(1, CYCLES * share // 100) for share in (1, 10, 50, 100)}
    header("Idle cycles", "Requests", "Hourly reads", "Their points", "Other points", "Memory, MB")

    def cycle_begins(_):
        """Counts the cycle that has just ended. The first is not idle: it reads the policy."""
        last, github.log = github.log[:-1], github.log[-1:]
        full = any(request.is_graphql for request in last)
        tally["begun"] += 1
        if (cycles := tally["begun"] - 2) > 0:
            points = sum(request.points for request in last)
            tally.update(
                {"requests": len(last), "full": full, "theirs" if full else "other": points}
            )
        if cycles in marks:
            status = Path(f"/proc/{watcher.pid}/status").read_text()
            megabytes = int(re.search(r"VmRSS:\s*(\d+)", status)[1]) / 1024
            counts = (tally[name] for name in ("requests", "full", "theirs", "other"))
            row(cycles, *counts, f"{megabytes:.1f}")
        if cycles == CYCLES:
            done.set()
        world.later(INTERVAL)

    github.on(lambda request: request.path.endswith("/issues"), cycle_begins, times=None)
    watcher = me.spawn("watch", "--apply", "--interval", 0.0001)
    while not done.wait(1):
        assert watcher.poll() is None, result_of(watcher)
    watcher.send_signal(signal.SIGINT)
    result = result_of(watcher)
    assert result["failed_cycles"] == result["writes_made"] == 0, result


def page(world, size):
    """Milliseconds, but for the last two."""
    me, found = world.local(), {}
    tasks, path = seed_local(me, size), me.home / "board.html"

    def measure(name, job):
        found[name] = round(1000 * statistics.median(job() for _ in range(3)))

    measure("`dag --mermaid`", lambda: run(me, "dag", "--mermaid")[0])
    measure("`dashboard --export`", lambda: run(me, "dashboard", "--export", path)[0])
    served = Dashboard(me)
    found["`/api/tasks`, the first request"] = round(1000 * seconds(served.ask, "/api/tasks"))
    after_feed = peak_megabytes(served.process)
    measure("A task's view", lambda: seconds(served.ask, f"/api/task?task={tasks[9]}"))
    found["The page, the first request"] = round(1000 * seconds(served.ask, "/"))

    def after_a_change():
        me("triage", tasks[2])
        del tasks[:10]
        return seconds(served.ask, "/api/board")

    measure("The page's refresh, after a change", after_a_change)
    known = f"/api/board?known={served.json('/api/board')['version']}"
    measure("The page's refresh, nothing changed", lambda: seconds(served.ask, known))
    with chromium() as browser:
        tab = browser.new_page()
        measure("Loading the page in Chromium", lambda: seconds(tab.goto, served.url))
        field = tab.locator("#filter")
        measure("A keystroke in the filter", lambda: field.evaluate(TYPE_AND_LAY_OUT) / 1000)
    found["Peak MB, after the feed"] = after_feed
    return found | {"Peak MB, after the page": peak_megabytes(served.process)}


def peak_megabytes(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) // 1024


def pages():
    columns = {}
    for size in SIZES:
        with scratch_world() as world:
            columns[f"{size:,} tasks"] = page(world, size)
    header("Milliseconds", *columns)
    for name in next(iter(columns.values())):
        row(name, *(column[name] for column in columns.values()))


def seconds(job, argument):
    began = time.perf_counter()
    job(argument)
    return time.perf_counter() - began


if __name__ == "__main__":
    parts = sys.argv[1:] or ("idle", "page")
    if "idle" in parts:
        with scratch_world() as world:
            idle(world)
    if "page" in parts:
        pages()
