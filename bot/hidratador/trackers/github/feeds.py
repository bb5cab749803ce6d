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
_LISTS = {
    "issues": f"issues?state=all&{_NEWEST_FIRST}",
    "comments": f"issues/comments?{_NEWEST_FIRST}",
}
_HEAD = "commits/HEAD"
_SHA = "application/vnd.github.sha"
_DENIED = "-"  # in place of an ETag: asking again would cost a point each time
_ISSUE_FIELDS = ("title", "body", "state", "state_reason", "comments", "updated_at")


def changes(
    client: Client, cursor: str | None, config: bool, watched: Sequence[Watch] | None
) -> Changes:
    marks = json.loads(cursor or "{}")
    with client.reading_ahead(_likely_unchanged(client, marks, watched) if config else {}):
        return _changes(client, marks, config, watched)


def _likely_unchanged(
    client: Client, marks: JSON, watched: Sequence[Watch] | None
) -> dict[str, dict[str, str]]:
    """The requests that are sure to be made, and that have an ETag."""
    known = marks.get("watched", {})
    etags = {feed: known.get(feed) for watch in watched or () for feed in _feeds_of(watch)}
    etags |= {feed: marks.get(name, {}).get("etag") for name, feed in _LISTS.items()}
    etags[_HEAD] = marks.get("head")
    usable = {feed: etag for feed, etag in etags.items() if etag and etag != _DENIED}
    return {client.path(feed): _headers(feed, etag) for feed, etag in usable.items()}


def _changes(client: Client, marks: JSON, config: bool, watched: Sequence[Watch] | None) -> Changes:
    first = not marks
    issues = _fresh(client, marks, "issues", _issue_content)
    comments = _fresh(client, marks, "comments", _comment_content)
    moved = config and _head_moved(client, marks)
    found = [_issue_change(issue, first) for issue in issues]
    # A first read lists by label, and would miss a claim whose label was renamed or deleted.
    found += (_comment_change(comment) for comment in comments if not first or comment["claims"])
    pulls, on_moved_base = (
        ([], []) if watched is None else _changed_pulls(client, marks, watched, moved)
    )
    return Changes(json.dumps(marks), found, moved, pulls, on_moved_base)


def _changed_pulls(
    client: Client, marks: JSON, watched: Sequence[Watch], moved: bool
) -> tuple[list[str], list[str]]:
    """The pull requests to read again, and those whose merge state is to be asked for.

    `moved` is whether the default branch has.
    """
    before, etags = marks.get("watched", {}), dict[str, str]()

    def changed(feed: str) -> bool:
        if feed not in etags and before.get(feed) != _DENIED:
            reply = _conditional(client, feed, before.get(feed))
            denied = reply.status not in (200, 304)
            etags[feed] = _DENIED if denied else reply.headers.get("etag", before.get(feed, ""))
        return bool(etags.setdefault(feed, _DENIED) != before.get(feed))

    pulls, on_moved_base = [], []
    for watch in watched:
        news = {feed: changed(feed) for feed in _feeds_of(watch)}  # each of them, for its ETag
        base_moved = news.pop(_branch_feed(watch.base)) if watch.base else moved
        if watch.stale or any(news.values()):
            pulls.append(watch.pull)
        elif base_moved or watch.undecided:
            on_moved_base.append(watch.pull)
    marks["watched"] = etags
    return pulls, on_moved_base


def _feeds_of(watch: Watch) -> list[str]:
    feeds: list[str] = []
    for commit in watch.commits:
        runs = f"actions/runs?head_sha={commit}&"
        checks = runs if watch.checks_hidden else f"commits/{commit}/check-runs?"
        feeds += (f"{each}per_page=100" for each in (checks, f"commits/{commit}/status?"))
    if watch.blocked:
        feeds.append(f"pulls/{watch.pull}")
    if watch.base:
        feeds.append(_branch_feed(watch.base))
    return feeds


def _branch_feed(branch: str) -> str:
    return f"commits/{quote(branch)}"


def _fresh(client: Client, marks: JSON, name: str, content: Callable[[JSON], object]) -> list[JSON]:
    """The items whose content differs from what the cursor saw. A first read takes one page."""
    mark = marks.get(name)
    first = _conditional(client, _LISTS[name], mark and mark["etag"])
    if first.status == 304:
        return []
    now = first.at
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
    reply = _conditional(client, _HEAD, marks.get("head"))
    if reply.status in (304, 409):  # 409: the repository has no commit yet
        return False
    marks["head"] = client.checked(reply).headers.get("etag")
    return True


def _conditional(client: Client, feed: str, etag: str | None) -> Reply:
    return client.read(client.path(feed), headers=_headers(feed, etag))


def _headers(feed: str, etag: str | None) -> dict[str, str]:
    """Of a commit, only the SHA is wanted."""
    is_commit = feed.startswith("commits/") and "?" not in feed
    headers = {"If-None-Match": etag, "Accept": _SHA if is_commit else ""}
    return {name: value for name, value in headers.items() if value}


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
