"""What a reviewer is told of the tests, and what a second agent adds."""

from unittest.mock import Mock

import pytest

from hidratador.core.policy import RunPolicy
from hidratador.runner.context import reviewer_config
from support.project import Project, ending, reports
from support.shell import git

FILES = {
    "limit": "5\n",
    "tests/limit.sh": 'grep -qx 5 limit || { echo "@ada: the limit moved"; exit 1; }\n',
    "check.sh": 'for test in tests/*.sh; do [ ! -e "$test" ] || sh "$test" || exit; done\n',
}
RAISE = "echo 10 >limit"
ADAPT = "sed -i s/5/10/ tests/limit.sh"
FEATURE = "touch feature; echo 'test -e feature' >tests/feature.sh"


def shop(world, files=(), **run):
    return Project(world, FILES | dict(files), **{"verify": ["sh check.sh"], **run})


def compared(project, task):
    return tuple(project.world.machine().task(task)["tests"].values())


def reviewed(world, script, **run):
    """The reviewer keeps its prompt in the notes."""
    keep = f"cat >>{world.folder}/notes/$HIDRATADOR_ROLE"
    return shop(world, reviewer=["sh", "-c", f"{keep}; {script}"], **run)


def test_a_weakened_test_goes_back_once_and_is_then_shown_but_blocks_nothing(world):
    project, task = shop(world), world.ready()
    pull = project.deliver(task, f"{RAISE}; {ADAPT}", "true")
    assert compared(project, task) == ("fail", "fail_before")
    assert len(project.prompts) == 2 and "the limit moved" in project.prompts[1]
    assert "**The earlier tests fail.** Read the edits to `tests/limit.sh`" in pull.body
    assert "2 files, +2 \N{MINUS SIGN}2" in pull.body and "the limit moved" in pull.body


@pytest.mark.parametrize("how", ["--depth=1", "--filter=tree:0"])
def test_an_incomplete_clone_is_compared_whatever_the_test_files_are_called(world, how):
    project, task = shop(world, repairs=0), world.ready()
    git(project.remote, "config", "uploadpack.allowFilter", "true")
    project.clone(None, how)
    odd = r"""touch tests/-x "tests/$(printf 'a\377\nCloses #9')" """
    assert "Closes #9" not in project.deliver(task, f"{RAISE}; {ADAPT}; {odd}").body
    assert compared(project, task) == ("fail", "fail_before")


def test_the_tests_folder_cannot_be_hidden_behind_a_file_of_its_name(world):
    project, task = shop(world, repairs=0), world.ready()
    project.deliver(task, f"{RAISE}; rm -r tests; touch tests")
    assert compared(project, task)[0] == "fail"


def test_a_repair_that_fails_leaves_the_commit_that_had_passed(world):
    project, task = shop(world), world.ready()
    result = project.run(task, "rm tests/limit.sh; echo 10 >limit", "echo lost >limit; exit 1")
    assert ending(result) == "done" and project.read(task, "limit") == "10"
    assert "deleted or moved:** `tests/limit.sh`" in project.pull(task).body
    assert "+lost" in project.kept(result)


@pytest.mark.parametrize(
    ("files", "work", "tests"),
    [
        ({}, "touch idea; echo true >tests/idea.sh", ("pass", "pass_before")),
        ({}, "echo true >tests/idea.sh", ("pass", "only")),
        ({"limit": "4\n"}, f"{RAISE}; {ADAPT}", ("unchecked", "unchecked")),
    ],
)
def test_what_proves_nothing_is_not_called_proof(world, files, work, tests):
    project, task = shop(world, files), world.ready()
    pull = project.deliver(task, work)
    assert compared(project, task) == tests and "fail without the change" not in pull.body


def test_a_manifests_test_settings_are_swapped_only_after_setup(world):
    install = "! grep -q leftpad package.json || mkdir node_modules"
    verify = ["test ! -e feature -o -d node_modules", "grep -q skip package.json || sh check.sh"]
    project = shop(world, {"package.json": "{}"}, setup=[install], verify=verify, repairs=0)
    manifest = '{"dependencies": {"leftpad": "1"}, "scripts": {"test": "skip"}}'
    pull = project.deliver(
        world.ready(), f"{RAISE}; touch feature; echo '{manifest}' >package.json"
    )
    assert "Read the edits to `package.json`" in pull.body and "the limit moved" in pull.body


def test_a_reviewers_objection_is_a_repair_and_nothing_of_its_own_is_kept(world):
    objection = reports("changes", "Nothing tests it", tokens=5)
    project = reviewed(
        world, f"touch scribble; test -e tests/feature.sh && {reports()} || {objection}"
    )
    pull = project.deliver(task := world.ready(), "touch feature", FEATURE)
    assert "Nothing tests it" in project.prompts[1] and "asks for nothing" in pull.body
    assert project.changed(task) == ["feature", "tests/feature.sh"]
    read = (project.notes / "review").read_text()
    assert "+test -e feature" in read and "Added the route" not in read
    assert project.me.task(task)["tokens_used"] == 5 and project.me.status(task) == "REVIEW"


@pytest.mark.parametrize(
    ("script", "words"),
    [(reports("changes", "Too clever"), "Too clever"), ("exit 1", "**Not reviewed** by `sh`")],
)
def test_work_is_submitted_whatever_the_reviewer_does(world, script, words):
    project = reviewed(world, script)
    assert words in project.deliver(world.ready(), "touch feature").body
    assert (project.notes / "review").read_text().count("Review the change below") == 1


def test_a_link_that_stands_for_the_tests_is_a_test_file(world):
    files = {"limit": "5\n", "check.sh": FILES["check.sh"], "old/a.sh": FILES["tests/limit.sh"]}
    project, task = Project(world, files, verify=["sh check.sh"], repairs=0), world.ready()
    (project.clone() / "tests").symlink_to("old")
    git(project.clone(), "add", "tests")
    git(project.clone(), "commit", "-m", "Link the tests")
    git(project.clone(), "push")
    project.deliver(task, f"{RAISE}; ln -sfn new tests")
    assert compared(project, task) == ("fail", "pass_before")


def test_a_newer_base_that_a_person_merges_in_meanwhile_is_no_part_of_the_change(world):
    project, task = shop(world), world.ready()
    project.deliver(task, "touch a.py")
    project.retry(task)

    def update_branch():
        project.commit({"limit": "10\n", "tests/limit.sh": None})
        clone, branch = project.clone(world.machine()), f"hidratador/{task}"
        git(clone, "switch", branch)
        git(clone, "merge", "--no-edit", "origin/main")
        git(clone, "push")

    pull = project.deliver(task, "touch b.py", meanwhile=update_branch)
    assert compared(project, task) == ("pass", "none") and "deleted" not in pull.body
    assert "2 files" in pull.body and f"**Verified** at {pull.commit.sha[:7]}" in pull.body


@pytest.mark.parametrize(
    ("words", "adapter"),
    [(("Claude", "Code"), "claude"), (("./codex",), "command"), (("codex", "review"), "command")],
)
def test_a_reviewer_is_an_agent_in_any_spelling_or_else_a_command(words, adapter):
    assert reviewer_config(Mock(checkout=None), RunPolicy(reviewer=words)).adapter.name == adapter
