"""Times every command as a real process, on both boards, at each size.

Usage: python benchmarks/commands.py [local] [github]    (SIZES=10,1000 chooses the boards)

Each cell is the median of three runs in milliseconds, with the settle time at 0 and no latency.
"""

import json
import statistics
import sys
from collections import defaultdict

from bench import SIZES, header, python_start, row, run, scratch_world, seed_github, seed_local

ROUNDS = 3


def one_round(worker, reviewer, number, took):
    def step(name, *arguments, by=worker):
        seconds, out = run(by, "--apply", *name.split(), *arguments)
        took[name].append(seconds)
        return json.loads(out)

    task = step("task-add", f"new-{number}", "--objective", "Add it", "--scope", f"new/{number}")[
        "id"
    ]
    step("task-update", task, "--field", "priority", "--value", "high")
    step("triage", task)
    step("context-add", task, "--text", "Pin the version")
    for name in ("task-show", "pack", "expand", "context-list"):
        step(name, task)
    if "HIDRATADOR_REPO" in worker.env:
        for name in ("--offline task-show", "--offline pack"):
            step(name, task)
        step("--offline next")
        step("--offline task-list --status READY")
    step("next")
    step("hold", task)
    step("resume", task)
    step("release", step("start", task, "--owner", "w")["session_id"])
    session = step("start --next", "--owner", "w")["session_id"]
    step("fail", session, "--category", "tool", "--summary", "It broke")
    step("decide", task, "retry", "--reason", "Again")
    session = step("start", task, "--owner", "w")["session_id"]
    step("checkpoint", session, "--summary", "Half", "--tokens", 10)
    step("checkpoints", session)
    step("invoke", task, "--request-id", "r", "--attempt", 3, "--action", "nudge")
    step("finish", session, "--evidence", "Tests pass")
    step("task-show --history", task)
    step("decide", task, "accept", "--reason", "Good", by=reviewer)
    step("publish", "--issue", task, "--key", "k", "--body", "Deployed")
    step("task-list --status READY")
    for name in ("task-list", "status", "failures", "cost", "dag", "export", "doctor", "init"):
        step(name)
    step("events", "--after", step("events --limit 1", "--after", latest(worker))["latest"])
    del took["events --limit 1"]
    step("dashboard --export", worker.home / f"board-{number}.html")
    step("backup", worker.home / f"backup-{number}.sqlite")
    step("poll")


def latest(machine):
    return machine.call("--offline", "events", "--after", 0)["latest"]


def measure(board, size):
    took = defaultdict(list)
    with scratch_world() as world:
        worker = reviewer = world.local()
        if board == "local":
            seed_local(worker, size)
        else:
            seed_github(world, size, comments=2, ready_every=max(10, size // 50))
            worker, reviewer = world.machine(), world.machine(world.admin)
            for machine in (worker, reviewer):
                machine.env["HIDRATADOR_SETTLE"] = "0"
            worker.apply("poll")
        for number in range(ROUNDS):
            world.later(120)
            one_round(worker, reviewer, number, took)
        took["python -c pass"].append(python_start(worker))
    return {name: round(statistics.median(times) * 1000) for name, times in took.items()}


def main(boards):
    columns = {f"{board}, {size:,}": measure(board, size) for board in boards for size in SIZES}
    header("Command", *columns)
    for name in {name: None for column in reversed(columns.values()) for name in column}:
        row(f"`{name}`", *(column.get(name, "") for column in columns.values()))


if __name__ == "__main__":
    main(sys.argv[1:] or ["local", "github"])
