"""Machines that share nothing but GitHub never hold the same task or the same paths."""

import pytest

from support.world import brief, posts_comment, result_of, said, stations


@pytest.fixture
def tasks(world):
    """Two READY tasks whose scopes overlap."""
    issues = world.ready(scope="src/api"), world.ready(scope="src/api/metrics")
    world.machine().apply("poll")
    world.later(5)
    return issues


def claim(issue, owner="late"):
    return "start", issue, "--owner", owner


def test_the_earlier_of_two_claims_on_a_task_wins(world, tasks):
    issue, server = tasks[0], world.machine()
    world.github.on(posts_comment, lambda _: server.start(issue, owner="early"))

    world.machine().refused(*claim(issue), kind="Conflict", words="task is IN_PROGRESS")

    assert [session["owner"] for session in server("status")["sessions"]] == ["early"]
    assert len(issue.comments) == 2 and stations(issue) == ["station:in-progress"]
    world.quiet(server)


@pytest.mark.parametrize("same_task", [True, False])
def test_a_rival_that_github_shows_late_still_wins(world, tasks, same_task):
    first, second = tasks
    world.github.comment_lag = lambda comment: 0.9 if "early" in comment.body else 0
    assert world.machine().crash(*claim(first, "early"), at=posts_comment, after_commit=True)

    world.machine().refused(*claim(first if same_task else second), kind="Conflict")

    assert [session["owner"] for session in world.machine()("status")["sessions"]] == ["early"]


def test_the_later_claim_on_a_scope_is_withdrawn_with_no_failure(world, tasks):
    first, second = tasks
    world.github.on(posts_comment, lambda _: world.machine().start(first))

    world.machine().refused(*claim(second), words="resource scope reserved by 1: src/api")

    assert "withdrawn" in said(second) and stations(second) == ["station:ready"]
    fresh = world.machine()
    assert fresh.task(second)["attempt"] == 0 and fresh("failures")["failures"] == []
    world.quiet()


def test_the_earlier_claim_stands_though_its_writer_is_the_last_to_look(world, tasks):
    first, second = tasks
    rival = world.machine()
    world.github.on(posts_comment, lambda _: rival.refused(*claim(second)), after_commit=True)

    assert world.machine().start(first)


@pytest.mark.parametrize("step", [["checkpoint"], ["finish", "--evidence", "Done"]])
def test_past_the_settle_time_a_loser_is_stopped_at_its_next_step(world, tasks, step):
    first, second = tasks
    laptop = world.machine()
    world.github.comment_lag = lambda comment: 20 if comment.issue is first else 0
    world.machine().crash(*claim(first, "early"), at=posts_comment, after_commit=True)
    session = laptop.start(second)

    world.later(20)
    laptop.refused(*step, session, kind="Conflict", words="reserved by 1")

    assert stations(second) == ["station:ready"]


def test_a_session_whose_claim_proves_void_is_told_so(world, tasks):
    issue, laptop = tasks[0], world.machine()
    world.github.comment_lag = lambda comment: 20 if "early" in comment.body else 0
    world.machine().crash(*claim(issue, "early"), at=posts_comment, after_commit=True)
    session = laptop.start(issue)

    world.later(20)

    laptop.refused("checkpoint", session, kind="Conflict", words="an earlier claim won")


def test_any_poll_withdraws_a_loser_that_crashed(world, tasks):
    first, second = tasks
    world.github.comment_lag = 0.5
    for issue in tasks:
        world.machine().crash(*claim(issue), at=posts_comment, after_commit=True)
    world.later()

    world.machine().apply("poll")

    assert (stations(first), stations(second)) == (["station:in-progress"], ["station:ready"])


def test_next_takes_another_task_after_losing_one(world, tasks):
    docs = world.ready(scope="docs")
    world.github.on(posts_comment, lambda _: world.machine().start(tasks[0]))

    assert world.machine().apply("start", "--next", "--owner", "w")["task_id"] == str(docs)


def test_a_claim_whose_reply_was_lost_is_found_and_not_repeated(world, tasks):
    laptop = world.machine()
    world.github.drop(posts_comment, after_commit=True)

    session = laptop.start(tasks[0])

    assert len(tasks[0].comments) == 2
    assert laptop.checkpoint(session)["status"] == "IN_PROGRESS"


