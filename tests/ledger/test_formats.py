"""What is stored in users' ledgers and comments: old formats, newer ones, damage and forgery."""

import json
import shutil
import sqlite3
import subprocess
from contextlib import closing, suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hidratador.core.errors import ValidationError
from hidratador.core.policy import Labels, Policy
from hidratador.core.policy_file import read_policy
from hidratador.core.records import history, note_blocks, read_notes, record_line
from hidratador.core.state import Claim, PlanState, Record, State
from hidratador.core.thread import Comment, Thread
from hidratador.core.trust import Role, Trust
from hidratador.ledger.migrations import STEPS
from support.format_fixtures import FIXTURES, load_ledger, load_mirror, load_threads
from support.planning import STORE, Planned
from support.properties import seeded_examples
from support.reviewing import InReview
from support.standing import records
from support.world import stations

FORMAT_2 = FIXTURES / "format-2"
every_format = pytest.mark.parametrize(
    "folder", sorted(FIXTURES.glob("format-*")), ids=lambda folder: folder.name
)
seeded = seeded_examples(100)


def go_to_when_saved(world, path):
    saved = json.loads(path.read_text())
    world.later(saved["now"] - world.github.clock.now())
    return saved


def assert_holds(now, then):
    """A later release may add keys at any depth."""
    for key, value in then.items():
        if isinstance(value, dict):
            assert_holds(now[key], value)
        else:
            assert now[key] == value, (key, then)


def assert_as_saved(world, machine, path):
    saved = go_to_when_saved(world, path)
    export = machine("export")
    for name, rows in saved["export"].items():
        assert rows and len(export[name]) == len(rows), name
        for then, now in zip(rows, export[name], strict=True):
            assert_holds(now, then)
    assert_holds(machine("cost"), saved.get("cost", {}))
    comments = [write for write in machine("reconcile")["writes"] if write["op"] == "comment"]
    assert all(write["body"].startswith("<!-- hidratador-notice:") for write in comments)
    machine.apply("reconcile")
    finished = machine.apply("finish", saved["session"], "--evidence", "Tests pass")
    assert (finished["status"], finished["tokens_used"]) == ("REVIEW", 200)


@every_format
@pytest.mark.parametrize("refolded", [False, True])
def test_a_local_board_of_every_format_opens_whole_and_work_goes_on(world, folder, refolded):
    load_ledger(folder, laptop := world.local())
    if refolded:
        with closing(sqlite3.connect(laptop.db)) as database, database:
            database.execute("UPDATE meta SET value = 'old' WHERE key = 'fold_version'")

    assert_as_saved(world, laptop, folder / "ledger.json")


@every_format
def test_the_markers_of_every_format_mean_what_they_did_and_work_goes_on(world, folder):
    load_threads(folder, world)

    assert_as_saved(world, world.machine(), folder / "threads.json")


def test_a_format_2_mirror_of_github_opens_whole_and_work_goes_on(world):
    load_threads(FORMAT_2, world)
    load_mirror(FORMAT_2, server := world.machine())
    tasks = go_to_when_saved(world, FORMAT_2 / "threads.json")["export"]["tasks"]

    mirrored = server("--offline", "status")["tasks"]

    assert [task["status"] for task in mirrored] == [task["status"] for task in tasks]
    assert_as_saved(world, server, FORMAT_2 / "threads.json")


@pytest.mark.parametrize("name", ["approved", "accepted"])
def test_an_approval_of_format_2_still_merges_its_pull_request(world, name):
    load_threads(FORMAT_2, world)
    load_mirror(FORMAT_2, server := world.machine())
    task = go_to_when_saved(world, FORMAT_2 / "threads.json")["tasks"][name]
    (pull,) = (pull for pull in world.repo.pulls if pull.head == f"hidratador/{task}")
    for other in world.repo.pulls:
        other.draft = other is not pull

    pull.check("success"), world.later()
    server.apply("poll")

    assert pull.merged and server.status(task) == "DONE"


def test_revisions_of_format_2_go_on_and_no_remark_is_given_twice(world):
    load_threads(FORMAT_2, world)
    saved, server = go_to_when_saved(world, FORMAT_2 / "threads.json"), world.machine()

    due = {task["id"]: task["revision"] for task in server("next", "--limit", 20)["tasks"]}
    finished = server.apply("finish", saved["revision"], "--evidence", "Fixed")

    assert due[saved["tasks"]["due"]] == "review" and saved["tasks"]["revised"] not in due
    assert (finished["status"], finished["cost"]) == ("REVIEW", 0.4)


def test_a_ledger_of_format_2_takes_plans_and_only_their_records_are_of_format_3(world):
    load_threads(FORMAT_2, world)
    load_mirror(FORMAT_2, server := world.machine())
    saved = go_to_when_saved(world, FORMAT_2 / "threads.json")
    server.apply("finish", saved["session"], "--evidence", "Tests pass")
    big = Planned(world, STORE)

    (store,) = big.accept(machine=server)

    newer = (i for i in world.repo.issues.values() if any("record:3" in c.body for c in i.comments))
    assert list(newer) == [big.issue, store] and server.status(store) == "READY"


