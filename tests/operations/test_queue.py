"""What `next` offers and `--next` takes, on a board that people and a fleet keep changing."""

import pytest

from support.world import posts_comment

TAKE = ("start", "--next", "--owner", "w")


def offered(machine):
    result = machine("next", "--limit", 10)
    return [task["id"] for task in result["tasks"]], [each["reason"] for each in result["waiting"]]


def test_a_task_that_is_assigned_waits_but_can_be_started_by_id(world):
    issue = world.issue()
    issue.assign(world.admin, world.writer)
    world.later()
    issue.label(world.admin, "station:ready")
    world.later()

    assert offered(world.machine()) == ([], ["it is assigned to wes"])
    world.machine().refused(*TAKE, kind="NotFound")
    assert world.machine().start(issue)


def test_a_parent_waits_until_its_sub_issues_are_closed(world):
    parent, part, server = world.ready(), world.issue(), world.machine()
    parent.parts.append(part)
    assert offered(server) == ([], ["it has open sub-issues: #2"])

    part.close(world.admin)
    world.later()
    assert offered(server) == (["1"], [])


def test_a_reservation_holds_when_its_label_is_gone_and_its_issue_is_not_among_the_newest(world):
    holder, rival = world.ready(scope="src"), world.ready(scope="src/api")
    world.machine().start(holder)
    holder.labels.clear()  # deleting a label leaves no event
    for _ in range(101):
        world.issue("No task")

    world.machine().refused("start", rival, "--owner", "w", words="reserved by 1")


@pytest.mark.parametrize("hold", [False, True])
def test_a_deleted_task_reserves_and_holds_nothing(world, hold):
    gone, free, server = world.ready(scope="src"), world.ready(scope="src/api"), world.machine()
    server.start(gone)
    gone.label(world.admin, *["hold:all"] * hold)
    world.later()
    server.apply("poll")
    gone.delete()
    world.later()

    assert server.apply(*TAKE)["task_id"] == str(free)


def test_after_a_lost_claim_it_chooses_at_random_at_the_highest_priority(world, monkeypatch):
    first, *equals = (world.ready(priority="high") for _ in range(4))
    world.ready()
    choices = []
    monkeypatch.setattr("random.choice", lambda tasks: choices.append(tasks) or tasks[-1])
    world.github.on(posts_comment, lambda _: world.machine().start(first))

    assert world.machine().apply(*TAKE)["task_id"] == str(equals[-1])
    assert [[task.id for task in tasks] for tasks in choices] == [["1"], ["2", "3", "4"]]


def test_a_task_on_which_github_refuses_writes_is_passed_over_three_times_at_most(world):
    issues = [world.ready() for _ in range(4)]
    world.github.fail(lambda r: r.is_write and "/issues/1/" in r.path, 403, times=None)
    assert world.machine().apply(*TAKE)["task_id"] == str(issues[1])

    refusing = world.github.fail(posts_comment, 403, times=None)
    world.ready()
    world.machine().refused(*TAKE, kind="adapter")
    assert refusing.fired == 3


def test_each_task_of_a_chain_is_read_once(world, monkeypatch):
    from hidratador.ledger.mirror import Mirror

    me, reads, read = world.local(), [], Mirror._task
    with me.board(local=True) as board:
        for n in range(60):
            board.triage(board.task_add(f"T{n}", objective="A", depends_on=[f"T{n - 1}"][:n]).id)
    monkeypatch.setattr(Mirror, "_task", lambda *given: reads.append(1) or read(*given))

    assert offered(me)[0] == ["T0"] and len(reads) < 3 * 60
