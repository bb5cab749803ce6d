"""The fake's repository with real git behind it, and shell scripts as its agents."""

import json
import os
import shlex
import shutil
import subprocess
from itertools import count
from pathlib import Path

import pytest

from support.shell import cloned, git

DIFF = ("diff", "--name-only", "--no-renames")
BUBBLEWRAP_PROBE = ["bwrap", "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "true"]


def needs(program, works):
    """Skips a test on a machine that lacks a program, unless NO_SKIPS is set, as it is in CI."""
    return pytest.mark.skipif(not (works or os.environ.get("NO_SKIPS")), reason=f"needs {program}")


HAS_BUBBLEWRAP = bool(
    shutil.which("bwrap") and not subprocess.run(BUBBLEWRAP_PROBE, capture_output=True).returncode
)
needs_bubblewrap = needs("bubblewrap", HAS_BUBBLEWRAP)
needs_lfs = needs("git-lfs", shutil.which("git-lfs"))


def reports(outcome="done", summary="Added the route", evidence="tests pass", **more):
    result = json.dumps({"outcome": outcome, "summary": summary, "evidence": evidence} | more)
    return f'printf %s {shlex.quote(result)} >"$HIDRATADOR_RESULT"'


def executable(path, script):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path


def ending(result):
    return result["runs"][-1]["diagnostics"]["result"]


class Project:
    """`top` and the keywords are the policy: its first lines, and its table [run].

    Its programs are confined where they can be, and reach only the folder `notes` outside.
    """

    def __init__(self, world, files=(), top="", confined=HAS_BUBBLEWRAP, **run):
        self.world, self._serial, self._clones = world, count(), {}
        self._confined, self.notes = confined, world.folder / "notes"
        self.notes.mkdir()
        self._persons, self.remote = cloned(world.folder, "persons-clone")
        world.repo.remote = self.remote
        self._write(dict(files), "main") if files else world.repo.push("main")
        keys = "".join(f"{key} = {json.dumps(value)}\n" for key, value in run.items())
        world.policy(f"{top}\n[run]\n{keys}")
        self.me = world.machine()

    def clone(self, machine=None, *options):
        machine = machine or self.me
        if machine not in self._clones:
            self._clones[machine] = machine.home / "api"
            git(machine.home, "clone", *options, self.remote.as_uri(), "api")
            git(machine.home / "api", "remote", "set-url", "origin", self.remote)
        return self._clones[machine]

    def commit(self, files, branch="main", force_from=None):
        """A person pushes these files; None removes one."""
        branch = branch if isinstance(branch, str) else f"hidratador/{branch}"
        git(self._persons, "fetch", "--prune", "origin")
        exists = git(self._persons, "for-each-ref", f"refs/remotes/origin/{branch}")
        start = force_from or (branch if exists else "main")
        git(self._persons, "checkout", "--detach", f"origin/{start}")
        self._write(files, branch)

    def _write(self, files, branch):
        for name, text in files.items():
            (path := self._persons / name).parent.mkdir(parents=True, exist_ok=True)
            path.unlink() if text is None else path.write_text(text)
        git(self._persons, "add", "--all", "--force")
        git(self._persons, "commit", "-m", "By a person")
        git(self._persons, "push", "--force", "--no-verify", "origin", f"HEAD:refs/heads/{branch}")
        self.world.repo.push(branch)

    def run(self, task, *scripts, flags=(), machine=None, meanwhile=None):
        """Each launch runs the next script, or the last again, and then reports success.

        `meanwhile` is called after the first script, before the runner next asks GitHub.
        """
        machine, turns = machine or self.me, self.notes / f"turns-{next(self._serial)}"
        turns.mkdir()
        self._turns, *first, last = turns, *scripts
        cases = "".join(f"{n}) {script}\n;;" for n, script in enumerate(first))
        agent = f"""n=$(ls {turns} | wc -l); cat >{turns}/$((n))
            case $((n)) in {cases} *) {last}
            esac; touch {turns}/.worked; {reports()}"""
        if meanwhile:
            self.world.github.on(lambda _: (turns / ".worked").exists(), lambda _: meanwhile())
        command = ("--apply", "run", task, *flags, "--", "sh", "-c", agent)
        if self._confined:
            machine.env |= {"HIDRATADOR_UNCONFINED": "", "HIDRATADOR_ALLOW": str(self.notes)}
        result = machine.call(*command, cwd=self.clone(machine))
        self.world.repo.catch_up()
        self.world.later()
        return result

    def deliver(self, task, *scripts, **options):
        result = self.run(task, *scripts, **options)
        assert result["ok"], result
        return self.pull(task)

    def retry(self, task):
        self.me.apply("decide", task, "retry", "--reason", "Once more")
        self.world.later()

    @property
    def prompts(self):
        """Of the last run."""
        return [path.read_text() for path in sorted(self._turns.glob("[0-9]*"))]

    def pull(self, task):
        pulls = reversed(self.world.repo.pulls)
        return next((pull for pull in pulls if pull.head == f"hidratador/{task}"), None)

    def changed(self, task, base="main"):
        return git(self.remote, *DIFF, f"{base}...hidratador/{task}").split()

    def read(self, task, path):
        return git(self.remote, "show", f"hidratador/{task}:{path}")

    def holds(self, text, repository=None):
        """Whether any object of the remote has this text, reachable or not."""
        command = ["git", "cat-file", "--batch-all-objects", "--batch"]
        return text.encode() in subprocess.check_output(command, cwd=repository or self.remote)

    def kept(self, result):
        """The folder that `needs_you` names, and all the text in its files and its bundle."""
        (ask,) = (ask for ask in result["needs_you"] if "/kept/" in ask["reason"])
        folder, text = Path(ask["reason"].split()[-1]), ""
        for path in folder.rglob("*"):
            if path.name == "work.bundle":
                git(self._persons, "fetch", "origin")
                git(self._persons, "fetch", path, "+refs/agent/*:refs/agent/*")
                text += git(self._persons, "log", "--patch", "-m", "--glob=refs/agent")
            elif path.is_file():
                text += path.read_text(errors="replace")
        return text
