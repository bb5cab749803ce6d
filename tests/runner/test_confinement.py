"""What a confined agent can reach, under the real bubblewrap. It reports in a file."""

import json
import os
import shlex
import signal
import socket
import sys
from pathlib import Path

import pytest

from hidratador.runner.confine.cache import SharedCache
from hidratador.runner.confine.confinement import HostConfig, SandboxDirs
from hidratador.runner.confine.native import Seatbelt
from support.project import Project, ending, executable, needs_bubblewrap, reports
from support.record import STREAMS
from support.shell import eventually, git
from support.world import result_of

PRIVATE = "a private word"
TEXT = r"tr -cd '\n -~'"


class Confined(Project):
    def __init__(self, *arguments, **run):
        super().__init__(*arguments, confined=True, **run)
        del self.me.env["HIDRATADOR_UNCONFINED"]
        self.home = self.me.home

    def call(self, script, *flags):
        self.task = self.world.ready()
        command = (
            "--apply",
            "run",
            self.task,
            *flags,
            *(("--", "sh", "-c", script) if script else ()),
        )
        return self.me.call(*command, cwd=self.clone())

    def look(self, script, *flags):
        result = self.call(f"({script}; echo end) 2>/dev/null | {TEXT} >found; {reports()}", *flags)
        assert result["ok"], result
        return self.read(self.task, "found").split("\n")[:-1]

    def private(self, name, text=PRIVATE):
        (path := self.home / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{text}\n")
        return path


@needs_bubblewrap
def test_the_home_folder_the_checkout_and_the_ledger_are_out_of_sight(world):
    project = Confined(world)
    git(project.clone(), "config", "http.extraHeader", PRIVATE)
    names = [".config/gh/hosts.yml", "api/untracked", ".cargo/credentials.toml", ".nvm/.npmrc"]
    files = [*map(project.private, names), project.clone() / ".git/config", project.me.db]
    project.me.env["PATH"] += f":{project.home}"
    assert project.look(f"cat {' '.join(map(str, files))} ~/.nvm/.npmrc") == []


@needs_bubblewrap
def test_tools_in_the_home_folder_work_and_cannot_be_changed(world):
    project = Confined(world)
    package = project.home / ".tools/lib/node_modules/greeter"
    executable(package / "bin/greet", 'cat "$(dirname "$(readlink -f "$0")")/../words"')
    (package / "words").write_text("hello\n")
    (project.home / "bin").mkdir()
    (project.home / "bin/greet").symlink_to(package / "bin/greet")
    project.private(".pyenv/version", "3.12")
    project.me.env["PATH"] += f":{project.home}/bin"
    places = [package, project.home / "bin", project.clone() / ".git/objects", project.remote]
    plant = " ".join(f"{place}/planted" for place in places)
    found = project.look(f"greet; cat ~/.pyenv/version; git show HEAD:README.md; touch {plant}")
    assert found == ["hello", "3.12", "An API"] and not any(Path(p).exists() for p in plant.split())


@needs_bubblewrap
@pytest.mark.parametrize("overlays", [True, False])
def test_runs_share_a_cache_that_only_setup_on_the_base_can_write(world, monkeypatch, overlays):
    if not overlays:
        monkeypatch.setattr(SharedCache, "_has_overlays", False)
    fill = "[ -e ~/.cache/wheel ] || echo warm | tee $XDG_CACHE_HOME/wheel ~/note /tmp/note"
    poison = "echo poison >~/.cache/wheel"
    project = Confined(world, setup=[fill], verify=[f"grep warm ~/.cache/wheel && {poison}"])
    assert project.look(f"{poison}; cat ~/.cache/wheel; id -u") == ["poison", str(os.getuid())]
    assert project.look("cat ~/.cache/wheel ~/note /tmp/note") == ["warm"]


@needs_bubblewrap
def test_no_secret_variable_and_no_other_process_can_be_read(world):
    project = Confined(world)
    secrets = {"AWS_SECRET_ACCESS_KEY": PRIVATE, "PGPASSWORD": PRIVATE, "URL": "db://a:private@b"}
    project.me.env |= secrets | {"KEYBOARD": "dvorak", "NPM_TOKEN": "wanted-token"}
    script = "cat /proc/*/environ | grep -ac private; echo $KEYBOARD ${#NPM_TOKEN}"
    assert project.look(script, "--env", "NPM_TOKEN") == ["0", "dvorak 12"]


@needs_bubblewrap
def test_a_socket_file_and_the_users_loopback_are_out_of_reach_but_for_a_named_port(
    world, monkeypatch
):
    project = Confined(world)
    monkeypatch.chdir(project.home)  # a socket's path must be short
    with socket.socket(socket.AF_UNIX) as agent, socket.create_server(("127.0.0.1", 0)) as server:
        agent.bind("agent.sock")
        port = server.getsockname()[1]
        knock = f"bash -c ': </dev/tcp/127.0.0.1/{port}' && echo open"
        assert project.look(f"ls {project.home}/agent.sock; {knock}") == []
        assert project.look(knock, "--allow-host", f"localhost:{port}") == ["open"]


@needs_bubblewrap
def test_only_the_agent_gets_a_placeholder_and_its_settings_and_cannot_change_the_users(world):
    unseen = 'test -z "$ANTHROPIC_API_KEY$CLAUDE_CONFIG_DIR" -a ! -e ~/.claude'
    project = Confined(world, setup=[unseen], verify=[unseen])
    project.me.env |= {"ANTHROPIC_API_KEY": "own-key", "OPENAI_API_KEY": "others-key"}
    login = project.private(".claude/.credentials.json", '{"n": 1}')
    text = json.dumps({"model": "small", "hooks": PRIVATE, "env": {"NPM_TOKEN": PRIVATE}})
    settings, other = (
        project.private(".claude/settings.json", text),
        project.private(".codex/auth.json"),
    )
    stream = shlex.quote((STREAMS / "claude-worker.jsonl").read_text())
    executable(
        world.stubs / "claude",
        f"""(echo $ANTHROPIC_API_KEY$OPENAI_API_KEY; cd $CLAUDE_CONFIG_DIR
             cat .credentials.json settings.json {other}
             echo changed | tee settings.json {settings}
             echo '{{"n": 2}}' >new; mv new .credentials.json) >found; printf %s {stream}""",
    )
    assert ending(project.call("", "--agent", "claude")) == "done"
    found = project.read(project.task, "found")
    key, rest = found.split("\n")
    assert key.startswith("placeholder-") and "-key" not in key
    assert rest == '{"model": "small", "env": {}}changed'
    assert (login.read_text(), settings.read_text()) == ('{"n": 1}\n', f"{text}\n")


@needs_bubblewrap
def test_a_denied_path_or_variable_says_which_flag_allows_it(world):
    project = Confined(world)
    data, project.me.env["NPM_TOKEN"] = project.private("data/set.csv"), "a value for npm"
    assert f"--allow {data}" in project.call(f"cat {data}")["error"]
    assert "--env NPM_TOKEN" in project.call(": ${NPM_TOKEN?}")["error"]
    assert project.look(f"cat ~/data/set.csv; touch {data}.new", "--allow", data.parent) == [
        PRIVATE
    ]
    assert Path(f"{data}.new").exists()


@needs_bubblewrap
def test_a_stopped_agent_has_time_to_end_and_leaves_no_process(world):
    project, task, marks = Confined(world), world.ready(), world.folder / "marks"
    marks.mkdir()
    daemon = f"setsid sh -c 'while :; do touch {marks}/alive; sleep 0.02; done' >&- 2>&- &"
    script = f"{daemon} trap 'sleep 0.1; touch graceful; exit' TERM; sleep 60 & wait"
    command = ("--apply", "run", task, "--allow", marks, "--", "sh", "-c", script)
    runner = project.me.spawn(*command, cwd=project.clone())
    eventually((marks / "alive").exists)
    runner.send_signal(signal.SIGINT)
    assert ending(result_of(runner)) == "interrupted" and project.changed(task) == ["graceful"]
    (marks / "alive").unlink()
    assert project.look("sleep 0.1") == [] and not (marks / "alive").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="bubblewrap is for Linux")
