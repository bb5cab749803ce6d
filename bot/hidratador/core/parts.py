"""Work that is submitted as one part of its task, so that accepting it does not end the task."""

import re

from hidratador.core.records import Posted, read_notes

_MENTION = r"(?i)\b(part\s+of|close[sd]?|fix(?:e[sd])?|resolve[sd]?)[\s:*_]*+#([0-9]{1,9})\b"


def part_of(description: str) -> tuple[str, ...]:
    """The issues that a pull request says it is "Part of", and nowhere that it closes."""
    said = [(word.lower().startswith("part"), n) for word, n in re.findall(_MENTION, description)]
    closed = {issue for is_part, issue in said if not is_part}
    return tuple(dict.fromkeys(issue for _, issue in said if issue not in closed))


def as_part(description: str, issue: str) -> str:
    """A description that closes an issue, whatever its template, as that of a part."""

    def reworded(mention: re.Match[str]) -> str:
        return f"Part of #{issue}" if mention[2] == issue else mention[0]

    text = re.sub(_MENTION, reworded, description)
    return text if issue in part_of(text) else f"Part of #{issue}\n\n{text}"


def remaining(records: list[Posted]) -> str:
    """What an agent last said is left: of the work that it submitted, or of the last part."""
    text = accepted = ""
    parts = 0
    for record, comment in records:
        if not (record.state.partial or record.state.parts > parts):
            text = ""
        elif record.state.partial:
            text = read_notes(comment.body).get("remaining", text)
        if record.state.parts != parts:
            accepted, parts = text, record.state.parts
    return text or accepted
