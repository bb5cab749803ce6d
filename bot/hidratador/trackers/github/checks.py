"""A commit's checks from whichever source this token may read, and the logs of failed jobs."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import urlsplit

import requests

from hidratador.core.codec import JSON
from hidratador.core.thread import CiCheck, EarlierHead, Pull, Thread
from hidratador.trackers.github.client import BACKOFF, Client
from hidratador.trackers.github.shapes import nodes_of, seconds

_STATES = {
    **dict.fromkeys(("success", "neutral", "skipped"), "passed"),
    **dict.fromkeys(("failure", "timed_out", "error"), "failed"),
    **dict.fromkeys(("cancelled", "stale", "startup_failure"), "cancelled"),
    "action_required": "unapproved",
}
_LONGEST_SUMMARY = 4_000
_CHUNK, _FIRST_BYTES, _LAST_CHUNKS = 1 << 20, 12 << 20, 4  # the middle of a longer log is dropped


class _Run(NamedTuple):
    """A workflow run on Actions."""

    id: int = 0
    workflow: str = ""
    kind: tuple[int, str] = (0, "")  # the ids of its workflow and of what started it
    state: str = ""
    url: str = ""
    at: int = 0


def with_checks(client: Client, review: Thread, node: JSON) -> Pull:
    """With the checks of its head and of its earlier heads. `node` is GraphQL's pull request."""
    pull, head = review.pull, (node["headRef"] or {}).get("target")
    commits = [each["commit"] for each in nodes_of(node, "commits")]
    if head and not _is_hidden(head):
        # The branch shows a push a moment before the pull request does.
        earlier = (_earlier_head(commit) for commit in commits if commit["oid"] != head["oid"])
        return pull._replace(
            head=head["oid"], checks=_from_graphql(head), earlier_heads=tuple(earlier)
        )
    if review.closed:  # its branch may be gone
        return pull
    dates = (seconds(commit["committedDate"]) for commit in commits if commit["oid"] == pull.head)
    return pull._replace(
        checks=_from_rest(client, pull.head),
        checks_hidden=True,
        committed=pull.committed or next(dates, 0),
    )


def checks_of(client: Client, commit: JSON, hidden: bool) -> tuple[CiCheck, ...]:
    return _from_rest(client, commit["oid"]) if hidden else _from_graphql(commit)


def annotations(client: Client, check_run: int) -> str:
    """One a line, the failures first, as a compiler would print them."""
    reply = client.read(client.path(f"check-runs/{check_run}/annotations?per_page=100"))
    found = reply.data if reply.status == 200 else []
    return "\n".join(
        f"{each['path']}:{each['start_line']}: {each['annotation_level']}: "
        + ": ".join(filter(None, [each["title"], each["message"]]))
        for each in sorted(found, key=lambda each: each["annotation_level"] != "failure")
    )


def job_log(client: Client, job: int) -> str:
    """GitHub points to another host, which must never see the token."""
    url = client.read(client.path(f"actions/jobs/{job}/logs")).headers.get("location", "")
    if urlsplit(url).scheme not in ("https", urlsplit(client.address.api).scheme):
        return ""
    for pause in BACKOFF:
        with suppress(requests.RequestException):
            return _download(url)
        client.wait(pause)
    return ""


def _download(url: str) -> str:
    first, last = bytearray(), deque[bytes](maxlen=_LAST_CHUNKS)
    with requests.get(url, stream=True, timeout=30) as reply:
        reply.raise_for_status()
        for chunk in reply.iter_content(_CHUNK):
            first.extend(chunk) if len(first) < _FIRST_BYTES else last.append(chunk)
    return b"".join([first, *last]).decode("utf-8-sig", errors="replace")


def _is_hidden(commit: JSON) -> bool:
    lists = (commit["checkSuites"], (commit["statusCheckRollup"] or {}).get("contexts", {}))
    return any(found is None or None in (found.get("nodes") or ()) for found in lists)


