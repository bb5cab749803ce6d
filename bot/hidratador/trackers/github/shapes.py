"""GitHub's JSON as threads."""

import json
from collections.abc import Iterator
from datetime import datetime

from hidratador.core.codec import JSON
from hidratador.core.digest import digest
from hidratador.core.parts import part_of
from hidratador.core.thread import UNSEEN, Comment, Event, Pull, Review, ReviewThread, Thread

_INSIDERS = ("OWNER", "MEMBER", "COLLABORATOR")
_HUNK_LINES = 5
_PULL_EVENTS = {
    "LabeledEvent": "labeled",
    "UnlabeledEvent": "unlabeled",
    "ClosedEvent": "closed",
    "ReopenedEvent": "reopened",
    "ReadyForReviewEvent": "ready_for_review",
    "ReviewRequestedEvent": "review_requested",
    "ReviewDismissedEvent": "approval_dismissed",
    "AddedToMergeQueueEvent": "enqueued",
    "RemovedFromMergeQueueEvent": "dequeued",
}


def seconds(stamp: str | None) -> int:
    return int(datetime.fromisoformat(stamp).timestamp()) if stamp else 0


class Shapes:
    """Also collects the accounts that look like operators."""

    def __init__(self, repo: str) -> None:
        self._repo = repo.lower()
        self.insiders: set[str] = set()

    def thread(self, node: JSON) -> Thread:
        thread = self.outcome(str(node["number"]), node)._replace(
            created=seconds(node["createdAt"]), labels=_labels(node)
        )
        if thread.is_pull:
            closes = self._ids(nodes_of(node, "closingIssuesReferences"))
            return thread._replace(closes=closes, part_of=part_of(node["body"]), pull=_pull(node))
        author = self._author(node)
        comments, events = self._timeline(nodes_of(node, "timelineItems"), author)
        pulls = nodes_of(node, "closedByPullRequestsReferences")
        return thread._replace(
            title=node["title"],
            body=node["body"] or "",
            author=author,
            comments=tuple(sorted(comments)),
            events=(*events, *_edits(node)),
            blocked_by=self._blockers(node),
            open_pulls=self._ids([pull for pull in pulls if pull["state"] == "OPEN"]),
            assignees=_assignees(events) if node["assigneesTotal"]["totalCount"] else (),
            sub_issues=self._ids(
                [sub for sub in nodes_of(node, "subIssues") if sub["state"] == "OPEN"]
            ),
            fingerprint=fingerprint(node),
        )

    def outcome(self, thread: str, node: JSON) -> Thread:
        """Whether an issue or pull request is closed, and how."""
        closed = node.get("closed", node.get("state") == "CLOSED")
        # An issue that was closed before GitHub had reasons has none.
        completed = node.get("merged", node.get("stateReason") in ("COMPLETED", None))
        return Thread(
            thread,
            url=node["url"],
            closed=(seconds(node["closedAt"]) or 1) if closed else 0,
            completed=bool(closed and completed),
            is_pull="merged" in node,
        )

    def review(self, thread: str, node: JSON) -> Thread:
        """All but its checks. A review that is not submitted is a draft, and is left out."""
        reviews = (
            Review(self._comment(r), r["state"].lower(), (r["commit"] or {}).get("oid", ""))
            for r in nodes_of(node, "reviews")
            if r["submittedAt"] and r["state"] != "PENDING"
        )
        asked = (request["requestedReviewer"] for request in nodes_of(node, "reviewRequests"))
        timeline = nodes_of(node, "timelineItems")
        bases = [item["previousRefName"] for item in timeline if "previousRefName" in item]
        head, base = ((node[ref] or {}).get("target") or {} for ref in ("headRef", "baseRef"))
        pull = _pull(node)._replace(
            base=node["baseRefName"],
            author=_login(node["author"]),
            updated=seconds(node["updatedAt"]),
            draft=node["isDraft"],
            retargeted=bases[:1] not in ([], [node["baseRefName"]]),
            reviews=tuple(sorted(reviews, key=lambda r: (r.comment.at, r.comment.id))),
            threads=tuple(filter(None, map(self._on_line, nodes_of(node, "reviewThreads")))),
            requested=tuple(filter(None, map(_login, asked))),
            committed=seconds(head.get("committedDate")),
            base_head=base.get("oid", ""),
            base_committed=seconds(base.get("committedDate")),
            changed_files=node["changedFiles"],
            additions=node["additions"],
            deletions=node["deletions"],
            files=tuple(file["path"] for file in nodes_of(node, "files")),
            has_queue=node["isMergeQueueEnabled"],
            queued=node["isInMergeQueue"],
            node=node["id"],
        )
        # The branch shows a push a moment before the pull request does.
        distance = (node["distance"] or {}).get("compare")
        if distance and distance["headTarget"]["oid"] == head.get("oid", pull.head) == pull.head:
            pull = with_merge_state(pull, node)._replace(behind=distance["behindBy"])
        comments = tuple(sorted(map(self._comment, nodes_of(node, "comments"))))
        return self.outcome(thread, node)._replace(
            labels=_labels(node), comments=comments, events=tuple(_pull_events(timeline)), pull=pull
        )

    def _on_line(self, node: JSON) -> ReviewThread | None:
        said, comments = nodes_of(node, "comments"), []
        for item in said:
            review = item["pullRequestReview"] or {"submittedAt": item["createdAt"]}
            if at := seconds(review["submittedAt"]):
                serial = int(review.get("serial") or 0)
                comments.append(
                    self._comment(item)._replace(at=at, path=node["path"], review=serial)
                )
        if not comments:
            return None
        lines = said[0]["diffHunk"].split("\n")[-_HUNK_LINES:]  # it ends at the line in question
        hunk = "\n".join(line[:200] for line in lines)
        line = node["line"] or node["originalLine"] or 0
        return ReviewThread(tuple(comments), line, hunk, node["isResolved"])

    def _timeline(self, items: list[JSON], author: str) -> tuple[list[Comment], list[Event]]:
        comments, events, after = [], [], 0
        for item in items:
            if item["__typename"] == "IssueComment":
                comments.append(self._comment(item))
                after = max(after, comments[-1].id)
                continue
            kind, actor = item["__typename"].removesuffix("Event").lower(), _login(item["actor"])
            if kind == "labeled" and actor != author:  # only a form labels without triage access
                self.insiders.add(actor.lower())
            kind = "edited" if kind == "renamedtitle" else kind
            events.append(
                Event(item["id"], kind, actor, seconds(item["createdAt"]), _value(item), after)
            )
        return comments, events

    def _comment(self, node: JSON) -> Comment:
        return Comment(
            int(node.get("serial") or 0),
            self._author(node),
            node["body"],
            seconds(node.get("submittedAt") or node["createdAt"]),
            seconds(node["lastEditedAt"]),
            _login(node["editor"]),
            node.get("url", ""),
            minimized=node.get("isMinimized", False),
        )

    def _author(self, node: JSON) -> str:
        login = _login(node["author"])
        if node["authorAssociation"] in _INSIDERS:
            self.insiders.add(login.lower())
        return login

    def _blockers(self, issue: JSON) -> tuple[str, ...]:
        found = issue.get("blockedBy", {"nodes": []})
        hidden = found is None or None in found["nodes"]
        return (*self._ids(nodes_of(issue, "blockedBy")), *([UNSEEN] if hidden else []))

    def _ids(self, nodes: list[JSON]) -> tuple[str, ...]:
        named = ((node["repository"]["nameWithOwner"].lower(), node["number"]) for node in nodes)
        return tuple(str(n) if repo == self._repo else f"{repo}#{n}" for repo, n in named)


