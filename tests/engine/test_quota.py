"""What each job may spend of GitHub's quota. Lookups of a permission are counted apart."""

from itertools import pairwise

import pytest

from support.planning import Planned
from support.world import brief


def spent(world, job):
    """The requests that a job made, but for those about permissions."""
    world.github.reset_log()
    job()
    return [request for request in world.github.log if "/collaborators" not in request.path]


def points(requests):
    return sum(request.points for request in requests)


def board_of(world, size, comments=0):
    issues = [world.issue(labels=["station:inbox"], scope=f"src/{n}") for n in range(size)]
    for issue in issues:
        for n in range(comments):
            issue.comment(world.writer, f"Remark {n}")
    world.later(120)
    return issues


def test_a_first_poll_costs_a_request_for_each_hundred_tasks(world):
    board_of(world, 201, comments=3)
    for _ in range(300):
        world.issue("No task").close(world.admin)

    assert len(spent(world, lambda: world.machine()("poll"))) <= 3 + 4


def test_an_idle_poll_is_free_and_fifty_changes_cost_five_points(world):
    issues, laptop = board_of(world, 120), world.machine()
    laptop.apply("poll")

    idle = spent(world, lambda: laptop.apply("poll"))
    assert len(world.github.log) <= 3 and points(idle) == 0

    for issue in issues[:50]:
        issue.comment(world.writer, "Any news?")
    assert points(spent(world, lambda: laptop.apply("poll"))) <= 5


def test_polls_are_free_again_soon_after_their_own_writes(world):
    world.ready()
    world.policy("lease = 600")
    laptop = world.machine()
    laptop.apply("poll")
    laptop.apply("poll")
    world.later(3600)

    assert points(spent(world, lambda: laptop.apply("poll"))) == 0


@pytest.mark.parametrize("command", ["/task ready", "/task cancel", "/task status"])
def test_one_event_on_an_empty_ledger_takes_three_reads(world, command):
    issue = board_of(world, 120)[0]
    issue.comment(world.admin, command)

    requests = spent(world, lambda: world.machine().apply("poll", "--issue", issue))

    assert issue.comments[-1].author is world.bot
    assert sum(not request.is_write for request in requests) <= 3


def test_an_uncontended_claim_takes_ten_requests(world):
    board_of(world, 20)
    issue, laptop = world.ready(scope="docs"), world.machine()
    laptop.apply("poll")
    world.later()

    assert len(spent(world, lambda: laptop.start(issue))) <= 10


def test_a_poll_stops_short_of_the_write_limit_but_a_session_does_not_wait(world):
    issues = [world.issue(brief(), labels=["station:ready"]) for _ in range(90)]
    laptop = world.machine()
    laptop.env["HIDRATADOR_SETTLE"] = "0.01"  # with a second between writes, no minute is full

    deferred = laptop.apply("poll")["deferred"]

    assert deferred == sum(not issue.comments for issue in issues) > 0
    assert laptop.apply("poll")["deferred"] == deferred
    assert laptop.start(issues[0])
    world.later(61)
    assert laptop.apply("poll")["deferred"] == 0
    assert all(issue.comments for issue in issues) and world.github.breaches == []


def test_a_brief_that_does_not_fit_costs_an_idle_poll_nothing(world):
    world.ready(acceptance="It answers 200. " * 1000)
    server = world.machine()
    for _ in range(2):
        server.apply("poll")
        world.later(100)
    world.github.reset_log()

    assert len(server.apply("poll")["problems"]) == 1
    assert world.github.points == 0


def test_taking_the_next_task_is_as_cheap_as_naming_it(world):
    world.ready(scope="src")
    server = world.machine()
    server.apply("poll")
    world.later(100)
    world.github.reset_log()

    server.apply("start", "--next", "--owner", "worker")

    assert len(world.github.log) <= 10


def test_a_poll_leaves_a_second_between_writes_after_its_first_ten(world):
    for _ in range(14):
        world.ready()
    world.machine().apply("poll")
    times = [request.at for request in world.github.writes]
    assert times[9] == times[0] and all(b - a >= 1 for a, b in pairwise(times[9:]))


def test_accepting_a_plan_on_an_empty_ledger_does_not_read_the_whole_board(world):
    oldest = board_of(world, 120)[0]
    big, job = Planned(world), world.machine()
    big.say("/task accept")

    job.apply("poll", "--issue", big.issue)

    known = {task["id"] for task in job("--offline", "task-list")["tasks"]}
    assert len(big.issue.parts) == 2 and str(oldest) not in known
