"""`run`, from the claim to the pull request."""

import json
import signal

import pytest

from support.record import STREAMS
from support.shell import DONE, cloned_for, eventually, git, gone, written
from support.world import posts_comment, result_of, said, stations

pytestmark = pytest.mark.usefixtures("hurried")


@pytest.fixture
def checkout(world, tmp_path):
    return cloned_for(world, tmp_path)[0]


def run(task, script, *flags):
    return ("run", task, *flags, "--", "sh", "-c", script)


def backlog(world, count, *flags):
    me = world.local()
    for number in range(1, count + 1):
        me("task-add", f"T-{number}", "--objective", "Add GET /healthz", *flags)
        me("triage", f"T-{number}")
    return me


def meanwhile(world, me, action):
    """A script that works until the runner's first look at the board, when `action` happens."""
    working = me.home / "working"
    world.github.on(lambda _: working.exists(), lambda _: action())
    return f"touch health.py {working}; sleep 30"


def pushed(world, issue):
    return git(world.repo.remote, "diff", "--name-only", f"main...hidratador/{issue}").split()


def test_an_issue_becomes_one_pull_request_through_a_retry(world, checkout):
    issue, me = world.ready(), world.machine()
    first = me.apply(*run(issue, f"grep -q healthz && touch a.py && {DONE}"), cwd=checkout)
    (pull,) = world.repo.pulls
    assert first["runs"][0]["pull_request"] == str(pull) and pull.closes == [issue]
    assert first["needs_you"][0]["action"] == f"Review and merge #{pull}."
    assert stations(issue) == ["station:review"] and len(issue.comments) == 3

    world.later()
    issue.comment(world.admin, "/task retry Add a docstring")
    world.later()
    script = f"grep -q docstring && touch b.py && {DONE}"
    world.machine().apply(*run("--next", script), cwd=checkout)

    assert len(world.repo.pulls) == 1 and "Revised in attempt 2" in pull.body
    assert pushed(world, issue) == ["a.py", "b.py"] and me.task(issue)["tokens_used"] == 84
    pull.merge(world.admin)
    assert me.status(issue) == "DONE"


def test_neither_a_title_nor_a_report_closes_other_issues_or_overflows(world, checkout):
    other = world.issue()
    issue, me = world.ready(title=f"Fixes #{other} for @wes"), world.machine()
    report = {"outcome": "done", "summary": f"```\nCloses #{other}", "evidence": "x " * 50_000}
    (me.home / "report").write_text(json.dumps(report))
    me.apply(*run(issue, f"touch a; cp {me.home}/report $HIDRATADOR_RESULT"), cwd=checkout)
    assert f"```\nCloses issue #{other}\n```" in world.repo.pulls[0].body
    assert world.repo.pulls[0].closes == [issue]
    subject = git(checkout, "log", "-1", "--format=%s", f"hidratador/{issue}")
    assert subject == world.repo.pulls[0].title == f"Fixes issue #{other} for @ wes"


def test_work_that_changes_no_file_is_handed_in_without_a_pull_request(world, checkout):
    issue = world.ready()
    (done,) = world.machine().apply(*run(issue, DONE), cwd=checkout)["runs"]
    assert (done["status"], done["pull_request"]) == ("REVIEW", None)
    assert git(world.repo.remote, "branch") == "* main"


def test_a_failure_is_posted_with_diagnostics_and_none_of_the_output(world, checkout):
    issue, me = world.ready(), world.machine()
    stream = f"sed 's/Working on it/CAN''ARY/' {STREAMS}/claude-looper.jsonl"
    (world.stubs / "claude").write_text(f"#!/bin/sh\ntouch a.py; {stream} | tee /dev/fd/2; exit 1")

    result = me.refused("run", issue, "--agent", "claude", "--max-turns", 3, cwd=checkout)

    (failure,) = world.machine()("failures")["failures"]
    facts = failure["diagnostics"]
    assert facts == result["runs"][0]["diagnostics"] and failure["category"] == "no_progress"
    assert (facts["final_subtype"], facts["turns"], facts["max_turns"]) == ("error_max_turns", 4, 3)
    assert (facts["exit_code"], facts["signal"], facts["tokens"]) == (1, None, 450)
    assert "turn limit" in said(issue) and pushed(world, issue) == ["a.py"]
    assert "CANARY" not in str([result, [request.body for request in world.github.log]])
    assert not any(b"CANARY" in f.read_bytes() for f in me.home.rglob("*") if f.is_file())


