"""What an agent leaves is inspected before any of it is pushed."""

import pytest

from support.project import Project, ending
from support.shell import git
from support.world import said

KEY = "sk-ant-api03-" + "n0tReal" * 9
PEM = "-----BEGIN EC PRIVATE KEY-----\n" + "bm90IHJlYWw" * 5 + "\n-----END EC PRIVATE KEY-----"
CI = ".github/workflows/ci.yml"
COMMIT = "git add --all; git commit -qm"


def refused(project, task, script, path, secret):
    """The path is a finding, and the rest of the work is on the branch."""
    result = project.run(task, f"touch app.py; {script}", flags=("--repairs", 0))
    assert not project.holds(secret) and not project.holds(secret, project.clone())
    assert ending(result) == "unverified" and project.pull(task) is None
    assert path in said(task) and secret not in said(task) + str(result)
    assert project.changed(task) == ["app.py"] and secret in project.kept(result)


@pytest.mark.parametrize("committed", ["", f"; {COMMIT} Mine"], ids=["loose", "committed"])
def test_a_known_shape_of_secret_is_never_pushed(world, committed):
    refused(Project(world), world.ready(), f"echo {KEY} >key.py{committed}", "key.py", KEY)


def test_a_private_key_is_never_pushed(world):
    refused(Project(world), world.ready(), f"echo '{PEM}' >identity", "identity", "bm90IHJlYWw")


def test_a_key_store_is_never_pushed(world):
    refused(Project(world), world.ready(), "echo opaque-bytes >a.p12", "a.p12", "opaque-bytes")


def test_a_secret_variables_value_is_never_pushed_even_where_the_scope_names_the_file(world):
    project, task = Project(world), world.ready(scope="app.py, conf.py")
    project.me.env["DB_PASSWORD"] = "quince-harbour"
    refused(project, task, "echo quince-harbour >conf.py", "conf.py", "quince-harbour")


def test_a_dotenv_file_is_never_pushed(world):
    refused(Project(world), world.ready(), "echo HOST=db.lan >.env.local", ".env.local", "db.lan")


@pytest.mark.parametrize("script", ["git add -f test.ini", "cp test.ini renamed.txt"])
def test_a_copied_file_is_never_pushed_under_any_name(world, script):
    project = Project(world, {".gitignore": "*.ini\n"}, copy=["test.ini"])
    (project.clone() / "test.ini").write_text("host = db.lan\n")
    refused(project, world.ready(), script, script.split()[-1], "db.lan")


@pytest.mark.parametrize("scope", [{}, {"scope": ".github, app.py"}])
def test_a_protected_path_is_never_pushed(world, scope):
    project = Project(world, {CI: "on: push\n"})
    refused(project, world.ready(**scope), f"echo 'run: evil' >>{CI}", CI, "run: evil")


def test_a_deleted_workflow_is_put_back_even_after_a_crash(world):
    project, task = Project(world, {CI: "on: push\n"}), world.ready()
    result = project.run(task, f"touch app.py; rm {CI}; {COMMIT} Tidy; exit 1")
    assert ending(result) == "crashed" and project.changed(task) == ["app.py"]
    assert CI in said(task) and f"The work is on hidratador/{task}." in said(task)


def test_a_scope_allows_what_it_names(world):
    project = Project(world, {CI: "on: push\n"})
    task = world.ready(scope=".github/workflows, fixture.txt, .env, node_modules")
    script = f"mkdir node_modules; echo {KEY} | tee -a {CI[:-4]}2.yml fixture.txt .env"
    project.run(
        task, f"{script} node_modules/a.js", f"rm {CI[:-4]}2.yml node_modules/a.js; : >{CI}"
    )
    assert project.changed(task) == [".env", CI, "fixture.txt"] and "ci2.yml" in project.prompts[1]


def test_history_is_written_again_without_a_secret_that_the_agent_took_out(world):
    project, task = Project(world), world.ready()
    first = f"touch a.py; {COMMIT} First; touch b.py; echo {KEY} >key.txt; {COMMIT} 'With {KEY}'"
    result = project.run(task, first, f"git rm -q key.txt; {COMMIT} Tidy")
    assert result["ok"] and not project.holds(KEY) and project.changed(task) == ["a.py", "b.py"]
    log = git(project.remote, "log", "--format=%s", f"main..hidratador/{task}")
    assert log == "With [REDACTED]\nFirst" and "key.txt" in project.prompts[1]


def test_what_the_repository_has_already_is_no_finding(world):
    project = Project(world, {"fixtures.py": f"key = '{KEY}'\n", "db.md": "Use postgres.\n"})
    project.me.env["POSTGRES_PASSWORD"] = "postgres"
    script = (
        "git mv fixtures.py keys.py; echo postgres >.env.example; printf 'A\\n=======\\n' >a.md"
    )
    assert project.deliver(world.ready(), script) and len(project.prompts) == 1


@pytest.mark.parametrize("committed", ["", f"; {COMMIT} All"], ids=["loose", "committed"])
def test_dependency_folders_are_left_out_and_named(world, committed):
    project, task = Project(world, {"old/__pycache__/kept.txt": ""}), world.ready()
    script = """mkdir -p web/node_modules/a env; touch web/node_modules/a/b.js env/pyvenv.cfg env/x
                touch app.js old/__pycache__/more.txt"""
    result = project.run(task, script + committed)
    assert project.changed(task) == ["app.js", "old/__pycache__/more.txt"]
    assert [warning.split()[0] for warning in result["runs"][0]["warnings"]] == [
        "env",
        "web/node_modules",
    ]
    assert "web/node_modules" in project.pull(task).body and len(project.prompts) == 1


@pytest.mark.parametrize("committed", ["", f"; {COMMIT} All"], ids=["loose", "committed"])
def test_a_huge_file_is_left_out_kept_and_not_seen_by_verify(world, committed):
    project, task = Project(world, verify=["test ! -e dump.sql"]), world.ready()
    result = project.run(task, f"touch app.py; yes row | head -c 5000001 >dump.sql{committed}")
    assert result["ok"] and project.changed(task) == ["app.py"]
    assert "dump.sql" in project.pull(task).body and "row" in project.kept(result)


def test_conflict_markers_go_back_to_the_agent(world):
    project = Project(world)
    project.deliver(world.ready(), "printf '<<<<<<< ours\\n' >a.txt", "echo merged >a.txt")
    assert "a.txt has conflict markers" in project.prompts[-1]


def test_a_change_outside_the_scope_stays_a_finding_but_a_persons_is_none(world):
    project, task = (
        Project(world, top='shared_paths = ["uv.lock"]', repairs=0),
        world.ready(scope="src"),
    )
    assert ending(project.run(task, "mkdir src; touch src/a uv.lock stray")) == "unverified"
    project.commit({"theirs.md": "A note\n"}, task)
    project.retry(task)
    assert ending(project.run(task, "true", machine=world.machine())) == "unverified"
    assert "- stray is outside" in project.prompts[0] and "theirs.md" not in said(task)
    project.retry(task)
    assert project.deliver(task, "rm stray")
    assert project.changed(task) == ["src/a", "theirs.md", "uv.lock"]


def test_a_file_name_is_only_text(world):
    project, task = Project(world, repairs=0), world.ready(scope="src")
    project.run(task, r"""touch -- "$(printf '```\n@wes \377')" ' :(top)*' -rf""")
    assert "```?@wes ?" in said(task) and "````text" in said(task)
