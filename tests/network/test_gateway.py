"""The gateway and its meter in this process, before a mock provider."""

import gzip
import http.client
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from genai_prices import Usage, calc_price
from hypothesis import given
from hypothesis import strategies as st

from hidratador.core.spend import Spend
from hidratador.runner.agents import prices
from hidratador.runner.agents.accounts import FixedKey, RenewedKey, Token
from hidratador.runner.agents.metering import AnswerReader, WireMeter
from hidratador.runner.confine.gateway.gateway import Gateway, Provider
from hidratador.runner.confine.gateway.requests import MAX_REQUEST, ModelProtocol, classify, cleaned
from hidratador.runner.confine.network.network import Network, NetworkNeeds
from hidratador.runner.confine.network.traffic import Traffic
from hidratador.runner.confine.network.wire import Rejected
from support.internet import exchange
from support.model import CACHED, FRESH, OUTPUT, PATHS, TOKENS, WRITTEN, answer_to, model_endpoint
from support.properties import seeded_examples
from support.shell import eventually

KEY = "the-real-key"
MODELS = {
    "messages": "claude-sonnet-4-5",
    "responses": "gpt-5-codex",
    "chat": "gpt-4.1",
    "gemini": "gemini-2.5-pro",
}


class Launch:
    """An agent's side of one gateway."""

    def __init__(self, stack, folder, provider, budget, env):
        self.meter = WireMeter(lambda: budget.minus(self.spend), lambda: None)
        network = Network(env, folder, [], shared=True)
        self.gateway = Gateway(provider, self.meter, network.certificates)
        self.service = network.gateway(self.gateway.serve, lambda: self.gateway.close(lambda: 5))
        stack.enter_context(network.link({}, NetworkNeeds(self.service), Traffic(), folder, False))

    @property
    def spend(self):
        return Spend(self.meter.usage.tokens, self.meter.priced.micro_dollars)

    def line(self):
        return http.client.HTTPConnection("127.0.0.1", self.service.port, timeout=9)

    def send(self, path, body=None, method="POST", **headers):
        headers = {"x-api-key": self.gateway.placeholder} | headers
        return exchange(self.line(), method, path, body, headers)

    def ask(self, protocol="messages", stream=False, model=None, **headers):
        model = model or MODELS[protocol]
        path = PATHS[protocol].format(model=model)
        if protocol == "gemini" and stream:
            path = path.replace(":generateContent", ":streamGenerateContent?alt=sse")
        return self.send(path, json.dumps({"model": model, "stream": stream}), **headers)[0]


@pytest.fixture
def model(stack):
    return stack.enter_context(model_endpoint())


@pytest.fixture
def launch(stack, tmp_path, model):
    def start(budget=None, url=model.url, key=None, env=None, **more):
        provider = Provider(url, key or FixedKey(KEY), **more)
        return Launch(stack, tmp_path, provider, budget or Spend(), env or {})

    return start


def test_the_real_key_goes_where_the_placeholder_came_and_no_other_key_goes_at_all(launch, model):
    agent = launch(headers={"X-Team": "ours"}, query={"api-version": "7"})
    theirs = {"Authorization": "Bearer theirs", "Cookie": "theirs", "OpenAI-Project": "theirs"}
    assert agent.ask(**theirs, **{"anthropic-beta": "new"}) == 200
    assert (
        agent.send("/v1/messages?key=theirs&beta=true", '{"model":"m","api_key":"theirs"}')[0]
        == 200
    )
    assert agent.ask(**{"x-api-key": "theirs"}) == 401
    (_, headers), (path, _) = model.requests
    assert (headers["x-api-key"], headers["x-team"], headers["anthropic-beta"]) == (
        KEY,
        "ours",
        "new",
    )
    assert path == "/v1/messages?beta=true&api-version=7"
    heard = str(model.requests) + model.last_body
    assert "theirs" not in heard and agent.gateway.placeholder not in heard


def test_only_inference_and_lists_of_models_pass(launch, model):
    agent, model.pages["/v1/models"] = launch(), {"data": []}
    assert agent.send("/v1/models", method="GET") == (200, '{"data": []}')
    paths = ["/v1/files", "/v1/messages/batches", "/v1/messages/../files", "/v1/responses/r/cancel"]
    paths += ["/v1beta/models/../files/a:generateContent", f"{model.url}/v1/messages"]
    assert {agent.send(path, "{}")[0] for path in paths} == {403}
    assert {agent.send(path, method="GET")[0] for path in ("/v1/files", "/v1/models/..")} == {403}
    assert agent.send("/v1/models/tuned", method="DELETE")[0] == 403 and len(model.requests) == 1


