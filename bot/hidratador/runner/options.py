"""How attempts are made."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from hidratador.core.policy import RunPolicy
from hidratador.runner.confine.confinement import Confinement
from hidratador.runner.folders import Folders
from hidratador.runner.routes import Route
from hidratador.runner.secrets import Secrets


class Options(NamedTuple):
    agent: str  # an adapter's name
    arguments: tuple[str, ...]
    confinement: Confinement
    folders: Folders
    secrets: Secrets
    program: Path | None = None  # the agent's, unless it is in a container's image
    routes: tuple[Route, ...] = (Route(),)
    flags: Mapping[str, Any] = {}  # those that replace keys of the policy's [run]
    max_turns: int | None = None
    owner: str = ""
    lease: int = 0
    key: str = ""
    salvage: Path | None = None  # on a machine that will not last: for work that is only here

    @property
    def env(self) -> Mapping[str, str]:
        return self.confinement.site.env

    @property
    def key_names(self) -> set[str]:
        return {route.key_env for route in self.routes if route.key_env}

    def with_flags(self, policy: RunPolicy) -> RunPolicy:
        return policy._replace(**self.flags)
