"""Our part of a pull request's description."""

from collections.abc import Callable

from hidratador.core.command import Command
from hidratador.core.records import history, read_notes
from hidratador.core.rules import Verb
from hidratador.core.spend import as_dollars
from hidratador.packets.cut import cut_middle
from hidratador.runner.job import Job
from hidratador.text.quoting import closing_nothing

_MOST_WARNINGS = 20


def describer(job: Job, finish: Command) -> Callable[[int], str]:
    """Earlier summaries come from the thread, so that any machine has them."""
    render, spend = job.render, job.progress.spend
    records = history(job.engine.task(job.task_id)[0], job.engine.trust).valid
    earlier = [
        (record.state.attempt, summary)
        for record, comment in reversed(records)
        if record.verb == Verb.FINISH and (summary := read_notes(comment.body).get("reason"))
    ]
    said = {"summary": closing_nothing(finish.text), "evidence": closing_nothing(finish.evidence)}
    spent = {"tokens": spend.tokens, "cost": as_dollars(spend.micro_dollars)}
    facts = {
        "report": render("pull_request.md.j2", **spent, **said).strip(),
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