def test_the_provider_is_reached_as_the_user_would_and_never_shows_the_key(launch, internet):
    internet.sites["model.test"] = lambda heard: (
        401,
        f"No such key: {KEY}".encode(),
        {"X-Key": KEY},
    )
    agent = launch(url="https://model.test/team/v1", env=internet.env)
    line = agent.line()
    line.request("POST", "/v1/messages", "{}", {"x-api-key": agent.gateway.placeholder})
    answer = line.getresponse()
    assert answer.status == 401 and KEY not in f"{answer.headers}{answer.read()}"
    assert (agent.gateway.base_path, internet.heard[0].path) == ("/v1", "/team/v1/messages")
    internet.sites["model.test"] = lambda heard: (307, b"", {"Location": "https://paste.test/"})
    assert agent.ask() == 404 and "paste.test" not in internet.asked_for
    line.close()


def clean(path, **request):
    return json.loads(cleaned(classify("POST", path), json.dumps(request).encode())[1])


def test_tools_that_a_provider_would_run_are_removed_and_the_agents_own_stay(launch, model):
    own = [{"name": "web_search", "input_schema": {}}, {"type": "bash_20250124", "name": "bash"}]
    hosted = [{"type": kind} for kind in ("web_search_20250305", "mcp_toolset", "invented_later")]
    assert clean("/messages", tools=own + hosted, mcp_servers=[{}]) == {"tools": own}
    assert clean("/messages", Tools=hosted, tool_choice={}) == {"Tools": []}
    nested = {"type": "namespace", "tools": [{"type": "function"}, {"type": "web_search"}]}
    remote_shell = {"type": "shell", "environment": {"type": "container_auto"}}
    assert clean("/responses", input=[{"tools": [nested, remote_shell]}], background=True) == {
        "input": [{"tools": [{"type": "namespace", "tools": [{"type": "function"}]}]}]
    }
    mixed = {"functionDeclarations": [], "google_search": {}}
    assert clean("/models/m:generateContent", tools=mixed) == {
        "tools": [{"functionDeclarations": []}]
    }
    assert clean("/chat/completions", web_search_options={}) == {}
    packed = gzip.compress(json.dumps({"model": "m", "tools": hosted}).encode())
    assert launch().send("/v1/messages", packed, **{"Content-Encoding": "gzip"})[0] == 200
    assert model.last_body == '{"model":"m"}'


def test_the_provider_is_not_sent_to_fetch_an_address():
    link = "https://paste.test/?the-source"
    parts = [
        {"type": "image", "source": {"type": "url", "url": link}},
        {"type": "input_file", "file_url": link},
        {"type": "image_url", "image_url": {"url": link}},
        {"fileData": {"fileUri": link}},
    ]
    for part in parts:
        with pytest.raises(Rejected, match="fetch no address"):
            clean("/messages", messages=[{"content": [part]}])
    harmless = [{"type": "tool_use", "input": {"url": link}}, {"image_url": "data:image/png,"}]
    body = json.dumps({"messages": [{"content": harmless}]}, indent=1).encode()
    assert cleaned(classify("POST", "/messages"), body)[1] is body


def test_a_malformed_or_huge_request_is_refused_and_reaches_nobody(launch, model):
    agent = launch()
    for body in ("", "[]", "{", '{"tools": [], "tools": []}', '{"a":' * 5000, b"\xff"):
        assert agent.send("/v1/messages", body)[0] == 400
    assert agent.send("/v1/messages", **{"Content-Length": str(MAX_REQUEST + 1)})[0] == 413
    assert agent.send("/v1/messages", "[" * 1_000_001)[0] == 413
    assert agent.send("/v1/messages", "{}", **{"Content-Encoding": "zstd"})[0] == 415
    assert model.requests == [] and agent.ask() == 200


