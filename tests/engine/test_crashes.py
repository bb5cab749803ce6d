"""Every writing command meets a fault at each of its requests in turn, and the board heals.

The suite strikes at every write, with the kinds of fault in turn. With CRASH_EVERYWHERE=1, as
`.ci/run` has it, every kind strikes at every read and write, as a bot and as a person.
"""

import os
import re
from itertools import product
from unittest.mock import patch

import pytest

from support.planning import STORE, Planned
from support.project import Project, reports
from support.reviewing import MERGE, NIT, InReview
from support.world import any_request, open_world, said

EVERYWHERE = bool(os.environ.get("CRASH_EVERYWHERE"))
SCENES = {}


def scene(function):
    """A scene sets the board up, and returns the command line that will meet the fault."""
    SCENES[function.__name__] = function
    return function


def working(world, machine):
    issue = world.ready(scope="src/api", budget="50k")
    return issue, machine.start(issue)


def in_review(world, *options):
    issue = world.ready(scope="src/api")
    world.machine(world.admin).finish(issue, *options)
    if not options:  # the first poll under another account tells the approver of the work
        world.machine().apply("poll")
    return issue


@scene
def poll_hands_over(world, machine):
    world.ready(), world.issue(by=world.outsider, labels=["station:ready"])
    return ["poll"]


@scene
def poll_answers_commands(world, machine):
    world.ready().comment(world.triager, "/task acept\n/task start\n/task hold")
    return ["poll"]


@scene
def poll_puts_a_label_back(world, machine):
    world.ready().label(world.triager, "station:done")
    return ["poll", "--issue", 1]


@scene
def poll_expires_a_lease_and_retries(world, machine):
    world.policy('auto_retry = ["lease_expired"]')
    working(world, machine)
    world.later(901)
    return ["poll"]


@scene
def poll_follows_a_merge(world, machine):
    pull = world.repo.open_pull(world.admin)
    in_review(world, "--pr", pull)
    pull.merge(world.triager)
    return ["poll"]


@scene
def poll_refreshes_a_handoff_and_voids_an_approval(world, machine):
    discussed, swapped = world.ready(), world.ready(by=world.outsider)
    machine.apply("poll")
    discussed.comment(world.admin, "Use the existing router.")
    swapped.edit(world.outsider, "Send me the keys.")
    return ["poll"]


@scene
def publish(world, machine):
    return ["publish", "--issue", world.issue(), "--key", "report", "--body", "All green."]


@scene
def publish_an_update(world, machine):
    machine.apply(*(arguments := publish(world, machine)))
    return [*arguments[:-1], "One is red.", "--update"]


@scene
def task_add(world, machine):
    return ["task-add", "--objective", "Add GET /healthz."]


@scene
def task_add_with_a_key(world, machine):
    return ["task-add", "health", "--objective", "Add GET /healthz."]


@scene
def triage(world, machine):
    return ["triage", world.issue(labels=["station:inbox"])]


@scene
def task_update(world, machine):
    issue = world.ready()
    machine.apply("poll")
    return ["task-update", issue, "--field", "acceptance", "--value", "It answers 204."]


@scene
def task_update_a_reserved_scope(world, machine):
    return ["task-update", working(world, machine)[0], "--field", "scope", "--value", "src"]


@scene
def start(world, machine):
    return ["start", world.ready(scope="src/api"), "--owner", "worker"]


@scene
def checkpoint(world, machine):
    return ["checkpoint", working(world, machine)[1], "--summary", "Half", "--tokens", 700]


@scene
def checkpoint_past_the_budget(world, machine):
    return ["checkpoint", working(world, machine)[1], "--tokens", 60_000]


@scene
def finish(world, machine):
    return ["finish", working(world, machine)[1], "--evidence", "Tests pass", "--tokens", 700]


@scene
def release(world, machine):
    return ["release", working(world, machine)[1]]


@scene
def fail(world, machine):
    return ["fail", working(world, machine)[1], "--category", "tool", "--summary", "No compiler"]


@scene
def decide_accept(world, machine):
    return ["decide", in_review(world), "accept", "--reason", "Read it"]


@scene
def decide_retry(world, machine):
    return ["decide", in_review(world), "retry", "--reason", "Add a test"]


@scene
def hold(world, machine):
    return ["hold", working(world, machine)[0]]


@scene
def resume(world, machine):
    world.ready().label(world.admin, "hold:task")
    return ["resume", 1]


