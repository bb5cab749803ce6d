"""Brings about each refusal of the troubleshooting table, and recovers as the table says."""

import re
import shlex

import pytest

from support import ROOT
from support.world import brief

TABLE = (ROOT / "docs" / "troubleshooting.md").read_text()
ROWS = {
    re.findall("`(.+?)`", cells[1])[0]: shlex.split(re.search("`hidratador (.+?)`", cells[2])[1])
    for line in TABLE.splitlines()
    if line.startswith("| `") and (cells := line.split("|"))
}
START = ("start", 42, "--owner", "me")
ACCEPT = ("decide", 42, "accept", "--reason", "Fine")


class Scene:
    """Tasks 7 and 42. Each method causes trouble, and returns the command that is refused."""

    def __init__(self, world):
        self.world, self.me, self.session = world, world.machine(), ""
        issues = [world.repo.open_issue(world.admin, body=brief()) for _ in range(41)]
        self.other, self.task = issues[6], world.ready(by=world.outsider, scope="src", budget="10k")
        self.other.label(world.admin, "station:ready")
        world.machine().apply("poll")
        self.rescuer, self.then = self.me, None  # who recovers, and what works afterwards

    def claim(self):
        self.session = self.me.start(42)
        return ("checkpoint", self.session)

    def rewrite(self, **sections):
        self.task.edit(self.world.admin, body=brief(**sections))
        self.then = START
        return START

    def taken(self):
        self.claim()
        return START

    def reserved(self):
        self.other.edit(self.world.admin, body=brief(scope="src/api"))
        self.me.start(7)
        return self.rewrite(scope="src")

    def spent(self):
        self.me.apply("release", self.claim()[1], "--tokens", 10_000)
        self.then = START
        return START

    def decreasing(self):
        self.me.apply(*self.claim(), "--tokens", 5000)
        return ("checkpoint", self.session, "--tokens", 4000)

    def mistyped(self):
        return ("checkpoint", "42.1.nope")

    def expired(self):
        renew, self.then = self.claim(), START
        self.world.later(1000)
        return renew

    def stuck(self):
        same, self.then = (*self.claim(), "--evidence", "same"), START
        self.me.apply(*same)
        self.me.apply(*same)
        return same

    def unfinished(self):
        return ACCEPT

    def own_work(self):
        self.me.finish(42)
        self.rescuer = self.world.machine(self.world.admin)
        return ACCEPT

    def unmerged(self):
        self.pull = self.world.repo.open_pull(self.world.writer, files=["docs/a.md"])
        self.me.finish(42, "--pr", self.pull)
        return ACCEPT

    def straying(self):
        self.unmerged()
        self.then = ("gate", "--pr", self.pull)
        return self.then

    def held(self, *task):
        self.me.apply("hold", *task)
        self.then = START
        return START

    def swapped(self):
        self.task.edit(self.world.outsider, body="Something else")
        self.world.later()
        self.rescuer, self.then = self.world.machine(self.world.admin), START
        return START

    def cycle(self):
        self.other.edit(self.world.admin, body=brief(depends_on="#42"))
        self.rewrite(depends_on="#7")
        self.then = ("start", 7, "--owner", "me")
        return START

    def long(self):
        self.rewrite(acceptance="It answers 200. " * 1000)
        return ("pack", 42)

    def republished(self):
        self.me.apply("publish", "--issue", 42, "--key", "notes", "--body", "Old text")
        self.then = ("publish", "--issue", 42, "--key", "notes", "--body", "New text")
        return self.then

    def misconfigured(self, policy):
        self.world.policy(policy)
        self.mend = lambda: self.world.policy("")
        return ("poll",)

    def tokenless(self):
        token = self.me.env.pop("HIDRATADOR_TOKEN")
        self.mend = lambda: self.me.env.update(HIDRATADOR_TOKEN=token)
        return ("poll",)

    def limited(self):
        self.me("poll")
        self.world.github.exhaust(self.world.bot)
        return ("poll",)

    def foreign(self):
        self.me.db.parent.mkdir()
        self.me.db.write_text("Somebody's notes")
        return ("status",)

    def mend(self):
        """What the table leaves to be done by hand."""


TROUBLE = {
    "task is IN_PROGRESS; expected READY or INBOX": Scene.taken,
    "resource scope reserved by": Scene.reserved,
    "task token budget exhausted across attempts": Scene.spent,
    "cumulative token count cannot decrease": Scene.decreasing,
    "unknown session": Scene.mistyped,
    "session is inactive or expired": Scene.expired,
    "no progress": Scene.stuck,
    "cannot accept a READY task": Scene.unfinished,
    "without self_accept": Scene.own_work,
    "is what accepts this task": Scene.unmerged,
    "is on hold": lambda scene: scene.held(42),
    "the board is on hold": Scene.held,
    "needs a person's approval": Scene.swapped,
    "waiting for dependencies": lambda scene: scene.rewrite(depends_on="#7"),
    "dependency cycle": Scene.cycle,
    "5o,ooo": lambda scene: scene.rewrite(budget="5o,ooo"),
    "budget cannot fit mandatory objective": Scene.long,
    "files outside the scope of": Scene.straying,
    "holds another body": Scene.republished,
    "trusted_bots": lambda scene: scene.misconfigured("trusted_bots = []"),
    "unknown key": lambda scene: scene.misconfigured("leese = 60"),
    "no GitHub token": Scene.tokenless,
    "rate limit is reached until": Scene.limited,
    "is not a Hidratador ledger": Scene.foreign,
}


@pytest.mark.parametrize("words", ROWS)
def test_the_table_leads_out_of_each_refusal(world, words):
    scene = Scene(world)
    assert scene.me.refused(*TROUBLE[words](scene), words=words)["hint"]
    scene.mend()
    scene.rescuer.apply(*(word.replace("$SESSION", scene.session) for word in ROWS[words]))
    if scene.then:
        scene.me.apply(*scene.then)
