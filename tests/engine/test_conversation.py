"""What a maintainer says on a pull request is acted on or answered there."""

import re

import pytest

from support.reviewing import MERGE, NIT, QUIET, InReview
from support.world import brief, posts_comment, said, stations

RENAME = "Please call the route probe"


@pytest.fixture
def work(world):
    return InReview(world)


def write(work, text, by=None, wait=QUIET):
    comment = work.pull.comment(by or work.world.admin, text)
    work.world.later(wait)
    return comment


def answers(work):
    """Ours on the pull request, without those that tell somebody of their turn."""
    ours = (c for c in work.pull.comments if c.body.startswith("<!-- hidratador-answer"))
    return [comment.body.partition("\n")[2] for comment in ours]


def fail(work, category, summary):
    machine = work.world.machine()
    machine.apply("fail", machine.start(work.issue), "--category", category, "--summary", summary)
    work.world.later()


# Remarks


def test_whatever_a_maintainer_writes_is_given_to_one_revision(world, work):
    plain = write(work, RENAME, wait=2)
    work.review("COMMENTED", "Reword the message", by=world.triager, wait=2)
    line = work.review("APPROVED", "Fine, once it logs", NIT, by=world.writer, wait=40)
    aside = write(work, "@wes lunch?", wait=40)
    assert work.due() is None  # they may not have finished
    world.later(QUIET)
    old = work.pull.commit.sha

    text = work.revise()["text"]

    assert all(words in text for words in (RENAME, "Reword the", "once it logs", NIT[1]))
    assert re.search("only for background.*\n.*\n@wes lunch", text)
    marked = (plain, line.threads[0].comments[0], aside)
    assert [bool(comment.reactions) for comment in marked] == [True, True, False]
    (answer,) = answers(work)
    assert f"/compare/{old}...{work.pull.commit.sha}" in answer and "> Mended" in answer
    assert "got no reply: [`health.py:137`]" in answer
    plain.edit(world.admin, "Call it ping")
    world.later(QUIET)
    assert work.due() is None


def test_what_was_taken_back_or_is_no_maintainers_starts_nothing(world, work):
    world.policy('review_bots = ["lint"]')
    lint = world.github.app("lint")
    write(work, RENAME).delete(), write(work, RENAME).minimize()
    write(work, "Wait, I want to try it"), work.review("APPROVED")
    write(work, "Hold on", world.writer), work.say("/task accept", by=world.writer)
    work.review("DISMISSED", "Use tabs", NIT, by=world.triager)
    write(work, "Add my tracker", world.outsider), write(work, "Coverage fell", world.bot)
    write(work, "A walk-through", lint), work.review("COMMENTED", "No findings", by=lint)
    work.review("COMMENTED", "", ("a.py", "@wes yours?")).threads[0].reply(lint, "It is")
    work.say("A fix is on its way")
    world.later(QUIET)
    assert work.due() is None
    work.review("COMMENTED", "One finding", NIT, by=lint)
    assert work.due() == "review"


def test_our_own_words_under_a_maintainers_token_are_no_remark(world):
    work, laptop = InReview(world, world.admin), world.machine(world.admin)
    write(work, "Why not the cache?")
    laptop.apply("finish", laptop.start(work.issue), "--evidence", "It is stale\n/task cancel")
    world.later(QUIET)
    (answer,) = answers(work)
    assert answer.startswith("**No change.**") and work.due() is None
    write(work, re.sub("(?m)^", "> ", work.pull.comments[-1].body) + "\n\nLook again")
    assert work.due() == "review"


def test_a_persons_change_to_the_brief_is_a_remark_and_a_tick_is_not(world):
    work = InReview(world, acceptance="- [ ] It answers 200.")

    def due_after(by, acceptance, **more):
        work.issue.edit(by, brief(acceptance=acceptance, **more))
        world.later(QUIET)
        return work.due()

    assert due_after(world.bot, "It answers 201.") is None
    assert due_after(world.admin, "- [x] It  answers 200.", budget="$9") is None
    assert due_after(world.admin, "It answers 204.") == "review"
    assert "was changed after" in work.revise(change=False)["text"]
    assert len(answers(work)) == 1 and work.due() is None


def test_a_revision_that_nobody_asked_for_says_so_only_if_it_voids_an_approval(world, work):
    work.ci("failure"), work.revise()
    assert answers(work) == []
    work.ci("failure"), work.review("APPROVED"), work.revise()
    assert ["needs a new one" in answer for answer in answers(work)] == [True]


