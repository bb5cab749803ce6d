from types import SimpleNamespace

import pytest

from hidratador.ledger import journal
from hidratador.reports import events


@pytest.fixture
def waits(world, monkeypatch):
    """Long polls wait on the fake's clock, and do the things in this list while they do."""
    clock, meanwhile = world.github.clock, []

    def sleep(seconds):
        clock.advance(max(seconds, 0.001))
        while meanwhile:
            meanwhile.pop()()

    monkeypatch.setattr(events, "time", SimpleNamespace(monotonic=clock.exact, sleep=sleep))
    return meanwhile


def add(machine, *names):
    for name in names:
        machine("task-add", name, "--objective", "x")


def test_pages_follow_each_other_with_no_gap(world):
    me = world.local()
    add(me, "A", "B", "C")
    me("triage", "A")
    whole, paged, cursor = me("events", "--after", 0), [], 0
    while (page := me("events", "--after", cursor, "--limit", 2))["items"]:
        paged, cursor = paged + page["items"], page["cursor"]

    assert paged == whole["items"] and cursor == whole["latest"] == page["cursor"]
    moves = [(item["task_id"], item["detail"]) for item in paged if item["type"] == "moved"]
    assert moves == [("A", "INBOX"), ("B", "INBOX"), ("C", "INBOX"), ("A", "READY")]
    assert (page["first_available"], page["timed_out"]) == (1, False)


def test_a_long_poll_ends_at_the_first_event_or_times_out(world, waits):
    me, clock = world.local(), world.github.clock
    began = clock.now()
    assert me("events", "--after", 0, "--wait-ms", 3000)["timed_out"] is True
    waits.append(lambda: add(me, "A"))
    woken = me("events", "--after", 0, "--wait-ms", 25_000)
    assert woken["items"][0]["task_id"] == "A" and not woken["timed_out"]
    assert clock.now() - began == 3


def test_a_long_poll_hears_github_with_no_watcher(world, waits):
    waits.append(world.ready)
    assert world.machine()("events", "--wait-ms", 10_000)["items"][0]["detail"] == "READY"


def test_offline_it_asks_github_nothing_even_before_a_first_sync(world):
    assert world.machine()("--offline", "events", "--after", 0)["items"] == []
    assert world.github.log == []


def test_a_cursor_that_would_miss_events_is_refused(world, monkeypatch):
    monkeypatch.setattr(journal, "KEPT", 2)
    me = world.local()
    add(me, "A", "B", "C", "D")

    lost = me.refused("events", "--after", 1, kind="Conflict", words="cursor_too_old")
    assert lost["snapshot_required"] and (lost["first_available"], lost["latest"]) == (3, 4)
    assert me("events", "--after", 2)["items"] == me("events")["items"] != []
    assert me.refused("events", "--after", 10**30, words="cursor_ahead")["snapshot_required"]


@pytest.mark.parametrize(
    "bad", [("--after", -1), ("--limit", 0), ("--limit", 101), ("--wait-ms", 25_001)]
)
def test_its_limits(world, bad):
    world.local().refused("events", *bad, kind="ValidationError")
