"""The agents that can be named, for the front ends that offer them."""

from typing import NamedTuple

from hidratador.runner.agents import agent_named, agents, named_agents

__all__ = ["AgentFacts", "agent_facts", "named_agents"]


class AgentFacts(NamedTuple):
    name: str
    package: str
    key_variable: str
    url_variable: str


def agent_facts(name: str) -> AgentFacts:
    agent = agents()[agent_named(name)]
    return AgentFacts(agent.name, agent.package, agent.key_variable, agent.url_variable)
