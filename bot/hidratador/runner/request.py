"""Turns what `run` was asked for, and the policy's [run], into options. Nothing is claimed yet."""

import os
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from hidratador.core.errors import AdapterError, ValidationError
from hidratador.core.policy import RunPolicy
from hidratador.runner.agents import COMMAND, agent_named, agents, named_agents
from hidratador.runner.confine.confinement import UNCONFINED, Confinement, Site
from hidratador.runner.confine.container import Container
from hidratador.runner.confine.docker import DEFAULT_IMAGE
from hidratador.runner.confine.environment import is_github_secret, without_own_environment
from hidratador.runner.confine.native import Bubblewrap, Seatbelt
from hidratador.runner.confine.paths import within
from hidratador.runner.folders import Folders
from hidratador.runner.git.checkout import Checkout
from hidratador.runner.options import Options
from hidratador.runner.routes import Route, is_model_name
from hidratador.runner.secrets import Secrets

_HELP = "hidratador run --help"


class RunRequest(NamedTuple):
    task: str | None = None
    next: bool = False
    loop: bool = False
    interval: float | None = None  # between polls, if it is to stay up
    jobs: int | None = None
    max_tasks: int | None = None
    max_cost: int | None = None  # micro-dollars
    agent: str | None = None
    command: tuple[str, ...] = ()
    model: str | None = None
    routes: str | None = None
    max_turns: int | None = None
    agent_arg: tuple[str, ...] = ()
    flags: Mapping[str, Any] = {}  # timeout, base, setup, verify, copy, repairs and logs
    lease: int | None = None
    owner: str | None = None
    idempotency_key: str | None = None
    sandbox: bool = False
    image: str | None = None
    network: bool = False
    allow: tuple[str, ...] = ()
    env: tuple[str, ...] = ()
    unconfined: bool = False

    @property
    def single(self) -> bool:
        return not self.loop and self.jobs in (None, 1)


def with_policy(request: RunRequest, policy: RunPolicy, top: Path) -> RunRequest:
    """The policy's model goes with the policy's agent. Its command is the checkout's."""
    agent = request.agent and agent_named(request.agent)
    usual = policy.agent and not request.command and agent_named(policy.agent)
    if not agent and not request.command:
        agent, command = usual or None, policy.command
        if command and os.sep in command[0] and not request.sandbox:
            command = (str(top / command[0]), *command[1:])
        request, same = request._replace(command=command), True
    else:
        same = agent == usual or not (policy.agent or policy.command)
    if same and request.model is None and request.routes is None:
        request = request._replace(model=policy.model or None)
    if request.jobs is None and request.next and request.idempotency_key is None:
        request = request._replace(jobs=policy.jobs)
    return request._replace(agent=agent)


def check_usage(request: RunRequest) -> None:
    key, boxed_agent = request.idempotency_key, request.sandbox and request.agent
    counting = [name for name, agent in agents().items() if agent.has_turn_limit]
    choices = " or ".join(named_agents())
    mistakes = {
        "Give a task, or --next.": request.next == (request.task is not None),
        f"Give --agent {choices}, or a command after --; or name one in the policy's [run].": (
            bool(request.agent) == bool(request.command)
        ),
        "--loop and --jobs go with --next.": not request.single and not request.next,
        "--idempotency-key names one attempt: drop --loop and --jobs.": key and not request.single,
        "--idempotency-key is empty.": key is not None and not key.strip(),
        "Give --model or --routes, not both.": request.model and request.routes,
        "--model is no model's name.": (
            request.model is not None and not is_model_name(request.model)
        ),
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
        "--env takes a variable's name, not its value.": (
            not all(name.isidentifier() for name in request.env)
        ),
        "--env names a GitHub token, which no agent gets.": any(map(is_github_secret, request.env)),
    }
    for message in (message for message, made in mistakes.items() if made):
        raise ValidationError(message, _HELP)


def options_from(
    request: RunRequest,
    env: Mapping[str, str],
    checkout: Checkout | None,
    ledger: str,
    folders: Folders,
    token: str,
) -> Options:
    """`env` is free of GitHub's credentials."""
    routes: tuple[Route, ...] = (Route(model=request.model),)
    if request.routes is not None:
        from hidratador.runner.routes_file import read_routes

        routes = read_routes(request.routes)
    name = request.agent or request.command[0]
    found = None if request.sandbox else shutil.which(name)
    agent = agents()[request.agent or COMMAND]
    keys = [route.key_env for route in routes if route.key_env]
    return Options(
        agent=agent.name,
        arguments=request.command or request.agent_arg,
        confinement=confinement_for(request, env, checkout, ledger, folders),
        folders=folders,
        secrets=Secrets(os.environ, keys, [token, *agent.login_secrets(env)]),
        program=Path(os.path.abspath(found)) if found else None,  # it runs in another folder
        routes=routes,
        flags=request.flags,
        max_turns=request.max_turns,
        owner=(request.owner or "").strip() or os.path.basename(name)[:100],
        lease=request.lease or 0,
        key=request.idempotency_key or "",
        salvage=Path(named).absolute() if (named := os.environ.get("HIDRATADOR_SALVAGE")) else None,
    )


def confinement_for(
    request: RunRequest,
    env: Mapping[str, str],
    checkout: Checkout | None,
    ledger: str,
    folders: Folders,
) -> Confinement:
    """Only the machine's owner widens it, by flag or by variable. The policy has no say."""
    named = (*request.allow, *os.environ.get("HIDRATADOR_ALLOW", "").split(os.pathsep))
    allowed = tuple(Path(path).expanduser().resolve() for path in named if path)
    own = (checkout.root, checkout.git_dir) if checkout else ()
    site = Site(
        without_own_environment(env, checkout.root if checkout else None),
        Path.home(),
        folders.cache,
        (*own, folders.top, *(Path(ledger + ending) for ending in ("", "-wal", "-shm"))),
        allowed,
        request.env,
    )
    if request.sandbox:
        return Container(site, request.image or DEFAULT_IMAGE, request.network)
    asked = os.environ.get("HIDRATADOR_UNCONFINED", "").strip().lower()
    if request.unconfined or asked in ("1", "true", "yes", "on"):
        return Confinement(site)
    return Seatbelt(site) if sys.platform == "darwin" else Bubblewrap(site)


def check_launchable(options: Options, checkout: Checkout | None) -> None:
    """What would fail every task must not cost one its attempt."""
    confinement, site = options.confinement, options.confinement.site
    name = options.arguments[0] if options.agent == COMMAND else options.agent
    boxed = confinement.sees_only_the_folder
    if not (shutil.which("docker") if boxed else options.program):
        hint = "Install it, and check that it is executable and on PATH."
        raise AdapterError(f"cannot run {'docker' if boxed else name}: no such program", hint)
    if all(route.key_env and not options.env.get(route.key_env) for route in options.routes):
        names = ", ".join(sorted(options.key_names))
        raise ValidationError(f"every route is misconfigured: no key in {names}", "Export a key.")
    for path in site.allowed if confinement.confines else ():
        if not path.exists():
            raise ValidationError(f"cannot allow {path}: it does not exist", "Check --allow.")
    in_home = not checkout and within(site.home, [Path.cwd()])
    if confinement.confines and in_home and not within(site.home, site.allowed):
        raise ValidationError(
            "outside a git checkout the agent works in this folder, which holds your home folder",
            f"Change to the project's folder, or pass `--allow .` {UNCONFINED}",
        )
    confinement.prove()
