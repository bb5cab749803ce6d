"""Our part of a pull request's description."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from hidratador.core import parts
from hidratador.core.command import Command
from hidratador.core.records import history, read_notes
from hidratador.core.rules import Verb
from hidratador.core.spend import Spend, as_dollars
from hidratador.engine.compose import postable
from hidratador.packets.cut import cut_middle
from hidratador.runner.context import display_name, reviewer_config
from hidratador.runner.job import Job
from hidratador.runner.proof import Proof, SecondReading
from hidratador.runner.workspace.inspection import first_few, one_line
from hidratador.text.quoting import closing_nothing

_MOST_WARNINGS, _MOST_PATHS = 20, 40
_QUOTED_BYTES = 6_000


class _Submitted(NamedTuple):
    attempt: int
    summary: str
    evidence: str
    spend: Spend


def facts_of(job: Job, proof: Proof | None) -> str:
    """What was measured, as a list in Markdown."""
    if proof is None:
        return "- The branch has no difference from its base."

    def paths(names: Iterable[str]) -> list[str]:
        redact = job.context.secrets.redact
        return [closing_nothing(one_line(redact(n))) for n in first_few(list(names), _MOST_PATHS)]

    def quoted(text: object) -> str:
        return closing_nothing(cut_middle(postable(str(text or "")), _QUOTED_BYTES))

    change, compared, reading = proof.change, proof.comparison, proof.review
    return job.render(
        "facts.md.j2",
        verified=change.commit if job.policy.verify else "",
        verify=job.policy.verify,
        tests=compared and compared.tests._asdict(),
        test_side=paths(change.test_side),
        test_settings=paths(sorted(set(change.test_side) - set(change.test_files))),
        deleted_tests=paths(change.deleted_tests),
        earlier_failure=quoted(compared and compared.earlier_failure),
        changed_failure=quoted(compared and compared.changed_failure),
        rust=change.has_rust_code,
        review=reading and reading._asdict() | {"summary": quoted(reading.summary)},
    ).strip()


def _with_reviewer(job: Job) -> Proof | None:
    """A repair that failed may have ended the attempt before the reviewer's turn."""
    if not job.proof or job.proof.review or not job.policy.reviewer:
        return job.proof
    name = display_name(reviewer_config(job.context, job.policy))
    return job.proof._replace(review=SecondReading(name, missing="the attempt ended before that"))


def _submissions(job: Job, finish: Command) -> list[_Submitted]:
    """Of this pull request, oldest first. They come from the thread, so any machine has them."""
    records = history(job.engine.task(job.task_id)[0], job.engine.trust).valid
    found = []
    for record, comment in records if job.revises else ():
        state, session = record.state, record.state.session
        if record.verb == Verb.FINISH and state.pull == job.task.state.pull and session:
            notes, spend = read_notes(comment.body), Spend(session.tokens, session.cost)
            summary, evidence = notes.get("reason", ""), notes.get("evidence", "")
            if session.revision != "update" or not session.same_change:
                found.append(_Submitted(state.attempt, summary, evidence, spend))
    if job.launch or not found:
        attempt = job.task.state.attempt
        found.append(_Submitted(attempt, finish.text, finish.evidence, job.progress.spend))
    return [each for each in found if each.summary or each.evidence] or found[-1:]


def describer(job: Job, finish: Command) -> Callable[[int], str]:
    """The attempt that made the change describes it. Its revisions follow."""
    render, change = job.render, job.proof and job.proof.change
    first, *later = _submissions(job, finish)
    revisions = [(each.attempt, closing_nothing(each.summary or each.evidence)) for each in later]
    report = render(
        "pull_request.md.j2",
        task={"id": job.task_id, "title": job.title, "attempt": first.attempt},
        summary=closing_nothing(first.summary),
        evidence=closing_nothing(first.evidence),
        tokens=first.spend.tokens,
        cost=as_dollars(first.spend.micro_dollars),
    )
    is_part, remaining = _part(job, finish)
    if remaining:
        report = f"{render('remaining.md.j2', remaining=remaining).strip()}\n\n{report}"
    facts = {
        "report": report.strip(),
        "unseen": job.unseen,
        "revisable": bool(job.engine.mirror.policy.revisions),
        "facts": facts_of(job, _with_reviewer(job)),
        "size": change
        and {"files": change.files, "added": change.added, "removed": change.removed},
        "verified": finish.verified,
        "verify": job.policy.verify,
        "warnings": [closing_nothing(warning) for warning in job.saved.warnings[:_MOST_WARNINGS]],
    }

    def describe(room: int) -> str:
        """Shortens the revisions' summaries until it fits."""
        for most in (8_000, 2_000, 500, 100, 0):
            shown = [(attempt, cut_middle(text, most)) for attempt, text in revisions if most]
            text = render("description.md.j2", earlier=shown, **facts).strip()
            if len(text) <= room:
                break
        return parts.as_part(text, job.task_id) if is_part else text

    return describe


def _part(job: Job, finish: Command) -> tuple[bool, str]:
    """Whether the work is a part, and what remains. A person's edit of the first line stands."""
    if finish.remaining or not job.revises:
        return bool(finish.remaining), finish.remaining
    state, engine = job.task.state, job.engine
    pull = engine.mirror.pull(state.pull)
    if state.partial and not (pull and job.task_id in pull.closes):
        return True, parts.remaining(history(engine.task(job.task_id)[0], engine.trust).valid)
    return bool(pull and job.task_id in pull.part_of), ""
