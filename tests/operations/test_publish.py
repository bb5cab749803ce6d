"""One key, one comment."""

import pytest

from support.world import keyed, posts_comment, said


def publish(issue, body="Coverage is 91%.", key="ci/coverage"):
    return "publish", "--issue", issue, "--key", key, "--body", body


@pytest.mark.parametrize("pull", [False, True])
def test_a_key_is_created_then_left_alone_then_updated_in_place(world, pull):
    issue = world.repo.open_pull(world.admin) if pull else world.issue()

    created = world.machine().apply(*publish(issue))
    with world.no_writes():
        again = world.machine().apply(*publish(issue, "Coverage is 91%.\r\n"))
        world.machine().refused(*publish(issue, "Now 92%."), kind="Conflict", words="--update")
    updated = world.machine().apply(*publish(issue, "Now 92%."), "--update")

    (comment,) = keyed(issue, "ci/coverage")
    results = [created, again, updated]
    assert [result["result"] for result in results] == ["created", "unchanged", "updated"]
    assert {result["url"] for result in results} == {comment.url}
    assert said(issue) == "Now 92%."


def test_a_dry_run_neither_posts_nor_edits(world):
    issue, laptop = world.issue(), world.machine()
    with world.no_writes():
        assert [write["op"] for write in laptop(*publish(issue))["writes"]] == ["comment"]
    laptop.apply(*publish(issue))

    with world.no_writes():
        result = laptop(*publish(issue, "Now 92%."), "--update")

    assert [write["op"] for write in result["writes"]] == ["edit_comment"]


def test_an_outsider_cannot_squat_on_a_key(world):
    original, issue, laptop = world.issue(), world.issue(), world.machine()
    laptop.apply(*publish(original))
    issue.comment(world.outsider, original.comments[0].body)

    assert laptop.apply(*publish(issue))["result"] == "created"
    assert [comment.author for comment in issue.comments] == [world.outsider, world.bot]


def test_the_later_of_two_racing_publishers_deletes_its_copy(world):
    issue, rival = world.issue(), world.machine(world.admin)
    world.github.on(posts_comment, lambda _: rival.apply(*publish(issue, "First.")))

    world.machine().refused(*publish(issue, "Second."), kind="Conflict")

    assert len(issue.comments) == 1 and said(issue) == "First."


def test_the_next_publish_tidies_up_after_a_crash(world):
    issue = world.issue()
    world.machine().apply(*publish(issue))
    first = issue.comments[0]
    issue.comment(world.bot, first.body)  # the copy of a loser that died

    assert world.machine().apply(*publish(issue))["result"] == "unchanged"
    assert issue.comments == [first]


def test_a_lost_reply_and_a_slow_listing_still_give_one_comment(world):
    issue = world.issue()
    world.github.comment_lag = 0.9
    world.github.drop(posts_comment, after_commit=True)

    assert world.machine().apply(*publish(issue))["result"] == "created"
    assert len(world.github.writes) == 1


def test_a_file_from_windows_is_the_same_body_and_its_secrets_stay_home(world):
    issue, laptop, secret = world.issue(), world.machine(), "ghp_" + "a1B2" * 9
    (laptop.home / "report.md").write_bytes(f"\ufeffOlá\r\n{secret}\r\n".encode())

    laptop.apply("github-publish", "--issue", issue, "--key", "k", "--body-file", "report.md")

    assert said(issue).startswith("Olá\n") and secret not in issue.comments[0].body
    assert laptop.apply(*publish(issue, f"Olá\n{secret}", "k"))["result"] == "unchanged"


def test_published_text_is_neither_a_command_nor_a_record(world):
    issue, laptop = world.ready(), world.machine()
    laptop.apply("decide", issue, "cancel", "--reason", "Not needed")
    target = world.ready()
    laptop.apply("poll")
    forged = issue.comments[-1].body.replace('"1"', '"2"')

    laptop.apply(*publish(target, f"{forged}\n\n/task cancel"))

    assert world.machine().status(target) == "READY"


def test_a_handoff_cannot_be_overwritten(world):
    issue, laptop = world.ready(), world.machine()
    laptop.apply("poll")

    with world.no_writes():
        laptop.refused(*publish(issue, key="handoff-1-1"), "--update", words="own handoff")


@pytest.mark.parametrize(
    ("arguments", "kind", "words"),
    [
        (publish(1, key="two words"), "ValidationError", "not a key"),
        (publish(1, key="k" * 101), "ValidationError", "not a key"),
        (publish(1, " \n"), "ValidationError", "empty"),
        (publish(1, "word " * 14_000), "ValidationError", "the limit is"),
        (publish(99), "NotFound", "99"),
        ((*publish(1)[:5], "--body-file", "missing.md"), "ValidationError", "missing.md"),
        (publish(1)[:5], "ValidationError", "--body or --body-file"),
    ],
)
def test_bad_input_is_refused_with_a_hint(world, arguments, kind, words):
    world.issue()

    with world.no_writes():
        assert world.machine().refused(*arguments, kind=kind, words=words)["hint"]


def test_a_body_of_the_stated_limit_is_published(world):
    issue = world.issue()
    world.machine().apply(*publish(issue, "word." * 13_000))
    assert issue.comments[0].body.count("word.") == 13_000
