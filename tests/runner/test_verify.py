"""Setting up, verifying and repairing; and the policy's [run]."""

import pytest

from support.project import Project, ending, executable, reports
from support.world import said

FILES = {"app.py": "fine\n", "check.sh": "! grep -q bug app.py || ! echo 'FAILED: it has a bug'\n"}
CHECK = "sh check.sh"


def test_work_that_passes_is_verified_at_the_commit_that_was_pushed(world):
    project, task = Project(world, FILES, verify=[CHECK]), world.ready()
    pull = project.deliver(task, "echo finer >app.py")
    assert world.machine().task(task)["verified"] == pull.commit.sha and CHECK in project.prompts[0]
    assert f"**Verified** at {pull.commit.sha[:7]}: `{CHECK}` passes" in pull.body


def test_with_no_lines_it_says_so(world):
    project, task = Project(world), world.ready()
    assert "**Not verified.**" in project.deliver(task, "touch a.py").body
    assert project.me.task(task)["verified"] is None


def test_a_failure_goes_back_to_the_agent_and_the_tokens_add_up(world):
    project, task = Project(world, FILES, verify=[CHECK]), world.ready()
    first, second = "echo bug >app.py", "echo mended >app.py"
    project.deliver(task, *(f"{s}; {reports(tokens=70)}; exit" for s in (first, second)))
    assert "FAILED: it has a bug" in project.prompts[1] and "healthz" in project.prompts[1]
    assert project.read(task, "app.py") == "mended" and project.me.task(task)["tokens_used"] == 140


def test_work_that_keeps_failing_is_not_handed_in_whatever_the_agent_says(world):
    project, task = Project(world, FILES, verify=[CHECK]), world.ready()
    result = project.run(task, "echo bug >app.py")
    assert project.pull(task) is None and (ending(result), len(project.prompts)) == (
        "unverified",
        3,
    )
    assert "FAILED: it has a bug" in said(task) and project.read(task, "app.py") == "bug"
    project.retry(task)
    assert "FAILED: it has a bug" in world.machine()("pack", task)["text"]


def test_no_repair_is_launched_on_a_spent_budget(world):
    project, task = Project(world, FILES, verify=[CHECK]), world.ready(budget=1000)
    result = project.run(task, f"echo bug >app.py; {reports(tokens=1000)}; exit")
    assert (ending(result), len(project.prompts)) == ("budget", 1)


def test_a_base_that_fails_too_spends_no_repair_and_stops_the_loop(world):
    project = Project(world, FILES | {"app.py": "bug\n"}, verify=[CHECK])
    first, second = world.ready(), world.ready()
    result = project.run("--next", "touch other.py", flags=["--loop"])
    assert (ending(result), result["exit"], len(project.prompts)) == ("base_failing", 3, 1)
    assert project.changed(first) == ["other.py"] and project.me.task(second)["attempt"] == 0
    assert project.me.status(first) == "READY"


def test_what_only_setup_and_verify_wrote_is_not_committed(world):
    setup = ["echo generated >>app.py; touch made.txt; mkdir .venv; touch .venv/a"]
    verify = ["touch report.xml; echo formatted >>README.md; test -e mended.py -o ! -e broken.py"]
    project, task = Project(world, FILES, setup=setup, verify=verify), world.ready()
    result = project.run(task, "touch broken.py; git add --all", "touch mended.py")
    assert project.changed(task) == ["broken.py", "mended.py"]
    assert result["runs"][0]["warnings"] == ["app.py was changed by setup, and put back"]


def test_a_setup_that_fails_on_the_base_launches_nothing_but_broken_work_is_the_agents(world):
    project, task = Project(world, FILES, setup=[CHECK]), world.ready()
    result = project.run(task, "true", flags=("--setup", "echo no compiler; false"))
    assert (ending(result), project.prompts) == ("setup_failed", []) and "no compiler" in said(task)
    project.run(task, "echo bug >app.py; exit 1")
    project.retry(task)
    project.deliver(task, "true", "echo mended >app.py")
    assert ["FAILED: it has a bug" in prompt for prompt in project.prompts] == [True, True]


