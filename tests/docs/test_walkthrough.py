"""Does all that docs/walkthrough.md tells of, and compares what it quotes with what appears.

UPDATE_WALKTHROUGH=1 writes what appeared into the page.
"""

import json
import os
import re

from hidratador.core.policy import POLICY_PATH
from support import ROOT
from support.project import Project, executable
from support.terminal import screen
from support.world import said, stations

PAGE = ROOT / "docs" / "walkthrough.md"
QUOTED = r"(?ms)^```console\n.*?^```\n|(?:^>[^\n]*\n)+"
ISSUE = "The load balancer needs something to probe.\n\nScope: src\nBudget: $5"


def claude(world, script, summary, cost, **more):
    """A script stands in for Claude Code, and prints its last event."""
    result = {"outcome": "done", "summary": summary, "evidence": "make test: 12 passed"} | more
    event = {"type": "result", "subtype": "success", "structured_output": result}
    event |= {"total_cost_usd": cost, "usage": {"input_tokens": round(cost * 50_000)}}
    executable(world.stubs / "claude", f"{script}; cat <<'END'\n{json.dumps(event)}\nEND")


def story(world):
    world.repo.roles = {world.admin: "admin", world.bot: "write"}
    project = Project(world, {"Makefile": "test:\n\t@true\n"})
    world.repo.files.pop(POLICY_PATH)
    executable(world.stubs / "make", "echo 12 passed")
    me, bot = world.machine(world.admin), world.machine()
    clone = project.clone(me)

    def typed(line, *unshown):
        shown = screen(me, *line.split(), *unshown, cwd=clone)
        world.repo.catch_up()
        world.later()
        return f"```console\n$ hidratador {line}\n{shown}\n```\n"

    def quoted(text):
        return "".join(f"> {line}".rstrip() + "\n" for line in text.splitlines())

    yield typed("setup install --apply", "--action", "acme/hidratador@" + "a" * 40)
    world.policy((clone / POLICY_PATH).read_text())
    assert me.apply("doctor", "--trial", cwd=clone)["ok"]

    issue = world.ready(ISSUE, "Add GET /healthz")
    bot.apply("poll", "--no-merge")
    yield quoted(said(issue))

    claude(world, "mkdir src; echo ok >src/health.py", "Added the route and its test.", 0.84)
    yield typed("run --next --loop --agent claude --apply")
    pull = project.pull(issue)
    yield quoted(re.sub(r"<!--.*?-->", "", pull.body).strip())

    pull.check("failure", "lint", log="src/health.py:1:1: D100 missing docstring")
    remark = pull.review(world.admin, "", "COMMENTED", [("src/health.py", "Say the version", 1)])
    world.later(61)
    replies = [{"id": pull.threads[0].comments[0].id, "text": "It now does."}]
    claude(
        world,
        "echo v1 >>src/health.py",
        "Added a docstring and the version.",
        0.31,
        replies=replies,
    )
    yield typed("run --next --loop --agent claude --apply")
    assert remark and "It now does." in pull.threads[0].comments[-1].body

    pull.check("success", "lint")
    issue.comment(world.admin, "/task accept")
    world.later()
    me.apply("poll")
    yield quoted(said(issue))
    assert stations(issue) == ["station:done"] and pull.merged
    yield typed(f"task-show {issue}")


def steady(text):
    """Without the commits' names and the clock's readings, which differ each time."""
    return re.sub(r"\b[0-9a-f]{7,40}\b|\b0:[0-9]{2}\b", "", text)


def test_the_walkthrough_shows_what_really_appears(world):
    appeared = list(story(world))
    if os.environ.get("UPDATE_WALKTHROUGH"):
        each = iter(appeared)
        PAGE.write_text(re.sub(QUOTED, lambda _: next(each), PAGE.read_text()))
    assert list(map(steady, re.findall(QUOTED, PAGE.read_text()))) == list(map(steady, appeared))
