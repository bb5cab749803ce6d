"""The whole story of one task, told by the real engine on a throwaway local board."""

import os
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from hidratador.api.backend import LOCAL_BOARD
from hidratador.core.codec import JSON
from hidratador.core.command import Command
from hidratador.core.errors import Conflict
from hidratador.core.rules import Verb
from hidratador.core.spend import Spend
from hidratador.core.writes import Write, applied
from hidratador.engine.engine import Engine
from hidratador.engine.poll import poll
from hidratador.ledger import folding, people
from hidratador.ledger.database import Ledger
from hidratador.ledger.mirror import Mirror
from hidratador.operations import briefs, packets, sessions
from hidratador.trackers.local import LocalTracker

TASK, PERSON = "1", "maintainer"
BRIEF = {
    "objective": "Add GET /healthz, so that the load balancer can tell a live server.",
    "acceptance": "It answers 200 with no login.",
    "scope": "src/api",
    "budget": "200k",
}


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
            yield _step("The lease runs out, and the next poll calls a person.", bot)
            self._person(bot, Write("comment", TASK, "/task retry The machine was rebooted."))
            poll(bot)
            yield _step(
                "The maintainer comments /task retry. The handoff has the story so far.", bot
            )

            session, packet = self._claim(lost[1])[2], packets.packet(bot, TASK)
            done = Command(
                Verb.FINISH, session=session, evidence="12 tests pass", spend=Spend(18_000)
            )
            sessions.report(bot, done)
            yield _step(f"{lost[1]} starts from those {packet.bytes} bytes, and finishes.", bot)
            self._person(bot, Write("comment", TASK, "/task accept"))
            poll(bot)
            yield _step("The maintainer comments /task accept.", bot)

    @contextmanager
    def _machine(self, applies: bool = True) -> Iterator[Engine]:
        story, mirror = self, Mirror(Ledger(self._ledger), LOCAL_BOARD)

        class Hurried(LocalTracker):
            def now(self) -> int:
                return super().now() + story._skipped

        try:
            yield Engine(mirror, Hurried(mirror, applies))
        finally:
            mirror.ledger.close()

    def _claim(self, owner: str) -> tuple[bool, str, str]:
        """Whether the worker won, its name, and its session or its refusal."""
        with self._machine() as engine:
            try:
                return True, owner, sessions.start(engine, TASK, owner).sessions[-1].id
            except Conflict as refusal:
                return False, owner, refusal.message

    def _person(self, engine: Engine, write: Write) -> None:
        """What someone does in GitHub's own interface."""
        engine.tick()
        mirror = engine.mirror
        people.remember(mirror, {PERSON: True}, certain=True)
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
