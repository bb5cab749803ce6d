"""Whole attempts, with the proxy and the gateway."""

import json
import shlex

import pytest

from support.model import TOKENS, model_endpoint
from support.project import Project, ending, executable, needs_bubblewrap, reports
from support.world import COMMAND, stations

SONNET = "claude-sonnet-4-5"


def asks(url, key, model=SONNET):
    body = shlex.quote(json.dumps({"model": model}))
    return f'curl -fsS -o /dev/null -H "Authorization: Bearer {key}" -d {body} {url}'


def route(project, model, name=SONNET):
    routes, project.me.env["RUNG_KEY"] = project.me.home / "routes.toml", "the-real-key"
    routes.write_text(f'[[rungs]]\nendpoint="{model.url}"\nmodels=["{name}"]\nkey_env="RUNG_KEY"')
    return "--routes", routes


@pytest.fixture
def model(stack):
    server = stack.enter_context(model_endpoint())
    server.keys = {"the-real-key"}
    return server


@needs_bubblewrap
def test_work_downloads_from_where_setup_went_and_a_failure_names_what_was_refused(world, internet):
    upload = "test ! -e ours || curl -fsS -d @ours http://files.test/"
    project = Project(world, setup=["curl -fs http://files.test/"], verify=[upload], repairs=0)
    project.me.env |= internet.env
    task, script = world.ready(), "curl -fs https://files.test/more >ours; curl -s http://far.test/"
    result = project.run(task, script)
    assert ending(result) == "unverified" and project.read(task, "ours") == "files.test/more"
    assert result["runs"][0]["refused_hosts"] == ["far.test", "files.test"]
    assert "download_hosts" in result["error"] and "--allow-host files.test" in result["error"]
    assert {heard.method for heard in internet.heard} == {"GET"}
    project.retry(task)
    project.me.env["HIDRATADOR_ALLOW_HOSTS"] = "localhost:5432, Files.Test"
    assert project.run(task, "date >>ours")["ok"]


def test_a_host_that_cannot_be_allowed_is_refused_before_any_claim(world):
    project, task = Project(world), world.ready()
    with world.no_writes():
        result = project.run(task, "true", flags=["--allow-host", "localhost"])
    assert "localhost:5432" in result["error"]
    world.policy('[run]\ndownload_hosts = ["*"]')
    assert "every host" in project.run(task, "true")["error"]


@needs_bubblewrap
def test_the_larger_of_the_wire_and_the_agents_word_counts_and_no_price_is_warned_of(world, model):
    project, ask = Project(world), asks("$HIDRATADOR_ENDPOINT/v1/messages", "$HIDRATADOR_API_KEY")
    modest, lavish, unpriced = world.ready(), world.ready(), world.ready(budget="$5")
    for task, said in ((modest, {"tokens": 1, "cost": 0}), (lavish, {"tokens": 900, "cost": 2})):
        project.run(task, f"{ask}; {reports(**said)}; exit", flags=route(project, model))
    result = project.run(
        unpriced, ask.replace(SONNET, "own-7"), flags=route(project, model, "own-7")
    )
    spent = [(seen["tokens_used"], seen["cost"]) for seen in map(project.me.task, (modest, lavish))]
    assert spent == [(TOKENS, pytest.approx(0.001125)), (900, 2)]
    assert "own-7 has no known price" in result["runs"][0]["warnings"][0]


@needs_bubblewrap
def test_an_agent_of_one_row_reports_in_the_file_or_the_provider_names_its_ending(world, model):
    project = Project(world)
    project.me.env |= {"OPENAI_API_KEY": "the-real-key", "OPENAI_BASE_URL": f"{model.url}/v1"}
    del project.me.env["HIDRATADOR_UNCONFINED"]
    ask = asks("$OPENAI_BASE_URL/chat/completions", "$OPENAI_API_KEY")
    executable(world.stubs / "qwen", f'grep -qF "$HIDRATADOR_RESULT" && {ask} && {reports()}')

    def work():
        return project.me.call(
            "--apply", "run", world.ready(), "--agent", "qwen", cwd=project.clone()
        )

    assert ending(work()) == "done"
    model.plays[SONNET] = "busy"
    (run,) = work()["runs"]
    assert (run["status"], run["diagnostics"]["http_status"]) == ("READY", 429)


@pytest.mark.parametrize("how", ["cancel", "release", "close"])
def test_what_was_spent_is_recorded_though_a_person_ends_the_session(world, how):
    project, task, other = (
        Project(world, confined=False),
        world.ready(),
        world.machine(world.writer),
    )

    def end_it():
        task.close(world.admin) if how == "close" else task.comment(world.admin, f"/task {how} No")
        if how == "release":
            other.start(task)

    result = project.run(task, f"touch {project.notes}/turns-0/.worked; {reports(cost=7.5)}; exit",
                         meanwhile=end_it)  # fmt: skip
    assert ending(result) == "lease_lost" and world.machine().task(task)["cost"] == 7.5
    station = {"cancel": "cancelled", "release": "in-progress", "close": "done"}[how]
    assert stations(task) == [f"station:{station}"]
    world.quiet(other)


def test_on_the_local_board_too_a_cancelled_attempt_has_its_cost(world):
    me = world.local()
    me("task-add", "T-1", "--objective", "Add a route")
    cancel = f"{COMMAND} --db {me.db} decide T-1 cancel --reason No"
    result = me.call("run", "T-1", "--", "sh", "-c", f"{cancel}; {reports(cost=7.5)}")
    assert ending(result) == "lease_lost"
    assert (me.status("T-1"), me("cost")["total"]) == ("CANCELLED", 7.5)


def test_what_a_launch_spent_is_on_the_board_while_its_work_is_verified(world):
    project, task = Project(world, confined=False), world.ready()
    told = project.notes / "told"
    world.github.on(lambda request: "2500000" in str(request.body), lambda _: told.touch())
    flags = [
        "--verify",
        f"until [ -e {told} ]; do sleep 0.02; done",
        "--timeout",
        5,
        "--repairs",
        0,
    ]
    assert project.run(task, f"touch a; {reports(cost=2.5)}; exit", flags=flags)["ok"]