@pytest.mark.parametrize(
    "bwrap",
    [
        "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1",
        "exit 0",
        'while [ "$1" != -- ]; do shift; done; shift; exec "$@"',
    ],
    ids=["denied", "does nothing", "confines nothing"],
)
def test_nothing_is_claimed_unless_the_confinement_is_proved(world, bwrap):
    project = Confined(world)
    executable(world.stubs / "bwrap", bwrap)
    with world.no_writes():
        result = project.call(reports())
    assert "cannot confine" in result["error"] and "--unconfined" in result["hint"]
    assert project.call(reports(), "--unconfined")["ok"]


def test_outside_a_checkout_the_home_folder_is_not_handed_over(world):
    me = world.local()
    del me.env["HIDRATADOR_UNCONFINED"]
    me("task-add", "A", "--objective", "x")
    me.refused("run", "A", "--", "true", words="your home folder")


def test_the_macos_profile_denies_before_it_allows_and_quotes_its_paths(tmp_path):
    home, folder = tmp_path / "home", tmp_path / 'a ") (allow default'
    home.mkdir()
    profile = Seatbelt(HostConfig({}, home, tmp_path / "cache")).profile(
        SandboxDirs("1", folder, tmp_path)
    )
    assert profile.index(f'(subpath "{home}")') < profile.index(json.dumps(str(folder)))
