"""What all the attempts of one run share, from its options, the policy and this machine."""

import os
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from hidratador.core.errors import AdapterError, ValidationError
from hidratador.core.hosts import HostPattern, open_pattern
from hidratador.core.policy import Policy, RunPolicy
from hidratador.runner.advice import known_cause
from hidratador.runner.agents import COMMAND, agent_named, agents, named_agents
from hidratador.runner.agents.credentials import Credentials, is_github_secret
from hidratador.runner.agents.launch import AgentConfig
from hidratador.runner.agents.routes import Route, is_model_name
from hidratador.runner.confine.confinement import (
    UNCONFINED,
    Confinement,
    HostConfig,
    SandboxDirs,
    without_own_environment,
)
from hidratador.runner.confine.container import Container
from hidratador.runner.confine.docker import DEFAULT_IMAGE
from hidratador.runner.confine.native import Bubblewrap, Seatbelt
from hidratador.runner.confine.paths import within
from hidratador.runner.options import Options
from hidratador.runner.secrets import Secrets
from hidratador.runner.workspace.checkout import Checkout
from hidratador.runner.workspace.folders import Folders


class Context(NamedTuple):
    options: Options
    checkout: Checkout | None  # None in a plain folder
    folders: Folders
    confinement: Confinement
    credentials: Credentials
    secrets: Secrets
    worker: AgentConfig
    checkout_run: RunPolicy | None = None  # for a local board that has no policy of its own

    @property
    def owner(self) -> str:
        """The name under which tasks are claimed."""
        given = (self.options.owner or "").strip()
        return given or display_name(self.worker)

    def run_policy(self, board: Policy) -> RunPolicy:
        """With the options in place of the keys that they name."""
        return self.options.override(self.checkout_run or board.run)

    def advice(self, output: str, dirs: SandboxDirs) -> str:
        """How to give a failed program what its output says that it lacks."""
        return (
            known_cause(output, self.confinement.is_container)
            or self.confinement.advice(output, dirs)
            or self.credentials.advice(output)
        )


def with_policy(options: Options, policy: RunPolicy, top: Path) -> Options:
    """Fills in the agent, and checks that the options go together.

    The policy's model goes with the policy's agent. Its command is the checkout's.
    """
    agent = options.agent and agent_named(options.agent)
    if policy.reviewer_model and not is_model_name(policy.reviewer_model):
        raise ValidationError("reviewer_model is no model's name", "Correct the policy's [run].")
    policys_agent = policy.agent and not options.command and agent_named(policy.agent)
    if not agent and not options.command:
        agent, command = policys_agent or None, policy.command
        if command and os.sep in command[0] and not options.sandbox:
            command = (str(top / command[0]), *command[1:])
        options, same = options._replace(command=command), True
    else:
        same = agent == policys_agent or not (policy.agent or policy.command)
    if same and options.model is None and options.routes is None:
        options = options._replace(model=policy.model or None)
    if options.jobs is None and options.takes_next and options.idempotency_key is None:
        options = options._replace(jobs=policy.jobs)
    options = options._replace(agent=agent)
    _check_usage(options)
    return options


def _check_usage(options: Options) -> None:
    key, agent_in_container = options.idempotency_key, options.sandbox and options.agent
    counting = [name for name, agent in agents().items() if agent.has_turn_limit]
    choices = " or ".join(named_agents())
    mistakes = {
        "--interval goes with --watch.": options.interval is not None and not options.watch,
        "Give a task, or --next.": options.takes_next == (options.task is not None),
        f"Give --agent {choices}, or a command after --; or name one in the policy's [run].": (
            bool(options.agent) == bool(options.command)
        ),
        "--loop and --jobs go with --next.": not options.is_single and not options.takes_next,
        "--idempotency-key names one attempt: drop --loop and --jobs.": key
        and not options.is_single,
        "--idempotency-key is empty.": key is not None and not key.strip(),
        "Give --model or --routes, not both.": options.model and options.routes,
        "--model is no model's name.": (
            options.model is not None and not is_model_name(options.model)
        ),
        f"--max-turns goes with --agent {' or '.join(counting)}.": (
            options.max_turns and options.agent not in counting
        ),
        "--agent-arg goes with --agent.": options.agent_arg and not options.agent,
        f"In a sandbox, {options.agent} needs an --image that holds it, and --network.": (
            agent_in_container and not (options.image and options.network)
        ),
    }
    _refuse_first(mistakes)
    check_sandbox_usage(options)


def check_sandbox_usage(options: Options) -> None:
    mistakes: dict[str, object] = {
        "--image and --network go with --sandbox.": (
            (options.image or options.network) and not options.sandbox
        ),
        "--env takes a variable's name, not its value.": (
            not all(name.isidentifier() for name in options.env)
        ),
        "--env names a GitHub token, which no agent gets.": any(map(is_github_secret, options.env)),
    }
    _refuse_first(mistakes)


def _refuse_first(mistakes: Mapping[str, object]) -> None:
    for message, made in mistakes.items():
        if made:
            raise ValidationError(message, "hidratador run --help")


