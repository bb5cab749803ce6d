"""What an agent costs while it works, and the caps that stop it."""

import json
import shlex
import time

import pytest
from genai_prices import Usage, calc_price

from support.project import Project, executable, reports
from support.shell import eventually
from support.world import COMMAND, result_of

SONNET, CODEX = "claude-sonnet-4-5", "gpt-5-codex"
REPORT = {"outcome": "done", "summary": "Added it", "evidence": "Tests pass"}


def backlog(world, tasks=1, policy="", budget=""):
    me = world.local()
    for number in range(1, tasks + 1):
        me("task-add", f"T-{number}", "--objective", "Add a route", "--budget", budget)
        me("triage", f"T-{number}")
    me.db.with_name("hidratador.toml").write_text(policy)
    return me


def so_far(**figures):
    return f"echo {shlex.quote(json.dumps(figures))} >$HIDRATADOR_RESULT"


def endings(result):
    return [run["diagnostics"]["result"] for run in result["runs"]]


def prints(world, agent, events, then=""):
    lines = " ".join(shlex.quote(json.dumps(event)) for event in events)
    executable(world.stubs / agent, f"printf '%s\\n' {lines}\n{then}")
    return "--agent", agent


def said(message, output=100, model=SONNET, **more):
    usage = {"input_tokens": 1000, "cache_read_input_tokens": 150_000, "output_tokens": output}
    return {"type": "assistant", "message": {"id": message, "model": model, "usage": usage | more}}


def listed(output=100, model=SONNET, written=0, **more):
    counts = {"cache_read_tokens": 150_000, "cache_write_tokens": written, "output_tokens": output}
    return float(
        calc_price(Usage(input_tokens=151_000 + written, **counts, **more), model).total_price
    )


def final(**more):
    return {"type": "result", "subtype": "success", "structured_output": REPORT} | more


def test_each_request_is_priced_once_and_by_itself(world):
    hour = {
        "cache_creation_input_tokens": 900,
        "cache_creation": {"ephemeral_1h_input_tokens": 900},
    }
    events = [said("a", 1), said("b", **hour), said("a", 500), said("c", model="house-model")]
    (me := backlog(world)).call("run", "T-1", *prints(world, "claude", events))
    both = listed(500) + listed(written=900, cache_write_1h_tokens=900)
    assert me.task("T-1")["cost"] == pytest.approx(both, abs=2e-6)
    assert me("cost")["unpriced_tokens"] == 1100


@pytest.mark.parametrize(("basis", "cost"), [("list", 0.01), ("unknown", listed())])
def test_claudes_final_figure_replaces_ours_unless_it_is_a_guess(world, basis, cost):
    end = json.dumps(final(total_cost_usd=0.01, modelUsage={SONNET: {"costBasis": basis}}))
    me = backlog(world, policy="daily_cost = 1")  # so that our figure is recorded first
    recorded = f"until {COMMAND} --local task-show T-1 | grep -q 1100; do sleep 0.1; done"
    me("run", "T-1", *prints(world, "claude", [said("a")], f"{recorded}; echo '{end}'"))
    assert me.task("T-1")["cost"] == pytest.approx(cost, abs=1e-6)


def test_codex_is_priced_for_the_model_in_its_log(world):
    thread = "0" * 36
    totals = (
        {"input_tokens": 151_000 * n, "cached_input_tokens": 150_000 * n, "output_tokens": 100 * n}
        for n in (1, 2)
    )
    log = [{"type": "turn_context", "payload": {"model": CODEX}}]
    log += ({"payload": {"info": {"total_token_usage": total}}} for total in totals)
    me = backlog(world)
    (path := me.home / f".codex/sessions/1/1/1/{thread}.jsonl").parent.mkdir(parents=True)
    path.write_text("".join(f"{json.dumps(entry)}\n" for entry in log))
    me.call(
        "run", "T-1", *prints(world, "codex", [{"type": "thread.started", "thread_id": thread}])
    )
    assert me.task("T-1")["cost"] == pytest.approx(2 * listed(model=CODEX), abs=2e-6)


