"""One attempt on a claimed task: the work, then the truth about it on the board."""

import json
import re
import time
from concurrent.futures import Future
from contextlib import suppress
from threading import Thread

from hidratador.core.codec import JSON
from hidratador.core.command import MAX_REPORT, Command
from hidratador.core.errors import AdapterError, Refusal, ValidationError
from hidratador.core.rules import Verb
from hidratador.core.task import Task
from hidratador.engine.compose import postable
from hidratador.engine.engine import Engine
from hidratador.engine.reconcile import reconcile_task
from hidratador.operations import packets
from hidratador.operations.pulls import ensure_pull
from hidratador.runner.diagnostics import diagnose
from hidratador.runner.git.checkout import Checkout
from hidratador.runner.lease import Lease, ending_of
from hidratador.runner.options import Options
from hidratador.runner.progress import Progress
from hidratador.runner.runs import Run
from hidratador.runner.stages import Job, Outcome, Stages
from hidratador.runner.verdicts import VERDICTS, Ending

CLOSING_KEYWORD = (
    r"(?i)\b(close[sd]?|fix(e[sd])?|resolve[sd]?)(:\s*+|\s++)"
    r"(?=\S{0,200}?(#|GH-|/issues/)[0-9])"
)


class Attempt:
    def __init__(self, engine: Engine, task: Task, options: Options, progress: Progress) -> None:
        self.engine, self.options, self.progress = engine, options, progress
        self.lease = Lease(engine, task, progress)
        self.diagnostics: JSON = {}

    def run(self, checkout: Checkout | None) -> Run:
        try:
            job = self.lease.patiently(self._job)
        except Refusal as refusal:
            outcome = Outcome(
                self.progress.stop or Ending.PACKET_FAILED, [], detail=refusal.message
            )
        else:
            outcome = self._work(job, checkout)
        if outcome.ending == Ending.DONE:
            outcome = self._hand_in(outcome)
        if outcome.ending != Ending.DONE:
            outcome = self._give_up(outcome)
        task, session = self.lease.task, self.lease.session.id
        said = outcome.report.summary[:300] if outcome.ending == Ending.BLOCKED else ""
        pull = task.state.pull or None
        detail = "; ".join(filter(None, [said, outcome.detail]))
        return Run(
            task.id,
            task.title,
            session,
            task.status,
            pull,
            self.diagnostics,
            outcome.ending,
            detail,
        )

    def _job(self) -> Job:
        engine, task = self.engine, self.lease.task
        packets.read_sources(engine, task.id)
        prompt = packets.packet(engine, task.id, prompt=True).text
        done, unfinished = (self._render("commit.txt.j2", done=done) for done in (True, False))
        return Job(
            prompt, engine.config.default_branch if engine.config else None, done, unfinished
        )

    def _work(self, job: Job, checkout: Checkout | None) -> Outcome:
        """On another thread, so that a slow board never delays stopping the agent."""
        result: Future[Outcome] = Future()

        def target() -> None:
            try:
                result.set_result(Stages(job, self.options, self.progress).run(checkout))
            except Exception as error:
                result.set_exception(error)

        worker = Thread(target=target, daemon=True)
        worker.start()
        try:
            self.lease.keep_during(worker)
            return result.result()
        except Exception:  # a bug, which must leave neither an agent nor a claim behind
            self.progress.interrupt()
            worker.join()
            self._give_up(Outcome(Ending.INTERRUPTED, []))
            raise

    def _hand_in(self, outcome: Outcome) -> Outcome:
        self.progress.activity = "handing in"
        summary, evidence = map(_fitted, outcome.report)
        pull = ""
        try:
            if outcome.branch and self.engine.tracker.has_pulls:
                self.lease.patiently(self.lease.look)  # no pull request under a hold
                pull = self._open_pull(outcome.branch, summary, evidence)
        except (AdapterError, ValidationError) as refusal:
            return outcome._replace(ending=Ending.PULL_REQUEST_FAILED, detail=refusal.message)
        except Refusal as refusal:
            return outcome._replace(ending=ending_of(refusal))
        try:
            self._end(Command(Verb.FINISH, text=summary, evidence=evidence, pull=pull), outcome)
        except (AdapterError, ValidationError) as refusal:
            return outcome._replace(ending=Ending.FINISH_FAILED, detail=refusal.message)
        except Refusal as refusal:
            return outcome._replace(ending=ending_of(refusal))
        return outcome

    def _open_pull(self, branch: str, summary: str, evidence: str) -> str:
        said = {"summary": _closing_nothing(summary), "evidence": _closing_nothing(evidence)}
        body = self._render("pull_request.md.j2", tokens=self.progress.spend.tokens, **said)
        title = _title(self.lease.task)
        return self.lease.patiently(lambda: ensure_pull(self.engine, branch, title, body))

    def _give_up(self, outcome: Outcome) -> Outcome:
        verdict = VERDICTS[outcome.ending]
        words = [f"{verdict.meaning[0].upper()}{verdict.meaning[1:]}.", outcome.report.summary]
        text = _fitted("\n\n".join(filter(None, words)))
        try:
            self._end(Command(verdict.verb, text=text, category=verdict.category), outcome)
        except (AdapterError, ValidationError) as refusal:
            unheard = f"the board was not told ({refusal.message})"
            return outcome._replace(detail="; ".join(filter(None, [outcome.detail, unheard])))
        except Refusal:
            # The session is over already, but a lease that ran out may have no record yet.
            with suppress(Refusal), self.engine.writing():
                reconcile_task(self.engine, self.lease.task.id)
                self.lease.refresh()
        return outcome

    def _end(self, command: Command, outcome: Outcome) -> None:
        lease, progress = self.lease, self.progress
        self.diagnostics = diagnose(
            outcome.ending,
            outcome.launches,
            self.options,
            progress.spend,
            time.monotonic() - progress.began,
        ) | {"branch": outcome.branch}
        kept = (
            command.verb == Verb.FAIL or self.options.key
        )  # a repeat of the key is answered from it
        stored = json.dumps(self.diagnostics) if kept else ""
        command = command._replace(spend=progress.spend, diagnostics=stored)
        try:
            lease.patiently(lambda: lease.report(command))
        except Refusal:
            # A try whose reply was lost may have ended the session after all.
            with suppress(Refusal):
                lease.refresh()
            ours = [known.status for known in lease.task.sessions if known.id == lease.session.id]
            if command.verb != Verb.FINISH or ours != ["finished"]:
                raise

    def _render(self, template: str, **variables: object) -> str:
        task = self.lease.task
        facts = {"id": task.id, "title": _title(task), "attempt": task.state.attempt}
        return self.engine.templates.render(template, task=facts, **variables)


def _title(task: Task) -> str:
    """It ends up in commit messages, where a mention can ping."""
    line = " ".join(postable(task.title).split())[:200] or f"Task {task.id}"
    return re.sub(r"\B@(?=\w)", "@ ", _closing_nothing(line))


def _closing_nothing(text: str) -> str:
    """A squash merge makes a commit of the description, and code fences mean nothing there."""
    return re.sub(CLOSING_KEYWORD, r"\g<0>issue ", text)


def _fitted(text: str) -> str:
    text = postable(text)
    return text if len(text) <= MAX_REPORT else text[: MAX_REPORT - 1] + "…"
