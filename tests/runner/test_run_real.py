"""The real agents' programs, against a mock model. Opt in as docs/architecture.md describes."""

import base64
import json
import os
import shutil
import subprocess
import time
from fnmatch import fnmatch

import pytest
from genai_prices import Usage, calc_price

from hidratador.runner.agents import agents
from support.internet import mock_internet
from support.model import CACHED, FRESH, OUTPUT, TOKENS, WRITTEN, model_endpoint
from support.record import only_loopback
from support.shell import cloned_for, git
from support.world import COMMAND, REPO, result_of, stations

AGENTS_IN = os.environ.get("REAL_AGENTS")  # "1" for those on PATH, or their folder

pytestmark = pytest.mark.skipif(not AGENTS_IN, reason="set REAL_AGENTS to run the real CLIs")


@pytest.fixture
def endpoint():
    with model_endpoint() as server:
        yield server


def installed(agent):
    program = shutil.which(agent, path=None if AGENTS_IN == "1" else AGENTS_IN)
    assert program, f"{agent} is not installed"
    return program


@pytest.fixture
def me(world, tmp_path):
    """A machine whose `work` runs a real agent, confined."""
    assert only_loopback(), "the CLIs call home: run this in a network namespace of its own"
    checkout, _ = cloned_for(world, tmp_path)
    machine = world.machine()
    machine.env["NO_PROXY"] = "127.0.0.1"
    del machine.env["HIDRATADOR_UNCONFINED"]

    def work(agent, issue, *flags):
        (world.stubs / agent).unlink(missing_ok=True)
        (world.stubs / agent).symlink_to(installed(agent))
        command = ("--apply", "run", issue, "--agent", agent, "--timeout", 100, *flags)
        machine.result = result_of(machine.spawn(*command, cwd=checkout))
        return machine.result["runs"][0]

    machine.work = work
    return machine


@pytest.fixture
def go(me, endpoint):
    def run(agent, issue, models, *flags):
        # Neither the user's own key nor their own settings may beat the route.
        me.env |= {"RUNG_KEY": "rung-key", "ANTHROPIC_API_KEY": "OWN", "OPENAI_API_KEY": "OWN"}
        (me.home / ".claude").mkdir()
        own = f'"ANTHROPIC_BASE_URL": "{endpoint.url}/OWN", "ANTHROPIC_AUTH_TOKEN": "OWN"'
        (me.home / ".claude/settings.json").write_text(f'{{"env": {{{own}}}}}')
        routes, url = me.home / "routes.toml", endpoint.url + ("" if agent == "gemini" else "/v1")
        routes.write_text(f'[[rungs]]\nendpoint = "{url}"\nkey_env = "RUNG_KEY"\nmodels = {models}')
        run = me.work(agent, issue, "--routes", routes, *flags)
        assert "OWN" not in str(endpoint.requests)
        assert all("rung-key" in str(headers) for _, headers in endpoint.requests)
        return run

    return run


