"""`status` on a terminal."""

import shlex

from support.morning import Morning
from support.reviewing import InReview
from support.terminal import screen


def test_it_has_what_needs_you_then_what_runs_what_waits_and_what_it_cost(world):
    world.policy("daily_cost = 50")
    me, green, red = world.machine(), InReview(world, title="Paginate"), InReview(world)
    green.ci("success"), red.ci("failure")
    session = me.start(world.ready(title="Export \x1b[2J[bold]invoices"), owner="claude")
    me.apply("checkpoint", session, "--tokens", 52_000, "--cost", 1.7)
    world.ready(depends_on="#5")

    shown = screen(me, "status")

    expected = [
        *("Needs you 1", "#1 Paginate", "PR #2 · 1 file, +12 \u22123 · checks pass"),
        *("Review and merge #2", green.pull.url),
        *("Running 1", "[bold]invoices claude 52,000 tokens $1.70"),
        *("for a runner #3 (PR #4)", "for another task #6"),
        "Last 24 hours $1.70 of $50.00",
    ]
    places = [" ".join(shown.split()).find(words) for words in expected]
    assert -1 not in places and places == sorted(places), shown
    assert "\x1b" not in shown


def test_a_held_board_comes_first_and_each_command_is_one_line_that_works(world):
    morning = Morning(world, on_github=False)

    shown = screen(morning.me, "status")

    commands = [line.partition("→ ")[2] for line in shown.splitlines() if "→ " in line]
    assert shlex.split(commands[0])[:3] == ["hidratador", "resume", "--local"]
    assert "And 2 more" in shown
    for command in commands:
        morning.type(None, command)
    assert "Needs you  2\n" in screen(morning.me, "status")


def test_an_empty_board_says_how_to_begin_and_a_calm_one_says_so(world):
    me = world.local()
    assert "No tasks yet" in screen(me, "status")
    me("task-add", "A", "--objective", "x")
    shown = screen(me, "status")
    assert "Nothing needs you" in shown and "in the inbox  A" in shown
