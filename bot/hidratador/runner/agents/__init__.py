"""Adapters: how each kind of agent is started, and how what it prints is read."""

from hidratador.runner.agents.base import Agent
from hidratador.runner.agents.claude import Claude
from hidratador.runner.agents.codex import Codex
from hidratador.runner.agents.plain import Plain

AGENTS: dict[str, type[Agent]] = {"claude": Claude, "codex": Codex, "command": Plain}
