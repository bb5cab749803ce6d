"""The real Claude Code and Codex, against a mock model. Opt in as docs/runner.md describes."""

import os
import shutil
import subprocess
import time

import pytest
from genai_prices import Usage, calc_price

from support.model import CACHED, FRESH, OUTPUT, WRITTEN, model_endpoint
from support.record import only_loopback
from support.shell import cloned_for, git
from support.world import COMMAND, REPO, result_of, stations

AGENTS_IN = os.environ.get("REAL_AGENTS")  # "1" for those on PATH, or their folder

pytestmark = pytest.mark.skipif(not AGENTS_IN, reason="set REAL_AGENTS to run the real CLIs")


@pytest.fixture
def endpoint():
    with model_endpoint() as server:
        yield server


@pytest.fixture
def go(world, tmp_path, endpoint):
    assert only_loopback(), "the CLIs call home: run this in a network namespace of its own"
    checkout, _ = cloned_for(world, tmp_path)
    me = world.machine()
    me.env["NO_PROXY"] = "127.0.0.1"
    del me.env["HIDRATADOR_UNCONFINED"]

    def run(agent, issue, models, *flags):
        program = shutil.which(agent, path=None if AGENTS_IN == "1" else AGENTS_IN)
        assert program, f"{agent} is not installed"
        (world.stubs / agent).unlink()
        (world.stubs / agent).symlink_to(program)
        # Neither the user's own key nor their own settings may beat the route.
        me.env |= {"RUNG_KEY": "rung-key", "ANTHROPIC_API_KEY": "OWN", "OPENAI_API_KEY": "OWN"}
        (me.home / ".claude").mkdir()
        own = f'"ANTHROPIC_BASE_URL": "{endpoint.url}/OWN", "ANTHROPIC_AUTH_TOKEN": "OWN"'
        (me.home / ".claude/settings.json").write_text(f'{{"env": {{{own}}}}}')
        routes = me.home / "routes.toml"
        routes.write_text(
            f'[[rungs]]\nendpoint = "{endpoint.url}/v1"\nkey_env = "RUNG_KEY"\nmodels = {models}'
        )
        command = ("--apply", "run", issue, "--agent", agent, "--routes", routes, *flags)
        result = result_of(me.spawn(*command, "--timeout", 50, cwd=checkout))
        assert "OWN" not in str(endpoint.requests)
        assert all("rung-key" in str(headers) for _, headers in endpoint.requests)
        return result["runs"][0]

    return run


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_a_real_agent_takes_a_task_to_review(world, go, agent):
    issue = world.ready()
    run = go(agent, issue, ["worker"])
    assert (run["status"], run["diagnostics"]["tokens"]) == ("REVIEW", 300)
    assert run["pull_request"] == str(world.repo.pulls[0])
    assert git(world.repo.remote, "diff", "--name-only", f"main..hidratador/{issue}") == "health.py"


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_a_real_agent_repairs_what_failed_verification(world, go, agent):
    issue = world.ready()
    check = 'grep mended health.py || { echo "$(ls health*) is not mended"; false; }'
    run = go(agent, issue, ["worker"], "--verify", f"test ! -e health.py || {check}")
    assert (run["status"], run["diagnostics"]["tokens"]) == ("REVIEW", 600)
    assert git(world.repo.remote, "show", f"hidratador/{issue}:health.py") == "mended"
    assert "Verified" in world.repo.pulls[0].body


def test_claude_reaches_its_turn_limit(world, go):
    run = go("claude", world.ready(), ["looper"], "--max-turns", 2)
    assert (run["status"], run["diagnostics"]["final_subtype"]) == ("BLOCKED", "error_max_turns")


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_a_429_falls_back_to_the_next_route_and_its_tokens_count(world, go, agent):
    run = go(agent, world.ready(), ["tiring", "worker"])
    routes = [(route["result"], route["tokens"]) for route in run["diagnostics"]["routes"]]
    assert (run["status"], routes) == ("REVIEW", [("rate_limited", 150), ("done", 300)])


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_a_real_agent_is_stopped_when_the_budget_is_spent(world, go, agent):
    run = go(agent, world.ready(budget=1000), ["looper"])
    assert (run["status"], run["diagnostics"]["result"]) == ("BLOCKED", "budget")


PRICED = [("claude", "claude-sonnet-4-5"), ("codex", "gpt-5-codex")]


def price_of_an_answer(model):
    cached = {"cache_write_tokens": WRITTEN, "cache_read_tokens": CACHED}
    usage = Usage(input_tokens=FRESH + WRITTEN + CACHED, output_tokens=OUTPUT, **cached)
    return float(calc_price(usage, model).total_price)


@pytest.mark.parametrize(("agent", "model"), PRICED)
def test_the_cost_is_that_of_what_the_model_served(world, go, endpoint, agent, model):
    endpoint.plays[model] = "worker"
    go(agent, issue := world.ready(), [model])
    served = len(endpoint.served) * price_of_an_answer(model)
    assert world.machine().task(issue)["cost"] == pytest.approx(served, abs=2e-6)


@pytest.mark.parametrize(("agent", "model"), PRICED)
def test_a_real_agent_is_stopped_within_a_request_of_its_cap(world, go, endpoint, agent, model):
    endpoint.plays[model], endpoint.delay = "looper", 0.5
    issue = world.ready(budget=f"${4.5 * price_of_an_answer(model):.6f}")
    assert go(agent, issue, [model])["diagnostics"]["result"] == "budget"
    assert world.machine().task(issue)["cost"] == pytest.approx(5 * price_of_an_answer(model), 0.01)
    assert sum("/models" not in path for path, _ in endpoint.requests if "/v1/" in path) <= 6


def test_the_real_claude_code_takes_a_task_over_mcp_and_gives_it_back_on_leaving(world, endpoint):
    assert only_loopback(), "the CLIs call home: run this in a network namespace of its own"
    issue, me = world.ready(objective="Add GET /healthz"), world.machine()
    world.github.clock.run()
    world.github.latency = 0.2  # so that leaving takes longer than the client waits
    env = me.env | {"NO_PROXY": "127.0.0.1", "ANTHROPIC_API_KEY": "key"}
    env |= {"ANTHROPIC_BASE_URL": endpoint.url}

    def claude(*arguments):
        program = shutil.which("claude", path=None if AGENTS_IN == "1" else AGENTS_IN)
        options = {"stdin": subprocess.DEVNULL, "cwd": me.home, "timeout": 90, "check": True}
        subprocess.run([program, *arguments], env=env, **options)

    claude("mcp", "add", "hidratador", "--", COMMAND, "--repo", REPO, "--apply", "mcp")
    claude("-p", "Take the next task", "--model", "assistant", "--allowedTools", "mcp__hidratador")
    assert "Add GET /healthz" in endpoint.last_body
    deadline = time.monotonic() + 20
    while stations(issue) != ["station:ready"] and time.monotonic() < deadline:
        time.sleep(0.2)
    assert [session["status"] for session in me("status")["sessions"]] == ["released"]
