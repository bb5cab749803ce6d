"""A task's life on the command line: the same on GitHub and on the local board."""

import pytest

from support.world import keyed, said, stations


class Board:
    """A worker's machine and a reviewer's. The local board has only the one."""

    def __init__(self, world, on_github):
        self.worker = world.machine() if on_github else world.local()
        self.reviewer = world.machine(world.admin) if on_github else self.worker

    def add(self, *options, ready=True):
        task = self.reviewer.apply("task-add", "--objective", "Add GET /healthz.", *options)["id"]
        if ready:
            self.reviewer.apply("triage", task)
        return task

    def decide(self, task, decision, reason="I have read it"):
        return self.reviewer.apply("decide", task, decision, "--reason", reason)["status"]

    def update(self, task, field, value):
        return self.reviewer.apply("task-update", task, "--field", field, "--value", value)

    def cannot_start(self, task, words, kind="Conflict"):
        return self.worker.refused("start", task, "--owner", "other", kind=kind, words=words)

    def fail(self, task, summary="No compiler"):
        session = self.worker.start(task)
        return self.worker.apply("fail", session, "--category", "tool", "--summary", summary)


@pytest.fixture(params=["github", "local"])
def board(world, request):
    return Board(world, request.param == "github")


def test_a_task_goes_from_the_inbox_to_done(board):
    task = board.add("--scope", "./src/api/", "--budget", "50k", "--priority", "3", ready=False)
    shown = board.worker.task(task)
    assert (shown["status"], shown["scope"], shown["token_budget"]) == (
        "INBOX",
        ["src/api"],
        50_000,
    )

    session = board.worker.start(task, owner="night shift")
    board.worker.checkpoint(session, 400, summary="Route added")
    board.cannot_start(task, "task is IN_PROGRESS; expected READY or INBOX")
    board.reviewer.refused(
        "decide", task, "accept", "--reason", "r", words="cannot accept a IN_PROGRESS task"
    )
    board.worker.apply("finish", session, "--evidence", "12 tests pass", "--tokens", 900)
    assert board.decide(task, "accept") == "DONE"

    exported = board.reviewer("export")
    (ran,), (noted,) = exported["sessions"], exported["checkpoints"]
    assert (ran["id"], ran["owner"], ran["tokens"]) == (session, "night shift", 900)
    assert (noted["summary"], noted["tokens"]) == ("Route added", 400)
    board.reviewer.refused("task-update", task, "--field", "title", "--value", "x", words="DONE")


def test_an_id_given_to_task_add_never_makes_a_second_task(board):
    first = board.add("M-1001", ready=False)

    assert board.add("M-1001", ready=False) == first
    board.worker.refused("task-add", "M-1001", "--objective", "Other", kind="Conflict")
    assert len(board.worker("task-list")["tasks"]) == 1
    assert board.worker.task("M-1001")["id"] == first


def test_a_released_task_is_ready_again_and_its_session_is_over(board):
    task = board.add()
    session = board.worker.start(task)

    assert board.worker.apply("release", session, "--tokens", 70)["status"] == "READY"

    board.worker.start(task)
    board.worker.refused("checkpoint", session, kind="LeaseExpired", words="inactive or expired")
    shown = board.worker("status")
    assert (shown["tasks"][0]["attempt"], shown["tasks"][0]["tokens_used"]) == (2, 70)
    assert shown["failures"] == []


def test_unknown_tasks_and_sessions_are_named(board):
    task = board.add()

    for session in ("nonsense", f"{task}.1.abcdef", "99.1.abcdef"):
        board.worker.refused(
            "checkpoint", session, kind="NotFound", words=f"unknown session: {session}"
        )
    assert board.worker("checkpoints", "nonsense")["checkpoints"] == []
    board.cannot_start("99", "99", "NotFound")


def test_a_checkpoint_renews_the_lease_and_silence_ends_it(board, world):
    task = board.add("--scope", "src/api")
    session = board.worker.start(task, "--lease", 100)
    for _ in range(3):
        world.later(80)
        board.worker.apply("checkpoint", session)

    world.later(101)

    board.worker.refused("finish", session, "--evidence", "Done", kind="LeaseExpired")
    board.reviewer.apply("reconcile")
    assert board.reviewer.status(task) == "BLOCKED"
    assert board.reviewer("failures")["failures"][0]["category"] == "lease_expired"
    board.cannot_start(board.add("--scope", "src"), f"resource scope reserved by {task}: src/api")


