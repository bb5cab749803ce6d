"""A repository on the fake GitHub, its people, and their machines. It does not need pytest.

A machine runs a command line in this process, where waiting moves the fake's clock, or with
`spawn` as a real process. An issue stands for its number: `laptop("task-show", issue)`.

To interleave two commands, run one from inside a request of the other:

    world.github.on(posts_comment, lambda _: server.start(issue))  # or after_commit=True
    laptop.refused("start", issue, "--owner", "late", kind="Conflict")
"""

import json
import os
import re
import subprocess
import sys
from contextlib import ExitStack, chdir, contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

from hidratador import open_board
from hidratador.cli import Invocation, execute
from hidratador.core.policy import POLICY_PATH
from hidratador.operations import trial
from hidratador.trackers import local
from hidratador.trackers.github import client, reader
from support.fake_github import FakeGitHub

COMMAND = str(Path(sys.executable).with_name("hidratador"))
REPO = "acme/api"
REAL_SETTLE = "0.3"


class Crash(BaseException):
    """The machine lost power."""


def brief(objective="Add GET /healthz.", acceptance="It answers 200.", **sections):
    """An issue's body. `depends_on="#3"` gives a *Depends on* section."""
    sections = {"objective": objective, "acceptance": acceptance, **sections}
    headed = (
        f"### {name.replace('_', ' ').capitalize()}\n\n{text}" for name, text in sections.items()
    )
    return "\n\n".join(headed)


def stations(issue):
    return sorted(name for name in issue.labels if name.lower().startswith("station:"))


def keyed(issue, key):
    """The comments that were published under a key."""
    marker = rf"<!-- hidratador:{re.escape(key)}:[0-9a-f]+ -->"
    return [comment for comment in issue.comments if re.match(marker, comment.body)]


def said(issue, index=-1):
    """A comment as people see it: without its markers."""
    return re.sub(r"<!-- hidratador.*?-->", "", issue.comments[index].body).strip()


def posts_comment(request):
    return request.method == "POST" and request.path.endswith("/comments")


def any_request(request):
    return True


def stub_programs(folder, names=("gh", "docker", "claude", "codex")):
    """For the front of PATH, so that nothing reaches a real login, daemon or agent."""
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        (folder / name).write_text("#!/bin/sh\nexit 1\n")
        (folder / name).chmod(0o755)
    return folder


class Machine:
    """One computer, with its own home and ledger. Without an account it has the local board."""

    def __init__(self, world, home, account=None):
        home.mkdir(parents=True)
        self.world, self.home, self.account = world, home, account
        self.db = home / "state" / "ledger.sqlite"
        self.env = {
            "PATH": f"{world.stubs}{os.pathsep}{os.environ['PATH']}",
            "LANG": "C.UTF-8",
            "HOME": str(home),
            "GIT_CEILING_DIRECTORIES": str(home.parent),
            "HIDRATADOR_DB": str(self.db),
            "HIDRATADOR_UNCONFINED": "1",  # few machines have bubblewrap; its own tests unset this
            "GIT_CONFIG_NOSYSTEM": "1",
            "GITHUB_API_URL": world.github.url,
            "HTTPS_PROXY": world.github.url,  # what is meant for the real GitHub ends here
        }
        if account:
            self.env |= {"HIDRATADOR_TOKEN": account.token, "HIDRATADOR_REPO": REPO}

    def call(self, *arguments, cwd=None):
        """The command's JSON, plus its `exit` status and the `notices` for standard error."""
        context = Invocation()
        with patch.dict(os.environ, self.env, clear=True), chdir(cwd or self.home):
            outcome = execute([str(argument) for argument in arguments], context)
        self.world.github.raise_errors()
        return outcome.to_json() | {"exit": outcome.code, "notices": context.notices}

    @contextmanager
    def board(self, *arguments, **options):
        """The library, as a program on this machine has it."""
        with (
            patch.dict(os.environ, self.env, clear=True),
            chdir(self.home),
            open_board(*arguments, **options) as board,
        ):
            yield board
        self.world.github.raise_errors()

    def __call__(self, *arguments, **options):
        result = self.call(*arguments, **options)
        assert result["ok"], result
        return result

    def apply(self, *arguments, **options):
        return self("--apply", *arguments, **options)

    def refused(self, *arguments, kind=None, words="", **options):
        result = self.call("--apply", *arguments, **options)
        assert not result["ok"], result
        assert kind in (None, result["kind"]) and words in result["error"], result
        assert result["exit"] == (3 if result["kind"] == "adapter" else 2), result
        return result

    def crash(self, *arguments, at=any_request, skip=0, after_commit=False):
        """Runs with --apply, and dies at a request. False if the command ended before that."""
        exchange = client.Client.exchange
        rule = self.world.github.drop(at, skip=skip, after_commit=after_commit)

        def mortal(*given, **named):
            reply = None if rule.fired else exchange(*given, **named)
            if rule.fired:
                raise Crash
            return reply

        with patch.object(client.Client, "exchange", mortal), suppress(Crash):
            self.call("--apply", *arguments)
        rule.times = rule.fired
        return bool(rule.fired)

    def spawn(self, *arguments, cwd=None, **options):
        """A real process. From now on the fake's clock follows real time too."""
        self.world.github.clock.run()
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = subprocess.Popen(
            [COMMAND, *map(str, arguments)],
            env={"HIDRATADOR_SETTLE": REAL_SETTLE} | self.env,
            cwd=cwd or self.home,
            encoding="utf-8",
            **pipes | options,
        )
        self.world.cleanup.enter_context(process)
        self.world.cleanup.callback(process.kill)
        return process

    def task(self, task):
        return self("task-show", task)

    def status(self, task):
        return self.task(task)["status"]

    def start(self, task, *options, owner="worker"):
        return self.apply("start", task, "--owner", owner, *options)["session_id"]

    def checkpoint(self, session, tokens=100, evidence=None, summary="Route added"):
        evidence = evidence or f"the diff at {tokens} tokens"
        report = ("--summary", summary, "--evidence", evidence, "--next", "Write the test")
        return self.apply("checkpoint", session, *report, "--tokens", tokens)

    def finish(self, task, *options):
        """Takes a task all the way to REVIEW."""
        return self.apply("finish", self.start(task), "--evidence", "12 tests pass", *options)


