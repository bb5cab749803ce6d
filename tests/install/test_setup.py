import json
import re
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from hidratador.core.policy import POLICY_PATH, Labels, Policy, RunPolicy
from hidratador.core.policy import WORKFLOW_PATH as WORKFLOW
from hidratador.core.policy_file import read_policy
from hidratador.install import content as setup_content
from hidratador.install.content import FORM
from hidratador.install.files import RECEIPT
from hidratador.install.tooling import Tooling
from hidratador.packets.render import Templates
from support import ROOT
from support.jobs import evaluate
from support.project import executable
from support.world import REPO, any_request

OLD, NEW = (f"acme/hidratador@{digit * 40}" for digit in "ab")
INSTALL = ("setup", "install", "--action", OLD)
NEW_POLICY = Policy(merge="squash", daily_cost=50_000_000, format=3, run=RunPolicy(logs=7))


@pytest.fixture
def me(world, monkeypatch):
    installed_from(monkeypatch, {})
    machine = world.machine(world.admin)
    subprocess.run(["git", "init", "-q", "--template=", machine.home], check=True)
    return machine


def installed_from(monkeypatch, origin):
    package = SimpleNamespace(read_text=lambda name: json.dumps(origin))
    monkeypatch.setattr(setup_content.metadata, "distribution", lambda name: package)


def states(me):
    return {file["path"]: file["state"] for file in me("setup", "status")["files"]}


def contents(me):
    files = (me.home / ".github").rglob("*")
    return {str(f.relative_to(me.home)): f.read_bytes() for f in files if f.is_file()}


def put(me, path, text):
    (me.home / path).parent.mkdir(parents=True, exist_ok=True)
    (me.home / path).write_text(text)


def test_install_then_update_then_uninstall(world, me):
    with world.no_writes():
        rehearsal = me.apply(*INSTALL, "--dry-run")
    assert len(rehearsal["changes"]) == 4 and len(rehearsal["writes"]) == 9
    assert contents(me) == {} and set(states(me).values()) == {"missing"}

    me.apply(*INSTALL)
    assert set(states(me).values()) == {"current"} and set(world.repo.labels) == set(Labels())
    assert all(write.body["color"] and write.body["description"] for write in world.github.writes)

    put(me, POLICY_PATH, "lease = 60\n")
    with world.no_writes():
        assert me.apply("setup", "install")["changes"] == []
        me.apply("setup", "update", "--action", NEW)
    assert NEW in (me.home / WORKFLOW).read_text()

    me("setup", "uninstall")
    assert contents(me) == {POLICY_PATH: b"lease = 60\n"}


def test_without_apply_the_files_are_written_and_the_labels_are_not(world, me):
    with world.no_writes():
        done = me(*INSTALL)
    assert len(contents(me)) == 4 and "Add --apply" in " ".join(done["notes"])
    assert done["notices"] == []


def test_an_edited_file_is_never_lost(me):
    me(*INSTALL)
    for edit in ("# first\n", "# second\n"):
        put(me, WORKFLOW, edit)
        before = contents(me)
        assert states(me)[WORKFLOW] == "drifted"
        me.refused("setup", "update", kind="Conflict", words=WORKFLOW)
        me.refused("setup", "uninstall", kind="Conflict", words=WORKFLOW)
        assert contents(me) == before
        me("setup", "update", "--force")
    put(me, WORKFLOW, "# third\n")
    me("setup", "uninstall", "--force")
    kept = [contents(me)[f"{WORKFLOW}{end}"] for end in (".bak", ".2.bak", ".3.bak")]
    assert kept == [b"# first\n", b"# second\n", b"# third\n"]


def test_a_refusal_writes_no_file_and_no_label(world, me):
    put(me, FORM, "name: Ours\n")
    with world.no_writes():
        me.refused(*INSTALL, kind="Conflict", words=FORM)
    me("setup", "uninstall")
    assert contents(me) == {FORM: b"name: Ours\n"}