def open_context(
    options: Options,
    env: Mapping[str, str],
    checkout: Checkout | None,
    folders: Folders,
    token: str = "",
) -> Context:
    """`env` is free of GitHub's credentials, and `token` is one of them."""
    worker = _worker(options)
    confinement = confinement_for(options, env, checkout, folders)
    keys = [route.key_env for route in worker.routes if route.key_env]
    logins = [secret for agent in agents().values() for secret in agent.login_secrets(env)]
    return Context(
        options=options,
        checkout=checkout,
        folders=folders,
        confinement=confinement,
        credentials=Credentials(confinement, tuple(options.env), worker.routes),
        secrets=Secrets(os.environ, keys, [token, *logins]),
        worker=worker,
    )


def _worker(options: Options) -> AgentConfig:
    routes: tuple[Route, ...] = (Route(model=options.model),)
    if options.routes is not None:
        from hidratador.runner.agents.routes_file import read_routes

        routes = read_routes(os.fspath(options.routes))
    config = AgentConfig(
        adapter=agents()[options.agent or COMMAND],
        arguments=tuple(options.command or options.agent_arg),
        routes=routes,
        max_turns=options.max_turns,
    )
    return _with_program(config, options) if config.arguments or options.agent else config


def reviewer_config(context: Context, policy: RunPolicy) -> AgentConfig:
    """It is an agent's name or a command. If it is the worker's agent, it takes its routes too."""
    first, *rest = policy.reviewer
    routes: tuple[Route, ...] = (Route(),)
    try:
        adapter = agents()[agent_named(" ".join(policy.reviewer))]
    except ValidationError:
        adapter = agents()[COMMAND]
    if adapter is context.worker.adapter:
        routes = context.worker.routes
    if model := policy.reviewer_model:
        routes = tuple(dict.fromkeys(route._replace(model=model) for route in routes))
    if context.checkout and os.sep in first and not context.options.sandbox:
        first = str(context.checkout.root / first)
    arguments = (first, *rest) if adapter.name == COMMAND else ()
    return _with_program(AgentConfig(adapter, arguments, routes=routes), context.options)


def _with_program(config: AgentConfig, options: Options) -> AgentConfig:
    """By its whole path, since it runs in another folder."""
    found = None if options.sandbox else shutil.which(_program_name(config))
    return config._replace(program=Path(os.path.abspath(found)) if found else None)


def _program_name(config: AgentConfig) -> str:
    return config.arguments[0] if config.adapter.name == COMMAND else config.adapter.name


def display_name(config: AgentConfig) -> str:
    return os.path.basename(_program_name(config))[:100]


def confinement_for(
    options: Options, env: Mapping[str, str], checkout: Checkout | None, folders: Folders
) -> Confinement:
    """Only the machine's owner widens it, by flag or by variable. The policy has no say."""
    allowed = (*options.allow, *os.environ.get("HIDRATADOR_ALLOW", "").split(os.pathsep))
    repository = (checkout.root, checkout.git_dir) if checkout else ()
    host = HostConfig(
        env=without_own_environment(env, checkout.root if checkout else None),
        home=Path.home(),
        cache=folders.cache,
        personal=(*repository, folders.top, *folders.ledger_files),
        allowed=tuple(Path(path).expanduser().resolve() for path in allowed if path),
        allowed_hosts=_allowed_hosts(options),
    )
    if options.sandbox:
        return Container(host, options.image or DEFAULT_IMAGE, options.network)
    asked = os.environ.get("HIDRATADOR_UNCONFINED", "").strip().lower()
    if options.unconfined or asked in ("1", "true", "yes", "on"):
        return Confinement(host)
    return Seatbelt(host) if sys.platform == "darwin" else Bubblewrap(host)


def _allowed_hosts(options: Options) -> tuple[HostPattern, ...]:
    variable, patterns = "HIDRATADOR_ALLOW_HOSTS", []
    given = {"--allow-host": ",".join(options.allow_host), variable: os.environ.get(variable, "")}
    for source, text in given.items():
        for word in text.replace(",", " ").replace(";", " ").split():
            try:
                patterns.append(open_pattern(word))
            except ValueError as error:
                raise ValidationError(
                    f"{source} has {word!r:.100}: {error}",
                    "Write HOST, *.DOMAIN, localhost:PORT, or * for any other machine.",
                ) from None
    return tuple(patterns)


def check_launchable(context: Context) -> None:
    """What would fail every task must not cost one its attempt."""
    confinement, worker = context.confinement, context.worker
    if not (shutil.which("docker") if confinement.is_container else worker.program):
        name = "docker" if confinement.is_container else _program_name(worker)
        hint = "Install it, and check that it is executable and on PATH."
        raise AdapterError(f"cannot run {name}: no such program", hint)
    if all(route.key_env and not context.credentials.key_for(route) for route in worker.routes):
        names = ", ".join(sorted({str(route.key_env) for route in worker.routes}))
        raise ValidationError(f"every route is misconfigured: no key in {names}", "Export a key.")
    check_confinement(context)


def check_confinement(context: Context) -> None:
    confinement, host = context.confinement, context.confinement.host
    for path in host.allowed if confinement.confines else ():
        if not path.exists():
            raise ValidationError(f"cannot allow {path}: it does not exist", "Check --allow.")
    in_home = not context.checkout and within(host.home, [Path.cwd()])
    if confinement.confines and in_home and not within(host.home, host.allowed):
        raise ValidationError(
            "outside a git checkout the agent works in this folder, which holds your home folder",
            f"Change to the project's folder, or pass `--allow .` {UNCONFINED}",
        )
    confinement.prove()
