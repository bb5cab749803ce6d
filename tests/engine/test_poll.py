"""A labelled issue becomes one handoff comment, however often and wherever it is polled."""

import github3
import pytest

from support.world import any_request, brief, keyed, posts_comment, result_of, said, stations


def test_a_dry_run_shows_the_handoff_and_queues_nothing(world):
    issue, laptop = world.ready(), world.machine()

    with world.no_writes():
        result = laptop("poll")

    (write,) = result["writes"]
    assert (result["applied"], write["op"], write["issue"]) == (False, "comment", issue.number)
    assert "Add GET /healthz." in write["body"]
    assert "nothing was written" in result["notices"][0]
    issue.unlabel(world.admin, "station:ready")
    world.quiet(laptop)


def test_the_handoff_is_published_once_and_another_client_reads_it_back(world):
    issue, laptop = world.ready(), world.machine()
    laptop.env["HIDRATADOR_APPLY"] = "1"

    result = laptop("poll")

    assert result["applied"] and result["tasks_by_status"]["READY"] == 1
    world.quiet(laptop)
    world.machine().start(issue, owner="night shift")
    reader = github3.GitHubEnterprise(world.github.url, token=world.outsider.token)
    seen = reader.issue("acme", "api", issue.number)
    handoff, claim = seen.comments()
    assert handoff.body.startswith("<!-- hidratador:handoff-1-1:")
    assert "It answers 200." in handoff.body and "night shift" in claim.body
    assert handoff.user.login == "github-actions[bot]"
    assert [label.name for label in seen.labels()] == ["station:in-progress"]


def test_other_issues_and_pull_requests_are_never_touched(world):
    world.issue(labels=["bug"]).comment(world.admin, "/task ready")
    world.repo.open_pull(world.admin).label(world.admin, "station:ready")

    with world.no_writes():
        assert not any(world.machine().apply("poll", "--full")["tasks_by_status"].values())


def test_the_handoff_follows_the_thread_until_the_attempt_starts(world):
    issue, laptop = world.ready(), world.machine()
    laptop.apply("poll")

    issue.edit(world.admin, body=brief("Add GET /readyz."))
    issue.comment(world.writer, "Mind the proxy.")
    laptop.apply("poll")
    (handoff,) = keyed(issue, "handoff-1-1")
    assert "/readyz" in handoff.body and "Mind the proxy." in handoff.body

    laptop.start(issue)
    issue.comment(world.writer, "One more thing.")
    world.quiet(laptop)


@pytest.mark.parametrize("person", [False, True])
def test_of_two_racing_pollers_the_later_clears_its_copy_away(world, person):
    issue = world.ready()
    late = world.machine(world.writer if person else None)
    world.github.on(posts_comment, lambda _: world.machine().apply("poll"))

    late.apply("poll")

    assert len(keyed(issue, "handoff-1-1")) == 1
    others = [said(issue, index)[:10] for index in range(1, len(issue.comments))]
    assert others == (["Superseded"] if person else [])
    world.quiet(late)


def test_real_processes_that_share_a_ledger_publish_once(world):
    issues, laptop = [world.ready(), world.ready()], world.machine()

    results = map(result_of, [laptop.spawn("poll", "--apply") for _ in range(2)])

    assert [result["exit"] for result in results] == [0, 0]
    assert [len(issue.comments) for issue in issues] == [1, 1]


@pytest.mark.parametrize("landed", [False, True])
def test_a_write_of_unknown_outcome_is_read_back_before_it_is_sent_again(world, landed):
    issue = world.ready()
    world.github.comment_lag = 0.9
    world.github.fail(posts_comment, 502, after_commit=landed)

    world.machine().apply("poll")

    assert len(issue.comments) == 1
    assert len(world.github.writes) == (1 if landed else 2)


def test_a_comment_that_never_shows_is_not_posted_again(world):
    issue = world.ready()
    world.github.comment_lag = 600

    world.machine().refused("poll", kind="adapter", words="within 30 s")

    assert len(issue.comments) == 1


def test_a_change_in_the_same_second_as_the_last_poll_is_seen(world):
    issue, laptop = world.ready(), world.machine()
    issue.edit(world.admin, body=brief("First wording."))
    assert laptop.task(issue)["objective"] == "First wording."

    issue.edit(world.admin, body=brief("Second wording."))

    assert laptop.task(issue)["objective"] == "Second wording."