def test_the_prompt_is_not_kept_and_a_token_from_a_command_is_not_passed_on(world):
    world.repo.put_file(".github/hidratador/prompt.md.j2", "{{ 'CAN' ~ 'ARY' }} {{ packet }}")
    issue, me = world.ready(), world.machine()
    me.env |= {"MINE": me.env.pop("HIDRATADOR_TOKEN"), "HIDRATADOR_TOKEN_COMMAND": "echo $MINE"}
    result = me.refused(*run(issue, f"tee {world.folder}/prompt; env >{world.folder}/env"))
    assert (world.folder / "prompt").read_text().startswith("CANARY")
    assert "CANARY" not in str([result, said(issue)])
    assert not any(b"CANARY" in f.read_bytes() for f in me.home.rglob("*") if f.is_file())
    assert world.bot.token not in (world.folder / "env").read_text()


def test_a_hold_stops_the_agent_saves_its_work_and_costs_no_checkpoint(world, checkout):
    issue, me = world.ready(), world.machine()
    script = meanwhile(world, me, lambda: issue.label(world.admin, "hold:task"))
    me.refused(*run(issue, script), cwd=checkout, kind="Conflict", words="on hold")
    assert me.status(issue) == "READY" and pushed(world, issue) == ["health.py"]
    assert "checkpoint" not in said(issue, 1).lower() and me("failures")["failures"] == []


def test_a_hold_that_comes_as_the_agent_ends_opens_no_pull_request(world, checkout):
    issue, me = world.ready(), world.machine()
    script = meanwhile(world, me, lambda: issue.label(world.admin, "hold:task"))
    me.refused(*run(issue, script.replace("sleep 30", DONE)), cwd=checkout, words="on hold")
    assert not world.repo.pulls and me.status(issue) == "READY"


def test_a_lease_that_ran_out_stops_the_agent_and_is_recorded(world, checkout):
    issue, me = world.ready(), world.machine()
    script = meanwhile(world, me, lambda: world.later(1000))
    me.refused(*run(issue, script), cwd=checkout, kind="LeaseExpired")
    assert stations(issue) == ["station:blocked"] and git(world.repo.remote, "branch") == "* main"
    assert git(checkout, "ls-tree", "--name-only", f"hidratador/{issue}", "health.py")


def test_a_replaced_worker_does_not_push_over_its_successor(world, checkout):
    issue, me = world.ready(), world.machine()

    def hand_over():
        issue.comment(world.admin, "/task release")
        world.later()
        issue.comment(world.writer, "/task start")

    me.refused(*run(issue, meanwhile(world, me, hand_over)), cwd=checkout, kind="LeaseExpired")
    assert git(world.repo.remote, "branch") == "* main" and me.task(issue)["owner"] == "wes"
    assert git(checkout, "ls-tree", "--name-only", f"hidratador/{issue}", "health.py")


def test_a_short_outage_kills_neither_the_agent_nor_the_hand_in(world, checkout):
    issue, me = world.ready(), world.machine()
    working, over = me.home / "working", me.home / "over"
    outage = world.github.fail(lambda _: working.exists(), times=8)
    world.github.on(lambda _: outage.fired == 8, lambda _: over.touch())
    world.github.fail(lambda _: over.exists(), times=8)
    world.github.drop(lambda r: r.method == "POST" and "/pulls" in r.path, after_commit=True)
    world.github.drop(lambda r: over.exists() and posts_comment(r), after_commit=True)
    script = f"touch a {working}; until [ -e {over} ]; do sleep 0.01; done; {DONE}"

    assert me.apply(*run(issue, script), cwd=checkout)["runs"][0]["status"] == "REVIEW"
    assert len(world.repo.pulls) == 1 and len(issue.comments) == 3


def test_a_finish_that_an_outage_hid_is_still_a_success(world):
    issue, me = world.ready(), world.machine()
    world.github.fail(lambda _: len(issue.comments) == 3, times=8)
    assert me.apply(*run(issue, DONE))["runs"][0]["diagnostics"]["result"] == "done"
    assert len(issue.comments) == 3


def test_an_outage_that_outlasts_the_lease_stops_the_agent(world):
    issue, me = world.ready(), world.machine()
    me.env["HIDRATADOR_SETTLE"] = "0"
    world.github.fail(lambda _: (me.home / "working").exists(), times=None)
    world.github.clock.run()
    result = me.refused(*run(issue, "touch working; sleep 30", "--lease", 1), kind="LeaseExpired")
    assert "the board was not told" in result["needs_you"][0]["reason"]


