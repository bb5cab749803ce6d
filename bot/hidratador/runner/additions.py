"""Gives the agent what people add to its task while it works, before the work is submitted."""

from typing import NamedTuple

from hidratador.core.errors import Refusal
from hidratador.engine.submit import expected
from hidratador.operations.additions import Additions, additions
from hidratador.runner.job import Job

MAX_EXTRA_LAUNCHES = 3


class FollowUp(NamedTuple):
    """One more launch, which is no repair."""

    prompt: str  # follows the first


def follow_up(job: Job, read_again: bool = False) -> FollowUp | None:
    """Without `read_again` it costs no request: the lease's last look at the task has to do."""
    progress = job.progress
    if progress.stop or progress.spent or job.extra_launches >= MAX_EXTRA_LAUNCHES:
        return None
    if not (added := unseen(job, read_again)).pieces:
        return None
    if added.seen.brief != job.seen.brief:
        job.claimed = job.lease.on_board(lambda: expected(job.engine, job.task_id))
    job.seen, job.extra_launches = added.seen, job.extra_launches + 1
    job.proof = None  # should the launch fail, work that ignores all this must not be submitted
    text = job.render("added.md.j2", pieces=added.pieces)
    return FollowUp("\n" + job.context.secrets.redact(text))


def unseen(job: Job, read_again: bool = False) -> Additions:
    def look() -> Additions:
        if read_again:
            job.lease.check()
        return additions(job.engine, job.task_id, job.seen)

    nothing = Additions([], job.seen)
    try:
        return job.lease.on_board(look) if job.launch else nothing
    except Refusal:  # a hold or a lost claim, which the push finds too
        return nothing
