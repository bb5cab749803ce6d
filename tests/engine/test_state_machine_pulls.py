"""Workers, pollers, CI and reviewers act at once on pull requests, through losses and crashes.

STATE_MACHINE_RUNS=2000 searches for longer, and from a new seed.
"""

import os
import re
from collections import Counter
from contextlib import ExitStack
from itertools import count
from tempfile import TemporaryDirectory

from hypothesis import HealthCheck, Phase, note, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

from support.interleaving import Running, interleaved
from support.liveness import Team
from support.properties import THOROUGH
from support.reviewing import MERGE, InReview
from support.standing import records, state, story
from support.world import REPO, open_world

RUNS = int(os.environ.get("STATE_MACHINE_RUNS", 0))
REVISIONS = 2


class Pulls(RuleBasedStateMachine):
    @initialize(random=st.randoms(use_true_random=True))
    def open(self, random):
        self.pick, self.cleanup = random.choice, ExitStack()
        self.cleanup.enter_context(interleaved())
        folder = self.cleanup.enter_context(TemporaryDirectory())
        self.world = world = self.cleanup.enter_context(open_world(folder))
        world.policy(f'{MERGE}revisions = {REVISIONS}\nreview_bots = ["lint"]')
        world.repo.head_of("main").check("tests", "success")
        self.works = [InReview(world, world.writer) for _ in range(2)]
        world.github.comment_lag = lambda _: self.pick([0, 0.5, 1])
        self.machines = [world.machine(who) for who in (world.bot, world.bot, world.writer)]
        self.running, self.serial = [], count(1)
        self.sessions = {}  # those that won and have not reported: their machine and their task
        self.given = {}  # by session: the remarks that its packet had as new
        self.remarks = {work: [] for work in self.works}
        self.approved = set()  # the heads that the admin has
        self.stopped = set()  # the works on which a person has written since the admin approved
        self.colleague = world.github.user("cal")  # who never approves, which would take words back
        world.repo.grant(self.colleague, "triage")

    # People and CI

    @rule()
    def ci_reports(self):
        self.pick(self.works).pull.check(self.pick(["success", "success", "failure", "pending"]))

    @rule()
    def someone_remarks(self):
        work, text = self.pick(self.works), f"Remark {next(self.serial)}."
        who = self.pick([self.colleague, self.colleague, self.world.github.app("lint")])
        if work.pull.merged:
            return
        self.world.later(1)  # a merge that is on its way has been decided already
        place = self.pick(["line", "comment", "review"]) if who is self.colleague else "line"
        if place == "line":
            work.pull.review(who, comments=[("health.py", text)])
        else:
            getattr(work.pull, place)(who, text)
        self.remarks[work].append((text, not self.running))
        if who is self.colleague:
            self.note_writing(work)

    @rule()
    def someone_says_something_else(self):
        work, text = self.pick(self.works), self.pick(["@wes, wait", "/task status", "LGTM"])
        if not work.pull.merged:
            self.world.later(1)
            work.pull.comment(self.colleague, text)
            if "wait" in text:
                self.note_writing(work)
        self.begin("poll").poised()

    @rule()
    def someone_takes_an_approval_back(self):
        self.end(*self.running)
        if not (work := self.pick(self.works)).pull.merged:
            self.world.later(1)
            work.pull.review(self.world.admin, state="APPROVED"), work.pull.check("success")
            self.approved.add(work.pull.commit.sha)
            work.pull.comment(self.colleague, "@ada, wait")
            self.note_writing(work)
            self.end(self.begin("poll"))

    def note_writing(self, work):
        if not self.running:
            self.world.later(1)  # until GitHub shows it
            self.stopped.add(work)

    @rule()
    def someone_approves(self):
        world, work = self.world, self.pick(self.works)
        who = self.pick([world.admin, world.admin, world.writer, world.triager, world.outsider])
        work.pull.check("success")
        if self.pick([True, False]):
            work.pull.review(who, state="APPROVED")
        else:
            self.pick([work.pull, work.issue]).comment(who, "/task accept")
        if who is world.admin:
            self.approved.add(work.pull.commit.sha)
            self.stopped.discard(work)
        if self.pick([True, False]):
            self.world.repo.push(work.pull.head)
            work.pull.check("success")
        self.begin("poll").poised()
        self.commands_go_on()

    @rule()
    def someone_pushes(self):
        work = self.pick(self.works)
        self.world.later(1)
        self.world.repo.push(work.pull.head)
        work.pull.check(self.pick(["success", "failure"]))

    @rule()
    def time_passes(self):
        self.end(*self.running)
        self.world.later(self.pick([3, 61, 61]))

    # Machines

    @rule()
    def workers_race_for_a_revision(self):
        self.end(*self.running)
        self.world.later(self.pick([0, 61]))
        work = self.pick(self.works)
        for _ in range(2):
            self.begin("start", work.id, "--owner", "w", "--lease", 9000).poised()
        self.commands_go_on()

    @rule()
    def a_worker_reports(self):
        self.end(*(command for command in self.running if "start" in command.arguments))
        for session, (machine, work) in list(self.sessions.items()):
            del self.sessions[session]
            self.read_packet(session, work)
            if self.pick([True, True, False]):
                self.world.repo.push(work.pull.head)
            report = self.pick(
                [("finish", session, "--evidence", "Fixed")] * 3 + [("release", session)]
            )
            self.begin(*report, machine=machine).poised()

    @rule()
    def commands_go_on(self):
        others = [self.someone_pushes, self.someone_remarks, self.ci_reports, self.a_fault_strikes]
        for _ in range(self.pick([5, 15, 30])):
            if happening := self.pick(others + [None] * 40):
                happening()
            elif self.running:
                self.pick(self.running).step()
            self.end(*(command for command in self.running if command.ended))

    @rule()
    def a_fault_strikes(self):
        self.world.github.drop(lambda r: r.is_write, after_commit=self.pick([True, False]))
        if self.running and self.pick([True, False]):
            (command := self.pick(self.running)).kill()
            self.end(command)

    # Promises

    @invariant()
    def no_head_is_merged_that_a_person_has_not_approved(self):
        assert all(w.pull.commit.sha in self.approved for w in self.works if w.pull.merged)

    @invariant()
    def nothing_is_merged_over_a_persons_last_word(self):
        assert not any(work.pull.merged for work in self.stopped)

    def each_command_and_revision_is_answered_once(self, work):
        """Unless GitHub lost one answer three times, after which the work goes on without it."""
        marker = r"<!-- hidratador-answer:((?:command|revision)\S+) -->"
        keys = [key for comment in work.pull.comments for key in re.findall(marker, comment.body)]
        sent = (str(request.body) for request in self.world.github.writes)
        tries = Counter(key for body in sent for key in re.findall(marker, body))
        given_up = sum(tried >= 3 for key, tried in tries.items() if key not in keys)
        typed = [c for c in work.pull.comments if c.body.startswith("/task")]
        finished = (r["state"]["session"] for r in records(work.issue) if r["verb"] == "finish")
        owed = {
            "command": sum(comment.author is not self.world.outsider for comment in typed),
            "revision": sum(bool(self.given.get(session["id"])) for session in finished),
        }
        assert len(keys) == len(set(keys))
        for kind, least in owed.items():
            assert sum(key.startswith(kind) for key in keys) + given_up >= least, (kind, keys)

    @invariant()
    def no_remark_is_answered_twice(self):
        assert max(self.answered().values(), default=1) == 1

    def answered(self):
        finished = (r for w in self.works for r in records(w.issue) if r["verb"] == "finish")
        sessions = (record["state"]["session"]["id"] for record in finished)
        return Counter(text for session in sessions for text in self.given.get(session, ()))

    def teardown(self):
        if hasattr(self, "cleanup"):
            with self.cleanup:
                try:
                    self.end(*self.running)
                    go_back = self.world.github.snapshot()
                    self.with_nobody_there_launches_end_and_no_remark_is_lost()
                    go_back()
                    self.with_everybody_there_every_task_closes()
                finally:
                    for command in self.running:
                        command.kill()
                    for work in self.works:
                        note(story(work.issue))

    def with_nobody_there_launches_end_and_no_remark_is_lost(self):
        world = self.world
        world.github.clear_faults()
        world.later(2)
        for work in self.works:  # what killed workers left
            if state(work.issue)["status"] == "IN_PROGRESS":
                session = state(work.issue)["session"]
                world.machine(world.github.accounts[session["account"]]).apply(
                    "release", session["id"]
                )
        launches = Counter()
        while True:
            for work in self.works:
                work.pull.check("failure")  # and no agent ever fixes it
            world.later(301)
            bot = world.machine()  # no feed would tell a warm one of a green head that turned red
            if not (claim := bot.call("--apply", "start", "--next", "--owner", "w"))["ok"]:
                break
            work = next(work for work in self.works if work.id == claim["task_id"])
            self.read_packet(claim["session_id"], work)
            launches[work] += 1
            assert launches[work] <= REVISIONS
            if self.pick([True, False]):
                world.repo.push(work.pull.head)
            bot.apply("finish", claim["session_id"], "--evidence", "Fixed")
        for machine in (bot, *self.machines):  # each account clears away its own copies
            machine.apply("poll")
        self.no_head_is_merged_that_a_person_has_not_approved()
        self.no_remark_is_answered_twice()
        for work, remarks in self.remarks.items():
            status = state(work.issue)["status"]
            assert status == ("DONE" if work.pull.merged else "BLOCKED")
            if status == "BLOCKED":
                self.each_command_and_revision_is_answered_once(work)
            # A blocked task has called a person, and its next packet has what is left.
            waiting = world.machine()("pack", work.id)["text"] if status == "BLOCKED" else ""
            for text, before_any_merge in remarks:
                excused = status == "DONE" and not before_any_merge
                assert self.answered()[text] or text in waiting or excused, text

    def with_everybody_there_every_task_closes(self):
        world = self.world
        world.repo = world.github.repos[REPO]
        Team(world, [world.repo.issues[int(work.id)] for work in self.works]).closes_every_task()

    # Running commands

    def read_packet(self, session, work):
        self.world.later(1)
        packet = self.world.machine()("pack", work.id)["text"]
        pieces = re.split(r"\*\*(?:Thread|Review)\*\*", packet)[1:]
        new = "".join(piece for piece in pieces if "dealt with before" not in piece)
        self.given[session] = re.findall(r"Remark \d+\.", new)

    def begin(self, *arguments, machine=None):
        self.end(*self.running[:-3])
        self.running.append(command := Running(machine or self.pick(self.machines), *arguments))
        note(f"begun on {command.machine.home.name}: {command.arguments}")
        return command

    def end(self, *commands):
        for command in commands:
            self.running.remove(command)
            result = command.finish() or {"ok": False, "error": "killed"}
            note(f"ended: {command.arguments}: {result.get('error', 'ok')}")
            if result["ok"] and result["command"] == "start":
                work = next(work for work in self.works if work.id == result["task_id"])
                assert work not in (held for _, held in self.sessions.values())
                self.sessions[result["session_id"]] = command.machine, work


def test_pulls():
    search = settings(
        max_examples=RUNS or (40 if THOROUGH else 5),
        stateful_step_count=20,
        derandomize=not RUNS,
        database=None,
        deadline=None,
        phases=[Phase.generate],  # a run is too slow to shrink
        suppress_health_check=list(HealthCheck),
        report_multiple_bugs=False,
    )
    run_state_machine_as_test(Pulls, settings=search)
