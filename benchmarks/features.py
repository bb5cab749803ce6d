"""Review, merging, plans and `verify`, through each interface that has them. Needs bubblewrap.

Usage: python benchmarks/features.py    (SIZES=10,1000 chooses the boards)

Each cell is the median of three calls in milliseconds, with the settle time at 0 and no latency.
The command line, the library and MCP have a warm ledger. The Action's entry runs as a process of
its own, with an empty one.
"""

import os
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import chdir
from itertools import cycle
from pathlib import Path

from bench import header, row, scratch_world, seed_github
from support.assisting import connected
from support.jobs import Job, about
from support.planning import Planned, step
from support.project import Project
from support.reviewing import MERGE, InReview
from support.shell import commit, git
from support.world import COMMAND

SIZES = [int(size) for size in os.environ.get("SIZES", "10,5000").split(",")]
ROUNDS = 3
INTERFACES = ("command line", "library", "MCP", "Action")
times = defaultdict(list)


def timed(cell, call, *arguments, **options):
    began = time.perf_counter()
    call(*arguments, **options)
    times[cell].append(time.perf_counter() - began)


def process(command, env, folder):
    subprocess.run(list(map(str, command)), env=env, cwd=folder, check=True, capture_output=True)


def action(world, issue):
    (job := Job(world))._begin(about(issue, "created"))
    env = {
        "ACTION_APPLY": "true",
        "ACTION_COMMAND": f"poll --issue {issue}",
        "HIDRATADOR_TOKEN": world.bot.token,
    }
    entry = "from hidratador.action.entry import run; raise SystemExit(run())"
    process(
        [sys.executable, "-c", entry], job.env | env | {"HIDRATADOR_SETTLE": "0"}, job.workspace
    )


# Each scene gives the issue, what a person then does, and whether a poll has dealt with that.


def command_on_pull(world):
    work = InReview(world)
    pull = work.pull
    return pull, lambda: work.say("/task budget 90k", on=pull), lambda: len(pull.comments)


def approval(world):
    work = InReview(world)
    return work.pull, work.approved, lambda: work.pull.merged


def acceptance(world):
    big = Planned(world, *(step(f"part {number}") for number in range(4)))
    return big.issue, lambda: big.say("/task accept"), lambda: len(big.issue.parts)


SCENES = {
    "answer a command on a pull request": command_on_pull,
    "merge an approved pull request": approval,
    "split an issue by a plan of four tasks": acceptance,
}


def board_features(size):
    with scratch_world() as world:
        world.policy(f"{MERGE}up_to_date = false\n")
        seed_github(world, size, comments=2, ready_every=size + 1)
        me = world.machine()
        world.github.clock.run()
        me.env["HIDRATADOR_SETTLE"] = "0"
        for name, scene in SCENES.items():
            for interface in ("command line", "library", "Action") * ROUNDS:
                issue, gesture, state = scene(world)
                me.apply("poll")
                world.later(600)  # or the polls would pace their writes
                gesture()
                before, cell = state(), (name, size, interface)
                if interface == "Action":
                    timed(cell, action, world, issue)
                elif interface == "library":
                    with me.board(apply=True) as board:
                        timed(cell, board.poll)
                else:
                    timed(cell, process, [COMMAND, "--apply", "poll"], me.env, me.home)
                assert state() != before, cell
        task, name = InReview(world).id, "show whose turn it is"
        world.later(120)
        with me.board() as board, connected(me) as client:
            for _ in range(ROUNDS):
                show = [COMMAND, "task-show", task, "--history"]
                timed((name, size, "command line"), process, show, me.env, me.home)
                timed((name, size, "library"), board.task_show, task, history=True)
                timed((name, size, "MCP"), client, "task_show", task=task, history=True)


def verification(files):
    """Of a commit that changes a test, so that there are three checkouts."""
    with scratch_world() as world:
        real = zip(range(files), cycle(Path(os.__file__).parent.glob("[a-r]*/**/*.py")))
        sources = {f"p{n // 25}/m{n}.py": f"# {n}\n{path.read_text('latin-1')}" for n, path in real}
        clone, me = Project(world, sources).clone(), world.local()
        del me.env["HIDRATADOR_UNCONFINED"]
        git(clone, "switch", "-c", "idea")
        commit(clone, "new.py")
        commit(clone, "test_new.py")
        name = "verify and compare a commit"
        for _ in range(ROUNDS):
            command = [COMMAND, "verify", "--verify", "true"]
            timed((name, files, "command line"), process, command, me.env, clone)
            with me.board(local=True) as board, chdir(clone):
                timed((name, files, "library"), board.verify, verify=["true"])


def main():
    for size in SIZES:
        board_features(size)
        verification(size)
    header("Milliseconds to", "Tasks or files", *INTERFACES)
    for name, size in sorted({cell[:2] for cell in times}):
        cells = (times.get((name, size, interface)) for interface in INTERFACES)
        row(name, size, *(round(1000 * statistics.median(each)) if each else "" for each in cells))


if __name__ == "__main__":
    main()
