"""The one function that writes to GitHub."""

from urllib.parse import quote

from hidratador.core.codec import JSON
from hidratador.core.ids import cite
from hidratador.core.writes import Write
from hidratador.trackers.github.client import Client
from hidratador.trackers.protocol import WriteRefused, WriteResult

_REMOVALS = ("remove_label", "delete_comment")
_MUTATIONS = {
    "enqueue": "mutation($node: ID!, $head: GitObjectID!) { enqueuePullRequest("
    "input: { pullRequestId: $node, expectedHeadOid: $head }) { clientMutationId } }",
    "dequeue": "mutation($node: ID!) { dequeuePullRequest("
    "input: { id: $node }) { clientMutationId } }",
}


def send(client: Client, write: Write, apply: bool) -> WriteResult:
    """Never sends twice: whoever gets `unknown` reads back and decides again."""
    if not apply:
        return WriteResult("dry")
    if write.op in _MUTATIONS:
        query = {"query": _MUTATIONS[write.op], "variables": _variables(write)}
        reply = client.exchange("POST", client.graphql_url, query)
    else:
        method, path, body = _request(write)
        if write.parent and body:
            body |= _parent(client, write.parent)
        reply = client.exchange(method, client.path(path), body)
    # After a wait the write may no longer be wanted, so that too is decided again.
    if client.waited_out(reply) or reply.unknown or reply.status in (302, 307, 308):
        return WriteResult("unknown")
    if reply.status == 404 and write.op in _REMOVALS:
        return WriteResult("done")
    errors = reply.data.get("errors") or [] if isinstance(reply.data, dict) else []
    if reply.status >= 300 or errors:  # GraphQL refuses with 200
        where = f" on {cite(write.issue)}" if write.issue.isdecimal() else ""
        causes = (
            str(e.get("message", e.get("code")) if isinstance(e, dict) else e) for e in errors
        )
        why = "; ".join(filter(None, [reply.message, *causes]))
        status = f" ({reply.status})" if reply.status >= 300 else ""
        raise WriteRefused(
            write,
            f"GitHub refused {write.op}{where}{status}: {why}",
            "Check that the token may write there, and that the issue is not locked.",
        )
    made = reply.data if isinstance(reply.data, dict) else {}
    return WriteResult(
        "done", str(made.get("number") or made.get("id") or ""), made.get("html_url", "")
    )


def _parent(client: Client, issue: str) -> JSON:
    """GitHub takes its id, not its number. A server without sub-issues ignores the key."""
    reply = client.read(client.path(f"issues/{issue}"))
    return {"parent_issue_id": reply.data["id"]} if reply.status == 200 else {}


def _variables(write: Write) -> JSON:
    return {"node": write.node, "head": write.head} if write.head else {"node": write.node}


def _request(write: Write) -> tuple[str, str, JSON | None]:
    issue, comment = f"issues/{write.issue}", f"issues/comments/{write.comment}"
    pull = f"pulls/{write.issue}"
    given = {"title": write.title, "body": write.body}
    text = {name: value for name, value in given.items() if value is not None}
    eyes = {"content": "eyes"}
    label = {"name": write.label, "color": write.color, "description": write.body}
    requests: dict[str, tuple[str, str, JSON | None]] = {
        "comment": ("POST", f"{issue}/comments", text),
        "edit_comment": ("PATCH", comment, text),
        "delete_comment": ("DELETE", comment, None),
        "add_label": ("POST", f"{issue}/labels", {"labels": [write.label]}),
        "remove_label": ("DELETE", f"{issue}/labels/{quote(write.label, safe='')}", None),
        "close": ("PATCH", issue, {"state": "closed", "state_reason": write.reason}),
        "create_issue": ("POST", "issues", {**text, "labels": [write.label]}),
        "edit_issue": ("PATCH", issue, text),
        "create_label": ("POST", "labels", label),
        "open_pull": ("POST", "pulls", {**text, "head": write.branch, "base": write.base}),
        "react": ("POST", f"{comment}/reactions", eyes),
        "react_on_line": ("POST", f"pulls/comments/{write.comment}/reactions", eyes),
        "reply": ("POST", f"{pull}/comments/{write.comment}/replies", text),
        "request_review": ("POST", f"{pull}/requested_reviewers", {"reviewers": [write.reviewer]}),
        "rerun": ("POST", f"actions/runs/{write.run}/rerun-failed-jobs", None),
        "merge": ("PUT", f"{pull}/merge", {"sha": write.head, "merge_method": write.method}),
    }
    return requests[write.op]
