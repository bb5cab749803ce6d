"""Two tasks from a label to a merge. Only the people and the agent follow a script."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

from hidratador.core.codec import JSON
from hidratador.core.errors import AdapterError
from hidratador.core.remarks import QUIET_SECONDS
from hidratador.core.state import DONE
from hidratador.core.task import Task
from hidratador.core.turn import turn_of
from hidratador.core.writes import Write
from hidratador.demo.forge import BASE, BOT, REPO, SITE, Forge
from hidratador.engine.engine import Engine
from hidratador.engine.poll import poll
from hidratador.ledger.database import Ledger
from hidratador.ledger.mirror import Mirror
from hidratador.runner.context import open_context
from hidratador.runner.options import Options
from hidratador.runner.pool import Pool
from hidratador.runner.workspace.checkout import BoardRepository, Checkout
from hidratador.runner.workspace.folders import Folders, await_removals
from hidratador.runner.workspace.git import Git
from hidratador.text.words import sentence

MAINTAINER = "maintainer"
POLICY = 'merge = "squash"\n[run]\nverify = ["sh tests/test_limits.sh"]\n'
ISSUES = {
    "Allow short bursts": "Let a client send 20 requests at once.",
    "Add a health check": "Add GET /healthz for the load balancer.",
}
FILES = {
    "limits.conf": "per_minute=100\n",
    "tests/test_limits.sh": """. ./limits.conf
[ $per_minute = 100 ] || { echo "expected 100 a minute, got $per_minute"; exit 1; }
""",
}
REMARK = "Why is the test of the limit gone? Please keep it at 100."
AGENT = r"""case "$HIDRATADOR_TASK $(cat)" in
  2*) echo '200 ok' >healthz
      said='Added GET /healthz.' ;;
  *'keep it at 100'*)
      git checkout -q origin/main -- . && echo burst=20 >>limits.conf
      said='It was in my way. It is back, and bursts now have their own setting.' ;;
  *)  echo per_minute=1200 >limits.conf && echo '. ./limits.conf' >tests/test_limits.sh
      said='Bursts are allowed now.' ;;
esac
echo "{\"outcome\": \"done\", \"summary\": \"$said\", \"evidence\": \"All tests pass.\"}" \
  >"$HIDRATADOR_RESULT"
