"""GitHub's JSON as threads."""

from collections.abc import Iterator
from datetime import datetime

from hidratador.core.codec import JSON
from hidratador.core.thread import UNSEEN, Comment, Event, Thread

_INSIDERS = ("OWNER", "MEMBER", "COLLABORATOR")
_FAILED = ("FAILURE", "ERROR", "TIMED_OUT", "STARTUP_FAILURE", "ACTION_REQUIRED")


def seconds(stamp: str | None) -> int:
    return int(datetime.fromisoformat(stamp).timestamp()) if stamp else 0


class Shapes:
    """Also collects the accounts that look like operators."""

    def __init__(self, repo: str) -> None:
        self._repo = repo.lower()
        self.insiders: set[str] = set()

    def thread(self, node: JSON) -> Thread:
        thread = self.outcome(str(node["number"]), node)._replace(
            created=seconds(node["createdAt"])
        )
        if thread.is_pull:
            return thread._replace(closes=self._ids(_nodes(node, "closingIssuesReferences")))
        author = self._author(node)
        comments, events = self._timeline(_nodes(node, "timelineItems"), author)
        pulls = _nodes(node, "closedByPullRequestsReferences")
        return thread._replace(
            title=node["title"],
            body=node["body"] or "",
            author=author,
            labels=tuple(label["name"] for label in _nodes(node, "labels")),
            comments=tuple(sorted(comments)),
            events=(*events, *_edits(node)),
            blocked_by=self._blockers(node),
            open_pulls=self._ids([pull for pull in pulls if pull["state"] == "OPEN"]),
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
        said = _nodes(node, "comments")
        for review in _nodes(node, "reviews"):
            if review["state"] != "PENDING":  # a draft, which only its author sees
                said += [review, *_nodes(review, "comments")]
        comments = (self._comment(item) for item in said if item["body"])
        rollups = (item["commit"]["statusCheckRollup"] for item in _nodes(node, "commits"))
        checks = [check for rollup in rollups if rollup for check in _nodes(rollup, "contexts")]
        failed = {
            check.get("name") or check["context"]
            for check in checks
            if check.get("conclusion", check.get("state")) in _FAILED
        }
        return Thread(
            thread,
            url=node["url"],
            is_pull=True,
            comments=tuple(sorted(comments, key=lambda comment: (comment.at, comment.url))),
            failed_checks=tuple(sorted(failed)),
        )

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
            seconds(node["createdAt"]),
            seconds(node["lastEditedAt"]),
            _login(node["editor"]),
            node.get("url", ""),
            node.get("path", ""),
            node.get("isMinimized", False),
        )

    def _author(self, node: JSON) -> str:
        login = _login(node["author"])
        if node["authorAssociation"] in _INSIDERS:
            self.insiders.add(login.lower())
        return login

    def _blockers(self, issue: JSON) -> tuple[str, ...]:
        found = issue.get("blockedBy", {"nodes": []})
        hidden = found is None or None in found["nodes"]
        return (*self._ids(_nodes(issue, "blockedBy")), *([UNSEEN] if hidden else []))

    def _ids(self, nodes: list[JSON]) -> tuple[str, ...]:
        named = ((node["repository"]["nameWithOwner"].lower(), node["number"]) for node in nodes)
        return tuple(str(n) if repo == self._repo else f"{repo}#{n}" for repo, n in named)


def _nodes(owner: JSON, field: str) -> list[JSON]:
    return [node for node in (owner.get(field) or {}).get("nodes") or () if node]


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
    versions = _nodes(issue, "userContentEdits")
    if versions and versions[-1]["editedAt"] == issue["createdAt"] and len(versions) > 1:
        versions.pop()  # the text as it was first written
    for version in versions:
        yield Event("", "edited", _login(version["editor"]), seconds(version["editedAt"]))
