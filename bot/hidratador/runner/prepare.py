"""Makes an attempt's workspace, and saves the work in it before it is removed."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hidratador.core.errors import Refusal
from hidratador.runner.commands import Shell, ShellStep
from hidratador.runner.endings import Ending, Stop
from hidratador.runner.job import Job
from hidratador.runner.progress import Progress
from hidratador.runner.transcript import Transcript
from hidratador.runner.workspace.checkout import Checkout
from hidratador.runner.workspace.git import GitError
from hidratador.runner.workspace.ignored import ignored_files
from hidratador.runner.workspace.start import EarlierPulls, Merged, MissingBase, Start, find_start
from hidratador.runner.workspace.workspace import GitWorkspace, Note, Workspace
from hidratador.text.words import sentence

_ENDS_EVEN_PROVED_WORK = (
    *(Ending.HOLD, Ending.INTERRUPTED, Ending.LEASE_LOST),
    *(Ending.QUESTION, Ending.PLAN),
)
SUBMODULE_WARNING = "work inside a submodule was left out: no other checkout has it"
_SUBMODULES_ARE_CLEAN = (
    "! git submodule --quiet foreach --recursive "
    "'git status --porcelain; git stash list; git log -1 HEAD --branches --not --remotes --tags'"
    " 2>&1 | grep -q ."
)


@contextmanager
def prepare(job: Job) -> Iterator[Workspace]:
    checkout = job.context.checkout
    workspace = _git_workspace(job, checkout) if checkout else _plain_folder(job)
    stop = breakdown = None
    try:
        yield workspace
    except Stop as raised:
        stop = raised
    except (GitError, OSError) as error:  # such as a sandbox that does not start
        ending = Ending.CHECKOUT_FAILED if isinstance(error, GitError) else Ending.LAUNCH_FAILED
        breakdown = Stop(ending, detail=str(error))
        job.proof = None  # it may lack its comparison
    try:
        stop = _save(job, workspace, stop or breakdown) if workspace.has_work else stop or breakdown
    except (GitError, OSError) as error:
        workspace.leave()
        stop = stop or Stop(Ending.COMMIT_FAILED)
        stop.add_detail(f"{error}. The files are in {workspace.dirs.folder}")
        raise stop from None
    workspace.remove()
    if stop:
        raise stop


@contextmanager
def temporary_workspace(job: Job, checkout: Checkout, start: Start) -> Iterator[GitWorkspace]:
    workspace = _create(job, checkout, start)
    try:
        yield workspace
    finally:
        workspace.remove()


def _plain_folder(job: Job) -> Workspace:
    try:
        workspace = Workspace(job.task_id, Path.cwd(), job.context.folders.new_private())
        job.context.confinement.prepare(workspace.dirs)
    except OSError as error:
        raise Stop(Ending.LAUNCH_FAILED, detail=str(error)) from None
    return workspace


def _git_workspace(job: Job, checkout: Checkout) -> GitWorkspace:
    job.progress.enter("preparing the worktree")
    base, pulls = _read_base(job)
    try:
        job.start = job.on_remote(lambda: find_start(checkout, job.task_id, base, pulls))
        return _create(job, checkout, job.start)
    except MissingBase as error:
        findings, named = sentence(error.message), job.task.brief.base
        raise Stop(Ending.BASE_MISSING, findings=findings, halts_loop=not named) from None
    except (GitError, OSError) as error:
        raise Stop(job.progress.stop or Ending.CHECKOUT_FAILED, detail=str(error)) from None


def _read_base(job: Job) -> tuple[str, EarlierPulls]:
    """The base branch, and what became of the pull requests from the task's branch."""
    try:
        pulls = job.lease.on_board(lambda: job.engine.tracker.pulls_from(job.branch))
    except Refusal as refusal:
        raise Stop(job.progress.stop or Ending.PACKET_FAILED, detail=refusal.message) from None
    opened_on = next((pull.base for pull in pulls if pull.is_open), "")
    default = job.engine.config.default_branch if job.engine.config else ""
    merged = next((Merged(p.head, p.merge_commit) for p in pulls if p.merge_commit), None)
    rejected = tuple(pull.head for pull in pulls if not (pull.is_open or pull.merge_commit))
    earlier = EarlierPulls(merged, rejected, is_open=bool(opened_on))
    return opened_on or job.task.brief.base or job.policy.base or default, earlier


def _create(job: Job, checkout: Checkout, start: Start) -> GitWorkspace:
    context = job.context
    note = Note(
        task=job.task_id,
        checkout=str(checkout.root),
        start=start,
        limits=job.limits._replace(copied=tuple(ignored_files(checkout, job.policy.copy))),
        message=job.prompts.commit_message(done=False),
    )
    private = context.folders.new_private()
    workspace = GitWorkspace(checkout, note, private, context.folders, context.secrets)
    try:
        workspace.create(context.confinement)
    except BaseException:
        workspace.remove()
        raise
    return workspace


def _save(job: Job, workspace: Workspace, stop: Stop | None) -> Stop | None:
    """Gives what still stops the attempt: nothing, if the work passed before a repair failed."""
    if stop and not workspace.is_inspected:
        stop.findings = workspace.inspect(job.prompts.commit_message(done=False))
    job.progress.enter("saving the work")
    passed = job.proof if stop and stop.ending not in _ENDS_EVEN_PROVED_WORK else None
    submodules = submodules_with_work(job, workspace)
    instead = passed.change.commit if passed else ""
    saved = workspace.save(submodules, job.pushes_only_changes, instead)
    warnings = [SUBMODULE_WARNING] if submodules else []
    if stop and passed:
        warnings.append(f"a later repair failed, and is left out: {stop.ending.meaning}")
        job.launch, stop = passed.launch, None
    job.saved, job.ref = saved._replace(warnings=(*saved.warnings, *warnings)), saved.ref or None
    return stop


def submodules_with_work(job: Job, workspace: Workspace) -> list[str]:
    """Their settings are the agent's, so git looks at them only inside the confinement."""
    folders = workspace.worktree.submodule_folders() if workspace.worktree else []
    if not folders:
        return []
    quiet = Shell(job.context, Progress(job.task_id, ""), Transcript(job.context.secrets), 600)
    with suppress(OSError):  # what cannot be looked at may hold work
        if not quiet.run([ShellStep("", _SUBMODULES_ARE_CLEAN)], workspace.dirs).failed:
            return []
    return folders
