"""Ends an attempt's session with the truth about it: the work for review, or why there is none."""

import json
from contextlib import suppress

from hidratador import clock
from hidratador.core.codec import JSON
from hidratador.core.command import MAX_REPORT, Command
from hidratador.core.errors import AdapterError, Refusal, ValidationError
from hidratador.core.rules import Verb
from hidratador.core.state import ModelOutage
from hidratador.engine.compose import postable
from hidratador.operations.late_spend import record_late_spend
from hidratador.operations.pulls import ensure_pull, rename_head
from hidratador.runner.additions import unseen
from hidratador.runner.agents.diagnostics import diagnose
from hidratador.runner.agents.report import OUTCOMES
from hidratador.runner.agents.routes import is_model_name
from hidratador.runner.bases import base_failure
from hidratador.runner.description import describer, facts_of
from hidratador.runner.endings import BASE_FAILURES, SPENT, Ending, Stop
from hidratador.runner.heartbeat import ending_of
from hidratador.runner.job import Job
from hidratador.runner.planning import plan_of
from hidratador.runner.push import push_unfinished
from hidratador.runner.result import AttemptResult, meaning_of
from hidratador.runner.update import keeps_description, with_sameness
from hidratador.runner.verify import listed
from hidratador.text.words import sentence

_STAGES_IN_A_SANDBOX = ("agent", "result", "model", "route", "setup", "verify")
_NOT_FOR_LACK_OF_A_HOST = (*SPENT, Ending.HOLD, Ending.INTERRUPTED, Ending.LEASE_LOST)


def submit(job: Job) -> AttemptResult:
    job.progress.enter("submitting")
    report, head = job.report.edited(_fitted), job.saved.commit
    proof, last = job.proof, job.task.state
    verified = bool(proof and job.policy.verify and proof.change.commit == head)
    tests = proof.comparison.tests if proof and proof.comparison else None
    if not head and job.pushes_only_changes:
        # What was verified had the base merged in, so an unchanged head keeps only its old proof.
        head = job.start.branch
        verified, tests = head == last.verified, last.tests
    finish = Command(
        Verb.FINISH,
        text=report.summary,
        evidence=report.evidence,
        remaining=report.remaining,
        head=head,
        brief=job.seen.brief if job.launch else last.hand_in.brief,
        verified=head if verified else "",
        tests=tests if verified else None,
    )
    finish = with_sameness(job, finish)
    job.unseen = unseen(job).pieces
    failure = Ending.PULL_REQUEST_FAILED
    try:
        if job.ref and job.engine.tracker.has_pulls:
            finish = finish._replace(pull=job.lease.on_board(lambda: _open_pull(job, finish)))
        failure = Ending.FINISH_FAILED
        diagnostics = _diagnose(job, Ending.DONE)
        _end_session(job, finish, diagnostics)
    except (AdapterError, ValidationError) as refusal:
        raise Stop(failure, detail=refusal.message) from None
    except Refusal as refusal:
        raise Stop(ending_of(refusal)) from None
    if job.task.record.verb == Verb.STALL:
        stalled = Stop(Ending.NO_PROGRESS, detail=job.task.failures[-1].summary)
        return _result(job, diagnostics, stalled)
    return _result(job, diagnostics, Stop(Ending.DONE))


def give_up(job: Job, stop: Stop) -> AttemptResult:
    push_unfinished(job, stop)
    ending, diagnostics = stop.ending, _diagnose(job, stop.ending)
    text = _fitted(_explain(job, stop, diagnostics))
    command = Command(ending.verb, text=text, category=ending.category)
    if ending == Ending.PLAN:
        command = command._replace(plan=plan_of(job))
    if ending in BASE_FAILURES:
        failure = base_failure(job.start, job.policy, _fitted(_first_finding(stop)))
        command = command._replace(base_failure=failure)
    if ending.transient:
        outage = ModelOutage(no_credit=job.launcher.is_out_of_credit)
        command = command._replace(model_outage=outage)
    try:
        _end_session(job, command, diagnostics)
    except (AdapterError, ValidationError) as refusal:
        stop.add_detail(f"the board was not told ({refusal.message})")
    except Refusal:
        # The session is over already, but a lease that ran out may have no record yet.
        with suppress(Refusal):
            record_late_spend(job.engine, job.task_id, job.lease.session.id, job.progress.spend)
            job.lease.refresh()
    return _result(job, diagnostics, stop)


def _open_pull(job: Job, finish: Command) -> str:
    if keeps_description(job, finish):
        old, facts = job.lease.session.head, facts_of(job, job.proof)
        return rename_head(job.engine, job.branch, old, finish.verified, facts)
    describe = describer(job, finish)
    base = job.start.base_branch
    return ensure_pull(job.engine, job.branch, base, job.title, describe, may_open=not job.revises)


