"""Claude Code, in print mode with `stream-json` output."""

import json
import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from hidratador.core.codec import JSON
from hidratador.core.spend import Spend, as_micro_dollars
from hidratador.runner.agents.accounts import (
    Account,
    FixedKey,
    ModelAccess,
    Outside,
    RenewedKey,
    Token,
)
from hidratador.runner.agents.base import (
    LaunchSpec,
    StreamingAgent,
    is_credit_error,
    is_quota_error,
    known_word,
    read_json,
)
from hidratador.runner.agents.metering import UsageReading, read_messages
from hidratador.runner.agents.prices import Usage, added, greatest, growth, price
from hidratador.runner.agents.report import (
    count,
    judge_report,
    mentions_report,
    table,
    text,
)
from hidratador.runner.confine.gateway.gateway import Provider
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
MODEL_USAGE = ("inputTokens", "cacheCreationInputTokens", "cacheReadInputTokens", "outputTokens")
SETTINGS = ("model", "effortLevel", "permissions", "attribution")
API = "https://api.anthropic.com"
KEYS = ("ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN")
CLOUDS = ("CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY")
OPEN_PARTS_OF_A_LOGIN = ("scopes", "subscriptionType", "rateLimitTier")
FAR_EXPIRY = 4_102_444_800_000  # milliseconds, in the year 2100
# The first asks no model, but renews only what has expired. A plain --print would run hooks.
RENEW_EXPIRED = ("auth", "status")
RENEW_REFUSED = (
    *("--print", "--tools", "", "--setting-sources", "", "--strict-mcp-config"),
    *("--no-session-persistence", "--", "ok"),
)
OPEN_MESSAGES = 1000  # far more than subagents can interleave


class _Message(NamedTuple):
    """One request to the model."""

    reading: UsageReading = UsageReading()
    priced: Spend = Spend()


