"""What operators do in GitHub's own interface goes through the same moves as the command line."""

import pytest

from support.world import keyed, said, stations


@pytest.fixture
def server(world):
    return world.machine()


@pytest.fixture
def issue(world, server):
    ready = world.ready(scope="src/api")
    server.apply("poll")
    world.later()
    return ready


@pytest.fixture
def say(world, server, issue):
    """Comments, lets a poll answer, and gives the last comment."""

    def comment(text, by=world.admin):
        issue.comment(by, text)
        world.later()
        server.apply("poll")
        return said(issue)

    return comment


def test_a_person_takes_a_task_through_with_comments_alone(world, server, issue, say):
    assert "No agent will take it" in say("/task start", world.triager)
    world.later(86_400)
    assert "Blocked" in say("/task fail The spec is unclear", world.triager)
    assert "The spec is unclear" in say("/TASK Retry See the wiki")
    say("/task start", world.triager)
    assert "Ready for attempt 3" in say("/task release", world.triager)
    say("/task start", world.triager)
    assert "Tried by hand" in say("Phew.\r\n/task finish Tried by hand", world.triager)
    assert "Done" in say("/task accept")

    assert (stations(issue), issue.state) == (["station:done"], "closed")
    world.quiet(server)


def test_commands_that_move_nothing_get_one_reply_each(world, server, issue, say):
    assert "75,000" in say("/task budget 75k")
    assert "Context added" in say("/task context Use port 8080")
    assert "waiting for an agent" in say("/task status")
    assert "`/task cancel REASON`" in say("/task help")
    assert "Did you mean `/task retry`?" in say("/task rety")
    assert "Refused" in say("/task budget lots")

    assert len(issue.comments) == 1 + 2 * 6
    assert server.task(issue)["token_budget"] == 75_000
    assert "Use port 8080" in keyed(issue, "handoff-1-1")[0].body
    world.quiet(server)


def test_what_only_looks_like_a_command_gets_no_reply(world, server, issue):
    for text in (
        "> /task cancel",
        "```\n/task cancel\n```",
        "<!--\n/task cancel\n-->",
        "A /task cancel",
    ):
        issue.comment(world.admin, text)
    issue.comment(world.outsider, "/task cancel")
    issue.comment(world.github.app("stranger"), "/task cancel")
    issue.comment(world.admin, "Looks good").edit(world.writer, "/task cancel")
    before = len(issue.comments)

    server.apply("poll")

    assert len(issue.comments) == before and stations(issue) == ["station:ready"]


def test_intents_are_foreseen_by_readers_and_answered_oldest_first(world, server, issue):
    issue.comment(world.writer, "/task start")
    issue.comment(world.triager, "/task start")

    with world.no_writes():
        assert server.task(issue)["owner"] == "wes"
        server.refused("start", issue, "--owner", "agent", words="task is IN_PROGRESS")
    server.apply("poll")

    assert "claimed by `wes`" in said(issue, -2)
    assert "@tia" in said(issue) and "this task is being worked on" in said(issue)
    world.quiet(server)


def test_an_unanswered_claim_already_reserves_its_scope(world, server, issue):
    other, third = world.ready(scope="src"), world.ready(scope="src/api/v2")
    third.comment(world.writer, "/task start")
    world.later()
    issue.comment(world.triager, "/task start")

    world.machine().refused("start", other, "--owner", "agent", words="scope reserved")
    server.apply("poll")

    assert stations(third) == ["station:in-progress"] and "reserved by 3" in said(issue)


def test_assigning_claims_and_unassigning_releases(world, server, issue):
    issue.assign(world.admin, world.writer)
    server.apply("poll")
    assert (server.task(issue)["owner"], server.task(issue)["expires_at"]) == ("wes", None)

    issue.unassign(world.writer, world.writer)
    server.apply("poll")

    assert stations(issue) == ["station:ready"] and keyed(issue, "handoff-1-2")


def test_assignment_does_not_disturb_an_agents_session(world, server, issue):
    session = server.start(issue, owner="wes")

    issue.assign(world.admin, world.writer)
    issue.unassign(world.admin, world.writer)

    world.quiet(server)
    assert server.checkpoint(session)["status"] == "IN_PROGRESS"


def test_labels_move_a_task_and_the_old_label_comes_off(world, server, issue):
    for station in ("in-progress", "blocked", "ready", "inbox", "cancelled"):
        world.later(61)
        issue.label(world.admin, f"station:{station}")
        server.apply("poll")
        assert stations(issue) == [f"station:{station}"]

    assert issue.state_reason == "not_planned"


def test_an_illegal_label_is_put_back_with_one_comment(world, server, issue):
    issue.unlabel(world.writer, "station:ready")
    issue.label(world.writer, "station:done")

    server.apply("poll")

    assert stations(issue) == ["station:ready"] and issue.state == "open"
    assert len(issue.comments) == 2 and "since this task is waiting for an agent" in said(issue)
    world.quiet(server)


