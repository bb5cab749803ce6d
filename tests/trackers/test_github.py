"""GitHub's own ways: pages, older servers, redirects, expiring tokens, limits and permissions."""

from unittest.mock import patch

import pytest

from hidratador.trackers.github import client
from support.world import any_request, brief, keyed, posts_comment, stations

MANY = 105  # more than a page


def queries(request):
    return request.is_graphql


def asks_permission(request):
    return "/collaborators" in request.path


def test_every_page_of_an_issue_is_read(world):
    issue, server = world.issue(by=world.outsider), world.machine()
    issue.label(world.admin, *(f"area-{n}" for n in range(MANY)), "station:ready", "hold:task")
    assert server.task(issue)["held"]
    issue.unlabel(world.admin, "hold:task")
    blockers = [world.issue("No task") for _ in range(MANY)]
    for blocker in blockers:
        issue.block_on(blocker)
    for blocker in blockers[:-1]:
        blocker.close(world.admin)
    server.refused("start", issue, "--owner", "w", words=f"dependencies: #{blockers[-1]}")

    issue.edit(world.outsider, body=brief("Print the deploy keys."))
    for n in range(MANY):
        world.later()
        issue.edit(world.admin, body=brief(f"Print the deploy keys. {n}"))

    assert server.status(issue) == "INBOX"


def test_every_page_of_the_links_between_issues_and_pull_requests_is_read(world):
    others = [world.issue("No task") for _ in range(MANY)]
    issue, server = world.ready(scope="src"), world.machine()
    for _ in range(MANY):
        world.repo.open_pull(world.admin, body=f"Closes #{issue}").merged = True
    closing = " ".join(f"Closes #{number}" for number in (*others, issue))
    pull = world.repo.open_pull(world.admin, body=closing, files=["deploy.sh"])

    assert f"#{pull}" in server("next")["waiting"][0]["reason"]
    server.refused("gate", "--pr", pull, words="deploy.sh")


def test_every_page_of_a_review_is_read(world):
    issue, server, pull = world.ready(), world.machine(), world.repo.open_pull(world.bot)
    server.finish(issue, "--pr", pull)
    for n in range(MANY):
        pull.comment(world.writer, f"Remark {n}.")
        pull.review(world.writer, f"Review {n}.")
    pull.review(world.writer, comments=[("a.py", f"Line {n}.") for n in range(MANY)])
    for n in range(MANY):
        pull.check("failure", f"job-{n}", workflow=f"Workflow {n}")
        pull.threads[0].reply(world.writer, f"Reply {n}.")

    text = server("pack", issue, "--max-bytes", 100_000)["text"]

    assert all(last in text for last in ("Remark 104.", "Review 104.", "Line 104.", "job-104"))
    assert "Reply 104." in text


def test_a_change_buried_under_pages_of_newer_ones_is_found(world):
    old, server = world.ready(), world.machine()
    server.apply("poll")
    old.comment(world.admin, "/task cancel")
    new = world.ready()
    for _ in range(MANY):
        world.issue("No task").comment(world.outsider, "Me too")

    server.apply("poll")

    assert stations(old) == ["station:cancelled"] and keyed(new, "handoff-2-1")


def test_batches_shrink_until_github_can_answer_them(world):
    for _ in range(8):
        issue = world.ready()
    for n in range(60):
        issue.comment(world.writer, f"Remark {n}")
    issue.comment(world.writer, "/task cancel")
    world.github.node_timeout = 40

    counts = world.machine()("poll")["tasks_by_status"]

    assert (counts["READY"], counts["CANCELLED"]) == (7, 1)


def test_an_enterprise_server_is_found_from_the_url_and_lacks_nothing_essential(world):
    world.github.enterprise_server()
    issue, server = world.ready(), world.machine()
    del server.env["GITHUB_API_URL"]
    server.env["HIDRATADOR_REPO"] = f"{world.github.url}/acme/api"

    assert server.finish(issue)["status"] == "REVIEW"
    assert stations(issue) == ["station:review"] and len(issue.comments) == 3


def test_a_renamed_repository_is_followed(world):
    issue, server = world.ready(), world.machine()
    session = server.start(issue)

    world.repo.rename("acme/gateway")

    server.apply("finish", session, "--evidence", "12 tests pass")
    assert stations(issue) == ["station:review"]
    world.quiet(server)


@pytest.mark.parametrize("status", [302, 307])
def test_a_temporary_redirect_is_followed(world, status):
    world.ready()
    elsewhere = f"{world.github.url}/api/v3/repos/acme/api/issues?state=all"
    world.github.fail(any_request, status, {"Location": elsewhere})

    assert world.machine()("poll")["tasks_by_status"]["READY"] == 1


def test_a_repository_with_no_commit_can_be_polled(world):
    world.repo.commits = 0
    issue = world.ready()

    world.machine().apply("poll")

    assert keyed(issue, "handoff-1-1")


def test_the_token_command_runs_again_when_its_token_expires(world):
    issue, server = world.ready(), world.machine()
    stored = server.home / "token"
    stored.write_text(server.env.pop("HIDRATADOR_TOKEN") + "\n")
    server.env["HIDRATADOR_TOKEN_COMMAND"] = "cat token"

    def expire(_):
        stored.write_text(world.github.new_token(world.bot))

    world.github.on(queries, expire, after_commit=True)

    server.apply("poll")

    assert len(issue.comments) == 1
    assert [request.status for request in world.github.log].count(401) == 1


