"""The GraphQL that reads threads. Only validated names and numbers are put into its text."""

import json
import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from hidratador.core.policy import POLICY_PATH, TEMPLATES_PATH
from hidratador.core.thread import REVIEW_PREFIX
from hidratador.trackers.protocol import Listing

# What an Enterprise Server may lack. Any of them that GitHub complains of is dropped.
OPTIONAL = ("blockedBy", "closedByPullRequestsReferences", "fullDatabaseId", "subIssues")
MORE = "pageInfo { hasNextPage endCursor }"
_EVENT = "id createdAt actor { ...who }"
_LINKED = "number repository { nameWithOwner }"
_TIMELINE = (
    "itemTypes: [ISSUE_COMMENT, LABELED_EVENT, UNLABELED_EVENT, ASSIGNED_EVENT, UNASSIGNED_EVENT,"
    " CLOSED_EVENT, REOPENED_EVENT, RENAMED_TITLE_EVENT, TRANSFERRED_EVENT]"
)
_TIMELINE_ITEM = f"""__typename
    ... on IssueComment {{ ...comment }}
    ... on LabeledEvent {{ {_EVENT} label {{ name }} }}
    ... on UnlabeledEvent {{ {_EVENT} label {{ name }} }}
    ... on AssignedEvent {{ {_EVENT} assignee {{ ...who }} }}
    ... on UnassignedEvent {{ {_EVENT} assignee {{ ...who }} }}
    ... on ClosedEvent {{ {_EVENT} stateReason closer {{ __typename }} }}
    ... on ReopenedEvent {{ {_EVENT} }}
    ... on TransferredEvent {{ {_EVENT} }}
    ... on RenamedTitleEvent {{ {_EVENT} }}"""
_COMMENT = "body createdAt lastEditedAt authorAssociation author { ...who } editor { ...who }"
_PULL_TIMELINE = (
    "itemTypes: [LABELED_EVENT, UNLABELED_EVENT, CLOSED_EVENT, REOPENED_EVENT,"
    " READY_FOR_REVIEW_EVENT, BASE_REF_CHANGED_EVENT, REVIEW_REQUESTED_EVENT,"
    " REVIEW_DISMISSED_EVENT, ADDED_TO_MERGE_QUEUE_EVENT, REMOVED_FROM_MERGE_QUEUE_EVENT]"
)
_PULL_TIMELINE_ITEM = f"""__typename
    ... on LabeledEvent {{ {_EVENT} label {{ name }} }}
    ... on UnlabeledEvent {{ {_EVENT} label {{ name }} }}
    ... on ClosedEvent {{ {_EVENT} }}
    ... on ReopenedEvent {{ {_EVENT} }}
    ... on ReadyForReviewEvent {{ {_EVENT} }}
    ... on BaseRefChangedEvent {{ previousRefName }}
    ... on ReviewRequestedEvent {{ {_EVENT} requestedReviewer {{ ...who }} }}
    ... on ReviewDismissedEvent {{ {_EVENT} previousReviewState review {{ author {{ ...who }} }} }}
    ... on AddedToMergeQueueEvent {{ {_EVENT} }}
    ... on RemovedFromMergeQueueEvent {{ {_EVENT} reason }}"""
_SERIAL = "serial: fullDatabaseId"
_CONFIG = f"""nameWithOwner viewerPermission defaultBranchRef {{ name target {{ oid }} }}
    policy: object(expression: "HEAD:{POLICY_PATH}") {{ ...text }}
    templates: object(expression: "HEAD:{TEMPLATES_PATH}") {{
      ... on Tree {{ entries {{ name object {{ ...text }} }} }} }}
    holds: issues(first: 5, labels: [$hold], states: OPEN,
      orderBy: {{ field: UPDATED_AT, direction: DESC }}) {{ nodes {{ ...labels ...issue }} }}
    holdingPulls: pullRequests(first: 5, labels: [$hold], states: OPEN) {{
      nodes {{ ...labels ...pull }} }}"""
_VARIABLES = {
    "hold": "String!",
    "labels": "[String!]",
    "after": "String",
    "node": "ID!",
    "since": "DateTime",
    "nodes": "[ID!]!",
}


class Connection(NamedTuple):
    owner: str  # the type that has it
    field: str
    nodes: str
    arguments: str = ""
    most: int = 100  # on its first page

    def selection(self, size: int, continued: bool = False) -> str:
        arguments = [
            f"first: {size if continued else min(size, self.most)}",
            self.arguments,
            "after: $after" if continued else "",
        ]
        given = ", ".join(filter(None, arguments))
        return f"{self.field}({given}) {{ {MORE} nodes {{ {self.nodes} }} }}"


