import random
import re
from itertools import combinations

from hidratador.core.scope import overlap
from hidratador.reports import mermaid


def add(machine, name, scope="", needs="", *options):
    listed = [("--scope", key) for key in scope.split()] + [("--depends-on", n) for n in needs]
    machine("task-add", name, "--objective", "x", *(w for pair in listed for w in pair), *options)


def test_waves_follow_dependencies_then_scopes_then_priority(world):
    me = world.local()
    add(me, "A", "src/api")
    add(me, "B", "SRC/api/auth", "", "--priority", "high")
    add(me, "C", "src/ap")
    add(me, "D", "docs", "AC")

    result = me("dag")

    assert result["waves"] == [["B", "C"], ["A"], ["D"]]
    assert result["overlaps"] == [{"id": "A", "after": "B", "scope": ["src/api"]}]
    assert result["cycles"] == result["stuck"] == []


def test_work_in_hand_goes_first_and_finished_work_is_left_out(world):
    me = world.local()
    add(me, "A")
    me.finish("A")
    me("decide", "A", "accept", "--reason", "Good")
    add(me, "B", "src", "A", "--priority", "high")
    add(me, "C", "src/api")
    me.start("C")
    me("task-update", "C", "--field", "depends_on", "--value", "B")
    assert me("dag")["waves"] == [["C"], ["B"]]


def test_what_can_never_start_is_in_no_wave_and_only_real_cycles_are_called_so(world):
    needs = ["#2", "#1", "#1", "#3, #5", "#4", "#7", "", "#404", "#10"]
    issues = [world.ready(depends_on=each) for each in needs]
    issues[6].close(world.admin, "not_planned")
    world.issue()
    between = world.machine()("dag")

    assert between["waves"] == [] and between["cycles"] == [["1", "2"], ["4", "5"]]
    assert {row["id"]: row["reason"] for row in between["stuck"]} == {
        "1": "dependency cycle among #1, #2",
        "2": "dependency cycle among #1, #2",
        "3": "waiting for #1",
        "4": "dependency cycle among #4, #5",
        "5": "dependency cycle among #4, #5",
        "6": "waiting for #7 (cancelled)",
        "8": "waiting for #404 (not found)",
        "9": "waiting for #10 (not a task)",
    }


def test_on_a_random_board_each_task_is_in_the_first_wave_that_can_hold_it(world):
    chance, keys = random.Random(7), ["a", "a/b", "a/c", "a/b/d", "e", "f", "g/h", "g/i"]
    for number in range(1, 61):
        needs = chance.sample(range(1, number), min(number - 1, chance.randrange(3)))
        sections = {"depends_on": " ".join(f"#{n}" for n in needs)}
        world.ready(scope="\n".join(chance.sample(keys, chance.randrange(3))), **sections)
    me = world.machine()
    tasks, waves = {task["id"]: task for task in me("task-list")["tasks"]}, me("dag")["waves"]
    wave_of = {task: index for index, wave in enumerate(waves) for task in wave}

    def clash(a, b):
        return overlap(tasks[a]["scope"], tasks[b]["scope"])

    assert wave_of.keys() == tasks.keys() and len(waves) > 5
    assert not any(clash(a, b) for wave in waves for a, b in combinations(wave, 2))
    for task, index in wave_of.items():
        earliest = max((wave_of[need] + 1 for need in tasks[task]["depends_on"]), default=0)
        assert index >= earliest
        assert all(any(clash(task, other) for other in wave) for wave in waves[earliest:index])


def test_the_chart_keeps_titles_and_ids_as_text(world):
    me = world.local()
    add(me, "end", "src", "", "--title", '"] click t0 `<b>%%{init}%% $$x$$ direction TB')
    add(me, "a--b", "src")
    add(me, "C", "", ["end"])
    chart = me("dag", "--mermaid")["mermaid"]

    labels = re.findall(r'^    t\d\["(.*)<br>inbox"\]$', chart, re.MULTILINE)
    assert len(labels) == 3 and re.fullmatch(r"(#\d+;|[a-zA-Z0-9 ])+", labels[0])
    assert "direction TB" not in chart and "#36;#36;" not in chart
    assert "t0 -. scope .-> t1" in chart and "t0 --> t2" in chart


def test_a_chart_too_large_to_render_is_cut_and_says_so(world, monkeypatch):
    me = world.local()
    for index, name in enumerate("ABCDEF"):
        add(me, name, "", "ABCDEF"[:index])
    assert "not drawn" not in me("dag", "--mermaid")["mermaid"]
    for limit, value in [("MAX_TASKS", 3), ("MAX_EDGES", 5), ("MAX_BYTES", 350)]:
        with monkeypatch.context() as patch:
            patch.setattr(mermaid, limit, value)
            assert '"3 more not drawn"' in me("dag", "--mermaid")["mermaid"]


def test_an_empty_board_still_draws(world):
    result = world.local()("dag", "--mermaid")
    assert result["waves"] == [] and "No open tasks" in result["mermaid"]
