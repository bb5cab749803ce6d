"""Finds what changed with conditional requests on constant URLs: an unchanged feed is free."""

import json
from collections.abc import Callable, Sequence
from itertools import chain
from urllib.parse import quote

from hidratador.core.codec import JSON
from hidratador.core.digest import digest
from hidratador.core.records import OURS
from hidratador.trackers.github.client import Client, Reply
from hidratador.trackers.github.shapes import seconds
from hidratador.trackers.protocol import Change, Changes, Watch

OVERLAP = 60  # seconds that a feed is read back, since items show late and times tie
_NEWEST_FIRST = "sort=updated&direction=desc&per_page=100"
_SHA = "application/vnd.github.sha"
_DENIED = "-"  # in place of an ETag: asking again would cost a point each time
_ISSUE_FIELDS = ("title", "body", "state", "state_reason", "comments", "updated_at")


def changes(
    client: Client, cursor: str | None, config: bool, watched: Sequence[Watch] | None
) -> Changes:
    marks = json.loads(cursor or "{}")
    issues = _fresh(client, f"issues?state=all&{_NEWEST_FIRST}", marks, "issues", _issue_content)
    comments = _fresh(
        client, f"issues/comments?{_NEWEST_FIRST}", marks, "comments", _comment_content
    )
    moved = config and _head_moved(client, marks)
    found = [_issue_change(issue, first=cursor is None) for issue in issues]
    # A first read lists by label, and would miss a claim whose label was renamed or deleted.
    found += (_comment_change(comment) for comment in comments if cursor or comment["claims"])
    pulls = [] if watched is None else _stirred(client, marks, watched, moved)
    return Changes(json.dumps(marks), found, moved, pulls)


def _stirred(client: Client, marks: JSON, watched: Sequence[Watch], moved: bool) -> list[str]:
    """The pull requests to read again. `moved` is whether the default branch has."""
    before, etags = marks.get("watched", {}), dict[str, str]()

    def changed(feed: str, accept: str = "") -> bool:
        if feed not in etags and before.get(feed) != _DENIED:
            reply = _conditional(client, feed, before.get(feed), accept)
            denied = reply.status not in (200, 304)
            etags[feed] = _DENIED if denied else reply.headers.get("etag", before.get(feed, ""))
        return bool(etags.setdefault(feed, _DENIED) != before.get(feed))

    def stirred(watch: Watch) -> bool:
        commit = f"commits/{watch.head}"
        runs = f"actions/runs?head_sha={watch.head}&"
        feeds = [runs if watch.checks_hidden else f"{commit}/check-runs?", f"{commit}/status?"]
        news = [changed(f"{feed}per_page=100") for feed in feeds if watch.head]
        news.append(changed(f"commits/{quote(watch.base)}", _SHA) if watch.base else moved)
        return watch.stale or any(news)

    pulls = [watch.pull for watch in watched if stirred(watch)]
    marks["watched"] = etags
    return pulls


def _fresh(
    client: Client, feed: str, marks: JSON, name: str, content: Callable[[JSON], object]
) -> list[JSON]:
    """The items whose content differs from what the cursor saw. A first read takes one page."""
    mark = marks.get(name)
    first = _conditional(client, feed, mark and mark["etag"])
    if first.status == 304:
        return []
    now = client.now()
    start, seen = (mark["at"] - OVERLAP, mark["seen"]) if mark else (0, {})
    later = client.pages(url) if mark and (url := first.next_page) else ()
    fresh, prints = [], {}
    for page in chain([client.checked(first)], later):
        recent = [item for item in page.data if seconds(item["updated_at"]) >= start]
        for item in recent:
            key, fingerprint = str(item["id"]), digest(json.dumps(content(item)), 12)
            prints[key] = (seconds(item["updated_at"]), fingerprint)
            if seen.get(key) != fingerprint:
                fresh.append(_slim(item))
        if len(recent) < len(page.data):
            break
    kept = {key: fingerprint for key, (at, fingerprint) in prints.items() if at >= now - OVERLAP}
    marks[name] = {"etag": first.headers.get("etag"), "at": now, "seen": kept}
    return fresh


def _head_moved(client: Client, marks: JSON) -> bool:
    """The policy file's own URL would cost a point each time that it is absent."""
    reply = _conditional(client, "commits/HEAD", marks.get("head"), _SHA)
    if reply.status in (304, 409):  # 409: the repository has no commit yet
        return False
    marks["head"] = client.checked(reply).headers.get("etag")
    return True


def _conditional(client: Client, feed: str, etag: str | None, accept: str = "") -> Reply:
    headers = {"If-None-Match": etag, "Accept": accept}
    return client.read(client.path(feed), headers={k: v for k, v in headers.items() if v})


def _slim(item: JSON) -> JSON:
    """Only what a Change needs, as a long absence brings many pages."""
    kept = ("id", "number", "comments", "issue_url", "pull_request")
    ours = (body := item.get("body") or "").startswith(OURS)
    extra = {"labels": _labels(item), "ours": ours, "claims": ours and '"claim":' in body}
    return {name: item[name] for name in kept if name in item} | extra


def _labels(item: JSON) -> tuple[str, ...]:
    return tuple(sorted(label["name"] for label in item.get("labels") or ()))


def _issue_content(issue: JSON) -> object:
    assignees = [person["login"] for person in issue.get("assignees") or () if person]
    return [issue.get(name) for name in _ISSUE_FIELDS], _labels(issue), assignees


def _comment_content(comment: JSON) -> object:
    return comment.get("body"), comment["updated_at"]


def _issue_change(issue: JSON, first: bool) -> Change:
    # After the first read, the comments feed says where the records are.
    unseen = first and bool(issue.get("comments"))
    return Change(str(issue["number"]), issue["labels"], "pull_request" in issue, unseen)


def _comment_change(comment: JSON) -> Change:
    number = comment["issue_url"].rpartition("/")[2]
    return Change(number, may_have_record=comment["ours"], comment=comment["id"])