# Asked for once, of whichever it is: in both fragments it would be charged twice.
LABELS = Connection("Labelable", "labels", "name")
ISSUE = (
    Connection("Issue", "timelineItems", _TIMELINE_ITEM, _TIMELINE),
    Connection("Issue", "userContentEdits", "editedAt editor { ...who }"),
    Connection("Issue", "blockedBy", _LINKED),
    Connection("Issue", "closedByPullRequestsReferences", f"{_LINKED} state"),
)
PULL = (Connection("PullRequest", "closingIssuesReferences", _LINKED),)
LINE_COMMENTS = Connection(
    "PullRequestReviewThread",
    "comments",
    f"{_SERIAL} {_COMMENT} url isMinimized diffHunk pullRequestReview {{ {_SERIAL} submittedAt }}",
    most=20,
)
REVIEW = (
    Connection("PullRequest", "comments", "...comment url"),
    Connection(
        "PullRequest",
        "reviews",
        f"{_SERIAL} state url submittedAt isMinimized commit {{ oid }} {_COMMENT}",
    ),
    Connection(
        "PullRequest",
        "reviewThreads",
        f"id isResolved path line originalLine {LINE_COMMENTS.selection(100)}",
        most=20,  # each costs a fetch
    ),
    Connection("PullRequest", "reviewRequests", "requestedReviewer { ...who }"),
    Connection("PullRequest", "timelineItems", _PULL_TIMELINE_ITEM, _PULL_TIMELINE),
    LABELS,
)
_RUN = "workflowRun { databaseId event url workflow { databaseId name } }"
CHECKS = Connection(
    "Commit",
    "contexts",
    "... on CheckRun { databaseId name status conclusion detailsUrl title summary"
    f" startedAt completedAt checkSuite {{ {_RUN} }} }}"
    " ... on StatusContext { context state description targetUrl createdAt }",
)
SUITES = Connection("Commit", "checkSuites", f"status conclusion updatedAt {_RUN}")
_PULL = "id url closedAt closed merged headRefOid headRefName isCrossRepository"
_MERGE_STATE = "mergeable mergeStateStatus"
_EARLIER_HEADS = 8  # each costs a fetch
_BASE_HISTORY = 10
# Whether any of them has checks, which spares most reads a request for the base's history.
_RECENT = f"recent: history(first: {_BASE_HISTORY}) {{ nodes {{ statusCheckRollup {{ state }} }} }}"
_CHECK_NAME = (
    "... on CheckRun { name status conclusion checkSuite { workflowRun { workflow { name } } } }"
    " ... on StatusContext { context state }"
)


