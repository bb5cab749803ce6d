"""A plan in `task-show` and `dag`, on a terminal."""

from hidratador.core.spend import Spend
from support.planning import SUMMARY, Planned
from support.terminal import screen


def test_a_plan_is_shown_whole_and_then_as_progress_with_its_total_cost(world):
    big = Planned(world, spend=Spend(10, 1_000_000))
    proposed = screen(big.machine, "task-show", big.issue)
    assert all(words in proposed for words in (SUMMARY, "2. Step route", "Build the route layer."))

    store, _ = big.accept()
    big.machine.finish(store, "--cost", 0.5), store.close(world.admin)

    shown = screen(big.machine, "task-show", big.issue)
    assert all(words in shown for words in ("#2 Step store  DONE", "$1.50, with its sub-tasks"))
    assert "1 of 2 done, $1.50 in all" in screen(big.machine, "dag")
    graph = big.machine("dag", "--mermaid")
    assert graph["plans"] == [{"id": "1", "sub_tasks": ["2", "3"], "done": 1, "total_cost": 1.5}]
    assert "1 of 2 done" in graph["mermaid"]
