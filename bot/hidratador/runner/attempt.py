"""One attempt on a claimed task: its stages, then the truth about it on the board."""

import json
import re
import time
from contextlib import closing, suppress
from functools import partial

from hidratador.core.codec import JSON
from hidratador.core.command import MAX_REPORT, Command
from hidratador.core.errors import AdapterError, OnHold, Refusal, ValidationError
from hidratador.core.records import history
from hidratador.core.rules import Verb
from hidratador.core.task import Task
from hidratador.engine.compose import postable
from hidratador.engine.engine import Engine
from hidratador.engine.reconcile import reconcile_task
from hidratador.operations import packets
from hidratador.operations.pulls import ensure_pull, open_pull_from
from hidratador.runner.description import describer
from hidratador.runner.diagnostics import diagnose
from hidratador.runner.git.checkout import Checkout
from hidratador.runner.git.command import GitError, branch_of
from hidratador.runner.git.start import Merged, Start
from hidratador.runner.inspection import Limits
from hidratador.runner.launch import Launch, renewal
from hidratador.runner.lease import Lease, ending_of
from hidratador.runner.options import Options
from hidratador.runner.progress import Progress
from hidratador.runner.prompts import Prompts
from hidratador.runner.report import OUTCOMES, Report
from hidratador.runner.runs import Run
from hidratador.runner.salvage import Salvage
from hidratador.runner.stages import Job, Outcome, Stages, here
from hidratador.runner.transcript import Transcript
from hidratador.runner.verdicts import VERDICTS, Ending
from hidratador.text.quoting import closing_nothing
from hidratador.text.words import sentence

_MOST_MERGES = 3  # of what people push while we do


