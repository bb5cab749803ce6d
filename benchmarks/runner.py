"""Drains a backlog with several jobs, and watches memory under a flood of output. Linux only.

Usage: python benchmarks/runner.py
"""

import json
import os
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from support.shell import DONE, cloned_for
from support.world import open_world, result_of

TASKS = 30
WORK = 1  # seconds that the agent takes
EVENT = json.dumps({"type": "user", "message": {"content": "x" * 10_000}})
FLOODS = {
    "command, no newline": ("command", "head -c {size} /dev/zero"),
    "command, standard error": ("command", "head -c {size} /dev/zero >&2"),
    "claude, no newline": ("claude", "head -c {size} /dev/zero"),
    "claude, 10 kB events": ("claude", 'yes "$EVENT" | head -c {size}'),
}


def drain(folder, jobs):
    with open_world(folder) as world:
        checkout, _ = cloned_for(world, folder)
        issues, me, log = [world.ready() for _ in range(TASKS)], world.machine(), folder / "ran"
        script = f"echo $HIDRATADOR_TASK >>{log}; sleep {WORK}; touch $HIDRATADOR_TASK.py; {DONE}"
        command = ("--apply", "run", "--next", "--loop", "--jobs", jobs, "--", "sh", "-c", script)
        began = time.perf_counter()
        result = result_of(me.spawn(*command, cwd=checkout), timeout=600)
        seconds = time.perf_counter() - began
        assert Counter(log.read_text().split()) == Counter(map(str, issues)), "a task ran twice"
        reviews = sum(run["status"] == "REVIEW" for run in result["runs"])
        each = f"{len(world.github.writes) / TASKS:.1f} | {world.github.points / TASKS:.1f}"
        print(f"| {jobs} | {reviews} | {len(world.repo.pulls)} | {seconds:.1f} | {each} |")


def flood(folder, agent, script, size):
    """Peak memory in MB, and seconds."""
    with open_world(folder) as world:
        me = world.local()
        me("task-add", "T-1", "--objective", "Print")
        me.env["EVENT"] = EVENT
        # The peak is read by the agent, as a child's own figure would start from this process's.
        script = f"{script.format(size=size)}; grep VmHWM /proc/$PPID/status >peak"
        (world.stubs / "claude").write_text(f"#!/bin/sh\n{script}")
        how = ("--agent", agent) if agent == "claude" else ("--", "sh", "-c", script)
        began = time.perf_counter()
        result_of(me.spawn("run", "T-1", *how), timeout=600)
        return int((me.home / "peak").read_text().split()[1]) / 1000, time.perf_counter() - began


def main(top):
    print(f"{TASKS} tasks on the fake GitHub, {WORK} s of work each, {os.cpu_count()} cores\n")
    print("| Jobs | In review | Pull requests | Seconds | Writes a task | Points a task |")
    print("|---|---|---|---|---|---|")
    for jobs in (1, 3):
        drain(Path(tempfile.mkdtemp(dir=top)), jobs)
    print("\n| Output | Peak MB, 1 MB | 100 MB | 1 GB | Seconds, 1 GB |\n|---|---|---|---|---|")
    for name, how in FLOODS.items():
        runs = [flood(Path(tempfile.mkdtemp(dir=top)), *how, 10**power) for power in (6, 8, 9)]
        peaks = " | ".join(f"{peak:.0f}" for peak, _ in runs)
        print(f"| {name} | {peaks} | {runs[-1][1]:.1f} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(temporary)
