"""Requests, quota, time and memory of polls, events and claims, on the fake GitHub.

Usage: python benchmarks/polls.py    (SIZES=10,1000 chooses the boards)
"""

from bench import (
    RANDOM,
    SIZES,
    header,
    row,
    scratch_world,
    seconds_and_megabytes,
    seed_github,
    sentence,
)


def measure(world, name, size, machine, *arguments):
    world.github.reset_log()
    seconds, megabytes = seconds_and_megabytes(machine, *arguments)
    lookups = [request for request in world.github.log if "/collaborators" in request.path]
    others = [request for request in world.github.log if request not in lookups]
    points = sum(request.points for request in others)
    row(name, size, len(others), len(lookups), points, f"{seconds:.2f}", megabytes)
    world.later(300)


def main():
    header("Job", "Tasks", "Requests", "Permission lookups", "Points", "Seconds", "Peak MB")
    for size in SIZES:
        with scratch_world() as world:
            issues, machine = seed_github(world, size), world.machine()
            machine.env["HIDRATADOR_SETTLE"] = "0"
            measure(world, "first poll", size, machine, "poll")
            measure(world, "idle poll", size, machine, "poll")
            for issue in RANDOM.sample(issues, min(50, size)):
                issue.comment(world.admin, sentence(60))
            measure(world, f"poll after {min(50, size)} changes", size, machine, "poll")
            cold = world.machine()
            cold.env["HIDRATADOR_SETTLE"] = "0"
            event = ("--apply", "poll", "--issue", issues[0])
            measure(world, "one label event, empty ledger (1 write)", size, cold, *event)
            machine("poll")
            claim = ("--apply", "start", issues[0], "--owner", "worker")
            measure(world, "claim, warm ledger (3 writes)", size, machine, *claim)


if __name__ == "__main__":
    main()
