"""Shell scripts as agents, git repositories, and stand-ins for programs."""

import os
import subprocess
import time
from pathlib import Path

from hidratador.core.policy import RunPolicy
from hidratador.core.spend import Spend
from hidratador.runner.confine.environment import without_github
from hidratador.runner.folders import Folders, await_removals
from hidratador.runner.git.checkout import Checkout
from hidratador.runner.progress import Progress
from hidratador.runner.prompts import Prompts
from hidratador.runner.request import RunRequest, options_from
from hidratador.runner.secrets import Secrets
from hidratador.runner.stages import Job, Stages
from hidratador.runner.transcript import Transcript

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


def options_for(script, checkout=None, agent=None, **request):
    env, ledger = without_github(os.environ), str(Path.home() / "ledger.sqlite")
    (folders := Folders(ledger, "local")).create()
    command = () if agent else ("sh", "-c", script)
    request = RunRequest(agent=agent, command=command, unconfined=True, **request)
    return options_from(request, env, checkout, ledger, folders, "")


def attempt(script, checkout=None, task="T-1", budget=1000, timeout=60, routes=(), **request):
    """Does the work of one attempt, with no board. Gives its outcome and its stages."""
    options = options_for(script, checkout, **request)
    if routes:
        keys = [route.key_env for route in routes]
        options = options._replace(routes=routes, secrets=Secrets(os.environ, keys))
    progress = Progress(task, "Add a health check")
    progress.budget = Spend(budget)

    def render(template, /, **variables):
        return {True: "Done", False: "Unfinished"}.get(variables.get("done"), "")

    job = Job(task, Prompts("Add GET /healthz", render), RunPolicy(timeout=timeout))
    if checkout and checkout.home:
        job = job._replace(policy=job.policy._replace(base="main"))
    stages = Stages(job, options, progress, checkout, Transcript(options.secrets))
    outcome = stages.work()
    if outcome.saved.commit and checkout.home:
        outcome = stages.push(outcome, to_branch=True)
    await_removals()
    return outcome, stages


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
