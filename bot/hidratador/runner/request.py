"""Checks what `run` was asked for, before anything is claimed."""

import os
import shutil
from collections.abc import Mapping
from typing import NamedTuple

from hidratador.core.errors import AdapterError, ValidationError
from hidratador.runner.agents import COMMAND, agents, named_agents
from hidratador.runner.confine.docker import DEFAULT_IMAGE, check_image
from hidratador.runner.options import Container, Options
from hidratador.runner.routes import Route, is_model_name


class RunRequest(NamedTuple):
    task: str | None
    next: bool
    loop: bool
    jobs: int
    agent: str | None
    command: tuple[str, ...]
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


def check_usage(request: RunRequest) -> None:
    key, boxed_agent = request.idempotency_key, request.sandbox and request.agent
    counting = [name for name, agent in agents().items() if agent.has_turn_limit]
    mistakes = {
        "Give a task, or --next.": request.next == (request.task is not None),
        f"Give --agent {' or '.join(named_agents())}, or a command after --.": (
            bool(request.agent) == bool(request.command)
        ),
        "--loop and --jobs go with --next.": not request.single and not request.next,
        "--idempotency-key names one attempt: drop --loop and --jobs.": key and not request.single,
        "--idempotency-key is empty.": key is not None and not key.strip(),
        "Give --model or --routes, not both.": request.model and request.routes,
        "--model is no model's name.": request.model is not None
        and not is_model_name(request.model),
        f"--max-turns goes with --agent {' or '.join(counting)}.": (
            request.max_turns and request.agent not in counting
        ),
        "--agent-arg goes with --agent.": request.agent_arg and not request.agent,
        "--image and --network go with --sandbox.": (
            (request.image or request.network) and not request.sandbox
        ),
        f"In a sandbox, {request.agent} needs an --image that holds it, and --network.": (
            boxed_agent and not (request.image and request.network)
        ),
    }
    for message in (message for message, made in mistakes.items() if made):
        raise ValidationError(message, "hidratador run --help")


def options_from(request: RunRequest, env: Mapping[str, str], default_lease: int) -> Options:
    routes: tuple[Route, ...] = (Route(model=request.model),)
    if request.routes is not None:
        from hidratador.runner.routes_file import read_routes

        routes = read_routes(request.routes)
    container = (
        Container(request.image or DEFAULT_IMAGE, request.network) if request.sandbox else None
    )
    if container:
        check_image(container.image)
    program = request.command
    if program and os.sep in program[0] and not container:
        program = (os.path.abspath(program[0]), *program[1:])  # it runs in another folder
    return Options(
        agent=request.agent or COMMAND,
        arguments=program or request.agent_arg,
        env=env,
        routes=routes,
        timeout=request.timeout,
        max_turns=request.max_turns,
        container=container,
        owner=(request.owner or "").strip() or request.agent or os.path.basename(program[0])[:100],
        lease=request.lease or default_lease,
        key=request.idempotency_key or "",
    )


def check_launchable(options: Options) -> None:
    """What would fail every task must not cost one its attempt."""
    program = options.arguments[0] if options.agent == COMMAND else options.agent
    program = "docker" if options.container else program
    if not shutil.which(program):
        hint = "Install it, and check that it is executable and on PATH."
        raise AdapterError(f"cannot run {program}: no such program", hint)
    if all(route.key_env and not options.env.get(route.key_env) for route in options.routes):
        names = ", ".join(sorted(options.key_names))
        raise ValidationError(f"every route is misconfigured: no key in {names}", "Export a key.")
