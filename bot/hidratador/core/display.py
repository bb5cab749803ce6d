"""Labels and the open or closed state only display a task's state: this is the difference."""

from hidratador.core.policy import Policy
from hidratador.core.state import CLOSED, DONE, INBOX
from hidratador.core.task import Task
from hidratador.core.writes import Write


def repairs(task: Task, policy: Policy, waiting: bool) -> list[Write]:
    """The old label goes last, so that a first sync still finds a task that a crash left."""
    if task.read_only:
        return []
    if waiting and task.status == INBOX:  # a ready label stays on until the hold is lifted
        return []
    label, writes = policy.labels.of(task.status), []
    if label.lower() not in map(str.lower, task.shown):
        writes.append(Write("add_label", task.id, label=label))
    if task.status in CLOSED and not task.closed:
        reason = "completed" if task.status == DONE else "not_planned"
        writes.append(Write("close", task.id, reason=reason))
    stale = (name for name in task.shown if name.lower() != label.lower())
    return writes + [Write("remove_label", task.id, label=name) for name in stale]