def test_the_budget_adds_up_over_attempts_until_someone_raises_it(board):
    task = board.add("--budget", "1000")
    board.worker.apply("release", board.worker.start(task), "--tokens", 600)
    session = board.worker.start(task)
    board.worker.checkpoint(session, 399)

    words = "task token budget exhausted across attempts"
    board.worker.refused("checkpoint", session, "--tokens", 400, kind="BudgetExceeded", words=words)

    shown = board.reviewer.task(task)
    assert (shown["status"], shown["tokens_used"]) == ("BLOCKED", 1000)
    assert board.decide(task, "retry") == "READY"
    board.cannot_start(task, words, "BudgetExceeded")
    board.update(task, "budget", "2k")
    assert board.worker.start(task)


def test_a_token_count_cannot_fall(board):
    task = board.add()
    session = board.worker.start(task)
    board.worker.checkpoint(session, 500)

    failing = ["fail", "--category", "tool", "--summary", "s"]
    for command in (["checkpoint"], ["release"], ["finish", "--evidence", "e"], failing):
        words = "cumulative token count cannot decrease"
        board.worker.refused(
            *command, session, "--tokens", 499, kind="ValidationError", words=words
        )

    assert board.worker.task(task)["tokens_used"] == 500


def test_the_same_evidence_three_times_in_a_row_is_no_progress(board):
    task = board.add()
    session = board.worker.start(task)
    for evidence in ("3 fail", "3 fail", "2 fail", "2  fail"):
        board.worker.checkpoint(session, evidence=evidence)
    board.worker.apply("checkpoint", session)

    board.worker.refused("checkpoint", session, "--evidence", "2 fail", kind="Conflict")

    assert board.reviewer("failures")["failures"][0]["category"] == "no_progress"
    assert len(board.reviewer("checkpoints", session)["checkpoints"]) == 5


def test_repeats_of_a_failure_share_a_fingerprint(board):
    task = board.add()
    for summary in ("Timed out after 31 s", "timed out after 45 s", "Disk full"):
        assert board.fail(task, summary)["status"] == "BLOCKED"
        board.decide(task, "retry")

    failures = board.reviewer("failures")["failures"]

    assert [failure["count"] for failure in failures] == [1, 2, 2]
    assert len({failure["fingerprint"] for failure in failures}) == 2


def test_a_scope_is_reserved_from_the_claim_until_the_task_ends(board):
    first, inside = board.add("--scope", "src/api"), board.add("--scope", "SRC\\api\\v2/**")
    board.worker.finish(first)

    board.cannot_start(inside, f"resource scope reserved by {first}: src/api")
    assert board.worker.start(board.add("--scope", "src/ap"))
    board.decide(first, "cancel")
    assert board.worker.start(inside)


def test_widening_a_reserved_scope_is_checked_like_a_claim(board):
    api, docs = board.add("--scope", "src/api"), board.add("--scope", "docs")
    board.worker.start(api)
    board.worker.start(docs)

    widen = ("task-update", docs, "--field", "scope", "--value", "docs, src")
    with board.reviewer.world.no_writes():
        board.reviewer.refused(*widen, kind="Conflict", words=f"reserved by {api}")
    assert board.worker.task(docs)["scope"] == ["docs"]

    board.update(docs, "scope", "docs, site")
    board.cannot_start(board.add("--scope", "site/index.html"), f"reserved by {docs}: site")


def test_a_dependency_must_be_done_and_a_cycle_is_named(board):
    base = board.add()
    task = board.add("--depends-on", base)
    assert base in board.cannot_start(task, "waiting for dependencies")["error"]

    board.update(base, "depends_on", task)
    board.cannot_start(task, "dependency cycle")
    board.update(base, "depends_on", "")
    board.worker.finish(base)
    board.cannot_start(task, "waiting for dependencies")

    board.decide(base, "accept")
    assert board.worker.start(task)


def test_next_offers_what_can_run_side_by_side_by_priority(board):
    low = board.add("--scope", "src", "--priority", "low")
    plain = board.add("--scope", "docs")
    urgent = board.add("--scope", "src/api", "--priority", "P0")

    offered = board.worker("next", "--limit", 5)

    assert [task["id"] for task in offered["tasks"]] == [urgent, plain]
    assert [(task["id"], urgent in task["reason"]) for task in offered["waiting"]] == [(low, True)]
    take = ("start", "--next", "--owner", "w")
    assert [board.worker.apply(*take)["task_id"] for _ in range(2)] == [urgent, plain]
    board.worker.refused(*take, kind="NotFound", words="no task can start")