def _from_graphql(commit: JSON) -> tuple[CiCheck, ...]:
    def run_of(suite: JSON | None) -> _Run:
        if not suite or not (run := suite["workflowRun"]):
            return _Run()
        workflow = run["workflow"]
        kind = (workflow["databaseId"], run["event"])
        at = _changed_at(suite)
        return _Run(run["databaseId"], workflow["name"], kind, _state(suite), run["url"], at)

    found = []
    for node in nodes_of(commit["statusCheckRollup"] or {}, "contexts"):
        if "context" in node:
            found.append((_Run(), _status(node, node["targetUrl"])))
            continue
        run, summary = run_of(node["checkSuite"]), [node["title"], node["summary"]]
        check = CiCheck(
            node["name"], _state(node), url=node["detailsUrl"] or "", at=_changed_at(node)
        )
        told = "\n\n".join(filter(None, summary)) if check.state == "failed" else ""
        job = node["databaseId"] if run.id else 0
        check = check._replace(summary=told[:_LONGEST_SUMMARY], job=job, id=node["databaseId"])
        found.append((run, check))
    return _current(found, map(run_of, nodes_of(commit, "checkSuites")))


def _earlier_head(commit: JSON) -> EarlierHead:
    def check(node: JSON) -> CiCheck:
        if "context" in node:
            return CiCheck(node["context"], _STATES.get(node["state"].lower(), "pending"))
        run = (node["checkSuite"] or {}).get("workflowRun")
        return CiCheck(node["name"], _state(node), run["workflow"]["name"] if run else "")

    found = map(check, nodes_of(commit["statusCheckRollup"] or {}, "contexts"))
    return EarlierHead(seconds(commit["committedDate"]), tuple(sorted(set(found))))


def _from_rest(client: Client, commit: str) -> tuple[CiCheck, ...]:
    def listed(path: str, key: str) -> Iterator[JSON]:
        url: str | None = client.path(f"{path}per_page=100")
        while url and (reply := client.read(url)).status == 200:
            yield from reply.data[key]
            url = reply.next_page

    runs = [
        _Run(
            id=run["id"],
            workflow=run["name"] or "",
            kind=(run["workflow_id"], run["event"]),
            state=_state(run),
            url=run["html_url"],
            at=_changed_at(run),
        )
        for run in listed(f"actions/runs?head_sha={commit}&", "workflow_runs")
    ]
    found = [
        (run, CiCheck(job["name"], _state(job), url=job["html_url"], job=job["id"], at=run.at))
        for run in runs
        if run.state == "failed"
        for job in listed(f"actions/runs/{run.id}/jobs?", "jobs")
    ]
    statuses = listed(f"commits/{commit}/status?", "statuses")
    return _current([*found, *((_Run(), _status(s, s["target_url"])) for s in statuses)], runs)


def _current(found: list[tuple[_Run, CiCheck]], runs: Iterable[_Run]) -> tuple[CiCheck, ...]:
    """Only each workflow's newest run counts. One whose jobs do not tell its state is a check."""
    every = sorted({*runs, *(run for run, _ in found)}, key=lambda run: (run.id, run.state))
    newest = {run.kind: run for run in every if run.id}
    checks = [
        check._replace(workflow=run.workflow, run=run.id)
        for run, check in found
        if not run.id or newest[run.kind].id == run.id
    ]
    told = {(check.run, check.state) for check in checks}
    told |= {(run, "passed") for run, _ in told}
    untold = (run for run in newest.values() if run.state and (run.id, run.state) not in told)
    whole = (
        CiCheck(run.workflow, run.state, run.workflow, run.url, run=run.id, at=run.at)
        for run in untold
    )
    return tuple(sorted((*checks, *whole)))


def _status(node: JSON, url: str | None) -> CiCheck:
    state = _STATES.get(node["state"].lower(), "pending")
    summary = node["description"] or ""
    return CiCheck(node["context"], state, url=url or "", summary=summary, at=_changed_at(node))


def _changed_at(node: JSON) -> int:
    """Of a job, a run or a status, in GraphQL or in REST."""
    times = ("completedAt", "startedAt", "updatedAt", "createdAt", "updated_at")
    return max(seconds(node.get(name)) for name in times)


def _state(node: JSON) -> str:
    """Of a job or a run; "" if it was not asked for."""
    if "status" not in node:
        return ""
    if node["status"].lower() == "waiting":  # for a person to approve a deployment
        return "unapproved"
    return _STATES.get(node["conclusion"].lower(), "cancelled") if node["conclusion"] else "pending"
