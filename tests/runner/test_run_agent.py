"""The agent's process, its environment and its routes."""

import json
import subprocess
import sys

import pytest

from hidratador.core.errors import ValidationError
from hidratador.runner.agents.routes import Route, list_models, serves
from hidratador.runner.agents.routes_file import read_routes
from support.model import model_endpoint
from support.record import STREAMS
from support.shell import DONE, RESULT, attempt, eventually, gone, isolate, stand_in, written


@pytest.fixture(autouse=True)
def sheltered(monkeypatch, tmp_path):
    isolate(monkeypatch, tmp_path)
    monkeypatch.setattr("hidratador.core.briefs.values.MIN_TOKENS", 1)  # the streams are short
    yield
    assert list((tmp_path / "tmp").iterdir()) == []


@pytest.fixture
def endpoint():
    with model_endpoint() as server:
        yield server


def listing(*names, **more):
    return {"data": [{"id": name} for name in names], **more}


@pytest.mark.parametrize(
    ("script", "ending"),
    [
        (f"grep -q healthz && {DONE}; exit 1", "done"),
        (f"printf '\\357\\273\\277%s\\r\\n' '{RESULT}' >$HIDRATADOR_RESULT", "done"),
        ("echo noise >&2", "empty_output"),
        ("echo I cannot", "refusal"),
        (f"echo '{RESULT}'", "misplaced_result"),
        ("echo '{' >$HIDRATADOR_RESULT", "invalid_result"),
        ("kill -9 $$", "crashed"),
        ("exit 75", "rate_limited"),
        ("exit 69", "unavailable"),
        ("mkfifo $HIDRATADOR_RESULT", "empty_output"),
        (f"echo '{RESULT}' >other; ln -s $PWD/other $HIDRATADOR_RESULT", "empty_output"),
    ],
)
def test_a_command_is_judged_by_its_result_file(script, ending):
    assert attempt(script).ending == ending


def test_an_unreadable_results_error_names_the_line():
    assert "line 2" in attempt("printf '{\\nx' >$HIDRATADOR_RESULT").reason


def test_a_timeout_kills_even_children_that_ignore_sigterm(tmp_path, hurried):
    result = attempt("trap '' TERM; sleep 60 & echo $! >pid; wait", timeout=0.6)
    assert (result.ending, result.diagnostics["signal"]) == ("timeout", "SIGKILL")
    eventually(lambda: gone(written(tmp_path / "pid")))


def test_what_a_finished_agent_left_running_is_stopped(tmp_path):
    assert attempt(f"sleep 60 & echo $! >pid; {DONE}").ending == "done"
    eventually(lambda: gone(written(tmp_path / "pid")))


def test_the_agent_dies_with_a_runner_that_is_killed(tmp_path):
    program = (
        "from hidratador.runner.confine.process import *; import os\n"
        "command = Program(['sh', '-c', 'sleep 60 & echo $!; wait'], os.environ)\n"
        "run_process(command, Path(), b'', lambda out: os.write(1, out), print, lambda: None)"
    )
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as runner:
        pid = int(runner.stdout.readline())
        runner.kill()
    eventually(lambda: gone(pid))


def test_a_stream_that_spends_the_budget_is_stopped_there(tmp_path):
    stand_in(tmp_path, "claude", f"head -n -1 {STREAMS}/claude-looper.jsonl; sleep 60")
    result = attempt("", agent="claude", budget=400)
    assert result.ending == "budget" and 400 <= result.spend.tokens <= 450


def test_a_result_stands_though_the_agent_then_hangs(tmp_path):
    stand_in(tmp_path, "claude", f"cat {STREAMS}/claude-worker.jsonl; sleep 60")
    assert attempt("", agent="claude", timeout=0.6).ending == "done"


def test_an_error_that_stopping_provokes_does_not_hide_why_it_was_stopped(tmp_path):
    (tmp_path / "last").write_text('{"type":"result","subtype":"error_during_execution"}')
    stand_in(tmp_path, "claude", "trap 'cat last; exit' TERM; sleep 60 & wait")
    assert attempt("", agent="claude", timeout=0.2).ending == "timeout"


def test_no_github_credential_reaches_the_agent_under_any_name(tmp_path, monkeypatch):
    secrets = {
        "GITHUB_TOKEN": "PRIVATE-one",
        "HIDRATADOR_TOKEN_COMMAND": "cat PRIVATE-two",
        "GH_ENTERPRISE_TOKEN": "PRIVATE",
        "ACTIONS_RUNTIME_TOKEN": "PRIVATE",
        "MIRROR": "https://x:PRIVATE-one@example.com",
        "OTHER": "ghp_" + "PRIVATE" * 5,
        "GIT_CONFIG_VALUE_0": "Authorization: PRIVATE",
        "GITHUB_ENV": "PRIVATE",
    }
    for name, value in (secrets | {"MY_SETTING": "kept"}).items():
        monkeypatch.setenv(name, value)
    attempt("env >env")
    seen = (tmp_path / "env").read_text()
    assert "PRIVATE" not in seen and "MY_SETTING=kept" in seen and "HIDRATADOR_TASK=T-1" in seen


