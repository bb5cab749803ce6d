"""A repository: who may do what, its files, its issues and its pull requests."""

import re
import shutil
import subprocess

from .model import ROLES, Issue
from .pulls import Commit, Pull
from .wire import ApiError

GIT = shutil.which("git")
CLOSING = re.compile(r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? +#(\d+)", re.IGNORECASE)


class Repo:
    kind = "Repository"
    default_branch = "main"
    private = False
    remote = None  # a bare git repository; if set, pull requests come from its branches

    def __init__(self, github, name):
        self.github, self.name, self.id = github, name, github.register(self)
        self.issues, self.pulls = {}, []  # `issues` has the pull requests too, by number
        self.labels, self.roles, self.files = {}, {}, {}
        self.unlisted = set()  # members whom the list of collaborators leaves out
        self.commits, self.secrets, self.tags = 1, [], []
        self.branches, self.by_sha = {}, {}  # with no `remote`, a branch is only a made-up id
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

    def create_label(self, name):
        return self.labels.setdefault(name.lower(), name)

    def open_issue(self, by, title="Add a health check", body="", labels=()):
        issue = Issue(self, by, title, body)
        issue.label(by, *labels)
        return issue

    def open_pull(self, by, title="Add the route", body="", head="work", base="main", files=()):
        """A file is its path or, if renamed, (old path, new path)."""
        return Pull(self, by, title, body, head, base, files)

    def head_of(self, branch):
        sha = self.remote and self._git("rev-parse", "--verify", "-q", f"refs/heads/{branch}")
        if not sha and branch not in self.branches:
            self.branches[branch] = f"{self.github.next_id():040x}"
        sha = sha or self.branches[branch]
        if sha not in self.by_sha:
            self.by_sha[sha] = commit = Commit(sha, self.github, created_at=self.github.clock.now())
            commit.id = self.github.register(commit)
        return self.by_sha[sha]

    def push(self, branch):
        """A new commit on a branch of a repository that has no `remote`."""
        self.branches.pop(branch, None)
        self.head_of(branch)
        self.commits += branch == self.default_branch
        self.catch_up()

    def catch_up(self):
        """Open pull requests follow their branches."""
        for pull in self.pulls:
            if pull.state == "open" and (commit := self.head_of(pull.head)) is not pull.commit:
                pull.commit = commit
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
        return self._git("merge-tree", "--write-tree", f"refs/heads/{pull.base}", pull.commit.sha)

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
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode or not done.stdout:
            raise ApiError(422, f"Validation Failed: no commits between {base} and {head}")
        fields = iter(done.stdout.split("\0")[:-1])
        return [(next(fields), next(fields)) if how[0] == "R" else next(fields) for how in fields]
