import json
import re
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest
from markdown_it import MarkdownIt

from hidratador.action import report as action_report
from support.jobs import DEFINITION, UV, Job, about
from support.world import any_request, keyed, stations

# Asked for now, before each test gets a home of its own.
UV_CACHE = UV and subprocess.check_output([UV, "cache", "dir"], text=True).strip()


def test_no_script_holds_an_expression_and_every_action_is_pinned():
    for step in DEFINITION["runs"]["steps"]:
        assert "${{" not in step.get("run", "")
        assert "uses" not in step or re.search(r"@[0-9a-f]{40}$", step["uses"])


@pytest.mark.skipif(not UV, reason="needs uv")
def test_the_scripts_run_our_code_whatever_the_workspace_holds(world):
    issue, job = world.ready(), Job(world)
    for name in ("click.py", "hidratador.py", "sitecustomize.py", "uv.toml", "pyproject.toml"):
        (job.workspace / name).write_text("raise SystemExit('the workspace was read')")
    (job.workspace / ".python-version").write_text("2.7")
    job.env |= {"PYTHONPATH": str(job.workspace), "UV_PROJECT": str(job.workspace)}
    job.env |= {"UV_OFFLINE": "1", "UV_CACHE_DIR": UV_CACHE, "HIDRATADOR_SETTLE": "0"}

    installed = job.step("Install")
    if "connectivity is disabled" in installed.log:
        pytest.skip("uv's cache lacks the wheels")
    assert installed.code == 0, installed.log
    done = job.step("Run", about(issue), apply="true")

    assert (done.code, done.outputs["status"]) == (0, "READY"), done.log
    assert not (job.temp / "PATH").exists() and not (job.temp / "ENV").exists()
    assert not list(job.temp.glob("hidratador/venv/lib/*/site-packages/pytest"))


def test_a_label_is_answered_only_once_apply_is_true(world):
    issue, other = world.ready(), world.ready()
    with world.no_writes():
        dry = Job(world).use(about(issue))
    assert "dry run" in dry.summary and f"comment on #{issue.number}" in dry.summary

    done = Job(world).use(about(issue), apply=" True ")

    handoff = done.outputs["handoff-id"]
    assert (done.outputs["task"], done.outputs["status"]) == (str(issue.number), "READY")
    assert len(keyed(issue, handoff)) == 1 and other.comments == []
    assert "/healthz" in done.outputs["packet"]
    assert Path(done.outputs["packet-file"]).read_text() == done.outputs["packet"]


def test_nothing_but_the_input_applies(world):
    issue, job = world.ready(), Job(world)
    job.env["HIDRATADOR_APPLY"] = "1"
    with world.no_writes():
        assert job.use(about(issue)).result["applied"] is False
        assert "apply: true" in job.use(command="poll --apply").summary
        for unreadable in ("yes", "1", "ture"):
            refused = job.use(about(issue), apply=unreadable)
            assert refused.code == 2 and unreadable in refused.result["error"]


@pytest.mark.parametrize("what", ["label", "command"])
def test_an_event_takes_three_reads_on_a_large_board(world, what):
    issue, *_ = (world.ready(scope=f"part{n}") for n in range(120))
    if what == "command":
        Job(world).use(about(issue), apply="true")
        issue.comment(world.admin, "/task budget 50k")
    world.github.reset_log()

    assert Job(world).use(about(issue), apply="true").result["writes"]

    reads = [r for r in world.github.log if not r.is_write and "/collaborators" not in r.path]
    assert len(reads) <= 3


def test_events_that_concern_no_task_succeed_and_write_nothing(world):
    world.ready()
    plain, deleted, moved = world.issue(), world.ready(), world.ready()
    pull = world.repo.open_pull(world.writer)
    events = [about(plain), about(deleted, "deleted"), about(moved, "transferred"), about(pull)]
    deleted.delete()
    moved.transfer(world.github.repo("acme/web"))
    for event in [*events, {"action": "closed", "pull_request": {"number": pull.number}}]:
        with world.no_writes():
            done = Job(world).use(event, apply="true")
        assert (done.code, done.outputs["task"], done.obeyed) == (0, "", "")


def test_an_event_is_about_the_jobs_own_repository(world):
    issue, job = world.ready(), Job(world)
    job.env["HIDRATADOR_REPO"] = "acme/web"
    event = about(issue, repository={"full_name": "acme/web"})
    assert job.use(event, apply="true").result["board"] == "acme/api"


def test_a_merge_makes_the_pull_requests_task_done(world):
    issue, pull = world.ready(), world.repo.open_pull(world.writer)
    world.machine().finish(issue, "--pr", pull.number)
    pull.merge(world.admin)

    event = {"action": "closed", "pull_request": {"number": pull.number}}
    done = Job(world).use(event, apply="true")

    assert done.outputs["status"] == "DONE" and stations(issue) == ["station:done"]


def test_a_schedule_catches_up_and_names_problems(world):
    issues = [world.ready(), world.ready()]
    world.machine().apply("poll", "--issue", broken := world.issue(labels=["station:inbox"]))
    broken.edit(world.admin, "Budget: ##[error]lots")

    done = Job(world).use({"schedule": "17 * * * *"}, apply="true")

    assert [len(issue.comments) for issue in issues] == [1, 1]
    assert "lots" in done.summary and done.obeyed.startswith("::warning::")
    assert "lots" not in done.obeyed


@pytest.mark.parametrize("how", ["unlabeled", "closed"])
def test_lifting_the_boards_hold_answers_what_waited(world, how):
    stop, issue = world.issue(labels=["hold:all"]), world.ready()
    Job(world).use(about(issue), apply="true")
    assert issue.comments == []
    stop.close(world.admin) if how == "closed" else stop.unlabel(world.admin, "hold:all")

    done = Job(world).use(about(stop, how, label={"name": "Hold:All"}), apply="true")

    assert len(issue.comments) == 1 and f"comment on #{issue.number}" in done.summary


