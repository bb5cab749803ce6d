"""Adapters: how each kind of agent is started, and how what it prints is read.

An agent is one module here, with a subclass of `base.Agent` that has a `name`. Nothing else
lists them.
"""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from hidratador.core.errors import ValidationError
from hidratador.runner.agents.base import Agent
from hidratador.text.words import normalise

COMMAND = "command"  # the name of the adapter for any command


@cache
def agents() -> dict[str, type[Agent]]:
    modules = (import_module(f"{__name__}.{module.name}") for module in iter_modules(__path__))
    found = (item for module in modules for item in vars(module).values())
    return {a.name: a for a in found if isinstance(a, type) and issubclass(a, Agent) and a.name}


def named_agents() -> list[str]:
    """What `--agent` takes."""
    return sorted(agents().keys() - {COMMAND})


def agent_named(word: str) -> str:
    """The adapter's name, from any spelling of it."""
    spelling = normalise(word)
    for name in named_agents():
        if spelling in (name, *agents()[name].aliases):
            return name
    message = f"invalid agent: {word!r:.100} is not one of {', '.join(named_agents())}"
    raise ValidationError(message, "For any other, give its command after --.")