def with_merge_state(pull: Pull, node: JSON) -> Pull:
    return pull._replace(
        conflicts={"MERGEABLE": False, "CONFLICTING": True}.get(node["mergeable"]),
        merge_state=node["mergeStateStatus"].lower(),
    )


def fingerprint(issue: JSON) -> str:
    counts = {key: issue[key] for key in issue if key.endswith(("Total", "Summary", "updatedAt"))}
    return digest(json.dumps(counts, sort_keys=True), 8)


def _assignees(events: list[Event]) -> tuple[str, ...]:
    """Asking for their names would cost a fetch for each issue."""
    last = {event.value: event.kind for event in events if event.kind.endswith("assigned")}
    return tuple(who for who, kind in last.items() if who and kind == "assigned") or ("somebody",)


def nodes_of(owner: JSON, field: str) -> list[JSON]:
    return [node for node in (owner.get(field) or {}).get("nodes") or () if node]


def _labels(node: JSON) -> tuple[str, ...]:
    return tuple(label["name"] for label in nodes_of(node, "labels"))


def _pull_events(items: list[JSON]) -> Iterator[Event]:
    for item in items:
        kind = _PULL_EVENTS.get(item["__typename"])
        if kind is None or item.get("previousReviewState", "APPROVED") != "APPROVED":
            continue
        reviewer = item.get("requestedReviewer") or (item.get("review") or {}).get("author")
        value = (item.get("label") or {}).get("name") or item.get("reason") or _login(reviewer)
        yield Event(item["id"], kind, _login(item["actor"]), seconds(item["createdAt"]), value)


def _pull(node: JSON) -> Pull:
    return Pull(node["headRefOid"], "" if node["isCrossRepository"] else node["headRefName"])


def _login(actor: JSON | None) -> str:
    """As REST spells it: GraphQL leaves the suffix off a bot, whose name a user may have too."""
    login: str = (actor or {}).get("login", "")
    if actor and actor.get("__typename") == "Bot":
        return login.removesuffix("[bot]") + "[bot]"
    return "" if login == "ghost" else login


def _value(event: JSON) -> str:
    if event["__typename"] != "ClosedEvent":
        return str(event["label"]["name"]) if event.get("label") else _login(event.get("assignee"))
    if (event["closer"] or {}).get("__typename") == "PullRequest":
        return "merged"
    return "completed" if event["stateReason"] in ("COMPLETED", None) else "not_planned"


def _edits(issue: JSON) -> Iterator[Event]:
    versions = nodes_of(issue, "userContentEdits")
    if versions and versions[-1]["editedAt"] == issue["createdAt"] and len(versions) > 1:
        versions.pop()  # the text as it was first written
    for version in versions:
        yield Event("", "edited", _login(version["editor"]), seconds(version["editedAt"]))