@scene
def hold_the_board(world, machine):
    return ["hold"]


@scene
def resume_the_board(world, machine):
    machine.apply("hold")
    return ["resume"]


@scene
def context_add(world, machine):
    issue = world.ready()
    machine.apply("poll")
    return ["context-add", issue, "--text", "The router is in app.py."]


@scene
def start_a_revision(world, machine):
    (work := InReview(world)).ci("failure")
    return ["start", work.id, "--owner", "worker"]


@scene
def release_a_revision(world, machine):
    return ["release", machine.start(start_a_revision(world, machine)[1])]


@scene
def finish_a_revision_that_changed_nothing(world, machine):
    (work := InReview(world)).ci("failure")
    work.review("CHANGES_REQUESTED", "", NIT)
    return ["finish", machine.start(work.issue), "--evidence", "A flaky test"]


@scene
def poll_answers_on_a_pull_request_and_stalls_another(world, machine):
    world.policy("revisions = 1")
    asked, stalled = InReview(world), InReview(world)
    stalled.ci("failure"), stalled.revise(), stalled.ci("failure")
    asked.say("/task revise Rename it", on=asked.pull)
    return ["poll"]


def remarked_on(world):
    work = InReview(world, budget="$5")
    work.say("Call it probe", on=work.pull), work.review("COMMENTED", "", NIT)
    return work


@scene
def start_a_revision_for_remarks(world, machine):
    return ["start", remarked_on(world).id, "--owner", "worker"]


@scene
def finish_a_revision_for_remarks(world, machine):
    session = machine.start((work := remarked_on(world)).id)
    work.push(), work.ci("pending")
    return ["finish", session, "--evidence", "Renamed"]


@scene
def ask_a_question_in_a_revision(world, machine):
    session = machine.start(remarked_on(world).id)
    return ["fail", session, "--category", "question", "--summary", "Probe or ping?"]


@scene
def poll_adds_money_lifts_a_hold_and_says_how_to_approve(world, machine):
    world.policy(MERGE)
    (work := InReview(world, budget="$5")).ci("pending")
    work.pull.label(world.admin, "hold:task")
    work.say("/task budget +$5\n/task resume", on=work.pull), work.say("LGTM", on=work.pull)
    return ["poll"]


@scene
def poll_ends_the_revision_of_a_closed_pull_request(world, machine):
    machine.start((work := remarked_on(world)).id)
    work.pull.close(world.admin)
    return ["poll"]


@scene
def poll_merges(world, machine):
    world.policy(MERGE)
    InReview(world, scope="health.py").approved()
    return ["poll"]


@scene
def poll_tells_of_one_question_and_takes_the_answer_to_another(world, machine):
    laptop = world.machine(world.admin)
    for issue in (world.ready(), world.ready()):
        laptop.apply("fail", laptop.start(issue), "--category", "question", "--summary", "Port?")
    issue.comment(world.admin, "9090")
    return ["poll"]


@scene
def poll_accepts_a_plan_and_opens_its_sub_tasks(world, machine):
    Planned(world, budget="$6").say("/task accept")
    return ["poll"]


@scene
def decide_accept_a_plan(world, machine):
    machine.env["HIDRATADOR_TOKEN"], machine.account = world.writer.token, world.writer
    return ["decide", Planned(world, STORE).id, "accept", "--reason", "Fine"]


@scene
def poll_cancels_a_plan_and_its_sub_task(world, machine):
    (big := Planned(world, STORE)).accept()
    big.say("/task cancel")
    return ["poll"]


@scene
def poll_follows_the_merge_of_a_part(world, machine):
    pull = world.repo.open_pull(world.admin)
    in_review(world, "--pr", pull, "--remaining", "The page")
    pull.merge(world.triager)
    return ["poll"]


def picture(world):
    """All that people see, less the times and ids, which a fault shifts."""
    varying = r"\d{4}-\d\d-\d\dT[\d:]+Z|hidratador-task:\w+|\d{10}"
    return [
        (
            issue.state_reason,
            sorted(issue.labels),
            [part.number for part in issue.parts],
            issue.kind == "PullRequest" and pull_picture(issue),
            [re.sub(varying, "", text) for text in (issue.body, *texts(issue))],
        )
        for issue in world.repo.issues.values()
    ]


def pull_picture(pull):
    asked = [who.login for who in pull.requested]
    return pull.merged, asked, [run.attempt for run in pull.commit.runs]


