"""The policy, the templates and the token: what they change, and how bad ones are refused."""

import subprocess

import pytest

from support.world import keyed, said, stations

TEMPLATES = ".github/hidratador"


def test_the_policy_sets_budget_lease_and_who_is_called(world):
    world.policy('\ufefftoken_budget = "50k"\r\nlease = 60\r\nnotify = ["@acme/oncall", "wes"]\r\n')
    issue, laptop = world.ready(), world.machine()
    assert laptop.task(issue)["token_budget"] == 50_000
    laptop.start(issue)

    world.later(61)
    laptop.apply("poll")

    assert "@acme/oncall" in said(issue) and "@wes" in said(issue) and "@ada" not in said(issue)


def test_renamed_labels_are_the_only_ones_that_count_even_on_a_warm_ledger(world):
    renamed, laptop = world.issue(labels=["Agent: Go"]), world.machine()
    laptop.apply("poll")
    world.later(300)
    world.policy('[labels]\nready = "agent: go"\nin_progress = "agent/busy #1"')
    ignored = world.ready()

    laptop.apply("poll")
    assert keyed(renamed, "handoff-1-1") and not ignored.comments
    session = laptop.start(renamed)
    assert renamed.labels == ["agent/busy #1"]
    laptop.apply("release", session)
    assert renamed.labels == ["Agent: Go"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("token_budgit = 5", "did you mean token_budget"),
        ("[labels]\nredy = 'go'", "did you mean ready"),
        ("lease = 'soon'", "lease"),
        ("auto_retry = ['flaky']", "flaky"),
        ("[labels]\nready = 'station:done'", "same name"),
        ("lease = ", "hidratador.toml"),
        (b"\xff\xfe", "not a text file"),
    ],
)
def test_a_bad_policy_stops_every_write_until_it_is_fixed(world, text, words):
    issue, laptop = world.ready(), world.machine()
    laptop("poll")
    world.policy(text)

    with world.no_writes():
        for command in (["poll"], ["poll"], ["start", issue, "--owner", "w"]):
            laptop.refused(*command, kind="ValidationError", words=words)

    world.policy("lease = 60")
    laptop.apply("poll")
    assert keyed(issue, "handoff-1-1")


def test_a_checkout_names_the_board_but_its_own_policy_file_counts_for_nothing(world):
    issue, laptop = world.ready(), world.machine()
    del laptop.env["HIDRATADOR_REPO"]
    for command in (["init", "-q"], ["remote", "add", "origin", "git@github.com:acme/api.git"]):
        subprocess.run(["git", *command], cwd=laptop.home, check=True)
    assert (laptop("poll")["board"], laptop("status")["board"]) == ("acme/api", "local")

    (laptop.home / ".github").mkdir()
    (laptop.home / ".github/hidratador.toml").write_text("token_budget = 7")

    assert laptop.task(issue)["token_budget"] == 2_000_000
    assert laptop("--local", "status")["board"] == "local"


def test_the_local_boards_policy_lies_beside_its_ledger(world):
    laptop = world.local()
    laptop("task-add", "M-1", "--objective", "Add GET /healthz.")

    laptop.db.with_name("hidratador.toml").write_text("token_budget = 7000")

    assert laptop.task("M-1")["token_budget"] == 7000


def test_an_overridden_template_changes_the_words_but_not_the_state(world):
    issue, laptop = world.ready(), world.machine()
    laptop.apply("poll")
    world.repo.put_file(f"{TEMPLATES}/handoff.md.j2", "Pronto!\n\n{{ packet }}")
    world.repo.put_file(f"{TEMPLATES}/blocked.md.j2", "Parado: {{ task.title }}")

    laptop.apply("poll")
    assert said(issue).startswith("Pronto!")
    laptop.apply("fail", laptop.start(issue), "--category", "tool", "--summary", "No compiler")

    assert "Parado: Add a health check" in said(issue)
    assert world.machine()("failures")["failures"][0]["summary"] == "No compiler"


@pytest.mark.parametrize(
    "text", ["{% if %}", "{{ no_such_thing }}", "{{ packet.__class__.__mro__ }}"]
)
def test_a_broken_template_is_named_and_nothing_is_written(world, text):
    world.ready()
    world.repo.put_file(f"{TEMPLATES}/handoff.md.j2", text)

    with world.no_writes():
        world.machine().refused("poll", kind="ValidationError", words="handoff.md.j2")


@pytest.mark.parametrize(
    ("settings", "kind", "words"),
    [
        ({"HIDRATADOR_TOKEN": ""}, "ValidationError", "no GitHub token"),
        ({"HIDRATADOR_TOKEN": "not-a-live-one"}, "ValidationError", "refused the token"),
        ({"HIDRATADOR_TOKEN": "not-a-live-one\nat all"}, "ValidationError", "stray characters"),
        ({"HIDRATADOR_REPO": "acme/nope"}, "NotFound", "acme/nope"),
        ({"HIDRATADOR_REPO": "acme"}, "ValidationError", "not a repository"),
        ({"HIDRATADOR_SETTLE": "soon"}, "ValidationError", "HIDRATADOR_SETTLE"),
    ],
)
def test_a_bad_setting_is_named_and_no_token_is_shown(world, settings, kind, words):
    issue, laptop = world.ready(), world.machine()
    laptop.env |= settings

    for command in (["poll"], ["triage", issue]):
        result = laptop.refused(*command, kind=kind, words=words)
        assert result["hint"] and "not-a-live-one" not in str(result)


def test_a_private_repository_is_unknown_to_a_stranger(world):
    world.repo.private = True

    world.machine(world.outsider).refused("poll", kind="NotFound", words="acme/api")


def test_the_token_is_never_stored(world):
    laptop = world.machine()
    laptop.start(world.ready())

    files = [path.read_bytes() for path in laptop.home.rglob("*") if path.is_file()]
    assert files and not any(world.bot.token.encode() in content for content in files)


def test_an_outsider_may_look_but_not_apply(world):
    issue, laptop = world.ready(), world.machine(world.outsider)
    assert laptop.status(issue) == "READY"

    with world.no_writes():
        laptop.refused("poll", kind="ValidationError", words="trusted_bots")
        laptop.refused("publish", "--issue", issue, "--key", "k", "--body", "b", words="operator")
        laptop.refused("task-add", "--objective", "Mine", words="operator")


def test_an_app_may_apply_only_once_the_policy_trusts_it(world):
    issue, app = world.ready(), world.github.app("foreman")
    world.repo.grant(app, "write")
    server = world.machine(app)
    with world.no_writes():
        server.refused("poll", kind="ValidationError", words="trusted_bots")
        server.refused("start", issue, "--owner", "w", words="trusted_bots")
        server.refused("hold", issue, words="trusted_bots")

    world.policy('trusted_bots = ["Foreman"]')
    server.start(issue)

    assert stations(issue) == ["station:in-progress"]


def test_a_label_pasted_from_a_web_page_is_the_one_that_people_type(world):
    world.policy('[labels]\nready = "pre\u0302t\u00a0a\u0300 faire"')
    issue = world.issue(labels=["prêt à faire"])

    assert world.machine().status(issue) == "READY"
