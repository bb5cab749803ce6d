"""Codex, as `codex exec --json`."""

import json
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from hidratador.core.codec import JSON
from hidratador.runner.agents.base import (
    LaunchSpec,
    Lines,
    StreamingAgent,
    greatest,
    growth,
    is_quota_error,
    known_word,
)
from hidratador.runner.agents.prices import Usage, price
from hidratador.runner.agents.report import (
    count,
    judge_report,
    mentions_report,
    parse,
    table,
    text,
)
from hidratador.runner.confine.process import CHUNK, Exit, Program
from hidratador.runner.endings import Ending, ending_of_status

FINAL_EVENTS = ("turn.completed", "turn.failed")
EVENTS = (
    *("thread.started", "turn.started", "item.started", "item.updated", "item.completed", "error"),
    *FINAL_EVENTS,
)
# Its errors are sentences, and not all of them name an HTTP status.
ERROR_WORDS = {
    Ending.RATE_LIMITED: ("rate limit",),
    Ending.MISCONFIGURED: ("missing environment variable", "sign in again"),
    Ending.UNAVAILABLE: ("stream disconnected", "connection failed", "high demand", "at capacity"),
}
SETTINGS = r"model(_\w+)?|profiles?|service_tier|\w+_base_url|forced_\w+"
MAX_RECONNECTS = 5  # it would wait for an unreachable endpoint for ever


