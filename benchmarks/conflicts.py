"""How many of a real history's conflicts were resolved so that an approval would have survived.

Usage: python benchmarks/conflicts.py REPOSITORY...    (each a clone with its whole history)

Every merge commit that git 2.38 or later cannot make by itself is compared as the runner would.
Each that passes is checked in another way: both sides must add and remove the same lines as
before. It is then spoilt by one more line, and must no longer pass.
"""

import subprocess
import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from bench import header, row
from hidratador.runner.workspace.same_change import compare_change
from support.shell import git, opened


def main():
    header("History", "Conflicts", "The same change", "Other lines in those", "Slips missed")
    for source in sys.argv[1:]:
        with TemporaryDirectory() as folder:
            git(folder, "clone", "--shared", "--no-checkout", Path(source).resolve(), "repo")
            row(source, *trial(Path(folder, "repo")))


def trial(repo):
    checkout = opened(repo)

    def is_same(ours, theirs, merge):
        with TemporaryDirectory() as scratch:
            return compare_change(checkout, Path(scratch, "merge"), ours, theirs, merge).same

    conflicts = same = other_lines = missed = 0
    for line in git(repo, "rev-list", "--parents", "--merges", "--max-parents=2", "HEAD").split(
        "\n"
    ):
        merge, ours, theirs = line.split()
        if not (paths := conflicting(repo, ours, theirs)):
            continue
        conflicts += 1
        if is_same(ours, theirs, merge):
            same += 1
            ancestor = git(repo, "merge-base", ours, theirs)
            both = net_lines(repo, ancestor, ours, paths)
            both.subtract(net_lines(repo, theirs, merge, paths))
            if differing := [line for line, count in both.items() if count]:
                print(f"{merge[:10]} differs in {differing[:3]}", file=sys.stderr)
                other_lines += 1
            missed += is_same(ours, theirs, spoilt(repo, merge, ours, theirs, paths[0]))
    return conflicts, same, other_lines, missed


def conflicting(repo, ours, theirs):
    command = ["git", "merge-tree", "--write-tree", "--name-only", "--no-messages", ours, theirs]
    done = subprocess.run(command, cwd=repo, capture_output=True, text=True)
    return done.stdout.splitlines()[1:] if done.returncode == 1 else []


def net_lines(repo, old, new, paths):
    """How often each line is added, less how often it is removed."""
    command = ["git", "diff", "--unified=0", old, new, "--", *paths]
    lines = Counter()
    for line in subprocess.check_output(command, cwd=repo).split(b"\n"):
        if line.startswith((b"+", b"-")) and not line.startswith((b"+++ ", b"--- ")):
            lines[line[1:]] += 1 if line.startswith(b"+") else -1
    return lines


def spoilt(repo, merge, ours, theirs, path):
    git(repo, "read-tree", merge)
    git(repo, "checkout-index", "--force", path)
    lines = (repo / path).read_bytes().splitlines(keepends=True)
    lines.insert(len(lines) // 2, lines[len(lines) // 2])
    (repo / path).write_bytes(b"".join(lines))
    git(repo, "add", "--force", path)
    return git(repo, "commit-tree", git(repo, "write-tree"), "-p", ours, "-p", theirs, "-m", "Slip")


if __name__ == "__main__":
    main()