def test_a_route_gets_its_own_key_only_and_cannot_report_it(tmp_path, monkeypatch, endpoint):
    for name in ("FIRST", "SECOND", "ANTHROPIC_API_KEY"):
        monkeypatch.setenv(name, f"key-of-{name}")
    routes = (Route(f"{endpoint.url}/x", "a", "FIRST"), Route(f"{endpoint.url}/y", "b", "SECOND"))
    report = '{"outcome":"done","summary":"%s","evidence":"Ran it"}'
    tell = f"printf '{report}' $SECOND >$HIDRATADOR_RESULT"
    script = f"env | grep -o 'key-of.*' | sort -u >$HIDRATADOR_MODEL; [ -z $SECOND ] || {tell}"
    result = attempt(script, routes=routes)
    assert (written(tmp_path / "a"), written(tmp_path / "b")) == ("key-of-FIRST", "key-of-SECOND")
    assert result.detail == "[REDACTED]"
    sent = {(path[1], headers["Authorization"]) for path, headers in endpoint.requests}
    assert sent == {("x", "Bearer key-of-FIRST"), ("y", "Bearer key-of-SECOND")}


def test_routes_fall_back_in_order_and_failed_ones_count(tmp_path, endpoint):
    replay = f'while [ "$1" != --model ]; do shift; done; cat {STREAMS}/claude-"$2".jsonl'
    stand_in(tmp_path, "claude", replay)
    endpoint.pages["/x/v1/models"] = listing("tiring", "talker")
    routes = (
        *(Route(f"{endpoint.url}/x", model) for model in ("tiring", "worker", "talker")),
        Route(f"{endpoint.url}/y", "worker", "UNSET_KEY"),
        *(Route(f"{endpoint.url}/y", model) for model in ("down", "worker", "busy")),
    )
    result = attempt("", agent="claude", routes=routes)
    assert [route["result"] for route in result.diagnostics["routes"]] == [
        *("rate_limited", "misconfigured", "refusal", "misconfigured", "unavailable", "done")
    ]
    assert (result.ending, result.spend.tokens) == ("done", 750)
    assert attempt("", agent="claude", routes=routes, budget=400).ending == "budget"


@pytest.mark.parametrize(
    ("models", "ending"),
    [(("75", "69"), "unavailable"), (("0", "75"), "empty_output"), (("1", "0"), "crashed")],
)
def test_an_attempt_is_passing_trouble_only_if_every_route_was(models, ending):
    routes = tuple(Route(None, model) for model in models)
    assert attempt("exit $HIDRATADOR_MODEL", routes=routes).ending == ending


def test_a_model_list_is_read_to_its_last_page_and_knows_aliases(endpoint):
    endpoint.pages["/v1/models"] = listing("large-20260101", has_more=True, last_id="x")
    endpoint.pages["/v1/models?after_id=x"] = listing("small:latest")
    models = list_models(f"{endpoint.url}/v1/", "")
    assert serves(models, "large") and serves(models, "small") and not serves(models, "lar")


@pytest.mark.parametrize("page", [404, 429, 500, 302, "<html>", {"data": [7]}, {"data": None}])
def test_an_endpoint_with_no_list_is_taken_at_its_word(endpoint, page):
    endpoint.pages |= {"/v1/models": page, "/elsewhere": listing()}
    assert serves(list_models(f"{endpoint.url}/v1", "key"), "any")
    assert [path for path, _ in endpoint.requests] == ["/v1/models"]


def test_a_routes_file_saved_on_windows_reads_the_same(tmp_path):
    text = '\ufeff[[rungs]]\r\nendpoint = "https://a.example"\r\nmodels = ["a", "b", "a"]\r\n'
    (tmp_path / "routes.toml").write_text(text)
    routes = read_routes(tmp_path / "routes.toml")
    assert routes == (Route("https://a.example", "a"), Route("https://a.example", "b"))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"modles": ["a"]}, "did you mean models"),
        ({"models": []}, "list of model names"),
        ({"models": ["--flag"]}, "list of model names"),
        ({"endpoint": "file:///etc"}, "http(s) endpoint"),
        ({"endpoint": "https://me:SECRET@a.example"}, "no credentials"),
        ({"endpoint": "https://a.example?key=SECRET"}, "no credentials"),
        ({"key_env": "sk-SECRET"}, "not its value"),
        ({"key_env": "GITHUB_TOKEN"}, "GitHub token"),
    ],
)
def test_a_bad_rung_is_refused_without_repeating_a_secret(tmp_path, change, words):
    rung = {"endpoint": "https://a.example", "models": ["a"]} | change
    text = "[[rungs]]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in rung.items())
    (tmp_path / "routes.toml").write_text(text)
    with pytest.raises(ValidationError) as refusal:
        read_routes(tmp_path / "routes.toml")
    assert words in refusal.value.message and "SECRET" not in refusal.value.message


@pytest.mark.parametrize(
    "data", [b"", b"rungs = 1", b"rungs = [1]", b"[[", b"\xff", b"#" * 2**21], ids=len
)
def test_a_file_that_holds_no_routes_is_refused(tmp_path, data):
    (tmp_path / "routes.toml").write_bytes(data)
    with pytest.raises(ValidationError, match="cannot use the routes"):
        read_routes(tmp_path / "routes.toml")
