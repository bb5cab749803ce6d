"""Codex, as `codex exec --json`."""

import base64
import json
import re
import time
import tomllib
from collections.abc import Iterator
from pathlib import Path

from hidratador.core.codec import JSON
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
    Lines,
    StreamingAgent,
    is_credit_error,
    is_quota_error,
    known_word,
    read_json,
)
from hidratador.runner.agents.prices import Usage, greatest, growth, price
from hidratador.runner.agents.report import (
    count,
    judge_report,
    mentions_report,
    parse,
    table,
    text,
)
from hidratador.runner.confine.gateway.gateway import Provider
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
SETTINGS = r"model(_(?!providers)\w+)?|service_tier"
API, CHATGPT = "https://api.openai.com/v1", "https://chatgpt.com/backend-api/codex"
PROVIDER, KEY = "hidratador", "CODEX_API_KEY"  # as we name them to it
CLAIMS = "https://api.openai.com/auth"  # in a login's tokens
FAR_EXPIRY = 4_102_444_800  # in the year 2100
# `codex login status` renews nothing.
RENEW = (
    *("exec", "--skip-git-repo-check", "--ephemeral", "--ignore-user-config"),
    *("--config", "features.hooks=false", "--sandbox", "read-only"),
)
MAX_RECONNECTS = 5  # it would wait for an unreachable endpoint for ever


class Codex(StreamingAgent):
    name = "codex"
    package, key_variable = "@openai/codex@0.177.4", "CODEX_API_KEY"
    credentials = "(OPENAI|CODEX)_API_KEY|OPENAI_BASE_URL"
    home_variable, home_default, login_file = "CODEX_HOME", ".codex", "auth.json"
    url_variable, knows_its_cost = "OPENAI_BASE_URL", False
    calls_home = ("chatgpt.com", "*.chatgpt.com", "*.openai.com", "github.com", "api.github.com")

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

    @classmethod
    def find_account(cls, outside: Outside, model: str | None) -> Account:
        env, folder = outside.env, cls.settings_folder(outside.env)
        assert folder
        config = _read_config(folder)
        name = config.get("model_provider", "openai")
        own = table(table(config.get("model_providers")).get(str(name)))
        if name != "openai" and not own.get("base_url"):  # one that it has built in, as Bedrock
            return Account(Provider("", FixedKey()))
        url = text(own.get("base_url") or config.get("openai_base_url")) or env.get(
            cls.url_variable
        )
        headers = {key: str(value) for key, value in table(own.get("http_headers")).items()}
        named = table(own.get("env_http_headers")).items()
        headers |= {key: env[str(variable)] for key, variable in named if env.get(str(variable))}
        provider = Provider(url or API, FixedKey(), headers, table(own.get("query_params")))
        if own and (own.get("env_key") or not own.get("requires_openai_auth")):
            return _own_providers_account(own, provider, outside, folder / "config.toml")
        login = read_json(file := folder / cls.login_file)
        if not env.get(KEY) and table(login.get("tokens")) and login.get("auth_mode") != "apikey":
            return _login_account(file, provider._replace(url=url or CHATGPT), outside)
        if not env.get(KEY) and (stored := text(login.get("OPENAI_API_KEY"))):
            return Account(provider._replace(key=FixedKey(stored)), KEY, file)
        variable = "OPENAI_API_KEY" if env.get("OPENAI_API_KEY") and not env.get(KEY) else KEY
        return Account(provider._replace(key=FixedKey(env.get(variable, ""))), variable)

    def write_settings(self, users: Path) -> None:
        def kept(theirs: JSON) -> JSON:
            names = (name for name in theirs if re.fullmatch(SETTINGS, name))
            return {n: theirs[n] for n in names if n != "model_provider" or not self.spec.access}

        theirs, access = _read_config(users), self.spec.access
        settings = kept(theirs)
        if profiles := table(theirs.get("profiles")):
            settings["profiles"] = {name: kept(table(each)) for name, each in profiles.items()}
        if access and not access.via_gateway:
            provider = access.account.provider
            more = {"http_headers": dict(provider.headers), "query_params": dict(provider.query)}
            settings["model_providers"] = {PROVIDER: {"name": PROVIDER, **more}}
        lines = (f"{name} = {_toml(value)}\n" for name, value in settings.items())
        (self.spec.scratch / "config.toml").write_text("".join(lines), "utf-8")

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
        if spec.access:
            for key, value in self._access_settings(spec.access).items():
                argv += ["--config", f"{key}={_toml(value)}"]
            if spec.access.key and spec.access.account.login is None:
                env[KEY] = spec.access.key
        return Program([*argv, *spec.arguments, "-"], env)

    def _access_settings(self, access: ModelAccess) -> JSON:
        """As a provider of our own, to which it speaks plain HTTP: no WebSocket, and no zstd."""
        provider: JSON = {"name": PROVIDER, "base_url": access.url}
        if (login := access.account.login) is not None:
            provider["requires_openai_auth"] = True
            if access.via_gateway:
                stand_in = _stand_in(login, access.key)
                (self.spec.scratch / self.login_file).write_text(json.dumps(stand_in))
        elif access.key:
            provider["env_key"] = KEY
        settings = {f"model_providers.{PROVIDER}.{key}": value for key, value in provider.items()}
        if access.via_gateway:
            settings["web_search"] = "disabled"  # the provider would run it
        return {"model_provider": PROVIDER} | settings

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
        if not (self.spec.access and self.spec.access.via_gateway):
            self._read_log()
        return Ending.UNAVAILABLE if self._reconnects >= MAX_RECONNECTS else None

    def _read_log(self) -> None:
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

    def _take_logged(self, kind: object, payload: JSON) -> None:
        if kind == "turn_context" and not self.spec.route.model:
            self._model = text(payload.get("model"))[:200] or self._model
        self._meter(table(payload.get("info")).get("total_token_usage"))

    def _meter(self, total: object) -> None:
        """Each figure is a running total, and its input includes what the cache served or took."""
        keys = ("input_tokens", "cache_write_input_tokens", "cached_input_tokens", "output_tokens")
        usage = Usage(*(count(table(total).get(key)) for key in keys))
        before, self.usage = self.usage, greatest(self.usage, usage.without_cache())
        cost = price(more := growth(before, self.usage), self._model)
        self.priced = self.priced.plus(cost)
        if more.tokens and cost.tokens is None:
            self.unpriced_models.add(self._model)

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
        self.is_out_of_credit = is_credit_error(self._error, self.http_status)
        if is_quota_error(self._error):
            return Ending.RATE_LIMITED
        if status:
            return ending_of_status(self.http_status)
        matching = (v for v, words in ERROR_WORDS.items() if any(w in self._error for w in words))
        return next(matching, Ending.AGENT_ERROR)


