"""The whole story of one task, told by the real engine on a throwaway local board."""

import os
import re
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

from hidratador.api.backend import LOCAL_BOARD
from hidratador.core.codec import JSON
from hidratador.core.command import Command
from hidratador.core.errors import AdapterError, Conflict
from hidratador.core.rules import Verb
from hidratador.core.spend import Spend
from hidratador.core.trust import Role
from hidratador.core.writes import Write, applied
from hidratador.engine.engine import Engine
from hidratador.engine.poll import poll
from hidratador.engine.submit import submit
from hidratador.ledger import folding, people
from hidratador.ledger.database import Ledger
from hidratador.ledger.mirror import Mirror
from hidratador.operations import briefs, sessions
from hidratador.runner.context import open_context
from hidratador.runner.options import Options
from hidratador.runner.pool import Pool
from hidratador.runner.workspace.checkout import Checkout
from hidratador.runner.workspace.folders import Folders, await_removals
from hidratador.runner.workspace.git import git
from hidratador.trackers.local import LocalTracker

TASK, PERSON = "1", "maintainer"
BRIEF = {
    "objective": "Add GET /healthz, so that the load balancer can tell a live server.",
    "acceptance": "It answers 200 with no login.",
    "scope": "src/api",
    "budget": "200k",
}
TEST = """for route in src/api/*; do
  [ ! -e "$route" ] || grep -q 200 "$route" || { echo "expected 200, got $(cat "$route")"; exit 1; }
done
"""
AGENT = """mkdir -p src/api
grep -q "got 503" && status=200 || status=503
echo $status >src/api/healthz
echo '{"outcome": "done", "summary": "Added GET /healthz.", "evidence": "All tests pass.",
       "tokens": 9000}' >"$HIDRATADOR_RESULT"
"""


def demo() -> list[JSON]:
    with tempfile.TemporaryDirectory() as folder:
        return list(_Story(os.path.join(folder, "ledger.sqlite")).steps())


class _Story:
    def __init__(self, ledger: str) -> None:
        self._ledger, self._skipped = ledger, 0

    def steps(self) -> Iterator[JSON]:
        with self._machine() as bot, self._machine(applies=False) as trial:
            briefs.add_task(bot, TASK, "Add a health check", BRIEF)
            self._person(bot, Write("add_label", TASK, label=bot.mirror.policy.labels.ready))
            poll(trial)
            yield _step("A maintainer labels the issue ready. A dry run shows the handoff.", trial)
            poll(bot)
            yield _step("With --apply it is published.", bot, quote=False)
            poll(bot)
            yield _step("A second poll has nothing to write.", bot)

            with ThreadPoolExecutor() as pool:
                won, lost = sorted(pool.map(self._claim, ["worker-1", "worker-2"]), reverse=True)
            yield _step(f"Two workers race. {won[1]} wins; {lost[1]} is told: {lost[2]}.", bot)
            progress = Command(
                Verb.CHECKPOINT, text="Route added; test still to write", spend=Spend(41_200)
            )
            sessions.report(bot, progress._replace(session=won[2]))
            yield _step(f"{won[1]} reports progress in its claim, then goes silent.", bot)

            self._skipped += bot.mirror.policy.lease + 1
            poll(bot)
            yield _step("The lease runs out, and the next poll mentions a person.", bot)
            self._person(bot, Write("comment", TASK, "/task retry The machine was rebooted."))
            poll(bot)
            yield _step(
                "The maintainer comments /task retry. The handoff has the story so far.", bot
            )

            story, runner = self._run_an_agent()
            bot.writes = runner.writes
            yield _step(story, bot)
            self._person(bot, Write("comment", TASK, "/task accept"))
            poll(bot)
            yield _step("The maintainer comments /task accept.", bot)

    def _run_an_agent(self) -> tuple[str, Engine]:
        """Unconfined, since the agent is our own few lines, and not every machine can confine."""
        top = Path(self._ledger).parent
        env = {"PATH": os.environ.get("PATH", os.defpath), "GIT_CONFIG_NOSYSTEM": "1"}
        env |= {"HOME": str(top), "XDG_CONFIG_HOME": str(top)}
        git(top, env, "init", "--initial-branch=main", "api")
        author = ("-c", "user.name=maintainer", "-c", "user.email=maintainer@example.com")
        (top / "api/test.sh").write_text(TEST)
        git(top / "api", env, "add", "test.sh")
        git(top / "api", env, *author, "commit", "-m", "Add a test")
        checkout, folders = Checkout(top / "api", env), Folders(self._ledger, LOCAL_BOARD)
        folders.create()
        options = Options(
            TASK,
            command=("sh", "-c", AGENT),
            verify=("sh test.sh",),
            logs=1,
            owner="agent",
            unconfined=True,
        )
        pool = Pool(open_context(options, env, checkout, folders), self._engine)
        pool.run()
        await_removals()
        if pool.halt:
            raise pool.halt
        (run,) = pool.results
        if not run.succeeded:
            raise AdapterError(f"the demo's agent failed: {run.reason}", "It needs git and sh.")
        failure = re.findall(r"(?m)^expected.*", folders.log(TASK, 2).read_text())[0]
        story = (
            f'An agent takes it and says "all tests pass", but verification says: {failure}. '
            "That goes back to the agent, and its second try passes."
        )
        return story, pool.engines[0]

    @contextmanager
    def _machine(self, applies: bool = True) -> Iterator[Engine]:
        with closing((engine := self._engine(applies)).mirror.ledger):
            yield engine

    def _engine(self, applies: bool = True) -> Engine:
        story, mirror = self, Mirror(Ledger(self._ledger, any_thread=True), LOCAL_BOARD)

        class Hurried(LocalTracker):
            def now(self) -> int:
                return super().now() + story._skipped

        return Engine(mirror, Hurried(mirror, applies))

    def _claim(self, owner: str) -> tuple[bool, str, str]:
        """Whether the worker won, its name, and its session or its refusal."""
        with self._machine() as engine:
            try:
                return True, owner, submit(engine, TASK, sessions.claim(owner)).sessions[-1].id
            except Conflict as refusal:
                return False, owner, refusal.message

    def _person(self, engine: Engine, write: Write) -> None:
        """What someone does in GitHub's own interface."""
        engine.tick()
        mirror = engine.mirror
        people.remember(mirror, {PERSON: Role.WRITE}, certain=True)
        thread = applied(engine.task(TASK)[0], write, PERSON, mirror.now, mirror.next_serial())
        folding.store(mirror, [thread], time.time_ns())
        engine.writes.clear()


def _step(story: str, engine: Engine, quote: bool = True) -> JSON:
    writes = [
        {"op": write.op, "issue": TASK, "label": write.label, "body": write.body if quote else None}
        for write, _ in engine.writes
    ]
    engine.writes.clear()
    task = engine.mirror.expected(TASK)
    return {
        "story": story,
        "status": task and task.status,
        "applied": engine.tracker.applies,
        "writes": writes,
    }
