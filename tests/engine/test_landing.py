"""Approved pull requests land one by one, each on the newest base and within GitHub's rules."""

import pytest

from support.reviewing import MERGE, NIT, InReview
from support.world import said, stations

MINUTE, HOUR = 60, 3600


@pytest.fixture(autouse=True)
def _merging(world):
    world.policy(MERGE)


def green(world, count=1, **details):
    works = [InReview(world, **({"files": [f"{n}.py"]} | details)) for n in range(count)]
    for work in works:
        work.ci("success")
    return works


def approve(*works, by=None):
    for work in works:
        work.review("APPROVED", by=by, wait=2)


def move_base(world, state="success"):
    world.repo.push("main")
    world.repo.head_of("main").check("tests", state)
    world.later()


def due(*works, key="revision", machine=None):
    tasks = (machine or works[0].world.machine())("task-list")["tasks"]
    return [task[key] for work in works for task in tasks if task["id"] == work.id]


def mentions(work, login="ada"):
    return [comment.body for comment in work.pull.comments if f"@{login}" in comment.body]


# The queue


def test_only_the_first_to_be_approved_goes_on_and_only_from_the_newest_base(world):
    second, first, unread = green(world, 3)
    approve(first, second)
    world.machine().apply("poll", "--issue", second.pull)
    assert not second.pull.merged and due(second, key="turn") == ["task"]
    first.poll(warm := world.machine())
    assert (first.pull.merged, second.pull.merged) == (True, False)
    second.poll(warm)
    assert not second.pull.merged and due(second, unread, machine=warm) == ["update", None]


def test_without_up_to_date_only_githubs_own_rule_asks_for_an_update(world):
    world.policy(MERGE + "up_to_date = false")
    one, two, *late = green(world, 4)
    approve(one, two), one.poll()
    assert one.pull.merged and two.pull.merged
    world.repo.protect(strict=True)
    approve(*late), one.poll(world.machine(world.admin))
    assert due(*late) == ["update", None]


def test_one_that_cannot_go_on_holds_up_nobody(world):
    held, red, questioned, hanging, sound = works = green(world, 5)
    approve(*works)
    held.issue.label(world.admin, "hold:task")
    red.ci("failure", "lint"), hanging.ci("pending", "soak")
    questioned.review("CHANGES_REQUESTED", "Add a test", by=world.writer)
    sound.poll(warm := world.machine())
    assert not sound.pull.merged
    world.later(6 * HOUR), sound.poll(warm)
    assert [work.pull.merged for work in works] == [False] * 4 + [True]


def test_an_update_under_way_keeps_its_place(world):
    first, second = green(world, 2)
    approve(first, second), move_base(world)
    world.machine(world.admin).start(first.issue)
    first.pull.update_branch()
    assert due(second) == [None]


def test_anothers_branch_is_left_to_its_author(world):
    (theirs,), (ours,) = green(world, branch="wes/health"), green(world)
    theirs.pull.author = world.writer
    approve(theirs, ours), move_base(world), ours.poll()
    assert due(theirs, ours) == [None, "update"]
    assert ["Update branch" in text for text in mentions(theirs, "wes")] == [True]


def test_a_push_to_the_base_costs_one_light_read(world):
    works, me = green(world, 3), world.machine()
    approve(*works[1:]), me("poll"), world.later(MINUTE), me("poll")
    move_base(world), world.github.reset_log()
    works[0].pull.conflicts = True
    assert due(*works, machine=me) == ["conflict", "update", None] == due(*works)
    move_base(world), world.github.reset_log(), me("poll")
    assert not any("compare" in r.body["query"] for r in world.github.log if r.is_graphql)


# Conflicts


def test_of_conflicts_in_one_file_only_the_first_is_resolved(world):
    old, middle, young = works = green(world, 3, files=["NEWS"])
    (apart,) = green(world)
    for work in (*works, apart):
        work.pull.conflicts = True
    assert due(*works, apart) == [None, None, None, "conflict"]
    approve(young, middle)
    assert due(*works) == [None, None, "conflict"]
    assert due(*works, key="turn") == ["person", "task", "runner"]
    world.policy("")
    young.issue.label(world.admin, "hold:task")
    middle.pull.reviews[0].state = "DISMISSED"
    assert due(old, middle) == ["conflict", None]
    middle.review("CHANGES_REQUESTED", "Name it")
    assert due(old, middle) == ["conflict", "review"]


def test_a_conflict_that_kept_the_checks_from_running_does_not_wait(world):
    move_base(world)
    checked, unchecked = *green(world, files=["NEWS"]), InReview(world, files=["NEWS"])
    checked.pull.conflicts = unchecked.pull.conflicts = True
    assert due(checked, unchecked) == [None, "conflict"]


def test_conflicts_do_not_count_as_revisions_unless_they_stay_unresolved(world):
    world.policy("revisions = 1")
    (work,) = green(world)
    work.pull.conflicts = True
    work.revise(), work.revise()
    assert work.due() == "conflict"
    work.revise(change=False)
    assert work.due() == "BLOCKED"


# Approvals


def test_a_review_that_github_moves_to_a_later_head_is_void(world):
    (work,) = green(world)
    approve(work), move_base(world), work.pull.update_branch(), work.ci("success")
    work.pull.reviews[0].commit = work.pull.commit
    work.poll()
    assert not work.pull.merged and world.admin in work.pull.requested


def test_a_workers_own_word_does_not_carry_an_approval_over(world):
    (work,) = green(world)
    approve(work), move_base(world)
    assert "newest commit of main" in work.revise()["text"]
    work.pull.update_branch(), work.ci("success"), work.poll()
    assert not work.pull.merged


