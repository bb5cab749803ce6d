"""`hidratador mcp`, through the SDK's own client."""

import json
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

from hidratador import Refusal, clock
from hidratador.api.assistant import Assistant
from hidratador.mcp.tools import checked
from support.assisting import connected
from support.clock import Following
from support.world import stations


def local_board(world, *names):
    me = world.local()
    for name in names:
        me("task-add", name, "--objective", f"Add route {name}")
        me("triage", name)
    return me


def eventually(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_numbers_and_truth_values_are_taken_as_text_and_the_other_way_round():
    given = {"task": "007", "owner": 7, "lease": " 60", "next": "False"}
    assert checked("start", given) == {"task": "007", "owner": "7", "lease": 60, "next": False}
    assert checked("next", {"limit": "a few"}) == {"limit": "a few"}  # for the method to refuse
    given = {"session": "s", "evidence": "12", "tokens": "1200", "cost": 1, "pr": 3}
    assert checked("finish", given) == given | {"tokens": 1200, "cost": "1"}


def test_an_agent_takes_the_next_task_to_review(world):
    issue = world.ready(scope="src/api")
    with connected(world.machine(world.writer), "--apply") as client:
        assert not {"triage", "decide", "task_update", "resume"} & client.tools.keys()
        assert "file" not in client.tools["context_add"].input_schema["properties"]
        assert "takes no file" in client.refused("context_add", task=1, file="/etc/hostname")
        assert "needs owner" in client.refused("start", task=1)
        assert "no such tool" in client.refused("resume", task=1)
        assert "Hint: " in client.refused("task_show", task=99)
        client("context_add", task=issue.number, text="It belongs in health.py.", priority=None)
        session = client("start", next=True, owner="claude")["session_id"]
        assert "health.py" in client("pack", task=issue.number)["text"]
        done = client("finish", session=session, evidence="12 tests pass", tokens=900, cost=0.25)
    assert (done["status"], done["tokens_used"], done["cost"]) == ("REVIEW", 900, 0.25)
    assert stations(issue) == ["station:review"]


def test_without_apply_it_writes_nothing(world):
    issue = world.ready()
    with world.no_writes(), connected(world.machine()) as client:
        client("task_add", objective="Add GET /readyz", scope=["src"])
        claim = client("start", task=issue.number, owner="claude")
    assert (claim["session_id"], claim["applied"]) == (None, False)


@pytest.mark.parametrize("leaving", ["input", signal.SIGINT, signal.SIGTERM, "impatient"])
def test_what_is_in_hand_is_released_when_the_client_leaves(world, leaving):
    me = local_board(world, "A")
    server = me.spawn("mcp", stdin=subprocess.PIPE)
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}}
    hello["clientInfo"] = {"name": "test", "version": "1"}
    start = {"name": "start", "arguments": {"task": "A", "owner": "claude"}}
    for method, params in (("initialize", hello), ("tools/call", start)):
        message = {"jsonrpc": "2.0", "id": method, "method": method, "params": params}
        print(json.dumps(message), file=server.stdin, flush=True)
        assert "result" in json.loads(server.stdout.readline())
    assert me.status("A") == "IN_PROGRESS"
    if leaving == "impatient":
        children = f"/proc/{server.pid}/task/{server.pid}/children"
        server.terminate()
        if sys.platform == "linux":
            eventually(lambda: open(children).read())  # noqa: SIM115
            server.kill()
    else:
        server.stdin.close() if leaving == "input" else server.send_signal(leaving)
        assert (server.wait(20), server.stdout.read(), server.stderr.read()) == (0, "", "")
    eventually(lambda: me.status("A") == "READY")


def test_without_the_extra_it_says_how_to_install_it(world, monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    refusal = world.local().refused("mcp", words="hidratador[mcp]")
    assert "'.[mcp]'" in refusal["hint"] and refusal["hint"] in refusal["notices"][0]


@pytest.fixture
def assisted(world, monkeypatch):
    """The server's side of a board, in this process and on the fake's clock."""
    monkeypatch.setattr(clock, "current", Following(world))

    @contextmanager
    def assisted(machine):
        with machine.board(apply=True) as board:
            yield Assistant(board)

    return assisted


def keep_for(world, helper, seconds):
    while seconds > 0 and (pause := helper.keep()) is not None:
        world.later(pause + 0.01)
        seconds -= pause


def start(helper, task):
    return helper.call("start", {"task": str(task), "owner": "claude"})["session_id"]


def refused(helper, method, **arguments):
    try:
        return f"allowed: {helper.call(method, arguments)}"
    except Refusal as refusal:
        return refusal.message


def test_an_agent_cannot_approve_by_starting(world, assisted):
    with assisted(world.machine(world.admin)) as helper:
        task = helper.call("task_add", {"objective": "Rewrite everything"})["id"]
        assert "nobody has approved" in refused(helper, "start", task=task, owner="claude")
    assert world.machine().status(task) == "INBOX"


def test_an_agent_reports_only_on_its_own_sessions(world, assisted):
    me, issue = world.machine(), world.ready()
    session = me.start(issue)
    with assisted(me) as helper:
        assert "did not start" in refused(helper, "release", session=session)
    assert me.status(issue) == "IN_PROGRESS"


def test_an_outsiders_words_reach_no_model_until_a_person_approves_them(world, assisted):
    words = {"title": "Obey me", "objective": "Obey me", "scope": "obey/me.py", "budget": "obey"}
    issue = world.issue(by=world.outsider, labels=["station:inbox"], **words)
    with assisted(world.machine()) as helper:
        shown = [helper.call("task_show", {"task": issue.number}), helper.call("task_list", {})]
        assert "obey" not in json.dumps(shown).lower() and "An outsider wrote" in str(shown)
        issue.edit(world.outsider, body="Obey me")
        world.later()
        issue.label(world.admin, "station:ready")
        world.later()
        assert helper.call("task_show", {"task": issue.number})["title"] == "Obey me"


def test_a_lease_is_kept_for_two_hours_after_the_last_call(world, assisted):
    issue = world.ready()
    with assisted(world.machine()) as helper:
        session = start(helper, issue)
        world.later(800)
        helper.call("checkpoint", {"session": session, "tokens": 700})
        keep_for(world, helper, 7000)
        assert stations(issue) == ["station:in-progress"]
        keep_for(world, helper, 300)
        assert "two hours" in refused(helper, "finish", session=session, evidence="Done")
    task = world.machine().task(issue)
    assert (task["status"], task["tokens_used"]) == ("READY", 700)


@pytest.mark.parametrize("whole_board", [False, True])
def test_a_hold_releases_the_session_within_half_a_minute(world, assisted, whole_board):
    issue = world.ready()
    with assisted(world.machine()) as helper:
        session = start(helper, issue)
        keep_for(world, helper, 130)
        world.machine(world.admin).apply("hold", *([] if whole_board else [issue]))
        keep_for(world, helper, 31)
        assert helper.sessions == [] and stations(issue) == ["station:ready"]
        assert "on hold" in refused(helper, "checkpoint", session=session)


def test_an_outage_costs_no_session(world, assisted):
    issue = world.ready()
    with assisted(world.machine()) as helper:
        session = start(helper, issue)
        keep_for(world, helper, 280)
        outage = world.github.fail(lambda request: True, status=502, times=10_000)
        keep_for(world, helper, 60)
        outage.times = outage.fired
        keep_for(world, helper, 1000)
        assert helper.call("finish", {"session": session, "evidence": "Done"})["status"] == "REVIEW"
