"""Streams whole threads in GraphQL batches that shrink when GitHub times out."""

import math
import time
from collections.abc import Iterator, Sequence

from hidratador.core.checks import have_ended, relevant_checks
from hidratador.core.clock import stamp
from hidratador.core.codec import JSON
from hidratador.core.errors import AdapterError, ValidationError
from hidratador.core.policy import POLICY_PATH, TEMPLATES_PATH
from hidratador.core.thread import REVIEW_PREFIX, CiCheck, Pull, Thread
from hidratador.core.trust import Role
from hidratador.trackers.github import checks
from hidratador.trackers.github.client import Client
from hidratador.trackers.github.queries import (
    CHECKS,
    ISSUE,
    LABELS,
    LINE_COMMENTS,
    OPTIONAL,
    PULL,
    REVIEW,
    SUITES,
    Connection,
    Queries,
    variables_in,
)
from hidratador.trackers.github.shapes import (
    Shapes,
    fingerprint,
    nodes_of,
    seconds,
    with_merge_state,
)
from hidratador.trackers.protocol import Config, Listing, Page

BATCH = 100
_LIGHT_BATCH = 250  # issues of which only counts are read
_REVIEW_WEIGHT = 5  # a review asks for many more nodes than an issue does
_SHALLOWEST = 10
_REST_HISTORY = 3  # commits of a base whose checks are looked at, if each costs two requests
_MAY_BE_HIDDEN = {
    "distance",
    "holdingPulls",
    "headRef",
    "baseRef",
    "reviewRequests",
    "requestedReviewer",
    "statusCheckRollup",
    "checkSuites",
    "closer",
    "subIssues",
    "blockedByTotal",
    "blockedBy",
    "closedByPullRequestsReferences",
    "closingIssuesReferences",
}
_ROLES = {"TRIAGE": Role.TRIAGE} | dict.fromkeys(("WRITE", "MAINTAIN", "ADMIN"), Role.WRITE)


