"""The agents that can be named, for the front ends that offer them."""

from typing import NamedTuple

from hidratador.runner.agents import agent_named, agents, named_agents

__all__ = ["AgentFacts", "agent_facts", "named_agents"]


class AgentFacts(NamedTuple):
    name: str
    package: str
    key_variable: str
    url_variable: str
    least_node: int


def agent_facts(name: str) -> AgentFacts:
    agent = agents()[agent_named(name)]
    return AgentFacts(*(getattr(agent, fact) for fact in AgentFacts._fields))
