import signal
import stat
from itertools import pairwise
from unittest.mock import patch

import pytest

from hidratador.cli import Invocation
from hidratador.operations import watch as engine
from support.world import any_request, result_of, stations


def watched(machine, *flags, then=()):
    """Does one thing of `then` after each cycle, and presses Ctrl-C after the next one."""
    steps, cycle, times = iter([lambda: None, *then]), engine.Watcher.cycle, []

    def scripted(watcher):
        step = next(steps, None)
        if step is None:
            raise KeyboardInterrupt
        step()
        times.append(machine.world.github.clock.now())
        return cycle(watcher)

    with patch.object(engine.Watcher, "cycle", scripted):
        result = machine.call("watch", "--interval", 10, *flags)
    return result | {"gaps": [b - a for a, b in pairwise(times)]}


def idle(cycles):
    return [lambda: None] * cycles


def journal(machine):
    return [(i["task_id"], i["type"]) for i in machine("--offline", "events")["items"]]


def test_by_default_it_only_fills_the_journal(world):
    me = world.machine()
    with world.no_writes():
        result = watched(me, then=[world.ready])
    assert (result["exit"], result["autonomy"], result["applied"]) == (130, "observe", False)
    assert result["cycles"] == 2 and result["tasks_by_status"]["READY"] == 1
    assert journal(me) == [("1", "moved")]


def test_steering_publishes_handoffs_and_blocks_silent_workers(world):
    working = world.ready()
    world.machine().start(working)
    fresh = world.issue()
    steps = [lambda: fresh.label(world.admin, "station:ready"), lambda: world.later(900)]

    result = watched(world.machine(), "--apply", then=steps)

    assert len(fresh.comments) == 1 and stations(working) == ["station:blocked"]
    assert result["autonomy"] == "steer" and result["writes_made"] == len(result["writes"]) > 0


def test_it_rereads_the_policy_and_says_when_its_autonomy_changes(world, capsys):
    steps = [lambda: world.policy('auto_retry = ["tool"]')]
    assert watched(world.machine(), "--apply", then=steps)["autonomy"] == "surgical"
    said = capsys.readouterr().err.splitlines()
    assert [line.rpartition(" ")[2] for line in said] == ["steer.", "surgical."]


def test_a_bad_policy_stops_its_writes_but_not_the_watcher(world, capsys):
    me, issue, comments = world.machine(), world.issue(), []

    def break_policy():
        world.policy("leese = 5")
        issue.label(world.admin, "station:ready")

    def fix():
        comments.extend(issue.comments)
        world.policy("lease = 500")

    result = watched(me, "--apply", then=[break_policy, *idle(2), fix])

    assert comments == [] and len(issue.comments) == 1
    assert (result["failed_cycles"], result["last_error"]) == (3, None)
    said = capsys.readouterr().err
    assert said.count("leese") == 1 and "again." in said
    assert [kind for task, kind in journal(me) if not task] == ["poll_failed", "poll_recovered"]