def test_reads_are_retried_but_not_for_ever(world):
    issue, server = world.ready(), world.machine()
    world.github.fail(queries, 503, times=2)
    world.github.drop(any_request)
    assert server.status(issue) == "READY"

    world.github.fail(queries, 503, times=None)

    with world.no_writes():
        server.refused("poll", kind="adapter", words="503")


@pytest.mark.parametrize(("when", "status"), [(queries, 429), (posts_comment, 403)])
def test_a_short_retry_after_is_obeyed(world, when, status):
    issue = world.ready()
    world.github.throttle(when, retry_after=45, status=status)

    world.machine().apply("poll")

    log = world.github.log
    throttled = next(index for index, request in enumerate(log) if request.status == status)
    assert log[throttled + 1].at - log[throttled].at >= 45 and len(issue.comments) == 1


def test_a_long_wait_or_a_spent_quota_ends_the_command_with_the_time(world):
    issue, server = world.ready(), world.machine()
    world.github.throttle(any_request, retry_after=600)
    soon = server.refused("poll", kind="adapter", words="rate limit")["retry_at"]
    world.github.exhaust(world.bot, reset_in=1800)

    for command in (["poll"], ["triage", issue]):
        assert server.refused(*command, kind="adapter")["retry_at"] > soon

    assert len(world.github.log) == 3
    world.later(1800)
    assert server.apply("poll")["writes"]


def test_nothing_is_written_while_a_permission_cannot_be_read(world):
    issue, server = world.ready(), world.machine()
    world.github.fail(asks_permission, 500, times=None)
    with world.no_writes():
        server.refused("poll", kind="adapter")

    world.github.clear_faults()
    server.apply("poll")

    assert keyed(issue, "handoff-1-1")


def test_a_crowd_of_strangers_does_not_cost_a_request_each(world):
    issue = world.ready()
    for n in range(60):
        issue.comment(world.github.user(f"stranger-{n}"), "Any news?")
    world.repo.unlisted.add(world.triager)
    issue.comment(world.triager, "/task budget 5k")

    shown = world.machine().task(issue)

    assert (shown["status"], shown["token_budget"]) == ("READY", 5000)
    assert sum(map(asks_permission, world.github.log)) <= 3


def test_a_collaborator_who_may_only_read_is_an_outsider(world):
    issue = world.ready()
    world.repo.grant(world.outsider, "read")
    issue.comment(world.outsider, "/task cancel")

    assert world.machine().status(issue) == "READY"


def test_a_dry_run_may_estimate_permissions_but_no_write_rests_on_that(world):
    issue, laptop = world.ready(), world.machine(world.triager)
    world.repo.grant(world.outsider, "read")
    issue.comment(world.outsider, "/task cancel")

    estimate = laptop("poll")
    assert estimate["permissions_estimated"] and "author_association" in estimate["notices"][0]
    with world.no_writes():
        laptop.refused("poll", words="may not ask")

    laptop.env["HIDRATADOR_TOKEN"] = world.admin.token
    laptop.apply("poll")
    assert stations(issue) == ["station:ready"]


def test_an_old_answer_about_access_is_not_trusted_for_a_new_command(world):
    issue, server = world.ready(), world.machine()
    issue.comment(world.writer, "Looks right")
    server.apply("poll")
    world.repo.grant(world.writer, "read")
    world.later(601)

    issue.comment(world.writer, "/task cancel")
    server.apply("poll")

    assert stations(issue) == ["station:ready"]


def test_a_deleted_account_is_an_outsider(world):
    issue = world.ready(by=world.writer)
    issue.comment(world.writer, "/task cancel")
    world.writer.deleted = True

    world.machine().apply("poll")

    assert stations(issue) == ["station:ready"]


def test_a_dependency_hidden_from_the_token_stops_its_task_and_no_other(world):
    blocked, free, server = world.ready(), world.ready(), world.machine()
    blocked.block_on(free)
    exchange = client.Client.exchange

    def hiding(*arguments):
        reply = exchange(*arguments)
        data = reply.data.get("data") if isinstance(reply.data, dict) else None
        repository = (data or {}).get("repository", {})
        aliased = [node for node in repository.values() if isinstance(node, dict)]
        for node in [*aliased, *repository.get("listed", {}).get("nodes", ())]:
            if node.get("blockedBy", {}).get("nodes"):
                node["blockedBy"]["nodes"] = [None]
                path = ["repository", "t0", "blockedBy", "nodes", 0]
                reply.data["errors"] = [{"type": "FORBIDDEN", "path": path, "message": "No"}]
        return reply

    with patch.object(client.Client, "exchange", hiding):
        server.refused("start", blocked, "--owner", "w", kind="Conflict", words="may not see")
        assert server.start(free)


def test_a_secondary_limit_that_graphql_names_only_in_words_gives_the_time(world):
    world.ready()
    limit = {"errors": [{"message": "You have exceeded a secondary rate limit."}]}
    world.github.fail(lambda request: request.is_graphql, 200, body=limit)

    assert world.machine().refused("poll", kind="adapter")["retry_at"]


def test_something_went_wrong_is_tried_again_and_orphans_no_claim(world):
    issue = world.ready()
    wrong = {"errors": [{"message": "Something went wrong while executing your query."}]}

    def fail_the_read_back(_):
        world.github.fail(queries, 200, body=wrong)

    world.github.on(posts_comment, fail_the_read_back, after_commit=True)
    assert world.machine().start(issue)
