"""`import hidratador`, as a program uses it."""

import inspect
import json
import logging
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import click
import pytest

import hidratador
from hidratador.api import results
from hidratador.cli.app import COMMANDS
from hidratador.cli.app import hidratador as command_line
from support import ROOT
from support.shell import DONE
from support.world import REPO, any_request, result_of, stations

NO_METHOD = {"dashboard", "mcp", "setup", "demo"}
DECLARED_ONCE = {"run", "verify"}  # as the fields of a record, which has no keyword-only ones
ONLY_FOR_PRINTING = {"raw"}


@pytest.mark.parametrize("name", sorted(COMMANDS.keys() - NO_METHOD))
def test_a_command_is_a_method_with_the_same_arguments_and_options(name):
    command = command_line.get_command(click.Context(command_line), name)
    parameters = inspect.signature(getattr(hidratador.Board, name.replace("-", "_"))).parameters
    given = [p for p in command.params if p.expose_value and p.name not in ONLY_FOR_PRINTING]
    for each in given:
        parameter = parameters.get(each.name) or parameters["options"]
        by_keyword = parameter.kind is inspect.Parameter.KEYWORD_ONLY
        assert by_keyword == isinstance(each, click.Option) or name in DECLARED_ONCE, each.name


def test_the_options_of_run_go_by_keyword_and_a_switch_is_no_text(world):
    with world.local().board(local=True) as board:
        with pytest.raises(TypeError, match="by keyword"):
            board.run("T-1", True)
        with pytest.raises(hidratador.ValidationError, match="unconfined is 'false'"):
            board.run("T-1", command=["true"], unconfined="false")


def assert_typed(result):
    """Every key is declared, and every declared key can be read."""
    declared = {name for kind in type(result).__mro__ for name in inspect.get_annotations(kind)}
    assert result.to_json().keys() <= declared, type(result)
    for name in declared:
        for row in value if isinstance(value := getattr(result, name), list) else ():
            if isinstance(row, results.Keys):
                assert_typed(row)


@pytest.mark.parametrize("where", ["github", "local"])
def test_a_program_takes_a_task_to_done_and_sees_what_the_command_line_does(world, where):
    me = world.machine(world.admin) if where == "github" else world.local()
    world.policy("self_accept = true")
    with me.board(apply=True) as board:
        task = board.task_add(objective="Add GET /healthz", scope="src/api", budget=50_000)
        later = board.task_add("docs", objective="Document it", depends_on=[task.id], priority=2)
        seen = [task, board.triage(later.id), board.triage(task.id), board.next(limit=5)]
        seen.append(claim := board.start(next=True, owner="worker-1"))
        seen += [
            board.checkpoint(claim.session_id, summary="Half", tokens=4200),
            board.fail(claim.session_id, category="No progress", summary="Stuck"),
            board.decide(task.id, "Retry", reason="Once more"),
            board.task_update(task.id, field="scope", value=[Path("src"), "tests"]),
            board.context_add(task.id, text="Pin it"),
            board.hold(task.id),
            board.resume(task.id),
            board.finish(board.start(task.id, owner="w").session_id, evidence="12 pass"),
            board.poll(),
            board.checkpoints(claim.session_id),
        ]
        for name, *arguments in [
            ["task_show", task.id], ["pack", task.id], ["context_list", task.id], ["task_list"],
            ["next"], ["status"], ["failures"], ["export"], ["dag"], ["events"], ["doctor"],
        ]:  # fmt: skip
            seen.append(result := getattr(board, name)(*arguments))
            printed = me(name.replace("_", "-"), *arguments)
            assert name == "doctor" or result.to_json() | {"exit": 0, "notices": []} == printed
        assert board.decide(task.id, "accept", reason="Read it").status == "DONE"
    for result in seen:
        assert_typed(result)
    assert (task.scope, task.token_budget, later.depends_on) == (["src/api"], 50_000, [task.id])


def test_it_is_a_dry_run_whatever_the_variable_says_and_each_call_stands_alone(world):
    issue, me = world.ready(), world.machine()
    me.env["HIDRATADOR_APPLY"] = "1"
    with world.no_writes(), me.board(REPO) as board:
        first, second = (board.start(issue.number, owner="w") for _ in range(2))
        assert (first.applied, first.session_id, first.status) == (False, None, "IN_PROGRESS")
        assert [write.op for write in first.writes] == [write.op for write in second.writes] != []
        assert "**Attempt 1" not in board.pack(issue.number).text
        assert board.task_show(issue.number).status == "READY"
    with pytest.raises(hidratador.ValidationError, match="apply"):
        hidratador.open_board(REPO, apply="false")


def test_a_board_that_stays_open_sees_what_others_do(world):
    issue, me = world.ready(), world.machine()
    with me.board(apply=True) as board, me.board(offline=True) as mirror:
        assert board.poll().requests > board.poll().requests
        assert mirror.task_show(issue.number).token_budget == 2_000_000
        world.policy("token_budget = 5000")
        world.machine().start(issue, owner="rival")
        with pytest.raises(hidratador.Conflict, match="IN_PROGRESS"):
            board.start(issue.number, owner="late")
        assert mirror.task_show(issue.number).token_budget == 5000


