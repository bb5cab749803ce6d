"""What an idle `watch` costs, and the page and `dag` on a large board. Prints Markdown tables.

Usage: uv run --group browser python benchmarks/watch.py [idle] [page]

The watcher is a real process with no pause to speak of, and the fake's clock moves 15 s at each
cycle. Its memory is read from /proc, so `idle` needs Linux. CYCLES and TASKS choose the sizes.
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
TASKS = int(os.environ.get("TASKS", "10000"))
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
    header("Idle cycles", "Requests", "Full reads", "Their points", "Other points", "Memory, MB")

    def cycle_begins(_):
        """Counts the cycle that has just ended. The first is not idle: it reads the policy."""
        last, github.log = github.log[:-1], github.log[-1:]
        full = any(request.is_graphql and "listed" in request.body["query"] for request in last)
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


def page(world):
    me = world.local()
    tasks = seed_local(me, TASKS)
    path = me.home / "board.html"
    header(f"{TASKS:,} tasks", "Median of 3, ms")

    def measure(name, job):
        row(name, round(1000 * statistics.median(job() for _ in range(3))))

    measure("`dag`", lambda: run(me, "dag")[0])
    measure("`dag --mermaid`", lambda: run(me, "dag", "--mermaid")[0])
    measure("`dashboard --export`", lambda: run(me, "dashboard", "--export", path)[0])
    served = Dashboard(me)

    def after_a_change():
        me("triage", tasks[2])
        del tasks[:10]
        return seconds(served.ask, "/api/board")

    measure("The page's refresh, after a change", after_a_change)
    known = f"/api/board?known={served.json('/api/board')['version']}"
    measure("The page's refresh, nothing changed", lambda: seconds(served.ask, known))
    measure("`/api/tasks`, 100 rows", lambda: seconds(served.ask, "/api/tasks"))
    with chromium() as browser:
        tab = browser.new_page()
        measure("Loading the page in Chromium", lambda: seconds(tab.goto, served.url))
        field = tab.locator("#filter")
        measure("A keystroke in the filter", lambda: field.evaluate(TYPE_AND_LAY_OUT) / 1000)
    print(f"\nThe exported page is {path.stat().st_size / 1e6:.1f} MB.")


def seconds(job, argument):
    began = time.perf_counter()
    job(argument)
    return time.perf_counter() - began


if __name__ == "__main__":
    for part in (idle, page):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            with scratch_world() as world:
                part(world)
