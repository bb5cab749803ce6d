"""The ledger file: private, shared, never someone else's, and safe when the disk is not."""

import os
import resource
import shutil
import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Barrier

import pytest

from hidratador.ledger.database import Ledger
from support.world import result_of, stations


@pytest.fixture
def laptop(world):
    """A local board with one task on it."""
    machine = world.local()
    machine("task-add", "M-1", "--objective", "Add GET /healthz.")
    return machine


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def ids(machine):
    return [task["id"] for task in machine("task-list")["tasks"]]


def run_sql(path, script):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(script)


def overwrite(path, offset, data):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(data)


def test_all_that_the_ledger_makes_is_private_whatever_the_umask(world):
    issue, machine, umask = world.ready(), world.machine(), os.umask(0)
    try:
        machine("init")
        with closing(Ledger(str(machine.db))):  # which keeps its journal files in place
            machine.checkpoint(machine.start(issue))
            machine("backup", machine.db.with_name("copy"))
            made = {path: mode(path) for path in (machine.db.parent, *machine.db.parent.rglob("*"))}
    finally:
        os.umask(umask)

    assert {"ledger.sqlite", "ledger.sqlite-wal", "copy"} <= {path.name for path in made}
    assert made == {path: 0o700 if path.is_dir() else 0o600 for path in made}


def test_an_empty_file_becomes_a_private_ledger_and_its_directory_is_left_alone(world):
    machine = world.local()
    machine.db.parent.mkdir(), machine.db.parent.chmod(0o755)
    machine.db.touch(0o644)

    machine("init")

    assert (mode(machine.db.parent), mode(machine.db)) == (0o755, 0o600)


def test_many_may_open_a_new_ledger_at_once(tmp_path):
    together = Barrier(8)

    def add_row(path, number):
        together.wait()
        with closing(Ledger(path)) as ledger, ledger.transaction():
            ledger.rows("INSERT INTO meta VALUES ('local', ?, '')", number)

    with ThreadPoolExecutor(8) as pool:
        for path in (str(tmp_path / f"{turn}/ledger.sqlite") for turn in range(10)):
            list(pool.map(add_row, [path] * 8, range(8)))
            with closing(Ledger(path)) as ledger:
                assert ledger.value("SELECT count(*) FROM meta") == 8
                assert ledger.value("PRAGMA journal_mode") == "wal"


def test_processes_that_begin_a_local_board_at_once_all_keep_their_task(world):
    machine = world.local()
    adding = [machine.spawn("task-add", "--objective", f"Task {number}") for number in range(4)]

    added = [result_of(process)["id"] for process in adding]

    assert sorted(added) == sorted(ids(machine)) == ["T-1", "T-2", "T-3", "T-4"]


def test_one_file_keeps_its_boards_apart(world, laptop):
    world.ready()
    laptop.env["HIDRATADOR_TOKEN"] = world.bot.token

    assert [task["id"] for task in laptop("--repo", "acme/api", "task-list")["tasks"]] == ["1"]
    assert ids(laptop) == ["M-1"]


def database_left_open(path):
    """As a program that crashed leaves it: the rows are only in the write-ahead log."""
    with closing(sqlite3.connect(source := path.parent.with_name("source"))) as database:
        database.executescript("PRAGMA journal_mode = WAL; CREATE TABLE tasks (name)")
        for suffix in ("", "-wal"):
            shutil.copy(f"{source}{suffix}", f"{path}{suffix}")


FOREIGN = {
    "text": lambda path: path.write_text("Dear diary\n" * 100),
    "one byte": lambda path: path.write_text("\n"),
    "a database": lambda path: run_sql(path, "CREATE TABLE tasks (name)"),
    "an empty database of another program": lambda path: run_sql(path, "PRAGMA application_id = 7"),
    "a WAL database": lambda path: run_sql(path, "PRAGMA journal_mode = WAL; CREATE TABLE t (a)"),
    "a WAL database left open": database_left_open,
}


@pytest.mark.parametrize("kind", FOREIGN)
def test_a_file_that_is_no_ledger_is_refused_untouched(world, kind):
    machine = world.local()
    machine.db.parent.mkdir()
    FOREIGN[kind](machine.db)
    before = contents(machine.db.parent), mode(machine.db)

    refusal = machine.refused("init", kind="ValidationError", words="is not a Hidratador ledger")

    assert "--db" in refusal["hint"]
    assert (contents(machine.db.parent), mode(machine.db)) == before


def test_a_path_that_can_hold_no_ledger_is_refused(laptop):
    laptop.refused("--db", laptop.home, "init", kind="ValidationError", words="is not a file")
    laptop.refused("--db", laptop.db / "below", "init", words="cannot use the ledger")


@pytest.mark.parametrize("name", [":memory:", "file:a?mode=memory", "50% #1 é.sqlite"])
def test_any_file_name_is_only_a_name(laptop, name):
    laptop("backup", name)

    assert laptop("--db", name, "task-show", "M-1")["status"] == "INBOX"


