"""What agents print, and the verdict on it. The streams were recorded from the real CLIs."""

import json
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hidratador.core.spend import Spend
from hidratador.runner.agents import agents
from hidratador.runner.agents.base import MAX_EVENT, LaunchSpec, Usage
from hidratador.runner.agents.diagnostics import diagnose
from hidratador.runner.agents.launch import AgentConfig, Launch
from hidratador.runner.agents.report import AgentRole, judge_report, judge_result_file
from hidratador.runner.agents.routes import Route
from hidratador.runner.confine.process import Exit
from hidratador.runner.endings import Ending
from support.model import REPORT
from support.record import STREAMS

NOWHERE = STREAMS / "no-such-folder"
THREAD = "01a2d617-84b5-7ed2-8725-22656caa2bd4"


def recorded(name):
    return (STREAMS / f"{name}.jsonl").read_bytes()


def lines(*events):
    return b"".join(json.dumps(event).encode() + b"\n" for event in events)


def replay(name, data, piece=65536, code=0, home=NOWHERE):
    agent = agents()[name](LaunchSpec((), {"CODEX_HOME": str(home)}, home))
    for start in range(0, len(data), piece):
        agent.feed(data[start : start + piece])
    return agent, agent.judge(Exit(code))


@pytest.mark.parametrize(
    ("name", "ending", "tokens"),
    [
        ("claude-worker", "done", 300),
        ("claude-talker", "refusal", 300),
        ("claude-refuser", "refusal", 300),
        ("claude-misplacer", "misplaced_result", 300),
        ("claude-looper", "turn_limit", 450),
        ("claude-tiring", "rate_limited", 150),
        ("claude-busy", "rate_limited", 0),
        ("claude-down", "unavailable", 0),
        ("claude-locked", "misconfigured", 0),
        ("claude-missing", "misconfigured", 0),
        ("codex-worker", "done", 300),
        ("codex-talker", "refusal", 150),
        ("codex-tiring", "rate_limited", None),
        ("codex-busy", "rate_limited", None),
        ("codex-down", "unavailable", None),
        ("codex-locked", "misconfigured", None),
        ("codex-missing", "misconfigured", None),
    ],
)
def test_a_recorded_stream_gets_its_verdict_however_it_is_cut(name, ending, tokens):
    whole = recorded(name)
    saved_on_windows = b"\xef\xbb\xbf" + whole.replace(b"\n", b"\r\n")
    for data, piece in [(whole, 65536), (whole.rstrip(), 7), (saved_on_windows, 999)]:
        agent, judged = replay(name.split("-")[0], data, piece)
        assert (judged, agent.spend.tokens) == (ending, tokens)


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_a_result_counts_whatever_the_exit_code_and_cache_reads_are_free(name):
    agent, ending = replay(name, b"warning: old\n" + recorded(f"{name}-worker"), code=1)
    assert (ending, agent.report[:2]) == ("done", (REPORT["summary"], REPORT["evidence"]))
    assert agent.usage == Usage(input=200, cache_write=40, cache_read=2000, output=60)


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_a_stream_that_stops_early_is_no_success(name):
    whole = recorded(f"{name}-worker")
    last_line = whole.rindex(b"\n", 0, -1)
    for end in (20, last_line, len(whole) - 5):
        assert replay(name, whole[:end])[1] == "truncated_stream"


@pytest.mark.parametrize("name", agents())
def test_silence_prose_and_a_crash_each_have_their_name(name):
    assert replay(name, b" \n")[1] == "empty_output"
    assert replay(name, b"I cannot help.\n")[1] == "refusal"
    assert replay(name, b"", code=2)[1] == "crashed"


def test_claude_is_metered_before_its_final_event_and_repeats_count_once():
    *early, _ = recorded("claude-worker").splitlines(keepends=True)
    assert replay("claude", b"".join(early * 2))[0].spend.tokens == 300


def test_interleaved_subagents_and_side_calls_are_counted():
    def said(message, output):
        usage = {"input_tokens": 10, "output_tokens": output}
        return {"type": "assistant", "message": {"id": message, "usage": usage}}

    stream = lines(said("a", 1), said("b", 2), said("a", 5), said("b", 2))
    assert replay("claude", stream)[0].spend.tokens == 27
    models = {"large": {"inputTokens": 20, "outputTokens": 7}, "small": {"inputTokens": 100}}
    result = {"type": "result", "usage": {"input_tokens": 10}, "modelUsage": models}
    assert replay("claude", stream + lines(result))[0].spend.tokens == 127


def test_codex_is_metered_live_from_its_own_log(tmp_path):
    log = tmp_path / f"sessions/2027/01/02/rollout-2027-01-02T11-09-55-{THREAD}.jsonl"
    log.parent.mkdir(parents=True)
    agent, _ = replay(
        "codex", lines({"type": "thread.started", "thread_id": THREAD}), home=tmp_path
    )
    for calls in (1, 2, 2):
        total = {"input_tokens": 110 * calls, "cached_input_tokens": 100 * calls}
        with log.open("ab") as file:
            file.write(lines({"payload": {"info": {"total_token_usage": total}}}))
        agent.poll()
        assert agent.spend.tokens == 10 * calls


