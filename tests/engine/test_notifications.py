"""When it becomes a person's turn they are told: once, by any poll, under another account."""

import pytest

from support.liveness import notifications
from support.reviewing import MERGE, InReview
from support.world import posts_comment, said

DAY = 86_400


@pytest.fixture
def work(world):
    return InReview(world)


def told(work, who=None):
    pages = (work.issue, work.pull)
    found = [item for page in pages for item in notifications(page, who or work.world.admin)]
    return ["mention" if item.kind == "IssueComment" else "request" for item in found]


def test_a_review_is_requested_once_the_checks_pass_and_again_only_for_a_new_head(world, work):
    work.ci("pending"), work.poll()
    assert told(work) == []
    work.ci("success"), work.poll()
    work.pull.requested.clear()
    world.later(DAY)
    world.quiet()
    assert told(work) == ["request"]
    work.push(), work.ci("success"), work.poll()
    assert told(work) == ["request", "request"]


def test_whoever_cannot_be_asked_is_mentioned_and_whoever_has_reviewed_is_not_asked(world, work):
    reader = world.github.user("rita")
    world.policy('notify = ["rita", "wes", "ada", "acme/owners"]')
    work.review("COMMENTED", "LGTM"), work.poll()

    assert [told(work, who) for who in (reader, world.writer, world.admin)] == [
        ["mention"],
        ["request"],
        [],
    ]
    assert "@rita, @acme/owners" in said(work.pull)
    world.policy('notify = ["rita", "acme/security"]')
    work.poll()
    assert "@acme/security," in said(work.pull) and told(work, reader) == ["mention"]
    world.quiet()


@pytest.mark.parametrize("checks", ["success", "cancelled"])
def test_ones_own_poll_does_not_use_up_the_telling(world, work, checks):
    world.policy('notify = ["ada", "wes"]')
    laptop = world.machine(world.admin)
    work.ci(checks), work.poll(laptop)
    assert (len(told(work, world.writer)), told(work)) == (1, [])
    work.poll()
    assert len(told(work, world.writer)) == len(told(work)) == 1
    world.quiet(laptop)


def test_an_approval_that_no_longer_counts_is_asked_for_again_once(world, work):
    world.policy(MERGE)
    work.ci("success"), work.review("APPROVED", by=world.writer).dismiss(world.admin)
    world.later()
    work.poll()
    work.pull.requested.clear()
    world.quiet()
    assert told(work, world.writer) == ["request"]


def test_whoever_has_just_approved_is_not_asked_again_where_people_merge(world, work):
    work.review("APPROVED", by=world.triager), work.poll()
    assert told(work, world.triager) == []


def test_an_approval_that_cannot_count_is_explained(world):
    world.policy(MERGE)
    work = InReview(world, world.admin).approved()
    work.poll()
    assert told(work) == ["mention"] and "self_accept" in said(work.pull)
    world.quiet()


def test_a_cause_is_told_once_for_each_head_and_names_stay_text(world, work):
    work.ci("cancelled", "@wes [x](https://evil.example) <b>"), work.poll()
    world.later(DAY)
    world.quiet()
    assert told(work) == ["mention"] and told(work, world.writer) == []
    assert "[x](" not in said(work.pull) and "<b>" not in said(work.pull)
    work.push(), work.ci("cancelled"), work.poll()
    assert told(work) == ["mention", "mention"]


def test_of_two_polls_that_race_one_comment_stays(world, work):
    work.ci("cancelled")
    world.github.on(posts_comment, lambda _: world.machine(world.writer).apply("poll"))
    work.poll()
    assert [comment.author for comment in work.pull.comments] == [world.writer]


@pytest.mark.parametrize("arrives", [False, True])
def test_a_notice_whose_reply_is_lost_is_posted_once(world, work, arrives):
    work.ci("cancelled")
    world.github.drop(posts_comment, after_commit=arrives)
    work.poll()
    assert told(work) == ["mention"]


def test_an_outsiders_copy_of_a_notice_silences_nothing(world, work):
    work.ci("cancelled")
    (planned,) = world.machine()("poll")["writes"]
    work.pull.comment(world.outsider, planned["body"].replace("@ada", "Ada"))
    work.poll()
    assert told(work) == ["mention"]


def test_where_the_pull_request_takes_no_comment_the_issue_gets_it(world, work):
    work.ci("cancelled")
    world.github.fail(lambda r: r.is_write and f"/{work.pull}/" in r.path, 403, times=None)
    assert work.poll()["problems"] == [] and "was cancelled" in said(work.issue)
    world.quiet()


def test_a_watcher_does_not_try_a_refused_notice_again_at_every_poll(world, work):
    work.ci("cancelled")
    refusals = world.github.fail(posts_comment, 403, times=None)
    with world.machine().board(apply=True) as board:
        assert all("403" in board.poll().problems[0].error for _ in range(3))
        assert refusals.fired == 2  # on the pull request, and on the issue
        world.github.clear_faults()
        world.later(600)
        assert board.poll().problems == [] and told(work) == ["mention"]


def test_a_refused_merge_is_known_to_every_machine_even_if_nobody_could_be_told(world, work):
    world.policy(MERGE)
    laptop, rule = world.machine(world.admin), "A code owner must approve"
    world.github.fail(lambda r: r.path.endswith("/merge"), 405, body={"message": rule}, times=None)
    work.approved().poll(laptop)
    (ask,) = world.machine()("status")["needs_you"]
    assert rule in ask["reason"] and told(work) == []

    world.machine().apply("poll", "--no-merge")
    assert told(work) == ["mention"] and rule in said(work.pull)
    world.github.clear_faults()
    work.poll()
    assert work.pull.merged


def test_nothing_is_told_of_a_draft_or_under_a_hold_until_that_ends(world, work):
    work.pull.draft = True
    work.ci("cancelled")
    world.quiet()
    work.pull.mark_ready(world.admin), work.issue.label(world.admin, "hold:task")
    world.quiet()
    work.issue.unlabel(world.admin, "hold:task")
    hold = world.issue(labels=["hold:all"])
    world.quiet()
    hold.close(world.admin), work.poll()
    assert told(work) == ["mention"]


def test_an_earlier_releases_pull_request_is_left_alone_after_a_still_week(world):
    old, new = InReview(world), InReview(world)
    submission = old.issue.comments[-1]
    submission.body = submission.body.replace(',"notifies":true', "")
    world.later(8 * DAY)
    new.poll()
    assert (told(old), told(new)) == ([], ["request"])
    assert len(world.machine()("status")["needs_you"]) == 2


def test_a_failure_that_is_retried_or_held_mentions_nobody(world):
    world.policy('auto_retry = ["tool"]')
    bot, issue = world.machine(), world.ready()
    failing = ("--category", "tool", "--summary", "No network")
    bot.apply("fail", bot.start(issue), *failing)
    session = bot.start(issue)
    issue.label(world.admin, "hold:task")
    bot.apply("fail", session, *failing)
    world.quiet(bot)
    assert notifications(issue, world.admin) == []

    issue.unlabel(world.admin, "hold:task")
    bot.apply("poll")
    assert len(notifications(issue, world.admin)) == 1 and "No network" in said(issue)
