"""Which keys, logins and secret variables a program gets."""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

from hidratador.runner.agents import agents
from hidratador.runner.agents.accounts import Account, FixedKey, Outside
from hidratador.runner.agents.base import Agent, read_regular
from hidratador.runner.agents.report import parse
from hidratador.runner.agents.routes import Route
from hidratador.runner.confine.confinement import Confinement, SandboxDirs
from hidratador.runner.confine.gateway.gateway import Provider
from hidratador.runner.confine.paths import within
from hidratador.runner.secrets import SHORTEST_SECRET, is_secret

_GITHUB_SECRET = r"(HIDRATADOR|GH|GITHUB|ACTIONS)_\w*(TOKEN|PAT\b|PRIVATE_KEY)\w*"
_TOKEN_SHAPE = r"\bgh[pousr]_[A-Za-z0-9]{20}|\bgithub_pat_\w{20}|\bghs_[A-Za-z0-9]+_[\w.-]{20}"
_SHORTEST_KEY = 12  # a local server takes a word such as `lm-studio`, which PATH may hold too
# Ways to borrow our credentials, to steer git or a later workflow step, or left by an outer run.
_WITHHELD = (
    r"GIT_(?!AUTHOR_|COMMITTER_EMAIL|SSL_|CEILING_|EXEC_PATH|CONFIG_(GLOBAL|SYSTEM|NOSYSTEM))\w+"
    r"|VSCODE_GIT_\w+|SSH_AUTH_SOCK|SSH_ASKPASS"
    r"|GITHUB_(ENV|OUTPUT|PATH|STATE|STEP_SUMMARY)"
    r"|HIDRATADOR_(APPLY|ENDPOINT|MODEL|RESULT|API_KEY|SALVAGE)"
)


class Credentials:
    """Decides for every program that a run starts. None ever gets GitHub's."""

    def __init__(
        self, confinement: Confinement, passed: Collection[str], routes: Collection[Route]
    ) -> None:
        """`passed` are the variables that the machine's owner named with --env."""
        self._confinement, self._env = confinement, confinement.host.env
        self._passed = {name: self._env[name] for name in passed if name in self._env}
        self._route_keys = {route.key_env for route in routes}

    def key_for(self, route: Route) -> str:
        return self._env.get(route.key_env or "", "")

    def for_commands(self, dirs: SandboxDirs) -> dict[str, str]:
        """The environment of `setup` and `verify`, which need no model."""
        return self._passed | {
            name: value
            for name, value in self._confinement.environment(dirs).items()
            if not (name in self._passed or self._is_withheld(name, value))
        }

    def account_for(self, agent: type[Agent], program: Path | None, route: Route) -> Account | None:
        """None if the agent is left to find its model by itself."""
        if route.endpoint:
            return Account(Provider(route.endpoint, FixedKey(self.key_for(route))))
        if self._confinement.network is None:
            return None
        account = agent.find_account(Outside(self._env, program), route.model)
        return account if account and account.provider.url else None

    def keeps_outside(self, account: Account, route: Route) -> bool:
        """Whether the gateway holds its key: unless the owner has given that to the sandbox."""
        if self._confinement.network is None:
            return False
        if account.file:
            return not within(account.file, self._confinement.host.allowed)
        return (route.key_env or account.variable) not in self._passed

    def for_agent(
        self, agent: type[Agent], route: Route, account: Account | None, dirs: SandboxDirs
    ) -> dict[str, str]:
        """On a route, that rung's key and no other. Otherwise, what leads to its own model."""
        env = self.for_commands(dirs)
        if account and self.keeps_outside(account, route):
            return env

        def is_given(name: str, value: str) -> bool:
            if route.endpoint:
                return name == route.key_env
            if not self._confinement.confines:
                return _is_model_credential(name)
            is_withheld = self._confinement.network and _may_hold_a_key(name, value)
            return bool(re.fullmatch(agent.credentials, name)) and not is_withheld

        return env | {name: value for name, value in self._env.items() if is_given(name, value)}

    @contextmanager
    def settings_for(self, agent: Agent) -> Iterator[None]:
        """A copy of the user's settings, and their real login only if they have allowed that."""
        spec, folder = agent.spec, agent.settings_folder(self._env)
        if folder is None or spec.route.endpoint or self._confinement.network is None:
            yield
            return
        agent.write_settings(folder)
        access = spec.access
        if not access or access.via_gateway or access.account.login is None:
            yield
            return
        real, lent = (folder / agent.login_file).resolve(), spec.scratch / agent.login_file
        lent.symlink_to(real)
        try:
            yield
        finally:  # a CLI renews its login, and the old one then stops working
            if parse(renewed := read_regular(lent) or b""):  # it replaced the link with a file
                with suppress(OSError):
                    real.write_bytes(renewed)

    def advice(self, output: str) -> str:
        """The flag that passes a withheld variable, if a failed program's output names one."""
        for name, value in self._env.items() if self._confinement.confines else ():
            withheld = name not in self._passed and is_secret(name, value)
            if withheld and re.search(rf"\b{re.escape(name)}\b", output):
                return f"If it needs {name}, pass --env {name}"
        return ""

    def _is_withheld(self, name: str, value: str) -> bool:
        if name in self._route_keys or _is_model_credential(name):
            return True
        if self._confinement.network and any(key in value for key in self._model_keys):
            return True
        return self._confinement.confines and is_secret(name, value)

    @cached_property
    def _model_keys(self) -> set[str]:
        """An agent's settings may take its key from a variable of any name."""
        accounts = (
            agent.find_account(Outside(self._env, None), None) for agent in agents().values()
        )
        found = (account.provider.key for account in accounts if account)
        keys = {key.current() for key in found if isinstance(key, FixedKey)}
        keys |= {self._env.get(name or "", "") for name in self._route_keys}
        return {key for key in keys if len(key) >= _SHORTEST_KEY}


def is_github_secret(name: str) -> bool:
    return bool(re.fullmatch(_GITHUB_SECRET, name, re.IGNORECASE))


def without_github(environ: Mapping[str, str], token: str = "") -> dict[str, str]:
    """Drops GitHub credentials by name, by shape, and as copies under any other name."""
    known = {token, *(value for name, value in environ.items() if is_github_secret(name))}
    secrets = [secret for secret in known if len(secret) >= SHORTEST_SECRET]
    return {
        name: value
        for name, value in environ.items()
        if not is_github_secret(name)
        and not re.fullmatch(_WITHHELD, name)
        and not re.search(_TOKEN_SHAPE, value)
        and (name == "PATH" or not any(secret in value for secret in secrets))
    }


def _is_model_credential(name: str) -> bool:
    """Whether a variable leads some agent to its own login or provider."""
    return any(re.fullmatch(agent.credentials, name) for agent in agents().values())


def _may_hold_a_key(name: str, value: str) -> bool:
    return is_secret(name, value) or name.endswith("_HEADERS")
