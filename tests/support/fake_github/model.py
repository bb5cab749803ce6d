"""What GitHub holds. These methods act as people do in its interface: unchecked and unlogged."""

from dataclasses import dataclass

ROLES = ("none", "read", "triage", "write", "maintain", "admin")


@dataclass(eq=False)
class Account:
    id: int
    login: str
    token: str
    kind: str = "User"
    rate_limit: int = 5000
    deleted: bool = False
    without: tuple = ()  # permissions that its token lacks: "checks", "actions:write", and so on
    app_key: object = None  # an App's public key


@dataclass(eq=False)
class Event:
    kind: str
    id: int
    actor: Account
    created_at: int
    detail: object = None  # a label's name, an assignee, or the reason for closing
    closer: object = None


class Post:
    """Text that someone wrote."""

    def __init__(self, repo, author, body):
        self.repo, self.github, self.author, self.body = repo, repo.github, author, body
        self.id = self.github.register(self)
        self.created_at = self.updated_at = self.github.clock.now()
        self.edits = ()  # (time, editor), oldest first

    def _rewrite(self, by, body):
        if body not in (None, self.body):
            self.body, self.edits = body, (*self.edits, (self.github.clock.now(), by))
            self.touch()

    def touch(self):
        self.updated_at = self.github.clock.now()
        self.repo.listings.clear()


class Comment(Post):
    kind = "IssueComment"
    minimized = False
    reactions = frozenset()  # (account, content)

    def __init__(self, issue, author, body):
        super().__init__(issue.repo, author, body)
        self.issue = issue
        lag = self.github.comment_lag
        self.shows_at = self.github.clock.exact() + (lag(self) if callable(lag) else lag)

    @property
    def url(self):
        return f"{self.issue.url}#issuecomment-{self.id}"

    def edit(self, by, body):
        self._rewrite(by, body)

    def touch(self):
        super().touch()
        self.issue.touch()

    def minimize(self):
        self.minimized = True

    def delete(self):
        """As on GitHub, the issue's time of change does not move."""
        self.issue.timeline.remove(self)
        del self.github.nodes[self.id]
        self.repo.listings.clear()


class Issue(Post):
    kind = "Issue"
    state, state_reason, closed_at, closed_by = "open", None, None, None
    locked = False
    gone = None  # "deleted", or the issue that it was transferred to

    def __init__(self, repo, author, title, body):
        super().__init__(repo, author, body)
        self.title, self.number = title, len(repo.issues) + 1
        self.labels, self.assignees, self.timeline, self.blockers = [], [], [], []
        self.parts = []  # sub-issues; like `blockers`, a change of them moves no time of change
        repo.issues[self.number] = self
        self.touch()

    def __str__(self):
        return str(self.number)

    @property
    def url(self):
        return f"{self.repo.url}/{'issues' if self.kind == 'Issue' else 'pull'}/{self.number}"

    @property
    def comments(self):
        """All of them, even those that listings do not show yet."""
        return [item for item in self.timeline if isinstance(item, Comment)]

    def shown(self, comments_only=False):
        now = self.github.clock.exact()
        items = self.comments if comments_only else self.timeline
        return [item for item in items if isinstance(item, Event) or item.shows_at <= now]

    def comment(self, by, body):
        self.timeline.append(comment := Comment(self, by, body))
        self.touch()
        return comment

    def edit(self, by, body=None, title=None):
        self._rewrite(by, body)
        if title not in (None, self.title):
            self.title = title
            self._event("RenamedTitle", by)

    def label(self, by, *names):
        for name in map(self.repo.create_label, names):
            if name not in self.labels:
                self.labels.append(name)
                self._event("Labeled", by, name)

    def unlabel(self, by, name):
        self.labels.remove(name := self.repo.labels[name.lower()])
        self._event("Unlabeled", by, name)

    def assign(self, by, who):
        self.assignees.append(who)
        self._event("Assigned", by, who)

    def unassign(self, by, who):
        self.assignees.remove(who)
        self._event("Unassigned", by, who)

    def close(self, by, reason="completed", closer=None):
        if self.state == "open":
            self.state, self.state_reason, self.closed_by = "closed", reason, by
            self.closed_at = self.github.clock.now()
            self._event("Closed", by, reason, closer)

    def reopen(self, by):
        self.state, self.state_reason = "open", "reopened"
        self.closed_at = self.closed_by = None
        self._event("Reopened", by)

    def block_on(self, other):
        """GitHub's own "blocked by", in any repository. It moves no time of change."""
        self.blockers.append(other)

    def delete(self):
        self._leave("deleted")

    def transfer(self, repo):
        """Its events go with it."""
        self._leave(moved := repo.open_issue(self.author, self.title, self.body))
        moved.created_at, moved.labels = self.created_at, [*map(repo.create_label, self.labels)]
        moved.timeline = [item for item in self.timeline if isinstance(item, Event)]
        moved._event("Transferred", self.author)
        return self.gone

    def _leave(self, gone):
        self.gone = gone
        del self.github.nodes[self.id]
        self.repo.listings.clear()

    def _event(self, kind, by, detail=None, closer=None):
        self.touch()
        event = Event(f"{kind}Event", self.github.next_id(), by, self.updated_at, detail, closer)
        self.timeline.append(event)
