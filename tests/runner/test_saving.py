"""The branch gets what the agent left, nothing is lost, and only the claim's owner pushes."""

from hashlib import sha256

import pytest

from support.project import Project, ending, executable, needs_lfs, reports
from support.shell import commit, eventually, git
from support.world import said

WORK = "an afternoon of work"
COMMIT = f"echo {WORK} >idea.py; git add .; git commit -qm Idea"


def test_staged_ignored_files_come_along_and_unstaged_ones_do_not(world):
    project, task = Project(world, {".gitignore": "*.log\n", "old.log": ""}), world.ready()
    project.deliver(task, "touch a.log b.log; git add -f a.log; git rm -q --cached old.log")
    assert project.changed(task) == ["a.log", "old.log"]


@pytest.mark.parametrize(
    "script",
    [
        f"git switch -qc idea; {COMMIT}; git switch -",
        f"git switch -q --detach; {COMMIT}; git switch -",
        f"echo {WORK} >README.md; git stash; echo other >README.md; git stash",
        f"git init -q service; echo {WORK} >service/a.py",
        f"git init -q service; (cd service; git -c user.name=a -c user.email=a@b commit -qm A "
        f"--allow-empty; echo {WORK} >a.py); git add service; git commit -qm Service",
    ],
    ids=["side branch", "detached", "older stash", "nested", "nested and committed"],
)
def test_what_cannot_go_on_the_branch_is_kept_and_named(world, script):
    project, task = Project(world), world.ready()
    result = project.run(task, f"{script}; touch app.py")
    assert WORK in project.kept(result) and project.changed(task) == ["app.py"]


def in_conflict(world):
    project, task = Project(world), world.ready()
    pull = project.deliver(task, "echo ours >notes.txt; git add .; git commit -qm Notes; touch b")
    project.commit({"notes.txt": "theirs\n", "billing.py": ""})
    project.retry(task)
    return project, task, pull


REBASE = "git merge --abort; git rebase main; echo both >notes.txt; git add notes.txt"


@pytest.mark.parametrize(
    "script",
    ["echo both >notes.txt", f"{REBASE}; GIT_EDITOR=true git rebase --continue"],
    ids=["merge left open", "rebase"],
)
def test_a_conflict_is_left_open_and_its_resolution_stands(world, script):
    project, task, pull = in_conflict(world)
    before = pull.commit.sha
    project.deliver(task, script)
    assert "A merge is open" in project.prompts[0] and "Notes" in project.prompts[0]
    assert project.changed(task) == ["b", "notes.txt"] and project.read(task, "notes.txt") == "both"
    git(project.remote, "merge-base", "--is-ancestor", before, pull.commit.sha)
    git(project.remote, "merge-base", "--is-ancestor", "main", pull.commit.sha)


def test_half_a_rebase_is_not_handed_in_and_loses_no_commit(world):
    project, task, pull = in_conflict(world)
    before = pull.commit
    result = project.run(task, REBASE, flags=("--repairs", 0))
    assert (
        ending(result) == "unverified" and pull.commit is before and "both" in project.kept(result)
    )


def test_unfinished_work_stays_off_an_open_pull_request_until_it_is_handed_in(world):
    project, task = Project(world), world.ready()
    pull = project.deliver(task, "echo good >app.py")
    project.retry(task)
    project.run(task, "echo half >>app.py; exit 1")
    assert project.read(task, "app.py") == "good" and f"refs/hidratador/wip/{task}" in said(task)
    project.retry(task)
    assert project.deliver(task, "echo whole >>app.py", machine=world.machine()) is pull
    assert project.read(task, "app.py") == "good\nhalf\nwhole"
    assert git(project.remote, "for-each-ref", "refs/hidratador") == ""


def test_a_merged_branch_is_not_resumed(world):
    project, task = Project(world), world.ready()
    project.deliver(task, "echo one >a.py; touch scaffold.py").merge(world.admin)
    project.commit({"a.py": "two\n", "scaffold.py": None})
    for step in (
        list,
        lambda: task.reopen(world.admin),
        lambda: task.label(world.admin, "station:ready"),
    ):
        step(), world.later(), project.me.apply("poll")
    project.deliver(task, "echo three >>a.py")
    assert project.changed(task) == ["a.py"] and project.read(task, "a.py") == "two\nthree"


