"""A locked-down Docker container around one working directory."""

import csv
import io
import json
import os
import re
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from hidratador.core.codec import JSON
from hidratador.core.digest import digest
from hidratador.core.errors import AdapterError, ValidationError

DEFAULT_IMAGE = "debian:stable-slim"
TIMEOUT = 60
DOCKER_FAILURES = (125, 126, 127)  # the engine's own exit codes: the command never ran


class Sandbox(NamedTuple):
    spec: JSON
    spec_hash: str
    argv: list[str]


def build_sandbox(
    task_id: str,
    workdir: str | os.PathLike[str],
    image: str = DEFAULT_IMAGE,
    *,
    network: bool = False,
    command: Sequence[str] = (),
    env_file: Path | None = None,
    mounts: Mapping[Path, Path] | None = None,  # what each path inside shows
    user: str | None = None,
) -> Sandbox:
    """Describes the container and starts nothing. With no `command`, the image's own runs."""
    check_image(image)
    spec: JSON = {
        "task_id": task_id,
        "image": image,
        "command": list(command),
        "workdir": _checked_workdir(os.fspath(workdir)),
        "user": user or f"{os.getuid()}:{os.getgid()}",
        "read_only": True,
        "capabilities": [],
        "network": "bridge" if network else "none",
        "pids_limit": 1024,
    }
    spec_hash = digest(json.dumps(spec, sort_keys=True), 64)
    argv = ["docker", "run", "--rm", "--init", "--interactive", "--name", _name(spec_hash)]
    argv += ["--read-only", "--cap-drop", "ALL", "--security-opt", "no-new-privileges"]
    argv += ["--network", spec["network"], "--pids-limit", str(spec["pids_limit"])]
    argv += ["--user", spec["user"], "--tmpfs", "/tmp:exec"]
    argv += ["--mount", _bind(spec["workdir"], spec["workdir"]), "--workdir", spec["workdir"]]
    for target, source in (mounts or {}).items():
        argv += ["--mount", _bind(source, target)]
    argv += ["--env-file", str(env_file)] if env_file else ["--env", "HOME=/tmp"]
    return Sandbox(spec, spec_hash, [*argv, image, *command])


def apply_sandbox(sandbox: Sandbox) -> None:
    """Runs the container to its end, for at most `TIMEOUT` seconds. Its output is not kept."""
    hint = "Run the command in `argv` yourself to see what Docker says."
    details = sandbox._asdict()
    try:
        code = _docker(sandbox.argv)
    except OSError as error:
        message = f"cannot start docker: {error.strerror}"
        raise AdapterError(message, "Install Docker, or put it on PATH.", **details) from None
    except subprocess.TimeoutExpired:
        remove_sandbox(sandbox)
        raise AdapterError(f"docker did not finish in {TIMEOUT} s", hint, **details) from None
    except KeyboardInterrupt:
        remove_sandbox(sandbox)
        raise
    if code:
        raise AdapterError(f"docker exited with code {code}", hint, **details)


def remove_sandbox(sandbox: Sandbox) -> None:
    """Killing the client leaves its container running, so the engine has to be told."""
    with suppress(OSError, subprocess.TimeoutExpired):
        _docker(["docker", "rm", "--force", _name(sandbox.spec_hash)])


def docker_environment() -> dict[str, str]:
    names = ("PATH", "HOME", "DOCKER_HOST", "DOCKER_CONTEXT")
    return {name: os.environ[name] for name in names if name in os.environ}


def is_rootless() -> bool:
    """There the container's root is this machine's user, and no other can write our files."""
    ask = ["docker", "info", "--format", "{{json .SecurityOptions}}"]
    with suppress(OSError, subprocess.TimeoutExpired):
        said = subprocess.run(ask, env=docker_environment(), capture_output=True, timeout=TIMEOUT)
        return b"rootless" in said.stdout
    return False


def check_image(image: str) -> None:
    if not re.fullmatch(r"[A-Za-z0-9][\w.:/@-]{0,400}", image, re.ASCII):
        raise ValidationError(f"not an image name: {image[:80]!r}", f"Try --image {DEFAULT_IMAGE}")


def _docker(argv: list[str]) -> int:
    nowhere = subprocess.DEVNULL
    env = docker_environment()
    return subprocess.call(
        argv, env=env, stdin=nowhere, stdout=nowhere, stderr=nowhere, timeout=TIMEOUT
    )


def _name(spec_hash: str) -> str:
    return f"hidratador-{spec_hash[:16]}"


def _checked_workdir(workdir: str) -> str:
    hint = 'Name the folder to work in, as in --workdir "$PWD".'
    if not os.path.isabs(workdir):
        raise ValidationError(f"workdir must be an absolute path: {workdir!r}", hint)
    if not os.path.isdir(workdir):
        raise ValidationError(f"workdir is not a directory: {workdir!r}", hint)
    real = os.path.realpath(workdir)
    if real in ("/", "/etc", "/run", "/var", "/var/run") or re.match(r"/(dev|proc|sys)(/|$)", real):
        raise ValidationError(f"workdir {real} would open the host to the container", hint)
    return real


def _bind(source: Path, target: Path) -> str:
    """Docker reads --mount as one CSV row, so a comma in the path must not start an option."""
    row = io.StringIO()
    csv.writer(row).writerow(["type=bind", f"source={source}", f"target={target}"])
    return row.getvalue().removesuffix("\r\n")
