"""Which of the work workflow's runners are worth starting."""

import re
from collections.abc import Iterable

from hidratador.core.codec import JSON

_OWNER = re.compile(r".*-runner-([0-9]+)")  # as the workflow names each runner's claims


def runners_to_start(offers: JSON, working: Iterable[JSON], most: int, paused: bool) -> list[int]:
    """One for each task that `next` offers, and the idle ones first: a busy one makes it wait.

    While it is `paused`, the model is not to be asked. An update needs none.
    """
    tasks = offers["tasks"]
    wanted = len(tasks) or int(bool(offers["due_at"]))
    if paused:
        wanted = int(any(task["revision"] == "update" for task in tasks))
    elif offers["retry_at"]:  # one attempt shows whether the model is back
        wanted = min(wanted, 1)
    owners = (_OWNER.fullmatch(task["owner"] or "") for task in working)
    busy = {int(owner[1]) for owner in owners if owner}
    return sorted(range(1, most + 1), key=lambda runner: runner in busy)[:wanted]