class Reader:
    def __init__(self, client: Client) -> None:
        self._client, self._queries = client, Queries(client.repo)
        self._batch = BATCH
        # What one read has learnt of each base's newest commit, which many pull requests share.
        self._histories: dict[str, list[JSON]] = {}
        self._base_checks: dict[tuple[str, bool], tuple[tuple[CiCheck, ...], int]] = {}

    def read(self, ids: Sequence[str], hold_label: str, listing: Listing | None) -> Iterator[Page]:
        self._batch, self._queries.depth = BATCH, BATCH
        self._histories, self._base_checks = {}, {}
        done, after, first = 0, None, True
        while first or listing or done < len(ids):
            batch = [] if listing and not first else self._take(ids, done)
            listed = self._batch if listing else 0
            labels = list(listing.labels) if listing and listing.labels else None
            began = time.monotonic()
            query = self._queries.threads(batch, first, listed, listing)
            since = stamp(listing.since) if listing and listing.since else None
            variables = {"hold": hold_label, "labels": labels, "after": after, "since": since}
            data = self._ask(query, variables)
            if data is None:
                self._batch = max(1, min(self._batch, max(listed, len(batch))) // 2)
                continue
            at = self._client.now() - math.ceil(time.monotonic() - began - 0.25)
            yield self._page(data, batch, at)
            done, first = done + len(batch), False
            if listing:
                paging = data["repository"]["listed"]["pageInfo"]
                after = paging["endCursor"]
                listing = listing if paging["hasNextPage"] and not listing.newest_only else None

    def _take(self, ids: Sequence[str], start: int) -> list[str]:
        batch, weight = [], 0
        for thread in ids[start : start + self._batch]:
            batch.append(thread)
            weight += _REVIEW_WEIGHT if thread.startswith(REVIEW_PREFIX) else 1
            if weight >= self._batch:
                break
        return batch

    def _page(self, data: JSON, ids: list[str], at: int) -> Page:
        repository = data["repository"]
        config = self._config(data) if "viewer" in data else None
        shapes, gone = Shapes(self._client.repo), []
        threads: dict[str, Thread] = {}
        nodes = [
            n for part in ("holds", "holdingPulls", "listed") for n in nodes_of(repository, part)
        ]
        for index, thread in enumerate(ids):
            foreign = (data.get(f"t{index}") or {}).get("issueOrPullRequest")
            node = repository.get(f"t{index}")
            if foreign:
                threads[thread] = shapes.outcome(thread, foreign)
            elif node is None:
                gone.append(thread)
            elif thread.startswith(REVIEW_PREFIX):
                threads[thread] = self._review(shapes, thread, node, at)
            else:
                nodes.append(node)
        by_number = {str(node["number"]): node for node in nodes if node}
        self._add_sub_issues(list(by_number.values()))
        for number, node in by_number.items():
            if self._read_all_pages(
                node, (LABELS, *(ISSUE if node["__typename"] == "Issue" else PULL))
            ):
                threads[number] = shapes.thread(node)
            else:
                gone.append(number)
        return Page(list(threads.values()), at, gone, config, shapes.insiders)

    def fingerprints(self, ids: Sequence[str]) -> Iterator[tuple[str, str]]:
        """Of these issues; none for one that is gone."""
        self._batch, self._queries.depth, done = _LIGHT_BATCH, _SHALLOWEST, 0
        while batch := ids[done : done + self._batch]:
            if (data := self._ask(self._queries.fingerprints(batch), {})) is None:
                self._batch = max(1, len(batch) // 2)
                continue
            nodes = (data["repository"][f"t{index}"] for index in range(len(batch)))
            yield from zip(
                batch, (fingerprint(node) if node else "" for node in nodes), strict=True
            )
            done += len(batch)

    def _add_sub_issues(self, issues: list[JSON]) -> None:
        """Only parents are asked, since asking every issue would cost a fetch each."""
        summaries = ((issue, issue.get("subIssuesSummary")) for issue in issues)
        parents = [issue for issue, has in summaries if has and has["total"] > has["completed"]]
        size = BATCH
        while parents and "subIssues" not in self._queries.lacking:
            self._batch, batch = size, self._batch
            data = self._ask(
                self._queries.sub_issues(), {"nodes": [p["id"] for p in parents[:size]]}
            )
            self._batch = batch
            if data is None:
                size = max(1, size // 2)
                continue
            for node in data["nodes"]:
                parents.pop(0).update(node or {})

    def _config(self, data: JSON) -> Config:
        repository = data["repository"]
        self._client.repo = repository["nameWithOwner"]
        role, files = repository["viewerPermission"], (repository["templates"] or {}).get("entries")
        default = repository["defaultBranchRef"] or {}
        return Config(
            account=data["viewer"]["login"],
            policy=_text(repository["policy"], POLICY_PATH) if repository["policy"] else "",
            policy_path=POLICY_PATH,
            templates={
                file["name"]: _text(file["object"], f"{TEMPLATES_PATH}/{file['name']}")
                for file in files or ()
                if file["name"].endswith(".j2")
            },
            role=role and _ROLES.get(role, Role.OUTSIDER),
            default_branch=default.get("name", ""),
            default_head=(default.get("target") or {}).get("oid", ""),
        )

    def _review(self, shapes: Shapes, thread: str, node: JSON, at: int) -> Thread:
        self._read_all_pages(node, REVIEW)
        for on_line in nodes_of(node, "reviewThreads"):
            self._read_all_pages(on_line, [LINE_COMMENTS])
        head, base = ((node[ref] or {}).get("target") for ref in ("headRef", "baseRef"))
        if head:
            self._read_all_checks(head)
        review = shapes.review(thread, node)
        pull = checks.with_checks(self._client, review, node)
        if base and not review.closed:
            pull = self._with_base_checks(pull, base)
        return review._replace(pull=pull._replace(in_flux=at <= pull.updated))

    def merge_states(self, known: Sequence[Thread]) -> Iterator[tuple[Thread, bool]]:
        """Each review as it stands on its base now, and whether that is all that has changed."""
        self._batch, self._queries.depth, done = BATCH, BATCH, 0
        self._histories, self._base_checks = {}, {}
        while batch := known[done : done + self._batch]:
            pulls = [review.id.removeprefix(REVIEW_PREFIX) for review in batch]
            if (data := self._ask(self._queries.merge_states(pulls), {})) is None:
                self._batch = max(1, len(batch) // 2)
                continue
            for index, review in enumerate(batch):
                node, pull = data["repository"][f"t{index}"], review.pull
                base = node and not node["closed"] and (node["baseRef"] or {}).get("target")
                same = base and (node["headRefOid"], node["baseRefName"]) == (pull.head, pull.base)
                if base and same and pull.merge_state:  # else it was read in the middle of a push
                    yield (
                        review._replace(pull=self._on_base(with_merge_state(pull, node), base)),
                        True,
                    )
                else:
                    yield review, False
            done += len(batch)

    def _on_base(self, pull: Pull, base: JSON) -> Pull:
        """Having GitHub compare every head would be slow. A claim or a merge asks for its own."""
        if base["oid"] == pull.base_head:
            return pull
        commits = [commit["oid"] for commit in self._history(base)]
        new = commits.index(pull.base_head) if pull.base_head in commits else len(commits)
        return self._with_base_checks(pull, base)._replace(
            behind=pull.behind + new,
            base_head=base["oid"],
            base_committed=seconds(base["committedDate"]),
        )

    def _with_base_checks(self, pull: Pull, base: JSON) -> Pull:
        """Those of the newest commit whose checks have ended. The older ones cost a request."""

        def commits() -> Iterator[JSON]:
            yield base if "statusCheckRollup" in base else self._history(base)[0]
            recent = nodes_of(base, "recent")
            if recent and not any(commit["statusCheckRollup"] for commit in recent[1:]):
                return
            yield from self._history(base)[1 : _REST_HISTORY if pull.checks_hidden else None]

        def newest_ended() -> tuple[tuple[CiCheck, ...], int]:
            begun: list[tuple[tuple[CiCheck, ...], int]] = []
            for age, commit in enumerate(commits()):
                self._read_all_checks(commit)
                found = checks.checks_of(self._client, commit, pull.checks_hidden)
                if have_ended(found):
                    return found, age
                if relevant_checks(found):
                    begun.append((found, age))
            return begun[0] if begun else ((), 0)

        if (key := (base["oid"], pull.checks_hidden)) not in self._base_checks:
            self._base_checks[key] = newest_ended()
        found, age = self._base_checks[key]
        return pull._replace(base_checks=found, base_checks_age=age)

    def _history(self, commit: JSON) -> list[JSON]:
        """It and the commits before it, the newest first."""
        while commit["oid"] not in self._histories:
            self._batch, batch = 1, self._batch  # only the depth can shrink here
            data = self._ask(self._queries.history(), {"node": commit["id"]})
            self._batch = batch
            if data is not None:
                found = nodes_of(data["node"] or {}, "history")
                self._histories[commit["oid"]] = found or [commit | {"statusCheckRollup": None}]
        return self._histories[commit["oid"]]

    def _read_all_checks(self, commit: JSON) -> None:
        self._read_all_pages(commit, [SUITES])
        if rollup := commit["statusCheckRollup"]:
            self._read_all_pages(rollup | {"id": commit["id"]}, [CHECKS])

    def _read_all_pages(self, node: JSON, connections: Sequence[Connection]) -> bool:
        """Adds every further page of each connection. False if the node vanished meanwhile."""
        for connection in connections:
            found = node.get(connection.field)
            while found and found["pageInfo"]["hasNextPage"]:
                variables = {"node": node["id"], "after": found["pageInfo"]["endCursor"]}
                self._batch, batch = 1, self._batch  # only the depth can shrink here
                data = self._ask(self._queries.more(connection), variables)
                self._batch = batch
                if data is None:
                    continue
                if data["node"] is None:
                    return False
                more = data["node"].get("statusCheckRollup", data["node"])[connection.field]
                found["nodes"] += more["nodes"]
                found["pageInfo"] = more["pageInfo"]
        return True

    def _ask(self, query: str, variables: JSON) -> JSON | None:
        """The data, or None if the query must be built again, smaller or without a field."""
        client, queries = self._client, self._queries
        used = {name: value for name, value in variables.items() if name in variables_in(query)}
        smallest = self._batch == 1 and queries.depth == _SHALLOWEST
        reply = client.read(
            client.graphql_url, {"query": query, "variables": used}, retry_timeouts=smallest
        )
        errors = reply.data.get("errors") or [] if reply.status == 200 else []
        failures = [error for error in errors if not _expected(error)]
        messages = " ".join(str(error.get("message")) for error in failures)
        if not smallest and (reply.unknown or any(map(_too_heavy, failures))):
            if self._batch == 1:
                queries.depth = max(_SHALLOWEST, queries.depth // 4)
            return None
        if lacking := {field for field in OPTIONAL if field in messages} - queries.lacking:
            queries.lacking |= lacking
            return None
        data: JSON = client.checked(reply).data.get("data") or {}
        if failures or not data:
            hint = "The token needs to read issues, contents and pull requests."
            raise AdapterError(
                f"GitHub could not answer a query: {messages[:300] or 'no data'}", hint
            )
        if data.get("repository", True) is None:
            raise client.no_repository()
        return data


def _expected(error: JSON) -> bool:
    """A missing issue is an answer. So is a check, or a linked issue, that is hidden from us."""
    path = error.get("path") or []
    if error.get("type") == "NOT_FOUND":
        return 0 < len(path) <= 2 or "distance" in path
    elsewhere = path[:1] not in ([], ["repository"], ["node"], ["viewer"])
    return error.get("type") == "FORBIDDEN" and (elsewhere or not _MAY_BE_HIDDEN.isdisjoint(path))


def _too_heavy(error: JSON) -> bool:
    heavy = ("MAX_NODE_LIMIT_EXCEEDED", "RESOURCE_LIMITS_EXCEEDED")
    return error.get("type") in heavy or "timeout" in str(error.get("message"))


def _text(blob: JSON | None, path: str) -> str:
    if not blob or blob.get("text") is None or blob["isTruncated"]:
        raise ValidationError(
            f"{path} is not a text file, or is too large", "Save it as UTF-8 text."
        )
    return str(blob["text"])
