"""Each GraphQL field, by "Type.name" or by its name alone. A connection gives its whole list."""

import re
from operator import attrgetter
from typing import NamedTuple
from zlib import crc32

from .wire import ApiError, stamp


class Query(NamedTuple):
    github: object
    viewer: object


def _found(value, what):
    if not value:
        raise ApiError(200, f"Could not resolve to {what}.")
    return value


def _repository(query, owner, name):
    repo = query.github.repos.get(f"{owner}/{name}".lower())
    return _found(repo and repo.allows(query.viewer, "read") and repo, "a Repository")


def _numbered(repo, number, kinds=("Issue", "PullRequest")):
    item = repo.issues.get(number)
    return _found(item and not item.gone and item.kind in kinds and item, f"number {number}")


def _issues(repo, labels=None, states=None, orderBy=None, filterBy=None):
    order = orderBy or {"field": "CREATED_AT", "direction": "ASC"}
    wanted = labels and {name.lower() for name in labels}

    def make():
        every = repo.sorted_issues(order["field"].lower(), order["direction"] == "DESC")
        issues = (i for i in every if i.kind == "Issue" and (not states or _state(i) in states))
        issues = (i for i in issues if stamp(i.updated_at) >= (filterBy or {}).get("since", ""))
        return [i for i in issues if not wanted or wanted.intersection(map(str.lower, i.labels))]

    return repo.listing(repr((labels, states, order, filterBy)), make)


def _pulls(repo, labels, states):
    wanted = {name.lower() for name in labels}
    labelled = (pull for pull in repo.pulls if wanted.intersection(map(str.lower, pull.labels)))
    return [pull for pull in labelled if _state(pull) in states]


def _object(repo, expression):
    if expression.rpartition(":")[0] not in ("", "HEAD", *repo.tags):
        return None
    path = expression.rpartition(":")[2]
    if path in repo.files:
        text = repo.files[path]
        return {
            "kind": "Blob",
            "text": text if isinstance(text, str) else None,
            "isTruncated": False,
        }
    inside = (name.removeprefix(f"{path}/") for name in repo.files if name.startswith(f"{path}/"))
    names = sorted({name.partition("/")[0] for name in inside})
    entries = [{"name": name, "object": _object(repo, f"{path}/{name}")} for name in names]
    return {"kind": "Tree", "entries": entries} if entries else None


def _timeline(issue, itemTypes=None):
    kinds = {re.sub("_", "", name.title()) for name in itemTypes or ()}
    return [item for item in issue.shown() if not kinds or item.kind in kinds]


def _edits(post):
    """Newest first; once there is an edit, the text as first written is listed too."""
    versions = [(post.created_at, post.author), *post.edits] if post.edits else []
    return [{"editedAt": stamp(at), "editor": _actor(by)} for at, by in reversed(versions)]


def _rollup(commit, viewer):
    jobs = [None if "checks" in viewer.without else _job(job) for job in commit.jobs]
    statuses = [
        {"kind": "StatusContext", "context": context, "state": state.upper()}
        | {"description": f"It is {state}", "targetUrl": f"https://ci.example/{context}"}
        | {"createdAt": stamp(commit.created_at)}
        for context, state in commit.statuses.items()
    ]
    states = {*(job.state for job in commit.jobs), *commit.statuses.values()} - {"success"}
    state = "PENDING" if states == {"pending"} else "FAILURE" if states else "SUCCESS"
    return {"contexts": [*jobs, *statuses], "state": state} if jobs or statuses else None


def _progress(state):
    done = state != "pending"
    return {
        "status": "COMPLETED" if done else "QUEUED",
        "conclusion": state.upper() if done else None,
    }


def _job(job):
    facts = {"kind": job.kind, "databaseId": job.id, "name": job.name, "title": None}
    facts |= {"summary": None if job.run else job.log, "checkSuite": _suite(job.run)}
    facts |= {
        "startedAt": stamp(job.at),
        "completedAt": None if job.state == "pending" else stamp(job.at),
    }
    return facts | _progress(job.state) | {"detailsUrl": f"https://github.example/job/{job.id}"}


def _suite(run):
    if not run:
        return _progress("pending") | {"workflowRun": None, "updatedAt": stamp(1)}
    workflow = {"databaseId": crc32(run.workflow.encode()), "name": run.workflow}
    facts = {"databaseId": run.id, "event": "pull_request", "workflow": workflow}
    facts["url"] = "https://github.example/run"
    changed = max([run.at, *(job.at for job in run.jobs)])
    return _progress(run.state) | {"workflowRun": facts, "updatedAt": stamp(changed)}


