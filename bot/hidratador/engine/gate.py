"""Whether a pull request keeps to its tasks' scope, and those tasks may go on."""

from hidratador.core.command import Command
from hidratador.core.errors import Conflict, NotFound
from hidratador.core.guards import unheld
from hidratador.core.ids import BRANCH_PREFIX, cite
from hidratador.core.scope import out_of_scope
from hidratador.core.state import BLOCKED, CANCELLED, READY, RESERVING
from hidratador.core.task import Task
from hidratador.core.views import problem
from hidratador.engine.engine import Engine
from hidratador.engine.sync import refresh, sync

_MAX_NAMED = 20


def gate(engine: Engine, number: str) -> list[str]:
    """The tasks of a pull request that may be merged. Conflict if it may not."""
    mirror = engine.mirror
    with engine.reading():
        sync(engine, also=[number], stations=(READY, *RESERVING, CANCELLED))
        pull = mirror.pull(number)
        if pull is None:
            raise NotFound(
                f"no such pull request: {cite(number)}", "Check the number and the repository."
            )
        # A part closes nothing, and its task may not have recorded it yet.
        named = [*pull.closes, *(id_ for id_ in pull.part_of if pull.branch == BRANCH_PREFIX + id_)]
        refresh(engine, ids := list(dict.fromkeys([*named, *mirror.linked_from(number)])))
    tasks = [
        task
        for task in map(mirror.expected, ids)
        if task and task.is_task and (task.id in named or task.state.pull == number)
    ]
    for task in tasks:
        unheld(task, Command(), mirror)
        if task.newer_format:
            raise Conflict(f"task {cite(task.id)}: {problem(task)}", "Upgrade Hidratador.")
        if task.status in (BLOCKED, CANCELLED):
            raise Conflict(
                f"task {cite(task.id)} is {task.status}", f"hidratador task-show {task.id}"
            )
    if tasks and all(task.limits for task in tasks):
        _check_scope(engine, number, tasks)
    return [task.id for task in tasks]


def _check_scope(engine: Engine, pull: str, tasks: list[Task]) -> None:
    scope = {key for task in tasks for key in task.limits}
    shared = engine.mirror.policy.shared_paths
    files = engine.tracker.pull_files(pull)
    if outside := out_of_scope(files, scope, shared):
        more = f" and {len(outside) - _MAX_NAMED} more" if len(outside) > _MAX_NAMED else ""
        owners = ", ".join(cite(task.id) for task in tasks)
        raise Conflict(
            f"files outside the scope of {owners}: {', '.join(outside[:_MAX_NAMED])}{more}",
            f"Undo them, or: hidratador task-update {tasks[0].id} --field scope --value PATHS",
            files=outside,
        )
