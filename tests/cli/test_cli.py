"""The command line itself: flags, boards, JSON, and what a terminal shows."""

import json
import os
import pty
import re
import subprocess

import pytest

from hidratador.cli.app import COMMANDS
from hidratador.core.errors import ValidationError
from hidratador.trackers.github.address import address
from support.project import Project, reports
from support.terminal import screen
from support.world import result_of


def on_terminal(machine, *arguments):
    screen, device = pty.openpty()
    machine.env |= {"COLUMNS": "100", "TERM": "xterm"}
    machine.spawn(*arguments, stdout=device, stderr=device)
    os.close(device)
    shown = b""
    with open(screen, "rb", buffering=0) as reader:
        try:
            while chunk := reader.read(65536):
                shown += chunk
        except OSError:  # how a terminal says that its other end has closed
            pass
    return shown.decode()


def words(shown):
    return re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "", shown)


def checkout(machine, origin, policy=False):
    folder = machine.home / "checkout"
    subprocess.run(["git", "init", "-q", folder], check=True)
    subprocess.run(["git", "-C", folder, "remote", "add", "origin", origin], check=True)
    (folder / ".github").mkdir()
    if policy:
        (folder / ".github" / "hidratador.toml").touch()
    return folder / ".github"


def test_the_demo_tells_the_whole_story_and_touches_nothing(world):
    me = world.local()
    (me.home / ".gitconfig").write_text("[push]\ngpgSign = true\n[protocol]\nallow = never\n")
    steps = me("demo")["steps"]
    description, answer = (step["writes"][0]["body"] for step in steps[:2])
    assert "**The earlier tests fail.**" in description and "got 1200" in description
    assert "**Revised.**" in answer and "It is back" in answer
    merges = [(step["status"], w["op"], w["issue"]) for step in steps[2:] for w in step["writes"]]
    assert merges == [("DONE", "merge", "3"), ("DONE", "merge", "4")]
    assert world.github.log == [] and not me.db.exists()


def test_a_dry_run_on_a_terminal_shows_the_comment_as_it_would_read(world):
    world.ready(objective="Colour \x1b]0;owned\x07 [bold]me[/bold].")
    shown = on_terminal(world.machine(), "poll")
    assert "would comment on #1" in words(shown) and "[bold]me[/bold]" in words(shown)
    assert "nothing was written" in shown and "hidratador-record" not in shown


def test_a_title_cannot_drive_the_terminal(world):
    world.ready(title="Look \x1b]0;owned\x07 [red]here")
    shown = on_terminal(world.machine(), "task-list")
    assert "\x1b]0;" not in shown and "[red]here" in words(shown) and "READY" in shown


def test_a_terminal_gets_a_refusal_with_its_hint_or_json_on_request(world):
    me = world.local()
    assert "Did you mean `hidratador next`?" in words(on_terminal(me, "nxt"))
    line = on_terminal(me, "task-list", "--compact")
    assert json.loads(line)["tasks"] == [] and line.count("\n") == 1


def test_help_lists_every_command(world):
    out, _ = world.local().spawn("--help").communicate()
    assert [name for name in COMMANDS if f"  {name} " not in out] == []


def test_raw_prints_the_packet_alone(world):
    me = world.local()
    me("task-add", "A", "--objective", "Añade ✅")
    assert me.spawn("pack", "A", "--raw").communicate()[0] == me("pack", "A")["text"]


def test_bad_usage_is_one_json_refusal(world):
    me = world.local()
    for arguments in [(), ("--nope",), ("start",), ("task-show", os.fsdecode(b"\xff"))]:
        result = result_of(me.spawn(*arguments))
        assert (result["exit"], result["kind"]) == (2, "ValidationError") and result["hint"]


@pytest.mark.parametrize(("variable", "applied"), [("1", True), ("0", False), ("", False)])
def test_the_variable_applies_only_when_it_says_so(world, variable, applied):
    issue, me = world.ready(), world.machine()
    me.env["HIDRATADOR_APPLY"] = variable
    assert me("poll")["applied"] is applied and bool(issue.comments) is applied


def test_flags_work_after_the_command_and_words_in_any_case(world):
    world.ready()
    me = world.machine()
    assert me("task-list", "--local")["board"] == "local"
    assert len(me("task-list", "--status", "Ready")["tasks"]) == 1
    assert me("task-list", "--status", "in-progress")["tasks"] == []


@pytest.mark.parametrize("policy", [True, False])
def test_a_checkouts_origin_is_the_board_if_it_has_a_policy_or_is_polled(world, policy):
    me = world.machine()
    del me.env["HIDRATADOR_REPO"]
    inside = checkout(me, "git@github.com:acme/api.git", policy)
    assert me("status", cwd=inside)["board"] == ("acme/api" if policy else "local")
    assert me("poll", cwd=inside)["board"] == "acme/api"


def test_githubs_token_does_not_go_to_whatever_host_origin_names(world):
    me = world.local()
    del me.env["GITHUB_API_URL"]
    me.env["GH_TOKEN"] = world.admin.token
    me.refused("poll", cwd=checkout(me, f"{world.github.url}/acme/api"), words="no GitHub token")
    assert world.github.log == []


@pytest.mark.parametrize(
    "text",
    [
        "Acme/API",
        " acme/api/ ",
        "github.com/acme/api",
        "https://www.github.com/acme/api/issues/4",
        "https://user:secret@github.com/acme/api.git",
        "git@github.com:acme/api.git",
        "ssh://git@ssh.github.com:443/acme/api",
        "git@work-alias:acme/api",
    ],
)
def test_every_spelling_of_a_repository_is_one_board(text):
    assert address(text, None).board == "api.github.com/acme/api"


@pytest.mark.parametrize("text", ["api", "acme/..", "a b/c", "https://me:secret@github.com/acme"])
def test_what_is_no_repository_is_refused_without_its_password(text):
    with pytest.raises(ValidationError) as refusal:
        address(text, None)
    assert "secret" not in refusal.value.message


def test_a_run_tells_delivered_work_from_the_rest(world):
    project = Project(world)
    for _ in range(6):
        world.ready()
    agent = f"""case $HIDRATADOR_TASK in
        1) {reports(summary="Could not reproduce it", tokens=1)} ;;
        2) {reports("blocked", "No database")} ;;
        *) date >$HIDRATADOR_TASK.py; {reports()} ;; esac"""
    command = ("--apply", "run", "--next", "--loop", "--", "sh", "-c", agent)

    shown = screen(project.me, *command, cwd=project.clone())

    assert "· #1 Add a health check  REVIEW  the agent changed nothing · 1 token ·" in shown
    assert "The agent changed nothing: Could not reproduce it" in shown
    assert "BLOCKED  the agent cannot go on" in shown
    assert shown.count("✓") == 4 and "Review the pull requests #7, #8, #9, #10." in shown
    hint = project.run(2, "true")["hint"].partition(": hidratador ")[2]
    assert "No database" in screen(project.me, *hint.split())
