"""A task in review, and what happens to its pull request. Every look is by a new machine."""

QUIET = 61
NIT = ("health.py", "Give this a limit", 137)
MERGE = 'merge = "squash"\n'


class InReview:
    def __init__(self, world, worker=None, branch=None, files=("health.py",), **sections):
        self.world, self.issue = world, world.ready(**sections)
        self.id, worker = str(self.issue), world.machine(worker)
        head = branch or f"hidratador/{self.issue}"
        self.pull = world.repo.open_pull(
            world.bot, body=f"Closes #{self.id}", head=head, files=files
        )
        worker.finish(self.issue, "--pr", self.pull)
        world.later()

    def ci(self, state, name="tests", **details):
        job = self.pull.check(state, name, **details)
        self.world.later()
        return job

    def review(self, state="COMMENTED", body="", *comments, by=None, wait=QUIET):
        review = self.pull.review(by or self.world.admin, body, state, comments)
        self.world.later(wait)
        return review

    def approved(self, by=None):
        self.ci("success")
        self.review("APPROVED", by=by)
        return self

    def say(self, text, by=None, on=None):
        (on or self.issue).comment(by or self.world.admin, text)
        self.world.later()

    def push(self):
        self.world.repo.push(self.pull.head)
        self.world.later()

    def task(self):
        return self.world.machine().task(self.issue)

    def due(self):
        task = self.task()
        return task["revision"] if task["status"] == "REVIEW" else task["status"]

    def poll(self, machine=None):
        result = (machine or self.world.machine()).apply("poll")
        self.world.later()
        return result

    def revise(self, change=True, meanwhile=lambda: None):
        """A worker's whole revision. Gives its packet."""
        session = self.world.machine().start(self.issue)
        self.world.later()
        meanwhile()
        packet = self.world.machine()("pack", self.issue)
        if change:
            self.push()
        self.world.machine().apply("finish", session, "--evidence", "Mended")
        self.world.later()
        return packet
