import subprocess

import pytest

from hidratador.core.policy import POLICY_PATH, Policy
from hidratador.core.policy import WORKFLOW_PATH as WORKFLOW
from hidratador.install.content import managed_texts
from hidratador.packets.render import Templates
from support.world import any_request, stub_programs


@pytest.fixture
def me(world):
    """An admin who has installed the bot and pushed it."""
    machine = world.machine(world.admin)
    subprocess.run(["git", "init", "-q", "--template=", machine.home], check=True)
    machine.apply("setup", "install", "--action", f"acme/hidratador@{'a' * 40}")
    for path in (WORKFLOW, POLICY_PATH):
        world.repo.put_file(path, (machine.home / path).read_text())
    action = world.github.repo("acme/hidratador")
    action.put_file("action.yml", "name: Hidratador")
    action.tags.append("a" * 40)
    return machine


def complaints(machine, *options):
    """Each check that warns or fails. All must give a remedy, and only a failure exits 2."""
    with machine.world.no_writes():
        result = machine.call("--apply", "doctor", *options)
    found = {c["name"]: c for c in result["checks"] if c["status"] in ("warn", "fail")}
    assert all(check["hint"] and "doctor`" not in check["hint"] for check in found.values())
    assert result["exit"] == 2 * any(check["status"] == "fail" for check in found.values())
    return {name: f"{c['status']}: {c['detail']} ({c['hint']})" for name, c in found.items()}


def test_a_healthy_repository_passes_every_check(world, me):
    names = "board ledger token quota account policy format templates permissions labels workflow"
    names += " action work notify merging confinement"
    for machine in (me, world.machine()):
        checks = {check["name"]: check["status"] for check in machine("doctor")["checks"]}
        assert checks == dict.fromkeys(names.split(), "ok")


def test_a_new_repository_is_pointed_to_setup(world):
    found = complaints(world.machine())
    assert "format = 3" in found.pop("format") and found.keys() == {"labels", "workflow"}
    assert all(text.startswith("warn") and "setup install" in text for text in found.values())


def test_a_policy_that_lets_the_last_release_merge_is_named(world, me):
    world.policy("format = 2")
    assert "put `format = 3`" in complaints(world.machine())["format"]


@pytest.mark.parametrize("classic", [False, True])
def test_a_rule_that_would_stop_every_merge_is_named(world, me, classic):
    world.repo.protect(signatures=True, classic=classic)
    assert all("signed" in complaints(m)["merging"] for m in (me, world.machine()))
    subprocess.run(["git", "-C", me.home, "config", "commit.gpgSign", "true"], check=True)
    assert complaints(me) == {}
    world.repo.protect(linear=True, classic=classic)
    world.policy('format = 3\nmerge = "merge"')
    assert 'Put merge = "squash"' in complaints(world.machine())["merging"]


def test_a_new_policy_merges_by_the_best_method_that_is_allowed(world, request):
    world.repo.merge_methods = ("merge", "rebase")
    world.repo.protect(methods=("squash", "rebase"))
    me = request.getfixturevalue("me")
    assert 'merge = "rebase"' in world.repo.files[POLICY_PATH]
    assert "conflict" in complaints(me)["merging"]


def test_the_local_board_needs_no_github(world):
    me = world.local()
    assert complaints(me) == {} and world.github.log == []
    me.db.with_name("hidratador.toml").write_text("leese = 1")
    assert "did you mean lease" in complaints(me)["policy"]


def test_a_bad_ledger_is_named_and_left_alone(world):
    me = world.local()
    (notes := me.home / "notes.txt").write_text("Mine")
    for path in (me.home, notes):
        assert complaints(me, "--db", path)["ledger"].startswith("fail")
    assert notes.read_text() == "Mine"
    me("init")
    me.db.chmod(0o644)
    assert "chmod 600" in complaints(me)["ledger"]


def test_a_missing_or_expired_token_is_the_only_complaint(world, me):
    world.github.new_token(world.admin)
    found = complaints(me)
    assert found.keys() == {"token"} and me.env.pop("HIDRATADOR_TOKEN") not in found["token"]
    assert "gh auth login" in complaints(me)["token"]