def test_an_agent_is_stopped_at_its_tasks_budget(world):
    me = backlog(world, budget="$0.20")
    agent = prints(world, "claude", map(said, "abcdef"), "sleep 60")
    result = me.refused("run", "T-1", *agent, kind="BudgetExceeded", words="cost budget")
    assert endings(result) == ["budget"] and "cost_budget" in result["hint"]


@pytest.mark.parametrize("cap", ["cost_budget", "daily_cost", "--max-cost"])
def test_under_a_cap_a_loop_does_not_spend_blind(world, cap):
    flag = cap.startswith("--")
    me = backlog(world, 2, "" if flag else f"{cap} = 9")
    result = me.refused(
        "run", "--next", "--loop", *[cap, 9] * flag, "--", "sh", "-c", reports(tokens=5)
    )
    assert (endings(result), result["cost"]) == (["done"], None) and cap in result["hint"]


def test_a_runs_own_bounds_end_it_well(world):
    me, loop = backlog(world, 5), ("run", "--next", "--loop", "--jobs", 3)
    result = me(*loop, "--max-tasks", 2, "--", "sh", "-c", reports(cost=0.5))
    assert (endings(result), result["cost"]) == (["done"] * 2, 1)
    result = me(*loop, "--max-cost", 3, "--", "sh", "-c", f"{so_far(cost=1)}; sleep 60")
    assert (endings(result), me("failures")["failures"]) == (["max_cost"] * 3, [])


def test_what_another_machine_spends_releases_a_running_agent_with_its_work(world):
    project, ours, theirs = Project(world, top="daily_cost = 10"), world.ready(), world.ready()
    session = (other := world.machine(world.writer)).start(theirs)
    script = f"touch half.py; {so_far(cost=1)}; sleep 60"
    runner = project.me.spawn("--apply", "run", ours, "--", "sh", "-c", script, cwd=project.clone())
    eventually(lambda: any('"cost":1000000' in comment.body for comment in ours.comments))
    other.apply("release", session, "--cost", 9)
    assert endings(result_of(runner)) == ["daily_cost"] and project.changed(ours) == ["half.py"]
    assert (other.status(ours), other("failures")["failures"]) == ("READY", [])


def limit(words, **more):
    return [{"type": "assistant", **more}, final(is_error=True, result=words, api_error_status=400)]


@pytest.mark.parametrize(
    ("agent", "events"),
    [
        ("claude", limit("Credit balance is too low", error="billing_error")),
        (
            "claude",
            limit("You have reached your specified API usage limits.", error="invalid_request"),
        ),
        *(
            ("codex", [{"type": "turn.failed", "error": {"message": words}}])
            for words in (
                "Your workspace is out of credits.",
                "You hit your spend cap",
                "Quota exceeded.",
            )
        ),
    ],
)
def test_a_spent_allowance_is_not_the_tasks_fault(world, agent, events):
    result = (me := backlog(world)).refused("run", "T-1", *prints(world, agent, events))
    assert (endings(result), me.status("T-1")) == (["rate_limited"], "READY")


@pytest.mark.parametrize("seconds", [600, 7 * 3600])
def test_a_loop_sleeps_until_the_limit_resets_unless_that_is_far_off(world, hurried, seconds):
    me, resets = backlog(world), int(time.time()) + seconds
    window = {
        "type": "rate_limit_event",
        "rate_limit_info": {"status": "rejected", "resetsAt": resets},
    }
    refusal, done = limit("You've hit your limit")[1], final()
    before, after = (shlex.quote(json.dumps(event)) for event in (refusal, done))
    then = f"mkdir {me.home}/asked && echo {before} || echo {after}"
    result = me.call("run", "--next", "--loop", *prints(world, "claude", [window], then))
    assert endings(result) == ["rate_limited", "done"][: 1 if seconds > 600 else 2]
    assert ("retry_at" in result) == (seconds > 600)
    assert any(590 < pause < 610 for pause in hurried.pauses) == (seconds == 600)
