"""Work that is submitted as a pull request, and the gate on its merge."""

import pytest

from support.world import said, stations


@pytest.fixture
def server(world):
    return world.machine()


@pytest.fixture
def issue(world):
    return world.ready(scope="src/api")


def pull_of(world, *files, body="Closes #1"):
    return world.repo.open_pull(world.bot, body=body, head="fix/health", files=files)


@pytest.mark.parametrize("body", ["Closes #1", "No closing keyword"])
def test_the_merge_is_the_acceptance(world, server, issue, body):
    pull = pull_of(world, "src/api/health.py", body=body)
    server.finish(issue, "--pr", "fix/health")
    world.machine(world.admin).refused("decide", issue, "accept", "--reason", "r", words="#2")

    pull.merge(world.admin)
    world.machine().apply("poll", "--issue", pull)

    assert (stations(issue), issue.state_reason) == (["station:done"], "completed")
    world.quiet(server)


def test_a_scope_in_prose_limits_nothing(world, server):
    issue = world.ready(scope="Mostly the routes in src/api, and whatever they need")
    pull = pull_of(world, "web/app.js")
    assert "Scope: not limited" in server("pack", issue)["text"]
    server.finish(issue, "--pr", "fix/health")

    assert server("gate", "--pr", pull.number)


def test_closing_it_unmerged_is_a_rejection(world, server, issue):
    pull = pull_of(world)
    server.finish(issue, "--pr", pull.url)

    pull.close(world.admin)
    server.apply("poll")

    assert stations(issue) == ["station:blocked"] and "@ada" in said(issue)
    assert server("failures")["failures"][0]["category"] == "rejected"


def test_only_a_live_pull_request_can_hold_the_work(world, server, issue):
    old = pull_of(world, body="")
    old.merge(world.admin)
    world.later()
    finish = ("finish", server.start(issue), "--evidence", "Done", "--pr")

    with world.no_writes():
        server.refused(*finish, old, kind="Conflict", words="already closed")
        for wrong in (issue, 99, "no/such-branch"):
            server.refused(*finish, wrong, kind="NotFound", words="pull request")


def test_a_task_with_someones_open_pull_request_is_not_offered(world, server, issue):
    server.apply("poll")
    pull = pull_of(world)
    assert "#2" in server("next")["waiting"][0]["reason"]

    pull.close(world.admin)

    assert [task["id"] for task in server("next")["tasks"]] == ["1"]


def test_files_in_scope_and_shared_paths_pass(world, server, issue):
    world.policy('shared_paths = ["uv.lock"]')
    pull = pull_of(world, "src/api/health.py", "uv.lock")

    with world.no_writes():
        assert server.apply("gate", "--pr", pull)["task_ids"] == ["1"]


@pytest.mark.parametrize(
    ("change", "stray"),
    [
        ("src/apiary.py", "src/apiary.py"),
        (("src/auth.py", "src/api/auth.py"), "src/auth.py"),
        (("src/api/auth.py", "lib/auth.py"), "lib/auth.py"),
    ],
)
def test_a_stray_file_is_named_even_on_a_later_page(world, server, issue, change, stray):
    pull = pull_of(world, *(f"src/api/{n}.py" for n in range(120)), change)

    assert server.refused("gate", "--pr", pull, kind="Conflict", words=stray)["files"] == [stray]


def test_dropping_the_closing_keyword_does_not_get_round_the_gate(world, server, issue):
    pull = pull_of(world, "deploy.sh", body="")
    server.finish(issue, "--pr", pull)

    world.machine().refused("gate", "--pr", pull, words="deploy.sh")


def test_more_files_than_github_lists_cannot_pass(world, server, issue):
    pull = pull_of(world, *(f"src/api/{n}.py" for n in range(3000)), "deploy.sh")

    server.refused("gate", "--pr", pull, kind="Conflict", words="3,000")


@pytest.mark.parametrize(
    ("command", "words"),
    [("/task hold", "on hold"), ("/task fail No good", "BLOCKED"), ("/task cancel", "CANCELLED")],
)
def test_a_stopped_task_fails_the_gate_before_any_poll_has_answered(
    world, server, issue, command, words
):
    server.start(issue)
    pull = pull_of(world, "src/api/health.py")

    issue.comment(world.admin, command)

    world.machine().refused("gate", "--pr", pull, kind="Conflict", words=words)


def test_a_pull_request_of_no_task_or_of_one_with_no_scope_passes(world, server):
    world.ready()
    world.issue("No task")

    assert server("gate", "--pr", pull_of(world, "any.py"))["task_ids"] == ["1"]
    assert server("gate", "--pr", pull_of(world, "any.py", body="Fixes #2"))["task_ids"] == []
    server.refused("gate", "--pr", 1, kind="NotFound")


def test_work_that_was_merged_before_it_was_submitted_is_done(world, server, issue):
    session, pull = server.start(issue), pull_of(world, body="")
    world.later()
    pull.merge(world.admin)

    assert server.apply("finish", session, "--evidence", "Merged", "--pr", pull)["status"] == "DONE"
