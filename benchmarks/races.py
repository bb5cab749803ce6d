"""Eight processes claim at once: one task, or eight tasks whose scopes overlap.

Usage: python benchmarks/races.py [ROUNDS]

On GitHub each process has its own ledger, three accounts share the work, every request takes
50 ms, and each new comment is hidden for up to 80% of the settle time.
"""

import multiprocessing
import os
import sys
from collections import Counter

from bench import RANDOM, header, row, scratch_world
from hidratador.cli import execute

WORKERS, SETTLE = 8, 0.3


def racer(orders, results, barrier):
    for env, task in iter(orders.get, None):
        os.environ.clear()
        os.environ.update(env)
        os.chdir(env["HOME"])
        barrier.wait()
        result = execute(["--apply", "start", task, "--owner", str(os.getpid())]).keys
        results.put(result.get("kind", "won"))


def contested(world, machine, name, overlapping):
    """A task for each worker."""
    scopes = [name + "/part" * n for n in range(WORKERS if overlapping else 1)]
    RANDOM.shuffle(scopes)
    if machine.account:
        tasks = [str(world.ready(scope=scope).number) for scope in scopes]
    else:
        tasks = [
            machine("task-add", "--objective", "x", "--scope", scope)["id"] for scope in scopes
        ]
    return tasks * (WORKERS // len(tasks))


def race(board, overlapping, rounds, orders, results):
    winners = Counter()
    with scratch_world(latency=0.05) as world:
        accounts = [world.bot, world.writer, world.admin]
        machines = [world.local()] * WORKERS
        if board == "GitHub":
            machines = [world.machine(accounts[n % 3]) for n in range(WORKERS)]
        world.github.comment_lag = lambda comment: RANDOM.uniform(0, SETTLE * 0.8)
        world.github.clock.run()
        for number in range(rounds):
            tasks = contested(world, machines[0], f"round{number}", overlapping)
            for machine, task in zip(machines, tasks, strict=True):
                orders.put((machine.env | {"HIDRATADOR_SETTLE": str(SETTLE)}, task))
            kinds = Counter(results.get(timeout=120) for _ in machines)
            assert set(kinds) <= {"won", "Conflict"}, kinds
            winners[kinds["won"]] += 1
            world.later(120)
    contest = "overlapping scopes" if overlapping else "one task"
    row(
        f"{board} board, {contest}",
        rounds,
        winners[1],
        winners[0],
        rounds - winners[1] - winners[0],
    )


def main(rounds):
    context = multiprocessing.get_context("spawn")
    orders, results, barrier = context.Queue(), context.Queue(), context.Barrier(WORKERS)
    for _ in range(WORKERS):
        context.Process(target=racer, args=(orders, results, barrier), daemon=True).start()
    header("Race", "Rounds", "One winner", "None", "Several")
    for board in ("GitHub", "Local"):
        for overlapping in (False, True):
            race(board, overlapping, rounds, orders, results)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100)