def test_a_session_that_was_ended_pushes_nothing(world):
    project, task = Project(world), world.ready()
    release = lambda: task.comment(world.admin, "/task release")  # noqa: E731
    result = project.run(task, f"echo {WORK} >old.py", meanwhile=release)
    assert not project.holds(WORK) and world.repo.pulls == [] and result["kind"] == "LeaseExpired"
    assert f"hidratador/{task} in this checkout" in result["needs_you"][0]["reason"]
    project.deliver(task, "touch new.py", machine=world.machine())
    project.retry(task)
    result = project.run(task, "touch more.py")
    assert project.changed(task) == ["more.py", "new.py"] and WORK in project.kept(result)


@pytest.mark.parametrize(
    ("theirs", "force", "expected"),
    [
        ({"typo.md": ""}, None, "done"),
        ({"bug": ""}, None, "unverified"),
        ({"second.py": "theirs\n"}, None, "push_conflict"),
        ({"tidied.py": ""}, "main", "push_conflict"),
    ],
)
def test_what_a_person_pushed_meanwhile_is_merged_and_verified_again(
    world, theirs, force, expected
):
    project, task = Project(world, verify=["test ! -e bug"]), world.ready()
    pull = project.deliver(task, "touch first.py")
    project.retry(task)
    push = lambda: project.commit(theirs, task, force)  # noqa: E731
    assert ending(project.run(task, "echo ours >second.py", meanwhile=push)) == expected
    if expected == "done":
        assert project.changed(task) == ["first.py", "second.py", "typo.md"]
        assert project.me.task(task)["verified"] == pull.commit.sha
    else:
        assert git(project.remote, "log", "-1", "--format=%s", pull.head) == "By a person"
        assert git(project.remote, "show", f"refs/hidratador/wip/{task}:second.py") == "ours"


def test_a_push_refused_for_one_task_blocks_it_and_its_retry_has_the_work(world):
    project, first, second = Project(world), world.ready(), world.ready()
    rule = "while read a new b; do ! git ls-tree $new | grep -q exe || exit 1; done"
    executable(project.remote / "hooks/pre-receive", rule)
    project.run("--next", f"touch a.exe; echo {WORK} >a.py", "touch b.py", flags=["--loop"])
    assert [project.me.status(task) for task in (first, second)] == ["BLOCKED", "REVIEW"]
    project.commit({"newer.py": ""})
    project.retry(first)
    assert project.deliver(first, "rm a.exe") and project.read(first, "a.py") == WORK


def test_the_description_keeps_peoples_words_and_every_summary_and_pings_nobody(world):
    project, task = Project(world), world.ready()
    summary = "- **Bold**, for @wes\n<!-- /hidratador-description -->\n![](http://a.example/x)"
    pull = project.deliver(task, f"touch a; {reports(summary=summary)}; exit")
    pull.edit(world.writer, f"Wait for spring.\r\n\r\n{pull.body}\r\n\r\nMigrate first.")
    project.retry(task)
    project.deliver(
        task, f"touch b; {reports(summary='Renamed it')}; exit", machine=world.machine()
    )
    for words in ("Wait for spring.", "Migrate first.", "- **Bold**", "Renamed it", "Closes #"):
        assert pull.body.count(words) == 1
    assert "@wes" not in pull.body and "![" not in pull.body


def test_every_commit_is_signed_if_the_checkout_asks(world):
    project, task = Project(world), world.ready()
    signer = "cat >/dev/null; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; echo signature"
    git(project.clone(), "config", "gpg.program", executable(world.folder / "gpg", signer))
    git(project.clone(), "config", "commit.gpgSign", "true")
    project.deliver(task, f"{COMMIT}; touch b.py")
    commits = git(project.remote, "rev-list", f"main..hidratador/{task}").split()
    assert ["gpgsig" in git(project.remote, "cat-file", "commit", c) for c in commits] == [True] * 2


