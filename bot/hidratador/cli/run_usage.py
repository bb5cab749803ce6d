"""Checks what `run` was asked for, before anything is claimed."""

import math
import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import click

from hidratador.core.errors import AdapterError, ValidationError
from hidratador.runner.confine.docker import DEFAULT_IMAGE, check_image
from hidratador.runner.options import Container, Options
from hidratador.runner.routes import Route, is_model_name, read_routes


class Flags(NamedTuple):
    task: str | None
    take_next: bool
    loop: bool
    jobs: int
    agent: str | None
    program: tuple[str, ...]
    model: str | None
    routes: str | None
    max_turns: int | None
    agent_arg: tuple[str, ...]
    timeout: float
    lease: int | None
    owner: str | None
    idempotency_key: str | None
    sandbox: bool
    image: str | None
    network: bool

    @property
    def single(self) -> bool:
        return not self.loop and self.jobs == 1


def check_usage(flags: Flags) -> None:
    key, boxed_agent = flags.idempotency_key, flags.sandbox and flags.agent
    mistakes = {
        "Give a task, or --next.": flags.take_next == (flags.task is not None),
        "Give --agent claude, --agent codex, or a command after --.": (
            bool(flags.agent) == bool(flags.program)
        ),
        "--loop and --jobs go with --next.": not flags.single and not flags.take_next,
        "--idempotency-key names one attempt: drop --loop and --jobs.": key and not flags.single,
        "--idempotency-key is empty.": key is not None and not key.strip(),
        "Give --model or --routes, not both.": flags.model and flags.routes,
        "--model is no model's name.": flags.model is not None and not is_model_name(flags.model),
        "--max-turns goes with --agent claude.": flags.max_turns and flags.agent != "claude",
        "--agent-arg goes with --agent.": flags.agent_arg and not flags.agent,
        "--timeout is not a number.": math.isnan(flags.timeout),
        "--image and --network go with --sandbox.": (
            (flags.image or flags.network) and not flags.sandbox
        ),
        f"In a sandbox, {flags.agent} needs an --image that holds it, and --network.": (
            boxed_agent and not (flags.image and flags.network)
        ),
    }
    for message in (message for message, made in mistakes.items() if made):
        raise click.UsageError(message)


def options_from(flags: Flags, env: Mapping[str, str], default_lease: int) -> Options:
    routes = (Route(model=flags.model),)
    container = Container(flags.image or DEFAULT_IMAGE, flags.network) if flags.sandbox else None
    if container:
        check_image(container.image)
    program = flags.program
    if program and os.sep in program[0] and not container:
        program = (os.path.abspath(program[0]), *program[1:])  # it runs in another folder
    return Options(
        agent=flags.agent or "command",
        arguments=program or flags.agent_arg,
        env=env,
        routes=routes if flags.routes is None else read_routes(Path(flags.routes)),
        timeout=flags.timeout,
        max_turns=flags.max_turns,
        container=container,
        owner=(flags.owner or "").strip() or flags.agent or os.path.basename(program[0])[:100],
        lease=flags.lease or default_lease,
        key=flags.idempotency_key or "",
    )


def check_launchable(options: Options) -> None:
    """What would fail every task must not cost one its attempt."""
    program = options.arguments[0] if options.agent == "command" else options.agent
    program = "docker" if options.container else program
    if not shutil.which(program):
        hint = "Install it, and check that it is executable and on PATH."
        raise AdapterError(f"cannot run {program}: no such program", hint)
    if all(route.key_env and not options.env.get(route.key_env) for route in options.routes):
        names = ", ".join(sorted(options.key_names))
        raise ValidationError(f"every route is misconfigured: no key in {names}", "Export a key.")
