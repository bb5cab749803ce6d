"""The part of an attempt that never touches the board: worktree, agent, commit and push."""

import re
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple

from hidratador.core.errors import AdapterError
from hidratador.runner.confine.environment import redacted
from hidratador.runner.git.checkout import Checkout
from hidratador.runner.git.command import GitError, branch_of
from hidratador.runner.git.worktree import Worktree, remove_tree
from hidratador.runner.launch import Launch, decisive, try_routes
from hidratador.runner.options import Options, Progress
from hidratador.runner.report import Report
from hidratador.runner.verdicts import VERDICTS

OUTAGE = r"(?i)error: 5\d\d|HTTP 5\d\d|resolve host|to connect|connection |timed out|empty reply"


class Job(NamedTuple):
    prompt: str
    base: str | None  # the default branch, if the board has one
    done_message: str
    unfinished_message: str


class Outcome(NamedTuple):
    verdict: str
    launches: list[Launch]
    report: Report = Report()
    branch: str | None = None  # if it holds work
    detail: str = ""  # for this machine's user only


def work(job: Job, options: Options, progress: Progress, checkout: Checkout | None) -> Outcome:
    if checkout is None:
        return _run_agent(job, options, progress, Path.cwd())
    branch = branch_of(progress.task_id)
    private = Path(mkdtemp(prefix="hidratador-")).resolve()
    try:
        progress.activity = "preparing the worktree"
        start = progress.patiently(lambda: checkout.start_of(branch, job.base), _is_outage)
        worktree = Worktree(checkout, private, branch, start)
        worktree.create(standalone=options.container is not None)
    except (GitError, OSError) as error:
        remove_tree(private)
        return Outcome(progress.stop or "checkout_failed", [], detail=str(error))
    outcome = _run_agent(job, options, progress, worktree.folder)
    progress.activity = "committing"
    message = job.done_message if outcome.verdict == "done" else job.unfinished_message
    try:
        changed = worktree.save(message)
    except (GitError, OSError) as error:
        return _spoilt(outcome, "commit_failed", f"{error}. The files are in {worktree.folder}")
    remove_tree(private)
    if not changed:
        return outcome
    outcome = outcome._replace(branch=branch)
    if checkout.home and not progress.has_successor:  # whose own push ours would then block
        progress.activity = "pushing"
        try:
            progress.patiently(lambda: checkout.push(branch), _is_outage)
        except GitError as error:
            return _spoilt(outcome, "push_failed", f"{error}. The work is on {branch} here")
    return outcome


def _run_agent(job: Job, options: Options, progress: Progress, folder: Path) -> Outcome:
    launches = try_routes(options, progress, folder, job.prompt)
    launch = decisive(launches)
    words = launch.agent.report if launch.agent else Report()
    report = Report(*(redacted(text, options.env, options.key_names) for text in words))
    out_of_tokens = progress.spent and launch.verdict not in ("done", "blocked", "lease_lost")
    return Outcome("budget" if out_of_tokens else launch.verdict, launches, report)


def _spoilt(outcome: Outcome, verdict: str, detail: str) -> Outcome:
    """Git's failure takes the place of a success, but hides no earlier failure."""
    succeeded = VERDICTS[outcome.verdict].ending == "finish"
    return outcome._replace(verdict=verdict if succeeded else outcome.verdict, detail=detail)


def _is_outage(error: AdapterError) -> bool:
    return bool(re.search(OUTAGE, error.message))