class Codex(StreamingAgent):
    name = "codex"
    package, key_variable = "@openai/codex@0.177.4", "CODEX_API_KEY"
    credentials = "(OPENAI|CODEX)_API_KEY|OPENAI_BASE_URL"
    home_variable, home_default, login_file = "CODEX_HOME", ".codex", "auth.json"

    def __init__(self, spec: LaunchSpec) -> None:
        super().__init__(spec)
        usual = Path(spec.env.get("HOME", "/"), self.home_default)
        self._home = Path(spec.env.get(self.home_variable) or usual)
        self._thread = ""
        self._log: Path | None = None
        self._log_lines, self._log_offset = Lines(), 0
        self._answer = self._error = ""
        self._reconnects = 0
        self._model = spec.route.model or ""

    def write_settings(self, users: Path, own: Path) -> None:
        with suppress(OSError, ValueError):
            theirs = tomllib.loads((users / "config.toml").read_text("utf-8"))
            kept = (key for key in theirs if re.fullmatch(SETTINGS, key))
            (own / "config.toml").write_text("".join(f"{k} = {_toml(theirs[k])}\n" for k in kept))

    def command(self) -> Program:
        spec, env = self.spec, dict(self.spec.env)
        schema = spec.scratch / "schema.json"
        schema.write_text(json.dumps(spec.schema))
        argv = ["codex", "exec", "--json", "--skip-git-repo-check", "--output-schema", str(schema)]
        if not any(word.partition("=")[0] in ("--sandbox", "-s") for word in spec.arguments):
            # Its own sandbox needs privileges that it does not have inside ours.
            argv += ["--sandbox", "danger-full-access" if spec.confined else "workspace-write"]
        if spec.route.model:
            argv += ["--model", spec.route.model]
        if spec.route.endpoint:
            provider = {"name": "hidratador", "base_url": spec.route.endpoint}
            provider |= {"env_key": spec.route.key_env} if spec.route.key_env else {}
            argv += ["--config", 'model_provider="hidratador"']
            for key, value in provider.items():
                argv += ["--config", f"model_providers.hidratador.{key}={json.dumps(value)}"]
        return Program([*argv, *spec.arguments, "-"], env)

    def take(self, event: JSON) -> None:
        kind, item = event.get("type"), table(event.get("item"))
        waiting = kind == "error" and "waiting for network" in text(event.get("message"))
        self._reconnects = self._reconnects + 1 if waiting else 0
        self.activity = text(item.get("command") or item.get("text"))[:300] or self.activity
        if kind == "thread.started":
            self._thread = text(event.get("thread_id"))
        elif kind == "turn.started":
            self.turns, self.complete = (self.turns or 0) + 1, False
        elif kind == "item.completed" and item.get("type") == "agent_message":
            self._answer = text(item.get("text"))
        elif kind == "turn.completed":
            self.poll()  # first its log, which has each request by itself
            self._meter(event.get("usage"))
        elif kind in ("turn.failed", "error"):
            self._error = text(table(event.get("error", event)).get("message"))[:2000].lower()
        if kind in FINAL_EVENTS or not self.complete:
            self.final_event, self.complete = known_word(kind, EVENTS), kind in FINAL_EVENTS

    def describe(self, event: JSON) -> Iterator[str]:
        item = table(event.get("item"))
        if event.get("type") == "item.started" and item.get("command"):
            yield f"> {item['command']}"
        elif event.get("type") == "item.completed":
            yield text(item.get("aggregated_output") or item.get("text") or item.get("message"))
        elif event.get("type") in ("turn.failed", "error"):
            yield text(table(event.get("error", event)).get("message"))

    def poll(self) -> Ending | None:
        """The stream gives usage only when a turn succeeds, but Codex's own log has it live."""
        if self._log is None and re.fullmatch(r"[0-9a-f-]{36}", self._thread):
            self._log = next(self._home.glob(f"sessions/*/*/*/*{self._thread}.jsonl"), None)
        if self._log and self._log.is_file() and not self._log.is_symlink():
            with self._log.open("rb") as log:
                log.seek(self._log_offset)
                while chunk := log.read(CHUNK):
                    for entry in self._log_lines.events(chunk):
                        self._take_logged(entry.get("type"), table(entry.get("payload")))
                self._log_offset = log.tell()
        return Ending.UNAVAILABLE if self._reconnects >= MAX_RECONNECTS else None

    def _take_logged(self, kind: object, payload: JSON) -> None:
        if kind == "turn_context" and not self.spec.route.model:
            self._model = text(payload.get("model"))[:200] or self._model
        self._meter(table(payload.get("info")).get("total_token_usage"))

    def _meter(self, total: object) -> None:
        """Each figure is a running total, and its input includes what the cache served or took."""
        keys = ("input_tokens", "cache_write_input_tokens", "cached_input_tokens", "output_tokens")
        usage = Usage(*(count(table(total).get(key)) for key in keys))
        cached = (usage.cache_write or 0) + (usage.cache_read or 0)
        uncached = usage.input and max(usage.input - cached, 0)
        before, self.usage = self.usage, greatest(self.usage, usage._replace(input=uncached))
        self.priced = self.priced.plus(price(growth(before, self.usage), self._model))

    def judge(self, end: Exit) -> Ending:
        ending = super().judge(end)
        self.poll()
        return self._judge_error() if self.final_event == "error" else ending

    def judge_final_event(self) -> Ending:
        self.result_place = "absent"
        if self.final_event == "turn.failed":
            return self._judge_error()
        if fields := parse(self._answer):
            self.result_place = "final_message"
            ending, self.report = judge_report(fields, self.spec.schema)
            return ending
        if mentions_report(self._answer):
            self.result_place = "text"
            return Ending.MISPLACED_RESULT
        return Ending.REFUSAL if self._answer.strip() else Ending.EMPTY_OUTPUT

    def _judge_error(self) -> Ending:
        status = re.search(r"status:? ([0-9]{3})\b", self._error)
        self.http_status = int(status[1]) if status else None
        if is_quota_error(self._error):
            return Ending.RATE_LIMITED
        if status:
            return ending_of_status(self.http_status)
        matching = (v for v, words in ERROR_WORDS.items() if any(w in self._error for w in words))
        return next(matching, Ending.AGENT_ERROR)


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_toml(key)} = {_toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    return json.dumps(value, ensure_ascii=False, default=str)
