"""People join, leave and change their names, and an app cannot list a team's members."""

import pytest

from support.world import said, stations


def leaves(world, who):
    world.later()
    world.repo.grant(who, "read")
    world.later(601)  # longer than an answer about access is kept


@pytest.fixture
def mia(world):
    """She has access through a team, in a crowd that makes the list of collaborators worth it."""
    world.repo.grant(member := world.github.user("mia"), "write")
    world.repo.unlisted.add(member)
    world.repo.association = lambda _: "NONE"  # her membership is private
    busy = world.ready()
    for n in range(20):
        busy.comment(world.github.user(f"stranger-{n}"), "Any news?")
    return member


@pytest.mark.parametrize("label", ["hold:task", "hold:all"])
def test_a_hold_outlives_the_access_of_whoever_placed_it(world, label):
    issue = world.ready()
    issue.label(world.writer, label)
    leaves(world, world.writer)
    world.machine().refused("start", issue, "--owner", "w", kind="Conflict", words="hold")


def test_the_finished_work_of_someone_who_left_stands(world):
    issue, laptop, server = world.ready(), world.machine(world.writer), world.machine()
    world.policy("self_accept = true")
    laptop.finish(issue, "--tokens", 700)
    server.apply("decide", issue, "retry", "--reason", "Once more")
    laptop.finish(issue, "--tokens", 300)
    issue.close(world.writer)
    laptop.apply("poll")
    leaves(world, world.writer)

    world.quiet(server)
    for machine in (server, world.machine()):
        shown = machine.task(issue)
        assert (shown["status"], shown["tokens_used"]) == ("DONE", 1000)


def test_an_approval_stands_but_not_what_its_giver_says_after_leaving(world):
    issue = world.issue(by=world.outsider)
    issue.label(world.writer, "station:ready")
    leaves(world, world.writer)
    issue.comment(world.writer, "/task cancel")

    assert world.machine().start(issue)


def test_labelling_ones_own_issue_proves_no_access(world):
    issue = world.issue(by=world.outsider, labels=["station:ready"])
    assert world.machine().status(issue) == "INBOX"


def test_labels_from_before_a_transfer_prove_no_access(world):
    elsewhere = world.github.repo("olly/own").open_issue(world.github.user("pal"))
    elsewhere.label(world.outsider, "station:ready")
    world.later()
    assert world.machine().status(elsewhere.transfer(world.repo)) == "INBOX"


def test_a_record_edited_by_someone_who_left_keeps_its_scope_until_an_operator_decides(world):
    issue, rival, server = world.ready(scope="src"), world.ready(scope="src/api"), world.machine()
    laptop = world.machine(world.writer)
    session = laptop.start(issue)
    world.later()
    laptop.checkpoint(session)
    server.apply("poll")
    leaves(world, world.writer)

    assert "record was edited" in world.machine()("status")["needs_you"][0]["reason"]
    with world.no_writes():
        (problem,) = world.machine().apply("poll", "--issue", issue)["problems"]
        world.machine().refused("start", rival, "--owner", "w", words="reserved by 1")
    assert problem["issue"] == issue.number and "wes" in problem["error"]

    issue.comment(world.admin, "/task cancel Wes has left")
    assert world.machine().apply("poll")["problems"] == []
    assert stations(issue) == ["station:cancelled"] and "Wes has left" in said(issue)
    assert world.machine().start(rival)


def test_a_renamed_account_keeps_its_session_and_still_cannot_accept_its_own_work(world):
    issue = world.ready()
    session = world.machine(world.writer).start(issue)
    world.github.rename(world.writer, "wesley")
    world.later()

    laptop = world.machine(world.writer)
    laptop.apply("finish", session, "--evidence", "12 tests pass")
    laptop.refused("decide", issue, "accept", "--reason", "Mine", kind="Conflict")


def test_a_member_of_a_team_approves_and_claims(world, mia):
    issue = world.issue(by=world.outsider)
    issue.label(mia, "station:ready")
    world.later()
    world.machine(mia).start(issue)

    world.machine().refused("start", issue, "--owner", "w", kind="Conflict")


def test_a_member_who_passed_for_a_bystander_is_obeyed_at_once(world, mia):
    issue, server = world.ready(), world.machine()
    issue.comment(mia, "Looks right")
    server.apply("poll")
    assert not any("mia/permission" in request.path for request in world.github.log)
    world.later()

    issue.comment(mia, "/task cancel")
    server.apply("poll")
    assert stations(issue) == ["station:cancelled"]