class Attempt:
    def __init__(self, engine: Engine, task: Task, options: Options, progress: Progress) -> None:
        self.engine, self.options, self.progress = engine, options, progress
        self.lease = Lease(engine, task, progress)
        self.diagnostics: JSON = {}
        self._launches: list[Launch] = []
        self._templates = engine.templates  # the working thread may not ask the ledger

    def run(self, checkout: Checkout | None) -> Run:
        try:
            outcome = self._work(checkout)
        except Exception:  # a bug, which must leave no claim behind
            self._give_up(Outcome(Ending.INTERRUPTED))
            raise
        if outcome.ending != Ending.DONE:
            outcome = self._give_up(outcome)
        elif self.lease.task.record.verb == Verb.STALL:
            outcome = outcome.spoilt(Ending.NO_PROGRESS, self.lease.task.failures[-1].summary)
        return self._run(outcome, in_git=checkout is not None)

    def _job(self, checkout: Checkout | None) -> Job:
        engine, task = self.engine, self.lease.task
        with engine.reading():
            logs = packets.read_sources(engine, task.id)
        logs = {job: self.options.secrets.redact(log) for job, log in logs.items()}
        packet = packets.packet(engine, task.id, prompt=True, logs=logs)
        prompts = Prompts(packet.text, self._render)
        policy, default = (
            engine.mirror.policy,
            engine.config.default_branch if engine.config else "",
        )
        run = self.options.with_flags(policy.run)
        pulls = engine.tracker.pulls_from(branch_of(task.id)) if checkout else []
        opened_on = next((pull.base for pull in pulls if pull.is_open), "")
        merged = next((Merged(p.head, p.merge_commit) for p in pulls if p.merge_commit), None)
        run = run._replace(base=opened_on or task.brief.base or run.base or default)
        limits = Limits(task.limits, policy.shared_paths, policy.protected_paths)
        only_changes = self.lease.session.revision in ("checks", "review")
        return Job(task.id, prompts, run, limits, merged, only_changes)

    def _work(self, checkout: Checkout | None) -> Outcome:
        try:
            job = self.lease.patiently(lambda: self._job(checkout))
        except Refusal as refusal:
            return Outcome(self.progress.stop or Ending.PACKET_FAILED, detail=refusal.message)
        options, attempt = self.options, self.lease.task.state.attempt
        log = options.folders.log(job.task, attempt) if job.policy.logs else None
        with closing(Transcript(options.secrets, log, job.policy.logs)) as transcript:
            stages = Stages(job, options, self.progress, checkout, transcript)
            self._launches = stages.launcher.launches
            outcome = self.lease.during(stages.work)
            if outcome.saved.commit and checkout and checkout.home:
                outcome = self._push(stages, outcome)
                if options.salvage and outcome.where and not outcome.pushed:
                    salvage = Salvage(options.salvage, job.task, options.secrets.redact)
                    with suppress(GitError, OSError):  # the board must still be told
                        salvage.branch(checkout, stages.start.base)
            if outcome.ending == Ending.DONE:
                outcome = self._hand_in(job, stages.start, outcome)
            transcript.section(f"ending: {outcome.ending}", outcome.findings)
        return outcome

    def _push(self, stages: Stages, outcome: Outcome) -> Outcome:
        """Only a session that still holds its claim pushes anything."""
        branch = branch_of(stages.job.task)
        for merges_left in reversed(range(_MOST_MERGES + 1)):
            try:
                try:
                    self.lease.patiently(lambda: self.lease.look(for_rivals=True))
                except OnHold:  # it is still ours, so the work may be put away
                    outcome = outcome.spoilt(Ending.HOLD)
                in_review = outcome.ending != Ending.DONE and self.lease.patiently(
                    lambda: open_pull_from(self.engine, branch)
                )
            except (AdapterError, ValidationError) as refusal:
                return outcome.spoilt(Ending.PUSH_FAILED, f"{refusal.message}. {here(outcome)}")
            except Refusal as refusal:
                return outcome.spoilt(ending_of(refusal), here(outcome))
            if in_review and not outcome.saved.changed and not stages.start.unpushed:
                return outcome._replace(where=None)
            if not merges_left:
                outcome = outcome.spoilt(Ending.PUSH_CONFLICT)
            pushed = self.lease.during(partial(stages.push, outcome, not in_review))
            if pushed is None and outcome.ending != Ending.DONE:
                pushed = self.lease.during(partial(stages.push, outcome, False))
            if pushed:
                return pushed
            outcome = self.lease.during(partial(stages.merge_what_was_pushed, outcome))
        return outcome

    def _hand_in(self, job: Job, start: Start, outcome: Outcome) -> Outcome:
        self.progress.activity = "handing in"
        report, state = outcome.report.edited(_fitted), self.lease.task.state
        head = outcome.saved.commit or (start.branch if job.only_changes else "")
        # What was verified had the base merged in, so an unchanged head keeps only its old proof.
        verified = outcome.verified if outcome.saved.commit else head == state.verified
        finish = Command(Verb.FINISH, text=report.summary, evidence=report.evidence, head=head)
        finish = finish._replace(verified=head if verified else "")
        failure = Ending.PULL_REQUEST_FAILED
        try:
            if outcome.where and self.engine.tracker.has_pulls:
                pull = self._open_pull(job, start.base_branch, outcome, finish)
                finish = finish._replace(pull=pull)
            failure = Ending.FINISH_FAILED
            self._end(finish, outcome)
        except (AdapterError, ValidationError) as refusal:
            return outcome.spoilt(failure, refusal.message)
        except Refusal as refusal:
            return outcome.spoilt(ending_of(refusal))
        return outcome

    def _open_pull(self, job: Job, base: str, outcome: Outcome, finish: Command) -> str:
        engine, task = self.engine, self.lease.task
        describe = describer(
            self._render,
            Report(finish.text, finish.evidence),
            history(engine.task(task.id)[0], engine.trust).valid,
            self.progress.spend,
            finish.verified,
            job.policy.verify,
            outcome.saved.warnings,
        )
        branch, title = branch_of(task.id), _title(task)
        return self.lease.patiently(lambda: ensure_pull(engine, branch, base, title, describe))

    def _give_up(self, outcome: Outcome) -> Outcome:
        verdict = VERDICTS[outcome.ending]
        where = "" if outcome.pushed or not self.engine.mirror.repo else ", on the runner's machine"
        words = [
            sentence(verdict.meaning),
            outcome.where and f"The work is on {outcome.where}{where}.",
            outcome.findings,
            outcome.report.summary,
        ]
        if outcome.ending == Ending.QUESTION:  # it reads as the question, and nothing else
            words = [outcome.report.summary]
        text = _fitted("\n\n".join(filter(None, words)))
        try:
            self._end(Command(verdict.verb, text=text, category=verdict.category), outcome)
        except (AdapterError, ValidationError) as refusal:
            return outcome.spoilt(outcome.ending, f"the board was not told ({refusal.message})")
        except Refusal:
            # The session is over already, but a lease that ran out may have no record yet.
            with suppress(Refusal), self.engine.writing():
                reconcile_task(self.engine, self.lease.task.id)
                self.lease.refresh()
        return outcome

    def _end(self, command: Command, outcome: Outcome) -> None:
        lease, progress, replies = self.lease, self.progress, outcome.report.edited(_fitted).replies
        seconds = time.monotonic() - progress.began
        self.diagnostics = diagnose(
            outcome.ending, self._launches, outcome.launch, self.options, progress.spend, seconds
        ) | {"branch": outcome.where}
        kept = command.verb == Verb.FAIL or self.options.key  # a repeat of the key reads it
        stored = json.dumps(self.diagnostics) if kept else ""
        command = command._replace(spend=progress.spend, diagnostics=stored)
        try:
            lease.patiently(lambda: lease.report(command, dict(replies)))
        except Refusal:
            # A try whose reply was lost may have ended the session after all.
            with suppress(Refusal):
                lease.refresh()
            ours = [known.status for known in lease.task.sessions if known.id == lease.session.id]
            if command.verb != Verb.FINISH or ours != ["finished"]:
                raise

    def _run(self, outcome: Outcome, in_git: bool) -> Run:
        task, done = self.lease.task, outcome.ending == Ending.DONE
        policy = self.engine.mirror.policy
        telling = outcome.ending in OUTCOMES and not (done and outcome.where)
        said = outcome.report.summary[:300] if telling else ""
        found = " ".join(outcome.findings.partition(":\n")[0].split())[:300].removeprefix("- ")
        return Run(
            task.id,
            task.title,
            self.lease.session.id,
            task.status,
            task.state.pull or None,
            self.diagnostics,
            outcome.ending,
            "; ".join(filter(None, [said, found, outcome.detail])),
            outcome.saved.warnings,
            outcome.saved.kept,
            "" if done else outcome.last_lines,
            (VERDICTS[outcome.ending].halts_loop and not outcome.own_fault)
            or (outcome.ending == Ending.BASE_MISSING and not task.brief.base),
            self.progress.spend,
            "cost_budget"
            if task.budget(policy).micro_dollars
            else "daily_cost" * bool(policy.daily_cost),
            renewal(self._launches),
            task.spent_budget(policy),
            done and in_git and not outcome.where,
        )

    def _render(self, template: str, /, **variables: object) -> str:
        task = self.lease.task
        facts = {"id": task.id, "title": _title(task), "attempt": task.state.attempt}
        return self._templates.render(template, task=facts, **variables)


def _title(task: Task) -> str:
    """It ends up in commit messages, where a mention can ping."""
    line = " ".join(postable(task.title).split())[:200] or f"Task {task.id}"
    return re.sub(r"\B@(?=\w)", "@ ", closing_nothing(line))


def _fitted(text: str) -> str:
    text = postable(text)
    return text if len(text) <= MAX_REPORT else text[: MAX_REPORT - 1] + "…"
