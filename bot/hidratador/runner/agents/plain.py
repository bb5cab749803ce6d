"""Any command. It reports in the file that `$HIDRATADOR_RESULT` names."""

import os

from hidratador.core.spend import Spend, as_micro_dollars
from hidratador.runner.agents.base import Agent, LaunchSpec, judge_silence, read_regular
from hidratador.runner.agents.report import count, judge_result_file, mentions_report, parse
from hidratador.runner.confine.process import Exit, Program
from hidratador.runner.endings import Ending

TAIL = 8192  # bytes of output in which a misplaced result is looked for
TRANSIENT_EXITS = {os.EX_TEMPFAIL: Ending.RATE_LIMITED, os.EX_UNAVAILABLE: Ending.UNAVAILABLE}


class Plain(Agent):
    name = "command"

    def __init__(self, spec: LaunchSpec) -> None:
        super().__init__(spec)
        self.result_file = spec.scratch / "result.json"
        self._tokens: int | None = None
        self._cost: int | None = None
        self._tail = b""
        self._printed = False

    @property
    def spend(self) -> Spend:
        return Spend(self._tokens, self._cost, self._tokens if self._cost is None else None)

    def command(self) -> Program:
        access = self.spec.access
        ours = {
            "HIDRATADOR_RESULT": str(self.result_file),
            "HIDRATADOR_ENDPOINT": access and access.url,
            "HIDRATADOR_MODEL": self.spec.route.model,
            "HIDRATADOR_API_KEY": access and access.key,
        }
        return Program(
            self.spec.arguments, {**self.spec.env, **{k: v for k, v in ours.items() if v}}
        )

    def feed(self, chunk: bytes) -> bytes:
        self._printed = self._printed or not chunk.isspace()
        self._tail = (self._tail + chunk[-TAIL:])[-TAIL:]
        self.activity = self._tail[-300:].decode(errors="replace")
        return chunk

    def poll(self) -> None:
        written = parse(read_regular(self.result_file) or b"")
        if (tokens := count(written.get("tokens"))) is not None:
            self._tokens = max(tokens, self._tokens or 0)
        if (cost := as_micro_dollars(written.get("cost"))) is not None:
            self._cost = max(cost, self._cost or 0)

    def judge(self, end: Exit) -> Ending:
        self.poll()
        written = read_regular(self.result_file)
        misplaced = mentions_report(self._tail.decode(errors="replace"))
        self.result_place = "file" if written else "stdout" if misplaced else "absent"
        ending = Ending.INVALID_RESULT
        if written:
            ending, self.report = judge_result_file(written, self.spec.schema)
        if ending == Ending.INVALID_RESULT and end.code in TRANSIENT_EXITS:
            return TRANSIENT_EXITS[end.code]
        return ending if written else judge_silence(end, self._printed, misplaced)
