"""Times the runner beside git, drains a backlog, and floods it with output. Needs bubblewrap.

Usage: python benchmarks/runner.py
"""

import json
import os
import sys
import tempfile
import time
from collections import Counter
from itertools import cycle
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from support.project import Project
from support.shell import DONE, cloned_for, git
from support.world import open_world, result_of

TASKS, RUNS = 30, 5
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


def overhead(folder, files):
    """A confined attempt with one `verify`, beside the same change by hand, on real files."""
    with open_world(folder) as world:
        real = zip(range(files), cycle(Path(os.__file__).parent.glob("[a-r]*/**/*.py")))
        sources = {f"p{n // 25}/m{n}.py": f"# {n}\n{path.read_text('latin-1')}" for n, path in real}
        project, ours, by_hand = Project(world, sources, verify=["test -e new.py"]), [], []
        me, checkout = project.me, project.clone()
        del me.env["HIDRATADOR_UNCONFINED"]
        me.env["HIDRATADOR_SETTLE"] = "0"
        for turn in range(RUNS):
            command = ("--apply", "run", world.ready(), "--", "sh", "-c", f"date >new.py; {DONE}")
            world.github.reset_log()
            began = time.perf_counter()
            assert result_of(me.spawn(*command, cwd=checkout))["runs"][0]["status"] == "REVIEW"
            answering = sum(request.seconds for request in world.github.log)
            ours.append(time.perf_counter() - began - answering)
            began, tree = time.perf_counter(), folder / "by-hand"
            git(checkout, "worktree", "add", "-b", f"by-hand-{turn}", tree, "origin/main")
            (tree / "new.py").write_text(str(turn))
            git(tree, "add", "--all"), git(tree, "commit", "-m", "Work")
            git(tree, "push", "origin", "HEAD")
            by_hand.append(time.perf_counter() - began)
            git(checkout, "worktree", "remove", tree)
        ours, by_hand = median(ours), median(by_hand)
        print(f"| {files:,} | {ours:.2f} | {by_hand:.2f} | {ours / by_hand:.1f} |")


def main(top):
    print("| Files | `run`, seconds | By hand | Ratio |\n|--:|--:|--:|--:|")
    for files in (500, 5_000, 50_000):
        overhead(Path(tempfile.mkdtemp(dir=top)), files)
    print()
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
