"""A repository: who may do what, its files, its issues and its pull requests."""

import re
import shutil
import subprocess
from contextlib import suppress

from .model import ROLES, Issue
from .pulls import Commit, Pull
from .rules import METHODS, Rules

GIT = shutil.which("git")
CLOSING = re.compile(r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? +#(\d+)", re.IGNORECASE)


class Repo:
    kind = "Repository"
    default_branch = "main"
    private = False
    merge_methods = METHODS
    remote = None  # a bare git repository; if set, pull requests come from its branches

    def __init__(self, github, name):
        self.github, self.name, self.id = github, name, github.register(self)
        self.issues, self.pulls = {}, []  # `issues` has the pull requests too, by number
        self.labels, self.roles, self.files = {}, {}, {}
        self.unlisted = set()  # members whom the list of collaborators leaves out
        self.commits, self.secrets, self.tags = 1, [], []
        self.branches, self.by_sha = {}, {}  # with no `remote`, a branch is only a made-up id
        self._merges = {}
        self.protected = {}  # each branch's rules
        self.listings = {}  # sorted lists, kept until anything changes

    @property
    def url(self):
        return f"https://github.example/{self.name}"

    def grant(self, account, role):
        self.roles[account] = role

    def role(self, account):
        return self.roles.get(account, "none" if self.private else "read")

    def allows(self, account, role):
        return ROLES.index(self.role(account)) >= ROLES.index(role)

    def association(self, account):
        return "COLLABORATOR" if account in self.roles and account.kind == "User" else "NONE"

    def rename(self, name):
        """The old name goes on redirecting."""
        self.name = name
        self.github.repos[name.lower()] = self

    def put_file(self, path, text):
        """Commits to the default branch. None deletes the file, and bytes make it binary."""
        self.files = {p: t for p, t in (self.files | {path: text}).items() if t is not None}
        self.commits += 1

    def protect(self, branch="main", **rules):
        self.protected[branch] = Rules(**rules)

    def rules(self, branch):
        return self.protected.get(branch, Rules())

    def create_label(self, name):
        return self.labels.setdefault(name.lower(), name)

    def open_issue(self, by, title="Add a health check", body="", labels=()):
        issue = Issue(self, by, title, body)
        issue.label(by, *labels)
        return issue

    def open_pull(self, by, title="Add the route", body="", head="work", base="main", files=()):
        """A file is its path or, if renamed, (old path, new path)."""
        return Pull(self, by, title, body, head, base, files)

    def head_of(self, branch, *parents):
        """`parents` are for a branch that does not exist yet."""
        if sha := self.remote and self._head_in_remote(branch):
            if sha not in self.by_sha:
                for line in self._git(
                    "rev-list", "--topo-order", "--reverse", "--parents", sha
                ).split("\n"):
                    own, *earlier = line.split()
                    self._commit(own, map(self.by_sha.get, earlier))
            return self.by_sha[sha]
        if branch not in self.branches:
            self.branches[branch] = f"{self.github.next_id():040x}"
        return self._commit(self.branches[branch], parents)

    def _head_in_remote(self, branch):
        """Asking git takes a process, and most refs are files."""
        with suppress(FileNotFoundError):
            return (self.remote / "refs/heads" / branch).read_text().strip()
        return self._git("rev-parse", "--verify", "-q", f"refs/heads/{branch}")

    def _commit(self, sha, parents):
        if sha not in self.by_sha:
            commit = Commit(
                sha, self.github, created_at=self.github.clock.now(), parents=(*parents,)
            )
            self.by_sha[sha], commit.id = commit, self.github.register(commit)
        return self.by_sha[sha]

    def push(self, branch, merged=None):
        """A new commit on a branch of a repository that has no `remote`."""
        parents = filter(None, (self.by_sha.get(self.branches.pop(branch, None)), merged))
        self.head_of(branch, *parents)
        self.commits += branch == self.default_branch
        self.catch_up()

    def catch_up(self):
        """Open pull requests follow their branches."""
        for pull in self.pulls:
            if pull.state == "open" and (commit := self.head_of(pull.head)) is not pull.commit:
                pull.commit = commit
                pull.dequeue(pull.author)
                pull.touch()

    def merge(self, pull, method):
        """The base's new commit."""
        if self.remote:
            base, head = f"refs/heads/{pull.base}", pull.commit.sha
            tree = self.merged_tree(pull)
            parents = ("-p", base, *(("-p", head) if method == "merge" else ()))
            self._git(
                "update-ref", base, self._git("commit-tree", tree, *parents, "-m", pull.title)
            )
        self.push(pull.base)
        return self.head_of(pull.base).sha

    def merged_tree(self, pull):
        """Nothing, if there is a conflict."""
        sides = self.head_of(pull.base).sha, pull.commit.sha
        if sides not in self._merges:
            self._merges[sides] = self._git("merge-tree", "--write-tree", *sides)
        return self._merges[sides]

    def _git(self, *arguments):
        """What it prints, or "" if it fails."""
        identity = ("-c", "user.name=GitHub", "-c", "user.email=noreply@github.example")
        command = [GIT, "-C", self.remote, *identity, *arguments]
        done = subprocess.run(command, capture_output=True, text=True, env={}, check=False)
        return "" if done.returncode else done.stdout.strip()

    def closed_by_text(self, text):
        named = (self.issues.get(int(number)) for number in CLOSING.findall(text or ""))
        return [issue for issue in named if issue and issue.kind == "Issue"]

    def listing(self, key, make):
        if key not in self.listings:
            self.listings[key] = make()
        return self.listings[key]

    def sorted_issues(self, by, descending):
        def make():
            present = (issue for issue in self.issues.values() if not issue.gone)
            return sorted(present, key=lambda i: (getattr(i, by), i.id), reverse=descending)

        return self.listing(("issues", by, descending), make)

    def sorted_comments(self, by, descending):
        def make():
            every = (c for issue in self.issues.values() if not issue.gone for c in issue.comments)
            return sorted(every, key=lambda c: (getattr(c, by), c.id), reverse=descending)

        return self.listing(("comments", by, descending), make)

    def changed_files(self, base, head):
        """What a branch that was pushed to `remote` changes."""
        span = f"refs/heads/{base}...refs/heads/{head}"
        command = ["git", "-C", self.remote, "diff", "--name-status", "-M", "-z", span, "--"]
        done = subprocess.run(command, capture_output=True, errors="replace", check=False)
        fields = iter(done.stdout.split("\0")[:-1])
        return [(next(fields), next(fields)) if how[0] == "R" else next(fields) for how in fields]