def test_a_removed_label_comes_back_and_a_bots_label_is_no_order(world, server, issue):
    issue.unlabel(world.admin, "station:ready")
    issue.label(world.bot, "station:cancelled")

    server.apply("poll")

    assert stations(issue) == ["station:ready"] and len(issue.comments) == 1


def test_a_label_written_late_with_a_persons_token_is_no_order(world, issue):
    laptop, other = world.machine(world.writer), world.machine(world.writer)

    def release(_):
        other.apply("release", other("status")["sessions"][0]["id"])

    world.github.on(lambda request: request.path.endswith("/labels"), release)
    laptop.call("--apply", "start", issue, "--owner", "agent")
    world.later()
    world.machine().apply("poll")

    assert stations(issue) == ["station:ready"] and other.task(issue)["attempt"] == 1


@pytest.mark.parametrize(
    ("who", "reason", "station"),
    [
        ("admin", "completed", "done"),
        ("admin", "not_planned", "cancelled"),
        ("admin", "duplicate", "cancelled"),
        ("outsider", "completed", "cancelled"),
        ("writer", "completed", "review"),
    ],
)
def test_closing_ends_the_session_but_accepts_nobodys_own_work(
    world, server, issue, who, reason, station
):
    laptop = world.machine(world.writer)
    session = laptop.start(issue)

    issue.close(getattr(world, who), reason)
    server.apply("poll")

    assert (stations(issue), issue.state) == ([f"station:{station}"], "closed")
    laptop.refused("checkpoint", session, kind="LeaseExpired")
    world.quiet(server)


def test_a_closed_issue_must_be_reopened_before_it_is_offered_again(world, server, issue):
    laptop = world.machine(world.writer)
    laptop.finish(issue, "--tokens", 300)
    issue.close(world.writer)
    server.refused("decide", issue, "retry", "--reason", "Not done", words="is closed")

    issue.reopen(world.admin)
    server.apply("poll")

    assert (stations(issue), issue.state) == (["station:inbox"], "open")
    assert server.task(issue)["tokens_used"] == 300


def test_own_work_cannot_be_accepted_by_comment_or_label_either(world, server, issue, say):
    world.machine(world.writer).finish(issue)

    assert "self_accept" in say("/task accept", world.writer)
    issue.label(world.writer, "station:done")
    server.apply("poll")

    assert stations(issue) == ["station:review"] and "self_accept" in said(issue)


def test_a_hold_by_comment_is_the_label(world, server, issue, say):
    say("/task hold")
    assert "hold:task" in issue.labels and "on hold" in say("/task start")

    say("/task resume")

    assert "hold:task" not in issue.labels and server.start(issue)


def test_a_ready_label_waits_while_any_open_issue_holds_the_board(world, server):
    freeze, issue = world.issue("Release day", labels=["hold:all"]), world.ready()
    world.quiet(server)
    assert server("status")["held"]

    freeze.close(world.admin)
    server.apply("poll")

    assert keyed(issue, "handoff-2-1") and not freeze.comments


def test_a_hold_label_holds_whoever_added_it(world, server, issue):
    world.issue(by=world.outsider, labels=["hold:all"])

    server.refused("start", issue, "--owner", "worker", words="on hold")


def test_githubs_own_dependencies_count_in_any_repository(world, server, issue):
    plain = world.issue("No task")
    foreign = world.github.repo("acme/web").open_issue(world.admin)
    issue.block_on(plain)
    issue.block_on(foreign)
    start = ("start", issue, "--owner", "w")

    server.refused(*start, words="#2, acme/web#1")
    plain.close(world.admin, "not_planned")
    foreign.close(world.admin)
    assert server.refused(*start)["error"] == "waiting for dependencies: #2"

    plain.reopen(world.admin)
    plain.close(world.admin)
    assert server.apply(*start)["status"] == "IN_PROGRESS"


def test_a_dependency_that_cannot_be_read_is_not_met(world, server):
    secret = world.github.repo("acme/secret")
    secret.private = True
    secret.open_issue(world.admin).close(world.admin)
    issue = world.ready(depends_on="acme/secret#1, #404")

    refusal = server.refused("start", issue, "--owner", "w", kind="Conflict")

    assert refusal["error"].count("(not found)") == 2


def test_a_label_that_is_taken_off_again_at_once_was_a_slip(world, server, issue):
    issue.label(world.admin, "station:cancelled")
    issue.unlabel(world.admin, "station:cancelled")

    world.quiet(server)


def test_a_persons_token_writes_a_record_before_its_first_label(world, issue):
    issue.unlabel(world.admin, "station:ready")

    writes = world.machine(world.writer).apply("poll")["writes"]

    assert [write["op"] for write in writes] == ["comment", "add_label"]
    world.quiet()


def test_closing_and_reopening_is_no_way_to_accept_ones_own_work(world):
    issue, laptop = world.ready(), world.machine(world.writer)
    laptop.finish(issue)
    issue.close(world.writer)
    issue.reopen(world.writer)
    issue.close(world.writer)

    world.machine().apply("poll")

    assert stations(issue) == ["station:review"]
