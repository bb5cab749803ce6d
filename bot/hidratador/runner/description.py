"""Our part of a pull request's description."""

from collections.abc import Callable

from hidratador.core.records import Posted, read_notes
from hidratador.core.rules import Verb
from hidratador.core.spend import Spend, as_dollars
from hidratador.packets.cut import cut_middle
from hidratador.runner.report import Report
from hidratador.text.quoting import closing_nothing

_MOST_WARNINGS = 20


def describer(
    render: Callable[..., str],
    report: Report,
    records: list[Posted],
    spend: Spend,
    verified: str,
    verify: tuple[str, ...],
    warnings: tuple[str, ...],
) -> Callable[[int], str]:
    """Earlier summaries come from the thread, so that any machine has them."""
    earlier = [
        (record.state.attempt, summary)
        for record, comment in reversed(records)
        if record.verb == Verb.FINISH and (summary := read_notes(comment.body).get("reason"))
    ]
    said = {name: closing_nothing(getattr(report, name)) for name in ("summary", "evidence")}
    spent = {"tokens": spend.tokens, "cost": as_dollars(spend.micro_dollars)}
    facts = {
        "report": render("pull_request.md.j2", **spent, **said).strip(),
        "verified": verified,
        "verify": verify,
        "warnings": [closing_nothing(warning) for warning in warnings[:_MOST_WARNINGS]],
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
