"""The Action's own two scripts: the install, and one event, on the fake GitHub.

Usage: python benchmarks/action.py    (SIZES=10,1000 chooses the boards; the install needs PyPI)

Fetching uv and Python is not measured. An event's time includes the settle time of 1 s, and
compiling the libraries, as a new job has no bytecode for them.
"""

import os
import statistics
import time

from bench import header, row, scratch_world, seed_github

from support.jobs import Job, about  # isort: skip  (bench puts it on the path)
from support.reviewing import MERGE, InReview  # isort: skip

SIZES = [int(size) for size in os.environ.get("SIZES", "10,10000").split(",")]
ROUNDS = 3


def timed(job, name, *event, **inputs):
    began = time.perf_counter()
    done = job.step(name, *event, **inputs)
    assert done.code == 0, done.log
    return time.perf_counter() - began, done


def new_job(world, cache):
    """It is installed with this machine's own way to PyPI."""
    job = Job(world)
    sealed, job.env = job.env, {**os.environ, "RUNNER_TEMP": str(job.temp), "UV_CACHE_DIR": cache}
    seconds, _ = timed(job, "Install")
    again, _ = timed(job, "Install")
    job.env = sealed
    return job, seconds, again


def installs(world):
    caches = [str(world.folder / f"cache-{n}") for n in range(ROUNDS)]
    cold = [new_job(world, cache)[1] for cache in caches]
    _, warm, again = zip(*(new_job(world, cache) for cache in caches), strict=True)
    header("Install", "Seconds")
    for name, times in {"cold": cold, "warm cache": warm, "again in the same job": again}.items():
        row(name, f"{statistics.median(times):.2f}")


def events(world, size):
    issues, cache = seed_github(world, size), str(world.folder / "cache")
    chosen = issues[1 : ROUNDS + 1]
    gestures = {
        "ready label": lambda issue: issue.label(world.admin, "station:ready"),
        "`/task budget 50k`": lambda issue: issue.comment(world.admin, "/task budget 50k"),
    }
    for name, gesture in gestures.items():
        times = []
        for issue in chosen:
            job = new_job(world, cache)[0]
            gesture(issue)
            world.github.clock.run()
            world.github.reset_log()
            seconds, done = timed(job, "Run", about(issue), apply="true")
            assert done.outputs["status"] == "READY" and world.github.writes
            times.append(seconds)
        count_requests(name, size, world, times)


def approval(world, size):
    world.policy(MERGE)
    times, cache = [], str(world.folder / "cache")
    for _ in range(ROUNDS):
        work, job = InReview(world).approved(), new_job(world, cache)[0]
        world.github.reset_log()
        times.append(timed(job, "Run", command=f"poll --issue {work.pull}", apply="true")[0])
        assert work.pull.merged
    count_requests("an approval, merged", size, world, times)


def count_requests(name, size, world, times):
    log, writes = world.github.log, len(world.github.writes)
    lookups = sum("/collaborators" in request.path for request in log)
    row(name, size, len(log) - writes - lookups, lookups, writes, f"{statistics.median(times):.2f}")


def main():
    with scratch_world() as world:
        installs(world)
    header("Event", "Tasks", "Reads", "Permission lookups", "Writes", "Seconds")
    for size in SIZES:
        with scratch_world() as world:
            events(world, size)
            approval(world, size)


if __name__ == "__main__":
    main()