def _read_config(folder: Path) -> JSON:
    """With the profile that it names applied."""
    try:
        config = tomllib.loads((folder / "config.toml").read_text("utf-8"))
    except (OSError, ValueError):
        return {}
    return config | table(table(config.get("profiles")).get(text(config.get("profile"))))


def _own_providers_account(own: JSON, provider: Provider, outside: Outside, file: Path) -> Account:
    if variable := text(own.get("env_key")):
        return Account(provider._replace(key=FixedKey(outside.env.get(variable, ""))), variable)
    helper = table(own.get("auth"))
    if command := text(helper.get("command")):
        key = outside.printed_key([command, *map(str, helper.get("args", ()))])
        return Account(provider._replace(key=key), KEY, file)
    token = text(own.get("experimental_bearer_token"))
    return Account(provider._replace(key=FixedKey(token)), KEY, file if token else None)


def _login_account(file: Path, provider: Provider, outside: Outside) -> Account:
    def read() -> Token:
        token = text(table(read_json(file).get("tokens")).get("access_token"))
        expires = count(_claims(token).get("exp"))
        return Token(token, expired=expires is not None and expires <= time.time())

    def renew(stale: Token) -> None:
        """It may renew the login and still fail, or wait for ever, so the file decides."""
        argv = [str(outside.agent), *RENEW]
        if provider.url != CHATGPT:
            argv += ["--config", f"openai_base_url={_toml(provider.url)}"]
        outside.run([*argv, "ok"], until=lambda: read().value not in (stale.value, ""))

    tokens = table(read_json(file).get("tokens"))
    headers = dict(provider.headers)
    if account := text(tokens.get("account_id")):
        headers["chatgpt-account-id"] = account
    plan = table(_claims(text(tokens.get("id_token"))).get(CLAIMS)).get("chatgpt_plan_type")
    provider = provider._replace(key=RenewedKey(read, renew), headers=headers)
    return Account(provider, file=file, login={"chatgpt_plan_type": plan} if plan else {})


def _claims(token: str) -> JSON:
    try:
        return parse(base64.urlsafe_b64decode(token.split(".")[1] + "=="))
    except (IndexError, ValueError):
        return {}


def _stand_in(claims: JSON, placeholder: str) -> JSON:
    """A login whose tokens never expire, and have the placeholder for a signature."""
    parts = (json.dumps(part) for part in ({"alg": "none"}, {"exp": FAR_EXPIRY, CLAIMS: claims}))
    head = ".".join(base64.urlsafe_b64encode(part.encode()).decode().rstrip("=") for part in parts)
    tokens = dict.fromkeys(("id_token", "access_token"), f"{head}.{placeholder}")
    return {
        "auth_mode": "chatgpt",
        "tokens": tokens | {"refresh_token": "", "account_id": PROVIDER},
        "last_refresh": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
    }


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_toml(key)} = {_toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    return json.dumps(value, ensure_ascii=False, default=str)
