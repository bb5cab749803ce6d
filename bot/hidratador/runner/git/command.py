"""Runs git without hooks, prompts or background work."""

import re
import subprocess
from collections.abc import Mapping
from pathlib import Path

from hidratador.core.digest import digest
from hidratador.core.errors import AdapterError

TIMEOUT = 600
QUIET = ("core.hooksPath=/dev/null", "core.fsmonitor=false", "gc.auto=0", "maintenance.auto=false")
FETCH = ("fetch", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")


class GitError(AdapterError):
    """Its message is git's own, for the person at this machine: it is never posted."""


def git(folder: Path, env: Mapping[str, str], *args: str, stdin: str = "") -> str:
    settings = [word for setting in QUIET for word in ("-c", setting)]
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
        raise GitError(f"git {args[0]}: {error}") from None
    if done.returncode:
        lines = done.stderr.decode(errors="replace").splitlines()
        said = " ".join(line.strip() for line in lines if not line.startswith("hint:"))
        raise GitError(f"git {args[0]}: {re.sub(r'://[^/ ]*@', '://', said)[:400]}")
    return done.stdout.decode(errors="surrogateescape").removesuffix("\n")


def config_variables(*settings: tuple[str, str]) -> dict[str, str]:
    """Git settings as environment variables, which no process list shows."""
    env = {"GIT_CONFIG_COUNT": str(len(settings))}
    for index, (key, value) in enumerate(settings):
        env |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
    return env


def branch_of(task_id: str) -> str:
    """An id that git would refuse, or nest under another, is respelled and told apart by hash."""
    safe = re.fullmatch(r"[A-Za-z0-9][\w-]*(\.[\w-]+)*", task_id, re.ASCII)
    if safe and not task_id.lower().endswith(".lock"):
        return f"hidratador/{task_id}"
    words = re.findall(r"[A-Za-z0-9]+", task_id)
    return "hidratador/" + "-".join([*words, digest(task_id, 8)])
