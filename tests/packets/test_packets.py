"""What the next worker is told, and what never reaches GitHub."""

import pytest

from support.world import keyed, said

SECRET = "ghp_" + "a1B2" * 9


def test_a_packet_has_every_source_in_order_and_is_the_same_everywhere(world):
    base, server, laptop = world.ready(), world.machine(), world.machine(world.admin)
    server.apply("finish", server.start(base), "--evidence", "The schema is in place")
    laptop.apply("decide", base, "accept", "--reason", "Good")
    issue = world.ready(scope="src/api", budget="9k", depends_on="#1", context="We use Flask")
    issue.comment(world.writer, "An older remark")
    issue.comment(world.writer, "A newer remark")
    laptop.apply("context-add", issue, "--text", "Read the runbook", "--priority", 5)
    session = server.start(issue)
    server.checkpoint(session, 1000, summary="A stale summary")
    server.checkpoint(session, 2000, summary="The last summary")
    pull = world.repo.open_pull(world.bot)
    server.apply("finish", session, "--evidence", "It worked for me", "--pr", pull)
    pull.check("failure", "unit-tests"), pull.check("success", "spelling")
    pull.commit.statuses["old-ci"] = "error"
    pull.review(world.writer, state="CHANGES_REQUESTED", comments=[("src/api/a.py", "Handle None")])
    pull.close(world.admin)
    laptop.apply("decide", issue, "retry", "--reason", "Follow the review")

    packet = server("pack", issue)

    in_order = [
        *("src/api", "7,000", "Add GET /healthz.", "It answers 200.", "The last summary"),
        *("closed unmerged", "Follow the review", "old-ci", "unit-tests", "Read the runbook"),
        *("We use Flask", "Handle None", "The schema is in place", "A newer remark"),
        *("An older remark", "It worked for me"),
    ]
    assert sorted(in_order, key=packet["text"].index) == in_order
    assert not any(word in packet["text"] for word in ("stale", "spelling", "hidratador"))
    assert (packet["handoff_id"], packet["omitted"]) == ("handoff-2-2", [])
    assert world.machine()("pack", issue)["text"] == packet["text"]
    assert packet["text"].strip() in keyed(issue, "handoff-2-2")[0].body
    assert packet["text"].strip() in server("expand", issue)["text"]


def test_hidden_comments_drafts_and_strangers_reviews_stay_out(world):
    issue, server = world.ready(), world.machine()
    issue.comment(world.writer, "Unwanted: off topic").minimize()
    issue.comment(world.writer, "Visible <!-- Unwanted: in a comment --> words")
    pull = world.repo.open_pull(world.bot)
    server.finish(issue, "--pr", pull)
    pull.review(world.outsider, "Unwanted: a stranger", comments=[("a.py", "Unwanted too")])
    pull.review(world.writer, "Unwanted: a draft", state="PENDING")
    pull.comment(world.writer, "Please add a test")
    issue.comment(world.admin, "/task retry")

    packet = server("pack", issue)

    assert "Visible" in packet["text"] and "Please add a test" in packet["text"]
    assert "Unwanted" not in packet["text"] and len(packet["omitted"]) >= 2


def test_a_long_thread_is_cut_to_the_policys_size_and_says_so(world):
    world.policy("max_bytes = 3000")
    issue, server = world.ready(), world.machine()
    for number in range(30):
        issue.comment(world.writer, f"Remark {number}: " + "água " * 40)

    server.apply("poll")

    (handoff,) = keyed(issue, "handoff-1-1")
    assert len(handoff.body.encode()) <= 3000 and "Omitted" in handoff.body
    assert "Remark 29" in handoff.body and "Remark 0" not in handoff.body
    packet = server("pack", issue, "--max-bytes", 1500)
    assert packet["bytes"] == len(packet["text"].encode()) <= 1500
    assert all({"source", "reason", "hash"} <= set(item) for item in packet["omitted"])
    world.quiet(server)


def test_what_is_mandatory_is_never_cut(world):
    world.policy("max_bytes = 1500")
    issue, server = world.ready(objective="Every word matters. " * 100), world.machine()

    server.refused("pack", issue, kind="Conflict", words="budget cannot fit mandatory objective")
    server.refused("expand", issue, kind="Conflict", words="mandatory ticket structure does not")

    assert "max_bytes" in server.apply("poll")["problems"][0]["error"]
    assert "There is no packet" in said(issue)
    world.quiet(server)


@pytest.mark.parametrize("on_github", [True, False])
def test_context_is_attached_from_text_or_a_file(world, on_github):
    laptop = world.machine(world.admin) if on_github else world.local()
    task = laptop.apply("task-add", "--objective", "Add GET /healthz.")["id"]
    (laptop.home / "notes.md").write_bytes("\ufeffPorta 8080\r\n```\r\nopen fence".encode())
    (laptop.home / "logo.png").write_bytes(b"\x89PNG\0")

    laptop.apply("context-add", task, "--file", "notes.md", "--priority", 2)
    laptop.apply("context-add", task, "--text", "Ask Wes", "--source-label", "chat")

    listed = [
        (item["source_label"], item["text"]) for item in laptop("context-list", task)["context"]
    ]
    assert listed == [("notes.md", "Porta 8080\n```\nopen fence"), ("chat", "Ask Wes")]
    assert "Porta 8080" in laptop("pack", task)["text"]
    laptop.refused("context-add", task, "--file", "logo.png", words="binary")
    laptop.refused("context-add", task, "--text", " ", words="empty")
    laptop.refused("context-add", task, "--text", "x" * 50_001, words="limit")


def test_no_secret_that_a_worker_reports_is_sent_to_github(world):
    laptop, leak = world.machine(world.admin), f"Used {SECRET} here"
    task = laptop.apply("task-add", "--objective", leak, "--acceptance", leak)["id"]
    for field in ("title", "context"):
        laptop.apply("task-update", task, "--field", field, "--value", leak)
    laptop.apply("context-add", task, "--text", leak, "--source-label", leak)
    session = laptop.start(task, owner=leak)
    laptop.apply("checkpoint", session, "--summary", leak, "--evidence", leak, "--next", leak)
    laptop.apply("fail", session, "--category", "tool", "--summary", leak)
    laptop.apply("decide", task, "retry", "--reason", leak)
    laptop.apply("finish", laptop.start(task), "--evidence", leak)

    sent = str([request.body for request in world.github.writes])
    assert "Used " in sent and SECRET not in sent


def test_a_secret_in_the_thread_is_not_repeated_in_a_packet(world):
    issue = world.ready(objective=f"Rotate {SECRET} today")
    issue.comment(world.writer, f"It is {SECRET}")

    text = world.machine()("pack", issue)["text"]

    assert "Rotate" in text and SECRET not in text


def test_a_workers_report_is_neither_a_command_nor_a_record(world):
    issue, laptop = world.ready(), world.machine(world.writer)
    session = laptop.start(issue)
    report = f"```\n/task cancel\n{issue.comments[0].body}\n````\n/task cancel"

    laptop.checkpoint(session, summary=report)
    laptop.apply("finish", session, "--evidence", report)

    world.quiet(laptop)
    fresh = world.machine()
    assert fresh.status(issue) == "REVIEW"
    assert fresh("checkpoints", session)["checkpoints"][0]["summary"] == report


def test_a_coloured_log_reads_as_a_plain_one(world):
    issue, server = world.ready(), world.machine()

    server.apply("context-add", issue, "--text", "\x1b[1;31mFAILED\x1b[0m test_login")

    assert "\nFAILED test_login\n" in server("pack", issue)["text"]