def test_real_processes_racing_for_one_scope_give_one_winner(world, tasks):
    racing = [world.machine().spawn("--apply", *claim(issue)) for issue in (*tasks, tasks[0])]

    kinds = sorted(result_of(process).get("kind", "won") for process in racing)

    assert kinds == ["Conflict", "Conflict", "won"]


def test_a_session_works_from_any_machine_but_only_under_its_account(world, tasks):
    session = world.machine().start(tasks[0])

    assert world.machine().checkpoint(session)["tokens_used"] == 100
    with world.no_writes():
        world.machine(world.admin).refused("checkpoint", session, words="belongs to the account")


def test_editing_the_body_does_not_move_a_reserved_scope(world, tasks):
    first, second = tasks
    world.machine().start(first)

    first.edit(world.admin, body=brief(scope="docs"))

    world.machine().refused(*claim(second), words="reserved by 1: src/api")


@pytest.mark.parametrize("fate", ["closed", "deleted"])
def test_an_issue_that_is_gone_reserves_nothing(world, tasks, fate):
    first, second = tasks
    laptop = world.machine()
    laptop.start(first)

    first.delete() if fate == "deleted" else first.close(world.admin, "not_planned")

    assert laptop.start(second)


def test_a_lease_runs_out_even_though_no_feed_changed(world, tasks):
    issue, laptop, server = tasks[0], world.machine(), world.machine()
    laptop.checkpoint(laptop.start(issue), summary="Test still to write")
    world.later(890)
    world.quiet(server)

    world.later(20)
    server.apply("poll")

    assert stations(issue) == ["station:blocked"]
    assert all(words in said(issue) for words in ("@ada", "lease", "Test still to write"))


def test_deleting_old_comments_loses_history_but_not_state(world, tasks):
    issue, laptop = tasks[0], world.machine()
    laptop.finish(issue, "--tokens", 700)

    for comment in issue.comments[:-1]:
        comment.delete()

    shown = world.machine().task(issue)
    assert (shown["status"], shown["tokens_used"], shown["attempt"]) == ("REVIEW", 700, 1)
    world.machine().refused(*claim(tasks[1]), words="reserved by 1")


def test_a_record_counts_only_from_an_operator_and_on_its_own_issue(world, tasks):
    first, second = tasks
    world.machine().apply("decide", first, "cancel", "--reason", "Not needed")
    record = first.comments[-1].body
    forged = record.replace('"issue":"1"', '"issue":"2"')

    second.comment(world.admin, record)
    second.comment(world.outsider, forged)
    assert world.machine().status(second) == "READY"
    second.comment(world.admin, "A remark").edit(world.outsider, forged)
    assert world.machine().status(second) == "BLOCKED"  # nobody knows what it said before

    second.comment(world.admin, forged)
    assert world.machine().status(second) == "CANCELLED"


def test_a_record_from_a_newer_release_stops_this_one_writing(world, tasks):
    issue, laptop = tasks[0], world.machine()
    issue.comment(world.bot, "<!-- hidratador-record:99 {} -->\nFrom the future.")

    with world.no_writes():
        assert "upgrade" in laptop.apply("poll")["problems"][0]["error"]
        laptop.refused(*claim(issue), words="newer Hidratador")


def test_a_scope_that_was_given_back_does_not_count_against_a_later_claim(world, tasks):
    laptop = world.machine()
    laptop.apply("release", laptop.start(tasks[0]))

    assert world.machine().start(tasks[1])


def test_no_label_is_written_for_a_record_that_may_still_lose(world, tasks):
    issue = tasks[0]
    world.github.comment_lag = lambda comment: 0.9 if "Cancelled" in comment.body else 0
    for command in (("decide", issue, "cancel", "--reason", "Not needed"), claim(issue)):
        assert world.machine().crash(*command, at=posts_comment, after_commit=True)

    writes = world.machine().apply("poll")["writes"]

    assert [w["label"] for w in writes if w["op"] == "add_label"] == ["station:cancelled"]