def _suites(commit, viewer):
    if "checks" in viewer.without:
        raise ApiError(200, "Resource not accessible by personal access token", "FORBIDDEN")
    return list(map(_suite, [*commit.runs, None]))  # every installed app has one, queued for ever


def _ref(repo, branch):
    repo.catch_up()
    target = repo.head_of(branch)

    def compare(headRef):
        head = repo.issues[int(headRef.split("/")[2])].commit
        return {"behindBy": len(target.since(head)), "headTarget": head}

    return {"name": branch, "target": target, "compare": compare}


def _protected_ref(repo, qualifiedName, viewer):
    """Only an admin sees a branch's protection, and its rules do not apply to an admin."""
    branch = qualifiedName.removeprefix("refs/heads/")
    rules, admin = repo.rules(branch).as_protection(), repo.allows(viewer, "admin")
    return _ref(repo, branch) | {
        "branchProtectionRule": rules if admin else None,
        "refUpdateRule": None if admin else rules,
    }


def _mergeable(pull):
    pull.repo.catch_up()
    return {True: "MERGEABLE", False: "CONFLICTING", None: "UNKNOWN"}[pull.mergeable]


def _queue_change(change):
    def mutate(query, input):
        pull = query.github.nodes[int(input.get("pullRequestId", input.get("id"))[2:])]
        if not pull.repo.allows(query.viewer, "write") or "contents:write" in query.viewer.without:
            raise ApiError(200, "Resource not accessible by integration", "FORBIDDEN")
        pull.repo.catch_up()
        change(pull, query.viewer, input)
        return {"clientMutationId": None}

    return mutate


@_queue_change
def _enqueue(pull, by, given):
    if pull.queued or given["expectedHeadOid"] != pull.commit.sha:
        raise ApiError(200, "Pull request is queued already, or was modified", "UNPROCESSABLE")
    if not pull.rules.queue or pull.merge_state not in ("clean", "unstable"):
        raise ApiError(200, f"Pull request is in {pull.merge_state} status", "UNPROCESSABLE")
    pull.enqueue(by)


@_queue_change
def _dequeue(pull, by, given):
    if not pull.queued:
        raise ApiError(200, "Pull request is not in the merge queue", "UNPROCESSABLE")
    pull.dequeue(by)


def _head(pull):
    pull.repo.catch_up()
    return pull.commit.sha


def _actor(account):
    return None if account.deleted else account


def _state(issue):
    return "MERGED" if issue.kind == "PullRequest" and issue.merged else issue.state.upper()


def _label(name):
    return {"id": f"LA_{name}", "name": name, "color": "ededed", "description": ""}


def _permission(repo, viewer):
    return None if viewer.kind == "Bot" else repo.role(viewer).upper()