def test_a_ledger_from_a_newer_version_is_refused_untouched(laptop):
    run_sql(laptop.db, "PRAGMA user_version = 99")
    before = contents(laptop.db.parent)

    refusal = laptop.refused("triage", "M-1", kind="ValidationError", words="newer Hidratador")

    assert "Upgrade" in refusal["hint"] and contents(laptop.db.parent) == before


def test_a_read_only_ledger_can_be_read_and_refuses_writes(laptop):
    # File modes do not stop root, but SQLite writes to no file whose header has this set.
    overwrite(laptop.db, 18, b"\x03")
    before = laptop.db.read_bytes()

    refusal = laptop.refused("triage", "M-1", kind="ValidationError", words="readonly")

    assert "writable" in refusal["hint"] and laptop.db.read_bytes() == before
    assert ids(laptop) == ["M-1"] and laptop("export")["tasks"][0]["status"] == "INBOX"


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: overwrite(path, 4096, b"\xff" * (path.stat().st_size - 4096)),
        lambda path: os.truncate(path, 6000),
        lambda path: run_sql(path, "UPDATE threads SET data = substr(data, 1, 50)"),
    ],
    ids=["pages overwritten", "cut short", "a row damaged"],
)
def test_a_corrupt_ledger_is_refused_untouched(laptop, damage):
    damage(laptop.db)
    before = laptop.db.read_bytes()

    refusal = laptop.refused("triage", "M-1", kind="ValidationError", words=str(laptop.db))

    assert "Restore a backup" in refusal["hint"] and laptop.db.read_bytes() == before


def fill_the_disk(monkeypatch):
    """SQLite then gives the very error of a full disk as soon as a file must grow."""
    connect = sqlite3.connect

    def cramped(*given, **named):
        (database := connect(*given, **named)).execute("PRAGMA max_page_count = 1")
        return database

    monkeypatch.setattr(sqlite3, "connect", cramped)


def test_a_full_disk_refuses_a_local_write_whole(laptop, monkeypatch):
    before, attach = laptop("export"), ("context-add", "M-1", "--text", "A long log. " * 3000)
    with monkeypatch.context() as patched:
        fill_the_disk(patched)
        assert "Free some disk space" in laptop.refused(*attach, words="full")["hint"]
        assert laptop("export") == before

    assert len(laptop(*attach)["context"]) == 1


def test_a_write_that_the_system_cuts_short_loses_nothing(laptop):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000))

    before, text = laptop("export"), "A long log. " * 4000
    process = laptop.spawn("context-add", "M-1", "--text", text, preexec_fn=limit_file_size)

    refusal = result_of(process)

    assert (refusal["exit"], refusal["kind"]) == (2, "ValidationError")
    assert "space" in refusal["hint"] and laptop("export") == before


def test_a_disk_that_fills_during_a_poll_costs_no_second_comment(world, monkeypatch):
    issue, server = world.ready(), world.machine()
    issue.comment(world.admin, "/task context " + "A long log. " * 3000)
    server("poll")
    with monkeypatch.context() as patched:
        fill_the_disk(patched)
        server.refused("poll", kind="ValidationError", words="full")

    server.apply("poll")

    assert stations(issue) == ["station:ready"] and len(issue.comments) == 3
    world.quiet(server)


def test_a_backup_restores_the_board_as_it_was(laptop):
    with closing(Ledger(str(laptop.db))):  # the newest rows are then only in the log
        session = laptop.start("M-1")
        laptop.checkpoint(session)
        before, backup = laptop("export"), laptop("backup", "board.sqlite")["backup"]
        laptop("decide", "M-1", "cancel", "--reason", "A slip")

    for path in list(laptop.db.parent.glob("ledger.sqlite*")):
        path.rename(laptop.home / f"old-{path.name}")
    shutil.copy(backup, laptop.db)

    assert laptop("export") == before
    assert laptop("finish", session, "--evidence", "Tests pass")["status"] == "REVIEW"


def test_a_backup_replaces_nothing(laptop):
    (kept := laptop.home / "notes.txt").write_text("Mine")

    laptop.refused("backup", kept, kind="Conflict", words="exists already")

    assert kept.read_text() == "Mine"


def test_a_backup_that_fails_says_so_and_leaves_no_file_to_mistake_for_one(laptop, monkeypatch):
    laptop.refused("backup", "missing/copy", kind="ValidationError", words="cannot write")
    fill_the_disk(monkeypatch)

    laptop.refused("backup", "copy", kind="ValidationError", words="cannot write")

    assert not (laptop.home / "copy").exists()


def test_a_corrupt_ledger_is_not_passed_off_as_a_backup(laptop):
    overwrite(laptop.db, 4096 * 3, b"\xff" * 4096)

    refusal = laptop.refused("backup", "copy", kind="ValidationError", words=str(laptop.db))

    assert "Restore a backup" in refusal["hint"] and not (laptop.home / "copy").exists()