@pytest.mark.parametrize("whole_board", [False, True])
def test_a_hold_stops_progress_but_not_giving_up(board, whole_board):
    tasks = waiting, working, finished, blocked = [board.add() for _ in range(4)]
    session = board.worker.start(working)
    board.worker.finish(finished)
    board.fail(blocked)
    targets = [[]] if whole_board else [[task] for task in tasks]
    for target in targets:
        board.reviewer.apply("hold", *target)

    board.cannot_start(waiting, "on hold")
    board.worker.refused("checkpoint", session, words="on hold")
    board.worker.refused("finish", session, "--evidence", "Done", words="on hold")
    board.reviewer.refused("decide", finished, "accept", "--reason", "r", words="on hold")
    board.reviewer.refused("decide", blocked, "retry", "--reason", "r", words="on hold")
    assert board.worker("next")["tasks"] == []
    assert board.worker.apply("release", session)["status"] == "READY"
    assert board.decide(blocked, "cancel") == "CANCELLED"

    board.reviewer.apply("resume", *targets[0])
    assert board.worker.start(waiting)


def test_an_overlong_report_is_refused_and_the_session_goes_on(board):
    session = board.worker.start(board.add())

    board.worker.refused("checkpoint", session, "--summary", "x" * 8001, words="limit is 8,000")

    assert board.worker.checkpoint(session, summary="x " * 4000)["status"] == "IN_PROGRESS"


def test_a_task_that_goes_well_costs_four_comments(world):
    issue, server = world.ready(), world.machine()
    issue.label(world.admin, "bug")
    session = server.start(issue)
    for tokens in (100, 200):
        server.checkpoint(session, tokens)
    server.apply("finish", session, "--evidence", "12 tests pass")

    world.machine(world.admin).apply("decide", issue, "accept", "--reason", "Good")

    openings = [said(issue, index).split("**")[1] for index in range(len(issue.comments))]
    assert openings == [
        "Ready for attempt 1.",
        "Attempt 1: claimed by `worker`.",
        "In review.",
        "Done.",
    ]
    assert issue.labels == ["bug", "station:done"]
    assert (issue.state, issue.state_reason) == ("closed", "completed")
    world.quiet(server)


def test_every_writing_command_is_a_dry_run_until_it_is_applied(world):
    inbox, ready, working = world.issue(labels=["station:inbox"]), world.ready(), world.ready()
    laptop = world.machine(world.admin)
    session = laptop.start(working)
    before = laptop("status")

    with world.no_writes():
        for command in (
            ["task-add", "--objective", "More"],
            ["triage", inbox],
            ["task-update", ready, "--field", "title", "--value", "New"],
            ["context-add", ready, "--text", "Note"],
            ["checkpoint", session, "--tokens", 5],
            ["finish", session, "--evidence", "Done"],
            ["fail", session, "--category", "tool", "--summary", "Broken"],
            ["release", session],
            ["decide", ready, "cancel", "--reason", "No"],
            ["hold", ready],
            ["hold"],
        ):
            result = laptop(*command)
            assert result["writes"] and not result["applied"], command
        assert laptop("start", ready, "--owner", "w")["session_id"] is None

    assert laptop("status") == before


def test_a_failure_calls_the_approver_and_the_policy_retries_it_only_once(world):
    world.policy('auto_retry = ["tool"]')
    issue, board = world.ready(by=world.writer), Board(world, on_github=True)

    board.fail(issue)
    assert stations(issue) == ["station:ready"] and keyed(issue, "handoff-1-2")
    board.fail(issue)

    assert stations(issue) == ["station:blocked"]
    assert "@ada" in said(issue) and "/task retry" in said(issue)
    world.quiet(board.worker)


def test_nobody_accepts_their_own_agents_work_unless_the_policy_allows_it(world):
    issue, laptop = world.ready(), world.machine(world.writer)
    laptop.finish(issue)
    accept = ("decide", issue, "accept", "--reason", "Mine is fine")

    with world.no_writes():
        world.machine(world.writer).refused(*accept, kind="Conflict", words="self_accept")

    world.policy("self_accept = true")
    assert laptop.apply(*accept)["status"] == "DONE"