def test_a_submodule_is_populated_its_bump_is_saved_and_work_inside_it_is_kept(world):
    project, task, lib = Project(world), world.ready(), world.folder / "lib"
    git(world.folder, "init", "-b", "main", lib)
    commit(lib, "version", "1"), commit(lib, "version", "2")
    theirs = project.clone(world.machine())
    git(theirs, "-c", "protocol.file.allow=always", "submodule", "add", "../lib", "lib")
    git(theirs / "lib", "checkout", "HEAD~")
    git(theirs, "commit", "-am", "Add the library"), git(theirs, "push")
    git(project.clone(), "config", "protocol.file.allow", "always")

    result = project.run(task, "cp lib/version seen; git -C lib checkout -q main")
    assert project.read(task, "seen") == "1" and "/kept/" not in str(result["needs_you"])
    assert git(lib, "rev-parse", "main") in git(
        project.remote, "ls-tree", f"hidratador/{task}", "lib"
    )
    project.retry(task)
    assert WORK in project.kept(project.run(task, f"echo {WORK} >lib/version"))
    assert "work inside a submodule was left out" in project.pull(task).body


def test_a_partial_clone_gives_the_agent_its_history(world):
    project, task = Project(world, {"app.py": "one\n"}), world.ready()
    project.commit({"app.py": "two\n"})
    git(project.remote, "config", "uploadpack.allowFilter", "true")
    project.clone(None, "--filter=tree:0")
    project.deliver(task, "git show HEAD~:app.py >old")
    assert project.read(task, "old") == "one"


@needs_lfs
def test_files_in_lfs_arrive_and_every_version_is_pushed(world):
    def stored(data):
        name = sha256(data).hexdigest()
        return project.remote / "lfs/objects" / name[:2] / name[2:4] / name

    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{sha256(b'old').hexdigest()}"
    project = Project(
        world, {".gitattributes": "*.png filter=lfs -text\n", "a.png": f"{pointer}\nsize 3\n"}
    )
    stored(b"old").parent.mkdir(parents=True)
    stored(b"old").write_bytes(b"old")
    git(project.clone(), "config", "lfs.url", project.remote.as_uri())
    script = """cp a.png seen; printf draft >a.png; git commit -qam Draft
                head -c 6000000 /dev/zero >a.png"""
    project.deliver(task := world.ready(), script)
    assert project.read(task, "seen") == "old" and "size 6000000" in project.read(task, "a.png")
    assert stored(b"draft").exists() and stored(bytes(6_000_000)).exists()


def test_a_git_folder_that_leads_to_another_repository_brings_nothing_from_it(world):
    project, private = Project(world), world.folder / "private"
    git(world.folder, "init", "-b", "main", private)
    commit(private, "plans.txt", WORK)
    links = f"for n in objects refs HEAD; do rm -r .git/$n; ln -s {private}/.git/$n .git; done"
    for script in (f"rm -rf .git; echo gitdir: {private}/.git >.git", links):
        result = project.run(task := world.ready(), f"{script}; touch a.py")
        assert project.changed(task) == ["a.py"] and "/kept/" not in str(result["needs_you"])
    assert not project.holds(WORK) and git(private, "status", "--short") == ""


def test_the_next_run_saves_what_a_killed_one_left_and_clears_its_folder(world):
    project, task, started = Project(world), world.ready(), world.folder / "started"
    (temporary := world.folder / "tmp").mkdir()
    project.me.env["TMPDIR"] = str(temporary)
    script = f"echo {WORK} >a.py; echo A=b >.env; touch {started}; sleep 60"
    runner = project.me.spawn("--apply", "run", task, "--", "sh", "-c", script, cwd=project.clone())
    eventually(started.exists)
    alongside = project.run(world.ready(), "touch b.py")
    assert [ask["task_id"] for ask in alongside["needs_you"]] == [alongside["runs"][0]["task_id"]]
    assert any(temporary.iterdir())
    runner.kill(), runner.wait()

    result = project.run(world.ready(), "touch c.py")

    assert f"on the branch hidratador/{task} here" in result["needs_you"][-1]["reason"]
    assert git(project.clone(), "diff", "--name-only", f"main...hidratador/{task}") == "a.py"
    assert "A=b" in project.kept(result) and not any(temporary.iterdir())
