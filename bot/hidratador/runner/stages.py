"""The stages of an attempt that never touch the board: prepare, agent, save and push."""

import logging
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
from hidratador.runner.options import Options
from hidratador.runner.progress import Progress
from hidratador.runner.report import Report
from hidratador.runner.verdicts import Ending

log = logging.getLogger(__name__)
OUTAGE = r"(?i)error: 5\d\d|HTTP 5\d\d|resolve host|to connect|connection |timed out|empty reply"


class Job(NamedTuple):
    prompt: str
    base: str | None  # the default branch, if the board has one
    done_message: str
    unfinished_message: str


class Outcome(NamedTuple):
    ending: Ending
    launches: list[Launch]
    report: Report = Report()
    branch: str | None = None  # if it holds work
    detail: str = ""  # for this machine's user only


class Stages:
    def __init__(self, job: Job, options: Options, progress: Progress) -> None:
        self.job, self.options, self.progress = job, options, progress
        self.branch = branch_of(progress.task_id)

    def run(self, checkout: Checkout | None) -> Outcome:
        if checkout is None:
            return self.agent(Path.cwd())
        private = Path(mkdtemp(prefix="hidratador-")).resolve()
        try:
            worktree = self.prepare(checkout, private)
        except (GitError, OSError) as error:
            remove_tree(private)
            return Outcome(self.progress.stop or Ending.CHECKOUT_FAILED, [], detail=str(error))
        outcome = self.agent(worktree.folder)
        try:
            outcome = self.save(worktree, outcome)
        except (GitError, OSError) as error:
            where = f"{error}. The files are in {worktree.folder}"
            return _spoilt(outcome, Ending.COMMIT_FAILED, where)
        remove_tree(private)
        return self.push(checkout, outcome)

    def prepare(self, checkout: Checkout, private: Path) -> Worktree:
        self._enter("preparing the worktree")
        start = self.progress.patiently(
            lambda: checkout.start_of(self.branch, self.job.base), _is_outage
        )
        worktree = Worktree(checkout, private, self.branch, start)
        worktree.create(standalone=self.options.container is not None)
        return worktree

    def agent(self, folder: Path) -> Outcome:
        options, progress = self.options, self.progress
        self._enter("starting the agent")
        launches = try_routes(options, progress, folder, self.job.prompt)
        launch = decisive(launches)
        words = launch.agent.report if launch.agent else Report()
        report = Report(*(redacted(text, options.env, options.key_names) for text in words))
        stands = launch.ending in (Ending.DONE, Ending.BLOCKED, Ending.LEASE_LOST)
        ending = Ending.BUDGET if progress.spent and not stands else launch.ending
        return Outcome(ending, launches, report)

    def save(self, worktree: Worktree, outcome: Outcome) -> Outcome:
        self._enter("committing")
        done = outcome.ending == Ending.DONE
        changed = worktree.save(self.job.done_message if done else self.job.unfinished_message)
        return outcome._replace(branch=self.branch if changed else None)

    def push(self, checkout: Checkout, outcome: Outcome) -> Outcome:
        # Our push would block that of a successor.
        if outcome.branch and checkout.home and not self.progress.has_successor:
            self._enter("pushing")
            try:
                self.progress.patiently(lambda: checkout.push(self.branch), _is_outage)
            except GitError as error:
                where = f"{error}. The work is on {self.branch} here"
                return _spoilt(outcome, Ending.PUSH_FAILED, where)
        return outcome

    def _enter(self, activity: str) -> None:
        log.debug("task %s: %s", self.progress.task_id, activity)
        self.progress.activity = activity


def _spoilt(outcome: Outcome, ending: Ending, detail: str) -> Outcome:
    """Git's failure takes the place of a success, but hides no earlier failure."""
    ending = ending if outcome.ending == Ending.DONE else outcome.ending
    return outcome._replace(ending=ending, detail=detail)


def _is_outage(error: AdapterError) -> bool:
    return bool(re.search(OUTAGE, error.message))
