"""The texts of one attempt: what the agent is told, and the messages of our commits."""

import re
from collections.abc import Callable, Sequence

from hidratador.core.policy import RunPolicy
from hidratador.packets.cut import cut_middle
from hidratador.runner.git.worktree import Worktree
from hidratador.runner.inspection import one_line
from hidratador.runner.lines import FailedLine
from hidratador.text.invisible import without_invisible
from hidratador.text.markdown import unix_lines
from hidratador.text.redact import redact

_TEMPLATE = r"(?i)(\.github/|docs/)?pull_request_template(\.md|\.txt)?"
_TEMPLATE_BYTES = 4_000
_MOST_LISTED = 40


class Prompts:
    def __init__(self, task: str, render: Callable[..., str]) -> None:
        """`task` is the text of `expand`. `render` takes a template's name and its variables."""
        self._task, self._render = task, render
        self._messages = {done: render("commit.txt.j2", done=done) for done in (True, False)}
        self.first(RunPolicy(), None, None)  # a broken template must fail before any work
        self.repair("")

    def commit_message(self, done: bool) -> str:
        return self._messages[done]

    def first(self, policy: RunPolicy, worktree: Worktree | None, broken: FailedLine | None) -> str:
        commits, files = _earlier_work(worktree) if worktree else ([], [])
        more = self._render(
            "attempt.md.j2",
            commits=commits,
            files=files,
            base=worktree.start.base_branch if worktree else "",
            conflicts=_listed(worktree.prepared.conflicts) if worktree else [],
            setup_failure=str(broken or ""),
            verify=policy.verify,
            template=_pull_request_template(worktree) if worktree else "",
        )
        return f"{self._task}\n\n{more.strip()}".rstrip() + "\n"

    def repair(self, findings: str) -> str:
        return "\n" + self._render("repair.md.j2", findings=findings)


def _earlier_work(worktree: Worktree) -> tuple[list[str], list[str]]:
    store, base, head = worktree.store, worktree.start.base, worktree.prepared.head
    if not worktree.start.earlier:
        return [], []
    subjects = store.git("rev-list", "--no-merges", "--format=%s", f"{base}..{head}").split("\n")
    changed = store.difference(store.ask("merge-base", base, head) or base, head)
    return _listed(subjects[1::2]), _listed(list(changed))


def _listed(lines: Sequence[str]) -> list[str]:
    shown = [redact(one_line(line)) for line in lines[:_MOST_LISTED]]
    return shown + [f"and {len(lines) - _MOST_LISTED:,} more"] * (len(lines) > _MOST_LISTED)


def _pull_request_template(worktree: Worktree) -> str:
    """The base's, which is the repository's own word."""
    store, base = worktree.store, worktree.start.base
    paths = store.paths("ls-tree", "-z", "--name-only", base, ".", ".github/", "docs/")
    for path in sorted(path for path in paths if re.fullmatch(_TEMPLATE, path))[:1]:
        text = without_invisible(unix_lines(store.ask("cat-file", "blob", f"{base}:{path}") or ""))
        return cut_middle(redact(text).strip(), _TEMPLATE_BYTES)
    return ""
