"""Where an attempt starts: its base, and the earlier work that it carries on."""

import re
from contextlib import suppress
from typing import NamedTuple

from hidratador.runner.workspace.checkout import Checkout, pushed_ref
from hidratador.runner.workspace.git import COMMITTER, FETCH, GitError, branch_of, wip_of


class MissingBase(GitError):
    """The base branch does not exist."""


class Merged(NamedTuple):
    """A pull request from the task's branch that was merged."""

    head: str
    commit: str


class EarlierPulls(NamedTuple):
    """What became of the pull requests from the task's branch."""

    merged: Merged | None = None  # the last
    rejected: tuple[str, ...] = ()  # the heads of those that were closed unmerged
    is_open: bool = False


class Start(NamedTuple):
    base_branch: str
    base: str  # its commit
    earlier: tuple[str, ...] = ()  # the commits of earlier work, none of which holds another
    branch: str = ""  # the task's branch on the remote
    wip: str = ""  # its unfinished work there
    local: tuple[str, ...] = ()  # its work in the checkout
    rivals: tuple[str, ...] = ()  # unpushed work that was rejected, or has since been done anew

    @property
    def unpushed(self) -> bool:
        return any(tip in self.earlier and tip not in self.published for tip in self.local)

    @property
    def published(self) -> list[str]:
        return [commit for commit in (self.base, self.branch, self.wip) if commit]


def find_start(checkout: Checkout, task: str, base: str, pulls: EarlierPulls) -> Start:
    """With no `base`, which only the local board allows, it finds the default branch."""
    with checkout.lock():
        unpushed = local = checkout.local_work(task)
        if checkout.repository:
            tracking = checkout.tracking(f"refs/heads/{branch_of(task)}")
            known = local and (checkout.commit(pushed_ref(task)) or checkout.commit(tracking))
            unpushed = tuple(tip for tip in local if not (known and checkout.contains(known, tip)))
            start = _remote_start(checkout, task, base)
        else:
            start = Start(*_local_base(checkout, base))
        start = _with_earlier(checkout, start._replace(local=local), unpushed, pulls)
        checkout.complete(*start.published, *start.earlier)
    return start


def base_commit(checkout: Checkout, base: str) -> str:
    """The commit that an attempt would start from now, or "" if there is no such branch."""
    if checkout.repository:
        return checkout.remote_refs(ref := f"refs/heads/{base}").get(ref, "")
    with checkout.lock():
        return _local_base(checkout, base)[1]


def _remote_start(checkout: Checkout, task: str, base: str) -> Start:
    refs = (f"refs/heads/{base}", f"refs/heads/{branch_of(task)}", wip_of(task))
    listed = checkout.remote_refs(*refs, tags=True)
    there = {ref: listed.pop(ref) for ref in refs if ref in listed}
    if refs[0] not in there:
        raise MissingBase(f"there is no branch {base}")
    commits = checkout.fetch(there)
    checkout.fetch_tags(listed)
    first, branch, wip = (commits.get(ref, "") for ref in refs)
    apart = (
        other for other in (branch, wip) if other and not checkout.ask("merge-base", first, other)
    )
    if (checkout.git_dir / "shallow").exists() and any(apart):  # a merge needs what they share
        checkout.on_remote(*FETCH, "--unshallow", str(checkout.remote), *there)
    return Start(base, first, branch=branch, wip=wip)


def _local_base(checkout: Checkout, wanted: str) -> tuple[str, str]:
    """A local board works offline, and its users merge before they push."""
    names, fetched = [wanted] if wanted else ["main", "master"], None
    if checkout.remote:
        with suppress(GitError):
            head = (
                ""
                if wanted
                else checkout.on_remote("ls-remote", "--symref", checkout.remote, "HEAD")
            )
            names = re.findall(r"\Aref: refs/heads/(\S+)", head) or names
            ref = f"refs/heads/{names[0]}"
            fetched = checkout.fetch(checkout.remote_refs(ref)).get(ref)
    name = next((name for name in names if checkout.commit(f"refs/heads/{name}")), names[0])
    ours = checkout.commit(f"refs/heads/{name}")
    if fetched and not (ours and checkout.contains(ours, fetched)):
        return name, fetched
    if wanted and not ours:
        raise MissingBase(f"there is no branch {wanted}")
    return name, ours or checkout.git("rev-parse", "HEAD")


def _with_earlier(
    checkout: Checkout, start: Start, unpushed: tuple[str, ...], pulls: EarlierPulls
) -> Start:
    merged, rejected = pulls.merged, _rejected_commits(checkout, start, pulls)

    def is_rejected(tip: str) -> bool:
        return bool(rejected) and not rejected.isdisjoint(_own_commits(checkout, start, tip))

    def is_live(tip: str) -> bool:
        if not tip or checkout.contains(start.base, tip) or is_rejected(tip):
            return False
        if merged is None:
            return True
        if tip == start.branch:  # a squash leaves the branch's own commits out of the base
            return not checkout.contains(merged.head, tip)
        return checkout.contains(tip, merged.commit) or not checkout.contains(
            start.base, merged.commit
        )

    remote = [tip for tip in (start.wip, start.branch) if is_live(tip)]

    def is_rival(own: str) -> bool:
        shared = (checkout.ask("merge-base", own, tip) or start.base for tip in remote)
        return bool(remote) and all(checkout.contains(start.base, commit) for commit in shared)

    rivals = tuple(tip for tip in unpushed if is_rejected(tip) or (is_live(tip) and is_rival(tip)))
    mine = [tip for tip in unpushed if is_live(tip) and tip not in rivals]
    tips = list(dict.fromkeys(mine + remote))
    newest = (t for t in tips if not any(o != t and checkout.contains(o, t) for o in tips))
    return start._replace(earlier=tuple(newest), rivals=rivals)


def _rejected_commits(checkout: Checkout, start: Start, pulls: EarlierPulls) -> set[str]:
    """Those of closed pull requests, unless a person has carried the work on since."""
    on_branch = _own_commits(checkout, start, start.branch) if pulls.rejected else {}
    found = set[str]()
    for head in pulls.rejected:
        commits = _own_commits(checkout, start, head)
        since = (committer for commit, committer in on_branch.items() if commit not in commits)
        revived = pulls.is_open or not all(name.endswith(COMMITTER) for name in since)
        if not (revived and commits.keys() & on_branch.keys()):
            found.update(commits)
    return found


def _own_commits(checkout: Checkout, start: Start, tip: str) -> dict[str, str]:
    """Each with its committer. Work that started again has the old work as a second parent."""
    span = f"{start.base}..{tip}"
    listed = tip and checkout.ask("rev-list", "--first-parent", "--format=%cn", span, "--")
    lines = listed.split("\n") if listed else []
    return {
        line.removeprefix("commit "): name
        for line, name in zip(lines[::2], lines[1::2], strict=False)
    }