def test_codex_waiting_for_ever_on_a_dead_endpoint_is_unavailable():
    waiting = {
        "type": "error",
        "message": "Reconnecting... waiting for network (Connection failed)",
    }
    assert replay("codex", lines(waiting))[0].poll() is None
    assert replay("codex", lines(waiting) * 5)[0].poll() == "unavailable"


def test_json_inside_codex_prose_is_in_the_wrong_place():
    item = {"type": "agent_message", "text": f"Here:\n```json\n{json.dumps(REPORT)}\n```"}
    stream = lines({"type": "item.completed", "item": item}, {"type": "turn.completed"})
    agent, ending = replay("codex", stream)
    assert (ending, agent.result_place, agent.spend.tokens) == ("misplaced_result", "text", None)


@pytest.mark.parametrize(
    ("change", "ending"),
    [
        ({"outcome": " Done", "tokens": "42"}, "done"),
        ({"evidence": ["ruff passes", "3 tests pass"]}, "done"),
        ({"outcome": "blocked", "evidence": None}, "blocked"),
        ({"evidence": " \n\u200b\0"}, "no_evidence"),
        ({"outcome": "success"}, "invalid_result"),
        ({"evidence": True}, "invalid_result"),
        *(({"tokens": n}, "invalid_result") for n in (-1, 1.5, True, "many", float("nan"), 1e99)),
    ],
)
def test_the_form_of_a_result(change, ending):
    assert judge_report(REPORT | change, AgentRole.WORK.schema)[0] == ending


@pytest.mark.parametrize(
    ("rest", "ending", "words"),
    [
        (b'"tokens": about 900', "invalid_result", "line 3"),
        (b'"notes": "caf\xe9"', "invalid_result", "UTF-8 text at line 3"),
        (b'"cost": "a lot"', "invalid_result", "`cost`"),
        (b'"evidence": "twice"', "invalid_result", "`evidence` more than once"),
        (b'"notes": "%s"' % (b"x" * 2**20), "invalid_result", "limit"),
        (b'"notes": "Mind the cache"', "done", "`notes`"),
        (b'"replies": [{"id": 7, "text": "Done"}, {"text": "Too"}]', "done", "`replies`, number 2"),
    ],
    ids=range(7),
)
def test_what_cannot_be_read_of_a_result_is_named(rest, ending, words):
    data = b'{"outcome": "done",\n"evidence": "tests pass",\n%s}' % rest
    judged, report = judge_result_file(data, AgentRole.WORK.schema)
    assert judged == ending and words in report.problems[0]


def test_half_a_surrogate_pair_in_a_result_can_be_stored():
    assert judge_report(REPORT | {"summary": "a\ud83d"}, AgentRole.WORK.schema)[1].summary == "a?"


@pytest.mark.parametrize("name", agents())
def test_an_endless_line_takes_no_more_memory_than_one_event(name):
    agent, chunk = replay(name, b"")[0], b"{" * 65536
    tracemalloc.start()
    for _ in range(1000):
        agent.feed(chunk)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3 * MAX_EVENT


@pytest.mark.parametrize(
    "junk",
    [b'{"a":' * 100_000, b'{"n":' + b"9" * 5000 + b"}", b'{"\xff":1}', b"{" + b"x" * MAX_EVENT],
    ids=["deep", "long-number", "not-utf-8", "too-long"],
)
def test_a_line_of_junk_does_not_spoil_the_stream(junk):
    assert replay("claude", junk + b"\n" + recorded("claude-worker"))[1] == "done"


def mutated(event, draw, odd):
    if isinstance(event, dict) and event and draw(st.integers(0, 5)):
        key = draw(st.sampled_from(sorted(event)))
        return event | {key: mutated(event[key], draw, odd)}
    return draw(odd)


ODD = st.sampled_from(
    ["CANARY", None, True, -1, 1e400, 10**30, "\ud800", [], ["CANARY"], {}, {"CANARY": "CANARY"}]
)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.sampled_from(sorted(path.stem for path in STREAMS.iterdir())), st.data())
def test_no_mangled_stream_crashes_a_reader_or_reaches_the_diagnostics(name, data):
    events = [mutated(json.loads(line), data.draw, ODD) for line in recorded(name).splitlines()]
    kind = name.split("-")[0]
    agent, ending = replay(kind, lines(*events))
    launch = Launch(Route(), ending, agent)
    facts = diagnose(ending, [launch], launch, AgentConfig(type(agent), ()), Spend(), 1)
    assert ending in Ending and "CANARY" not in json.dumps(facts, allow_nan=False)


def test_an_agent_cannot_write_in_the_diagnostics_through_an_events_name():
    event = {"type": "result", "subtype": "CANARY", "stop_reason": "CANARY", "num_turns": "CANARY"}
    agent, ending = replay("claude", lines(event))
    assert (ending, agent.final_subtype, agent.stop_reason) == ("agent_error", "other", "other")
    assert agent.turns is None
