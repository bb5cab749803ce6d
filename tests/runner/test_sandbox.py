"""The container, against a stand-in `docker` on PATH."""

import csv
import os
from unittest.mock import patch

import pytest

from hidratador.core.errors import AdapterError, ValidationError
from hidratador.runner.confine import docker
from hidratador.sandbox import apply_sandbox, build_sandbox
from support.shell import DONE, attempt, cloned, git, isolate, opened, stand_in

# Notes how it was called, then runs the command with the variables that a container would get.
DOCKER = """
echo "$@" >>"$HOME/calls"; env >"$HOME/docker-env"
[ $1 = run ] || exit 0
while [ $1 != img ]; do [ $1 = --env-file ] && variables=$(cat $2); shift; done; shift
exec env -i PATH="$PATH" $variables "$@"
"""


@pytest.fixture(autouse=True)
def sheltered(monkeypatch, tmp_path):
    isolate(monkeypatch, tmp_path)
    monkeypatch.setenv("GH_TOKEN", "PRIVATE-token")
    monkeypatch.setenv("DATABASE_URL", "PRIVATE-url")


def option(argv, name):
    (index,) = (i for i, word in enumerate(argv) if word == name)
    return argv[index + 1]


def test_the_container_is_locked_down_and_mounts_only_the_workdir(tmp_path):
    workdir = tmp_path / 'a,source=b "c"'
    workdir.mkdir()
    box = build_sandbox("A", workdir)
    assert "--read-only" in box.argv
    assert (option(box.argv, "--cap-drop"), option(box.argv, "--network")) == ("ALL", "none")
    mount = next(csv.reader([option(box.argv, "--mount")]))
    assert mount == ["type=bind", f"source={workdir}", f"target={workdir}"]
    assert build_sandbox("A", f"{workdir}/.") == box
    online = build_sandbox("A", workdir, network=True)
    assert option(online.argv, "--network") == "bridge" and online.spec_hash != box.spec_hash


@pytest.mark.parametrize(
    ("workdir", "image", "words"),
    [
        ("relative", "img", "absolute"),
        ("/no/such/folder", "img", "not a directory"),
        ("/tmp/\0", "img", "not a directory"),
        ("/tmp/..", "img", "open the host"),
        ("/tmp", "--privileged", "not an image"),
    ],
)
def test_a_bad_workdir_or_image_is_refused(workdir, image, words):
    with pytest.raises(ValidationError, match=words):
        build_sandbox("A", workdir, image)


def test_docker_gets_only_path_and_home(tmp_path):
    stand_in(tmp_path, "docker", DOCKER)
    box = build_sandbox("A", tmp_path, "img")
    apply_sandbox(box)
    assert (tmp_path / "calls").read_text().split() == box.argv[1:]
    names = {line.split("=")[0] for line in (tmp_path / "docker-env").read_text().splitlines()}
    assert names - {"PWD", "SHLVL", "_"} == {"PATH", "HOME"}  # the shell adds those


def test_a_failing_hanging_or_missing_docker_is_an_adapter_error(tmp_path, monkeypatch):
    box = build_sandbox("A", tmp_path)
    with pytest.raises(AdapterError, match="exited with code 1"):
        apply_sandbox(box)
    monkeypatch.setattr(docker, "TIMEOUT", 0.3)
    stand_in(tmp_path, "docker", '[ $1 = run ] && exec sleep 60; echo "$@" >"$HOME/calls"')
    with pytest.raises(AdapterError, match="did not finish"):
        apply_sandbox(box)
    assert (tmp_path / "calls").read_text() == f"rm --force {option(box.argv, '--name')}\n"
    monkeypatch.setenv("PATH", str(tmp_path / "tmp"))
    with pytest.raises(AdapterError, match="cannot start docker"):
        apply_sandbox(box)


def test_a_contained_agent_has_all_it_needs_in_its_worktree(tmp_path, monkeypatch):
    stand_in(tmp_path, "docker", DOCKER)
    monkeypatch.setenv("MODEL", "model-key")
    checkout, _ = cloned(tmp_path)
    script = f"""env >env; git add -A; git commit -m Env; [ ! -e .git/objects/info/alternates ] &&
                 grep -q "source=${{HIDRATADOR_RESULT%/*}}," {tmp_path}/calls && {DONE}"""

    result = attempt(script, opened(checkout), sandbox=True, image="img", env=("MODEL",))

    assert result.ending == "done"
    assert git(checkout, "diff", "--name-only", "main...hidratador/T-1") == "env"
    seen, calls = git(checkout, "show", "hidratador/T-1:env"), (tmp_path / "calls").read_text()
    assert "model-key" in seen and "PRIVATE" not in seen and "model-key" not in calls
    assert calls.splitlines()[-1].startswith("rm --force hidratador-")
    assert list((tmp_path / "tmp").iterdir()) == []


def test_a_container_that_never_started_is_not_the_agents_fault(tmp_path):
    stand_in(tmp_path, "docker", "exit 125")
    assert attempt(DONE, sandbox=True, image="img").ending == "launch_failed"


@pytest.mark.parametrize("rootless", [True, False])
def test_in_rootless_docker_the_containers_root_is_the_one_who_can_write(tmp_path, rootless):
    stand_in(tmp_path, "docker", f"[ $1 = info ] && echo name={'rootless' * rootless}\n{DOCKER}")
    user = "0:0" if rootless else "1234:1234"
    with patch.multiple(os, getuid=lambda: 1234, getgid=lambda: 1234):
        assert attempt(DONE, sandbox=True, image="img").ending == "done"
    assert f"--user {user} " in (tmp_path / "calls").read_text()
