"""Workers run, checks end, and people do only what they were told. Then every task must close."""

import re
import shlex
from itertools import count

from support.standing import records, state, story

ROUNDS = 20


def notifications(page, who):
    """What GitHub sent a person from an issue or pull request. Their own doings send nothing."""

    def reaches(item):
        if item.kind == "ReviewRequestedEvent":
            return item.detail is who and item.actor is not who
        if item.kind != "IssueComment" or item.author is who:
            return False
        prose = re.sub(r"(?s)<!--.*?-->|```.*?```|`[^`]*`", "", item.body)
        return bool(re.search(rf"(?i)@{who.login}\b", prose))

    return [item for item in page.timeline if reaches(item)]


class Team:
    def __init__(self, world, issues):
        self.world, self.issues, self.runner = world, issues, world.machine()
        self.people = [world.admin, world.writer, world.triager]
        self.machines = {who.login: world.machine(who) for who in self.people}
        self.machines[world.bot.login] = self.runner
        self.acted_on, self.serial = set(), count()

    def closes_every_task(self):
        for _ in range(ROUNDS):
            self.checks_end()
            self.world.later(61)
            self.runner.apply("poll")
            board = self.runner("status")
            waiting = [task for task in board["tasks"] if task["turn"]]
            if not waiting:
                return
            for ask in (ask for ask in board["needs_you"] if ask["task_id"] is None):
                self.type(self.world.admin, ask["action"])
            acted = [task for task in waiting if self.take_turn(task)]
            if not acted:
                self.world.later(6 * 3600)
        stories = "\n".join(map(story, self.issues))
        raise AssertionError(f"these never close: {board['needs_you']}\n{waiting}\n{stories}")

    def checks_end(self):
        self.world.repo.catch_up()
        for pull in (pull for pull in self.world.repo.pulls if pull.state == "open"):
            if {job.state for job in pull.commit.jobs} <= {"pending"}:
                pull.check("success")

    def take_turn(self, seen):
        issue = self.world.repo.issues[int(seen["id"])]
        task = self.runner("task-show", issue, "--history")  # an earlier turn may have moved it
        if task["turn"] != seen["turn"]:
            return True
        if task["turn"] == "agent":
            self.finish(issue)
        elif task["turn"] == "runner" and (task["status"] == "READY" or task["revision"]):
            self.runner.start(issue)
            self.finish(issue)
        elif task["turn"] == "person":
            self.do_as_told(issue, task)
        return task["turn"] in ("agent", "runner", "person")

    def finish(self, issue):
        session = state(issue).get("session", {})
        if pull := self.pull_of(issue):
            pull.update_branch()
        if state(issue)["status"] != "IN_PROGRESS":  # it is only assigned
            issue.comment(issue.assignees[0], "/task start")
        elif "lease" in session:
            self.machines[session["account"]].apply("finish", session["id"], "--evidence", "Works")
        else:
            issue.comment(self.world.github.accounts[session["account"]], "/task finish Works")
        self.world.later()

    def do_as_told(self, issue, task):
        """The inbox and holds are told to nobody: whoever put them there looks for themselves."""
        unasked = task["status"] == "INBOX" or task["held"]
        who = self.world.admin if unasked else self.whoever_was_told(issue, task)
        steps = self.machines[who.login]("task-show", issue, "--history")["history"]["steps"]
        assert steps, task
        for step in steps[:1] if task["held"] else steps:
            if step["kind"] == "command":
                self.type(who, step["text"])
            elif step["kind"] == "comment":
                issue.comment(who, step["text"])
            else:
                self.follow(who, issue, step["text"])
            self.world.later()

    def whoever_was_told(self, issue, task):
        history, pull = records(issue), self.pull_of(issue)
        others = (r for r in history if r["state"].get("status", "INBOX") != task["status"])
        since = max((record["comment"].id for record in others), default=0)
        for who in self.people:
            told = [n for page in filter(None, (issue, pull)) for n in notifications(page, who)]
            fresh = {notice.id for notice in told if notice.id > since} - self.acted_on
            if fresh or (pull and who in pull.requested):
                self.acted_on |= fresh
                return who
        approved = state(issue).get("approval") or issue.author in self.people
        assert not approved, f"nobody was told: {task['history']['reason']}\n{story(issue)}"
        return self.world.admin  # there is nobody to tell

    def follow(self, who, issue, advice):
        pull = self.pull_of(issue)
        if advice.startswith("Ask another maintainer"):
            who = self.world.github.user(f"colleague-{next(self.serial)}")
            self.world.repo.grant(who, "write")
        if pull and re.search(r"(?i)\bapprove\b", advice):
            pull.review(who, state="APPROVED")
        else:
            assert "`/task accept`" in advice, f"nobody could follow this: {advice}"
            issue.comment(who, "/task accept")

    def type(self, who, command):
        self.machines[who.login](*shlex.split(command)[1:])

    def pull_of(self, issue):
        number = state(issue).get("pull")
        pull = number and self.world.repo.issues[int(number)]
        return pull if pull and pull.state == "open" else None
