"""The manual stays true: its recipes run, its links lead somewhere, and no command is missing."""

import re
import shlex
import signal

import click
import pytest

from hidratador.cli.app import COMMANDS, hidratador
from hidratador.core.policy import Policy
from hidratador.core.policy_file import read_policy
from support import ROOT
from support.serving import Dashboard
from support.shell import DONE, cloned_for
from support.world import result_of

PAGES = sorted((ROOT / "docs").glob("*.md"))  # test_walkthrough.py runs the README
STREAMS = ROOT / "tests" / "support" / "streams"


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text())


def lines(block):
    """A block's own commands, without what the shell would do around them."""
    for line in block.replace("\\\n", " ").splitlines():
        words = shlex.split(re.split(r" [|>] ", line.removeprefix("uv run "))[0], comments=True)
        if words[:1] in (["hidratador"], ["export"]):
            yield words


RECIPES = {
    f"{page.stem}-{number}": steps
    for page in PAGES
    for number, block in enumerate(blocks(page, "sh"), 1)
    if "#!" not in block and (steps := list(lines(block)))
}


WORK = "mkdir -p src; date +%N >src/work"


class Reader:
    """Someone in a clone of a repository whose issue 42 is ready, with stand-ins for agents."""

    def __init__(self, world, local):
        self.me = world.local() if local else world.machine(world.admin)
        for _ in range(41):
            world.repo.open_issue(world.admin)
        world.ready(scope="src")
        self.folder, self.session = cloned_for(world, self.me.home)[0], ""
        (self.folder / "build.log").write_text("KeyError: 'id'\n")
        for program, script in [
            (
                world.stubs / "claude",
                f"{WORK}; sed s/unknown/list/ '{STREAMS}/claude-worker.jsonl'",
            ),
            (world.stubs / "codex", f"{WORK}; cat '{STREAMS}/codex-worker.jsonl'"),
            (self.folder / "my-agent.sh", DONE),
        ]:
            program.write_text(f"#!/bin/sh\n{script}\n")
            program.chmod(0o755)

    def types(self, program, *words):
        me, words = self.me, [word.replace("$SESSION", self.session) for word in words]
        if program == "export":
            me.env.update([words[0].split("=")])
            return
        match words:
            case ["dashboard"]:
                assert Dashboard(me).ask("/").status == 200
                return
            case ["watch", *_]:
                watcher = me.spawn(*words)
                assert watcher.stderr.readline()
                watcher.send_signal(signal.SIGINT)
                assert result_of(watcher)["autonomy"] == "steer"
                return
            case ["dashboard-preview", *_]:
                words = [
                    word.replace("8765", str(Dashboard(me).port)) if "8765" in word else word
                    for word in words
                ]
            case ["setup", *_]:  # a test has no published commit to default to
                words += ["--action", "acme/hidratador@" + "a" * 40]
            case ["invoke", *_]:
                me.start(42, owner="worker-2")
            case ["events", *_]:
                for number in range(121):
                    me.world.repo.open_issue(
                        me.world.admin, f"Task {number}", labels=["station:inbox"]
                    )
            case ["run", *_] if me.status(42) == "REVIEW":
                me.apply("decide", 42, "retry", "--reason", "Once more")
        result = me(*words, cwd=self.folder)
        self.session = result.get("session_id") or self.session
        assert all(run["status"] == "REVIEW" for run in result.get("runs", ())), result


@pytest.mark.parametrize("name", RECIPES)
def test_every_recipe_runs(world, name):
    reader = Reader(world, local="task-add" in RECIPES[name][0])
    for step in RECIPES[name]:
        reader.types(*step)


def test_the_policy_shown_is_the_default_one():
    (shown,) = blocks(ROOT / "docs" / "configuration.md", "toml")
    assert read_policy(shown, "the manual") == Policy()
    assert [key for key in Policy._fields if key not in shown] == []


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help_and_a_place_in_the_reference(name):
    command = hidratador.get_command(click.Context(hidratador), name)
    options = [option for option in command.params if isinstance(option, click.Option)]
    assert command.help and all(option.help for option in options)
    assert re.search(rf"`{name}[ `]", (ROOT / "docs" / "commands.md").read_text())


def test_every_link_leads_somewhere():
    def anchors(page):
        titles = re.findall(r"(?m)^#+ (.+)", page.read_text())
        return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}

    for page in [ROOT / "README.md", ROOT / "CHANGELOG.md", *PAGES]:
        prose = re.sub(r"(?ms)^```.*?^```|`[^`\n]*`", "", page.read_text())
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / path if path else page
            assert target.exists() and (not anchor or anchor in anchors(target)), (
                page,
                path,
                anchor,
            )