@pytest.mark.parametrize(
    "fields",
    [
        *({"planning": True}, {"plan": PlanState(1)}, {"sub_tasks": ("2",)}),
        *({"ancestors": ("2",)}, {"partial": True}, {"parts": 1}),
    ],
)
def test_a_record_that_version_0_2_would_misread_is_of_format_3(fields):
    assert record_line(Record("1", state=State(**fields))).startswith("<!-- hidratador-record:3 ")


def test_what_setup_wrote_in_format_2_is_still_its_own(world):
    laptop = world.machine(world.admin)
    subprocess.run(["git", "init", "-q", "--template=", laptop.home], check=True)
    shutil.copytree(FORMAT_2 / "setup", laptop.home / ".github")

    files = laptop("--offline", "setup", "status")["files"]

    assert len(files) == 4 and {file["state"] for file in files} == {"current"}


NEWER = '<!-- hidratador-record:4 {"shape":"unknown"} -->\nIn a station that we do not know.'


@pytest.mark.parametrize(
    "command",
    [
        "start 1 --owner a",
        "decide 1 cancel --reason Slip",
        "context-add 1 --text Note",
        "task-update 1 --field scope --value src",
    ],
)
def test_a_task_with_a_record_from_a_newer_version_refuses_every_change(world, command):
    issue, laptop = world.ready(), world.machine()
    laptop.apply("poll")
    issue.comment(world.bot, NEWER)

    with world.no_writes():
        refusal = laptop.refused(*command.split(), kind="ValidationError", words="newer Hidratador")

    assert "Upgrade" in refusal["hint"]


def test_a_poll_names_such_a_task_leaves_it_alone_and_goes_on(world):
    newer, plain, server = world.ready(), world.ready(), world.machine()
    newer.comment(world.bot, NEWER), newer.comment(world.admin, "/task cancel")
    plain.comment(world.outsider, NEWER)

    (problem,) = server.apply("poll")["problems"]

    assert problem["issue"] == newer.number and "upgrade" in problem["error"]
    assert (len(newer.comments), stations(newer)) == (2, ["station:ready"])
    assert [task["id"] for task in server("next", "--limit", 5)["tasks"]] == [str(plain)]


def test_such_a_task_reserves_its_briefs_scope_and_fails_the_gate(world):
    newer, rival, server = world.ready(scope="src"), world.ready(scope="src/api"), world.machine()
    newer.comment(world.bot, NEWER)
    pull = world.repo.open_pull(world.writer, body=f"Closes #{newer}", files=["src/a.py"])

    server.refused("start", rival, "--owner", "w", kind="Conflict", words="scope reserved")
    server.refused("gate", "--pr", pull, kind="Conflict", words="newer Hidratador")

    newer.close(world.admin)
    world.later()
    assert server.start(rival)


def test_what_a_later_release_added_is_carried_on_and_a_sessions_part_ends_with_it(world):
    issue, laptop = world.ready(scope="src"), world.machine()
    session, novel = laptop.start(issue), {"colour": "teal", "sizes": [1, 2.5, None]}
    record = records(issue)[-1]
    claim = record.pop("comment")
    for part in (record, record["state"], record["state"]["session"], record["state"]["claim"]):
        part["extra"] = novel
    text = claim.body.partition("\n")[2]
    claim.edit(world.bot, f"<!-- hidratador-record:2 {json.dumps(record)} -->\n{text}")
    world.later()

    laptop.checkpoint(session)
    laptop.apply("release", session)
    released = records(issue)[-1]
    world.machine().start(issue)
    again = records(issue)[-1]

    assert released["state"]["session"]["extra"] == novel
    assert again["extra"] == again["state"]["extra"] == novel
    assert "extra" not in again["state"]["session"]


def test_the_pull_requests_in_an_earlier_releases_ledger_are_read_again_once(world):
    work, laptop = InReview(world), world.machine()
    work.ci("success")
    laptop("poll"), world.later(), laptop("poll")
    with closing(sqlite3.connect(laptop.db)) as database, database:
        database.execute("UPDATE threads SET data = json_remove(data, '$.pull.committed')")
        database.execute(next(s for s in STEPS[2].split(";") if "pulls_outdated" in s))

    laptop("poll")
    world.github.reset_log()
    laptop("poll")

    assert sum(request.points for request in world.github.log) == 0
    with closing(sqlite3.connect(laptop.db)) as database:
        sql = "SELECT json_extract(data, '$.pull.committed') FROM threads WHERE id GLOB 'review/*'"
        assert database.execute(sql).fetchall() == [(work.pull.commit.created_at,)]


def test_a_format_1_ledger_is_migrated_so_that_its_release_refuses_it(world):
    load_ledger(FIXTURES / "format-1", laptop := world.local())
    laptop("task-list")
    with closing(sqlite3.connect(laptop.db)) as database:
        assert database.execute("PRAGMA user_version").fetchone() == (3,)


