"""A model whose credit is spent, or that stays away, is told to a person once."""

import json

import pytest

from hidratador.runner.agents.base import is_credit_error
from support.liveness import notifications
from support.project import ending, executable
from support.shell import DONE
from support.world import said

HOUR = 3600
NO_CREDIT = {
    "type": "result",
    "subtype": "success",
    "is_error": True,
    "result": "Credit balance is too low",
}


def run(world, task, script=None):
    """On a machine that remembers nothing. With no script, Claude Code has no credit."""
    executable(world.stubs / "claude", f"cat >/dev/null; echo '{json.dumps(NO_CREDIT)}'; exit 1")
    agent = ("--", "sh", "-c", script) if script else ("--agent", "claude")
    result = world.machine().call("--apply", "run", task, *agent)
    world.later()
    return ending(result)


def told(world, *tasks):
    """After each task's own poll, as its change of label starts one."""
    for task in reversed(tasks):
        world.machine().apply("poll", "--issue", task)
    return [notice.issue for task in tasks for notice in notifications(task, world.admin)]


def test_spent_credit_is_told_once_for_all_tasks_and_again_when_it_runs_out_anew(world):
    first, second, third = tasks = world.ready(), world.ready(), world.ready()
    assert run(world, first) == run(world, second) == "rate_limited"
    assert told(world, *tasks) == [first] and "credit is spent" in said(first)
    assert world.machine().task(second)["turn"] == "person"

    world.later(7 * HOUR)
    run(world, first), run(world, third)
    assert told(world, *tasks) == [first]

    assert run(world, first, DONE) == "done"
    assert told(world, second, third) == [] and world.machine()("next")["retry_at"] is None
    assert run(world, second, DONE) == "done"
    run(world, fourth := world.ready())
    assert fourth in told(world, third, fourth)


def test_a_rate_limit_is_told_only_once_it_has_lasted_six_hours(world):
    task = world.ready()
    for hours in (5, 13, 5, 1):  # the long gap makes two outages of it
        run(world, task, "exit 75")
        assert told(world, task) == [] and world.machine()("next")["retry_at"] is None
        world.later(hours * HOUR)
    run(world, task, "exit 69")
    assert told(world, task) == [task] and "rate-limited or unavailable" in said(task)
    assert world.machine()("next")["retry_at"]
    assert world.machine(world.admin)("next")["retry_at"] is None  # her key may be another


@pytest.mark.parametrize(
    ("error", "status", "lasts"),
    [
        ("Your workspace is out of credits.", None, True),
        ("You hit your spend cap set by the owner of your workspace.", None, True),
        ('{"error": {"code": "insufficient_quota"}}', 429, True),
        ("Payment required", 402, True),
        ("You've hit your usage limit. Try again in 3 hours.", 429, False),
        ("You exceeded your current quota. Quota exceeded for metric: per minute", 429, False),
    ],
)
def test_spent_credit_is_told_from_a_limit_that_passes(error, status, lasts):
    assert is_credit_error(error, status) == lasts