def test_it_backs_off_in_an_outage_even_at_the_start(world):
    world.ready()
    world.github.fail(any_request, 503, times=None)
    result = watched(world.machine(), then=[*idle(5), world.github.clear_faults, *idle(1)])
    assert [gap // 10 for gap in result["gaps"]] == [2, 4, 8, 16, 16, 16, 1]
    assert result["tasks_by_status"]["READY"] == 1


def test_it_sleeps_through_a_spent_quota(world):
    result = watched(
        world.machine(), then=[lambda: world.github.exhaust(world.bot, 1800), *idle(1)]
    )
    assert 1800 <= result["gaps"][1] <= 1802
    assert (result["failed_cycles"], result["last_error"]) == (1, None)


@pytest.mark.parametrize(
    ("setting", "kind"),
    [({"HIDRATADOR_TOKEN": "wrong"}, "ValidationError"), ({"HIDRATADOR_REPO": "a/b"}, "NotFound")],
)
def test_a_set_up_that_never_worked_is_refused(world, setting, kind):
    me = world.machine()
    me.env |= setting
    assert watched(me)["kind"] == kind


def test_a_warm_mirror_does_not_hide_that_the_token_may_not_write(world):
    me = world.machine(world.outsider)
    me("poll")
    assert "not an operator" in watched(me, "--apply")["error"]


@pytest.mark.parametrize("flags", [(), ("--apply",)])
def test_idle_cycles_are_free(world, flags):
    world.ready()
    watched(world.machine(), *flags, then=[*idle(2), world.github.reset_log, *idle(5)])
    assert len(world.github.log) == 18 and world.github.points == 0


def test_an_hourly_full_read_sees_what_no_feed_reports_across_restarts(world):
    me, first, second = world.machine(), world.ready(), world.ready()
    watched(me, then=idle(1))
    second.block_on(first)

    watched(me, then=idle(2))
    assert me("--offline", "task-show", second)["depends_on"] == []
    world.later(3600)
    watched(me, then=idle(1))
    assert me("--offline", "task-show", second)["depends_on"] == ["1"]


def test_the_hourly_read_costs_nothing_for_issues_that_are_no_tasks(world):
    me, gone = world.machine(), world.ready()
    for _ in range(300):
        world.issue("No task").close(world.admin)
    watched(me, then=idle(1))
    gone.delete()
    world.later(3600)
    world.github.reset_log()

    watched(me, then=idle(1))
    assert world.github.points <= 2 and me("--offline", "task-list")["tasks"] == []


def test_the_hourly_read_leaves_the_last_tenth_of_the_quota(world):
    me, gone = world.machine(), world.ready()

    def run_low():
        world.later(3600)
        world.bot.rate_limit = 1000
        world.github.exhaust(world.bot)
        world.bot.rate_limit = 1050

    def tasks():
        seen.append(len(me("--offline", "task-list")["tasks"]))

    seen = []
    early = [lambda: world.later(3000), run_low, gone.delete, tasks]
    with patch.object(engine, "FULL_READ_SECONDS", 6610):
        watched(me, then=[*early, tasks, lambda: world.later(3600), *idle(1), tasks])
    assert seen == [1, 1, 0]


def test_a_full_read_that_keeps_failing_does_not_starve_other_cycles(world):
    def break_long_reads():
        world.later(3600)
        world.github.fail(lambda request: request.is_graphql, 503, times=None)

    world.ready()
    result = watched(world.machine(), then=[break_long_reads, *idle(4)])
    assert (result["cycles"], result["failed_cycles"]) == (6, 2)


def test_the_writes_that_it_remembers_are_bounded(world, monkeypatch):
    monkeypatch.setattr(engine, "KEPT_WRITES", 2)
    result = watched(world.machine(), "--apply", then=[world.ready] * 4 + idle(1))
    assert (result["writes_made"], len(result["writes"])) == (4, 2)


def test_one_watcher_to_a_board_and_a_crash_leaves_no_lock(world):
    me = world.local()
    first = me.spawn("watch")
    assert "autonomy: observe" in first.stderr.readline()
    me.refused("watch", kind="Conflict", words="watcher_locked")
    me.env |= {"HIDRATADOR_TOKEN": world.bot.token}
    assert watched(me, "--repo", "acme/api")["exit"] == 130

    first.kill()
    first.wait()
    second = me.spawn("watch")
    second.stderr.readline()
    locks = me.db.with_name("ledger.sqlite.locks")
    assert {stat.S_IMODE(path.stat().st_mode) for path in locks.iterdir()} == {0o600}
    second.send_signal(signal.SIGINT)
    result = result_of(second)
    assert (result["exit"], result["kind"], result["cycles"]) == (130, "interrupted", 1)


@pytest.mark.parametrize("interval", ["0", "-1", "nan", "inf", "soon"])
def test_the_interval_is_a_length_of_time(world, interval):
    world.local().refused("watch", "--interval", interval, kind="ValidationError")


def test_the_terminal_view_shows_who_works_and_what_needs_a_person(world, capsys, monkeypatch):
    me = world.machine()
    me.start(world.ready(title="Export \x1b[2J[bold]invoices"), owner="worker-1")
    me.finish(world.ready(title="Paginate"))
    monkeypatch.setattr(Invocation, "on_terminal", True)

    watched(me)

    shown = capsys.readouterr().out
    assert shown.index("Needs you") < shown.index("Paginate") < shown.index("worker-1")
    assert "min left" in shown and "[bold]invoices" in shown and "\x1b[2J" not in shown
