"""The texts of one attempt: what the agent is told, and the messages of our commits."""

import re
from collections.abc import Callable, Sequence

from hidratador.core.policy import RunPolicy
from hidratador.packets.cut import cut_middle
from hidratador.runner.commands import FailedCommand
from hidratador.runner.endings import Findings
from hidratador.runner.workspace.inspection import first_few, one_line
from hidratador.runner.workspace.worktree import Worktree
from hidratador.text.invisible import without_invisible
from hidratador.text.markdown import unix_lines
from hidratador.text.redact import redact

_TEMPLATE = r"(?i)(\.github/|docs/)?pull_request_template(\.md|\.txt)?"
_TEMPLATE_BYTES = 4_000
_MOST_LISTED = 40


class Prompts:
    def __init__(self, render: Callable[..., str]) -> None:
        """`render` takes a template's name and its variables."""
        self._render = render

    def check(self) -> None:
        """A broken template must fail before any work."""
        self.commit_message(done=True)
        self.commit_message(done=False)
        self.work("", RunPolicy(), None, None)
        self._render("added.md.j2", pieces=[])
        self.repair(Findings(""))

    def commit_message(self, done: bool) -> str:
        return self._render("commit.txt.j2", done=done)

    def work(
        self,
        packet: str,
        policy: RunPolicy,
        worktree: Worktree | None,
        setup_failure: FailedCommand | None,
        revises: bool = False,
    ) -> str:
        commits, files = _earlier_work(worktree) if worktree else ([], [])
        more = self._render(
            "attempt.md.j2",
            commits=commits,
            files=files,
            base=worktree.start.base_branch if worktree else "",
            conflicts=_listed(worktree.prepared.conflicts) if worktree else [],
            setup_failure=str(setup_failure or ""),
            verify=policy.verify,
            template=_pull_request_template(worktree) if worktree and not revises else "",
        )
        return f"{packet}\n\n{more.strip()}".rstrip() + "\n"

    def repair(self, findings: Findings) -> str:
        """What follows the first prompt in a later launch."""
        return "\n" + self._render(
            "repair.md.j2", findings=findings.text, blocks=findings.blocks, plan=findings.plan
        )


def _earlier_work(worktree: Worktree) -> tuple[list[str], list[str]]:
    store, base, head = worktree.store, worktree.start.base, worktree.prepared.head
    if not worktree.start.earlier:
        return [], []
    subjects = store.git("rev-list", "--no-merges", "--format=%s", f"{base}..{head}").split("\n")
    changed = store.difference(store.ask("merge-base", base, head) or base, head)
    return _listed(subjects[1::2]), _listed(list(changed))


def _listed(lines: Sequence[str]) -> list[str]:
    return [redact(one_line(line)) for line in first_few(lines, _MOST_LISTED)]


def _pull_request_template(worktree: Worktree) -> str:
    """The base's, which is the repository's own word."""
    store, base = worktree.store, worktree.start.base
    paths = store.paths("ls-tree", "-z", "--name-only", base, ".", ".github/", "docs/")
    for path in sorted(path for path in paths if re.fullmatch(_TEMPLATE, path))[:1]:
        text = without_invisible(unix_lines(store.ask("cat-file", "blob", f"{base}:{path}") or ""))
        return cut_middle(redact(text).strip(), _TEMPLATE_BYTES)
    return ""
