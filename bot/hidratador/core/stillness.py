"""How long nothing has happened to a task's pull request."""

from collections.abc import Iterator

from hidratador.core.checks import relevant_checks
from hidratador.core.policy import Policy
from hidratador.core.records import Posted
from hidratador.core.task import Task
from hidratador.core.thread import Thread
from hidratador.core.trust import Trust

STILL_SECONDS = 6 * 3600


def is_still(task: Task, now: int) -> bool:
    return now >= still_at(task)


def still_at(task: Task) -> int:
    """When six hours will have passed. A wait that the base caused begins with the base's move."""
    pull, since = task.pull_status, task.last_activity
    if pull and (pull.conflicts or task.revision == "update"):
        since = max(since, pull.base_committed)
    return since + STILL_SECONDS


def last_activity(
    task: Task, thread: Thread, review: Thread, records: list[Posted], policy: Policy, trust: Trust
) -> int:
    """Our own notices are none, and nor is anything that an outsider does."""

    def times() -> Iterator[int]:
        before = None
        for record, comment in records:  # an attempt's start or end, an accept, a new budget
            if record.state != before:
                yield comment.at
            before = record.state
        pull, hold = review.pull, policy.labels.hold_task.lower()
        yield min(pull.committed, pull.updated)  # a commit's date may lie in the future
        yield from (check.at for check in relevant_checks(pull.checks))
        yield from (each.comment.at for each in pull.reviews if trust.reviews(each.comment))
        if task.pull_status:
            yield from (remark.at for remark in task.pull_status.remarks)
        for event in (*thread.events, *review.events):
            lifted = event.kind == "unlabeled" and event.value.lower() == hold
            if lifted or event.kind in ("ready_for_review", "enqueued", "dequeued"):
                yield event.at

    return max(times())