def test_a_policy_for_a_later_release_says_to_upgrade_whatever_its_keys():
    with pytest.raises(ValidationError, match="format 4; upgrade"):
        read_policy("novelty = 1\nformat = 4", "the policy")


def marker(**fields):
    return f"<!-- hidratador-record:1 {json.dumps({'issue': '1', 'seq': 9} | fields)} -->"


SESSION = {"id": "1.1.a", "owner": "a", "account": "ada", "began": 1, "lease": 5}
WORKING = {"status": "IN_PROGRESS", "session": SESSION}
DAMAGED = {
    "cut short": marker(state=WORKING)[:60] + "} -->",
    "an endless unknown field": marker(colour=[]).replace("[]", "[" * 200 + "]" * 200),
    "a wrong type": marker(seq="9"),
    "another issue's": marker(issue="2", state=WORKING),
    "no such station": marker(state={"status": "LIMBO"}),
    "work with no session": marker(state={"status": "IN_PROGRESS"}),
    "no such origin": marker(state=WORKING | {"session": SESSION | {"origin": "LIMBO"}}),
    "no such pull request": marker(state={"status": "REVIEW", "pull": "main"}),
    "a huge id": marker(state=WORKING | {"claim": {"scope": ["a"], "since": 2**70}}),
    "a huge lease": marker(state=WORKING | {"session": SESSION | {"lease": 2**62}}),
    "half a character": marker(state=WORKING | {"claim": {"scope": ["\ud800"]}}),
    "endless digits": marker().replace("9", "9" * 50_000),
    "endless nesting": marker(state=[]).replace("[]", "[" * 30_000 + "]" * 30_000),
    "a list for an object": marker(state=[]),
}


@pytest.mark.parametrize("kind", DAMAGED)
def test_a_damaged_marker_counts_for_nothing(world, kind):
    issue, server = world.ready(), world.machine()
    server.apply("poll")
    issue.comment(world.admin, DAMAGED[kind])

    assert server.apply("poll")["writes"] == []
    assert server("status")["tasks"][0]["status"] == "READY"


def believed(body):
    thread = Thread("1", comments=(Comment(7, "ada", body, 100),))
    return [posted.record for posted in history(thread, Trust({"ada": Role.WRITE})).valid]


FRAGMENTS = ["-->", "<!--", "@ada", "\n", "\r", "\u2028", "```", "````", "~~~", " ", "`" * 300]
FRAGMENTS += ["~" * 300, "text note=a", "\\", '"', "é", marker()]
tricky = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=3), max_size=12).map("".join)


@seeded
@given(tricky, tricky)
def test_no_text_in_a_marker_or_after_it_changes_what_the_marker_says(inside, after):
    record = Record("1", 1, actor=inside, state=State(claim=Claim((inside,), 3)), label=inside)
    line = record_line(record)

    assert believed(f"{line}\n{after}") == believed(f"{line}\r\n{after}") == [record]
    assert line.count(">") == line.count("<") == len(line.splitlines()) == 1 and "@" not in line


@seeded
@given(tricky, tricky)
def test_no_note_can_forge_or_swallow_another(first, second):
    notes = {"b": first.replace("\r", "\n"), "a": second.replace("\r", "\n")}

    read = read_notes("\n\nText\n".join(note_blocks(notes).values()))

    # A line that no fence can hold is indented.
    assert {n: t.split() for n, t in read.items()} == {n: t.split() for n, t in notes.items()}


@seeded
@given(tricky)
def test_a_marker_counts_only_at_the_top_of_a_comment(before):
    assert believed(f"Look:{before}{marker()}") == []
    assert believed(f"<!-- hidratador:key:ab -->\n\n{before}{marker()}") == []


toml_values = st.recursive(
    st.sampled_from(["true", "-1", "0", "1e400", "nan", "1.5", "2026-01-01", "9" * 5000, "[]"])
    | st.text(max_size=8).map(json.dumps),
    lambda inner: inner.map("[{}]".format) | inner.map("{{ready = {}}}".format),
    max_leaves=3,
)
toml_keys = st.sampled_from([*Policy._fields, *(f"labels.{name}" for name in Labels._fields[:2])])


@seeded
@given(st.lists(st.tuples(toml_keys, toml_values).map(" = ".join) | tricky, max_size=2))
def test_any_policy_is_read_or_refused(lines):
    with suppress(ValidationError):
        policy = read_policy("\n".join(lines), "the policy")
        assert list(map(type, policy)) == list(map(type, Policy()))
        assert all(name.strip() for name in policy.labels)


@pytest.mark.parametrize(
    "text",
    ["notify = " + "[" * 5000, "a" + ".a" * 20_000 + " = 1", "#\n" * 1_000_000],
    ids=["endless nesting", "an endless key", "an endless file"],
)
def test_a_policy_past_all_reason_is_refused(text):
    with pytest.raises(ValidationError, match=r"the policy: .*(limit|deeply)"):
        read_policy(text, "the policy")