def test_a_refusal_says_what_was_written_and_the_board_goes_on(world):
    issue = world.ready(budget="1k")
    with world.machine().board(apply=True) as board:
        session = board.start(issue.number, owner="w").session_id
        with pytest.raises(hidratador.BudgetExceeded) as refusal:
            board.checkpoint(session, tokens=1000)
        assert refusal.value.hint and refusal.value.details["writes"][0]["op"] == "edit_comment"
        assert board.decide(issue.number, "cancel", reason="Too dear").status == "CANCELLED"
    with pytest.raises(hidratador.ValidationError, match="closed"):
        board.status()


@pytest.mark.parametrize(
    ("method", "arguments", "options", "words"),
    [
        ("task_show", [None], {}, "task: it must be text"),
        ("task_add", [], {"objective": "half \ud800"}, "UTF-8"),
        ("task_add", [], {"objective": "x", "scope": [None]}, "scope"),
        ("task_list", [], {"status": "limbo"}, "not one of INBOX"),
        ("next", [], {"limit": 0}, "limit"),
        ("start", ["A"], {"owner": " "}, "owner: it is empty"),
        ("start", ["A"], {"owner": "w", "lease": True}, "lease"),
        ("checkpoint", ["A.1.a"], {"tokens": 1.5}, "whole number"),
        ("decide", ["A", "merge"], {"reason": "x"}, "not one of accept"),
        ("run", ["A"], {"agent": "nobody"}, "not one of claude"),
    ],
)
def test_a_bad_argument_is_a_refusal_that_names_it(world, method, arguments, options, words):
    with world.local().board() as board:
        board.task_add("A", objective="x")
        with pytest.raises(hidratador.ValidationError, match=words):
            getattr(board, method)(*arguments, **options)
        assert [task.status for task in board.task_list().tasks] == ["INBOX"]


def test_ctrl_c_is_no_refusal_and_says_what_was_written(world):
    issue = world.ready()

    def press(monitor):
        raise KeyboardInterrupt

    with world.machine().board(apply=True) as board, pytest.raises(KeyboardInterrupt) as stop:
        assert board.watch(on_cycle=lambda monitor: monitor.cycles < 3).cycles == 3
        issue.comment(world.admin, "/task cancel")
        board.watch(on_cycle=press)
    assert not isinstance(stop.value, hidratador.Refusal) and stop.value.details["writes"]
    assert stations(issue) == ["station:cancelled"]


def test_a_program_runs_an_agent(world, monkeypatch):
    me = world.local()
    monkeypatch.chdir(me.home)
    with me.board() as board:
        board.task_add("A", objective="x")
        ran = board.run("A", command=["sh", "-c", DONE])
    assert_typed(ran)
    assert [(run.status, run.diagnostics["tokens"]) for run in ran.runs] == [("REVIEW", 42)]


def test_the_manuals_programs_run(world):
    programs = re.findall(r"(?ms)^```python\n(.*?)^```", (ROOT / "docs/library.md").read_text())
    world.ready()
    for program in programs:
        me = world.machine(world.admin)
        world.github.clock.run()
        env = me.env | {"HIDRATADOR_SETTLE": "0"}
        done = subprocess.run(
            [sys.executable, "-c", program], env=env, cwd=me.home, capture_output=True
        )
        assert done.returncode == 0 and done.stdout, done.stderr.decode()
    assert programs


def test_the_import_loads_nothing_heavy():
    probe = "import hidratador, json, sys; print(json.dumps(list(sys.modules)))"
    loaded = json.loads(subprocess.check_output([sys.executable, "-c", probe]))
    assert {"github", "pydantic", "jinja2", "markdown_it", "rich", "click"}.isdisjoint(loaded)


def test_no_two_classes_share_a_name():
    sources = (path.read_text() for path in (ROOT / "bot").rglob("*.py"))
    names = Counter(name for text in sources for name in re.findall(r"(?m)^class ([A-Z]\w*)", text))
    assert [name for name, count in names.items() if count > 1] == []


@pytest.mark.parametrize("how", ["-v", "HIDRATADOR_DEBUG"])
def test_the_log_shows_requests_and_decisions_and_no_token(world, how):
    issue, me = world.ready(), world.machine()
    issue.comment(world.admin, "/task \x1b[2Jghp_" + "a" * 36)
    me.env |= {how: "1"}
    log = "\n".join(result_of(me.spawn("--apply", "poll", *["-v"] * (how == "-v")))["notices"])
    assert f"POST /repos/{REPO}/issues/1/comments 201" in log and "ready by ada via label" in log
    assert world.bot.token not in log and "\x1b" not in log and "ghp_" not in log


def test_a_program_gets_the_log_through_standard_logging(world, caplog):
    world.github.fail(any_request, status=502)
    with caplog.at_level(logging.DEBUG, "hidratador"), world.machine().board() as board:
        board.status()
    assert " 502 " in caplog.text and world.bot.token not in caplog.text