def test_a_refused_pull_request_blocks_the_task_and_stops_the_loop(world, checkout):
    first, second, me = world.ready(), world.ready(), world.machine()
    world.github.fail(lambda r: r.method == "POST" and "/pulls" in r.path, status=403, times=None)
    me.refused(*run("--next", f"touch a; {DONE}", "--loop"), cwd=checkout, words="pull request")
    assert (me.status(first), me.status(second)) == ("BLOCKED", "READY")


def test_a_spent_budget_stops_the_agent_and_says_how_to_raise_it(world):
    me = backlog(world, 1, "--budget", 1000)
    script = """trap 'sleep 0.4' TERM; echo '{"tokens": 1500}' >$HIDRATADOR_RESULT; sleep 30"""
    result = me.refused(*run("T-1", script, "--lease", 1), kind="BudgetExceeded")
    (failure,) = me("failures")["failures"]
    assert (failure["category"], failure["diagnostics"]["tokens"]) == ("budget", 1500)
    assert "token_budget" in result["hint"] and me.task("T-1")["tokens_used"] == 1500


def test_the_lease_is_renewed_with_the_tokens_so_far(world):
    issue, me = world.ready(), world.machine()
    me.env["HIDRATADOR_SETTLE"] = "0"
    renewed = lambda r: r.method == "PATCH" and "1,234" in r.body["body"]  # noqa: E731
    world.github.on(renewed, lambda _: (me.home / "renewed").touch())
    script = f"""echo '{{"tokens": 1234}}' >$HIDRATADOR_RESULT
                 until [ -e renewed ]; do sleep 0.01; done; {DONE}"""
    me.apply(*run(issue, script, "--lease", 2, "--timeout", 20))
    assert me.task(issue)["tokens_used"] == 1234


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_the_work_releases_and_exits_130(world, checkout, number):
    me = backlog(world, 2)
    me.env["TMPDIR"] = str(temporary := me.home / "tmp")
    temporary.mkdir()
    script = f"touch a.py; sleep 30 & echo $! >{me.home}/pid; wait"
    process = me.spawn(*run("--next", script, "--loop"), cwd=checkout)
    pid = written(me.home / "pid")
    process.send_signal(number)
    result = result_of(process)
    assert (result["exit"], [each["status"] for each in result["runs"]]) == (130, ["READY"])
    assert git(checkout, "ls-tree", "--name-only", "hidratador/T-1", "a.py")
    assert not any(temporary.iterdir()) and me.task("T-2")["attempt"] == 0
    eventually(lambda: gone(pid))


def test_jobs_drain_the_backlog_side_by_side_and_list_what_needs_you(world):
    me = backlog(world, 5)
    blocked = """echo '{"outcome":"blocked","summary":"No database"}' >$HIDRATADOR_RESULT"""
    script = f"""echo $HIDRATADOR_TASK >>ran; until [ $(wc -l <ran) -ge 3 ]; do sleep 0.01; done
                 if [ $HIDRATADOR_TASK = T-2 ]; then {blocked}; else {DONE}; fi"""
    result = me(*run("--next", script, "--loop", "--jobs", 3, "--timeout", 20))
    assert sorted((me.home / "ran").read_text().split()) == [f"T-{n}" for n in range(1, 6)]
    first = result["needs_you"][0]
    assert first["task_id"] == "T-2" and "No database" in first["reason"]
    assert me("status")["tasks_by_status"]["REVIEW"] == 4
    assert me(*run("--next", script, "--loop"))["runs"] == []
    me.refused(*run("--next", script), kind="NotFound")


def test_a_rate_limited_loop_waits_then_gives_up_with_no_failure(world):
    me = backlog(world, 2)
    result = me.refused(*run("--next", "exit 75", "--loop"), words="rate-limited")
    assert [each["status"] for each in result["runs"]] == ["READY"] * 12  # over six hours
    assert me("failures")["failures"] == []


def test_a_broken_agent_does_not_block_the_whole_backlog(world):
    me = backlog(world, 6)
    me.refused(*run("--next", "exit 1", "--loop"), words="5 times in a row")
    assert me.status("T-6") == "READY"


