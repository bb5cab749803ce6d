"""A task's pull request: opening it, and gating its merge."""

from collections.abc import Callable

from hidratador.core.command import Command
from hidratador.core.errors import Conflict, NotFound
from hidratador.core.guards import unheld
from hidratador.core.ids import cite, task_id
from hidratador.core.scope import covers, matches
from hidratador.core.state import BLOCKED, CANCELLED, READY, RESERVING
from hidratador.core.task import Task
from hidratador.core.views import problem
from hidratador.core.writes import MAX_BODY, Write
from hidratador.engine.confirm import MOST_DOUBTS, in_doubt
from hidratador.engine.engine import Engine
from hidratador.engine.sync import refresh, sync
from hidratador.trackers.protocol import BranchPull

_MOST_NAMED = 20
_OPENING, _CLOSING = "<!-- hidratador-description -->", "<!-- /hidratador-description -->"


def find_pull(engine: Engine, text: str) -> str:
    """The pull request that a number, a URL or a branch names."""
    repo = engine.mirror.repo
    pull = repo and task_id(text, repo)
    if not pull and (found := open_pull_from(engine, text)):
        pull = found.id
    if not pull or not pull.isdecimal():
        raise NotFound(f"no open pull request for {text}", "Push the branch and open one first.")
    return pull


def open_pull_from(engine: Engine, branch: str) -> BranchPull | None:
    return next((pull for pull in engine.tracker.pulls_from(branch) if pull.is_open), None)


def ensure_pull(
    engine: Engine, branch: str, base: str, title: str, describe: Callable[[int], str]
) -> str:
    """Opens a branch's one pull request, or brings our part of its description up to date.

    `describe` writes that part, given how many characters there is room for.
    """
    for _ in range(MOST_DOUBTS):
        pull = open_pull_from(engine, branch)
        body = _with_our_part(pull.body if pull else "", describe)
        opening = Write("open_pull", "", body, title, branch=branch, base=base)
        sent = engine.send(Write("edit_issue", pull.id, body) if pull else opening)
        if sent.outcome != "unknown":
            return pull.id if pull else sent.id
        engine.tracker.wait(engine.tracker.settle_time)
    raise in_doubt()


def _with_our_part(body: str, describe: Callable[[int], str]) -> str:
    """What people wrote around it stays. If they broke its marks, it all stays."""
    start = body.rfind(_OPENING)
    end = body.find(_CLOSING, max(start, 0))
    if start < 0 or end < 0:
        before, after = body.rstrip() and f"{body.rstrip()}\n\n", ""
    else:
        before, after = body[:start], body[end + len(_CLOSING) :]
    room = MAX_BODY - len(f"{before}{_OPENING}\n\n\n{_CLOSING}{after}")
    return f"{before}{_OPENING}\n{describe(room)}\n\n{_CLOSING}{after}"


def gate(engine: Engine, number: str) -> list[str]:
    """The tasks of a pull request that may be merged. Conflict if it may not."""
    mirror = engine.mirror
    with engine.reading():
        sync(engine, also=[number], stations=(READY, *RESERVING, CANCELLED))
        pull = mirror.recorded(number)
        if pull is None or not pull.is_pull:
            raise NotFound(
                f"no such pull request: {cite(number)}", "Check the number and the repository."
            )
        refresh(engine, ids := list(dict.fromkeys([*pull.closes, *mirror.linked_from(number)])))
    tasks = [
        task
        for task in map(mirror.expected, ids)
        if task and task.is_task and (task.id in pull.closes or task.state.pull == number)
    ]
    for task in tasks:
        unheld(task, Command(), mirror)
        if task.newer_format:
            raise Conflict(f"task {cite(task.id)}: {problem(task)}", "Upgrade Hidratador.")
        if task.status in (BLOCKED, CANCELLED):
            raise Conflict(
                f"task {cite(task.id)} is {task.status}", f"hidratador task-show {task.id}"
            )
    if tasks and all(task.scope for task in tasks):
        _check_scope(engine, number, tasks)
    return [task.id for task in tasks]


def _check_scope(engine: Engine, pull: str, tasks: list[Task]) -> None:
    scope, shared = {key for task in tasks for key in task.scope}, engine.mirror.policy.shared_paths
    files = engine.tracker.pull_files(pull)
    if outside := [path for path in files if not covers(scope, path) and not matches(shared, path)]:
        more = f" and {len(outside) - _MOST_NAMED} more" if len(outside) > _MOST_NAMED else ""
        owners = ", ".join(cite(task.id) for task in tasks)
        raise Conflict(
            f"files outside the scope of {owners}: {', '.join(outside[:_MOST_NAMED])}{more}",
            f"Undo them, or: hidratador task-update {tasks[0].id} --field scope --value PATHS",
            files=outside,
        )
