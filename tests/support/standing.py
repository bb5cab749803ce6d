"""Where a task stands, told from the fake's own issues without the product's help."""

import json
import re
from itertools import combinations


def records(issue):
    """The records that count, even those that GitHub does not show yet."""
    valid = []
    for comment in issue.comments:
        marker = re.search(r"^<!-- hidratador-record:[23] (.*) -->$", comment.body, re.MULTILINE)
        record = json.loads(marker[1]) if marker else {"seq": 0}
        if record["seq"] > (valid[-1]["seq"] if valid else 0):
            valid.append({"state": {}} | record | {"comment": comment})
    return valid


def state(issue):
    return {"status": "INBOX"} | next((record["state"] for record in records(issue)[::-1]), {})


def reserved(issue):
    """The paths that the standing record holds. Closing the issue frees them at once."""
    claim = state(issue).get("claim")
    since = claim and claim.get("since", records(issue)[-1]["comment"].id)
    closings = (item for item in issue.timeline if item.kind == "ClosedEvent")
    freed = not claim or issue.state == "closed" or any(event.id > since for event in closings)
    return [] if freed else claim["scope"]


def assert_apart(issues):
    for one, other in combinations(issues, 2):
        pairs = ((f"{a}/", f"{b}/") for a in reserved(one) for b in reserved(other))
        overlaps = [pair for pair in pairs if max(pair).startswith(min(pair))]
        assert not overlaps, f"#{one} and #{other} both hold {overlaps}"


def story(issue):
    """A thread in brief, for the report of a failure."""
    lines = [f"#{issue}: {issue.labels}"]
    for item in issue.timeline:
        who, what = getattr(item, "author", None) or item.actor, getattr(item, "body", None)
        what = re.sub(
            r"(?s).*?record:[23] (.*?) -->.*", r"\1", what or f"{item.kind} {item.detail}"
        )
        lines.append(f"  {item.id} {item.created_at} {who.login}: {what}")
    return "\n".join(lines)