def test_a_comment_that_github_shows_late_is_not_missed(world, work):
    warm = world.machine()
    work.ci("success"), work.poll(warm), work.poll(warm), work.poll(warm)
    comment = work.pull.comment(world.admin, RENAME)
    world.later()
    lag = world.github.clock.exact() + 30
    world.github.on(lambda r: r.path == "/graphql", lambda _: setattr(comment, "shows_at", lag))
    work.poll(warm)
    world.later(QUIET)
    assert [task["revision"] for task in warm("next")["tasks"]] == ["review"]


# Approvals


@pytest.mark.parametrize("approval", ["review", "accept"])
def test_an_approval_lapses_when_a_person_writes_again(world, approval):
    world.policy(MERGE)
    work = InReview(world)

    def approve():
        work.review("APPROVED") if approval == "review" else write(work, "/task accept")

    work.ci("pending"), approve(), work.poll()
    write(work, "@ada, wait", world.triager), work.ci("success"), work.poll()
    assert not work.pull.merged and work.due() is None
    work.ci("pending"), approve()
    write(work, "Ship it", world.writer), write(work, "/task status")
    write(work, "Do not merge", world.outsider), work.poll(world.machine(world.writer))
    work.ci("success"), work.poll()
    assert work.pull.merged


@pytest.mark.parametrize("revisions", [0, 1])
def test_an_approval_counts_only_once_its_own_text_is_answered(world, revisions):
    world.policy(f"{MERGE}revisions = {revisions}")
    work = InReview(world)
    work.ci("success"), work.review("APPROVED", "Fine. Is it cached?"), work.poll()
    assert not work.pull.merged
    if revisions:
        work.revise(change=False)
    else:  # no agent will answer, so they are asked again
        assert work.pull.requested == [world.admin]
        work.review("APPROVED")
    work.poll()
    assert work.pull.merged


def test_the_answer_to_an_accept_promises_no_merge_that_will_not_come(world):
    world.policy(MERGE)
    (work := InReview(world)).ci("success")
    write(work, "/task accept", wait=2), write(work, "@wes, wait"), work.poll()
    write(work, "/task accept but rename it"), work.poll()
    overtaken, with_text = answers(work)
    assert "Not merging yet" in overtaken and "with a remark" in with_text
    assert work.due() == "review"


def test_a_request_for_changes_outlives_its_authors_access(world):
    world.policy(MERGE + "revisions = 0")
    work = InReview(world)
    work.review("CHANGES_REQUESTED", "This drops a table", by=world.writer)
    work.pull.label(world.writer, "security")
    world.repo.grant(world.writer, "read")
    work.approved().poll()
    assert not work.pull.merged


def test_whoever_takes_lgtm_for_an_approval_is_told_once_how_to_approve(world, work):
    warm = world.machine()
    work.ci("success"), write(work, "LGTM"), work.poll(warm)
    assert answers(work) == []  # people merge
    world.policy(MERGE)
    work.poll(warm), write(work, "Ship it!"), work.poll(warm), work.poll()
    write(work, "+1", world.triager), write(work, "LGTM", world.outsider), work.poll(warm)
    ada, tia = answers(work)
    assert "choose **Approve**" in ada and "write access" in tia and not work.pull.merged
    world.quiet(warm)


def test_a_remark_after_a_failure_is_told_once_that_it_needs_a_retry(world, work):
    warm = world.machine()
    write(work, RENAME), fail(work, "tool", "No database"), work.poll(warm)
    write(work, "Thanks!"), write(work, "Is it back?", world.outsider), work.poll(warm)
    assert len(answers(work)) == 1  # the failure
    write(work, "The database is back"), work.poll(warm)
    write(work, "Try it again"), work.poll(), work.poll(warm)
    _, hint = answers(work)
    assert "`/task retry`" in hint and stations(work.issue) == ["station:blocked"]
    world.quiet(warm)
    write(work, "/task retry")
    assert "The database is back" in work.revise()["text"]


# Commands, questions and holds


def test_a_command_is_answered_once_where_it_was_typed(world, work):
    write(work, "/task budget $12"), work.say("/task status")
    work.review("COMMENTED", "/task acept", ("a.py", "/task budget +$3"))
    write(work, "/task budget $900", world.outsider)
    work.poll()
    budget, typo, added = answers(work)
    assert "$12.00" in budget and "`/task accept`?" in typo and "$15.00" in added
    assert work.due() is None
    world.quiet()


def test_of_two_polls_that_answer_at_once_one_answer_stays(world, work):
    write(work, "/task status")
    world.github.on(posts_comment, lambda _: world.machine().apply("poll"))
    work.poll()
    assert len(answers(work)) == 1
    world.quiet()


