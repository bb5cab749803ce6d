"""Pushes the saved work, never by force, and only while the session holds its claim."""

import re
from contextlib import suppress

from hidratador.core.errors import AdapterError, OnHold, Refusal, ValidationError
from hidratador.operations.pulls import open_pull_from
from hidratador.runner.endings import Ending, Stop
from hidratador.runner.heartbeat import ending_of
from hidratador.runner.job import Job
from hidratador.runner.prepare import temporary_workspace
from hidratador.runner.verify import compare, verify
from hidratador.runner.workspace.checkout import Checkout
from hidratador.runner.workspace.git import GitError, wip_of
from hidratador.runner.workspace.inspection import list_findings
from hidratador.runner.workspace.salvage import Salvage
from hidratador.runner.workspace.start import Start

_MOST_MERGES = 3  # of what people push while we do
_WORKFLOWS = ".github/workflows"
_WORKFLOW_REFUSED = re.compile(r"refusing to allow .* to create or update workflow")


class _WorkflowRefused(Stop):
    """The token may not change workflows, and GitHub counts being behind on one as a change."""

    def __init__(self, job: Job, error: GitError) -> None:
        super().__init__(
            Ending.PUSH_FAILED,
            findings=f"The work differs from the default branch in {_WORKFLOWS}, and GitHub "
            "does not let this token change workflows.",
            detail=_where(job, str(error)),
            may_push=False,
            halts_loop=False,
        )


def push(job: Job) -> None:
    """Finished work goes to the task's branch."""
    checkout = job.context.checkout
    if not (job.saved.commit and checkout and checkout.repository):
        return
    try:
        _push_finished(job, checkout)
    except _WorkflowRefused as refused:
        _merge_newer_base(job, checkout, refused, verifies=True)
        _push_finished(job, checkout)


def _push_finished(job: Job, checkout: Checkout) -> None:
    for _ in range(_MOST_MERGES):
        if _is_on_hold(job):
            raise Stop(Ending.HOLD)
        if _push_to_branch(job, checkout):
            return
        _merge_what_was_pushed(job, checkout)
    raise Stop(Ending.PUSH_CONFLICT)


def push_unfinished(job: Job, stop: Stop) -> None:
    """So that the next attempt finds it on any machine. A failure is added to `stop`."""
    checkout, salvage = job.context.checkout, job.context.folders.salvage
    if job.pushed or not (job.saved.commit and checkout and checkout.repository):
        return
    try:
        try:
            if stop.may_push:
                _push_unfinished(job, checkout)
        except _WorkflowRefused as refused:
            _merge_newer_base(job, checkout, refused, verifies=False)
            _push_unfinished(job, checkout)
    except Stop as later:
        stop.add_detail(later.detail)
    if salvage and job.ref and not job.pushed:
        with suppress(GitError, OSError):  # the board must still be told
            Salvage(salvage, job.task_id, job.context.secrets.redact).branch(
                checkout, job.ref, job.start.base
            )


def _push_unfinished(job: Job, checkout: Checkout) -> None:
    """An open pull request shows only work that was submitted."""
    _is_on_hold(job)  # the task is still ours, so its work may be put away
    try:
        in_review = job.lease.on_board(lambda: open_pull_from(job.engine, job.branch))
    except Refusal as refusal:
        raise _not_pushed(job, Ending.PUSH_FAILED, refusal.message) from None
    if in_review and not job.saved.changed and not job.start.unpushed:
        job.ref = None
    elif in_review or not _push_to_branch(job, checkout):
        try:
            _push_to(job, checkout, wip_of(job.task_id), job.start.wip)
        except GitError as error:
            raise _not_pushed(job, Ending.PUSH_FAILED, str(error)) from None
        job.ref = wip_of(job.task_id)


def _is_on_hold(job: Job) -> bool:
    """Stops the attempt if the session has lost its claim."""
    try:
        job.lease.on_board(job.lease.check_claim)
    except OnHold:
        return True
    except (AdapterError, ValidationError) as refusal:
        raise _not_pushed(job, Ending.PUSH_FAILED, refusal.message) from None
    except Refusal as refusal:
        raise _not_pushed(job, ending_of(refusal)) from None
    return False


