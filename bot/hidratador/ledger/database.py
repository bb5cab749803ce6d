"""Opens the ledger file: private, shared safely between processes, and never someone else's."""

import os
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from typing import Any

from hidratador.core.errors import LedgerError
from hidratador.ledger.migrations import APPLICATION_ID, STEPS

BUSY_SECONDS = 60
_ELSEWHERE = "Choose another file with --db or HIDRATADOR_DB."
_HINTS = {
    "SQLITE_FULL": "Free some disk space and run the command again; nothing was lost.",
    "SQLITE_IOERR": "Check the disk and its free space, then run the command again.",
    "SQLITE_BUSY": "Another process is holding it; run the command again.",
    "SQLITE_READONLY": f"Make it, its -wal and -shm files and its directory writable. {_ELSEWHERE}",
    "SQLITE_CORRUPT": "Restore a backup, or move it aside: GitHub boards are mirrored anew.",
}


class Ledger:
    def __init__(self, path: str, any_thread: bool = False) -> None:
        """With `any_thread`, its user must keep two threads from using it at once."""
        self.path = os.path.abspath(os.path.expanduser(path))
        with self._refusing():
            self._make_private_file()
            self._refuse_at_a_glance()
            self._db = sqlite3.connect(
                self.path,
                timeout=BUSY_SECONDS,
                isolation_level=None,
                check_same_thread=not any_thread,
            )
        try:
            if self._version() < len(STEPS):
                self._migrate()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._db.close()

    @property
    def locks(self) -> str:
        """The directory for the lock files of those who share this ledger."""
        with self._refusing():
            os.makedirs(folder := f"{self.path}.locks", 0o700, exist_ok=True)
        return folder

    def rows(self, sql: str, *values: object) -> list[Any]:
        try:
            return self._db.execute(sql, values).fetchall()
        except sqlite3.DatabaseError as error:
            raise self._refusal(error) from error

    def column(self, sql: str, *values: object) -> list[Any]:
        return [row[0] for row in self.rows(sql, *values)]

    def value(self, sql: str, *values: object) -> Any:
        rows = self.rows(sql, *values)
        return rows[0][0] if rows else None

    def run_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        with self._refusing():
            self._db.executemany(sql, rows)

    def snapshot(self) -> AbstractContextManager[None]:
        """Reads inside it see one moment, whoever else writes."""
        return self.transaction("DEFERRED")

    @contextmanager
    def transaction(self, lock: str = "IMMEDIATE") -> Iterator[None]:
        """Takes the write lock at once. Inside another transaction it is a part of that one."""
        if self._db.in_transaction:
            yield
            return
        self.rows(f"BEGIN {lock}")
        try:
            yield
            self.rows("COMMIT")
        except BaseException:
            with suppress(sqlite3.Error):
                self._db.rollback()
            raise

    def copy_to(self, path: str) -> None:
        """A sound and consistent copy, even while others write, or else no file at all."""
        if self.value("PRAGMA quick_check(1)") != "ok":
            raise LedgerError(f"the ledger {self.path} is corrupt", _HINTS["SQLITE_CORRUPT"])
        path = os.path.abspath(path)  # SQLite gives some bare names a meaning
        try:
            with ExitStack() as undo:
                os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))
                undo.callback(os.remove, path)
                with closing(sqlite3.connect(path)) as copy:
                    self._db.backup(copy)
                undo.pop_all()
        except (OSError, sqlite3.DatabaseError) as error:
            hint = "Check that its directory exists, is writable and has room."
            raise LedgerError(f"cannot write the backup {path}: {error}", hint) from error

    def _make_private_file(self) -> None:
        if not os.path.exists(self.path):
            os.makedirs(os.path.dirname(self.path), 0o700, exist_ok=True)
            with suppress(FileExistsError):
                os.close(os.open(self.path, os.O_CREAT | os.O_EXCL, 0o600))
        elif not os.path.isfile(self.path):
            raise LedgerError(f"the ledger {self.path} is not a file", _ELSEWHERE)

    def _refuse_at_a_glance(self) -> None:
        """An ordinary open would replay another program's journal into its file."""
        quoted = "".join(f"%{ord(c):02x}" if c in "%?#" else c for c in self.path)
        glance = sqlite3.connect(f"file:{quoted}?immutable=1", uri=True)
        try:
            with suppress(sqlite3.DatabaseError):  # half written just now, or no database at all
                sql = "SELECT * FROM pragma_page_count, pragma_application_id"  # at one moment
                pages, owner = glance.execute(sql).fetchone()
                if pages and owner != APPLICATION_ID:
                    raise self._foreign()
        finally:
            glance.close()

    def _version(self) -> int:
        ((owner, version, tables),) = self.rows(
            "SELECT application_id, user_version, schema_version"
            " FROM pragma_application_id, pragma_user_version, pragma_schema_version"
        )
        if owner != APPLICATION_ID and (owner or tables or os.path.getsize(self.path) == 1):
            raise self._foreign()  # SQLite itself takes a file of one byte for an empty one
        if version > len(STEPS):
            message = f"the ledger {self.path} is from a newer Hidratador (format {version})"
            raise LedgerError(message, "Upgrade Hidratador; the file is untouched.")
        return int(version)

    def _migrate(self) -> None:
        with self.transaction():
            if (version := self._version()) == 0:
                with self._refusing():
                    os.chmod(self.path, 0o600)  # it may be an empty file that the user made
            for step in STEPS[version:]:
                for statement in step.split(";"):
                    self.rows(statement)
            self.rows(f"PRAGMA application_id = {APPLICATION_ID}")
            self.rows(f"PRAGMA user_version = {len(STEPS)}")
        for _ in range(100):  # this pragma does not wait for a lock by itself
            with suppress(sqlite3.OperationalError):
                self._db.execute("PRAGMA journal_mode = WAL")
                return
            time.sleep(0.02)

    @contextmanager
    def _refusing(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.DatabaseError) as error:
            raise self._refusal(error) from error

    def _foreign(self) -> LedgerError:
        return LedgerError(f"{self.path} is not a Hidratador ledger", _ELSEWHERE)

    def _refusal(self, error: Exception) -> LedgerError:
        code = "_".join(getattr(error, "sqlite_errorname", "").split("_")[:2])
        if code == "SQLITE_NOTADB":
            return self._foreign()
        message = f"cannot use the ledger {self.path}: {error}"
        return LedgerError(message, _HINTS.get(code, _ELSEWHERE))
