"""Claude Code, in print mode with `stream-json` output."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from hidratador.core.codec import JSON
from hidratador.core.spend import Spend, as_micro_dollars
from hidratador.runner.agents.base import (
    LaunchSpec,
    StreamingAgent,
    added,
    greatest,
    growth,
    is_quota_error,
    known_word,
    read_regular,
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
from hidratador.runner.confine.process import Program
from hidratador.runner.endings import Ending, ending_of_status
from hidratador.runner.secrets import is_secret

EVENTS = ("system", "assistant", "user", "stream_event", "result", "rate_limit_event")
FAILED_SUBTYPES = {
    "error_max_turns": Ending.TURN_LIMIT,
    "error_max_structured_output_retries": Ending.INVALID_RESULT,
    "error_max_budget_usd": Ending.AGENT_ERROR,
    "error_during_execution": Ending.AGENT_ERROR,
}
SUBTYPES = ("success", "init", "status", "api_retry", "compact_boundary", *FAILED_SUBTYPES)
STOP_REASONS = ("end_turn", "max_tokens", "stop_sequence", "tool_use", "pause_turn", "refusal")
API_ERRORS = {
    "rate_limit": Ending.RATE_LIMITED,
    "overloaded": Ending.UNAVAILABLE,
    "server_error": Ending.UNAVAILABLE,
    "authentication_failed": Ending.MISCONFIGURED,
    "billing_error": Ending.RATE_LIMITED,
    "model_not_found": Ending.MISCONFIGURED,
    "invalid_request": Ending.AGENT_ERROR,
    "max_output_tokens": Ending.AGENT_ERROR,
}
MESSAGE_USAGE = (
    "input_tokens",
    "cache_creation_input_tokens",
    "cache_read_input_tokens",
    "output_tokens",
)
MODEL_USAGE = ("inputTokens", "cacheCreationInputTokens", "cacheReadInputTokens", "outputTokens")
SETTINGS = ("model", "effortLevel", "permissions", "apiKeyHelper", "attribution")
OPEN_MESSAGES = 1000  # far more than subagents can interleave


class _Message(NamedTuple):
    """One request to the model."""

    usage: Usage = Usage()
    model: str = ""
    cached_for_an_hour: int = 0
    priced: Spend = Spend()


class Claude(StreamingAgent):
    name, aliases = "claude", ("claude_code",)
    package, key_variable = "@anthropic-ai/claude-code@2.1.358", "ANTHROPIC_API_KEY"
    credentials = (
        "ANTHROPIC_(API_KEY|AUTH_TOKEN|BASE_URL|CUSTOM_HEADERS)"
        "|CLAUDE_CODE_(OAUTH_TOKEN|USE_BEDROCK|USE_VERTEX|USE_FOUNDRY)"
    )
    home_variable, home_default, login_file = "CLAUDE_CONFIG_DIR", ".claude", ".credentials.json"
    has_turn_limit = True

    def __init__(self, spec: LaunchSpec) -> None:
        super().__init__(spec)
        self._messages: dict[str, _Message] = {}
        self._streamed = Usage()
        self._current = ""
        self._api_error = ""
        self._said = ""
        self._result: JSON = {}

    def write_settings(self, users: Path, own: Path) -> None:
        theirs = parse(read_regular((users / "settings.json").resolve()) or b"")
        settings = {key: theirs[key] for key in SETTINGS if key in theirs}
        settings["env"] = {
            name: value
            for name, value in table(theirs.get("env")).items()
            if re.fullmatch(self.credentials, name) or not is_secret(name, str(value))
        }
        (own / "settings.json").write_text(json.dumps(settings))

    def command(self) -> Program:
        spec, env = self.spec, dict(self.spec.env)
        argv = ["claude", "--print", "--output-format", "stream-json", "--verbose"]
        argv += ["--include-partial-messages"]  # only these carry output tokens before the end
        argv += ["--json-schema", json.dumps(spec.schema), "--no-session-persistence"]
        argv += ["--allowedTools", "Bash", "--permission-mode", "acceptEdits"]
        if spec.route.model:
            argv += ["--model", spec.route.model]
        if spec.max_turns:
            argv += ["--max-turns", str(spec.max_turns)]
        if spec.route.endpoint:
            routed = self._route_variables(spec.route.endpoint)
            env = {"CLAUDE_CODE_MAX_RETRIES": "3"} | env | routed  # its own 10 take minutes
            # Settings files outrank the environment, and this one outranks the user's.
            settings = spec.scratch / "settings.json"
            settings.write_text(json.dumps({"env": routed}))
            argv += ["--settings", str(settings)]
        return Program([*argv, *spec.arguments], env)

    def _route_variables(self, endpoint: str) -> dict[str, str]:
        key = self.spec.key or "none"  # with no key it would send the user's own login
        gateway = urlsplit(endpoint).hostname != "api.anthropic.com"
        return {
            "ANTHROPIC_BASE_URL": endpoint.rstrip("/").removesuffix("/v1"),
            "ANTHROPIC_API_KEY": key,
            "ANTHROPIC_AUTH_TOKEN": key if gateway else "",  # many read only a bearer token
        }

    def take(self, event: JSON) -> None:
        kind = event.get("type")
        if kind == "result":
            self._take_result(event)
        elif kind == "assistant":
            self._take_message(event)
        elif kind == "stream_event":
            self._take_partial(event)
        elif kind == "rate_limit_event":
            window = table(event.get("rate_limit_info"))
            rejected = window.get("status") == "rejected"
            self.resets_at = count(window.get("resetsAt")) if rejected else None
        if kind == "result" or not self.complete:
            self.final_event = known_word(kind, EVENTS)
            self.final_subtype = known_word(event.get("subtype"), SUBTYPES)

    def describe(self, event: JSON) -> Iterator[str]:
        """Partial messages are left out: they would cut a secret into pieces."""
        blocks = table(event.get("message")).get("content")
        for block in map(table, blocks if isinstance(blocks, list) else ()):
            if block.get("type") == "tool_use":
                given = table(block.get("input"))
                yield f"> {block.get('name')}: {text(given.get('command')) or json.dumps(given)}"
            content = block.get("content")
            for part in content if isinstance(content, list) else [block, {"text": content}]:
                yield text(table(part).get("text"))
        if event.get("type") == "result" and event.get("is_error"):
            yield f"{event.get('subtype')}: {event.get('errors') or text(event.get('result'))}"

    def _take_partial(self, event: JSON) -> None:
        inner = table(event.get("event"))
        if inner.get("type") == "message_start":
            message = table(inner.get("message"))
            self._current = text(message.get("id"))
            self._meter(self._current, message)
        elif inner.get("type") == "message_delta":
            self._meter(text(event.get("api_message_id")) or self._current, inner)

    def _take_message(self, event: JSON) -> None:
        message = table(event.get("message"))
        self._api_error = text(event.get("error"))
        self._meter(text(message.get("id")), message)
        blocks = message.get("content")
        for block in map(table, blocks if isinstance(blocks, list) else ()):
            self._said = text(block.get("text")) or self._said
            self.activity = text(block.get("text") or block.get("name"))[:300] or self.activity

    def _meter(self, message_id: str, message: JSON) -> None:
        """Every block of a message repeats its usage, so only the growth is added."""
        name, fields = message_id[:200], table(message.get("usage"))
        before = self._messages.pop(name, None) if name else None
        if before is None:
            before, self.turns = _Message(), (self.turns or 0) + 1
        longer = count(table(fields.get("cache_creation")).get("ephemeral_1h_input_tokens"))
        now = before._replace(
            usage=greatest(before.usage, _usage(fields, MESSAGE_USAGE)),
            model=text(message.get("model"))[:200] or before.model,
            cached_for_an_hour=longer or before.cached_for_an_hour,
        )
        if now != before:  # the whole request is priced again, since its size sets the rate
            now = now._replace(priced=price(now.usage, now.model, now.cached_for_an_hour))
            self.priced = self.priced.plus(now.priced).minus(before.priced)
        self._messages[name] = now
        self._streamed = added([self._streamed, growth(before.usage, now.usage)])
        self.usage = greatest(self.usage, self._streamed)
        if len(self._messages) > OPEN_MESSAGES:
            del self._messages[next(iter(self._messages))]

    def _take_result(self, event: JSON) -> None:
        self._result, self.complete = event, True
        self.turns = count(event.get("num_turns"))
        self.stop_reason = known_word(event.get("stop_reason"), STOP_REASONS)
        self.http_status = count(event.get("api_error_status"))
        # `usage` leaves out subagents and side calls; `modelUsage` has them.
        by_model = table(event.get("modelUsage")).values()
        models = added(_usage(each, MODEL_USAGE) for each in by_model)
        self.usage = greatest(self.usage, models, _usage(event.get("usage"), MESSAGE_USAGE))
        # For a model that it does not know, its figure is a guess.
        bases = (table(each).get("costBasis") for each in (event, *by_model))
        if (
            cost := as_micro_dollars(event.get("total_cost_usd"))
        ) is not None and "unknown" not in bases:
            self.priced = Spend(self.usage.tokens, cost)

    def judge_final_event(self) -> Ending:
        structured = self._result.get("structured_output")
        prose = text(self._result.get("result")).strip() or self._said.strip()
        self.result_place = "text" if mentions_report(prose) else "absent"
        if structured is not None:
            self.result_place = "structured_output"
        if self.final_subtype in FAILED_SUBTYPES and not self.http_status:
            return API_ERRORS.get(self._api_error, FAILED_SUBTYPES[self.final_subtype])
        if self.stop_reason == "refusal":
            return Ending.REFUSAL
        if self._result.get("is_error") or self.final_subtype != "success":
            return self._judge_error()  # an API error comes with the subtype "success"
        if structured is not None:
            ending, self.report = judge_report(structured, self.spec.schema)
            return ending
        if self.result_place == "text":
            return Ending.MISPLACED_RESULT
        return Ending.REFUSAL if prose else Ending.EMPTY_OUTPUT

    def _judge_error(self) -> Ending:
        if is_quota_error(text(self._result.get("result"))[:2000]):
            return Ending.RATE_LIMITED
        if self._api_error in API_ERRORS:
            return API_ERRORS[self._api_error]
        if self.http_status or self._result.get("terminal_reason") == "api_error":
            return ending_of_status(self.http_status)
        return Ending.AGENT_ERROR


def _usage(fields: object, keys: tuple[str, ...]) -> Usage:
    return Usage(*(count(table(fields).get(key)) for key in keys))
