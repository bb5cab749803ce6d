"""Whose turn it is, in every view, and how that follows a task's neighbours and the clock."""

from support.reviewing import MERGE, NIT, InReview
from support.world import said

HOUR = 3600


def turns(machine):
    return {task["id"]: task["turn"] for task in machine("task-list")["tasks"]}


def asks(machine):
    return {ask["task_id"]: ask for ask in machine("status")["needs_you"]}


def test_the_turn_follows_a_pull_request_to_its_merge(world):
    world.policy(MERGE)
    work, warm = InReview(world), world.machine()
    for state, turn in (("pending", "github"), ("failure", "runner"), ("success", "person")):
        work.ci(state)
        assert turns(warm) == {work.id: turn}
    work.review("COMMENTED", "", NIT, wait=2)
    assert turns(warm) == {work.id: "github"}
    world.later(61)
    assert turns(warm) == {work.id: "runner"}
    session = warm.start(work.issue)
    assert turns(warm) == {work.id: "agent"}
    warm.apply("finish", session, "--evidence", "It has one"), world.later()
    work.review("APPROVED")
    assert turns(warm) == {work.id: "runner"} and asks(warm) == {}
    work.poll(warm)
    assert turns(warm) == {work.id: None}


def test_a_stored_turn_follows_its_neighbours(world):
    with world.local().board(local=True) as board:

        def turn(task):
            return board.task_show(task).turn

        for name, more in {"A": {"scope": ["src"]}, "B": {"scope": ["src/api"]}, "C": {}}.items():
            board.triage(board.task_add(name, objective=name, **more).id)
        board.task_update("C", field="depends_on", value="A")
        assert [turn(task) for task in "ABC"] == ["runner", "runner", "task"]
        session = board.start("A", owner="w").session_id
        assert [turn(task) for task in "ABC"] == ["agent", "task", "task"]
        board.release(session)
        board.task_update("A", field="depends_on", value="C")
        assert [turn(task) for task in "ABC"] == ["person", "runner", "person"]
        board.task_update("A", field="depends_on", value="")
        assert [turn(task) for task in "ABC"] == ["runner", "runner", "task"]
        board.decide("A", "cancel", reason="Not needed")
        assert [turn(task) for task in "ABC"] == [None, "runner", "person"]


def test_a_parent_and_a_part_that_wait_for_each_other_need_a_person(world):
    parent = world.ready()
    parent.parts.append(part := world.ready(depends_on=f"#{parent}"))
    (ask,) = asks(world.machine()).values()
    assert ask["task_id"] == str(part) and "cycle" in ask["reason"]


def test_a_held_board_is_one_entry_and_changes_no_turn(world):
    world.policy('auto_retry = ["tool"]')
    me, ready, retried = world.machine(), world.ready(), world.ready()
    session = me.start(retried)
    world.issue(labels=["hold:all"])
    me.apply("fail", session, "--category", "tool", "--summary", "No network")

    assert turns(me) == {str(ready): "runner", str(retried): "runner"}
    assert [(id_, "resume" in ask["action"]) for id_, ask in asks(me).items()] == [(None, True)]


def test_an_action_is_one_that_its_reader_may_take(world):
    world.policy(MERGE)
    own, other = world.machine(world.writer), world.machine(world.admin)
    own.finish(plain := world.ready())
    work = InReview(world, world.writer)

    assert all("another maintainer" in ask["action"] for ask in asks(own).values())
    assert f"decide {plain} accept" in asks(other)[str(plain)]["action"]
    assert "approve it" in asks(other)[work.id]["action"]


def test_six_still_hours_make_it_a_persons_turn_and_anything_that_happens_starts_them_anew(world):
    work, warm, ada = InReview(world), world.machine(), world.admin
    stirs = (
        lambda: work.ci("pending", "soak"),
        lambda: work.review("COMMENTED", "LGTM"),
        lambda: (work.issue.label(ada, "hold:task"), work.issue.unlabel(ada, "hold:task")),
        lambda: (work.push(), work.ci("pending")),
    )
    for stir in stirs:
        stir()
        world.later(5 * HOUR)
        work.pull.comment(world.outsider, "Any news?"), work.say("/task status")
        assert turns(warm) == {work.id: "github"}
    world.later(HOUR)
    assert turns(warm) == turns(world.machine()) == {work.id: "person"}
    assert "(tests), and nothing has happened for six hours" in asks(warm)[work.id]["reason"]


def test_a_pull_request_that_has_vanished_comes_to_a_person(world):
    (work := InReview(world)).pull.delete()
    world.repo.pulls.clear()
    world.later(6 * HOUR)
    work.poll()
    assert "@ada, pull request #2 cannot be found" in said(work.issue)


def test_a_task_is_not_passed_over_for_its_own_pull_request(world):
    own, theirs = world.ready(), world.ready()
    world.repo.open_pull(world.bot, body=f"Closes #{own}", head=f"hidratador/{own}")
    world.repo.open_pull(world.writer, body=f"Closes #{theirs}", head="mine")
    me = world.machine()

    assert [task["id"] for task in me("next", "--limit", 5)["tasks"]] == [str(own)]
    assert turns(me) == {str(own): "runner", str(theirs): "task"}


def test_only_a_critical_task_goes_before_a_revision(world):
    (red := InReview(world)).ci("failure")
    high, critical = world.ready(priority="high"), world.ready(priority="critical")
    offered = world.machine()("next", "--limit", 3)["tasks"]
    assert [task["id"] for task in offered] == [str(critical), red.id, str(high)]