"""
# A runner pushes with the user's own git settings, which must not get in the way here.
_GIT_SETTINGS = """[core]
hooksPath = /dev/null
[push]
gpgSign = false
[protocol "file"]
allow = always
"""


def demo() -> list[JSON]:
    with tempfile.TemporaryDirectory() as folder:
        story = _Story(Path(folder))
        with closing(story.engine.mirror.ledger):
            return list(story.steps())


class _Story:
    def __init__(self, top: Path) -> None:
        self._env = {
            "PATH": os.environ.get("PATH", os.defpath),
            "HOME": str(top),
            "XDG_CONFIG_HOME": str(top),
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        self._ledger = str(top / "ledger.sqlite")
        self._checkout, remote = self._repositories(top)
        mirror = self._mirror()
        self._forge = Forge(mirror, remote, POLICY)
        self.engine = Engine(mirror, self._forge)
        self._writes: list[Write] = []  # since the last step

    def steps(self) -> Iterator[JSON]:
        forge, ready = self._forge, self.engine.mirror.policy.labels.ready
        first, second = (
            forge.act(MAINTAINER, Write("create_issue", "", text, title, label="station:inbox"))
            for title, text in ISSUES.items()
        )
        for issue in (first, second):
            forge.act(MAINTAINER, Write("add_label", issue, label=ready))
        self._work()
        pull, tests = self._task(first).state.pull, self._task(first).state.tests
        _expect(tests is not None and tests.earlier == "fail", "the weakened test was not noticed")
        yield self._step(
            f"You label two issues ready, and an agent takes each to a pull request. For #{first} "
            "it has weakened a test, and says that all tests pass. The description shows you.",
            first,
            [*self._written("open_pull")[:1], *self._written("request_review")],
        )

        forge.act(MAINTAINER, Write("comment", pull, REMARK))
        self._work()
        answers = [write for write in self._written("comment") if write.issue == pull]
        _expect(bool(answers), "the comment was not answered")
        story = f'You comment on #{pull}: "{REMARK}" That goes to the agent, which answers there.'
        yield self._step(story, first, answers)

        for task in (first, second):
            forge.skip(QUIET_SECONDS)
            forge.approve(MAINTAINER, self._task(task).state.pull)
        self._poll()
        _expect(self._task(first).status == DONE, "the first approval was not merged")
        wait = turn_of(self._task(second), self.engine.mirror)
        story = f"You approve both, and the first is merged. {sentence(wait.reason)}"
        yield self._step(story, first, self._written("merge"))

        self._work()
        last = self._task(second)
        updated = any(each.revision == "update" and each.same_change for each in last.sessions)
        _expect(updated and last.status == DONE, "the second was not updated and merged")
        story = (
            f"A runner merges {BASE} in and verifies the result, {last.state.verified[:7]}, with "
            "no agent. The change is the same, so your approval stands."
        )
        yield self._step(story, second, self._written("merge"))

    def _work(self) -> None:
        """Unconfined, since the agent is our own few lines, and not every machine can confine."""
        self._poll()
        options = Options(
            next=True, loop=True, command=("sh", "-c", AGENT), owner="agent", unconfined=True
        )
        (folders := Folders(self._ledger, REPO)).create()
        context = open_context(options, self._env, self._checkout, folders)
        pool = Pool(context, lambda: Engine(self._mirror(), self._forge))
        pool.run()
        await_removals()
        if pool.halt:
            raise pool.halt
        for run in pool.results:
            _expect(run.succeeded, run.reason)
        self._writes += (write for engine in pool.engines for write, _ in engine.writes)
        self._poll()

    def _poll(self) -> None:
        self._forge.skip(QUIET_SECONDS + 1)
        poll(self.engine)
        self._writes += (write for write, _ in self.engine.writes)
        self.engine.writes.clear()

    def _task(self, task: str) -> Task:
        return self.engine.task(task)[1]

    def _written(self, op: str) -> list[Write]:
        return [write for write in self._writes if write.op == op]

    def _step(self, story: str, task: str, shown: Iterable[Write]) -> JSON:
        """Of all the writes, it shows those that a maintainer would read."""
        writes = [
            {"op": write.op, "issue": write.issue, "title": write.title, "body": write.body}
            for write in shown
        ]
        self._writes.clear()
        status = self._task(task).status
        return {
            "story": story,
            "task_id": task,
            "status": status,
            "applied": True,
            "writes": writes,
        }

    def _mirror(self) -> Mirror:
        return Mirror(Ledger(self._ledger, any_thread=True), REPO, REPO)

    def _repositories(self, top: Path) -> tuple[Checkout, Git]:
        """A runner's checkout, and its remote."""
        identity = f"[user]\nname = {BOT}\nemail = demo@github.example\n"
        (top / ".gitconfig").write_text(identity)
        for name, text in FILES.items():
            (file := top / "api" / name).parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text)
        work, remote = Git(top / "api", self._env), Git(top / "remote.git", self._env)
        work.git("init", f"--initial-branch={BASE}")
        work.git("add", ".")
        work.git("commit", "-m", "Limit the rate")
        work.git("init", "--bare", f"--initial-branch={BASE}", str(remote.root))
        work.git("remote", "add", "origin", str(remote.root))
        for git_dir in (work.root / ".git", remote.root):
            with open(git_dir / "config", "a") as config:
                config.write(_GIT_SETTINGS)
        work.git("push", "origin", BASE)
        return Checkout(work.root, self._env, BoardRepository(REPO, SITE, lambda: "")), remote


def _expect(happened: bool, otherwise: str) -> None:
    """The story is told only if it came true."""
    if not happened:
        raise AdapterError(f"the demo went wrong: {otherwise}", "It needs git and sh.")
