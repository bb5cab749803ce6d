"""Follows the README and the walk-through to a merge, and checks what they quote on the way.

UPDATE_WALKTHROUGH=1 writes what appeared into the pages.
"""

import json
import os
import re
import shlex

from hidratador.core.policy import POLICY_PATH
from support import ROOT
from support.project import Project, executable
from support.shell import git
from support.terminal import screen
from support.world import said, stations

README, WALKTHROUGH = ROOT / "README.md", ROOT / "docs" / "walkthrough.md"
QUOTED = r"(?ms)^```console\n.*?^```\n|(?:^>[^\n]*\n)+"
ISSUE = "The load balancer needs something to probe.\n\nScope: src\nBudget: $5"
RUN = "run --next --loop --agent claude --apply"
LIMIT_TEST = '[ "$(cat src/limit)" = 5 ] || { echo "the limit should be 5"; exit 1; }\n'


class Newcomer:
    """Ada, in a clone of a repository that only she maintains, and that has no Hidratador yet."""

    def __init__(self, world):
        self.world = world
        world.repo.roles = {world.admin: "admin", world.bot: "write"}
        files = {"Makefile": "test:\n\t@sh tests/limit.sh\n", "tests/limit.sh": LIMIT_TEST}
        self.project = Project(world, files | {"src/limit": "5\n"})
        world.repo.files.pop(POLICY_PATH)
        executable(world.stubs / "make", "sh tests/limit.sh")
        self.me = world.machine(world.admin)
        self.clone = self.project.clone(self.me)

    def types(self, line):
        """What a command line leaves on her screen."""
        words = shlex.split(line, comments=True)
        if words[0] == "setup":  # a test has no published commit to default to
            words += ["--action", "acme/hidratador@" + "a" * 40]
        shown = screen(self.me, *words, cwd=self.clone)
        assert not re.search(r"(?m)^(✗|Hint:|fail )", shown), shown
        self.world.repo.catch_up()
        self.world.later()
        return f"```console\n$ hidratador {line}\n{shown}\n```\n"

    def follows(self, block):
        for line in re.split(r"\n| && ", block.strip()):
            program, _, rest = line.partition(" ")
            if program == "hidratador":
                self.types(rest)
                continue
            assert program == "git", line
            git(self.clone, *shlex.split(rest))
            if rest == "push":
                self.world.repo.push("main")
                self.world.policy(git(self.project.remote, "show", f"main:{POLICY_PATH}"))

    def has_claude(self, script, summary, cost):
        """A script stands in for Claude Code, and prints its last event."""
        result = {"outcome": "done", "summary": summary, "evidence": "make test passes"}
        event = {"type": "result", "subtype": "success", "structured_output": result}
        event |= {"total_cost_usd": cost, "usage": {"input_tokens": round(cost * 50_000)}}
        executable(self.world.stubs / "claude", f"{script}; cat <<'END'\n{json.dumps(event)}\nEND")

    def accepts(self, pull):
        pull.comment(self.world.admin, "/task accept")
        self.world.later()


def quoted(text):
    """As GitHub shows it: without comments, folded details or the addresses of links."""
    shown = re.sub(r"(?s)<!--.*?-->| *<details>.*?</details>\n+(?=-)", "", text).strip()
    shown = re.sub(r"\[(.*?)\]\(.*?\)", r"\1", re.sub(r"\n+---", "\n\n---", shown))
    return "".join(f"> {line}".rstrip() + "\n" for line in shown.splitlines())


def readme_story(world):
    ada = Newcomer(world)
    _, set_up, run, poll = re.findall(r"(?ms)^```sh\n(.*?)^```", README.read_text())
    ada.follows(set_up)

    issue = world.ready("Five is too few.", "Raise the limit to 10")
    raise_it = "echo 10 >src/limit; sed -i.old s/5/10/g tests/limit.sh; rm tests/*.old"
    ada.has_claude(raise_it, "The limit is now 10, as the issue asks.", 0.21)
    ada.follows(run)
    pull = ada.project.pull(issue)
    yield quoted(pull.body.partition("**The agent's evidence**")[0])

    ada.accepts(pull)
    ada.follows(poll)
    assert stations(issue) == ["station:done"] and pull.merged


def walkthrough_story(world):
    ada = Newcomer(world)
    yield ada.types("setup install --apply")
    ada.follows("hidratador verify\ngit add .github && git commit -m Hidratador && git push")
    ada.types("doctor --trial --apply")

    issue = world.ready(ISSUE, "Add GET /healthz")
    world.machine().apply("poll", "--no-merge")  # as the installed workflow does
    assert said(issue).startswith("**Ready for attempt 1.**")

    ada.has_claude("echo ok >src/health.py", "Added the route.", 0.84)
    yield ada.types(RUN)
    pull = ada.project.pull(issue)
    yield quoted(pull.body)

    pull.check("failure", "lint", log="src/health.py:1:1: D100 missing docstring")
    pull.comment(world.admin, "Please say the version too.")
    world.later(61)
    told = 'case "$(cat)" in *D100*"say the version"* | *"say the version"*D100*) ;; *) exit; esac'
    ada.has_claude(f"{told}; echo v1 >>src/health.py", "Added a docstring and the version.", 0.31)
    yield ada.types(RUN)
    yield quoted(said(pull))

    pull.check("success", "lint")
    ada.accepts(pull)
    ada.types("poll --apply")
    yield quoted(said(issue))
    assert stations(issue) == ["station:done"] and pull.merged


def steady(text):
    """Without the commits' names and the clock's readings, which differ each time."""
    return re.sub(r"\b[0-9a-f]{7,40}\b|\b0:[0-9]{2}\b", "", text)


def assert_quotes(page, story):
    appeared = list(story)
    if os.environ.get("UPDATE_WALKTHROUGH"):
        each = iter(appeared)
        page.write_text(re.sub(QUOTED, lambda _: next(each), page.read_text()))
    assert list(map(steady, re.findall(QUOTED, page.read_text()))) == list(map(steady, appeared))


def test_the_readme_leads_to_a_merged_pull_request(world):
    assert_quotes(README, readme_story(world))


def test_the_walkthrough_leads_to_a_merged_pull_request(world):
    assert_quotes(WALKTHROUGH, walkthrough_story(world))
