"""Any command. It reports in the file that `$HIDRATADOR_RESULT` names."""

import os

from hidratador.core.spend import Spend
from hidratador.runner.agents.base import Agent, Setup, judge_silence, read_regular
from hidratador.runner.process import Exit, Program
from hidratador.runner.report import count, judge_report, mentions_report, parse
from hidratador.runner.verdicts import Ending

TAIL = 8192  # bytes of output in which a misplaced result is looked for
PASSING_EXITS = {os.EX_TEMPFAIL: Ending.RATE_LIMITED, os.EX_UNAVAILABLE: Ending.UNAVAILABLE}


class Plain(Agent):
    name = "command"

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._file = setup.scratch / "result.json"
        self._tokens: int | None = None
        self._tail = b""
        self._printed = False

    @property
    def spend(self) -> Spend:
        return Spend(self._tokens)

    def command(self) -> Program:
        route = self.setup.route
        ours = {
            "HIDRATADOR_RESULT": str(self._file),
            "HIDRATADOR_ENDPOINT": route.endpoint,
            "HIDRATADOR_MODEL": route.model,
            "HIDRATADOR_API_KEY": self.setup.key,
        }
        return Program(
            self.setup.arguments, {**self.setup.env, **{k: v for k, v in ours.items() if v}}
        )

    def feed(self, chunk: bytes) -> bytes:
        self._printed = self._printed or not chunk.isspace()
        self._tail = (self._tail + chunk[-TAIL:])[-TAIL:]
        self.activity = self._tail[-300:].decode(errors="replace")
        return chunk

    def poll(self) -> None:
        tokens = count(parse(read_regular(self._file) or b"").get("tokens"))
        if tokens is not None:
            self._tokens = max(tokens, self._tokens or 0)

    def judge(self, end: Exit) -> Ending:
        self.poll()
        written = read_regular(self._file)
        misplaced = mentions_report(self._tail.decode(errors="replace"))
        self.result_place = "file" if written else "stdout" if misplaced else "absent"
        ending, self.report = judge_report(parse(written or b""))
        if ending == Ending.INVALID_RESULT and end.code in PASSING_EXITS:
            return PASSING_EXITS[end.code]
        return ending if written else judge_silence(end, self._printed, misplaced)