def test_an_identical_file_is_adopted(me):
    me(*INSTALL)
    (me.home / RECEIPT).unlink()
    assert not any(file["managed"] for file in me("setup", "status")["files"])
    done = me(*INSTALL)
    assert [change["path"] for change in done["changes"]] == [RECEIPT]
    assert [file["managed"] for file in done["files"]] == [True, True, False]


def test_crlf_and_a_bom_are_no_drift(me):
    me(*INSTALL)
    for path, text in contents(me).items():
        (me.home / path).write_bytes(b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"))
    assert set(states(me).values()) == {"current"} and me("setup", "update")["changes"] == []


def test_nothing_is_written_through_a_link(me, tmp_path):
    me(*INSTALL)
    outside = (me.home / WORKFLOW).rename(tmp_path / "outside.yml")
    (me.home / WORKFLOW).symlink_to(outside)
    me.refused("setup", "update", kind="Conflict", words="symbolic link")
    me("setup", "update", "--force", "--action", NEW)
    assert OLD in outside.read_text() and not (me.home / WORKFLOW).is_symlink()

    folder = me.home / ".github/workflows"
    folder.symlink_to(folder.rename(tmp_path / "elsewhere"))
    me.refused(*INSTALL, "--force", kind="Conflict", words=".github/workflows is a symbolic link")


def test_a_full_disk_changes_nothing(me, monkeypatch):
    me(*INSTALL)
    before, real_open = contents(me), Path.open

    def filling_up(path, mode="r", *given, **named):
        if mode == "x" and "hidratador-setup" in path.name:
            raise OSError(28, "No space left on device")
        return real_open(path, mode, *given, **named)

    monkeypatch.setattr(Path, "open", filling_up)
    me.refused("setup", "update", "--action", NEW, words="No space left")
    assert contents(me) == before


def test_a_receipt_of_format_1_still_opens(me):
    shutil.copytree(ROOT / "tests/fixtures/format-1/setup", me.home / ".github")
    assert states(me) == {WORKFLOW: "current", FORM: "current", POLICY_PATH: "missing"}
    assert me("setup", "update")["action"] == OLD


@pytest.mark.parametrize(
    ("text", "words"),
    [('{"format": 2}', "format 2"), ("<<<<<<< HEAD", "not a receipt"), ("[]", "not a receipt")],
)
def test_a_newer_or_corrupt_receipt_is_refused(me, text, words):
    me(*INSTALL)
    put(me, RECEIPT, text)
    before = contents(me)
    for step in ("update", "uninstall"):
        me.refused("setup", step, "--force", kind="ValidationError", words=words)
    assert contents(me) == before


def test_a_receipt_cannot_point_uninstall_at_other_files(me):
    put(me, "README.md", "Ours")
    put(me, RECEIPT, json.dumps({"format": 1, "action": OLD, "files": {"README.md": ""}}))
    me("setup", "uninstall", "--force")
    assert (me.home / "README.md").read_text() == "Ours"


def test_a_sole_operator_may_accept_their_own_work_and_is_told(world, me):
    me(*INSTALL)
    assert read_policy((me.home / POLICY_PATH).read_text(), "") == NEW_POLICY

    (me.home / POLICY_PATH).unlink()
    world.repo.roles = {world.admin: "admin", world.bot: "write", world.outsider: "read"}
    assert "self_accept" in " ".join(me(*INSTALL)["notes"])
    assert read_policy((me.home / POLICY_PATH).read_text(), "") == NEW_POLICY._replace(
        self_accept=True
    )


def test_the_policys_comments_show_every_default():
    text = setup_content.policy_text(Templates({}), False, "squash", Tooling())
    uncommented = re.sub(r"(?m)^# (?=\w+ = |\[labels)", "", text)
    assert read_policy(uncommented, "") == NEW_POLICY._replace(cost_budget=10_000_000)
    assert all(re.search(rf"(?m)^\[?{key}\b", uncommented) for key in Policy._fields)


def test_a_stale_checkout_gets_the_default_branchs_policy_and_labels(world, me):
    world.policy(policy := '[labels]\nready = "agent: go"\n')
    world.repo.create_label("Station:Inbox")
    done = me.apply(*INSTALL)
    assert (me.home / POLICY_PATH).read_text() == policy and len(done["writes"]) == 8
    assert "agent: go" in world.repo.labels and "station:ready" not in world.repo.labels


def test_only_apply_needs_github(world, me):
    world.github.fail(any_request, 503, times=None)
    me.refused(*INSTALL, kind="adapter")
    assert contents(me) == {}
    assert "labels were not checked" in me(*INSTALL)["notes"][0]


def test_a_label_whose_reply_was_lost_is_made_once(world, me):
    world.github.fail(lambda request: request.is_write, 502, after_commit=True)
    me.apply(*INSTALL)
    assert len(world.github.writes) == len(world.repo.labels) == 9


def test_bad_input_is_refused(world, me):
    for action in ("acme/hidratador", "", f"{OLD}\n      - run: evil", "acme/x@${{ x }}"):
        me.refused("setup", "install", "--action", action, words="not an Action")
    put(me, POLICY_PATH, "leese = 1")
    me.refused(*INSTALL, words="did you mean lease")
    assert states(me)[WORKFLOW] == "missing"
    stray = world.machine()
    (stray.home / ".git").mkdir()
    stray.refused(*INSTALL, words="no git checkout")


def test_the_action_is_where_the_program_came_from_or_must_be_named(me, monkeypatch):
    me.refused("setup", "install", words="cannot tell")
    for action in (OLD, NEW):
        source = {"url": "ssh://git@github.com/acme/hidratador.git"}
        installed_from(monkeypatch, source | {"vcs_info": {"commit_id": action[-40:]}})
        assert me("setup", "update")["action"] == action
    assert "can be moved" in " ".join(me("setup", "update", "--action", "our/fork@v1")["notes"])
    assert me("setup", "update")["action"] == "our/fork@v1"


def test_a_clones_commit_is_used_only_once_it_is_pushed(me, monkeypatch, tmp_path):
    def git(*words):
        who = ("-c", "user.name=Ada", "-c", "user.email=ada@example.com")
        return subprocess.check_output(["git", *who, *words], cwd=tmp_path, text=True).strip()

    git("init", "-q")
    git("remote", "add", "origin", "git@github.com:acme/hidratador.git")
    git("commit", "-q", "--allow-empty", "-m", "Begin")
    installed_from(monkeypatch, {"url": tmp_path.as_uri(), "dir_info": {}})
    me.refused("setup", "install", words="cannot tell")
    git("update-ref", "refs/remotes/origin/main", "HEAD")
    assert me("setup", "install")["action"] == f"acme/hidratador@{git('rev-parse', 'HEAD')}"


def test_renamed_labels_and_overridden_templates_reach_the_files(me):
    me(*INSTALL)
    put(me, POLICY_PATH, '[labels]\nready = "let\'s: go 🚀"\ninbox = "it\'s #new"\n')
    assert [file["outdated"] for file in me("setup", "status")["files"]] == [True, True, False]
    me("setup", "update")
    condition = yaml.safe_load((me.home / WORKFLOW).read_text())["jobs"]["reconcile"]["if"]
    assert evaluate(condition, event("labeled", label="Let's: go 🚀"))
    assert yaml.safe_load((me.home / FORM).read_text())["labels"] == ["it's #new"]

    put(me, ".github/hidratador/issue-form.yml.j2", "name: Ours")
    me("setup", "update")
    assert (me.home / FORM).read_text() == "name: Ours\n"


def test_the_forms_answers_read_as_a_brief(world, me):
    me(*INSTALL)
    fields = [f["attributes"] for f in yaml.safe_load((me.home / FORM).read_text())["body"]]

    def submitted(answer):
        body = "\n\n".join(f"### {field['label']}\n\n{answer(field)}" for field in fields)
        return me.task(world.issue(body, labels=["station:inbox"]))

    full = submitted(lambda f: f.get("placeholder") or f.get("options", [f"The {f['label']}"])[0])
    assert (full["objective"], full["acceptance"]) == ("The Objective", "The Acceptance")
    assert (full["scope"], full["depends_on"]) == (["src/api", "tests/api"], ["12", "15"])
    assert (full["token_budget"], full["priority"]) == (200_000, 3)
    bare = submitted(lambda field: "Fix it" if field is fields[0] else "_No response_")
    assert (bare["objective"], bare["scope"], bare["priority"]) == ("Fix it", [], 0)


def event(action, on="", label="", comment="", by="MEMBER", private=False, **issue):
    """`by` is how both the sender and the issue's author stand to the repository."""
    sender = {"login": "pat", "type": "User"}
    issue = {"user": sender} | issue
    issue |= {"number": 7, "labels": [{"name": on}], "author_association": by}
    payload = {"action": action, "issue": issue, "sender": sender}
    payload["repository"] = {"private": private}
    payload["label"] = {"name": label} if label else None
    payload["comment"] = {"body": comment, "author_association": by} if comment else None
    return {"event_name": "issue_comment" if comment else "issues", "event": payload}


def closed_pull(home=REPO, author="pat"):
    pull = {"number": 8, "head": {"repo": {"full_name": home}}, "user": {"login": author}}
    return {"event_name": "pull_request", "repository": REPO, "event": {"pull_request": pull}}


def by_an_app(case):
    case["event"]["sender"] = {"login": "worker[bot]", "type": "Bot"}
    return case


def on_pull(action, label=""):
    case = closed_pull()
    case["event"] |= {"action": action, "label": {"name": label} if label else None}
    return case


def workflow(action=OLD, agent="", path=WORKFLOW):
    return setup_content.managed_texts(Templates({}), Policy(), action, agent)[path]


def test_a_runner_starts_for_what_matters_and_nothing_else():
    ready, inbox = "station:ready", "station:inbox"
    wanted = [
        {"event_name": "schedule"},
        {"event_name": "workflow_dispatch"},
        closed_pull(),
        *(on_pull(what) for what in ("dequeued", "ready_for_review", "reopened")),
        on_pull("labeled", "hold:task"),
        *(by_an_app(event("labeled", label=name)) for name in (ready, "station:review")),
        by_an_app(event("unlabeled", label="hold:task")),
        on_pull("unlabeled", "hold:all"),
        on_pull("submitted") | {"event_name": "pull_request_review"},
        ended(),
        *(event(what, label=name) for what in ("labeled", "unlabeled") for name in Labels()),
        *(event(what, ready) for what in ("edited", "assigned", "unassigned", "closed")),
        *(event(what, ready, by="NONE") for what in ("edited", "closed")),
        event("reopened", "station:done"),
        event("closed", "hold:all"),
        event("labeled", inbox, label=ready, by="NONE"),
        event("created", inbox, comment="Thanks.\n/TASK ready", by="CONTRIBUTOR"),
        event("created", inbox, comment="/task ready", by="NONE", private=True),
        event("created", ready, comment="Use port 8080."),
        event("created", "station:blocked", comment="Yes, the database too."),
        event("created", comment="/task revise Rename it", pull_request={"url": "x"}),
        event("created", comment="Why?", pull_request={"url": "x"}, body="<!-- hidratador-desc"),
        event("created", comment="Why?", pull_request={"url": "x"}, user={"type": "Bot"}),
    ]
    unwanted = [
        closed_pull(home="olly/api"),
        closed_pull(author="dependabot[bot]"),
        on_pull("labeled", "size/L"),
        by_an_app(event("labeled", label="station:in-progress")),
        by_an_app(event("unlabeled", label=ready)),
        ended("Hidratador"),
        ended(home="olly/api"),
        event("labeled", ready, label="bug"),
        *(event(what, "bug") for what in ("edited", "assigned", "closed")),
        event("created", "bug", comment="/task ready"),
        event("created", comment="Looks good.", pull_request={"url": "x"}),
        event("created", comment="/task cancel", by="NONE", pull_request={"url": "x"}),
        event("created", inbox, comment="Thanks."),
        event("created", ready, comment="<!-- hidratador:x --> Comment /task retry"),
        event("created", ready, comment="/task cancel", by="NONE"),
        event("labeled", inbox, label=inbox, by="NONE"),
        event("edited", inbox, by="NONE"),
    ]
    parsed = yaml.safe_load(workflow())
    condition, triggers = parsed["jobs"]["reconcile"]["if"], parsed[True]  # YAML reads `on` so
    for case in wanted:
        types = (triggers[case["event_name"]] or {}) if "action" in case.get("event", ()) else None
        assert evaluate(condition, case), case
        assert types is None or case["event"]["action"] in types["types"]
    assert [case for case in unwanted if evaluate(condition, case)] == []


WORK = ".github/workflows/hidratador-work.yml"


def ended(name="CI", branch="hidratador/7", event="pull_request", home=REPO, **more):
    run = {"name": name, "head_branch": branch, "event": event, "conclusion": "failure"}
    run |= {"head_repository": {"full_name": home}, "actor": {"type": "User"}} | more
    payload = {"workflow_run": run, "repository": {"default_branch": "main"}}
    return {"event_name": "workflow_run", "repository": REPO, "event": payload}


def test_work_starts_for_ci_and_for_what_the_bot_heard_and_never_for_itself():
    def status(state, branch):
        return {"event_name": "status", "event": {"state": state, "branches": [{"name": branch}]}}

    wanted = [
        {"event_name": "schedule"},
        ended(),
        ended(branch="main", event="push"),
        ended("Hidratador", "main", "issues"),
        ended("Hidratador", "pats-branch", "pull_request_review", actor={"type": "Bot"}),
        {"event_name": "check_suite", "event": {"check_suite": {"head_branch": "hidratador/7"}}},
        status("failure", "hidratador/7"),
    ]
    unwanted = [
        ended("Hidratador work"),
        ended(home="olly/api"),
        ended(branch="pats-branch"),
        ended("Hidratador", "main", "issues", conclusion="skipped"),
        ended("Hidratador", "main", "issues", actor={"type": "Bot"}),
        ended("Hidratador", "main", "schedule"),
        status("pending", "hidratador/7"),
        status("failure", "pats-branch"),
    ]
    condition = yaml.safe_load(workflow(agent="claude", path=WORK))["jobs"]["poll"]["if"]
    assert [case for case in (*wanted, *unwanted) if evaluate(condition, case)] == wanted
    bot = yaml.safe_load(workflow(agent="claude"))
    review = closed_pull() | {"event_name": "pull_request_review"}
    assert evaluate(bot["jobs"]["reconcile"]["if"], review)
    assert "workflow_run" not in bot[True]  # or each would start the other for ever


def test_the_work_workflow_is_kept_until_it_is_taken_away(me):
    (me.home / "pyproject.toml").write_text(UV % "dev")
    assert "CODEX_API_KEY" in " ".join(me(*INSTALL, "--agent", "Codex")["notes"])
    text = (me.home / WORK).read_text()
    assert "--agent codex" in text and "pipx install uv " in text
    assert me("setup", "update", "--action", OLD)["changes"] == []
    me.refused("setup", "update", "--agent", "clod", words="clod")
    me("setup", "update", "--action", OLD, "--agent", "none")
    assert not (me.home / WORK).exists() and (me.home / WORKFLOW).read_text() == workflow()


def test_the_number_of_runners_is_kept_until_the_agent_goes(me):
    me.refused(*INSTALL, "--runners", 2, words="--runners goes with --agent")
    me.refused(*INSTALL, "--agent", "codex", "--runners", 0, words="runners")
    me(*INSTALL, "--agent", "codex", "--runners", 3)
    assert me("setup", "update")["changes"] == []
    assert "next --limit 3" in (me.home / WORK).read_text()
    me("setup", "update", "--agent", "none")
    me("setup", "update", "--agent", "codex")
    assert "next --limit 1" in (me.home / WORK).read_text()
    assert "runners" not in (me.home / RECEIPT).read_text()


def work_job(agent="claude", **run):
    texts = setup_content.managed_texts(Templates({}), Policy(run=RunPolicy(**run)), OLD, agent)
    return yaml.safe_load(texts[WORK])["jobs"]["work"]


@pytest.mark.parametrize("timeout", [60, 7200, 5 * 3600])
def test_the_job_outlasts_an_attempt_that_begins_at_the_last_moment(timeout):
    job = work_job(timeout=timeout)
    (most,) = re.findall(r"--max-time (\d+)", str(job))
    assert 600 <= int(most) < job["timeout-minutes"] * 60 - timeout


def test_a_reviewer_is_installed_too_and_either_agent_failing_to_start_fails_the_job(tmp_path):
    job = work_job(reviewer=("Qwen",))
    assert "secrets.OPENAI_API_KEY" in str(job) and "'node-version': 22" in str(job)
    assert "setup-node" not in str(work_job(reviewer=("./review.sh",)))
    (script,) = (step["run"] for step in job["steps"] if "npm install" in step.get("run", ""))
    assert "--allow-scripts=@anthropic-ai/claude-code," in script

    def succeeds(broken):
        for name in ("npm", "claude", "qwen"):
            executable(tmp_path / name, f"exit {int(name == broken)}")
        bash = [shutil.which("bash"), "-ec", script]
        return subprocess.run(bash, env={"PATH": str(tmp_path)}).returncode == 0

    assert [succeeds(broken) for broken in ("", "claude", "qwen")] == [True, False, False]


@pytest.mark.parametrize(
    ("number", "queued"), [("12", ""), ("", "refs/heads/gh-readonly-queue/pr-3-a/pr-12-0a1b2c")]
)
def test_the_example_gate_finds_its_pull_request_in_a_merge_queue_too(tmp_path, number, queued):
    gate = yaml.safe_load((ROOT / "docs/examples/gate.yml").read_text())
    env = {"NUMBER": number, "QUEUED": queued, "GITHUB_OUTPUT": str(tmp_path / "output")}
    subprocess.run([shutil.which("bash"), "-ec", gate["jobs"]["gate"]["steps"][0]["run"]], env=env)
    assert "merge_group" in gate[True] and (tmp_path / "output").read_text() == "number=12\n"


def test_a_waiting_run_gives_way_only_to_one_that_covers_it():
    queue = yaml.safe_load(workflow())["jobs"]["reconcile"]["concurrency"]
    resume = event("unlabeled", label="hold:all")
    cases = [event("edited"), closed_pull(), resume, {"event_name": "schedule"}]
    groups = [evaluate(queue["group"].removeprefix("hidratador-"), case) for case in cases]
    assert groups == [7, 8, "board", "board"] and not queue["cancel-in-progress"]


def test_our_own_workflow_and_the_example_are_what_setup_writes():
    assert (ROOT / WORKFLOW).read_text() == workflow("./")
    assert (ROOT / "docs/examples/bot.yml").read_text() == workflow("OWNER/hidratador@COMMIT")


UV = '[project]\nname = "a"\n[dependency-groups]\n%s = ["pytest>=8"]\n'


def test_a_new_policy_gets_the_commands_that_the_repository_shows(me):
    put(me, "setup.py", "extras_require={'test': ['pytest']}"), put(me, "tests/test_a.py", "")
    notes = me(*INSTALL)["notes"]
    text = (me.home / POLICY_PATH).read_text()
    run = read_policy(text, "").run
    assert len(run.setup) == 2 and len(run.verify) == 1 and "hidratador verify" in notes[-1]
    assert all(
        f'"{each}"' in text and each in " ".join(notes) for each in (*run.setup, *run.verify)
    )


def test_a_linter_alone_is_no_test_command(me):
    put(me, ".pre-commit-config.yaml", "repos: []")
    assert "No test command" in " ".join(me(*INSTALL)["notes"])