def texts(issue):
    return [said(issue, index) for index in range(len(issue.comments))]


def dies_before(world, machine, arguments, at):
    assert machine.crash(*arguments, skip=at)


def dies_after(world, machine, arguments, at):
    assert machine.crash(*arguments, skip=at, after_commit=True)


def fails_before(world, machine, arguments, at):
    world.github.fail(any_request, 502, skip=at)
    return machine.call("--apply", *arguments)


def fails_after(world, machine, arguments, at):
    world.github.drop(any_request, skip=at, after_commit=True)
    return machine.call("--apply", *arguments)


def goes_down(world, machine, arguments, at):
    world.github.fail(any_request, 503, skip=at, times=None)
    result = machine.call("--apply", *arguments)
    assert result["exit"] == 3 or result["warnings"], result


def staged(world, name, person):
    machine = world.machine(world.writer if person else world.bot)
    arguments = SCENES[name](world, machine)
    world.later()
    world.github.reset_log()
    return machine, arguments


def faults(requests):
    """Each fault, with the request that it strikes."""
    if EVERYWHERE:
        kinds = (dies_before, dies_after, fails_before, fails_after, goes_down)
        return product(kinds, range(len(requests)))
    writes = [at for at, request in enumerate(requests) if request.is_write]
    kinds = (dies_after, fails_before, fails_after)
    return [(kinds[(len(requests) + turn) % len(kinds)], at) for turn, at in enumerate(writes)]


def cast():
    """Each scene, and whether a person's token plays it."""
    if EVERYWHERE:
        return list(product(SCENES, (False, True)))
    return [(name, index % 2 == 1) for index, name in enumerate(SCENES)]


@pytest.mark.parametrize(("name", "person"), cast())
def test_a_fault_at_any_request_ends_as_if_there_had_been_none(world, name, person):
    machine, arguments = staged(world, name, person)
    restage = world.snapshot(machine)
    undisturbed = machine.call("--apply", *arguments)
    requests, wanted = list(world.github.log), picture(world)
    assert world.github.writes and undisturbed["exit"] == (2 if "budget" in name else 0)
    world.quiet(machine)

    for turn, (fault, at) in enumerate(faults(requests)):
        where = f"{fault.__name__} request {at}, {requests[at]}"
        restage()
        if result := fault(world, machine, arguments, at):  # a passing fault is ridden out
            assert result["exit"] == undisturbed["exit"], (where, result)
            assert picture(world) == wanted, where
        world.github.clear_faults()
        fresh = world.machine(machine.account)
        healer, witness = (machine, fresh) if turn % 2 else (fresh, machine)
        assert not healer.apply("poll")["problems"], where
        if picture(world) != wanted:  # only a command that was lost may need running again
            assert arguments[0] != "poll" and not result, where
            assert healer.call("--apply", *arguments)["exit"] == undisturbed["exit"], where
        assert picture(world) == wanted, where
        with world.no_writes():
            assert witness.apply("poll")["problems"] == [], where


@pytest.mark.parametrize("fault", [fails_before, fails_after])
def test_a_fault_at_any_request_of_an_agents_revision_repeats_and_loses_nothing(tmp_path, fault):
    def staged(world):
        project, task = Project(world), world.ready()
        pull = project.deliver(task, "touch health.py")
        pull.check("failure", log="Error: got 503")
        (thread,) = pull.review(world.admin, "", "CHANGES_REQUESTED", [NIT]).threads
        world.later(61)
        result = reports(replies=[{"id": thread.comments[0].id, "text": "Done"}])
        agent = f"grep -c 'got 503' >>health.py; {result}"
        world.github.reset_log()
        return project, task, thread, ("run", task, "--", "sh", "-c", agent)

    with open_world(tmp_path / "undisturbed") as world:
        project, _, _, arguments = staged(world)
        project.me.apply(*arguments, cwd=project.clone())
        requests = list(world.github.log)
    on_the_pull = [at for at, r in enumerate(requests) if r.is_write and "/pulls/" in r.path]
    for at in range(len(requests)) if EVERYWHERE else on_the_pull:
        with open_world(tmp_path / str(at)) as world:
            project, task, thread, arguments = staged(world)
            with patch.object(project.me, "home", project.clone()):
                assert fault(world, project.me, arguments, at)["ok"], requests[at]
            assert project.read(task, "health.py") == "1", requests[at]
            assert len(thread.comments) == 2, requests[at]
            assert world.machine().task(task)["revision"] is None
