"""A poll merges what a person has approved, and nothing else."""

import pytest

from support.jobs import Job, about
from support.reviewing import MERGE, NIT, InReview
from support.world import said, stations


def is_merge(request):
    return request.path.endswith("/merge")


@pytest.fixture
def work(world):
    world.policy(MERGE)
    return InReview(world, world.writer, scope="health.py")


def test_an_approved_pull_request_is_merged_when_its_checks_pass(world, work):
    warm = world.machine()
    work.ci("skipped", "deploy"), work.ci("pending"), work.review("APPROVED", "LGTM")
    work.poll(warm), work.ci("success")
    assert [write["op"] for write in warm("poll")["writes"]] == ["merge"]
    warm.apply("poll", "--no-merge"), Job(world).use(about(work.issue), apply="true")
    assert not work.pull.merged
    work.poll(warm)
    assert work.pull.merged and stations(work.issue) == ["station:done"]
    world.quiet(warm)


def no_policy(world, work):
    world.policy(""), work.approved()
    yield
    world.policy(MERGE)


def no_write_access(world, work):
    world.policy(MERGE + 'trusted_bots = ["github-actions", "lint"]')
    work.approved(world.triager).approved(world.outsider).approved(world.github.app("lint"))
    yield
    work.approved()


def ran_the_agent(world, work):
    work.approved(world.writer)
    yield
    world.policy(MERGE + "self_accept = true")


def older_head(world, work):
    work.approved().push(), work.ci("success")
    yield
    work.approved()


def dismissed(world, work):
    work.approved().pull.reviews[0].state = "DISMISSED"
    yield
    work.approved()


def red_like_the_base(world, work):
    world.repo.head_of("main").check("audit", "failure")
    work.approved().ci("failure", "audit")
    yield
    work.ci("success", "audit")


def checks_yet_to_begin(world, work):
    world.repo.head_of("main").check("tests", "success")
    work.review("APPROVED")
    yield
    work.ci("success")


def a_check_that_the_token_cannot_see(world, work):
    world.bot.without = ("checks",)
    work.approved().ci("failure", "coverage", workflow=None)
    yield
    work.ci("success", "coverage", workflow=None)


def changes_requested(world, work):
    work.review("CHANGES_REQUESTED", by=world.triager), work.revise(), work.approved()
    yield
    work.review("APPROVED", by=world.triager)


def a_fresh_remark(world, work):
    thread = work.approved().review("COMMENTED", "", NIT, by=world.triager, wait=1).threads[0]
    yield
    thread.resolved = True
    work.review("APPROVED")


def draft(world, work):
    work.approved().pull.draft = True
    yield
    work.pull.draft = False


def another_base(world, work):
    work.approved().pull.retarget("production")
    yield
    work.pull.retarget("main")


def a_hold(world, work):
    work.approved().issue.label(world.admin, "hold:all")
    yield
    work.issue.unlabel(world.admin, "hold:all")


def the_gate(world, work):
    work.approved().pull.files.append("billing.py")
    yield
    work.pull.files.pop()


@pytest.mark.parametrize(
    "obstacle",
    [
        *(no_policy, no_write_access, ran_the_agent, older_head, dismissed, red_like_the_base),
        *(checks_yet_to_begin, a_check_that_the_token_cannot_see, changes_requested),
        *(a_fresh_remark, draft, another_base, a_hold, the_gate),
    ],
)
def test_a_merge_waits_for(world, work, obstacle):
    next(story := obstacle(world, work))
    work.poll()
    assert not any(map(is_merge, world.github.writes))
    next(story, None)
    work.poll()
    assert work.pull.merged


def test_a_push_just_before_the_merge_does_not_slip_in(world, work):
    work.approved()
    slip = world.github.on(is_merge, lambda _: work.push())
    assert work.poll()["problems"] == [] and slip.fired and not work.pull.merged


def test_a_check_that_starts_late_is_seen_before_the_merge(world, work):
    work.approved()
    world.github.on(lambda r: r.path.endswith("/files"), lambda _: work.ci("pending", "browser"))
    work.poll()
    assert not work.pull.merged


def test_a_refusal_is_a_problem_that_a_watcher_does_not_ask_about_at_every_poll(world, work):
    work.approved()
    world.bot.without = ("contents:write",)
    with world.machine().board(apply=True) as board:
        assert all("403" in board.poll().problems[0].error for _ in range(5))
        assert sum(map(is_merge, world.github.writes)) <= 2  # once more after telling of it
        world.bot.without = ()
        world.later(600)
        assert board.poll().problems == [] and work.pull.merged


def test_accept_approves_the_change_as_it_then_is(world, work):
    work.ci("success")
    for who, words in ((world.writer, "did this work"), (world.triager, "write access")):
        work.say("/task accept", by=who), work.poll()
        assert words in said(work.issue)
    work.ci("pending", "browser"), work.say("/task accept", on=work.pull), work.poll()
    assert "**Approved** by ada" in said(work.issue)
    work.push(), work.ci("success"), work.ci("success", "browser"), work.poll()
    assert not work.pull.merged
    work.say("/task accept"), work.push(), work.ci("success"), work.ci("success", "browser")
    work.poll()
    assert "has changed since" in said(work.issue) and not work.pull.merged
    work.say("/task accept"), work.poll()
    assert work.pull.merged


def test_accept_does_not_cover_a_push_between_it_and_the_poll_that_submits(world, work):
    work.say("/task retry"), work.say("/task start", by=world.writer), work.poll()
    work.say("/task finish Done", by=world.writer), work.say("/task accept")
    work.push(), work.ci("success"), work.poll()
    assert not work.pull.merged


def test_an_approval_in_the_same_second_as_the_last_look_is_not_missed(world):
    world.policy(MERGE)
    work, me = InReview(world), world.machine()
    work.ci("success")
    work.review("COMMENTED", "Nearly", wait=0)
    me("task-list")
    work.review("APPROVED")
    work.poll(me)
    assert work.task()["status"] == "DONE"
