"""An attempt's stages that never touch the board.

Prepare, set up, agent, inspect, verify, save and push. Findings and failures go back to the
agent, and the middle three repeat.
"""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

from hidratador.core.policy import RunPolicy
from hidratador.runner.confine.confinement import Place
from hidratador.runner.git.checkout import Checkout
from hidratador.runner.git.command import GitError, branch_of, wip_of
from hidratador.runner.git.start import Merged, MissingBase, Start, find_start
from hidratador.runner.git.worktree import Work, ignored_files
from hidratador.runner.inspection import Inspection, Limits, one_line
from hidratador.runner.launch import Launch, Launcher
from hidratador.runner.lines import FailedLine, Shell
from hidratador.runner.options import Options
from hidratador.runner.progress import Progress
from hidratador.runner.prompts import Prompts
from hidratador.runner.report import OUTCOMES, Report
from hidratador.runner.transcript import Transcript
from hidratador.runner.verdicts import Ending
from hidratador.runner.workspace import Note, Saved, Workspace
from hidratador.text.words import sentence

T = TypeVar("T")
log = logging.getLogger(__name__)
_MOST_FINDINGS = 25
_UNSAVED_SUBMODULES = (
    "! git submodule --quiet foreach --recursive "
    "'git status --porcelain; git stash list; git log -1 HEAD --branches --not --remotes --tags'"
    " 2>&1 | grep -q ."
)


class Job(NamedTuple):
    task: str
    prompts: Prompts
    policy: RunPolicy = RunPolicy()  # with the flags, and the base that this task has
    limits: Limits = Limits()
    merged: Merged | None = None
    only_changes: bool = False  # a newer base, merged in, is not worth a push by itself


class Outcome(NamedTuple):
    ending: Ending
    launch: Launch | None = None  # the one that decided it
    report: Report = Report()
    findings: str = ""  # what kept it from being handed in; this is posted
    verified: bool = False
    saved: Saved = Saved()
    where: str | None = None  # the branch or ref that holds the work, if there is any
    pushed: bool = False
    detail: str = ""  # for this machine's user only
    last_lines: str = ""  # likewise
    own_fault: bool = False  # though such an ending usually stops a loop, this one is the task's

    def spoilt(self, ending: Ending, detail: str = "") -> "Outcome":
        """A later step's failure takes the place of a success, but hides no earlier failure."""
        detail = "; ".join(filter(None, [self.detail, detail]))
        return self._replace(
            ending=ending if self.ending == Ending.DONE else self.ending, detail=detail
        )