def _explain(job: Job, stop: Stop, diagnostics: JSON) -> str:
    """What is posted of an attempt that failed."""
    if stop.ending == Ending.QUESTION:  # it reads as the question, and nothing else
        return job.report.summary
    is_local = job.context.checkout and job.context.checkout.repository and not job.pushed
    machine = ", on the runner's machine" if is_local else ""
    where = job.ref and f"The work is on {job.ref}{machine}."
    paragraphs = [
        sentence(meaning_of(stop.ending, diagnostics)),
        where,
        stop.findings,
        job.report.summary,
    ]
    paragraphs += job.report.problems
    return "\n\n".join(filter(None, paragraphs))


def _diagnose(job: Job, ending: Ending) -> JSON:
    launches, progress = job.launcher.launches, job.progress
    seconds = clock.now() - progress.began
    facts = diagnose(ending, launches, job.launch, job.context.worker, progress.spend, seconds)
    return facts | {"branch": job.ref}


def _end_session(job: Job, command: Command, diagnostics: JSON) -> None:
    lease, replies = job.lease, dict(job.report.edited(_fitted).replies)
    lease.stop()
    command = command._replace(spend=job.progress.spend)
    if command.verb == Verb.FAIL or job.context.options.idempotency_key:  # a repeat reads them
        command = command._replace(diagnostics=json.dumps(diagnostics))
    try:
        lease.on_board(lambda: lease.report(command, replies))
    except Refusal:
        # A try whose reply was lost may have ended the session after all.
        with suppress(Refusal):
            lease.refresh()
        ours = [known.status for known in job.task.sessions if known.id == lease.session.id]
        if command.verb != Verb.FINISH or ours != ["finished"]:
            raise


def _result(job: Job, diagnostics: JSON, stop: Stop) -> AttemptResult:
    task, policy, done = job.task, job.engine.mirror.policy, stop.ending == Ending.DONE
    job.transcript.section(f"ending: {stop.ending}", stop.findings)
    speaks_for_itself = stop.ending in OUTCOMES and not (done and job.ref)
    summary = job.report.summary[:300] if speaks_for_itself else ""
    cap = "daily_cost" if policy.daily_cost else ""
    cap = "cost_budget" if task.budget(policy).micro_dollars else cap
    if stop.ending.stage in _STAGES_IN_A_SANDBOX and stop.ending not in _NOT_FOR_LACK_OF_A_HOST:
        stop.add_detail(job.traffic.advice(stop.output))
    return AttemptResult(
        task_id=task.id,
        title=task.title,
        session_id=job.lease.session.id,
        status=task.status,
        pull_request=task.state.pull or None,
        diagnostics=diagnostics,
        ending=stop.ending,
        detail="; ".join(filter(None, [summary, _first_finding(stop), stop.detail])),
        warnings=(
            *job.saved.warnings,
            *job.report.problems,
            *_unseen_warnings(job),
            *_price_warnings(job, cap),
            *_test_warnings(job),
            *_review_warnings(job),
        ),
        refused_hosts=tuple(job.traffic.refused_hosts),
        kept=job.saved.kept,
        last_lines=stop.output,
        halts_loop=stop.halts_loop,
        spend=job.progress.spend,
        cap=cap,
        resets_at=job.launcher.resets_at,
        spent_budget=task.spent_budget(policy),
        changed_nothing=done and job.context.checkout is not None and not job.ref,
    )


def _first_finding(stop: Stop) -> str:
    return " ".join(stop.findings.partition(":\n")[0].split())[:300].removeprefix("- ")


def _unseen_warnings(job: Job) -> list[str]:
    """Not all work has a description to hold them."""
    kinds = ", ".join(dict.fromkeys(piece.kind for piece in job.unseen))
    return [f"the agent has not seen what was added to the task last: {kinds}"] if kinds else []


def _test_warnings(job: Job) -> list[str]:
    """The local board has no description to hold them."""
    if job.engine.tracker.has_pulls or not (job.proof and job.proof.change.deleted_tests):
        return []
    return [f"test files were deleted or moved: {listed(job, job.proof.change.deleted_tests)}"]


def _review_warnings(job: Job) -> list[str]:
    if job.policy.reviewer and job.launch and not job.context.checkout:
        return ["the work was not reviewed: a reviewer needs a git checkout"]
    if not (reading := job.proof and job.proof.review):
        return []
    if reading.missing:
        return [f"the work was not reviewed by {reading.agent}: {reading.missing}"]
    return [f"{reading.agent} objects: {_fitted(reading.summary)}"] if reading.objects else []


def _price_warnings(job: Job, cap: str) -> list[str]:
    if not (cap := cap or ("--max-cost" if job.context.options.max_cost else "")):
        return []
    names = (name if is_model_name(name) else "the model" for name in job.launcher.unpriced_models)
    return [f"{name} has no known price, so {cap} does not count its tokens" for name in names]


def _fitted(text: str) -> str:
    text = postable(text)
    return text if len(text) <= MAX_REPORT else text[: MAX_REPORT - 1] + "…"
