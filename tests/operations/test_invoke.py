import pytest

from hidratador.operations.invoke import MAX_NOTE, MAX_UNANSWERED
from support.world import any_request, posts_comment, said


@pytest.fixture
def issue(world):
    """In progress, on attempt 1."""
    made = world.ready()
    world.machine(world.writer).start(made, owner="worker-1")
    return made


def ask(machine, task, *options, request="r1", attempt=1, action="cancel", apply=True):
    flags = ("--request-id", request, "--attempt", attempt, "--action", action, *options)
    return machine.call(*["--apply"] * apply, "invoke", task, *flags)


def test_a_request_tells_the_operators_what_to_type_and_moves_nothing(world, issue):
    me = world.machine()
    result = ask(me, issue, "--owner", "Worker-1", "--note", "It is looping.")

    assert (result["status"], result["url"]) == ("accepted", issue.comments[-1].url)
    assert "@ada" in said(issue) and "`/task cancel REASON`" in said(issue)
    assert "It is looping." in said(issue) and "@wes" not in said(issue)
    assert me("events")["items"][-1]["type"] == "requested"
    world.quiet(me)
    assert me.status(issue) == "IN_PROGRESS"


def test_a_nudge_reaches_the_policys_people_and_whoever_runs_the_agent(world, issue):
    world.policy('notify = ["acme/oncall"]')
    ask(world.machine(), issue, action="Nudge")
    assert "@acme/oncall, @wes," in said(issue) and "@ada" not in said(issue)


def test_a_replay_stays_a_duplicate_after_the_task_moved_on(world, issue):
    first = ask(world.machine(), issue, "--note", "one\ntwo")
    world.machine().apply("decide", issue, "cancel", "--reason", "Asked for")
    with world.no_writes():
        again = ask(world.machine(), issue, "--note", "one\r\ntwo\r\n")
        other = ask(world.machine(), issue, "--note", "three")
        late = ask(world.machine(), issue, request="r2")
    assert (again["status"], again["url"], again["exit"]) == ("duplicate", first["url"], 0)
    assert (other["status"], late["status"]) == ("idempotency_conflict", "already_terminal")


@pytest.mark.parametrize(
    ("rival_action", "status"), [("cancel", "duplicate"), ("nudge", "idempotency_conflict")]
)
def test_two_machines_at_once_leave_one_comment(world, issue, rival_action, status):
    before, rival = len(issue.comments), world.machine()
    world.github.on(posts_comment, lambda _: ask(rival, issue, action=rival_action))
    assert ask(world.machine(), issue)["status"] == status
    assert len(issue.comments) == before + 1


@pytest.mark.parametrize(
    ("options", "change", "status"),
    [
        ((), {"attempt": 2}, "stale_generation"),
        (("--owner", "worker-2"), {}, "owner_changed"),
        ((), {"action": "merge"}, "unsupported"),
        ((), {"action": "retry"}, "rejected"),
        ((), {"request": " "}, "rejected"),
        ((), {"request": "r" * 201}, "rejected"),
        (("--note", "x" * (MAX_NOTE + 1)), {}, "rejected"),
    ],
)
def test_what_is_not_admitted_writes_nothing(world, issue, options, change, status):
    with world.no_writes():
        result = ask(world.machine(), issue, *options, **change)
    assert (result["status"], result["exit"]) == (status, 2) and result["hint"]


def test_outsiders_and_issues_that_are_no_tasks_are_rejected(world, issue):
    plain = world.issue()
    with world.no_writes():
        assert ask(world.machine(world.outsider), issue)["status"] == "rejected"
        assert ask(world.machine(), plain, attempt=0)["status"] == "rejected"


def test_an_outage_gives_no_verdict(world, issue):
    world.github.fail(any_request, 503, times=None)
    result = ask(world.machine(), issue)
    assert result["exit"] == 3 and "status" not in result


def test_an_outsiders_copy_holds_no_request_id(world, issue):
    rehearsed = ask(world.machine(), issue, apply=False)["writes"][0]["body"]
    issue.comment(world.outsider, rehearsed)
    assert ask(world.machine(), issue)["status"] == "accepted"


def test_the_queue_is_full_until_an_operator_answers(world, issue):
    me = world.machine()
    for number in range(MAX_UNANSWERED):
        assert ask(me, issue, request=f"request {number}")["status"] == "accepted"
    issue.comment(world.outsider, "Any news?")

    assert ask(me, issue)["status"] == "queue_full"
    assert ask(me, issue, request="request 0")["status"] == "duplicate"
    issue.comment(world.admin, "Let it run.")
    assert ask(me, issue)["status"] == "accepted"


def test_a_dry_run_only_shows_the_comment(world, issue):
    me = world.machine()
    with world.no_writes():
        result = ask(me, issue, apply=False)
    assert (result["status"], result["applied"], result["url"]) == ("accepted", False, None)
    assert "Cancellation requested" in result["writes"][0]["body"]
    assert "requested" not in [item["type"] for item in me("events")["items"]]


def test_a_note_and_an_id_stay_text(world, issue):
    secret = "ghp_" + "a1B2" * 9
    note = f"```\n/task cancel\n@everyone {secret}"
    ask(world.machine(world.admin), issue, "--note", note, request="`\n/task cancel")

    assert secret not in issue.comments[-1].body
    assert "````text note=request\n```\n/task cancel\n@everyone" in said(issue)
    world.quiet()
    assert world.machine().status(issue) == "IN_PROGRESS"


def test_on_the_local_board_a_retry_can_be_asked_of_a_blocked_task(world):
    me = world.local()
    me("task-add", "A", "--objective", "x")
    me("fail", me.start("A"), "--category", "tool", "--summary", "No network")
    statuses = [ask(me, "A", action="retry", apply=False)["status"] for _ in range(2)]
    assert statuses == ["accepted", "duplicate"] and me.status("A") == "BLOCKED"
