"""As much of GitHub as the demo needs: issues and pull requests in memory, over real git."""

import re
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from itertools import count

from hidratador.core.policy import POLICY_PATH
from hidratador.core.thread import Comment, Event, Pull, Review, Thread, review_id
from hidratador.core.writes import Write, applied
from hidratador.ledger.mirror import Mirror
from hidratador.runner.workspace.git import Git
from hidratador.trackers.local import LocalTracker
from hidratador.trackers.protocol import (
    BranchPull,
    Change,
    Changes,
    Config,
    Listing,
    Page,
    Watch,
    WriteResult,
)

SITE, REPO, BASE, BOT = "https://github.example", "acme/api", "main", "github-actions[bot]"


class Forge(LocalTracker):
    """It decides nothing: it keeps what is written, and merges what it is told to."""

    has_pulls = True

    def __init__(self, mirror: Mirror, remote: Git, policy: str) -> None:
        super().__init__(mirror)
        self._remote, self._policy = remote, policy
        self._pages: dict[str, Thread] = {}  # a pull request's has its reviews too
        self._changed: list[str] = []  # a cursor is a place in this
        self._serial, self._skipped = count(1), 0

    def now(self) -> int:
        return int(time.time()) + self._skipped

    def skip(self, seconds: int) -> None:
        self._skipped += seconds

    def act(self, who: str, write: Write) -> str:
        """Carries out anybody's write, and gives the id of what it made."""
        number, serial = write.issue or str(len(self._pages) + 1), next(self._serial)
        if write.op == "open_pull":
            self._open_pull(number, write)
        elif write.op == "merge":
            self._merge(self._pages[number])
        elif write.op == "request_review":
            page = self._event(self._pages[number], "review_requested", write.reviewer)
            self._keep(page._replace(pull=page.pull._replace(requested=(write.reviewer,))))
        else:
            page = applied(self._pages.get(number, Thread(number)), write, who, self.now(), serial)
            self._keep(page._replace(url=page.url or f"{SITE}/{REPO}/issues/{number}"))
        return str(serial) if write.issue else number

    def approve(self, who: str, number: str) -> None:
        page, text = self._pages[number], Comment(next(self._serial), who, "", self.now())
        reviews = (*page.pull.reviews, Review(text, "approved", page.pull.head))
        self._keep(page._replace(pull=page.pull._replace(reviews=reviews, requested=())))

    # What the engine asks of a board

    def send(self, write: Write) -> WriteResult:
        return WriteResult("done", self.act(BOT, write))

    def changes(self, cursor: str | None, config: bool, watched: Sequence[Watch] | None) -> Changes:
        self._follow_branches()
        pages = (self._pages[number] for number in self._changed[int(cursor or 0) :])
        hints = [Change(page.id, page.labels, page.is_pull) for page in pages]
        return Changes(str(len(self._changed)), hints, config)

    def read(
        self, ids: Sequence[str], hold_label: str, listing: Listing | None = None
    ) -> Iterator[Page]:
        self._follow_branches()
        pages = self._pages.values()
        reviews = {review_id(p.id): p._replace(id=review_id(p.id)) for p in pages if p.is_pull}
        known = self._pages | reviews
        listed = [page.id for page in pages if listing and not page.is_pull]
        threads = [known[id_] for id_ in dict.fromkeys([*ids, *listed]) if id_ in known]
        config = Config(BOT, self._policy, POLICY_PATH, {}, default_branch=BASE)
        yield Page(threads, self.now(), [id_ for id_ in ids if id_ not in known], config)

    def pulls_from(self, branch: str) -> list[BranchPull]:
        self._follow_branches()
        pages = (page for page in self._pages.values() if page.pull.branch == branch)
        return [BranchPull(p.id, not p.closed, p.pull.head, BASE, p.body) for p in pages]

    def pull_files(self, pull: str) -> list[str]:
        return list(self._pages[pull].pull.files)

    def transaction(self, session: str = "") -> AbstractContextManager[object]:
        return nullcontext()

    # Pull requests

    def _open_pull(self, number: str, write: Write) -> None:
        closes = tuple(re.findall(r"Closes #([0-9]+)", write.body or ""))
        self._keep(
            Thread(
                number,
                title=write.title or "",
                body=write.body or "",
                author=BOT,
                url=f"{SITE}/{REPO}/pull/{number}",
                created=self.now(),
                is_pull=True,
                closes=closes,
                pull=Pull(branch=write.branch, base=BASE, author=BOT, merge_state="clean"),
            )
        )
        for issue in closes:
            self._keep(self._pages[issue]._replace(open_pulls=(number,)))

    def _follow_branches(self) -> None:
        for page in [page for page in self._pages.values() if page.is_pull and not page.closed]:
            pull, head, base = page.pull, self._head(page.pull.branch), self._head(BASE)
            if (head, base) == (pull.head, pull.base_head):
                continue
            pull = pull._replace(
                head=head,
                base_head=base,
                committed=pull.committed if head == pull.head else self.now(),
                behind=int(self._remote.git("rev-list", "--count", f"{head}..{base}")),
                files=tuple(self._remote.paths("diff", "-z", "--name-only", f"{base}...{head}")),
                conflicts=False,  # the demo's changes have no file in common
            )
            self._keep(page._replace(pull=pull))

    def _merge(self, page: Thread) -> None:
        if page.pull.behind:
            raise AssertionError("the demo can squash only what holds the base's newest commit")
        tree, base = f"{page.pull.head}^{{tree}}", f"refs/heads/{BASE}"
        squashed = self._remote.git("commit-tree", tree, "-p", base, stdin=page.title)
        self._remote.git("update-ref", base, squashed)
        for each in (page, *(self._pages[issue] for issue in page.closes)):
            closed = each._replace(closed=self.now(), completed=True, open_pulls=())
            self._keep(self._event(closed, "closed", "merged"))

    def _head(self, branch: str) -> str:
        return (self._remote.root / "refs/heads" / branch).read_text().strip()

    def _event(self, page: Thread, kind: str, value: str) -> Thread:
        after = page.comments[-1].id if page.comments else 0
        event = Event(str(next(self._serial)), kind, BOT, self.now(), value, after)
        return page._replace(events=(*page.events, event))

    def _keep(self, page: Thread) -> None:
        pull = page.pull._replace(updated=self.now()) if page.is_pull else page.pull
        self._pages[page.id] = page._replace(pull=pull)
        self._changed.append(page.id)
