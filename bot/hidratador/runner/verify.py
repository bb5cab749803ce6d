"""Runs `setup` before the agent and `verify` after it, and finds whether the base is at fault."""

from hidratador.runner.commands import FailedCommand
from hidratador.runner.endings import Ending, Findings
from hidratador.runner.job import Job
from hidratador.runner.prepare import temporary_workspace
from hidratador.runner.workspace.start import Start
from hidratador.runner.workspace.workspace import Workspace


def set_up(job: Job, workspace: Workspace) -> FailedCommand | None:
    """Gives a failure that the task's earlier work caused, which the agent must fix."""
    failed = None
    if job.policy.setup:
        with workspace.during_setup():
            untouched = job.context.checkout is not None and not job.start.earlier
            dirs = workspace.dirs._replace(writes_cache=untouched)
            failed = job.shell.run("setup", job.policy.setup, dirs)
    base_is_broken = failed and (not job.start.earlier or _fails_on_base(job, ()))
    job.progress.raise_if_stopped()
    if failed and base_is_broken:
        raise _findings(job, workspace, failed).stop(Ending.SETUP_FAILED)
    return failed


def verify(job: Job, workspace: Workspace, setup_failure: FailedCommand | None) -> Findings | None:
    commands = job.policy.verify
    if not workspace.differs or not (commands or setup_failure):
        return None
    with workspace.during_verify():
        failed = run_verify(job, workspace, with_setup=setup_failure is not None)
    if failed is None:
        job.verified = bool(commands)
        return None
    base_fails = False
    if failed.command in commands and failed.command not in job.passing_on_base:
        base_fails = _fails_on_base(job, commands[: commands.index(failed.command) + 1])
        job.passing_on_base.add(failed.command)
    job.progress.raise_if_stopped()
    findings = _findings(job, workspace, failed)
    if base_fails:
        raise findings.stop(Ending.BASE_FAILING)
    return findings


def run_verify(job: Job, workspace: Workspace, with_setup: bool) -> FailedCommand | None:
    failed = job.shell.run("setup", job.policy.setup, workspace.dirs) if with_setup else None
    return failed or job.shell.run("verify", job.policy.verify, workspace.dirs)


def _fails_on_base(job: Job, commands: tuple[str, ...]) -> bool:
    """Whether the setup fails there or, if any are given, the last of these commands."""
    checkout = job.context.checkout
    if checkout is None or job.progress.reason_to_stop(spending=False):
        return False
    job.progress.enter("trying the base")
    with temporary_workspace(job, checkout, Start(job.start.base_branch, job.start.base)) as base:
        if job.shell.run(
            "setup on the base", job.policy.setup, base.dirs._replace(writes_cache=True)
        ):
            return not commands
        job.shell.run("verify on the base", commands[:-1], base.dirs)
        return job.shell.run("verify on the base", commands[-1:], base.dirs) is not None


def _findings(job: Job, workspace: Workspace, failed: FailedCommand) -> Findings:
    advice = job.context.advice(failed.output, workspace.dirs)
    return Findings(str(failed), advice, failed.output)