def test_an_issues_text_stays_text(world):
    title = "`` <img src=x> ##[error]PWNED | [a](https://evil.example)"
    body = "Fix it.\nEOF\nstatus<<EOF\nPWNED\nEOF\n::error::PWNED\n````\n</details>\n# PWNED"
    issue = world.ready(body, title=title, by=world.outsider)

    for command in ("", "next", f"pack {issue}", "'::error::PWNED'"):
        done = Job(world).use(about(issue), command=command)
        page = MarkdownIt().render(done.summary)
        assert "PWNED" in done.log and "PWNED" not in done.obeyed
        assert "PWNED" in page and not re.search("<img|<a |<h1", page)
        assert done.outputs["status"] in ("READY", "")


def test_jobs_share_a_session_for_six_hours_through_github_alone(world):
    issue = world.ready()
    start = f"hidratador start \\\n  #{issue} --owner 'job 1'\n"
    claim = Job(world).use(command=start, apply="true")
    assert claim.outputs["status"] == "IN_PROGRESS" and "/healthz" in claim.outputs["packet"]

    rival = Job(world).use(command=start, apply="true")
    assert rival.code == 2 and "task is IN_PROGRESS" in rival.summary
    assert rival.obeyed.startswith("::error::") and rival.result["kind"] == "Conflict"

    world.later(5 * 3600)
    finish = f"finish {claim.outputs['session-id']} --evidence 'tests pass'"
    assert Job(world).use(command=finish, apply="true").outputs["status"] == "REVIEW"


def test_a_retrys_claim_hands_on_the_review(world):
    issue, pull = world.ready(), world.repo.open_pull(world.writer)
    laptop = world.machine()
    laptop.finish(issue, "--pr", pull.number)
    laptop.apply("decide", issue, "retry", "--reason", "Not yet")
    pull.review(world.admin, "Name the route /livez.", "CHANGES_REQUESTED")
    claim = Job(world).use(command=f"start {issue} --owner job", apply="true")
    assert "/livez" in claim.outputs["packet"]


def test_next_gives_a_matrix_even_when_it_is_empty(world):
    assert Job(world).use(command="next --limit 5").outputs["matrix"] == "[]"
    for scope in ("a", "a/b", "c"):
        world.ready(scope=scope)
    assert json.loads(Job(world).use(command="next --limit 5").outputs["matrix"]) == ["1", "3"]


def runners(world, event="schedule"):
    job = Job(world)
    job.env["GITHUB_EVENT_NAME"] = event
    return json.loads(job.use(command="next --limit 3", runners="3").outputs["runners"])


def test_a_runner_starts_for_each_task_that_is_due_and_the_idle_ones_first(world):
    assert runners(world) == []
    first, _ = world.ready(), world.ready()
    assert runners(world) == [1, 2]
    world.machine().start(first, owner="claude-runner-1")
    assert runners(world) == [2]
    for _ in range(4):
        world.ready()
    assert runners(world) == [2, 3, 1]
    assert "`runners`" in Job(world).use(command="next", runners="lots").result["error"]


def test_a_model_that_is_out_is_asked_by_one_runner_every_six_hours_or_by_hand(world, monkeypatch):
    monkeypatch.setattr(action_report, "time", SimpleNamespace(time=world.github.clock.exact))
    task, _ = world.ready(), world.ready()
    for hours in (0, 6):
        world.later(hours * 3600)
        world.machine().refused("run", task, "--", "sh", "-c", "exit 75")
    assert runners(world) == [] and runners(world, "workflow_dispatch") == [1]
    assert "by hand" in Job(world).use(command="next").summary
    world.later(6 * 3600)
    assert runners(world) == [1]


def test_outputs_stay_within_githubs_limits_and_files_have_the_rest(world, monkeypatch):
    for name, limit in {"RESULT_BYTES": 5000, "PACKET_BYTES": 100, "JOBS": 2}.items():
        monkeypatch.setattr(action_report, f"MOST_{name}", limit)
    for _ in range(30):
        world.ready()
    job = Job(world)

    offered, packed = job.use(command="next --limit 30"), job.use(command="pack 1")

    assert offered.result["truncated"] and len(offered.outputs["result"]) < 5000
    assert len(json.loads(Path(offered.outputs["result-file"]).read_text())["tasks"]) == 30
    assert offered.outputs["matrix"] == '["1", "2"]' and offered.obeyed.count("::warning::") == 2
    assert packed.outputs["packet"] == "" and "packet-file" in packed.obeyed
    assert "/healthz" in Path(packed.outputs["packet-file"]).read_text()


def test_the_exit_code_is_the_commands(world):
    assert "closing quotation" in Job(world).use(command="start 'x").result["error"]
    assert Job(world).use(command="task-show 9").code == 2
    assert Job(world).use(command="--help").code == 0
    world.github.fail(any_request, 503, times=None)
    assert Job(world).use().code == 3


def test_the_summary_can_be_overridden_and_a_broken_one_changes_no_outcome(world):
    issue = world.ready()
    world.repo.put_file(".github/hidratador/summary.md.j2", "Ours: {{ task.status }}")
    assert Job(world).use(about(issue)).summary.strip() == "Ours: READY"
    world.repo.put_file(".github/hidratador/summary.md.j2", "{{ nonsense }}")
    done = Job(world).use(about(issue), apply="true")
    assert (done.code, done.outputs["status"]) == (0, "READY") and "nonsense" in done.summary