class Claude(StreamingAgent):
    name, aliases = "claude", ("claude_code",)
    package, key_variable = "@anthropic-ai/claude-code@2.1.358", "ANTHROPIC_API_KEY"
    credentials = (
        "ANTHROPIC_(API_KEY|AUTH_TOKEN|BASE_URL|CUSTOM_HEADERS)"
        "|CLAUDE_CODE_(OAUTH_TOKEN|USE_BEDROCK|USE_VERTEX|USE_FOUNDRY)"
    )
    home_variable, home_default, login_file = "CLAUDE_CONFIG_DIR", ".claude", ".credentials.json"
    url_variable = "ANTHROPIC_BASE_URL"
    calls_home = ("*.anthropic.com", "*.claude.com", "claude.ai", "*.claude.ai", "*.datadoghq.com")
    has_turn_limit = True

    def __init__(self, spec: LaunchSpec) -> None:
        super().__init__(spec)
        self._messages: dict[str, _Message] = {}
        self._streamed = Usage()
        self._current = ""
        self._api_error = ""
        self._said = ""
        self._result: JSON = {}

    @classmethod
    def find_account(cls, outside: Outside, model: str | None) -> Account:
        """In Claude Code's own order, in which its settings outrank the environment."""
        folder = cls.settings_folder(outside.env)
        assert folder
        settings = read_json(settings_file := folder / "settings.json")
        stored = {name: str(value) for name, value in table(settings.get("env")).items()}
        env = {**outside.env, **stored}
        if any(env.get(name, "").lower() not in ("", "0", "false") for name in CLOUDS):
            return Account(Provider("", FixedKey()))
        lines = (
            line.partition(":") for line in env.get("ANTHROPIC_CUSTOM_HEADERS", "").split("\n")
        )
        headers = {name.strip(): value.strip() for name, colon, value in lines if colon}
        provider = Provider(env.get(cls.url_variable) or API, FixedKey(), headers)
        variable = next((name for name in KEYS if env.get(name)), "")
        helper = text(settings.get("apiKeyHelper"))
        if helper and variable not in ("ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY"):
            key = outside.printed_key(["sh", "-c", helper])
            return Account(provider._replace(key=key), file=settings_file)
        if variable:
            if variable == "ANTHROPIC_AUTH_TOKEN" and env.get("ANTHROPIC_API_KEY"):
                headers["x-api-key"] = env["ANTHROPIC_API_KEY"]  # it would send both
            file = settings_file if variable in stored else None
            return Account(provider._replace(key=FixedKey(env[variable])), variable, file)
        if login := table(read_json(file := folder / cls.login_file).get("claudeAiOauth")):
            key = _login_key(file, outside._replace(env=env), provider.url)
            open_parts = {name: login[name] for name in OPEN_PARTS_OF_A_LOGIN if name in login}
            return Account(provider._replace(key=key), file=file, login=open_parts)
        file = Path(outside.env.get(cls.home_variable) or Path.home(), ".claude.json")
        console_key = text(read_json(file).get("primaryApiKey"))  # what a Console login leaves
        provider = provider._replace(key=FixedKey(console_key))
        return Account(provider, cls.key_variable, file if console_key else None)

    def write_settings(self, users: Path) -> None:
        theirs = read_json(users / "settings.json")
        settings = {key: theirs[key] for key in SETTINGS if key in theirs}
        settings["env"] = {
            name: value
            for name, value in table(theirs.get("env")).items()
            if not is_secret(name, str(value))
            and not re.fullmatch(
                r"(?i)ANTHROPIC_CUSTOM_HEADERS|\w+_PROXY|NODE_EXTRA_CA_CERTS", name
            )
        }
        (self.spec.scratch / "settings.json").write_text(json.dumps(settings))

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
            env.setdefault("CLAUDE_CODE_MAX_RETRIES", "3")  # its own 10 take minutes
        if spec.access:
            # Settings files outrank the environment, and this one outranks the others.
            ours = self._access_variables(spec.access)
            (settings := spec.scratch / "access.json").write_text(json.dumps({"env": ours}))
            argv += ["--settings", str(settings)]
            env |= ours
        if spec.access and spec.access.via_gateway:
            env["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"] = "1"
            argv += ["--disallowedTools=WebSearch"]  # the provider would run it
        return Program([*argv, *spec.arguments], env)

    def _access_variables(self, access: ModelAccess) -> dict[str, str]:
        account, key = access.account, access.key or "none"  # or it would send the user's login
        url = access.url.rstrip("/").removesuffix("/v1")
        variables = dict.fromkeys(KEYS, "") | {self.url_variable: url}
        if account.login is not None:
            if access.via_gateway:
                stand_in = account.login | {"accessToken": key, "expiresAt": FAR_EXPIRY}
                login = self.spec.scratch / self.login_file
                login.write_text(json.dumps({"claudeAiOauth": stand_in}))
            return variables
        if account.variable:
            return variables | {account.variable: key}
        if urlsplit(account.provider.url).hostname != urlsplit(API).hostname:
            variables["ANTHROPIC_AUTH_TOKEN"] = key  # many read only a bearer token
        return variables | {"ANTHROPIC_API_KEY": key}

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
        name = message_id[:200]
        before = self._messages.pop(name, None) if name else None
        if before is None:
            before, self.turns = _Message(), (self.turns or 0) + 1
        now = before
        if (reading := before.reading.then(read_messages(message))) != before.reading:
            now = _Message(reading, price(*reading))  # all of it, since its size sets the rate
            self.priced = self.priced.plus(now.priced).minus(before.priced)
            if reading.usage.tokens and now.priced.tokens is None:
                self.unpriced_models.add(reading.model)
        self._messages[name] = now
        self._streamed = added([self._streamed, growth(before.reading.usage, reading.usage)])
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
        models = added(_model_usage(each) for each in by_model)
        self.usage = greatest(self.usage, models, read_messages(event).usage)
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
        error = text(self._result.get("result"))[:2000]
        is_billing = self._api_error == "billing_error"
        self.is_out_of_credit = is_billing or is_credit_error(error, self.http_status)
        if is_quota_error(error):
            return Ending.RATE_LIMITED
        if self._api_error in API_ERRORS:
            return API_ERRORS[self._api_error]
        if self.http_status or self._result.get("terminal_reason") == "api_error":
            return ending_of_status(self.http_status)
        return Ending.AGENT_ERROR


def _model_usage(fields: object) -> Usage:
    return Usage(*(count(table(fields).get(key)) for key in MODEL_USAGE))


def _login_key(file: Path, outside: Outside, url: str) -> RenewedKey:
    def read() -> Token:
        login = table(read_json(file).get("claudeAiOauth"))
        expires = login.get("expiresAt")
        expired = isinstance(expires, int | float) and expires / 1000 <= time.time()
        return Token(text(login.get("accessToken")), expired)

    def renew(stale: Token) -> None:
        argv = [str(outside.agent), *(RENEW_EXPIRED if stale.expired else RENEW_REFUSED)]
        env = {"ANTHROPIC_BASE_URL": url, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
        outside.run(argv, env | {"CLAUDE_CODE_MAX_RETRIES": "2"})

    return RenewedKey(read, renew)