def _push_to_branch(job: Job, checkout: Checkout) -> bool:
    """False if someone has pushed to it meanwhile, and nothing was done."""
    try:
        _push_to(job, checkout, f"refs/heads/{job.branch}", job.start.branch)
    except GitError as error:
        if "[rejected]" in error.message:
            return False
        stop = _not_pushed(job, Ending.PUSH_FAILED, str(error))
        stop.halts_loop = "[remote rejected]" not in error.message  # a rule refused just this work
        raise stop from None
    job.ref = job.branch
    if job.start.wip:
        with suppress(GitError):  # the branch has it now; a leftover is only merged again
            checkout.on_remote("push", str(checkout.remote), f":{wip_of(job.task_id)}")
    return True


def _push_to(job: Job, checkout: Checkout, ref: str, there: str) -> None:
    job.progress.enter("pushing")
    commit = job.saved.commit
    try:
        if commit != there:
            lfs = checkout.uses_lfs(commit)
            job.on_remote(lambda: checkout.push(job.task_id, commit, ref, lfs))
    except GitError as error:
        if _WORKFLOW_REFUSED.search(error.message):
            raise _WorkflowRefused(job, error) from None
        raise
    job.pushed = True


def _merge_what_was_pushed(job: Job, checkout: Checkout) -> None:
    """Takes in a person's commits, and verifies the two together."""
    job.progress.enter("merging what was pushed meanwhile")
    theirs = _fetch(job, checkout, job.branch)
    if job.start.branch and not checkout.contains(theirs, job.start.branch):
        raise Stop(Ending.PUSH_CONFLICT, findings="The branch was rewritten.")
    job.start = job.start._replace(branch=theirs, earlier=(job.saved.commit, theirs), rivals=())
    start = job.start._replace(base=_base_within(job, checkout, theirs))
    if conflicts := _merge(job, checkout, start, verifies=True):
        raise Stop(Ending.PUSH_CONFLICT, findings=conflicts)


def _base_within(job: Job, checkout: Checkout, commit: str) -> str:
    """After "Update branch" it is a newer one, whose changes are no part of the work."""
    newest = _fetch(job, checkout, job.start.base_branch)
    taken_in = newest and checkout.ask("merge-base", newest, commit)
    return taken_in if taken_in and checkout.contains(taken_in, job.start.base) else job.start.base


def _merge_newer_base(job: Job, checkout: Checkout, refused: Stop, verifies: bool) -> None:
    """Raises `refused` again unless the base has changed a workflow since the attempt began."""
    job.progress.enter("merging the base, which changed a workflow")
    base = _fetch(job, checkout, job.start.base_branch)
    if not (base and checkout.ask("diff-tree", "-r", job.start.base, base, "--", _WORKFLOWS)):
        raise refused
    start = job.start._replace(base=base, earlier=(job.saved.commit,), rivals=())
    if conflicts := _merge(job, checkout, start, verifies):
        refused.findings += f" The base has changed one, but cannot be merged in:\n\n{conflicts}"
        raise refused


def _fetch(job: Job, checkout: Checkout, branch: str) -> str:
    """Its newest commit, or "" if it is gone."""
    ref = f"refs/heads/{branch}"
    try:
        with checkout.lock():
            commits = job.on_remote(lambda: checkout.fetch(checkout.remote_refs(ref)))
            checkout.complete(*commits.values())
    except (GitError, OSError) as error:
        raise _not_pushed(job, Ending.PUSH_FAILED, str(error)) from None
    return commits.get(ref, "")


def _merge(job: Job, checkout: Checkout, start: Start, verifies: bool) -> str:
    """Makes the merge of all in `start` the saved work, unless it has conflicts, which it lists."""
    try:
        with temporary_workspace(job, checkout, start) as workspace:
            if conflicts := workspace.worktree.prepared.conflicts:
                return list_findings(dict.fromkeys(conflicts, "conflicts"), job.context.secrets)
            has_new_base, job.start = start.base != job.start.base, start
            workspace.inspect(job.prompts.commit_message(done=verifies))
            job.saved = job.saved._replace(commit=workspace.save().commit)
            if not verifies:
                return ""
            if has_new_base:
                job.verifier.fill_cache(start.base)
            reading, job.repairs_left = job.proof and job.proof.review, 0
            if findings := verify(job, workspace) or compare(job, workspace):
                raise findings.stop(Ending.UNVERIFIED)
    except (GitError, OSError) as error:
        raise _not_pushed(job, Ending.PUSH_FAILED, str(error)) from None
    job.proof = job.proof and job.proof._replace(review=reading)
    return ""


def _not_pushed(job: Job, ending: Ending, cause: str = "") -> Stop:
    return Stop(ending, detail=_where(job, cause), may_push=False)


def _where(job: Job, cause: str) -> str:
    here = f"The work is on {job.ref} in this checkout"
    return f"{cause}. {here}" if cause else here
