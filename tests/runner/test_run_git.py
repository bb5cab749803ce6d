"""The worktree and the branch: work is kept, and nothing that an agent plants is obeyed."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from hidratador.core.errors import ValidationError
from hidratador.runner.workspace.checkout import BoardRepository, _with_token
from hidratador.runner.workspace.git import branch_of
from support.shell import DONE, attempt, cloned, commit, git, isolate, opened

BRANCH = "hidratador/T-1"
HOME = BoardRepository("acme/api", "https://github.example", lambda: "our-token")


@pytest.fixture
def repos(monkeypatch, tmp_path):
    isolate(monkeypatch, tmp_path)
    return cloned(tmp_path)


def files(repository, branch=BRANCH):
    return git(repository, "ls-tree", "-r", "--name-only", branch).split()


def second_clone(remote, *options):
    git(remote.parent, "clone", *options, f"file://{remote}", "second")
    return remote.parent / "second"


def test_work_starts_from_the_fresh_default_branch_and_leaves_the_checkout_alone(repos, tmp_path):
    checkout, remote = repos
    other = second_clone(remote)
    commit(other, "new.py")
    git(other, "push")
    git(checkout, "switch", "-c", "mine")
    commit(checkout, "mine.py")
    (checkout / "README.md").write_text("edited")
    clean = f'[ -z "$(git status -s)" ] && [ $(git branch --show-current) = {BRANCH} ]'
    script = f"{clean} && touch health.py && mkdir -p a/b && chmod 500 a && {DONE}"

    assert attempt(script, opened(checkout, HOME)).ending == "done"

    assert files(remote) == ["README.md", "health.py", "new.py"]
    assert git(checkout, "status", "--porcelain") == "M README.md"
    assert list((tmp_path / "tmp").iterdir()) == []


def test_another_machine_resumes_from_a_shallow_clone_and_the_agents_commits_stay(repos):
    checkout, remote = repos
    commit(checkout, ".gitignore", "*.log\n")
    git(checkout, "push", "origin", "main")
    attempt("echo half >health.py; touch a.log; exit 1", opened(checkout, HOME))
    other = opened(second_clone(remote, "--depth=1"), HOME)

    script = "echo whole >>health.py; git commit -qam Mine; git diff main && rm README.md"
    attempt(script, other)

    assert git(remote, "show", f"{BRANCH}:health.py") == "half\nwhole"
    subjects = git(remote, "log", "--format=%s", f"main..{BRANCH}").replace(
        ": Add GET /healthz", ""
    )
    assert subjects == "Unfinished\nMine\nUnfinished"
    assert files(remote) == [".gitignore", "health.py"]


def test_a_branch_that_the_remote_deleted_is_not_brought_back(repos):
    checkout, remote = repos
    attempt("touch old.py", opened(checkout, HOME))
    git(remote, "branch", "-D", BRANCH)
    attempt("touch new.py", opened(checkout, HOME))
    assert files(remote) == ["README.md", "new.py"]


def test_nothing_planted_in_the_worktree_runs_or_reaches_the_checkout(repos, tmp_path):
    checkout, remote = repos
    git(checkout, "config", "http.extraHeader", "Authorization: PRIVATE")
    git(checkout, "config", "core.hooksPath", "hooks")
    git(checkout, "update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},lib")
    git(checkout, "commit", "-m", "Add a submodule")
    git(checkout, "push", "origin", "main")
    before = (checkout / ".git/config").read_text()
    script = f"""
        git config --list >{tmp_path}/config
        plant() {{
          echo '* filter=x' >.gitattributes; mkdir -p hooks
          for hook in pre-commit pre-push post-index-change reference-transaction; do
            printf '#!/bin/sh\\ntouch {tmp_path}/ran\\n' >hooks/$hook; chmod +x hooks/$hook
          done
          cp hooks/* .git/hooks
          for key in core.fsmonitor filter.x.clean core.sshCommand uploadpack.packObjectsHook; do
            git config $key "touch {tmp_path}/ran; cat"
          done
        }}
        (cd lib; git init; touch a; git add a; git -c user.name=a -c user.email=a@b commit -m a)
        git commit -am 'Move the submodule'; git init empty
        (cd lib; plant; touch -d yesterday a); plant; {DONE}"""

    assert attempt(script, opened(checkout, HOME)).ending == "done"

    assert ".gitattributes" in files(remote) and not (tmp_path / "ran").exists()
    assert (checkout / ".git/config").read_text() == before
    assert "PRIVATE" not in (tmp_path / "config").read_text()


@pytest.mark.parametrize("damage", ["rm -rf .git", "git commit --amend -m Rewritten"])
def test_the_files_are_kept_whatever_the_agent_did_to_its_history(repos, damage):
    checkout, remote = repos
    attempt(f"{damage}; touch health.py", opened(checkout, HOME))
    assert git(remote, "diff", "--name-only", f"main...{BRANCH}") == "health.py"


def test_parallel_jobs_share_one_checkout(repos):
    checkout, remote = repos
    with ThreadPoolExecutor(4) as pool:
        jobs = [
            pool.submit(attempt, f"touch {n}; {DONE}", opened(checkout, HOME), task=n)
            for n in "1234"
        ]
    assert [job.result().ending for job in jobs] == ["done"] * 4
    assert all(files(remote, f"hidratador/{n}") == [n, "README.md"] for n in "1234")


def test_a_refused_push_keeps_the_work_and_the_retry_sends_it(repos):
    checkout, remote = repos
    hook = remote / "hooks/pre-receive"
    hook.write_text("#!/bin/sh\nexit 1\n")
    hook.chmod(0o755)
    result = attempt(f"touch health.py; {DONE}", opened(checkout, HOME))
    assert result.ending == "push_failed" and "declined" in result.detail
    hook.unlink()
    assert attempt(DONE, opened(checkout, HOME)).diagnostics["branch"] == BRANCH
    assert "health.py" in files(remote)


def test_a_push_waits_out_a_short_outage(repos, tmp_path, hurried):
    checkout, remote = repos
    down = f"echo >>{tmp_path}/tries; [ $(wc -l <{tmp_path}/tries) -le 3 ]"
    flaky = f"{down} && echo Connection reset >&2 && exit 1; git receive-pack"
    git(checkout, "config", "remote.origin.receivepack", flaky)
    assert attempt(f"touch health.py; {DONE}", opened(checkout, HOME)).ending == "done"
    assert "health.py" in files(remote)


def test_files_that_cannot_be_committed_are_not_deleted(repos):
    checkout, _ = repos
    script = f"touch health.py; git -C {checkout} branch {BRANCH}/in-the-way; {DONE}"
    result = attempt(script, opened(checkout))
    assert result.ending == "commit_failed"
    assert Path(result.detail.split()[-1], "health.py").exists()


def test_a_local_board_starts_from_unpushed_merges_and_pushes_nothing(repos):
    checkout, remote = repos
    commit(checkout, "merged.py")
    git(checkout, "switch", "-c", "mine")
    commit(checkout, "mine.py")
    attempt("touch health.py", opened(checkout))
    assert files(checkout) == ["README.md", "health.py", "merged.py"]
    assert git(remote, "branch") == "* main"


def test_a_checkout_of_another_repository_is_refused(repos):
    checkout, _ = repos
    git(checkout, "remote", "set-url", "origin", "git@github.example:ada/api.git")
    with pytest.raises(ValidationError, match="is acme/api"):
        opened(checkout, HOME)
    git(checkout, "remote", "add", "upstream", "https://github.example/Acme/API/")
    assert opened(checkout, HOME).remote == "upstream"


def test_the_token_goes_to_the_boards_host_only_and_is_not_stored(repos, tmp_path):
    git(tmp_path, "config", "--global", "credential.helper", "store")
    env = _with_token(os.environ, HOME) | {"GIT_TERMINAL_PROMPT": "0", "GIT_ASKPASS": ""}

    def credential(action, text):
        command = ["git", "credential", action]
        return subprocess.run(command, input=text, env=env, text=True, capture_output=True).stdout

    answer = credential("fill", "url=https://github.example/acme/api\n")
    credential("approve", answer)
    assert "password=our-token" in answer and not (tmp_path / ".git-credentials").exists()
    assert credential("fill", "url=https://other.example/acme/api\n") == ""


def test_every_task_id_makes_a_branch_of_its_own(tmp_path):
    ids = [
        "42",
        "v1.2",
        "a",
        "a/b",
        "a-b",
        "a:b",
        "a..b",
        "a.",
        "a.lock",
        "a//b",
        "tarea-ñ",
        "任务",
    ]
    branches = [branch_of(task) for task in ids]
    assert branches[:2] == ["hidratador/42", "hidratador/v1.2"] and len(set(branches)) == len(ids)
    for branch in branches:
        assert git(tmp_path, "check-ref-format", "--branch", branch).count("/") == 1