def test_a_comment_that_shows_late_behind_newer_ones_is_seen(world):
    slow, busy, laptop = world.ready(), world.ready(), world.machine()
    laptop.apply("poll")
    world.github.comment_lag = lambda comment: 20 if comment.issue is slow else 0
    slow.comment(world.admin, "/task cancel")
    world.later(5)
    busy.comment(world.admin, "Looks fine.")
    laptop.apply("poll")

    world.later(20)
    laptop.apply("poll")

    assert stations(slow) == ["station:cancelled"]


def test_one_issue_can_be_polled_alone(world):
    first, second, laptop = world.ready(), world.ready(), world.machine()

    laptop.apply("github-poll", "--issue", second.url)

    assert (len(first.comments), len(second.comments)) == (0, 1)
    laptop.refused("poll", "--issue", "acme/web#1", words="not an issue of this board")


def test_a_task_with_a_problem_does_not_stop_the_others(world):
    locked, vague, fine = world.ready(), world.ready(budget="plenty"), world.ready()
    locked.locked = True

    result = world.machine().apply("poll")

    problems = {problem["issue"]: problem["error"] for problem in result["problems"]}
    assert "locked" in problems[locked.number] and "plenty" in problems[vague.number]
    assert stations(vague) == ["station:inbox"] and "plenty" in said(vague)
    assert keyed(fine, "handoff-3-1")


@pytest.mark.parametrize("fate", ["deleted", "transferred"])
def test_an_issue_that_vanishes_under_a_write_is_dropped(world, fate):
    gone, kept, laptop = world.ready(), world.ready(), world.machine()
    web = world.github.repo("acme/web")
    vanish = gone.delete if fate == "deleted" else lambda: gone.transfer(web)
    world.github.on(posts_comment, lambda _: vanish())

    assert laptop.apply("poll")["problems"] == []

    assert [task["id"] for task in laptop("task-list")["tasks"]] == [str(kept)]
    assert not any(issue.comments for issue in web.issues.values())


def test_a_full_poll_notices_a_deleted_handoff_and_old_tasks(world):
    old, issue, laptop = world.ready(), world.ready(), world.machine()
    laptop.apply("decide", old, "cancel", "--reason", "Not needed")
    laptop.apply("poll")
    world.later(3600)
    issue.comments[0].delete()

    result = laptop.apply("poll", "--full")

    assert len(keyed(issue, "handoff-2-1")) == 1
    assert result["tasks_by_status"]["CANCELLED"] == 1


def test_offline_answers_come_from_the_mirror_and_say_how_old_they_are(world):
    issue, laptop = world.ready(), world.machine()
    laptop.refused("--offline", "task-list", words="has not been mirrored")
    laptop("poll")
    world.github.drop(any_request, times=None)

    shown = laptop("--offline", "task-show", issue)

    assert shown["status"] == "READY" and shown["synced_at"]
    laptop.refused("--offline", "start", issue, "--owner", "w", words="needs GitHub")
    laptop.refused("task-show", issue, kind="adapter", words="unreachable")


def test_a_dry_run_lists_what_applying_then_writes(world):
    issue, server = world.ready(scope="src"), world.machine()
    for line in ("/task start", "/task budget 50k", "/task finish It works", "/task acept"):
        issue.comment(world.writer, line)

    listed, made = (poll("poll")["writes"] for poll in (server, server.apply))

    assert [(w["op"], w.get("label")) for w in listed] == [(w["op"], w.get("label")) for w in made]
    assert stations(issue) == ["station:review"]


def test_a_repeated_dry_run_lists_the_same_handoffs_until_anything_changes(world):
    me, issue = world.machine(), world.ready()

    def bodies():
        world.later()
        return [write["body"] for write in me("poll")["writes"] if "body" in write]

    assert bodies() == bodies() != []  # a new rendering would have another nonce
    issue.comment(world.admin, "Mind the cache")
    assert "Mind the cache" in bodies()[0]
    world.repo.put_file(".github/hidratador/packet.md.j2", "House rules")
    assert "House rules" in bodies()[0]
    me.apply("poll")
    assert bodies() == [] and len(issue.comments) == 2