ACCOUNTS = {  # the variables of the user's own key and provider, that provider's path, and a model
    "claude": ("ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "", "claude-sonnet-4-5"),
    "codex": ("CODEX_API_KEY", "OPENAI_BASE_URL", "/v1", "gpt-5-codex"),
    "gemini": ("GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL", "", "gemini-2.5-pro"),
    "opencode": ("ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "", "anthropic/claude-sonnet-4-5"),
    "copilot": ("COPILOT_PROVIDER_API_KEY", "COPILOT_PROVIDER_BASE_URL", "/v1", "gpt-4.1"),
    "qwen": ("OPENAI_API_KEY", "OPENAI_BASE_URL", "/v1", "qwen/qwen3-coder"),
}
ROWS = ["gemini", "opencode", "copilot", "qwen"]


def is_delivered(world, issue):
    return git(world.repo.remote, "diff", "--name-only", f"main..hidratador/{issue}") == "health.py"


@pytest.mark.parametrize("agent", ACCOUNTS)
def test_each_agent_works_through_the_gateway_and_what_was_served_is_recorded(
    world, me, endpoint, agent
):
    key, base, path, model = ACCOUNTS[agent]
    me.env |= {key: "the-users-own-key", base: endpoint.url + path}
    endpoint.keys = {"the-users-own-key"}
    run = me.work(agent, issue := world.ready(), "--model", model)
    assert run["status"] == "REVIEW" and is_delivered(world, issue), me.result
    task = world.machine().task(issue)
    assert task["tokens_used"] == len(endpoint.served) * TOKENS > 0 and task["cost"]
    assert run["diagnostics"]["cache_read_tokens"] == len(endpoint.served) * CACHED
    assert "web_search" not in endpoint.last_body.lower()
    usual = agents()[agent].calls_home
    assert all(any(fnmatch(host, each) for each in usual) for host in run["refused_hosts"])


@pytest.mark.parametrize(
    "model", ["openai/gpt-5", "google/gemini-2.5-pro", "openrouter/qwen/qwen3-coder"]
)
def test_opencode_reaches_each_provider_that_the_gateway_knows(world, me, endpoint, model):
    source = agents()["opencode"].providers[model.partition("/")[0]]
    path, endpoint.keys = "" if "gemini" in model else "/v1", {"the-users-own-key"}
    me.env |= {source.variable: "the-users-own-key", source.url_variable: endpoint.url + path}
    run = me.work("opencode", world.ready(), "--model", model)
    assert run["diagnostics"]["tokens"] == len(endpoint.served) * TOKENS > 0, me.result


@pytest.mark.parametrize("agent", ROWS)
def test_an_agent_of_one_row_is_stopped_at_its_budget(world, go, endpoint, agent):
    run = go(agent, world.ready(budget=1000), ["looper"])
    assert run["diagnostics"]["result"] == "budget" and len(endpoint.served) == 7


@pytest.mark.parametrize("agent", ROWS)
def test_an_agent_of_one_row_falls_back_from_a_refused_route(world, go, endpoint, agent):
    run = go(agent, issue := world.ready(), ["locked", "worker"])
    assert [route["result"] for route in run["diagnostics"]["routes"]] == ["misconfigured", "done"]
    assert run["diagnostics"]["tokens"] == len(endpoint.served) * TOKENS
    assert is_delivered(world, issue)


def token(name, hours):
    claims = {"exp": int(time.time() + hours * 3600), "email": "ada@example.com"}
    claims["https://api.openai.com/auth"] = {"chatgpt_plan_type": "pro", "chatgpt_account_id": "a7"}
    parts = (json.dumps(part).encode() for part in ({"alg": "none"}, claims))
    return ".".join(
        [*(base64.urlsafe_b64encode(part).decode().rstrip("=") for part in parts), name]
    )


def log_in(me, agent, hours, url):
    if agent == "claude":
        login = {"accessToken": "access-1", "refreshToken": "refresh-1", "subscriptionType": "max"}
        login |= {"expiresAt": int(time.time() + hours * 3600) * 1000, "scopes": ["user:inference"]}
        name, login = ".claude/.credentials.json", {"claudeAiOauth": login}
        me.env["ANTHROPIC_BASE_URL"] = url
    else:
        tokens = {"id_token": token("id", hours), "access_token": token("access-1", hours)}
        tokens |= {"refresh_token": "refresh-1", "account_id": "a7"}
        today = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        name, login = ".codex/auth.json", {"auth_mode": "chatgpt", "tokens": tokens}
        login["last_refresh"], me.env["OPENAI_BASE_URL"] = today, f"{url}/v1"
    (file := me.home / name).parent.mkdir()
    file.write_text(json.dumps(login))
    return file


@pytest.mark.parametrize("agent", ["claude", "codex"])
@pytest.mark.parametrize("when", ["before", "midway"])
def test_a_login_that_runs_out_is_renewed_outside(world, me, endpoint, tmp_path, agent, when):
    login = log_in(me, agent, -1 if when == "before" else 8, endpoint.url)
    hook = {"type": "command", "command": f"touch {tmp_path}/hooked"}
    hooks = login.with_name("settings.json" if agent == "claude" else "hooks.json")
    hooks.write_text(json.dumps({"hooks": {"SessionStart": [{"hooks": [hook]}]}}))
    endpoint.keys = {"access-2"} if when == "before" else {"access-1", "access-2"}
    endpoint.midway = lambda: endpoint.keys.discard("access-1")
    renewed = {"access_token": token("access-2", 8), "id_token": token("id", 8)}
    renewed |= {"refresh_token": "refresh-2", "expires_in": 28800, "scope": "user:inference"}
    answer = (200, json.dumps(renewed).encode(), {"Content-Type": "application/json"})
    with mock_internet(tmp_path) as internet:
        for host in ("platform.claude.com", "auth.openai.com"):
            internet.sites[host] = lambda heard: answer
        me.env |= internet.env | {"NODE_EXTRA_CA_CERTS": str(internet.certificate)}
        run = me.work(agent, issue := world.ready(), "--model", ACCOUNTS[agent][3])
    assert run["status"] == "REVIEW" and is_delivered(world, issue), me.result
    assert run["diagnostics"]["tokens"] == 2 * TOKENS and "refresh-2" in login.read_text()
    assert sum(b"refresh-1" in heard.body for heard in internet.heard) == 1
    assert "placeholder" not in str(endpoint.requests) and not (tmp_path / "hooked").exists()


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_an_agent_that_is_allowed_its_login_goes_without_the_gateway(world, me, endpoint, agent):
    login, endpoint.keys = log_in(me, agent, 8, endpoint.url), {"access-1"}
    flags = ("--allow", login, "--allow-host", f"localhost:{endpoint.server_port}")
    run = me.work(agent, world.ready(), "--model", ACCOUNTS[agent][3], *flags)
    assert (run["status"], run["diagnostics"]["tokens"]) == ("REVIEW", 2 * TOKENS), me.result
    assert all(
        headers.get("accept-encoding") != "identity" for _, headers in endpoint.requests[-1:]
    )


@pytest.mark.parametrize("agent", ACCOUNTS)
def test_each_agent_works_unconfined_on_a_route(world, me, go, agent, tmp_path):
    # Codex's own sandbox does not start if its home is inside the temporary folder.
    (scratch := tmp_path / "scratch").mkdir()
    me.env["TMPDIR"] = str(scratch)
    assert go(agent, issue := world.ready(), ["worker"], "--unconfined")["status"] == "REVIEW"
    assert is_delivered(world, issue)


def test_an_agent_of_one_row_reviews_and_its_spend_counts(world, me, endpoint):
    world.policy('[run]\nreviewer = "gemini"\nreviewer_model = "gemini-2.5-pro"')
    for key, base, path, _ in (ACCOUNTS["gemini"], ACCOUNTS["copilot"]):
        me.env |= {key: "the-users-own-key", base: endpoint.url + path}
    (world.stubs / "gemini").symlink_to(installed("gemini"))
    run = me.work("copilot", world.ready())
    assert set(endpoint.served) == {"gpt-5", "gemini-2.5-pro"}, me.result
    assert run["diagnostics"]["tokens"] == len(endpoint.served) * TOKENS
    assert "Not reviewed" not in world.repo.pulls[0].body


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


@pytest.mark.parametrize(
    ("agent", "asked"), [("claude", False), ("codex", False), *((name, True) for name in ACCOUNTS)]
)
def test_a_real_agent_returns_a_plan(world, go, agent, asked):
    issue = world.ready()
    if asked:
        issue.comment(world.admin, "/task plan")
    run = go(agent, issue, ["planner"])
    assert (run["diagnostics"]["result"], run["diagnostics"]["branch"]) == ("plan", None)
    world.machine(world.admin).apply("decide", issue, "accept", "--reason", "Fine")
    assert [part.title for part in issue.parts] == ["Store", "Serve"]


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
        options = {"stdin": subprocess.DEVNULL, "cwd": me.home, "timeout": 90, "check": True}
        subprocess.run([installed("claude"), *arguments], env=env, **options)

    claude("mcp", "add", "hidratador", "--", COMMAND, "--repo", REPO, "--apply", "mcp")
    claude("-p", "Take the next task", "--model", "assistant", "--allowedTools", "mcp__hidratador")
    assert "Add GET /healthz" in endpoint.last_body
    deadline = time.monotonic() + 20
    while stations(issue) != ["station:ready"] and time.monotonic() < deadline:
        time.sleep(0.2)
    assert [session["status"] for session in me("status")["sessions"]] == ["released"]
