"""How far eight runners, each with its own ledger, overshoot a daily cap.

Usage: python benchmarks/money.py
"""

import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from support.world import open_world, result_of

RUNNERS, CAP = 8, 50
AGENT = """
import itertools, json, os, sys, time
for request in itertools.count(1):
    time.sleep(1)
    print(sys.argv[1], file=open(sys.argv[2], "a"))
    with open("next", "w") as file:
        json.dump({"cost": request * float(sys.argv[1])}, file)
    os.replace("next", os.environ["HIDRATADOR_RESULT"])
"""


def overshoot(folder, dollars_a_second):
    """What was really spent is counted apart from what the board recorded."""
    with open_world(folder) as world:
        world.policy(f"daily_cost = {CAP}")
        spent, agent = folder / "spent", ("--", sys.executable, "-c", AGENT, dollars_a_second)
        tasks = [world.ready() for _ in range(RUNNERS)]
        runners = [world.machine().spawn("--apply", "run", t, *agent, spent) for t in tasks]
        for runner in runners:
            assert result_of(runner, 900)["runs"][0]["diagnostics"]["result"] == "daily_cost"
        total, recorded = (
            sum(map(float, spent.read_text().split())),
            world.machine()("cost")["total"],
        )
        over = f"${total - CAP:.2f} | {total / CAP - 1:.0%}"
        print(f"| ${dollars_a_second * 60:.2f} | ${total:.2f} | ${recorded:.2f} | {over} |")


if __name__ == "__main__":
    print(
        "| Each spends a minute | Spent | Recorded | Over the cap | Share |\n|--:|--:|--:|--:|--:|"
    )
    for rate in (0.02, 0.1):
        with tempfile.TemporaryDirectory() as temporary:
            overshoot(Path(temporary), rate)