def test_a_commit_from_the_future_can_still_be_approved(world):
    (work,) = green(world)
    work.push(), work.ci("success")
    work.pull.commit.created_at += 9 * HOUR
    approve(work), work.poll()
    assert work.pull.merged


def test_a_merge_waits_for_an_approver_who_was_asked_again(world):
    (work,) = green(world)
    approve(work), work.pull.request_review(world.writer, world.admin), work.poll()
    assert not work.pull.merged and due(work, key="turn") == ["person"]
    approve(work), work.poll()
    assert work.pull.merged


def test_naming_somebody_elses_pull_request_does_not_get_it_merged(world):
    (work,) = green(world, branch="launch")
    work.pull.edit(world.writer, "For Friday"), approve(work), work.poll()
    assert not work.pull.merged and len(mentions(work)) == 1
    work.pull.edit(world.writer, f"Closes #{work.id}"), work.poll()
    assert work.pull.merged


# Checks


def test_a_late_check_or_review_bot_is_waited_for_a_quarter_of_an_hour(world):
    world.policy(MERGE + 'up_to_date = false\nreview_bots = ["picky"]')
    move_base(world), world.repo.head_of("main").check("deploy", "success")
    (late, reviewed), warm = green(world, 2), world.machine()
    reviewed.ci("success", "deploy")
    reviewed.pull.request_review(world.admin, world.github.app("picky"))
    approve(late, reviewed), world.later(14 * MINUTE), late.poll(warm)
    assert not (late.pull.merged or reviewed.pull.merged)
    world.later(2 * MINUTE), late.poll(warm)
    assert late.pull.merged and reviewed.pull.merged


def test_a_head_that_nothing_has_tested_goes_to_a_person(world):
    move_base(world), world.repo.push("main")  # whose checks are those of the commit before
    work, warm = InReview(world), world.machine()
    work.ci("success", "license/cla"), approve(work), world.later(2 * HOUR), work.poll(warm)
    assert not work.pull.merged and ["tests" in text for text in mentions(work)] == [True]
    work.ci("success"), work.poll(warm)
    assert work.pull.merged


def test_a_failure_that_a_newer_base_does_not_have_gets_one_update_first(world):
    world.policy("")
    move_base(world, "failure")
    work, warm = InReview(world), world.machine()
    work.ci("failure"), move_base(world, "pending")
    assert due(work, machine=warm) == due(work, machine=warm) == [None]
    world.repo.head_of("main").check("tests", "success")
    assert due(work, machine=warm) == ["update"]
    work.revise(), work.ci("failure"), move_base(world)
    assert due(work) == ["checks"]


def test_a_failed_checks_annotations_reach_the_agent(world):
    work = InReview(world)
    work.ci("failure", "gate", workflow=None).annotations = [("health.py", 137, "No limit")]
    assert "health.py:137: failure: No limit" in work.revise()["text"]


# GitHub's rules and queue


def test_an_admins_token_does_not_merge_past_a_rule(world):
    world.repo.protect(resolve_threads=True)
    world.repo.grant(world.writer, "admin")
    (work,), admin = green(world), world.machine(world.writer)
    (thread,) = work.review("COMMENTED", "", NIT, by=world.outsider).threads
    approve(work), work.poll(admin), work.poll(admin)
    assert not work.pull.merged and len(mentions(work)) == 1
    thread.resolved = True  # which no feed of changes shows
    work.poll(admin)
    assert work.pull.merged


def test_a_merge_waits_until_github_has_made_up_its_mind(world):
    (work,) = green(world)
    work.pull.conflicts = None
    approve(work), work.poll()
    assert not work.pull.merged and mentions(work) == []


@pytest.mark.parametrize("account", ["bot", "writer"])
def test_a_hold_a_cancel_or_a_lost_approval_takes_it_out_of_githubs_queue(world, account):
    world.repo.protect(queue=True)
    held, cancelled, doubted, sound = works = green(world, 4)
    me = world.machine(getattr(world, account))
    approve(*works), move_base(world)
    assert [write["op"] for write in me("poll")["writes"]] == ["enqueue"] * 4
    held.poll(me)
    assert all(work.pull.queued for work in works)
    held.issue.label(world.admin, "hold:task")
    me.apply("decide", cancelled.issue, "cancel", "--reason", "Not needed")
    assert not cancelled.pull.queued
    doubted.say("@wes, wait", on=doubted.pull), held.poll(me)
    assert [work.pull.queued for work in works] == [False, False, False, True]
    held.issue.unlabel(world.admin, "hold:task"), held.poll()
    assert held.pull.queued
    world.machine(getattr(world, account)).apply("hold")
    assert not any(work.pull.queued for work in works)
    me.apply("resume"), world.later(), sound.poll(me)
    sound.pull.merge(world.bot), sound.poll(me)
    assert stations(sound.issue) == ["station:done"], said(sound.issue)


def test_what_leaves_githubs_queue_otherwise_is_updated_or_needs_a_new_approval(world):
    world.repo.protect(queue=True)
    (behind, removed), _ = green(world, 2), move_base(world)
    (thrown,) = green(world)
    approve(behind, removed, thrown), behind.poll()
    behind.pull.eject(), thrown.pull.eject(), removed.pull.dequeue(world.writer)
    world.later(), behind.poll()
    assert due(behind, removed, thrown) == ["update", None, None]
    assert [len(mentions(work)) for work in (behind, removed, thrown)] == [0, 1, 1]
    approve(removed), behind.poll()
    assert (removed.pull.queued, thrown.pull.queued) == (True, False)
