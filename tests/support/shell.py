"""Shell scripts as agents, git repositories, and stand-ins for programs."""

import os
import subprocess
import time
from pathlib import Path

from hidratador.core.spend import Spend
from hidratador.runner.confine.environment import without_github
from hidratador.runner.git.checkout import Checkout
from hidratador.runner.options import Options
from hidratador.runner.progress import Progress
from hidratador.runner.stages import Job, Stages

RESULT = '{"outcome":"done","summary":"Added it","evidence":"tests pass","tokens":42}'
DONE = f"""echo '{RESULT}' >"$HIDRATADOR_RESULT\""""


def git(folder, *args):
    identity = ("-c", "user.name=Ada", "-c", "user.email=ada@example.com")
    command = ["git", *identity, *map(str, args)]
    return subprocess.check_output(command, cwd=folder, text=True, stderr=subprocess.PIPE).strip()


def commit(folder, name, text="text\n"):
    (folder / name).write_text(text)
    git(folder, "add", name)
    git(folder, "commit", "-m", f"Add {name}")


def cloned(folder):
    """A checkout with one commit on main, and its bare remote."""
    remote, checkout = folder / "remote.git", folder / "checkout"
    git(folder, "init", "--bare", "-b", "main", remote)
    git(folder, "init", "-b", "main", checkout)
    git(checkout, "remote", "add", "origin", remote)
    commit(checkout, "README.md")
    git(checkout, "push", "origin", "main")
    return checkout, remote


def opened(checkout, home=None):
    return Checkout(checkout, without_github(os.environ), home)


def isolate(monkeypatch, folder):
    """Keeps a test from the user's git settings and programs; gives its temporary folder."""
    for name in ("bin", "tmp"):
        (folder / name).mkdir()
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(folder.parent))
    monkeypatch.setenv("PATH", f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("TMPDIR", str(folder / "tmp"))
    monkeypatch.setattr("tempfile.tempdir", None)
    monkeypatch.chdir(folder)
    for name in ("docker", "claude", "codex", "gh"):
        stand_in(folder, name, "exit 1")


def stand_in(folder, name, script):
    path = folder / "bin" / name
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


def attempt(script, checkout=None, task="T-1", budget=1000, **options):
    """Does the work of one attempt, with no board. Gives its outcome and the tokens spent."""
    agent = options.pop("agent", "command")
    arguments = ("sh", "-c", script) if agent == "command" else ()
    progress = Progress(task, "Add a health check")
    progress.budget = Spend(budget)
    job = Job("Add GET /healthz", "main", "Done", "Unfinished")
    chosen = Options(agent, arguments, without_github(os.environ), **options)
    return Stages(job, chosen, progress).run(checkout), progress.spend.tokens


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def written(path):
    eventually(lambda: path.exists() and path.read_text().endswith("\n"))
    return path.read_text().strip()


def gone(pid):
    try:
        return ") Z " in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return True


def cloned_for(world, folder):
    """A checkout whose remote the fake GitHub reads pull requests from."""
    checkout, world.repo.remote = cloned(folder)
    return checkout, world.repo.remote
