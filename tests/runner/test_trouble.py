"""A failing base, a bad policy or a failing push pauses only what it affects."""

import signal

from support.liveness import notifications
from support.project import Project, ending
from support.reviewing import MERGE, InReview
from support.shell import DONE, eventually, git
from support.world import result_of, said, stations

HOUR = 3600


def launched(result):
    return [int(run["task_id"]) for run in result["runs"]]


def loop(project, *flags):
    """On a machine that has never seen the board, in the one clone."""
    command = ("--apply", "run", "--next", "--loop", *flags, "--", "sh", "-c", f"date >x; {DONE}")
    return project.world.machine().call(*command, cwd=project.clone())


def watch(project, script="date >x"):
    project.me.env["HIDRATADOR_SETTLE"] = "0"
    command = ("--apply", "run", "--watch", "--interval", 0.1, "--", "sh", "-c")
    return project.me.spawn(*command, f"{script}; {DONE}", cwd=project.clone())


def stopped(watcher):
    watcher.send_signal(signal.SIGINT)
    result = result_of(watcher)
    assert result["exit"] == 130, result
    return result


def test_a_failing_base_is_told_once_and_pauses_every_machine_until_it_moves(world):
    project = Project(world, setup=["test -e ok"])
    first, second = world.ready(), world.ready()
    assert launched(failed := loop(project)) == [1] and not failed["ok"]
    assert ending(failed) == "setup_failed"

    critical = world.ready(priority="critical")
    assert launched(loop(project)) == [critical.number] and launched(loop(project)) == []
    world.machine().apply("poll")
    (told,) = (n for task in (first, second, critical) for n in notifications(task, world.admin))
    assert "test -e ok" in said(told.issue) and "critical" in said(told.issue)
    world.quiet()

    world.later(6 * HOUR)
    assert launched(loop(project)) == [critical.number]
    world.quiet()
    project.commit({"ok": ""})
    assert world.machine()("status")["needs_you"] == []
    assert launched(loop(project, "--max-tasks", 1)) == [critical.number]


def test_other_bases_and_other_commands_go_on(world):
    project = Project(world, setup=["test ! -e broken"])
    project.commit({"broken": ""}, "release")
    old, older, new = world.ready(base="release"), world.ready(base="release"), world.ready()

    assert launched(loop(project, "--max-tasks", 3)) == [old.number, new.number]
    planned = project.me("run", "--next", "--loop", "--", "true", cwd=project.clone())
    assert planned["would_run"] == []
    other = project.me("run", "--next", "--loop", "--setup", ":", "--", ":", cwd=project.clone())
    assert [run["task_id"] for run in other["would_run"]] == [str(old), str(older)]


def test_watch_waits_out_a_typo_in_the_policy_and_loses_no_work(world):
    project = Project(world)
    began, go = project.notes / "began", project.notes / "go"
    watcher = watch(project, f"touch {began}; until [ -e {go} ]; do sleep 0.05; done; date >x")
    task = world.ready()
    eventually(began.exists)
    world.policy("leese = 900")
    go.touch()
    requests = len(world.github.log)
    eventually(lambda: len(world.github.log) > requests + 12)
    assert stations(task) == ["station:in-progress"]

    world.policy("")
    eventually(lambda: stations(task) == ["station:review"])
    assert any("policy to be fixed" in line for line in stopped(watcher)["notices"])


def test_watch_goes_on_merging_while_git_cannot_push_and_spends_no_backlog(world):
    project = Project(world, top=MERGE)
    project.commit({"health.py": "pass\n"}, "hidratador/1")
    work, (first, second) = InReview(world), (world.ready(), world.ready())
    git(project.clone(), "config", "remote.origin.pushurl", world.folder / "nowhere.git")
    watcher = watch(project)
    eventually(lambda: stations(first) == ["station:blocked"])
    work.review("APPROVED", wait=2)
    eventually(lambda: work.pull.merged)
    assert stations(second) == ["station:ready"]

    git(project.clone(), "config", "--unset", "remote.origin.pushurl")
    eventually(lambda: stations(second) == ["station:review"])
    assert any("until git can push" in line for line in stopped(watcher)["notices"])


def test_a_running_agents_spend_shows_here_before_any_checkpoint(world):
    me, task = world.machine(), world.ready()
    report = """echo '{"tokens": 4200, "cost": 1.25}' >"$HIDRATADOR_RESULT"; sleep 60"""
    me.env["HIDRATADOR_SETTLE"] = "0"
    runner = me.spawn("--apply", "run", task, "--", "sh", "-c", report)
    eventually(lambda: me.call("--offline", "task-show", task).get("cost") == 1.25)

    assert me("--offline", "cost")["last_24h"] == 1.25
    assert world.machine().task(task)["cost"] is None
    stopped(runner)
    assert me("cost")["last_24h"] == 1.25


def test_a_crash_says_how(world):
    me, task = world.machine(), world.ready()
    me.call("--apply", "run", task, "--", "sh", "-c", "exit 173")
    assert "exit code 173" in world.machine()("status")["needs_you"][0]["reason"]
