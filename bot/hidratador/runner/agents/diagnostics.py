"""Facts about an attempt that hold none of its content. Unknown is None, never zero."""

from hidratador.core.codec import JSON
from hidratador.core.spend import Spend, as_dollars
from hidratador.runner.agents.launch import AgentConfig, Launch
from hidratador.runner.agents.prices import Usage, added
from hidratador.runner.agents.routes import Route
from hidratador.runner.endings import Ending

AGENT_FACTS = ("final_event", "final_subtype", "stop_reason", "http_status", "turns")
MAX_ROUTES = 20  # a failure's comment has to hold them


def diagnose(
    ending: Ending,
    launches: list[Launch],
    launch: Launch | None,
    config: AgentConfig,
    spend: Spend,
    seconds: float,
) -> JSON:
    """Usage and time are the attempt's; the rest comes from the launch that decided it."""
    launch = launch or Launch(Route(), ending)
    agent = launch.agent
    usage = added([Usage(), *(each.usage for each in launches)])
    routed = [each for each in launches if each.route.model]
    return {
        "result": ending.value,
        "stage": ending.stage,
        "agent": config.adapter.name,
        "exit_code": launch.end.code,
        "signal": launch.end.signal,
        **{name: getattr(agent, name) if agent else None for name in AGENT_FACTS},
        "max_turns": config.max_turns,
        "structured_output": agent.result_place if agent else None,
        "tokens": spend.tokens,
        "cost": as_dollars(spend.micro_dollars),
        **{f"{kind}_tokens": number for kind, number in usage._asdict().items()},
        "seconds": round(seconds, 1),
        "endpoint": launch.route.endpoint,
        "model": launch.route.model,
        "routes": [_route(each) for each in routed[-MAX_ROUTES:]],
        "routes_tried": len(routed),
    }


def _route(launch: Launch) -> JSON:
    return {
        "endpoint": launch.route.endpoint,
        "model": launch.route.model,
        "result": launch.ending.value,
        "tokens": launch.spend.tokens,
        "seconds": launch.seconds,
    }
