"""Our part of a pull request's description."""

from collections.abc import Callable, Iterable

from hidratador.core.command import Command
from hidratador.core.records import history, read_notes
from hidratador.core.rules import Verb
from hidratador.core.spend import as_dollars
from hidratador.engine.compose import postable
from hidratador.packets.cut import cut_middle
from hidratador.runner.context import display_name, reviewer_config
from hidratador.runner.job import Job
from hidratador.runner.proof import Proof, SecondReading
from hidratador.runner.workspace.inspection import first_few, one_line
from hidratador.text.quoting import closing_nothing

_MOST_WARNINGS, _MOST_PATHS = 20, 40
_QUOTED_BYTES = 6_000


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


def describer(job: Job, finish: Command) -> Callable[[int], str]:
    """Earlier summaries come from the thread, so that any machine has them."""
    render, spend = job.render, job.progress.spend
    records = history(job.engine.task(job.task_id)[0], job.engine.trust).valid
    change = job.proof and job.proof.change
    earlier = [
        (record.state.attempt, summary)
        for record, comment in reversed(records)
        if record.verb == Verb.FINISH and (summary := read_notes(comment.body).get("reason"))
    ]
    said = {"summary": closing_nothing(finish.text), "evidence": closing_nothing(finish.evidence)}
    spent = {"tokens": spend.tokens, "cost": as_dollars(spend.micro_dollars)}
    facts = {
        "report": render("pull_request.md.j2", **spent, **said).strip(),
        "facts": facts_of(job, _with_reviewer(job)),
        "size": change
        and {"files": change.files, "added": change.added, "removed": change.removed},
        "verified": finish.verified,
        "verify": job.policy.verify,
        "warnings": [closing_nothing(warning) for warning in job.saved.warnings[:_MOST_WARNINGS]],
    }

    def describe(room: int) -> str:
        """Shortens the earlier summaries until it fits."""
        for most in (8_000, 2_000, 500, 100, 0):
            shown = [(attempt, cut_middle(text, most)) for attempt, text in earlier if most]
            text = render("description.md.j2", earlier=shown, **facts).strip()
            if len(text) <= room:
                break
        return text

    return describe