class Queries:
    def __init__(self, repo: str) -> None:
        self.repo = repo
        self.lacking: set[str] = set()
        self.depth = 100  # items of each connection in one request

    def threads(
        self, ids: Sequence[str], config: bool, listed: int = 0, listing: Listing | None = None
    ) -> str:
        """Item `n` of `ids` comes back as `t<n>`, at the top if it is another repository's."""
        inside, outside = [_CONFIG] if config else [], ["viewer { login }"] if config else []
        for index, thread in enumerate(ids):
            repo, _, number = thread.removeprefix(REVIEW_PREFIX).rpartition("#")
            field = f"issueOrPullRequest(number: {int(number)})"
            if repo:
                outside.append(f"t{index}: {_repository(repo)} {{ {field} {{ ...outcome }} }}")
            elif thread.startswith(REVIEW_PREFIX):
                compare = f'compare(headRef: "refs/pull/{int(number)}/head")'
                inside.append(
                    f"t{index}: pullRequest(number: {int(number)}) {{ ...review"
                    f" distance: baseRef {{ {compare} {{ behindBy headTarget {{ oid }} }} }} }}"
                )
            else:
                inside.append(f"t{index}: {field} {{ ...labels ...issue ...pull }}")
        if listing:
            newest = listing.newest_only
            since = "filterBy: { since: $since }," if listing.since else ""
            # Oldest first is an order that changes made meanwhile cannot disturb.
            order = "UPDATED_AT, direction: DESC" if newest else "CREATED_AT, direction: ASC"
            inside.append(
                f"listed: issues(first: {listed}, after: $after, labels: $labels, {since}"
                f" orderBy: {{ field: {order} }}) {{ {MORE} nodes {{ ...labels ...issue }} }}"
            )
        own = f"{_repository(self.repo)} {{ {' '.join(inside) or 'nameWithOwner'} }}"
        return self._document(" ".join([*outside, own]))

    def fingerprints(self, ids: Sequence[str]) -> str:
        asked = (
            f"t{n}: issueOrPullRequest(number: {int(id_)}) {{ ...counts }}"
            for n, id_ in enumerate(ids)
        )
        return self._document(f"{_repository(self.repo)} {{ {' '.join(asked)} }}")

    def merge_states(self, pulls: Sequence[str]) -> str:
        """It has no connection, so it costs one point however many it asks about."""
        asked = (f"t{n}: pullRequest(number: {int(p)}) {{ ...state }}" for n, p in enumerate(pulls))
        return self._document(f"{_repository(self.repo)} {{ {' '.join(asked)} }}")

    def history(self) -> str:
        commits = f"history(first: {_BASE_HISTORY}) {{ nodes {{ {self._checks()} }} }}"
        return self._document(f"node(id: $node) {{ ... on Commit {{ {commits} }} }}")

    def sub_issues(self) -> str:
        """An issue has at most 100."""
        listed = f"subIssues(first: 100) {{ nodes {{ {_LINKED} state }} }}"
        return self._document(f"nodes(ids: $nodes) {{ ... on Issue {{ {listed} }} }}")

    def more(self, connection: Connection) -> str:
        selection = connection.selection(self.depth, continued=True)
        if connection is CHECKS:
            selection = f"statusCheckRollup {{ {selection} }}"
        return self._document(f"node(id: $node) {{ ... on {connection.owner} {{ {selection} }} }}")

    def _checks(self) -> str:
        return f"id oid committedDate statusCheckRollup {{ {CHECKS.selection(self.depth)} }}"

    def _fragments(self) -> dict[str, str]:
        checks, suites = self._checks(), SUITES.selection(self.depth)
        names = (
            f"statusCheckRollup {{ contexts(first: {self.depth}) {{ nodes {{ {_CHECK_NAME} }} }} }}"
        )
        return {
            "labels": f"Labelable {{ {self._connections([LABELS])} }}",
            "issue": "Issue { __typename id number title body url createdAt closedAt state"
            " stateReason authorAssociation author { ...who }"
            f" {self._connections(ISSUE)} ...counts }}",
            "counts": f"Issue {{ updatedAt {self._counts()} }}",
            "pull": f"PullRequest {{ __typename number createdAt body {_PULL}"
            f" {self._connections(PULL)} }}",
            "review": f"PullRequest {{ {_PULL} updatedAt isDraft author {{ ...who }}"
            f" {_MERGE_STATE} isMergeQueueEnabled isInMergeQueue"
            " files(first: 100) { nodes { path } }"
            f" commits(last: {_EARLIER_HEADS + 1}) {{ nodes {{"
            f" commit {{ oid committedDate {names} }} }} }}"
            f" changedFiles additions deletions {self._connections(REVIEW)}"
            f" headRef {{ target {{ ... on Commit {{ {checks} {suites} }} }} }}"
            f" baseRefName baseRef {{ target {{ ... on Commit {{ {checks} {_RECENT} }} }} }} }}",
            "state": f"PullRequest {{ closed headRefOid baseRefName {_MERGE_STATE}"
            " baseRef { target { ... on Commit { id oid committedDate } } } }",
            "outcome": "IssueOrPullRequest { ... on Issue { url closedAt closed stateReason }"
            " ... on PullRequest { url closedAt closed merged } }",
            "comment": f"IssueComment {{ {_SERIAL} isMinimized {_COMMENT} }}",
            "text": "Blob { text isTruncated }",
            "who": "Actor { __typename login }",
        }

    def _counts(self) -> str:
        """A connection that is only counted costs nothing."""
        counted = ("timelineItems", "comments", "assignees", "blockedBy")
        totals = [
            f"{name}Total: {name} {{ totalCount }}" for name in counted if name not in self.lacking
        ]
        if "subIssues" not in self.lacking:
            totals.append("subIssuesSummary { total completed }")
        return " ".join(totals)

    def _connections(self, connections: Collection[Connection]) -> str:
        return " ".join(c.selection(self.depth) for c in connections if c.field not in self.lacking)

    def _document(self, body: str) -> str:
        """GitHub refuses a fragment or a variable that is not used."""
        fragments = ""
        for name, fragment in self._fragments().items():  # each uses only later ones
            if f"...{name}" in body + fragments:
                fragments += f" fragment {name} on {fragment}"
        used = ", ".join(
            f"${name}: {kind}" for name, kind in _VARIABLES.items() if name in variables_in(body)
        )
        text = re.sub(r"\s+", " ", f"query{f'({used})' if used else ''} {{ {body} }}{fragments}")
        older = "fullDatabaseId" in self.lacking
        return text.replace("fullDatabaseId", "databaseId") if older else text


def variables_in(query: str) -> list[str]:
    return re.findall(r"\$(\w+)", query)


def _repository(repo: str) -> str:
    owner, name = map(json.dumps, repo.split("/"))
    return f"repository(owner: {owner}, name: {name})"