def test_a_line_that_never_ends_is_bounded_by_the_timeout_and_obeys_a_hold(world, hurried):
    started = world.folder / "notes/started"
    hang = f"test ! -e a.py || (touch {started}; sleep 60)"
    project, slow, held = Project(world, verify=[hang], repairs=0), world.ready(), world.ready()
    world.github.on(lambda _: started.exists(), lambda _: held.label(world.admin, "hold:task"))
    assert ending(project.run(held, "touch a.py")) == "hold"
    assert ending(project.run(slow, "touch a.py", flags=("--timeout", 0.5))) == "unverified"
    assert "ran for over 0.5 s" in said(slow)


def test_a_lines_output_is_cut_around_its_error_and_redacted(world):
    noisy = "test ! -e a.py || (seq 900000; echo Error: refused $NPM_TOKEN; seq 9000; exit 1)"
    project, task = Project(world, verify=[noisy], repairs=0), world.ready()
    project.me.env["NPM_TOKEN"] = "quince-harbour"
    project.run(task, "touch a.py", flags=("--env", "NPM_TOKEN"))
    assert "Error: refused [REDACTED]" in said(task) and len(said(task)) < 10_000


def test_the_policy_names_the_command_and_flags_replace_its_lines(world):
    project, task = Project(world, command=["./agent.sh"], verify=["false"]), world.ready()
    executable(project.clone() / "agent.sh", f"touch a.py; {reports()}")
    (below := project.clone() / "src").mkdir()
    assert project.me.apply("run", task, "--verify", "", cwd=below)["runs"][0]["status"] == "REVIEW"


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("verfy = ['x']", "did you mean verify"),
        ("lease = 60", "move it above"),
        ("copy = ['../.env']", "not inside the repository"),
        ("base = '--upload-pack=x'", "not a branch"),
        ("agent = 'claude'\ncommand = ['x']", "keep one"),
        ("unconfined = true", "unknown key"),
    ],
)
def test_a_bad_run_table_is_refused_before_any_claim(world, line, words):
    world.policy(f"[run]\n{line}")
    with world.no_writes():
        world.machine().refused("run", world.ready(), "--", "true", words=words)


def test_only_ignored_files_are_copied_and_run_names_them(world, capsys):
    project = Project(world, {".gitignore": "*.ini\n"}, copy=["*.ini", "notes.txt"])
    (secret := project.me.home / "secret").write_text("private")
    (project.clone() / "link.ini").symlink_to(secret)
    for name in ("test.ini", "notes.txt"):
        (project.clone() / name).write_text(name)
    project.deliver(task := world.ready(), "ls >listing")
    assert project.read(task, "listing").split() == ["README.md", "listing", "test.ini"]
    assert "a copy of test.ini." in capsys.readouterr().err


def test_the_base_is_the_briefs_then_the_flags_and_a_missing_one_blocks_the_task(world):
    project = Project(world, {".github/PULL_REQUEST_TEMPLATE.md": "## Rollback\n"}, base="policy")
    for name in ("release/2.1", "flag"):
        project.commit({"VERSION": name}, name)
    tasks = [world.ready("Fix it\r\n\r\n**Base branch:** `release/2.1`"), world.ready()]
    pulls = [project.deliver(task, "cp VERSION a", flags=("--base", "flag")) for task in tasks]
    assert [pull.base for pull in pulls] == [project.read(task, "a") for task in tasks]
    assert pulls[0].base == "release/2.1" and "## Rollback" in project.prompts[0]
    lost, other = world.ready(base="gone"), world.ready(base="main")
    project.run("--next", "touch a", flags=["--loop"])
    assert "no branch gone" in said(lost) and project.pull(other)


def test_the_agent_is_not_pointed_at_the_users_virtualenv(world):
    project, task = Project(world), world.ready()
    venv = executable(project.clone() / ".venv/bin/pip", "true").parents[1]
    env = project.me.env
    env |= {"VIRTUAL_ENV": str(venv), "PATH": f"{venv}/bin:{env['PATH']}", "PYTHONPATH": str(venv)}
    project.deliver(task, "env >env.txt")
    assert str(venv) not in project.read(task, "env.txt")
