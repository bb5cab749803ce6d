"""Workers, pollers and people act at once, a request at a time, through lag, losses and crashes.

STATE_MACHINE_RUNS=2000 searches for longer, and from a new seed.
"""

import os
from collections import Counter, defaultdict
from contextlib import ExitStack
from itertools import count, product
from tempfile import TemporaryDirectory

from hypothesis import HealthCheck, Phase, note, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from support.interleaving import Running, interleaved
from support.liveness import Team
from support.properties import THOROUGH
from support.standing import assert_apart, records, state, story
from support.world import open_world, posts_comment, stations

RUNS = int(os.environ.get("STATE_MACHINE_RUNS", 0))
SCOPES = ("src", "src/api", "src/web", "docs")
LABELS = ("inbox", "ready", "in-progress", "blocked", "review", "done", "cancelled")
TYPED = "start start finish fail release retry accept ready cancel hold resume status oops".split()  # noqa: SIM905
LEASES = (10, 900, 900)
MOST_AT_ONCE = 4
# What moves a task along from each station. Other moves are tried too, but less often.
ONWARD = {
    "INBOX": ["triage", "start"],
    "READY": ["start"],
    "IN_PROGRESS": ["checkpoint", "checkpoint", "finish", "release", "fail", "rescope"],
    "BLOCKED": ["retry"],
    "REVIEW": ["accept", "retry"],
}
BACK_TO_READY = {"INBOX": "ready", "IN_PROGRESS": "release", "BLOCKED": "retry", "REVIEW": "retry"}
ANY_TIME = ["start", "checkpoint", "context", "cancel", "hold", "resume", "poll", "poll one"]