def test_an_unreachable_github_and_a_wrong_name_are_told_apart(world, me):
    assert "no such repository" in complaints(me, "--repo", "acme/apii")["account"]
    assert "not a repository" in complaints(me, "--repo", "api")["board"]
    world.github.fail(any_request, 503, times=None)
    assert "503" in complaints(me)["token"]
    assert complaints(me, "--offline") == {}


def test_an_account_that_may_not_write_is_told_why(world, me):
    world.repo.grant(app := world.github.app("ours"), "write")
    assert "trusted_bots" in complaints(world.machine(app))["permissions"]
    assert "triage" in complaints(world.machine(world.outsider))["permissions"]
    assert "push access" in complaints(world.machine(world.triager))["permissions"]


def test_a_spent_quota_fails(world, me):
    world.github.exhaust(world.admin)
    found = complaints(me)
    assert found.keys() == {"quota"} and found["quota"].startswith("fail: core 0 of")


def test_a_broken_policy_and_a_broken_template_are_both_found(world, me):
    world.policy("leese = 1")
    world.repo.put_file(".github/hidratador/packet.md.j2", "{% if %}")
    found = complaints(me)
    assert "did you mean lease" in found["policy"] and "packet.md.j2, line 1" in found["templates"]


def test_a_renamed_label_is_followed_until_it_works(world, me):
    (me.home / POLICY_PATH).write_text(policy := 'format = 3\n[labels]\nready = "go"')
    assert "Push it" in complaints(me)["policy"]
    world.policy(policy)
    found = complaints(me)
    assert "missing: go" in found["labels"] and "setup update" in found["workflow"]
    me.apply("setup", "update")
    world.repo.put_file(WORKFLOW, (me.home / WORKFLOW).read_text())
    assert complaints(me) == {}


def test_the_work_workflow_needs_its_app_and_its_secrets(world, me):
    path = ".github/workflows/hidratador-work.yml"
    texts = managed_texts(Templates({}), Policy(), "acme/hidratador@v1", "claude")
    world.repo.put_file(path, texts[path])
    world.repo.secrets = ["HIDRATADOR_APP_ID", "HIDRATADOR_APP_PRIVATE_KEY"]
    found = complaints(world.machine(world.admin))["work"]
    assert "trusted_bots" in found and "ANTHROPIC_API_KEY" in found and "APP_ID" not in found
    world.repo.secrets.append("ANTHROPIC_API_KEY")
    world.policy('format = 3\ntrusted_bots = ["github-actions", "acme-agents"]')
    assert "work" not in complaints(world.machine(world.admin))


def test_an_action_that_cannot_run_is_named(world, me):
    action = world.github.repos["acme/hidratador"]
    action.private, action.roles[world.admin] = True, "read"
    assert "acme/hidratador@aaa" in (found := complaints(me)["action"]) and "private" in found
    action.tags.clear()
    assert "there is no Action" in complaints(me)["action"]


def test_a_name_that_reaches_nobody_is_named(world, me):
    (me.home / POLICY_PATH).unlink()
    world.policy('format = 3\nnotify = ["ada", "adda", "acme/owners"]')
    assert "no account is called adda," in complaints(me)["notify"]


def test_agents_that_cannot_be_confined_are_a_warning(world, me):
    del me.env["HIDRATADOR_UNCONFINED"]
    stub_programs(world.stubs, ["bwrap", "sandbox-exec"])
    assert "--unconfined" in complaints(me)["confinement"]


def trial_rows(result):
    return {c["name"]: c["status"] for c in result["checks"] if c["name"].startswith("trial")}


def test_a_trial_needs_apply_and_touches_only_an_issue_of_its_own(world, me):
    world.ready()
    with world.no_writes():
        assert trial_rows(me("doctor", "--trial")) == {"trial": "skip"}
    world.github.reset_log()

    rows = trial_rows(me.apply("doctor", "--trial"))

    assert list(rows.values()) == ["ok"] * 5
    issue = world.repo.issues[2]
    assert issue.state == "closed" and not world.repo.issues[1].comments
    assert "station:ready" not in {getattr(item, "detail", "") for item in issue.timeline}


def test_a_trial_finds_that_comments_lag_and_still_closes_its_issue(world, me):
    world.github.comment_lag = 4
    result = me.call("--apply", "doctor", "--trial")
    assert trial_rows(result)["trial lag"] == "fail" and "HIDRATADOR_SETTLE" in result["hint"]
    assert world.repo.issues[1].state == "closed"
