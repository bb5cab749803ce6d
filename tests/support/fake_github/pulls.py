"""Pull requests, with their reviews and their CI."""

from dataclasses import dataclass, field
from functools import cached_property

from .model import Comment, Issue
from .rules import BEHIND


class ReviewComment(Comment):
    kind = "PullRequestReviewComment"
    review = thread = None


class Review(Comment):
    kind = "PullRequestReview"
    state, commit, threads = "COMMENTED", None, ()

    def dismiss(self, by):
        self.issue._event("ReviewDismissed", by, (self, self.state))
        self.state = "DISMISSED"


class ReviewThread:
    kind = "PullRequestReviewThread"
    resolved = False

    def __init__(self, pull, path, line):
        self.pull, self.path, self.line, self.comments = pull, path, line, []
        self.id = pull.github.register(self)
        pull.threads.append(self)

    def reply(self, by, text):
        """As on GitHub, it comes inside a review of its own."""
        return self.add(self.pull.review(by), text)

    def add(self, review, text):
        self.comments.append(comment := ReviewComment(self.pull, review.author, text))
        comment.review, comment.thread = review, self
        return comment


@dataclass(eq=False)
class Job:
    """A check run. With no `run`, it is another app's."""

    id: int
    name: str
    state: str  # "pending", or a conclusion
    run: object = None
    log: str = ""
    at: int = 0  # when its state last changed
    annotations: tuple = ()  # each a path, a line and a text
    kind = "CheckRun"


@dataclass(eq=False)
class WorkflowRun:
    id: int
    workflow: str
    commit: object
    attempt: int = 1
    own_state: str = ""  # if it has no jobs to tell it
    at: int = 0

    @property
    def jobs(self):
        return [job for job in self.commit.jobs if job.run is self]

    @property
    def state(self):
        states = {job.state for job in self.jobs}
        worst = ("pending", "failure", "timed_out", "cancelled", "action_required")
        return self.own_state or next((state for state in worst if state in states), "success")

    def rerun_failed_jobs(self):
        self.attempt += 1
        for job in (job for job in self.jobs if job.state != "success"):
            self.commit.check(job.name, "pending", self.workflow)


@dataclass(eq=False)
class Commit:
    sha: str
    github: object
    id: int = 0
    created_at: int = 0
    jobs: list = field(default_factory=list)
    runs: list = field(default_factory=list)
    statuses: dict = field(default_factory=dict)  # context: state
    parents: tuple = ()
    kind = "Commit"

    @cached_property
    def ancestors(self):
        """Itself too, the oldest first."""
        return [*dict.fromkeys(each for parent in self.parents for each in parent.ancestors), self]

    def since(self, other):
        known = set(other.ancestors)
        return [commit for commit in self.ancestors if commit not in known]

    def new_run(self, workflow="CI", state=""):
        self.runs.append(run := WorkflowRun(0, workflow, self, own_state=state))
        run.id, run.at = self.github.register(run), self.github.clock.now()
        return run

    def check(self, name, state, workflow="CI", log=""):
        """A job that has ended is replaced by a new one."""
        runs = [run for run in self.runs if run.workflow == workflow]
        run = workflow and (runs[-1] if runs else self.new_run(workflow))
        job = next((j for j in self.jobs if (j.name, j.run) == (name, run)), None)
        if job is None or job.state != "pending":
            self.jobs = [*(other for other in self.jobs if other is not job), Job(0, name, "", run)]
            job = self.jobs[-1]
            job.id = self.github.register(job)
        job.state, job.log, job.at = state, log, self.github.clock.now()
        return job


class Pull(Issue):
    kind = "PullRequest"
    merged = draft = forked = queued = False
    additions, deletions = 12, 3
    conflicts = False  # None while GitHub works it out; with a `remote`, git decides

    def __init__(self, repo, author, title, body, head, base, files):
        super().__init__(repo, author, title, body)
        self.head, self.base, self.files = head, base, list(files)
        self.reviews, self.threads, self.requested = [], [], []
        self.commit, self.merge_commit = repo.head_of(head, repo.head_of(base)), None
        repo.pulls.append(self)

    @property
    def closes(self):
        return self.repo.closed_by_text(self.body) if self.base == self.repo.default_branch else []

    @property
    def mergeable(self):
        if self.conflicts is None:
            return None
        return not self.conflicts and (not self.repo.remote or bool(self.repo.merged_tree(self)))

    @property
    def rules(self):
        return self.repo.rules(self.base)

    @property
    def commits(self):
        return self.commit.since(self.repo.head_of(self.base))

    @property
    def behind(self):
        return self.repo.head_of(self.base) not in self.commit.ancestors

    @property
    def changes(self):
        if self.files or not self.repo.remote:
            return self.files
        return self.repo.changed_files(self.base, self.head)

    @property
    def merge_state(self):
        """The same for everyone, though an admin may merge past the rules."""
        if self.state != "open" or not (mergeable := self.mergeable):
            return "dirty" if self.state == "open" and mergeable is False else "unknown"
        if self.draft:
            return "draft"
        if unmet := self.rules.unmet(self):
            return "behind" if BEHIND in unmet else "blocked"
        states = {*(job.state for job in self.commit.jobs), *self.commit.statuses.values()}
        return "unstable" if states - {"success", "skipped", "neutral"} else "clean"

    def update_branch(self):
        """The button of that name, in a repository that has no `remote`."""
        self.repo.push(self.head, merged=self.repo.head_of(self.base))

    def enqueue(self, by):
        self.queued = True
        self._event("AddedToMergeQueue", by)

    def dequeue(self, by, reason="manual"):
        if self.queued:
            self.queued = False
            self._event("RemovedFromMergeQueue", by, reason)

    def eject(self):
        queue = self.github.accounts.get("github-merge-queue[bot]")
        self.dequeue(queue or self.github.app("github-merge-queue"), "failed_checks")

    def review(self, by, body="", state="COMMENTED", comments=()):
        """`comments` are (path, text), or (path, text, line)."""
        self.repo.catch_up()
        review = Review(self, by, body)
        review.state, review.commit, review.threads = state, self.commit, []
        for path, text, *line in comments:
            review.threads.append(ReviewThread(self, path, *line or [1]))
            review.threads[-1].add(review, text)
        self.reviews.append(review)
        self.requested = [who for who in self.requested if who is not by]
        self.touch()
        return review

    def check(self, state, name="tests", **details):
        """It moves no time of change."""
        self.repo.catch_up()
        return self.commit.check(name, state, **details)

    def retarget(self, base):
        self._event("BaseRefChanged", self.author, self.base)
        self.base = base

    def request_review(self, by, who):
        if who not in self.requested:
            self.requested.append(who)
            self._event("ReviewRequested", by, who)

    def mark_ready(self, by):
        self.draft = False
        self._event("ReadyForReview", by)

    def merge(self, by, method="squash"):
        self.repo.catch_up()
        self.dequeue(by, "merged")
        self.merged, self.merge_commit = True, self.repo.merge(self, method)
        self.close(by)
        for issue in self.closes:
            issue.close(by, closer=self)