def result_of(process, timeout=60):
    """Waits for a spawned command, and gives what `Machine.call` would."""
    out, err = process.communicate(timeout=timeout)
    assert "Traceback" not in err, err
    return json.loads(out) | {"exit": process.returncode, "notices": err.splitlines()}


class World:
    """acme/api, with an admin, a writer, a triager, an outsider and the Actions bot."""

    def __init__(self, github, folder, cleanup):
        self.github, self.folder, self.cleanup = github, folder, cleanup
        self.stubs, self._machines = stub_programs(folder / "bin"), 0
        self.repo, self.bot = github.repo(REPO), github.app("github-actions")
        people = map(github.user, ("ada", "wes", "tia", "olly"))
        self.admin, self.writer, self.triager, self.outsider = people
        roles = {self.admin: "admin", self.writer: "write", self.triager: "triage"}
        self.repo.roles |= roles | {self.bot: "write"}

    def machine(self, account=None):
        """A new computer with an empty ledger, signed in as the bot unless told otherwise."""
        return Machine(self, self._home(), account or self.bot)

    def local(self):
        return Machine(self, self._home())

    def issue(self, body=None, title="Add a health check", by=None, labels=(), **sections):
        body = brief(**sections) if body is None else body
        issue = self.repo.open_issue(by or self.admin, title, body, labels)
        self.later()
        return issue

    def ready(self, *arguments, **options):
        """An issue that the admin has labelled ready."""
        issue = self.issue(*arguments, **options)
        issue.label(self.admin, "station:ready")
        self.later()
        return issue

    def policy(self, text):
        self.repo.put_file(POLICY_PATH, text)

    def later(self, seconds=2):
        """Moves the clock of the fake, and of local boards in this process."""
        self.github.clock.advance(seconds)

    def quiet(self, *machines):
        """Asserts that a poll has nothing to write, on these machines or on a new one."""
        self.later()
        with self.no_writes():
            for machine in (*machines, self.machine()):
                machine.apply("poll")

    @contextmanager
    def no_writes(self):
        before = len(self.github.writes)
        yield
        assert self.github.writes[before:] == [], [(w, w.body) for w in self.github.writes[before:]]

    def snapshot(self, machine):
        """A function that puts GitHub and a machine's ledger back, with new issue objects."""
        restore_github = self.github.snapshot()
        ledger = machine.db.read_bytes() if machine.db.exists() else None

        def restore():
            restore_github()
            self.repo = self.github.repo(REPO)
            for file in machine.db.parent.glob(f"{machine.db.name}*"):
                if file.is_file():
                    file.unlink()
            if ledger:
                machine.db.write_bytes(ledger)

        return restore

    def _home(self):
        self._machines += 1
        return self.folder / f"machine-{self._machines}"


@contextmanager
def open_world(folder, latency=0.0):
    """While it is open, both trackers take their time in this process from the fake's clock."""
    with FakeGitHub(latency) as github, ExitStack() as cleanup:
        clock = github.clock
        time = SimpleNamespace(time=clock.exact, monotonic=clock.exact, sleep=clock.advance)
        for module in (client, reader, local, trial):
            cleanup.enter_context(patch.object(module, "time", time))
        yield World(github, Path(folder), cleanup)
