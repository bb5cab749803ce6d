"""A board with one of everything that can need a person, and a person who does as it says."""

import shlex


class Morning:
    def __init__(self, world, on_github):
        self.world, self.on_github = world, on_github
        self.me = me = world.machine() if on_github else world.local()
        self.ids = {}
        me.finish(self.add("review"))
        self.fail("failed", "tool")
        self.fail("question", "question")
        self.fail("tokens", "tool", "--tokens", 1500, budget="1k")
        self.fail("dollars", "tool", "--cost", 2.5, budget="$2")
        self.fail("held", "tool")
        me.apply("hold", self.ids["held"])
        me.apply("release", me.start(self.add("spent", "--budget", "1k")), "--tokens", 1000)
        me.apply("decide", self.add("cancelled"), "cancel", "--reason", "Not needed")
        self.add(
            "orphan", "--depends-on", self.ids["cancelled"], "--depends-on", self.ids["review"]
        )
        self.add("lost", "--depends-on", "404")
        first = self.add("hen")
        second = self.add("egg", "--depends-on", first)
        me.apply("task-update", first, "--field", "depends_on", "--value", second)
        self.ids["inbox"] = me.apply("task-add", "inbox", "--objective", "inbox")["id"]
        me.apply("hold")
        world.later()

    def add(self, name, *options):
        task = self.ids[name] = self.me.apply("task-add", name, "--objective", name, *options)["id"]
        self.me.apply("triage", task)
        return task

    def fail(self, name, category, *spend, budget="100k"):
        session = self.me.start(self.add(name, "--budget", budget))
        self.me.apply("fail", session, "--category", category, "--summary", "Stuck", *spend)

    def type(self, task, text):
        """A command goes to a shell that knows nothing of this board."""
        if text.startswith("hidratador "):
            elsewhere = self.world.machine(self.world.admin)
            elsewhere.env["HIDRATADOR_REPO"] = "acme/other"
            elsewhere(*shlex.split(text)[1:])
        else:
            issue = self.world.repo.issues[int(task)]
            issue.comment(self.world.admin, text if text.startswith("/task ") else "Use Redis.")
            self.world.later()
            self.me.apply("poll")
            assert not any("Refused" in comment.body for comment in issue.comments)
        self.world.later()

    def assert_all_can_go_on(self):
        offered = {task["id"] for task in self.me("next", "--limit", 20)["tasks"]}
        waiting = {name for name, task in self.ids.items() if task not in offered}
        assert waiting - {"hen", "egg"} == {"review", "cancelled"} and not {"hen", "egg"} <= waiting
        assert self.me.status(self.ids["review"]) == "DONE"
