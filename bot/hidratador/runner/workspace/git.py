"""Runs git without hooks, prompts or background work."""

import logging
import os
import re
import subprocess
from collections.abc import Mapping
from pathlib import Path

from hidratador.core.digest import digest
from hidratador.core.errors import AdapterError
from hidratador.core.ids import BRANCH_PREFIX

log = logging.getLogger(__name__)
TIMEOUT = 600
COMMITTER = " via Hidratador"  # ends the committer's name, and so tells our commits from people's
QUIET = (
    *("core.hooksPath=/dev/null", "core.fsmonitor=false", "gc.auto=0", "maintenance.auto=false"),
    *("submodule.recurse=false", "core.useReplaceRefs=false", "fetch.writeCommitGraph=false"),
)
FETCH = ("fetch", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-prune")
_OUTAGE = r"(?i)error: 5\d\d|HTTP 5\d\d|resolve host|to connect|connection |timed out|empty reply"
_UNDECIDED = "Unable to determine if workflow can be created or updated"  # GitHub ran out of time


class GitError(AdapterError):
    """Its message is git's own, for the person at this machine: it is never posted."""

    @property
    def is_outage(self) -> bool:
        if "[remote rejected]" in self.message:
            return _UNDECIDED in self.message
        return bool(re.search(_OUTAGE, self.message))


def git(folder: Path, env: Mapping[str, str], *args: str, stdin: str = "") -> str:
    """Bytes that are no UTF-8 survive the round trip through its text."""
    output = git_bytes(folder, env, *args, stdin=stdin)
    return output.decode(errors="surrogateescape").removesuffix("\n")


def git_bytes(folder: Path, env: Mapping[str, str], *args: str, stdin: str = "") -> bytes:
    settings = [word for setting in QUIET for word in ("-c", setting)]
    name = next(word for word in args if re.fullmatch("[a-z][a-z-]*", word))
    log.debug("git %s", name)
    try:
        done = subprocess.run(
            ["git", *settings, *args],
            cwd=folder,
            env={**env, "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"},
            input=stdin.encode(errors="surrogateescape"),
            capture_output=True,
            timeout=TIMEOUT,
            start_new_session=True,  # a Ctrl-C must not cut short the commit that saves the work
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise GitError(f"git {name}: {error}") from None
    if done.returncode:
        lines = done.stderr.decode(errors="replace").splitlines()
        said = " ".join(" ".join(line.split()) for line in lines if not line.startswith("hint:"))
        said = re.sub(r"://[^/ ]*@", "://", said)
        raise GitError(
            f"git {name}: {said if len(said) < 700 else f'{said[:300]} … {said[-400:]}'}"
        )
    return done.stdout


class Git:
    """Git in one repository."""

    def __init__(self, root: Path, env: Mapping[str, str]) -> None:
        self.root, self.env = root, dict(env)

    def git(self, *args: str, stdin: str = "", **env: str) -> str:
        return git(self.root, self.env | env, *args, stdin=stdin)

    def ask(self, *args: str, stdin: str = "", **env: str) -> str | None:
        """For questions that git answers with its exit code."""
        try:
            return self.git(*args, stdin=stdin, **env)
        except GitError:
            return None

    def paths(self, *args: str, **env: str) -> list[str]:
        """The answer of a command that was given -z."""
        return self.git(*args, **env).split("\0")[:-1]

    def commit(self, name: str) -> str | None:
        return self.ask("rev-parse", "--verify", "--quiet", f"{name}^{{commit}}")

    def contains(self, commit: str, ancestor: str) -> bool:
        is_ancestor = ("merge-base", "--is-ancestor", ancestor, commit)
        return commit == ancestor or self.ask(*is_ancestor) is not None


def users_environment() -> dict[str, str]:
    """With their credentials and signing keys: for the remote, and never for an agent's files."""
    own = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
    return {name: value for name, value in os.environ.items() if name not in own}


def config_variables(env: Mapping[str, str], *settings: tuple[str, str]) -> dict[str, str]:
    """Adds git settings as environment variables, which no process list shows."""
    first = int(count) if (count := env.get("GIT_CONFIG_COUNT", "")).isdecimal() else 0
    added = {"GIT_CONFIG_COUNT": str(first + len(settings))}
    for index, (key, value) in enumerate(settings, first):
        added |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
    return {**env, **added}


def slug(task_id: str) -> str:
    """An id that git would refuse, or nest under another, is respelled and told apart by hash."""
    safe = re.fullmatch(r"[A-Za-z0-9][\w-]*(\.[\w-]+)*", task_id, re.ASCII)
    if safe and not task_id.lower().endswith(".lock"):
        return task_id
    return "-".join([*re.findall(r"[A-Za-z0-9]+", task_id), digest(task_id, 8)])


def branch_of(task_id: str) -> str:
    return BRANCH_PREFIX + slug(task_id)


def wip_of(task_id: str) -> str:
    """Where unfinished work goes while the branch has an open pull request."""
    return f"refs/hidratador/wip/{slug(task_id)}"
