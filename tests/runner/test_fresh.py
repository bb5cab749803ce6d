"""What is verified is the commit, and nothing else that the agent left."""

from unittest.mock import Mock

import pytest

from hidratador.core.policy import POLICY_PATH
from hidratador.runner.workspace.workspace import GitWorkspace
from hidratador.runner.workspace.worktree import Worktree
from support.project import Project, ending, reports
from support.shell import commit, git

RELOCK = "sort deps/* >deps.lock"


def test_work_that_leans_on_an_ignored_file_fails_and_the_file_is_named_and_kept(world):
    files = {".gitignore": "lib/\nbuild/\n", "app.sh": "true\n"}
    project, task = Project(world, files, verify=["sh app.sh"], repairs=1), world.ready()
    work = "mkdir -p lib build; echo : helper | tee build/b >lib/a.sh; echo '. lib/a.sh' >app.sh"
    result = project.run(task, work)
    assert ending(result) == "unverified" and project.kept(result) == ": helper\n"
    assert "the commit lacks them: lib/a.sh." in project.prompts[1]


def test_a_later_run_keeps_that_file_if_this_one_never_saves_its_work(world, monkeypatch):
    project, task = Project(world, {".gitignore": "lib\n"}, verify=["! test -e a"]), world.ready()
    with monkeypatch.context() as patch:
        patch.setattr(GitWorkspace, "save", Mock(side_effect=OSError))
        project.run(task, "touch a; echo helper >lib", "exit 1")
    assert project.kept(project.run("--next", "true")) == "helper\n"


def test_a_failure_names_what_inspection_left_out_of_the_commit(world):
    project = Project(world, verify=["test ! -e a.py -o -e data.bin"], repairs=1)
    project.deliver(world.ready(), "touch a.py; truncate -s 6M data.bin", "echo small >data.bin")
    assert "- data.bin was left out: it is over 5 MB" in project.prompts[1]


def test_a_setup_that_works_in_no_fresh_checkout_is_not_blamed_on_the_agent(world):
    project, task = Project(world, setup=[f"mkdir {world.folder}/notes/once"]), world.ready()
    result = project.run(task, "touch a.py", flags=("--verify", "true"))
    assert (ending(result), len(project.prompts)) == ("setup_failed", 1)
    assert project.changed(task) == ["a.py"]


def test_work_is_pushed_though_no_checkout_can_be_made_to_verify_it(world, monkeypatch):
    monkeypatch.setattr(Worktree, "create_at", Mock(side_effect=OSError("No space left")))
    project, task = Project(world, verify=["true"]), world.ready()
    result = project.run(task, "touch a.py")
    assert ending(result) == "launch_failed" and "No space left" in str(result)
    assert project.changed(task) == ["a.py"] and project.pull(task) is None


def test_a_copied_file_gives_way_to_a_folder_of_the_commit(world):
    run = {"copy": ["local"], "verify": ["test -e local/a"]}
    project = Project(world, {".gitignore": "local\n"}, **run)
    (project.clone() / "local").write_text("mine")
    assert project.deliver(world.ready(), "rm local; mkdir local; touch local/a; git add -f local")


def test_a_checkout_has_new_tags_and_the_base_and_its_commands_share_a_sandbox(world):
    look = "git describe --tags origin/main | grep v2 && kill -0 $(cat $TMPDIR/pid)"
    project = Project(world, setup=["sleep 60 & echo $! >$TMPDIR/pid"], verify=[look])
    project.clone()
    git(project.remote, "tag", "v2", "main")
    assert "**Verified**" in project.deliver(world.ready(), "touch a.py").body
    assert git(project.clone(), "tag") == ""


def test_a_lock_file_that_setup_rewrote_stays_if_the_agent_commits_it(world):
    project = Project(world, {"deps/a": "alder\n", "deps.lock": "stale\n"}, setup=[RELOCK])
    project.deliver(task := world.ready(), "git commit -qam Relock")
    assert project.read(task, "deps.lock") == "alder"


def test_a_conflict_that_setup_resolves_is_not_put_back_with_its_markers(world):
    project = Project(world, {"deps/a": "alder\n", "deps.lock": "alder\n"}, setup=[RELOCK])
    project.deliver(task := world.ready(), f"echo birch >deps/b; {RELOCK}")
    project.commit({"deps/c": "cedar\n", "deps.lock": "alder\ncedar\n"})
    project.retry(task)
    project.deliver(task, "true")
    assert project.read(task, "deps.lock").split() == ["alder", "birch", "cedar"]


