"""The same calls through the library and through MCP, on both boards.

Usage: python benchmarks/interfaces.py    (SIZES=100,1000 chooses the boards)

Each cell is the median of five calls in milliseconds, with the settle time at 0 and no latency.
"""

import os
import statistics
import time
from collections import defaultdict

from bench import header, row, scratch_world, seed_github, seed_local
from support.assisting import connected

SIZES = [int(size) for size in os.environ.get("SIZES", "1000,10000").split(",")]
ROUNDS = 5


def rounds(call, took):
    def step(method, name="", **arguments):
        began = time.perf_counter()
        result = call(method, **arguments)
        took[name or method].append(time.perf_counter() - began)
        return result

    for _ in range(ROUNDS):
        task = step("next")["tasks"][0]["id"]
        session = step("start", task=task, owner="worker")["session_id"]
        step("pack", task=task)
        step("checkpoint", session=session, summary="Half", tokens=10, cost=0.1)
        step("finish", session=session, evidence="Tests pass")
        step("task_show", "task_show(history=True)", task=task, history=True)
        step("task_list", 'task_list(status="READY")', status="READY")


def measure(board, size):
    library, mcp = defaultdict(list), defaultdict(list)
    with scratch_world() as world:
        me = world.local() if board == "local" else world.machine()
        me.env["HIDRATADOR_SETTLE"] = "0"
        if board == "local":
            seed_local(me, size)
        else:
            seed_github(world, size, comments=2, ready_every=size // 20)
            me.apply("poll")
            world.later(120)
        with me.board(apply=True) as opened:
            rounds(lambda name, **given: getattr(opened, name)(**given).to_json(), library)
        began = time.perf_counter()
        with connected(me, "--apply") as client:
            mcp["starting the server"].append(time.perf_counter() - began)
            rounds(client, mcp)
    return {f"library, {board}, {size:,}": library, f"MCP, {board}, {size:,}": mcp}


def main():
    columns = {}
    for board in ("local", "github"):
        for size in SIZES:
            columns |= measure(board, size)
    header("Call", *columns)
    for name in list(columns.values())[-1]:
        times = (column.get(name) for column in columns.values())
        row(name, *(round(1000 * statistics.median(each)) if each else "" for each in times))


if __name__ == "__main__":
    main()
