"""Unlucky moments: something happens between a machine's read and its write."""

import pytest

from hidratador.core.errors import LedgerError
from hidratador.ledger.mirror import Mirror
from support.interleaving import Running, interleaved
from support.world import posts_comment, said, stations


@pytest.fixture(autouse=True)
def pausing():
    with interleaved():
        yield


def reads_threads(request):
    return request.is_graphql


def shows_after(world, seconds):
    """The next comment shows that late, and its writer never hears that it was posted."""
    lags = iter([seconds])
    world.github.comment_lag = lambda _: next(lags, 0)
    world.github.drop(posts_comment, after_commit=True)


def test_a_poll_does_not_withdraw_a_winner_for_a_rival_that_has_since_let_go(world):
    api, health = world.ready(scope="src/api"), world.ready(scope="src/api/health")
    other, laptop = world.ready(), world.machine()
    session = laptop.start(api)
    poll = Running(world.machine(), "poll").until(posts_comment).until(posts_comment)

    laptop.apply("release", session)
    winner = laptop.start(health)
    poll.finish()

    assert laptop.checkpoint(winner)["status"] == "IN_PROGRESS"
    assert stations(other) == ["station:ready"]


def test_a_lease_is_not_judged_by_a_read_from_before_it_ran_out(world):
    issue, laptop, server = world.ready(), world.machine(), world.machine()
    server.apply("poll")
    session = laptop.start(issue, "--lease", 20)
    world.later(3)
    poll = Running(server, "poll").until(reads_threads)

    world.later(12)
    laptop.checkpoint(session)
    world.later(10)
    poll.finish()

    assert laptop.status(issue) == "IN_PROGRESS"


def test_a_claim_whose_reply_was_lost_and_that_shows_late_is_still_won(world):
    issue, laptop = world.ready(), world.machine()
    laptop.apply("poll")
    world.later(10)
    shows_after(world, 2.5)
    claim = Running(laptop, "start", issue, "--owner", "a").until(posts_comment)
    claim.until(reads_threads).until(reads_threads)
    world.later(1)

    assert claim.finish()["ok"]
    assert sum("claimed by" in comment.body for comment in issue.comments) == 1


def test_a_claim_on_an_issue_that_was_just_closed_is_refused(world):
    issue, laptop = world.ready(), world.machine()
    laptop.apply("poll")
    world.github.on(posts_comment, lambda _: issue.close(world.admin, "not_planned"))

    laptop.refused("start", issue, "--owner", "a", kind="Conflict", words="CANCELLED")


def test_tokens_that_are_reported_just_as_the_next_attempt_begins_still_count(world):
    issue, laptop, server = world.ready(), world.machine(), world.machine()
    session = laptop.start(issue)

    def overtaken(_):
        issue.comment(world.admin, "/task release")
        server.start(issue)

    world.github.on(lambda request: request.method == "PATCH", overtaken)
    laptop.refused("checkpoint", session, "--tokens", 700, kind="LeaseExpired")

    assert server.task(issue)["tokens_used"] == 700


def test_a_change_of_scope_that_will_lose_keeps_its_old_paths_meanwhile(world):
    moving, rival = world.ready(scope="docs"), world.ready(scope="src")
    newcomer, laptop, server = world.ready(scope="docs"), world.machine(), world.machine()
    laptop.start(moving), server.apply("poll")
    world.github.on(posts_comment, lambda _: server.start(rival))
    change = Running(laptop, "task-update", moving, "--field", "scope", "--value", "src")
    change.until(lambda _: "Scope changed" in said(moving)).kill()

    server.refused("start", newcomer, "--owner", "b", words="reserved by 1: docs")
    server.apply("poll")
    assert server.task(moving)["scope"] == ["docs"]


def test_claims_whose_outcomes_hang_on_each_other_do_not_hang_the_poll(world):
    first = world.ready(scope="src")
    second = world.ready(scope="src", depends_on="#1")
    second.comment(world.writer, "/task start")
    world.later()
    first.comment(world.writer, "/task start\n/task finish Tests pass")
    first.comment(world.admin, "/task accept")
    server = world.machine()

    server.apply("poll")

    assert stations(first) in (["station:done"], ["station:ready"])
    server.apply("poll")  # the other task's packet gains its dependency's result
    world.quiet(server)


def test_a_failure_that_waits_for_its_retry_under_a_hold_shows_as_blocked(world):
    world.policy('auto_retry = ["lease_expired"]')
    issue, server = world.ready(), world.machine()
    server.start(issue)
    issue.label(world.admin, "hold:task")
    world.later(901)

    server.apply("poll")
    assert stations(issue) == ["station:blocked"]

    server.apply("resume", issue)
    assert stations(issue) == ["station:ready"]


def test_a_ledger_that_fails_midway_is_not_posted_as_the_answer(world, monkeypatch):
    issue, server = world.ready(scope="src"), world.machine()
    server.apply("poll")
    issue.comment(world.admin, "/task start")
    reservations = Mirror.reservations

    def failing(mirror, scope, but):
        if mirror.recorded(but).intents and not mirror.ledger._db.in_transaction:
            raise LedgerError("cannot use the ledger: disk I/O error")
        return reservations(mirror, scope, but)

    with monkeypatch.context() as patched, world.no_writes():
        patched.setattr(Mirror, "reservations", failing)
        server.refused("poll", words="disk I/O error")

    server.apply("poll")
    assert "claimed by `ada`" in said(issue)


def test_an_intent_whose_record_would_be_too_long_is_refused_and_the_poll_goes_on(world):
    paths = "\n".join(f"- `src/{number}/{'文' * 200}`" for number in range(100))
    huge, plain = world.ready(scope=paths), world.ready()
    huge.comment(world.admin, "/task start")

    world.machine().apply("poll")

    assert "`/task start` had no effect" in said(huge) and "the limit is 65,000" in said(huge)
    assert "Ready for attempt 1" in said(plain)


def test_a_poll_of_one_issue_from_an_empty_ledger_withdraws_a_loser_that_crashed(world):
    winner, loser = world.ready(scope="src"), world.ready(scope="src/api")
    laptop, server = world.machine(), world.machine()
    server.apply("poll")
    world.github.on(posts_comment, lambda _: server.start(winner))
    claim = Running(laptop, "start", loser, "--owner", "late")
    claim.until(lambda _: "claimed by" in said(loser)).kill()
    world.later(901)

    world.machine().apply("poll", "--issue", loser)

    assert stations(loser) == ["station:ready"] and "Claim withdrawn" in said(loser)


def test_a_failure_that_no_poll_has_recorded_has_one_time_on_every_machine(world):
    silent, stopped, early = world.ready(), world.ready(), world.machine()
    early.start(silent, "--lease", 10), early.start(stopped)
    stopped.comment(world.admin, "/task fail Wrong branch")
    world.later(20)
    seen = early("failures")["failures"]

    world.later(60)

    assert len(seen) == 2 and world.machine()("failures")["failures"] == seen


def test_adding_again_clears_the_copy_that_a_crashed_rival_left(world):
    adding = ("task-add", "M-1", "--objective", "x")
    kept = world.repo.issues[int(world.machine().apply(*adding)["id"])]
    copy = world.issue(kept.body, kept.title, by=world.bot, labels=["station:inbox"])

    server = world.machine()
    server.apply(*adding)

    assert [task["id"] for task in server("task-list")["tasks"]] == [str(kept.number)]
    assert copy.state == "closed"
