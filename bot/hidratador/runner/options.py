"""How attempts are made."""

from collections.abc import Mapping
from typing import NamedTuple

from hidratador.runner.routes import Route


class Container(NamedTuple):
    image: str
    network: bool = False


class Options(NamedTuple):
    agent: str  # an adapter's name
    arguments: tuple[str, ...]
    env: Mapping[str, str]  # already free of GitHub's credentials
    routes: tuple[Route, ...] = (Route(),)
    timeout: float = 7200  # for each route
    max_turns: int | None = None
    container: Container | None = None
    owner: str = ""
    lease: int = 0
    key: str = ""

    @property
    def key_names(self) -> set[str]:
        return {route.key_env for route in self.routes if route.key_env}