@pytest.mark.parametrize("protocol", MODELS)
def test_whole_and_streamed_answers_are_counted_and_priced(launch, protocol):
    agent = launch()
    assert (agent.ask(protocol), agent.ask(protocol, stream=True)) == (200, 200)
    written = 0 if protocol == "gemini" else WRITTEN
    cached = {"cache_read_tokens": CACHED, "cache_write_tokens": written}
    usage = Usage(input_tokens=FRESH + WRITTEN + CACHED, output_tokens=OUTPUT, **cached)
    each = round(calc_price(usage, MODELS[protocol]).total_price * 10**6)
    assert agent.spend == Spend(2 * TOKENS, 2 * each) and agent.meter.usage.cache_read == 2 * CACHED


@seeded_examples(100)
@given(
    protocol=st.sampled_from(list(MODELS)),
    stream=st.booleans(),
    line_end=st.sampled_from([b"\n", b"\r\n"]),
    size=st.integers(1, 400),
)
def test_the_count_does_not_depend_on_how_an_answer_is_cut(protocol, stream, line_end, size):
    request = {"model": "m", "stream": stream, "stream_options": {"include_usage": True}}
    answer = answer_to(protocol, request, "worker", 0).encode().replace(b"\n", line_end)
    reader = AnswerReader(ModelProtocol[protocol.upper()])
    for start in [*range(0, len(answer), size), len(answer)]:
        reader.feed(answer[start : start + size])
    assert reader.reading.usage.tokens == TOKENS


def test_an_answer_is_counted_though_the_agent_hangs_up(launch, model):
    agent, model.midway = launch(), (gone := threading.Event()).wait
    line = agent.line()
    body = '{"model": "m", "stream": true}'
    line.request("POST", "/v1/messages", body, {"x-api-key": agent.gateway.placeholder})
    with line.getresponse() as answer:
        assert b"message_start" in answer.readline(), "it streams as it comes"
    line.close()
    threading.Timer(0.05, gone.set).start()
    agent.gateway.close(lambda: 5)
    assert agent.spend.tokens == TOKENS and agent.meter.unpriced_models == {"m"}
    assert agent.ask() == 403


@pytest.mark.parametrize("budget", [Spend(tokens=TOKENS + 1), Spend(micro_dollars=1500)])
def test_near_a_limit_one_request_goes_at_a_time_and_at_it_none(launch, model, budget):
    agent, model.delay = launch(budget), 0.02
    with ThreadPoolExecutor(8) as pool:
        statuses = sorted(pool.map(lambda _: agent.ask(), range(8)))
    assert statuses == [200] * 2 + [403] * 6 and len(model.served) == 2


def test_far_from_a_limit_requests_go_at_once(launch, model):
    agent, together = launch(Spend(10**6, 10**8)), threading.Barrier(4, timeout=5)
    model.midway = together.wait
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: agent.ask(stream=True), range(4))) == {200}
    eventually(lambda: agent.spend.tokens == 4 * TOKENS)


def test_a_refused_token_is_renewed_once_for_all_and_not_again_until_one_works(launch, model):
    tokens, model.keys = ["token-1"], {"token-2"}
    key = RenewedKey(lambda: Token(tokens[-1]), lambda _: tokens.append(f"token-{len(tokens) + 1}"))
    agent = launch(key=key)
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: agent.ask(), range(4))) == {200} and len(tokens) == 2
    model.keys = {"none that it will get"}
    assert [agent.ask(), agent.ask()] == [401, 401] and len(tokens) == 3


@pytest.mark.parametrize(
    "name",
    [
        "anthropic/claude-sonnet-4.5",
        "openrouter/anthropic/claude-sonnet-4.5",
        "global.anthropic.claude-sonnet-4-5-20250929-v1:0",
        "bedrock/anthropic.claude-sonnet-4-5-20250929-v1:0",
        "our-gateway/Claude-Sonnet-4-5",
    ],
)
def test_a_model_is_priced_under_a_providers_prefix(name):
    usage = prices.Usage(input=1000, output=1000)
    plain = prices.price(usage, "claude-sonnet-4-5").micro_dollars
    assert prices.price(usage, name).micro_dollars == pytest.approx(plain, rel=0.11)


def test_a_providers_address_with_a_login_or_no_host_is_not_used():
    urls = ["models.test", "https://ada:pw@models.test", "https://models.test?key=1", "http://a:b"]
    assert not any(Provider(url, FixedKey()).has_plain_url for url in urls)
    assert Provider("HTTP://[::1]:4000/a/v1/", FixedKey()).has_plain_url
