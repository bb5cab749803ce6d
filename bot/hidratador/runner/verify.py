"""The stages that prepare and check the work: set up, inspect, verify and compare."""

from hidratador.runner.commands import SETUP, VERIFY, CommandsRun, FailedCommand, steps
from hidratador.runner.endings import Ending, Findings
from hidratador.runner.job import Job
from hidratador.runner.prepare import SUBMODULE_WARNING, submodules_with_work
from hidratador.runner.proof import Proof
from hidratador.runner.verification import comparison
from hidratador.runner.workspace.inspection import first_few, one_line
from hidratador.runner.workspace.workspace import GitWorkspace, Workspace

_MOST_FILES = 40


def set_up(job: Job, workspace: Workspace) -> FailedCommand | None:
    """Gives a failure that the task's earlier work caused, which the agent must fix."""
    if not job.policy.setup:
        return None
    resumed = bool(job.start.earlier)
    if resumed:
        fill_cache(job)
    is_untouched_base = workspace.worktree is not None and not resumed
    dirs = workspace.dirs._replace(writes_cache=is_untouched_base)
    with workspace.during_setup():
        failed = job.shell.run(steps(SETUP, job.policy.setup), dirs).failed
    job.progress.raise_if_stopped()
    if failed and not resumed:
        raise failed.findings.stop(Ending.SETUP_FAILED)
    job.setup_is_broken = failed is not None
    return failed


def fill_cache(job: Job) -> None:
    """For work that does not begin on the untouched base, which alone may write there."""
    failed = job.verifier.fill_cache(job.start.base).failed
    job.progress.raise_if_stopped()
    if failed:
        raise failed.findings.stop(Ending.SETUP_FAILED)


def inspect(job: Job, workspace: Workspace) -> Findings | None:
    job.progress.enter("inspecting the work")
    found = workspace.inspect(job.prompts.commit_message(done=True))
    return Findings(found) if found else None


def verify(job: Job, workspace: Workspace) -> Findings | None:
    """Of exactly the commit that will be pushed. If it passes, that is the job's `proof`."""
    if not isinstance(workspace, GitWorkspace):
        failed = job.shell.run(steps(VERIFY, job.policy.verify), workspace.dirs).failed
        job.progress.raise_if_stopped()
        return failed.findings if failed else None
    if not workspace.differs:
        job.proof = None
        return None
    commit, run = workspace.commit(), CommandsRun()
    if job.proof and job.proof.change.commit == commit:
        job.proof = job.proof._replace(launch=job.launch)
        return None
    if job.policy.verify or job.setup_is_broken:
        job.progress.enter("verifying the commit")
        run = job.verifier.verify(commit)
    job.progress.raise_if_stopped()
    workspace.keeps_ignored_files = run.failed is not None
    if run.failed:
        raise_if_base_fails(job, run.failed)
        return run.failed.findings._replace(text=f"{run.failed}{_left_out(job, workspace)}")
    change = comparison.read_change(job.verifier.checkout, job.start.base, commit, job.policy)
    job.proof = Proof(change, job.launch, run.verify_seconds)
    return None


def raise_if_base_fails(job: Job, failed: FailedCommand) -> None:
    base_fails = job.verifier.fails_on_base_too(failed)
    job.progress.raise_if_stopped()
    if base_fails:
        ending = Ending.SETUP_FAILED if failed.stage == SETUP else Ending.BASE_FAILING
        raise failed.findings.stop(ending)


def compare(job: Job, workspace: Workspace) -> Findings | None:
    """Earlier tests that begin to fail go back to the agent once. They never block the work."""
    proof = job.proof
    if not proof or proof.comparison or not job.policy.verify or job.is_unchanged(workspace):
        return None
    compared = comparison.compare(job.verifier, proof.change, proof.verify_seconds)
    job.progress.raise_if_stopped()
    job.proof = proof._replace(comparison=compared)
    if not compared.earlier_failure or job.earlier_tests_failed or not job.can_repair:
        return None
    job.earlier_tests_failed = True
    return Findings(
        f"The tests as they were before your change fail on your code. You changed "
        f"{listed(job, proof.change.test_side)}. Restore the behaviour that they check or, if "
        f"the task means to change it, say why in your summary.\n\n{compared.earlier_failure}",
        blocks=False,
    )


def _left_out(job: Job, workspace: GitWorkspace) -> str:
    """What the agent's folder has and the commit lacks, which may be why it fails."""
    notes = []
    if ignored := workspace.new_ignored_files():
        notes.append(
            f"Git ignores these new files, so the commit lacks them: {listed(job, ignored)}. "
            "Add those that it needs with `git add --force`."
        )
    in_submodule = [SUBMODULE_WARNING] if submodules_with_work(job, workspace) else []
    if warnings := [*in_submodule, *workspace.warnings]:
        rows = "".join(f"- {warning}\n" for warning in first_few(warnings, _MOST_FILES))
        notes.append(
            f"The commit also differs from your folder in these ways:\n\n{rows}\n"
            "A file that setup changed stays changed if you commit it yourself."
        )
    return "".join(f"\n\n{note}" for note in notes)


def listed(job: Job, paths: list[str]) -> str:
    redact = job.context.secrets.redact
    return ", ".join(one_line(redact(path)) for path in first_few(paths, _MOST_FILES))