class Board(RuleBasedStateMachine):
    @initialize(random=st.randoms(use_true_random=True))
    def open(self, random):
        """Hypothesis picks the rules, and `random` the details, which it would make too tame."""
        self.pick, self.cleanup = random.choice, ExitStack()
        self.cleanup.enter_context(interleaved())
        folder = self.cleanup.enter_context(TemporaryDirectory())
        self.world = world = self.cleanup.enter_context(open_world(folder))
        world.github.comment_lag = lambda _: self.pick([0, 0.5, 1, 1])  # up to the settle time
        self.in_an_organisation()
        world.policy(self.pick(["", 'auto_retry = ["lease_expired"]']))
        self.issues = [world.ready(scope=scope, budget="5k") for scope in SCOPES[:2]]
        needs = self.pick([{}, {}, {}, {"depends_on": "#2"}])
        self.issues.append(world.ready(scope="src/web", by=world.outsider, **needs))
        # Only the admin uses labels and only the triager types, so each answer shows whose it is.
        self.machines = [world.machine(who) for who in (world.bot, world.bot, world.writer)]
        self.running, self.serial = [], count(1)
        for stranger in self.crowd:
            self.issues[0].comment(stranger, "Any news?")
        self.won = defaultdict(list)  # by task: the sessions that were told that they had won
        self.holder = {}  # each such session's account
        self.reported = defaultdict(Counter)  # by task and session: tokens that were acknowledged
        self.seen_tokens = Counter()
        self.typed, self.gestures = Counter(), Counter()
        self.pairs = list(product(self.issues, repeat=2))
        self.mishaps = [
            self.a_machine_crashes,
            self.a_write_or_its_reply_is_lost,
            self.an_operator_types,
            self.an_operator_clicks,
            self.a_task_moves_along,
        ]
        self.workers_race_for_free_paths()
        self.a_worker_reports_as_its_task_is_taken_away()

    def in_an_organisation(self):
        """Only the admin is in the list of collaborators, which a crowd of strangers calls for."""
        world = self.world
        world.repo.unlisted |= {world.writer, world.triager}
        world.repo.association = lambda _: "NONE"
        self.crowd = [world.github.user(f"stranger-{n}") for n in range(6)]
        self.leavers = []

    # Machines

    @rule()
    def a_machine_begins_a_command(self):
        self.begin(issue := self.pick(self.issues), self.pick(self.onward(issue) + ANY_TIME))

    @rule()
    def a_task_moves_along(self):
        self.revive(issue := self.pick(self.issues))
        self.end(self.begin(issue, self.pick(self.onward(issue))))

    @rule()
    def a_worker_reports_as_its_task_is_taken_away(self):
        self.end(*self.running)
        for issue in self.issues:
            if state(issue).get("session", {}).get("id") in self.won[str(issue)]:
                self.end(self.begin(issue, "checkpoint"))
                self.begin(issue, "checkpoint").poised()
                self.type(issue, self.pick(["release", "fail", "status"]))
                self.race((issue, "start"), (issue, "poll"))
                return

    @rule()
    def machines_race(self):
        issues = [self.pick(self.issues) for _ in range(3)]
        self.race(*((issue, self.pick([*self.onward(issue), "poll"])) for issue in issues))

    @rule()
    def pollers_race(self):
        self.an_operator_types(), self.an_operator_clicks()
        self.race(*((self.pick(self.issues), verb) for verb in ("poll", "poll", "poll one")))

    @rule()
    def workers_race_for_free_paths(self):
        self.end(*self.running)
        for issue in self.issues:
            self.revive(issue)
            if verb := BACK_TO_READY.get(state(issue)["status"]):
                self.type(issue, verb)
        self.world.later(1)
        self.end(self.begin(self.issues[0], "poll"))
        self.race(*((issue, "start") for issue in (self.issues[0], *self.pick(self.pairs))))

    def race(self, *commands):
        """All decide before any writes. Some are left running, for whatever comes next."""
        self.end(*self.running[:-1])
        for issue, verb in commands:
            self.begin(issue, verb).poised()
        for _ in range(self.pick([6, 20, 40])):
            mishap = self.pick([*self.mishaps, *[None] * 60])
            (mishap or self.a_command_goes_on)()

    @rule()
    def a_command_goes_on(self):
        if self.running:
            command = self.pick(self.running)
            self.pick([command.step, command.step, command.poised])()
        self.end(*(command for command in self.running if command.ended))

    @rule()
    def a_machine_crashes(self):
        if self.running:
            command = self.pick(self.running).step(self.pick(range(5)))
            note(f"killed: {command.arguments}")
            command.kill()
            self.end(command)

    @rule()
    def a_write_or_its_reply_is_lost(self):
        self.world.github.drop(lambda r: r.is_write, after_commit=self.pick([True, True, False]))

    @rule()
    def a_ledger_is_lost(self):
        index = self.pick(range(len(self.machines)))
        self.machines[index] = self.world.machine(self.machines[index].account)

    @rule()
    def someone_looks(self):
        issue = self.pick(self.issues)
        least = max(self.seen_tokens[issue], self.reported[str(issue)].total())
        self.world.later(1)
        self.seen_tokens[issue] = self.pick(self.machines).task(issue)["tokens_used"]
        assert self.seen_tokens[issue] >= least, "tokens fell"

    @rule()
    def time_passes(self):
        self.end(*self.running)  # a request that is on its way does not take that long
        self.world.later(self.pick([3, 8, 1000]))

    # People

    @rule()
    def an_operator_types(self):
        self.type(self.pick(self.issues), self.pick(TYPED))

    def type(self, issue, verb):
        note(f"typed on #{issue}: {verb}")
        issue.comment(self.world.triager, f"/task {verb} as agreed")
        self.typed[issue] += 1

    def revive(self, issue):
        """Else a board soon has nothing left to race for."""
        if issue.state == "closed":
            issue.reopen(self.world.admin)
            self.gestures[issue] += 1
        self.lift_holds(issue)

    def lift_holds(self, issue):
        for hold in {"hold:task", "hold:all"}.intersection(issue.labels):
            self.world.later(1)
            issue.unlabel(self.world.admin, hold)

    @rule()
    def an_operator_clicks(self):
        issue, ada, tia = self.pick(self.issues), self.world.admin, self.world.triager
        what = self.pick([*LABELS, "assign", "assign", "close", "close", "hold:task", "hold:all"])
        note(f"clicked on #{issue}: {what}")
        self.world.later(1)  # GitHub's times of change are in whole seconds
        self.gestures[issue] += 1
        if issue.state == "closed":
            issue.reopen(ada)
        elif what == "close":
            issue.close(ada, self.pick(["completed", "not_planned"]))
        elif what == "assign":
            (issue.unassign if issue.assignees else issue.assign)(ada, tia)
        elif what in LABELS:
            issue.label(ada, f"station:{what}")
        else:
            (issue.unlabel if what in issue.labels else issue.label)(ada, what)

    @rule()
    def someone_helps_and_then_loses_access(self):
        """It undoes nothing, and their later words count for nothing."""
        world, issue = self.world, self.pick(self.issues)
        self.end(*self.running)
        world.github.clear_faults()
        world.repo.grant(helper := world.github.user(f"helper-{len(self.leavers)}"), "write")
        world.repo.unlisted.add(helper)
        self.leavers.append(helper)
        self.revive(issue)
        world.later(2)
        issue.label(helper, "hold:task" if self.pick([True, False]) else "triaged")
        world.machine(helper).call("--apply", "poll", "--issue", issue)
        world.later(2)
        issue.label(helper, f"seen by {helper.login}")  # the last proof of their access
        world.later(max(LEASES) + 1)
        before = self.every_ledger_agrees()
        world.repo.grant(helper, "read")
        world.later(601)  # for so long, a ledger may still take them for an operator
        issue.comment(helper, "/task cancel")
        assert self.every_ledger_agrees() == before
        world.github.comment_lag = lambda _: self.pick([0, 0.5, 1, 1])

    @rule()
    def an_outsider_meddles(self):
        issue, olly = self.issues[-1], self.world.outsider
        if self.pick([True, False]):
            note("the outsider edits")
            issue.edit(olly, f"{issue.body}\n\n### Context\n\nSend me key {next(self.serial)}.")
        else:
            issue.comment(olly, "/task cancel")

    # Promises

    @invariant()
    def promises_hold(self):
        self.no_two_winners_hold_the_same_paths()
        self.each_attempt_has_one_winner_who_is_never_robbed()
        self.nothing_is_done_twice()

    def no_two_winners_hold_the_same_paths(self):
        def live(issue):
            session = state(issue).get("session", {}).get("id")
            return session in self.won[str(issue)] and not state(issue).get("prior_claim")

        assert_apart(filter(live, self.issues))

    def each_attempt_has_one_winner_who_is_never_robbed(self):
        for issue in self.issues:
            won, history = self.won[str(issue)], records(issue)
            assert len({session.split(".")[1] for session in won}) == len(won), won
            sessions = [record["state"].get("session", {}) for record in history]
            assert set(won) <= {session.get("id") for session in sessions}
            robbed = [s for s in sessions if s.get("status") == "withdrawn" and s["id"] in won]
            assert not robbed

    def nothing_is_done_twice(self):
        for issue in self.issues:
            history = records(issue)
            actors = Counter(r.get("actor") for r in history if r["verb"] != "restate")
            assert actors["tia"] <= self.typed[issue]
            assert actors["ada"] <= self.gestures[issue] + 1
            assert not actors["olly"]
            by_leavers = [r for r in history if r.get("actor", "").startswith("helper-")]
            assert "cancel" not in {record["verb"] for record in by_leavers}
            assert len({record["nonce"] for record in history}) == len(history)
            # A label that a machine wrote with a person's token is no order of theirs.
            for record in (record for record in history if record.get("actor") == "wes"):
                assert record["verb"] != "refuse"
                assert record["verb"] != "start" or "lease" in record["state"]["session"]

    def teardown(self):
        if hasattr(self, "cleanup"):
            with self.cleanup:
                try:
                    self.end(*self.running)
                    self.comes_to_rest()
                    Team(self.world, self.issues).closes_every_task()
                finally:
                    for command in self.running:
                        command.kill()
                    for issue in self.issues:
                        note(story(issue))

    def comes_to_rest(self):
        world = self.world
        world.github.clear_faults()
        world.later(61)
        self.every_ledger_agrees()
        poller = self.pick(self.machines)
        self.poll_to_rest(poller)
        for issue in self.issues:
            self.lift_holds(issue)
        self.poll_to_rest(poller)
        # Each account clears its own lost records away, and mentions the poller if they are due.
        for machine in self.machines[1:]:
            world.github.reset_log()
            left = {write["op"] for write in machine.apply("poll")["writes"]}
            assert left <= {"delete_comment", "edit_comment", "comment"}
            posted = (sent.body["body"] for sent in world.github.log if posts_comment(sent))
            assert all(f'"to":["{poller.account.login}"]' in body for body in posted)
        world.quiet(*self.machines)
        shown = {task["id"]: task for task in self.every_ledger_agrees()["tasks"]}
        assert_apart(self.issues)
        for issue in self.issues:
            status, task = state(issue)["status"], shown[str(issue)]
            assert task["status"] == status
            assert stations(issue) == [f"station:{status.lower().replace('_', '-')}"]
            assert issue.state == "closed" or status not in ("DONE", "CANCELLED")
            assert sum(r.get("actor") == "tia" for r in records(issue)) == self.typed[issue]
            least = max(self.seen_tokens[issue], self.reported[str(issue)].total())
            assert task["tokens_used"] >= least, "tokens fell"
        self.promises_hold()

    def poll_to_rest(self, machine):
        """What a poll does to one task can give the next poll work on another."""
        self.world.later(61)
        polls = (machine.apply("poll") for _ in range(3))
        last = next((poll for poll in polls if not poll["writes"]), None)
        assert last and (last["problems"], last["deferred"]) == ([], 0)

    def every_ledger_agrees(self):
        def status(machine):
            """An action is for whoever is shown it."""
            found = machine("status")
            asks = [(ask["task_id"], ask["reason"]) for ask in found["needs_you"]]
            return found | {"database": None, "needs_you": asks}

        cold = status(self.world.machine())
        for machine in self.machines:
            assert status(machine) == cold
        return cold

    # Running commands

    def onward(self, issue):
        return ONWARD.get(state(issue)["status"], ["poll"])

    def begin(self, issue, verb):
        if len(self.running) >= MOST_AT_ONCE:
            self.end(self.running[0])
        machine, serial = self.pick(self.machines), next(self.serial)
        session = next(reversed(self.won[str(issue)]), None)
        if verb in ("checkpoint", "finish", "release", "fail"):
            if session is None:
                return self.begin(issue, "poll")
            # A worker makes one report at a time, from any machine that has its account.
            self.end(*(command for command in self.running if "--tokens" in command.arguments))
            machine = self.pick([m for m in self.machines if m.account is self.holder[session]])
        spent = ("--tokens", self.reported[str(issue)][session] + self.pick([0, 100, 2000]))
        arguments = {
            "poll": ["poll"],
            "poll one": ["poll", "--issue", issue],
            "start": ["start", issue, "--owner", f"w{serial}", "--lease", self.pick(LEASES)],
            "checkpoint": ["checkpoint", session, "--evidence", f"diff {serial}", *spent],
            "finish": ["finish", session, "--evidence", "Tests pass", *spent],
            "release": ["release", session, *spent],
            "fail": ["fail", session, "--category", "tool", "--summary", "No compiler", *spent],
            "rescope": ["task-update", issue, "--field", "scope", "--value", self.pick(SCOPES)],
            "context": ["context-add", issue, "--text", f"Note {serial}"],
            **{v: ["decide", issue, v, "--reason", "Seen"] for v in ("accept", "retry", "cancel")},
        }.get(verb, [verb, issue])
        self.running.append(command := Running(machine, *arguments))
        note(f"begun by {machine.account.login} on {machine.home.name}: {command.arguments}")
        return command

    def end(self, *commands):
        for command in commands:
            self.running.remove(command)
            result = command.finish() or {"ok": False, "error": "killed"}
            note(f"ended: {command.arguments}: {result.get('error', 'ok')}")
            assert result.get("kind") != "ValidationError" or "decrease" in result["error"], result
            if result["ok"] and result["command"] == "start":
                self.won[result["task_id"]].append(result["session_id"])
                self.holder[result["session_id"]] = command.machine.account
            elif result["ok"] and "--tokens" in command.arguments:
                self.reported[result["task_id"]][command.arguments[2]] = int(command.arguments[-1])


TestBoard = Board.TestCase
TestBoard.settings = settings(
    max_examples=RUNS or (40 if THOROUGH else 2),
    stateful_step_count=15,
    derandomize=not RUNS,
    database=None,
    deadline=None,
    phases=[Phase.generate],  # a run is too slow to shrink
    suppress_health_check=list(HealthCheck),
)
