"""`run` brings an approved pull request up to date, and its approval outlives only that."""

import pytest

from support.project import Project, reports
from support.reviewing import MERGE
from support.shell import git

KEEP_BOTH = r"sed -i '/^[<=>]\{7\}/d' NEWS"


@pytest.fixture
def project(world):
    verify = ["test ! -e broken"]
    return Project(world, {"NEWS": "first\n"}, MERGE, confined=False, verify=verify)


@pytest.fixture
def pull(world, project):
    """It adds a line to NEWS, and is approved."""
    pull = project.deliver(world.ready(), "echo mine >>NEWS")
    pull.review(world.admin, state="APPROVED")
    world.later()
    return pull


def launches(project, script="false", machine=None):
    result = project.run("--next", script, machine=machine)
    assert result["ok"], result
    return project.prompts


def is_merged(world, pull):
    world.machine().apply("poll")
    world.later()
    return pull.merged


def test_an_approval_survives_an_update_and_a_conflict_that_keeps_both_sides(world, project, pull):
    project.commit({"other": "text\n"})
    assert not is_merged(world, pull)
    assert launches(project, machine=world.machine(world.admin)) == []
    assert pull.commit.sha[:7] in pull.body and "Added the route" in pull.body
    project.commit({"NEWS": "first\ntheirs\n"})
    assert len(launches(project, KEEP_BOTH)) == 1
    assert is_merged(world, pull) and pull.requested == [] and pull.comments == []
    assert git(project.remote, "show", "main:NEWS") == "first\nmine\ntheirs"


def test_any_other_resolution_voids_it_and_is_shown_by_itself(world, project, pull):
    project.commit({"NEWS": "first\ntheirs\n", "other": "only on the base\n"})
    launches(project, f"{KEEP_BOTH}; echo 'debug = True' >settings.py")
    assert not is_merged(world, pull) and pull.requested == [world.admin]
    (comment,) = pull.comments
    assert "+debug = True" in comment.body and "only on the base" not in comment.body


def test_an_update_that_fails_goes_to_an_agent(world, project, pull):
    project.commit({"check": "! grep mine NEWS\n"})
    world.policy(f'{MERGE}[run]\nverify = ["sh check"]\nrepairs = 0')
    (prompt,) = launches(project, "sed -i s/mine/ours/ NEWS")
    assert "sh check" in prompt and "GET /healthz" in prompt
    assert not is_merged(world, pull)


def test_an_update_leaves_the_reviewers_word_and_the_tests_as_they_were(world):
    reviewer = ["sh", "-c", reports("changes", "It lacks a test")]
    project = Project(
        world, (), MERGE, confined=False, verify=["true"], reviewer=reviewer, repairs=0
    )
    pull = project.deliver(task := world.ready(), "echo mine >NEWS")
    old, body, tests = pull.commit.sha, pull.body, project.me.task(task)["tests"]
    pull.review(world.admin, state="APPROVED"), project.commit({"other": "text\n"})
    world.policy(f'{MERGE}[run]\nverify = ["true"]\nreviewer = ["false"]')
    assert launches(project) == [] and "It lacks a test" in body
    assert pull.body == body.replace(old[:7], pull.commit.sha[:7], 1) != body
    assert project.me.task(task)["tests"] == tests is not None


def test_an_update_does_not_push_an_agents_unfinished_work(world, project, pull):
    (task,), _ = pull.closes, project.commit({"half.py": "half\n"}, "scratch")
    git(project.remote, "update-ref", f"refs/hidratador/wip/{task}", "scratch")
    project.commit({"other": "text\n"})
    assert len(launches(project, "echo whole >half.py")) == 1


def test_a_base_that_outruns_three_updates_takes_a_new_approval(world, project, pull):
    for n in range(3):
        project.commit({f"other{n}": "text\n"})
        assert launches(project) == []
    project.commit({"last": "text\n"})
    assert not is_merged(world, pull)
    assert ["3 updates" in comment.body for comment in pull.comments] == [True]
    pull.comment(world.admin, "/task accept"), world.later()
    assert launches(project) == [] and is_merged(world, pull)


def test_an_update_names_the_commands_that_it_ran(world, project, pull):
    project.commit({"other": "text\n"})
    world.policy(f'{MERGE}[run]\nverify = ["test -e other"]')
    assert launches(project) == [] and "broken" not in pull.body
    assert f"**Verified** at {pull.commit.sha[:7]}: `test -e other` passes" in pull.body