class Stages:
    def __init__(
        self,
        job: Job,
        options: Options,
        progress: Progress,
        checkout: Checkout | None,
        transcript: Transcript,
    ) -> None:
        self.job, self.options, self.progress, self.checkout = job, options, progress, checkout
        self._transcript = transcript
        self._shell = Shell(options, progress, transcript, job.policy.timeout)
        self.launcher = Launcher(options, progress, transcript)
        self.start = Start("", "")
        self._fine_on_base: set[str] = set()

    def work(self) -> Outcome:
        """Everything up to the push."""
        if self.checkout is None:
            return self._work_in_place()
        try:
            space = self.prepare(self.checkout)
        except MissingBase as error:
            return Outcome(Ending.BASE_MISSING, findings=sentence(error.message))
        except (GitError, OSError) as error:
            return Outcome(self.progress.stop or Ending.CHECKOUT_FAILED, detail=str(error))
        outcome = Outcome(Ending.DONE)
        try:
            broken = self.set_up(space)
            if ended := self._ended_in_setup(broken, space.place):
                space.remove()
                return ended
            prompt = self.job.prompts.first(self.job.policy, space.worktree, broken)
            outcome, work, found = self._until_it_holds(space, prompt, broken is not None)
            outcome = self.save(space, outcome, work, found)
        except (GitError, OSError) as error:
            space.leave()
            return outcome.spoilt(
                Ending.COMMIT_FAILED, f"{error}. The files are in {space.place.folder}"
            )
        space.remove()
        return outcome

    # The stages

    def prepare(self, checkout: Checkout) -> Workspace:
        job = self.job
        self._enter("preparing the worktree")
        self.start = self._patiently(
            lambda: find_start(checkout, job.task, job.policy.base, job.merged)
        )
        return self._workspace(checkout, self.start)

    def set_up(self, space: Workspace) -> FailedLine | None:
        if not self.job.policy.setup:
            return None
        before = space.untouched_tree()
        broken = self._shell.run("setup", self.job.policy.setup, space.place)
        space.note_what_setup_wrote(before)
        return broken

    def agent(self, place: Place, prompt: str) -> Outcome:
        self._enter("starting the agent")
        self._transcript.section("prompt", prompt + "\n")
        launch = self.launcher.try_routes(place, prompt, self.job.policy.timeout)
        words = launch.agent.report if launch.agent else Report()
        report = words.edited(self.options.secrets.redact)
        stands = launch.ending in (*OUTCOMES, Ending.LEASE_LOST)
        ending = launch.ending if stands else self.progress.spent or launch.ending
        outcome = Outcome(ending, launch, report)
        if ending == Ending.DONE:
            return outcome
        return self._explained(outcome, f"{self._transcript.recent()}\n{report.summary}", place)

    def inspect(self, space: Workspace, done: bool) -> tuple[Work, Inspection]:
        self._enter("inspecting the work")
        work, found = space.inspect(self.job.prompts.commit_message(done))
        if work.rebasing:
            found.findings["a rebase"] = "is still in progress"
        return work, found

    def verify(self, place: Place, with_setup: bool) -> FailedLine | None:
        policy = self.job.policy
        again = self._shell.run("setup", policy.setup, place) if with_setup else None
        return again or self._shell.run("verify", policy.verify, place)

    def save(self, space: Workspace, outcome: Outcome, work: Work, found: Inspection) -> Outcome:
        self._enter("saving the work")
        idle = self.job.only_changes and self.start.earlier == (self.start.branch,)
        saved = space.save(work, found, self._unsaved_submodules(space), if_changed=idle)
        return outcome._replace(
            saved=saved, where=branch_of(self.job.task) if saved.commit else None
        )

    def push(self, outcome: Outcome, to_branch: bool) -> Outcome | None:
        """None if someone has pushed to the branch meanwhile, and nothing was done."""
        checkout, task, commit = self.checkout, self.job.task, outcome.saved.commit
        assert checkout
        self._enter("pushing")
        ref = f"refs/heads/{branch_of(task)}" if to_branch else wip_of(task)
        try:
            if commit != (self.start.branch if to_branch else self.start.wip):
                self._patiently(lambda: checkout.push(task, commit, ref, checkout.uses_lfs(commit)))
        except GitError as error:
            if to_branch and "[rejected]" in error.message:
                return None
            refused = outcome._replace(own_fault="[remote rejected]" in error.message)
            return refused.spoilt(Ending.PUSH_FAILED, f"{error}. {here(outcome)}")
        if to_branch and self.start.wip:
            with suppress(GitError):  # the branch has it now; a leftover is only merged again
                checkout.on_remote("push", str(checkout.remote), f":{wip_of(task)}")
        return outcome._replace(where=outcome.where if to_branch else ref, pushed=True)

    def merge_what_was_pushed(self, outcome: Outcome) -> Outcome:
        """Takes in a person's commits, and verifies the two together."""
        checkout, ref = self.checkout, f"refs/heads/{branch_of(self.job.task)}"
        assert checkout
        self._enter("merging what was pushed meanwhile")
        conflict = outcome._replace(ending=Ending.PUSH_CONFLICT, verified=False)
        try:
            with checkout.lock():
                theirs = self._patiently(lambda: checkout.fetch(checkout.remote_refs(ref))).get(
                    ref, ""
                )
            if self.start.branch and not checkout.contains(theirs, self.start.branch):
                return conflict._replace(findings="The branch was rewritten.")
            self.start = self.start._replace(
                branch=theirs, earlier=(outcome.saved.commit, theirs), rival=""
            )
            with self._temporary(checkout, self.start) as space:
                if conflicts := space.worktree.prepared.conflicts:
                    return conflict._replace(
                        findings=self._listed(dict.fromkeys(conflicts, "conflicts"))
                    )
                work, found = space.inspect(self.job.prompts.commit_message(True))
                failed = (
                    self.verify(space.place, with_setup=True) if self.job.policy.verify else None
                )
                merged = space.save(work, found, [])
        except (GitError, OSError) as error:
            return outcome.spoilt(Ending.PUSH_FAILED, f"{error}. {here(outcome)}")
        outcome = outcome._replace(saved=outcome.saved._replace(commit=merged.commit))
        if failed:
            ending = self._stop() or Ending.UNVERIFIED
            return outcome._replace(ending=ending, verified=False, findings=str(failed))
        return outcome

    # Between the stages

    def _until_it_holds(
        self, space: Workspace, prompt: str, with_setup: bool
    ) -> tuple[Outcome, Work, Inspection]:
        """Agent, inspect and verify, again and again while repairs are left."""
        repair = ""
        for left in reversed(range(self.job.policy.repairs + 1)):
            space.remember()
            outcome = self.agent(space.place, prompt + repair)
            work, found = self.inspect(space, outcome.ending == Ending.DONE)
            outcome = outcome._replace(findings=self._listed(found.findings))
            if outcome.ending != Ending.DONE:
                break
            if not found.findings and found.differs and (self.job.policy.verify or with_setup):
                space.remember(work)
                with space.only_the_commit(work, found):
                    outcome = self._judged(outcome, space.place, with_setup)
                if outcome.findings and outcome.ending == Ending.DONE:
                    space.undo_what_verify_wrote(work)
            outcome, repair = self._repair(outcome, left)
            if not repair:
                break
        return outcome, work, found

    def _work_in_place(self) -> Outcome:
        """Outside a git checkout there is nothing to inspect, and no base to compare with."""
        private = self.options.folders.new_private()
        place, repair = Place(self.job.task, Path.cwd(), private.path), ""
        try:
            self.options.confinement.furnish(place)
            broken = self._shell.run("setup", self.job.policy.setup, place)
            if ended := self._ended_in_setup(broken, place):
                return ended
            prompt = self.job.prompts.first(self.job.policy, None, None)
            for left in reversed(range(self.job.policy.repairs + 1)):
                outcome = self.agent(place, prompt + repair)
                if outcome.ending == Ending.DONE:
                    outcome = self._judged(outcome, place, with_setup=False)
                outcome, repair = self._repair(outcome, left)
                if not repair:
                    break
        except OSError as error:
            return Outcome(Ending.LAUNCH_FAILED, detail=str(error))
        finally:
            private.remove()
        return outcome

    def _ended_in_setup(self, broken: FailedLine | None, place: Place) -> Outcome | None:
        """If earlier work broke the setup, mending that is the agent's job."""
        hopeless = broken and (not self.start.earlier or self._fails_on_base(()))
        if stop := self._stop():
            return Outcome(stop)
        if broken and hopeless:
            return self._explained(
                Outcome(Ending.SETUP_FAILED, findings=str(broken)), broken.output, place
            )
        return None

    def _judged(self, outcome: Outcome, place: Place, with_setup: bool) -> Outcome:
        """Verified, or with the failure among its findings."""
        lines, failed = self.job.policy.verify, self.verify(place, with_setup)
        if failed is None:
            return outcome._replace(verified=bool(lines))
        if failed.line in lines and failed.line not in self._fine_on_base:
            if self._fails_on_base(lines[: lines.index(failed.line) + 1]):
                outcome = outcome._replace(ending=Ending.BASE_FAILING)
            self._fine_on_base.add(failed.line)
        if stop := self._stop():
            return outcome._replace(ending=stop)
        return self._explained(outcome._replace(findings=str(failed)), failed.output, place)

    def _repair(self, outcome: Outcome, left: int) -> tuple[Outcome, str]:
        """What to add to the prompt, if there is something to repair and the means to."""
        if outcome.ending != Ending.DONE or not outcome.findings:
            return outcome, ""
        if ending := (self.progress.spent if left else Ending.UNVERIFIED):
            return outcome._replace(ending=ending), ""
        return outcome, self.job.prompts.repair(outcome.findings)

    def _fails_on_base(self, lines: tuple[str, ...]) -> bool:
        """Whether the setup fails there or, if any are given, the last of these lines."""
        if self.checkout is None or self._stop():
            return False
        self._enter("trying the base")
        with self._temporary(self.checkout, Start(*self.start[:2])) as space:
            if self._shell.run("setup on the base", self.job.policy.setup, space.place):
                return not lines
            self._shell.run("verify on the base", lines[:-1], space.place)
            return self._shell.run("verify on the base", lines[-1:], space.place) is not None

    def _unsaved_submodules(self, space: Workspace) -> list[str]:
        """Their settings are the agent's, so git looks at them only inside the confinement."""
        folders = space.worktree.submodule_folders()
        if not folders:
            return []
        quiet = Shell(
            self.options, Progress(self.job.task, ""), Transcript(self.options.secrets), 600
        )
        return folders if quiet.run("", [_UNSAVED_SUBMODULES], space.place) else []

    def _workspace(self, checkout: Checkout, start: Start) -> Workspace:
        job, private = self.job, self.options.folders.new_private()
        try:
            limits = job.limits._replace(copied=tuple(ignored_files(checkout, job.policy.copy)))
            note = Note(
                job.task, str(checkout.root), start, limits, job.prompts.commit_message(False)
            )
            space = Workspace(self.options, checkout, private, note)
            space.create(f"Merge newer commits into {branch_of(job.task)}")
        except BaseException:
            private.remove()
            raise
        return space

    @contextmanager
    def _temporary(self, checkout: Checkout, start: Start) -> Iterator[Workspace]:
        space = self._workspace(checkout, start)
        try:
            yield space
        finally:
            space.remove()

    def _explained(self, outcome: Outcome, output: str, place: Place) -> Outcome:
        advice = self.options.confinement.advice(output, place)
        return outcome._replace(detail=advice, last_lines=output.strip())

    def _listed(self, findings: dict[str, str]) -> str:
        redact = self.options.secrets.redact
        lines = [f"- {one_line(redact(path))} {cause}" for path, cause in sorted(findings.items())]
        more = len(lines) - _MOST_FINDINGS
        shown = lines[:_MOST_FINDINGS] + [f"- and {more:,} more"] * (more > 0)
        return "\n".join(shown)

    def _stop(self) -> Ending | None:
        return self.progress.reason_to_stop(spending=False)

    def _patiently(self, step: Callable[[], T]) -> T:
        return self.progress.patiently(step, lambda e: isinstance(e, GitError) and e.is_outage)

    def _enter(self, activity: str) -> None:
        log.debug("task %s: %s", self.job.task, activity)
        self.progress.activity = activity


def here(outcome: Outcome) -> str:
    return f"The work is on {outcome.where} in this checkout"
