"""A task's pull request: finding it, opening it, and describing it."""

import re
from collections.abc import Callable

from hidratador.core.errors import Conflict, NotFound
from hidratador.core.ids import task_id
from hidratador.core.writes import MAX_BODY, Write
from hidratador.engine.confirm import MAX_UNKNOWN_OUTCOMES, unanswered_write
from hidratador.engine.engine import Engine
from hidratador.trackers.protocol import BranchPull

_OPENING, _CLOSING = "<!-- hidratador-description -->", "<!-- /hidratador-description -->"


def find_pull(engine: Engine, text: str) -> str:
    """The pull request that a number, a URL or a branch names."""
    repo = engine.mirror.repo
    pull = repo and task_id(text, repo)
    if not pull and (found := open_pull_from(engine, text)):
        pull = found.id
    if not pull or not pull.isdecimal():
        raise NotFound(f"no open pull request for {text}", "Push the branch and open one first.")
    return pull


def open_pull_from(engine: Engine, branch: str) -> BranchPull | None:
    return next((pull for pull in engine.tracker.pulls_from(branch) if pull.is_open), None)


def ensure_pull(
    engine: Engine,
    branch: str,
    base: str,
    title: str,
    describe: Callable[[int], str],
    may_open: bool,
) -> str:
    """Opens a branch's one pull request, or brings our part of its description up to date.

    `describe` writes that part, given how many characters there is room for.
    """
    for _ in range(MAX_UNKNOWN_OUTCOMES):
        pull = open_pull_from(engine, branch)
        if not (pull or may_open):
            raise _closed(branch)
        body = _with_our_part(pull.body if pull else "", describe)
        opening = Write("open_pull", "", body, title, branch=branch, base=base)
        sent = engine.send(Write("edit_issue", pull.id, body) if pull else opening)
        if sent.outcome != "unknown":
            return pull.id if pull else sent.id
        engine.tracker.wait(engine.tracker.settle_time)
    raise unanswered_write()


def rename_head(engine: Engine, branch: str, old: str, verified: str, facts: str) -> str:
    """Leaves the description as it is, but for what it calls verified. `facts` are the new ones."""
    for _ in range(MAX_UNKNOWN_OUTCOMES):
        if (pull := open_pull_from(engine, branch)) is None:
            raise _closed(branch)
        body = _with_verified(pull.body, old[:7], verified[:7], facts) if verified else pull.body
        if (
            body == pull.body
            or engine.send(Write("edit_issue", pull.id, body)).outcome != "unknown"
        ):
            return pull.id
        engine.tracker.wait(engine.tracker.settle_time)
    raise unanswered_write()


def _with_verified(body: str, old: str, new: str, facts: str) -> str:
    """The whole line is replaced, since the policy may have other commands by now."""
    before, opening, ours = body.partition(_OPENING)
    if line := re.search(rf"(?m)^(.+){new}\b.*", facts):
        earlier = rf"(?m)^{re.escape(line[1])}{old}\b[^\r\n]*"
        ours, replaced = re.subn(earlier, lambda _: line[0], ours, count=1)
        if replaced:
            return before + opening + ours
    return before + opening + re.sub(rf"\b{old}[0-9a-f]*\b", new, ours, count=1)


def _closed(branch: str) -> Conflict:
    return Conflict(f"the pull request from {branch} was closed", "Stop work on it.")


def _with_our_part(body: str, describe: Callable[[int], str]) -> str:
    """What people wrote around it stays. If they broke its marks, it all stays."""
    start = body.rfind(_OPENING)
    end = body.find(_CLOSING, max(start, 0))
    if start < 0 or end < 0:
        before, after = body.rstrip() and f"{body.rstrip()}\n\n", ""
    else:
        before, after = body[:start], body[end + len(_CLOSING) :]
    room = MAX_BODY - len(f"{before}{_OPENING}\n\n\n{_CLOSING}{after}")
    return f"{before}{_OPENING}\n{describe(room)}\n\n{_CLOSING}{after}"
