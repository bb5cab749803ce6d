"""Shell scripts as agents, git repositories, and stand-ins for programs."""

import atexit
import os
import shutil
import subprocess
import tempfile
import time
from functools import cache
from pathlib import Path

from hidratador.api.backend import Backend, BoardSettings
from hidratador.api.board import Board
from hidratador.core.policy import RunPolicy
from hidratador.runner.agents.credentials import Credentials, without_github
from hidratador.runner.context import open_context, with_policy
from hidratador.runner.options import Options
from hidratador.runner.pool import Pool
from hidratador.runner.secrets import Secrets
from hidratador.runner.workspace.checkout import Checkout
from hidratador.runner.workspace.folders import await_removals

_TMP = tempfile.gettempdir()  # before any test moves it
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


@cache
def _prepared():
    """A checkout and its remote to copy, since making them takes seven runs of git."""
    folder = Path(tempfile.mkdtemp(prefix="prepared-", dir=_TMP))
    atexit.register(shutil.rmtree, folder)
    remote, checkout = folder / "remote.git", folder / "checkout"
    git(folder, "init", "--template=", "--bare", "-b", "main", remote)
    git(folder, "init", "--template=", "-b", "main", checkout)
    for git_dir in (remote, checkout / ".git"):
        (git_dir / "hooks").mkdir()
        (git_dir / "info").mkdir()
    git(checkout, "remote", "add", "origin", remote)
    commit(checkout, "README.md", "An API\n")
    git(checkout, "push", "origin", "main")
    return folder


def cloned(folder, name="checkout"):
    """A checkout with one commit on main, and its bare remote."""
    remote = shutil.copytree(_prepared() / "remote.git", folder / "remote.git")
    checkout = shutil.copytree(_prepared() / "checkout", folder / name)
    config = checkout / ".git/config"
    config.write_text(config.read_text().replace(str(_prepared()), str(folder)))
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


def attempt(script, checkout=None, task="T-1", agent=None, budget=1000, routes=(), **options):
    """The result of one attempt at the one task of a new local board."""
    ledger = Path(tempfile.mkdtemp(prefix="board-", dir=Path.home()), "ledger.sqlite")
    backend = Backend(BoardSettings(local=True, db=str(ledger)))
    if checkout and checkout.repository:
        options["base"] = "main"
    command = () if agent else ("sh", "-c", script)
    given = Options(task, agent=agent, command=command, unconfined=True, **options)
    with Board(backend) as board:
        board.task_add(task, objective="Add GET /healthz", budget=f"{budget} tokens")
        board.triage(task)
        (folders := backend.folders()).create()
        given = with_policy(given, RunPolicy(), Path.cwd())
        context = open_context(given, without_github(os.environ), checkout, folders)
        if routes:
            context = context._replace(
                worker=context.worker._replace(routes=routes),
                credentials=Credentials(context.confinement, (), routes),
                secrets=Secrets(os.environ, [route.key_env for route in routes]),
            )
        (pool := Pool(context, backend.open_engine)).run()
    await_removals()
    if pool.halt:
        raise pool.halt
    return pool.results[0]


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
