"""Proves on the real repository what the board rests on, with one issue of its own."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from threading import Barrier

from hidratador.core.command import Command
from hidratador.core.errors import AdapterError, Conflict, OnHold, Refusal
from hidratador.core.records import OURS, key_holders
from hidratador.core.rules import Verb
from hidratador.core.writes import Write
from hidratador.engine.confirm import READ_BACK_SECONDS, converge
from hidratador.engine.engine import Engine
from hidratador.engine.submit import submit
from hidratador.engine.sync import read, sync
from hidratador.operations import sessions
from hidratador.operations.briefs import add_task
from hidratador.operations.publish import publish

_OBJECTIVE = "`hidratador doctor --trial` opened this issue, and closes it. There is nothing to do."
_SAMPLES = 3
_LONGER = "Raise HIDRATADOR_SETTLE on every machine and workflow, and run the trial again."


class Trial:
    """Each step gives what it found, or raises what went wrong."""

    def __init__(self, engine: Engine, open_engine: Callable[[], Engine]) -> None:
        self._engine, self._open_engine, self.issue = engine, open_engine, ""

    def open(self) -> str:
        task = add_task(self._engine, None, "A trial of Hidratador", {"objective": _OBJECTIVE})
        self.issue = task.id
        return f"opened {task.url}"

    def publish(self) -> str:
        engine = self._engine
        results = [publish(engine, self.issue, "trial", "Posted once.").result for _ in range(2)]
        copies = key_holders(engine.task(self.issue)[0], "trial", engine.trust)
        if results != ["created", "unchanged"] or len(copies) != 1:
            raise AdapterError(f"publishing twice left {len(copies)} comments", _LONGER)
        return "publishing twice left one comment"

    def race(self) -> str:
        with self._engine.reading():
            sync(self._engine)  # so that neither racer has the whole board to read
        together = Barrier(2)

        def claim(owner: str) -> bool:
            together.wait()
            with closing((engine := self._open_engine()).mirror.ledger):
                try:
                    return bool(submit(engine, self.issue, sessions.claim(owner)).active)
                except OnHold:
                    raise
                except Conflict:
                    return False

        with ThreadPoolExecutor() as pool:
            winners = sum(pool.map(claim, ["trial-1", "trial-2"]))
        if winners != 1:
            raise AdapterError(f"of two claims at once, {winners} won", _LONGER)
        return "of two claims at once, one won"

    def lag(self) -> str:
        settle, lag = self._engine.tracker.settle_time, max(self._lag() for _ in range(_SAMPLES))
        found = f"a new comment showed within {lag:.1f} s" if lag else "new comments showed at once"
        if lag > settle:
            hint = f"Set HIDRATADOR_SETTLE={min(int(lag) + 2, 25)} on every machine and workflow."
            raise AdapterError(f"{found}, but claims wait only {settle:g} s", hint)
        return f"{found}, and claims wait {settle:g} s"

    def close(self) -> str:
        engine = self._engine

        def missing() -> list[Write]:
            closed = engine.task(self.issue)[0].closed
            return [] if closed else [Write("close", self.issue, reason="not_planned")]

        with suppress(Refusal):  # it must be closed even if no record can be written
            submit(engine, self.issue, Command(Verb.CANCEL, text="The trial is over."))
        with engine.writing():
            converge(engine, [self.issue], missing)
        return f"closed #{self.issue}"

    def _lag(self) -> float:
        """From a comment's being accepted to the start of the first read that shows it."""
        engine = self._engine
        sent = engine.send(Write("comment", self.issue, f"{OURS}-trial -->\nTiming this comment."))
        posted, waited = time.monotonic(), 0.0
        while sent.id and waited < READ_BACK_SECONDS:
            read(engine, [self.issue])
            if any(str(comment.id) == sent.id for comment in engine.task(self.issue)[0].comments):
                return waited
            engine.tracker.wait(max(0.1, waited / 8))
            waited = time.monotonic() - posted
        raise AdapterError("a new comment did not show", "Run it again later.")