FIELDS = {
    **{name: attrgetter(name) for name in ("url", "number", "title", "merged", "path", "closer")},
    "Query.viewer": attrgetter("viewer"),
    "Query.node": lambda query, id: _found(query.github.nodes.get(int(id[2:])), "a node"),
    "Query.nodes": lambda query, ids: [query.github.nodes.get(int(id[2:])) for id in ids],
    "isPrivate": attrgetter("private"),
    "assignees": attrgetter("assignees"),
    "subIssues": attrgetter("parts"),
    "subIssuesSummary": lambda issue: {
        "total": len(issue.parts),
        "completed": sum(part.state == "closed" for part in issue.parts),
    },
    "Query.repository": _repository,
    "id": lambda node: f"N_{node.id}",
    "User.login": attrgetter("login"),
    "User.name": attrgetter("login"),
    "Bot.login": lambda bot: bot.login.removesuffix("[bot]"),
    "nameWithOwner": attrgetter("name"),
    "hasIssuesEnabled": lambda repo: True,
    "viewerPermission": _permission,
    "defaultBranchRef": lambda repo: _ref(repo, repo.default_branch) if repo.commits else None,
    "object": _object,
    "ref": _protected_ref,
    "mergeCommitAllowed": lambda repo: "merge" in repo.merge_methods,
    "squashMergeAllowed": lambda repo: "squash" in repo.merge_methods,
    "rebaseMergeAllowed": lambda repo: "rebase" in repo.merge_methods,
    "issueOrPullRequest": _numbered,
    "pullRequest": lambda repo, number: _numbered(repo, number, ["PullRequest"]),
    "issues": _issues,
    "pullRequests": _pulls,
    "repository": attrgetter("repo"),
    "body": lambda post: post.body or "",
    "createdAt": lambda post: stamp(post.created_at),
    "updatedAt": lambda post: stamp(post.updated_at),
    "lastEditedAt": lambda post: stamp(post.edits[-1][0]) if post.edits else None,
    "author": lambda post: _actor(post.author),
    "editor": lambda post: _actor(post.edits[-1][1]) if post.edits else None,
    "authorAssociation": lambda post: post.repo.association(post.author),
    "state": _state,
    "stateReason": lambda issue: issue.state_reason and issue.state_reason.upper(),
    "closed": lambda issue: issue.state == "closed",
    "closedAt": lambda issue: stamp(issue.closed_at),
    "labels": lambda issue: list(map(_label, issue.labels)),
    "comments": lambda issue: issue.shown(comments_only=True),
    "userContentEdits": _edits,
    "timelineItems": _timeline,
    "blockedBy": lambda issue: [other for other in issue.blockers if not other.gone],
    "closedByPullRequestsReferences": lambda issue: [
        pull for pull in issue.repo.pulls if _state(pull) != "CLOSED" and issue in pull.closes
    ],
    "closingIssuesReferences": attrgetter("closes"),
    "reviews": attrgetter("reviews"),
    "headRefOid": _head,
    "headRefName": attrgetter("head"),
    "baseRefName": attrgetter("base"),
    "headRef": lambda pull: _ref(pull.repo, pull.head),
    "baseRef": lambda pull: _ref(pull.repo, pull.base),
    "isCrossRepository": attrgetter("forked"),
    "isDraft": attrgetter("draft"),
    "mergeable": _mergeable,
    "mergeStateStatus": lambda pull: pull.merge_state.upper(),
    "isMergeQueueEnabled": lambda pull: pull.rules.queue,
    "isInMergeQueue": attrgetter("queued"),
    "enqueuePullRequest": _enqueue,
    "dequeuePullRequest": _dequeue,
    "commits": lambda pull: [{"commit": commit} for commit in pull.commits],
    "files": lambda pull: [{"path": f if isinstance(f, str) else f[1]} for f in pull.changes],
    "history": lambda commit: commit.ancestors[::-1],
    "reviewThreads": attrgetter("threads"),
    "reviewRequests": lambda pull: [{"requestedReviewer": who} for who in pull.requested],
    "changedFiles": lambda pull: len(pull.files),
    "additions": attrgetter("additions"),
    "deletions": attrgetter("deletions"),
    "committedDate": lambda commit: stamp(commit.created_at),
    "previousRefName": attrgetter("detail"),
    "requestedReviewer": attrgetter("detail"),
    "RemovedFromMergeQueueEvent.reason": attrgetter("detail"),
    "ReviewDismissedEvent.review": lambda event: event.detail[0],
    "previousReviewState": lambda event: event.detail[1],
    "oid": attrgetter("sha"),
    "statusCheckRollup": _rollup,
    "checkSuites": _suites,
    "commit": attrgetter("commit"),
    "submittedAt": lambda review: (review.state != "PENDING" and stamp(review.created_at)) or None,
    "isResolved": attrgetter("resolved"),
    "line": attrgetter("line"),
    "originalLine": attrgetter("line"),
    "diffHunk": lambda comment: f"@@ -1 +1 @@\n+line {comment.thread.line} of the file",
    "pullRequestReview": attrgetter("review"),
    "PullRequestReview.state": attrgetter("state"),
    "PullRequestReviewThread.comments": attrgetter("comments"),
    "databaseId": attrgetter("id"),
    "fullDatabaseId": lambda comment: str(comment.id),
    "isMinimized": attrgetter("minimized"),
    "minimizedReason": lambda comment: "outdated" if comment.minimized else None,
    "includesCreatedEdit": lambda comment: bool(comment.edits),
    "viewerDidAuthor": lambda comment, viewer: comment.author is viewer,
    "reactionGroups": lambda comment: [],
    "actor": lambda event: _actor(event.actor),
    "label": lambda event: _label(event.detail),
    "assignee": lambda event: _actor(event.detail),
    "ClosedEvent.stateReason": lambda event: event.detail.upper(),
}
