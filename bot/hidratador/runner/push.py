"""Pushes the saved work, never by force, and only while the session holds its claim."""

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

_MOST_MERGES = 3  # of what people push while we do


def push(job: Job) -> None:
    """Finished work goes to the task's branch."""
    checkout = job.context.checkout
    if not (job.saved.commit and checkout and checkout.repository):
        return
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
        if stop.may_push:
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
    if commit != there:
        job.on_remote(lambda: checkout.push(job.task_id, commit, ref, checkout.uses_lfs(commit)))
    job.pushed = True


def _merge_what_was_pushed(job: Job, checkout: Checkout) -> None:
    """Takes in a person's commits, and verifies the two together."""
    job.progress.enter("merging what was pushed meanwhile")
    ref = f"refs/heads/{job.branch}"
    try:
        with checkout.lock():
            theirs = job.on_remote(lambda: checkout.fetch(checkout.remote_refs(ref))).get(ref, "")
        if job.start.branch and not checkout.contains(theirs, job.start.branch):
            raise Stop(Ending.PUSH_CONFLICT, findings="The branch was rewritten.")
        job.start = job.start._replace(branch=theirs, earlier=(job.saved.commit, theirs), rivals=())
        with temporary_workspace(job, checkout, job.start) as workspace:
            if conflicts := workspace.worktree.prepared.conflicts:
                listed = list_findings(dict.fromkeys(conflicts, "conflicts"), job.context.secrets)
                raise Stop(Ending.PUSH_CONFLICT, findings=listed)
            workspace.inspect(job.prompts.commit_message(done=True))
            job.saved = job.saved._replace(commit=workspace.save().commit)
            reading, job.repairs_left = job.proof and job.proof.review, 0
            if findings := verify(job, workspace) or compare(job, workspace):
                raise findings.stop(Ending.UNVERIFIED)
    except (GitError, OSError) as error:
        raise _not_pushed(job, Ending.PUSH_FAILED, str(error)) from None
    job.proof = job.proof and job.proof._replace(review=reading)


def _not_pushed(job: Job, ending: Ending, cause: str = "") -> Stop:
    here = f"The work is on {job.ref} in this checkout"
    return Stop(ending, detail=f"{cause}. {here}" if cause else here, may_push=False)