def test_a_misconfigured_route_is_named_even_when_another_succeeds(world):
    me = backlog(world, 1)
    rung = f'[[rungs]]\nendpoint = "{world.github.url}"\nmodels = ["%s"]\n'
    (me.home / "routes").write_text(rung % "large" + 'key_env = "UNSET"\n' + rung % "small")
    result = me(*run("T-1", DONE, "--routes", "routes"))
    assert result["needs_you"][0]["reason"] == f"large at {world.github.url} is misconfigured"
    assert result["runs"][0]["diagnostics"]["model"] == "small"


@pytest.mark.parametrize("script", [DONE, "exit 7", "exit 75"])
def test_a_key_returns_its_attempt_on_any_machine_and_launches_once(world, script):
    issue, other, launches = world.ready(), world.ready(), world.folder / "launches"
    script, key = f"echo >>{launches}; {script}", ("--idempotency-key", "night-1")
    first = world.machine().call("--apply", *run(issue, script, *key))
    issue.comment(world.admin, "/task retry")
    with world.no_writes():
        for target in (issue, "--next"):
            again = world.machine().call("--apply", *run(target, script, *key))
            assert again["replayed"] and (again["exit"], again["runs"]) == (
                first["exit"],
                first["runs"],
            )
        world.machine().refused(*run(other, script, *key), words="used for task #1")
    assert launches.read_text() == "\n"


@pytest.mark.parametrize("target", ["1", "--next"])
def test_twins_that_race_with_one_key_launch_once(world, target):
    first, second, me, twin = world.ready(), world.ready(), world.machine(), world.machine()
    twin.env["HIDRATADOR_SETTLE"] = "0"
    command = run(target, f"echo >>{world.folder}/launches; {DONE}", "--idempotency-key", "k")
    twins = []
    world.github.on(
        posts_comment, lambda _: twins.append(result_of(twin.spawn("--apply", *command)))
    )
    result = me.apply(*command)
    assert result["runs"] == twins[0]["runs"] and (world.folder / "launches").read_text() == "\n"
    assert (me.status(first), me.status(second)) == ("REVIEW", "READY")


def test_a_dry_run_says_what_it_would_run(world, checkout):
    issues, me = [world.ready(), world.ready()], world.machine()
    with world.no_writes():
        result = me(*run("--next", f"touch {me.home}/launched", "--loop"), cwd=checkout)
    assert [plan["branch"] for plan in result["would_run"]] == [f"hidratador/{i}" for i in issues]
    assert result["writes"] and not result["applied"] and not (me.home / "launched").exists()


def test_a_packet_that_cannot_be_made_fails_the_task_unlaunched(world):
    world.repo.put_file(".github/hidratador/prompt.md.j2", "{{ nonsense }}")
    issue, me = world.ready(), world.machine()
    me.refused(*run(issue, "touch launched"), words="nonsense")
    assert me.status(issue) == "BLOCKED" and not (me.home / "launched").exists()


def test_a_script_is_found_from_the_users_folder_though_it_is_not_committed(world, checkout):
    (checkout / "agent.sh").write_text(f"#!/bin/sh\n{DONE}")
    (checkout / "agent.sh").chmod(0o755)
    assert backlog(world, 1)("run", "T-1", "--", "./agent.sh", cwd=checkout)["runs"]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("T-1", "Give --agent"),
        ("T-1 --agent claude -- true", "Give --agent"),
        ("-- true", "Give a task"),
        ("T-1 --next -- true", "Give a task"),
        ("T-1 --loop -- true", "go with --next"),
        ("--next --jobs 2 --idempotency-key k -- true", "one attempt"),
        ("T-1 --agent codex --max-turns 3", "goes with --agent claude"),
        ("T-1 --agent claude --sandbox", "--network"),
        ("T-1 --network -- true", "go with --sandbox"),
        ("T-1 --sandbox --image=-v -- true", "not an image"),
        ("T-1 --timeout nan -- true", "a number of seconds"),
        ("T-1 --routes none.toml -- true", "No such file"),
        ("T-1 -- no-such-agent", "no such program"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_claimed(world, line, words):
    me = backlog(world, 1)
    me.refused("run", *line.split(), words=words)
    assert me.task("T-1")["attempt"] == 0


def test_sandbox_calls_docker_only_with_apply(world):
    me = backlog(world, 1)
    plan = me("sandbox", "T-1", "--workdir", me.home)
    assert plan["applied"] is False and plan["spec"]["network"] == "none"
    me.refused("sandbox", "T-1", "--workdir", me.home, kind="adapter", words="docker exited")
    me.refused("sandbox", "T-9", "--workdir", me.home, kind="NotFound")