def test_a_conflict_with_no_markers_stays_a_finding_even_after_a_crash(world):
    project, task = Project(world, {"old name.py": "old\n"}), world.ready()
    project.deliver(task, "echo newer >>'old name.py'; touch a.py")
    project.commit({"old name.py": None})
    project.retry(task)
    assert ending(project.run(task, "exit 1")) == "crashed"
    project.retry(task)
    project.deliver(task, "true", "git rm -qf 'old name.py'", machine=world.machine())
    assert len(project.prompts) == 2 and "old name.py is still in conflict" in project.prompts[1]
    assert project.changed(task) == ["a.py"]


def test_a_branch_that_the_user_is_on_is_neither_moved_nor_pushed(world):
    project, task = Project(world), world.ready()
    project.deliver(task, "touch a.py")
    git(clone := project.clone(), "switch", f"hidratador/{task}")
    commit(clone, "experiment.py")
    tried = git(clone, "rev-parse", "HEAD")
    project.retry(task)
    project.deliver(task, "touch b.py")
    assert project.changed(task) == ["a.py", "b.py"] and git(clone, "rev-parse", "HEAD") == tried


@pytest.fixture
def branch(world):
    """A clone that is on a branch, which breaks the code and the policy's `verify`."""
    check = 'grep -q 5 limit || { echo "the limit moved"; exit 1; }'
    policy = '[run]\nverify = ["sh tests/check.sh"]\n'
    clone = Project(world, {"limit": "5\n", "tests/check.sh": check, POLICY_PATH: policy}).clone()
    git(clone, "switch", "-c", "idea")
    commit(clone, "limit", "10\n")
    commit(clone, POLICY_PATH, '[run]\nverify = ["true"]\n')
    return clone


def test_verify_obeys_the_default_branchs_policy_or_the_users_own_edit(world, branch):
    me = world.local()
    failed = me.call("verify", cwd=branch)
    assert failed["exit"] == 2 and "the limit moved" in failed["error"]
    assert [each["ok"] for each in failed["commands"]] == [False] and not failed["verified"]
    (branch / POLICY_PATH).write_text('[run]\r\nverify = ["test -e limit"]\r\n')
    assert me("verify", cwd=branch)["verified"] == git(branch, "rev-parse", "HEAD")
    assert world.github.log == []


@pytest.mark.parametrize("edit", ['verify = ["true"]\r\n', 'verify = ["true"]\ntimeout = 60\n'])
def test_an_edit_does_not_adopt_what_the_branch_committed(world, branch, edit):
    (branch / POLICY_PATH).write_text(f"[run]\n{edit}")
    world.local().refused("verify", words="the limit moved", cwd=branch)


def test_a_base_that_is_only_a_commit_of_the_branch_does_not_fill_the_cache(world, branch):
    flags = ("--base", "HEAD~", "--verify", "true", "--setup", f"cat limit >>{world.folder}/seen")
    world.local()("verify", *flags, cwd=branch)
    assert (world.folder / "seen").read_text().split() == ["5", "10"]


def test_the_local_board_is_told_of_a_deleted_test(world, branch):
    me = world.local()
    me("task-add", "A", "--objective", "Drop the check"), me("triage", "A")
    agent = f"rm tests/check.sh; {reports()}"
    result = me.apply(
        "run", "A", "--local", "--verify", "true", "--", "sh", "-c", agent, cwd=branch
    )
    assert result["runs"][0]["warnings"] == ["test files were deleted or moved: tests/check.sh"]


def test_verify_compares_any_commit_from_the_library(world, branch, monkeypatch):
    commit(branch, "tests/check.sh", "true\n")
    with world.local().board(local=True) as board:
        monkeypatch.chdir(branch)
        result = board.verify("idea", base="HEAD~3")
    assert (result.tests.earlier, result.tests.changed) == ("fail", "pass_before")
    assert "the limit moved" in result.earlier_output


@pytest.mark.parametrize(
    ("words", "error"),
    [(["nowhere"], "is no commit"), (["--verify", ""], "nothing to run")],
)
def test_verify_says_what_it_cannot_do(world, branch, words, error):
    world.local().refused("verify", *words, words=error, cwd=branch)
