"""What a hosted runner lacks: time to sleep, a git identity, and the right to change workflows."""

import pytest

from hidratador import clock
from support.clock import Following
from support.project import Project, ending, executable, reports
from support.shell import DONE, git
from support.world import said, stations

CI = ".github/workflows/ci.yml"


def loop(me, script, *flags):
    return me.call("--apply", "run", "--next", "--loop", *flags, "--", "sh", "-c", script)


def test_max_time_lets_an_attempt_end_and_starts_no_other(world, monkeypatch):
    monkeypatch.setattr(clock, "current", Following(world))
    first, second, me = world.ready(), world.ready(), world.machine()
    (folder := me.home / "shed").mkdir()
    world.github.on(lambda _: (folder / "worked").exists(), lambda _: world.later(100))
    command = ("run", "--next", "--loop", "--max-time", 90, "--", "sh", "-c")
    me.apply(*command, f"touch worked; {DONE}", cwd=folder)
    assert (stations(first), stations(second)) == (["station:review"], ["station:ready"])


def test_with_max_time_a_loop_ends_well_instead_of_pausing(world, hurried):
    world.ready()
    result = loop(world.machine(), "exit 75", "--max-time", 3600)
    assert result["ok"] and ending(result) == "rate_limited" and len(result["runs"]) == 1
    assert (
        max(hurried.pauses, default=0) < 60 and "rate-limited" in result["needs_you"][0]["reason"]
    )


def test_with_no_git_identity_commits_are_by_the_tokens_account(world):
    project, first, second = Project(world, confined=False), world.ready(), world.ready()
    project.deliver(first, "date >a; git add a; git commit -qm Begin; date >b")
    git(project.clone(), "config", "user.email", "ada@example.com")
    project.deliver(second, "date >c")

    def addresses(task):
        return set(git(project.remote, "log", "--format=%ae %ce", f"..hidratador/{task}").split())

    assert addresses(first) == {f"{world.bot.id}+github-actions[bot]@users.noreply.127.0.0.1"}
    assert addresses(second) == {"ada@example.com"}


@pytest.fixture
def project(world):
    """Its remote refuses a ref whose workflows are not those of the default branch."""
    files = {CI: "name: CI\n", "v1": "", "shared": "old\n"}
    project = Project(world, files, confined=False, verify=["test -e v1 || ! test -e uses-v1"])
    refusal = f"refusing to allow a GitHub App to create or update workflow `{CI}`"
    executable(
        project.remote / "hooks/update",
        f"""[ $1 = refs/heads/main ] || git diff --quiet main $3 -- {CI} && exit 0
        echo '{refusal}' >&2; exit 1""",
    )
    return project


def while_the_base_moves(project, task, script, files=()):
    moved = {CI: "name: CI\n# a newer pin\n", **dict(files)}
    return project.run(task, script, meanwhile=lambda: project.commit(moved))


def test_a_push_refused_for_a_workflow_that_the_base_changed_is_made_with_the_base(world, project):
    task = world.ready()
    assert while_the_base_moves(project, task, "touch uses-v1")["ok"]
    assert project.me.task(task)["verified"] == project.pull(task).commit.sha
    assert "newer pin" in project.read(task, CI) and project.changed(task) == ["uses-v1"]


def test_what_fails_with_that_base_is_kept_and_not_submitted(world, project):
    task = world.ready()
    result = while_the_base_moves(project, task, "touch uses-v1", {"v1": None})
    assert ending(result) == "unverified" and project.pull(task) is None
    assert project.changed(task) == ["uses-v1"]


def test_unfinished_work_gets_that_base_too(world, project):
    task, asks = world.ready(), reports("question", "Which port?")
    script = f"touch half {project.notes}/turns-0/.worked; {asks}; exit"
    assert ending(while_the_base_moves(project, task, script)) == "question"
    assert project.changed(task) == ["half"]


def test_a_conflict_with_that_base_is_named_to_a_person(world, project):
    task = world.ready()
    result = while_the_base_moves(project, task, "echo mine >shared", {"shared": "theirs\n"})
    assert ending(result) == "push_failed" and stations(task) == ["station:blocked"]
    assert "change workflows" in said(task) and "shared" in said(task)
    assert git(project.clone(), "show", f"hidratador/{task}:shared") == "mine"


def test_a_task_that_changes_a_workflow_itself_is_told_why_it_was_refused(world, project):
    task = world.ready(scope=CI)
    assert ending(project.run(task, f"echo '# mine' >>{CI}")) == "push_failed"
    assert "does not let this token change workflows" in said(task)