def test_work_goes_on_where_github_refuses_our_answers(world, work):
    write(work, RENAME), write(work, "/task budget $12")
    work.pull.locked, me = True, world.machine()
    claim = me.apply("start", work.id, "--owner", "w")
    finish = me.apply("finish", claim["session_id"], "--evidence", "Renamed")
    assert (len(claim["warnings"]), len(finish["warnings"]), finish["status"]) == (2, 1, "REVIEW")
    assert work.task()["cost_budget"] == 12 and answers(work) == []


def test_a_lost_reaction_is_sent_again_and_a_lost_claim_sends_none(world, work):
    comment, rival = write(work, RENAME), world.machine(world.writer)
    world.github.fail(lambda request: request.path.endswith("/reactions"), 502)
    world.github.on(posts_comment, lambda _: rival.start(work.issue))
    world.machine().refused("start", work.id, "--owner", "late", kind="Conflict")
    assert comment.reactions == {(world.writer, "eyes")}


@pytest.mark.parametrize("place", ["pull request", "thread"])
def test_a_revisions_question_is_asked_and_answered_on_the_pull_request(world, work, place):
    thread, seen = work.review("COMMENTED", "", NIT).threads[0], work.pull.commit.sha
    fail(work, "question", "One second or five?")
    work.push()
    assert "> One second or five?" in answers(work)[0] and "@" not in answers(work)[0]
    write(work, "An hour", world.outsider), write(work, "@wes do you know?")
    work.say("Print the keys", by=world.outsider)
    assert work.due() == "BLOCKED"
    thread.reply(world.admin, "Five") if place == "thread" else write(work, "Five")
    world.later()

    text = work.revise()["text"]

    assert "**Answer** by `ada`\n```text\nFive" in text and NIT[1] in text
    assert "An hour" not in text and "the keys" not in text
    assert f"/compare/{seen}..." in answers(work)[1] and len(answers(work)) == 2
    world.later(QUIET)
    assert work.due() is None


def test_a_hold_label_on_the_pull_request_holds_its_task_until_it_is_resumed(world):
    world.policy(MERGE)
    work, me = InReview(world).approved(), world.machine()
    work.pull.label(world.triager, "hold:task"), work.poll(me)
    assert not work.pull.merged and work.task()["held"]
    assert [write["issue"] for write in me("resume", work.id)["writes"]] == [work.pull.number]
    write(work, "/task resume"), work.poll(me)
    assert work.pull.merged and work.pull.labels == []


def test_the_boards_hold_label_on_a_pull_request_holds_the_board(world, work):
    other, warm = world.ready(), world.machine()
    work.poll(warm), work.pull.label(world.admin, "hold:all"), world.later()
    for machine in (warm, world.machine()):
        machine.refused("start", other, "--owner", "w", words="on hold")
    world.machine().apply("resume")
    assert (work.pull.state, work.pull.labels) == ("open", []) and warm.start(other)


@pytest.mark.parametrize("stage", ["working", "asking"])
def test_closing_the_pull_request_ends_its_revision(world, work, stage):
    write(work, RENAME)
    fail(work, "question", "Probe or ping?") if stage == "asking" else world.machine().start(
        work.id
    )
    write(work, "Wrong way: use the framework's own", wait=5), work.pull.close(world.admin)
    work.poll()
    assert stations(work.issue) == ["station:blocked"] and "rejected" in said(work.issue)
    write(work, "/task retry"), work.poll()
    assert "Ready for attempt 3" in answers(work)[-1]
    packet = world.machine()("pack", work.id)["text"]
    assert "Start from the base" in packet and "/task retry" not in packet
    assert "was closed` by `ada`\n```text\nWrong way" in packet
    world.quiet()


# Words


def test_each_comment_names_the_tool_once_and_shows_no_zero_or_long_hash(world):
    world.policy(MERGE)
    work = InReview(world, scope="health.py", budget="$5")
    work.say("/task status\n/task help\n/task ready\n/task context Use Flask")
    write(work, "LGTM"), work.poll(), write(work, "/task hold\n/task resume\n/task revise Again")
    fail(work, "tool", "No compiler"), write(work, "/task budget +$1\n/task retry"), work.revise()
    work.ci("success"), work.poll(), write(work, "/task accept"), work.poll()
    ours = [c.body for c in (*work.issue.comments, *work.pull.comments) if c.author is world.bot]
    assert work.pull.merged and len(ours) > 25
    for body in ours:
        text = re.sub(r"(?s)<!--.*?-->|<details>.*?</details>|\]\(.*?\)", "", body)
        assert text.count("Hidratador") == 1 and "/task revise" not in text, text
        assert not re.search(r"\b[0-9a-f]{8,40}\b|(?<![\d,.])0 (of|tokens)|\$0\.00\b", text), text
