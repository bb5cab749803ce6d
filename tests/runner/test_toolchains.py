"""Real projects' tools work in the sandbox, and their stand-in passwords stop no work."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from hidratador.core.policy import POLICY_PATH
from hidratador.runner.advice import known_cause
from hidratador.runner.confine.toolchains import private_environment, with_uv_pythons
from hidratador.runner.secrets import Secrets, is_secret
from hidratador.runner.workspace.folders import remove_tree
from support.project import Project, executable, needs_bubblewrap
from support.shell import git

CACHE = Path("/cache")


def private(env, **reach):
    return private_environment(env, CACHE, "/private/my home", "/tmp", **reach)


@pytest.mark.parametrize(
    "name", ["UV_PYTHON_INSTALL_DIR", "PIP_CACHE_DIR", "PLAYWRIGHT_BROWSERS_PATH", "DENO_DIR"]
)
def test_a_variable_that_names_a_place_out_of_reach_points_at_the_cache(tmp_path, name):
    env = {name: str(tmp_path)}
    assert private(env)[name] == f"/cache/variables/{name}"
    assert private(env, writable=[tmp_path])[name] == str(tmp_path)


def test_an_installation_that_can_be_read_is_left_unless_its_tool_must_write_it(tmp_path):
    env = private(dict.fromkeys(("JAVA_HOME", "PIPX_HOME"), str(tmp_path)), readable=[tmp_path])
    assert (env["JAVA_HOME"], env["PIPX_HOME"]) == (str(tmp_path), "/cache/variables/PIPX_HOME")


def test_java_gets_the_sandboxs_home_and_keeps_the_users_options():
    options = private({"JAVA_TOOL_OPTIONS": "-Xmx1g"})["JAVA_TOOL_OPTIONS"]
    assert options.startswith('-Xmx1g "-Duser.home=/private/my home" -Dmaven.repo.local=/cache/')


def test_the_projects_environment_stays_out_of_the_cache():
    env = private({"POETRY_VIRTUALENVS_PATH": "/envs", "TOX_WORK_DIR": "/tox"})
    assert env["POETRY_VIRTUALENVS_IN_PROJECT"] == "true"
    assert not env.keys() & {"POETRY_VIRTUALENVS_PATH", "TOX_WORK_DIR"}


def test_the_pythons_that_uv_has_installed_come_last_on_the_path(tmp_path):
    (python := tmp_path / ".local/share/uv/python/cpython-3.13/bin").mkdir(parents=True)
    assert with_uv_pythons({"PATH": "/bin"}, tmp_path)["PATH"] == f"/bin:{python}"


@pytest.mark.parametrize(
    ("name", "secret"),
    [
        *((name, True) for name in ("DB_PASS", "MYSQL_PWD", "smtp_pass", "GPG_PASSPHRASE")),
        *((name, False) for name in ("PWD", "OLDPWD", "BYPASS", "PASS_RATE", "COMPASS")),
    ],
)
def test_pass_and_pwd_mark_a_secret_as_the_last_word_of_a_longer_name(name, secret):
    assert is_secret(name, "made-up") == secret


@pytest.mark.parametrize(
    ("value", "secret"),
    [
        *((value, False) for value in ("postgres", "Password123", "change-me", "minioadmin")),
        *((value, True) for value in ("postgres-7Kq2x", "password1987", "correct horse")),
    ],
)
def test_a_placeholder_is_withheld_but_may_be_written(value, secret):
    assert is_secret("DB_PASSWORD", value)
    assert bool(Secrets({"DB_PASSWORD": value}).values_in(f"use {value}")) == secret


def test_work_may_name_a_placeholder_or_what_the_base_has(world):
    project, task = Project(world, {"warehouse/pool.py": "size = 1\n"}), world.ready()
    url = "postgres://postgres:postgres@localhost/app"
    project.me.env |= {"PGPASSWORD": "warehouse", "DATABASE_URL": url}

    project.deliver(task, f"echo '# warehouse {url}' | tee warehouse/pool.py >warehouse/new.py")

    assert project.changed(task) == ["warehouse/new.py", "warehouse/pool.py"]


@needs_bubblewrap
def test_the_users_packages_and_an_allowed_cache_are_found_where_tools_look(world):
    project, task = Project(world), world.ready()
    home, python = project.me.home, os.path.realpath(sys.executable)
    packages = home / ".local/lib/python{}.{}/site-packages".format(*sys.version_info)
    packages.mkdir(parents=True)
    (packages / "greet.py").write_text("print('hello')\n")
    executable(home / ".cache/browsers/render", "echo rendered")
    executable(home / ".cache/mail/inbox", "echo private")
    project.me.env["PATH"] += f":{os.path.dirname(python)}"
    script = f"{python} -m greet; echo >{packages}/greet.py; ~/.cache/mail/inbox"
    script += "; ~/.cache/browsers/render; $XDG_CACHE_HOME/browsers/render"

    project.deliver(task, f"({script}) >found", flags=["--allow", home / ".cache/browsers"])

    assert project.read(task, "found").split() == ["hello", "rendered", "rendered"]
    assert (packages / "greet.py").read_text() == "print('hello')\n"


@pytest.mark.parametrize(
    ("output", "words"),
    [
        ("ci.sh: line 3: frobnicate: command not found", "`frobnicate` was not found"),
        ("make[1]: frobnicate: No such file or directory", "`frobnicate` was not found"),
        ("/usr/bin/env: \u2018frobnicate\u2019: No such file", "`frobnicate` was not found"),
        ("error: Failed to spawn: `sh`", "is not on a run's PATH"),
        ("error: The lockfile at `uv.lock` needs to be updated, but", "lock file is out of date"),
        ("AssertionError: user: not found\ncat: notes.txt: No such file or directory", None),
    ],
)
def test_advice_names_the_cause(output, words):
    advice = known_cause(output, in_container=False)
    assert words in advice if words else advice == ""


def test_a_missing_program_is_named_with_a_remedy(world):
    result = Project(world, setup=["frobnicate --all"]).run(world.ready(), "true")
    assert "`frobnicate` was not found: install it" in result["error"]
    assert "hidratador verify" in result["hint"]


def test_the_local_board_uses_the_default_branchs_run_unless_it_has_a_policy(world):
    project, me = (
        Project(world, {POLICY_PATH: '[run]\nverify = ["test ! -e other"]\n'}),
        world.local(),
    )
    git(clone := project.clone(me), "switch", "-c", "theirs")
    (clone / POLICY_PATH).write_text('[run]\nverify = ["true"]\n')
    git(clone, "commit", "-am", "Verify nothing")
    me("task-add", "T-1", "--objective", "Add a file"), me("triage", "T-1")
    flags = ["--local", "--repairs", 0, "--base", "main"]

    assert "test ! -e other" in project.run("T-1", "touch other", flags=flags, machine=me)["error"]

    me.db.with_name("hidratador.toml").write_text('[run]\nverify = ["test -e other"]\n')
    me("decide", "T-1", "retry", "--reason", "Once more")
    assert project.run("T-1", "true", flags=flags, machine=me)["ok"] and me.task("T-1")["verified"]


def test_a_folder_of_any_depth_is_removed_and_no_link_is_followed(tmp_path):
    (outside := tmp_path / "outside").mkdir(0o500)
    (top := tmp_path / "top").mkdir()
    (top / "link").symlink_to(outside)
    subprocess.run(["mkdir", "-p", "deep/" * 1500], cwd=top, check=True)
    (top / "deep").chmod(0o500)

    remove_tree(top)

    assert not os.path.lexists(top) and outside.stat().st_mode & 0o777 == 0o500
