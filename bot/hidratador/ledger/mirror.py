"""Reads one board from the ledger. `folding` is what writes it."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

from hidratador.core.codec import decode
from hidratador.core.errors import LedgerError, NotFound
from hidratador.core.ids import task_id
from hidratador.core.policy import Policy
from hidratador.core.state import OPEN, STATIONS
from hidratador.ledger.database import Ledger

if TYPE_CHECKING:
    from hidratador.core.pull_request import PullRequest
    from hidratador.core.spend import Spend
    from hidratador.core.task import Reservation, Task
    from hidratador.core.thread import Thread

    Row = tuple[str, str, Task | None]  # an id, its view, and its task if that is open

FOLD_VERSION = "3"  # raise it when a thread would fold differently: the rows are then made again
CLAIMING = 2  # in `pending`: one of the unanswered intents is a claim
FAILED = 2  # in `worked`: one of the attempts failed
_QUEUE_ORDER = "priority DESC, created, number, rowid"
_ROWS_AT_ONCE = 200
_WITH_PULL = "id IN (SELECT task FROM links WHERE board = ?1 AND target GLOB 'review/*')"
T = TypeVar("T")


class Mirror:
    """Also the `Facts` of every decision. A row's status is the expected one."""

    def __init__(self, ledger: Ledger, board: str, repo: str = "") -> None:
        """`repo` is OWNER/NAME, or "" for the local board."""
        self.ledger, self.board, self.repo = ledger, board, repo
        self._cycles: tuple[str | None, dict[str, list[str]]] = (None, {})
        self._remembered: dict[str, Task | None] | None = None
        self.reload()

    def reload(self) -> None:
        """Takes in what other processes have stored."""
        self.now = int(self.get("synced_at") or 0)
        self.policy = self.stored_policy()

    def is_outdated(self) -> bool:
        """Whether another release folded the rows, so that they must be made again."""
        return self.get("fold_version") not in (None, FOLD_VERSION)

    def get(self, key: str) -> str | None:
        sql = "SELECT value FROM meta WHERE board = ? AND key = ?"
        value: str | None = self.ledger.value(sql, self.board, key)
        return value

    def set(self, key: str, value: str) -> None:
        if self.get(key) != value:
            self.ledger.rows("REPLACE INTO meta VALUES (?, ?, ?)", self.board, key, value)

    def next_serial(self, name: str = "serial") -> int:
        """Counts, for the local board's ids."""
        self.set(name, str(serial := int(self.get(name) or 0) + 1))
        return serial

    def may_write(self, login: str) -> bool:
        from hidratador.core.trust import Role

        sql = "SELECT role FROM people WHERE board = ? AND login = ?"
        return bool(self.ledger.value(sql, self.board, login.lower()) == Role.WRITE)

    def is_operator(self, login: str) -> bool:
        sql = "SELECT role FROM people WHERE board = ? AND login = ?"
        return bool(self.ledger.value(sql, self.board, login.lower()))

    def cycle(self, task: str) -> list[str]:
        if (text := self.get("cycles")) != self._cycles[0]:
            groups = json.loads(text or "[]")
            self._cycles = text, {member: group for group in groups for member in group}
        return self._cycles[1].get(task, [])

    def branch_head(self, branch: str) -> str:
        return (self.get("default_head") or "") if branch == self.get("default_branch") else ""

    def base_failures(self, since: int) -> "Iterator[Task]":
        return self._each(self._ids("base_failure > 0 AND base_failure > ?", since))

    def model_outages(self, since: int) -> "Iterator[Task]":
        return self._each(self._ids("model_outage > 0 AND model_outage > ?", since))

    def cost_since(self, since: int) -> int:
        sql = "SELECT sum(cost) FROM spending WHERE board = ? AND at > ?"
        return int(self.ledger.value(sql, self.board, since) or 0)

    def spending(self, since: int) -> "list[tuple[str, int, Spend]]":
        """Each session's task, the time at which it counts, and what it spent."""
        from hidratador.core.spend import Spend

        sql = "SELECT task, at, tokens, cost, unpriced FROM spending WHERE board = ? AND at > ?"
        return [(t, at, Spend(*rest)) for t, at, *rest in self.ledger.rows(sql, self.board, since)]

    def has_estimates(self) -> bool:
        sql = "SELECT 1 FROM people WHERE board = ? AND asked_at IS NULL LIMIT 1"
        return bool(self.ledger.rows(sql, self.board))

    def stored_policy(self) -> Policy:
        return self._decoded(Policy, self.get("policy")) or Policy()

    def templates(self) -> dict[str, str]:
        """The repository's overrides, by name."""
        overrides: dict[str, str] = json.loads(self.get("templates") or "{}")
        return overrides

    def resolve(self, text: str) -> str:
        """The id of the task that someone named, by its id or by its task-add key."""
        found = task_id(text, self.repo) or self.added_as(text.strip())
        if found is None:
            raise no_such_task(text)
        return found

    def added_as(self, key: str) -> str | None:
        return next(iter(self.all_added_as(key)), None)

    def all_added_as(self, key: str) -> list[str]:
        """The task that holds a key, then any copies that lost a race for it."""
        return self._ids("key = ? ORDER BY created, number", key)

    # One row

    def thread(self, thread: str) -> "Thread | None":
        from hidratador.core.thread import Thread

        sql = "SELECT data FROM threads WHERE board = ? AND id = ?"
        return self._decoded(Thread, self.ledger.value(sql, self.board, thread))

    def pull(self, pull: str) -> "PullRequest | None":
        from hidratador.core.pull_request import pull_request
        from hidratador.core.thread import Thread

        sql = """SELECT data FROM threads
                 WHERE board = ? AND id = ? AND json_extract(data, '$.is_pull')"""
        thread = self._decoded(Thread, self.ledger.value(sql, self.board, pull))
        return pull_request(thread) if thread else None

    def recorded(self, task: str) -> "Task | None":
        return self._task(self._cell("task", task))

    def expected(self, task: str) -> "Task | None":
        if self._remembered is not None and task in self._remembered:
            return self._remembered[task]
        found = self._task(self._cell("coalesce(expected, task)", task))
        if self._remembered is not None:
            self._remembered[task] = found
        return found

    @contextmanager
    def remembering(self) -> Iterator[None]:
        """While nothing is written, each task need be read only once."""
        before, self._remembered = self._remembered, self._remembered or {}
        try:
            yield
        finally:
            self._remembered = before

    def view(self, task: str) -> str:
        """A task's keys, as JSON text."""
        if (view := self._cell("view", task)) is None:
            raise no_such_task(task)
        return view

    def revision(self, task: str) -> int:
        return int(self._cell("revision", task) or 0)

    def has(self, thread: str) -> bool:
        return self._cell("id", thread) is not None

    # Many rows

    def views(self, status: str | None = None) -> list[str]:
        sql = f"SELECT view FROM tasks WHERE board = ? AND status = ? ORDER BY {_QUEUE_ORDER}"
        stations = [status] if status else STATIONS
        return [view for each in stations for view in self.ledger.column(sql, self.board, each)]

    def page(self, status: str, offset: int, limit: int) -> "Iterator[Row]":
        """Some of a station's rows. Few are held at once."""
        rowids = self._rowids(status, offset, limit)
        task = "coalesce(expected, task)" if status in OPEN else "NULL"
        sql = f"""SELECT tasks.id, view, {task} FROM json_each(?) AS wanted
                  CROSS JOIN tasks ON tasks.rowid = wanted.value"""  # CROSS keeps the list's order
        for start in range(0, len(rowids), _ROWS_AT_ONCE):
            batch = json.dumps(rowids[start : start + _ROWS_AT_ONCE])
            for id_, view, stored in self.ledger.rows(sql, batch):
                yield id_, view, self._task(stored) if stored else None

    def tasks(self, status: str) -> "Iterator[Task]":
        """The expected tasks at a station, by priority and then oldest first."""
        rowids = self._rowids(status)  # a caller that stops early reads few rows
        return self._each(id_ for rowid in rowids for id_ in self._ids("rowid = ?", rowid))

    def revisions(self) -> "Iterator[Task]":
        """The tasks with a revision due, in the same order."""
        return self._each(self._ids(f"revising = 1 ORDER BY {_QUEUE_ORDER}"))

    def in_review(self) -> "Iterator[Task]":
        """The tasks in REVIEW that have a pull request, in the same order."""
        # The + has SQLite start from the links, of which the local board has none.
        return self._each(self._ids(f"+status = 'REVIEW' AND {_WITH_PULL} ORDER BY {_QUEUE_ORDER}"))

    def in_merge_queue(self) -> list[str]:
        """The open tasks whose pull request was in GitHub's merge queue when it was last read."""
        return self._ids(f"{_WITH_PULL} AND json_extract(task, '$.pull_status.queued')")

    def needing_you(self) -> "Iterator[Task]":
        return self._each(self._ids(f"needs_you = 1 ORDER BY {_QUEUE_ORDER}"))

    def linking_tasks(self) -> "Iterator[Task]":
        """The open tasks that rest on another thread, as each one in a cycle does."""
        linked = "id IN (SELECT task FROM links WHERE board = ?1)"
        return (task for task in self._each(self._ids(linked)) if task.status in OPEN)

    def worked_tasks(self, least: int = 1) -> "Iterator[Task]":
        """Those with a session or, at FAILED, with a failure."""
        return self._each(self._ids("worked >= ? ORDER BY created, number, rowid", least))

    def pulls(self, ids: Iterable[str]) -> "Iterator[PullRequest]":
        """Those of these threads that are pull requests."""
        others = [id_ for id_ in ids if self._cell("status", id_) is None]  # spares reading tasks
        return filter(None, map(self.pull, others))

    def counts(self) -> dict[str, int]:
        sql = "SELECT status, count(*) FROM tasks WHERE board = ? GROUP BY status"
        counted = dict(self.ledger.rows(sql, self.board))
        return {station: counted.get(station, 0) for station in STATIONS}

    def version(self) -> str:
        """Differs once any row has been made again or dropped."""
        sql = """SELECT (SELECT total(revision) FROM tasks WHERE board = ?1),
                 (SELECT max(sequence) FROM journal WHERE board = ?1)"""
        revisions, entries = self.ledger.rows(sql, self.board)[0]
        return f"{revisions:.0f}.{entries or 0}"

    def problems(self) -> dict[str, str]:
        sql = "SELECT id, problem FROM tasks WHERE board = ? AND problem IS NOT NULL"
        return dict(self.ledger.rows(sql, self.board))

    def owed(self) -> list[str]:
        """The tasks that may be owed a write, those with a session first."""
        sql = """SELECT id FROM tasks INDEXED BY tasks_owed WHERE board = ? AND owed = 1
                 ORDER BY worked DESC, priority DESC, created, number, rowid"""
        return self.ledger.column(sql, self.board)

    def untold(self) -> list[str]:
        """The tasks of which somebody may have to be told, or whose notice has a copy."""
        return self._ids(f"untold = 1 ORDER BY {_QUEUE_ORDER}")

    def splitting(self) -> list[str]:
        """The tasks with an accepted plan whose sub-tasks are not all opened."""
        return self._ids(f"splitting = 1 ORDER BY {_QUEUE_ORDER}")

    def overdue(self) -> list[str]:
        return self._ids("stale = 1") + self._ids("due < ?", self.now)

    def task_ids(self) -> list[str]:
        return self._ids("status IS NOT NULL ORDER BY created, number, rowid")

    def thread_ids(self) -> list[str]:
        return self.ledger.column("SELECT id FROM threads WHERE board = ?", self.board)

    def open_and_linked(self) -> list[str]:
        """The open tasks, the issues that hold the board, and all the threads that they rest on."""
        stations = ", ".join(f"'{station}'" for station in OPEN)
        open_ = f"SELECT id FROM tasks WHERE board = ?1 AND (status IN ({stations}) OR holds_board)"
        sql = f"{open_} UNION SELECT target FROM links WHERE board = ?1 AND task IN ({open_})"
        return self.ledger.column(sql, self.board)

    def thread_fingerprint(self, thread: str) -> str:
        sql = "SELECT json_extract(data, '$.fingerprint') FROM threads WHERE board = ? AND id = ?"
        return self.ledger.value(sql, self.board, thread) or ""

    def links(self, task: str) -> list[str]:
        """The other threads that a task's state or packet depends on."""
        sql = "SELECT target FROM links WHERE board = ? AND task = ?"
        return self.ledger.column(sql, self.board, task)

    def linked_from(self, target: str) -> list[str]:
        sql = "SELECT task FROM links WHERE board = ? AND target = ?"
        return self.ledger.column(sql, self.board, target)

    def foreign_links(self) -> list[str]:
        """Dependencies in other repositories, which no feed of this one reports."""
        sql = "SELECT DISTINCT target FROM links WHERE board = ? AND instr(target, '#')"
        return self.ledger.column(sql, self.board)

    def board_holds(self) -> list[str]:
        return self._ids("holds_board = 1")

    def reservations(self, scope: Iterable[str], but: str) -> "list[Reservation]":
        from hidratador.core.task import Reservation

        rows = self.overlapping("task, key, since, until, asked", "reservations", scope)
        return [Reservation._make(row) for row in rows if row[0] != but]

    def overlapping(self, columns: str, table: str, scope: Iterable[str]) -> list[Any]:
        """The rows of a table of scope keys that overlap a scope."""
        from hidratador.core.scope import ancestors

        select = f"SELECT {columns} FROM {table} WHERE board = ? AND "
        found: list[tuple[object, ...]] = []
        for key in scope:
            above = ancestors(key)
            among = f"key IN ({', '.join('?' * len(above))})"
            found += self.ledger.rows(select + among, self.board, *above)
            # "0" follows "/", so this range is exactly the keys below a directory.
            below = (
                ("key >= ?", "") if key == "." else ("key > ? AND key < ?", key + "/", key + "0")
            )
            found += self.ledger.rows(select + below[0], self.board, *below[1:])
        return list(dict.fromkeys(found))

    def _rowids(self, status: str, offset: int = 0, limit: int = -1) -> list[int]:
        """A station's rows in the queue's order, from the index alone. SQLite's -1 is no limit."""
        sql = f"""SELECT rowid FROM tasks WHERE board = ? AND status = ?
                  ORDER BY {_QUEUE_ORDER} LIMIT ? OFFSET ?"""
        return self.ledger.column(sql, self.board, status, limit, offset)

    def _ids(self, where: str, *values: object) -> list[str]:
        sql = f"SELECT id FROM tasks WHERE board = ? AND {where}"
        return self.ledger.column(sql, self.board, *values)

    def _each(self, ids: Iterable[str]) -> "Iterator[Task]":
        return filter(None, map(self.expected, ids))

    def _cell(self, column: str, task: str) -> str | None:
        sql = f"SELECT {column} FROM tasks WHERE board = ? AND id = ?"
        cell: str | None = self.ledger.value(sql, self.board, task)
        return cell

    def _task(self, text: str | None) -> "Task | None":
        from hidratador.core.task import Task

        return self._decoded(Task, text)

    def _decoded(self, kind: type[T], text: str | None) -> T | None:
        try:
            return None if text is None else decode(kind, text)
        except ValueError as error:
            message = f"the ledger {self.ledger.path} is corrupt: a row is {error}"
            raise LedgerError(message, "Restore a backup, or move it aside.") from None


def no_such_task(task: str) -> NotFound:
    hint = "`hidratador task-list` shows the tasks. An issue becomes one with a station label."
    return NotFound(f"no such task: {task[:120]}", hint)
