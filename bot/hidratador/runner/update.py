"""Merges the base into a pull request with no agent, and tells whether its change is the same."""

from hidratador.core.command import Command
from hidratador.packets.cut import cut_middle
from hidratador.runner.endings import Findings
from hidratador.runner.job import Job
from hidratador.runner.verify import compare, fill_cache, inspect, verify
from hidratador.runner.workspace.git import GitError
from hidratador.runner.workspace.same_change import Sameness, compare_change
from hidratador.runner.workspace.workspace import Workspace

_DIFF_BYTES = 100_000


def is_only_a_merge(job: Job, workspace: Workspace) -> bool:
    """Whether the base is all that there is to take in, and git has merged it by itself."""
    worktree, start = workspace.worktree, job.start
    if not (job.lease.session.upkeep and worktree and start.branch) or worktree.prepared.conflicts:
        return False
    # What an attempt left unfinished must not be pushed as if it were done.
    return all(_compare(job, start.branch, tip).same for tip in start.earlier)


def update(job: Job, workspace: Workspace) -> Findings | None:
    """What an agent has to fix after all, if anything."""
    if job.policy.verify:
        fill_cache(job)
    workspace.before_agent()
    if findings := inspect(job, workspace) or verify(job, workspace):
        return findings
    if not _began_as_submitted(job):  # else what was found of its tests stands
        job.earlier_tests_failed = True  # so that this goes to the reader, and to no agent
        compare(job, workspace)
    return None


def with_sameness(job: Job, finish: Command) -> Command:
    """Adds what an approval rests on: whether the head holds the change that was claimed."""
    claimed = job.lease.session.head
    if not (claimed and finish.head):
        return finish
    same, diff = _compare(job, claimed, finish.head)
    resolution = job.context.secrets.redact(cut_middle(diff, _DIFF_BYTES))
    finish = finish._replace(same_change=same, resolution=resolution)
    if job.launch is None:
        finish = finish._replace(text=f"Merged the newest commit of {job.start.base_branch} in.")
    if keeps_description(job, finish) and finish.verified:
        finish = finish._replace(tests=job.claimed.state.tests)
    return finish


def keeps_description(job: Job, finish: Command) -> bool:
    """Whether all that was said of the last head, by its author and its reviewer, stands."""
    return job.launch is None and finish.same_change and _began_as_submitted(job)


def _began_as_submitted(job: Job) -> bool:
    return job.start.branch == job.lease.session.head == job.claimed.state.hand_in.head


def _compare(job: Job, reviewed: str, head: str) -> Sameness:
    checkout = job.context.checkout
    if head == reviewed or checkout is None:
        return Sameness(same=head == reviewed)
    try:
        scratch = job.context.folders.new_private()
        try:
            return compare_change(checkout, scratch.path / "merge", reviewed, job.start.base, head)
        finally:
            scratch.remove()
    except (GitError, OSError) as error:  # as when the reviewed commit was forced off its branch
        job.transcript.section("comparing with the reviewed head", f"{error}\n")
        return Sameness(same=False)
