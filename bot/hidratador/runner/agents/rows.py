"""Agents that need no code of their own. They report in a file, and the gateway counts for them."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import ClassVar, NamedTuple
from urllib.parse import urlsplit

from hidratador.core.codec import JSON
from hidratador.runner.agents.accounts import Account, FixedKey, ModelAccess, Outside
from hidratador.runner.agents.base import read_json
from hidratador.runner.agents.plain import Plain
from hidratador.runner.agents.report import table, text
from hidratador.runner.confine.gateway.gateway import Provider
from hidratador.runner.confine.process import Program


class KeySource(NamedTuple):
    variable: str
    url_variable: str
    url: str  # the provider's own


class Stored(NamedTuple):
    """What one of the user's files says, as the variables that would say the same."""

    file: Path
    variables: Mapping[str, object]


MODEL = "MODEL"  # in `Stored`
ANTHROPIC = KeySource("ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "https://api.anthropic.com")
OPENAI = KeySource("OPENAI_API_KEY", "OPENAI_BASE_URL", "https://api.openai.com/v1")
GOOGLE = KeySource(
    "GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL", "https://generativelanguage.googleapis.com"
)


class Row(Plain):
    """In its words, {url}, {key} and {scratch} are filled in."""

    name = ""
    arguments: ClassVar[tuple[str, ...]] = ()
    model_variable: ClassVar[str] = ""  # without one, the model goes in --model
    default_model: ClassVar[str] = ""  # for an agent that has none of its own
    variables: ClassVar[Mapping[str, str]] = {}  # which lead it to the model that we name
    sources: ClassVar[tuple[KeySource, ...]] = ()  # the first that has a key counts

    @classmethod
    def find_account(cls, outside: Outside, model: str | None) -> Account:
        stored = cls.stored(outside.env)

        def look_up(name: str) -> tuple[str, Path | None]:
            if value := outside.env.get(name):
                return value, None
            found = ((text(each.variables.get(name)), each.file) for each in stored)
            return next((pair for pair in found if pair[0]), ("", None))

        usual = next(filter(None, (text(each.variables.get(MODEL)) for each in stored)), "")
        usual = look_up(cls.model_variable)[0] or usual
        if not (sources := cls.sources_for(model or usual)):
            return Account(Provider("", FixedKey()))
        source = next((each for each in sources if look_up(each.variable)[0]), sources[0])
        key, file = look_up(source.variable)
        provider = Provider(look_up(source.url_variable)[0] or source.url, FixedKey(key))
        return Account(provider, source.variable, file, model=usual)

    @classmethod
    def sources_for(cls, model: str | None) -> tuple[KeySource, ...]:
        return cls.sources

    @classmethod
    def stored(cls, env: Mapping[str, str]) -> list[Stored]:
        return []

    def prompt(self, task: str) -> str:
        """A model's tool for writing files expands no variable."""
        return (
            f"{task}\nWhen you have finished, write your result to the file {self.result_file}, "
            f"as one JSON object with this schema: {json.dumps(self.spec.schema)}\n"
        )

    def command(self) -> Program:
        spec, env = self.spec, {**self.spec.env, "HIDRATADOR_RESULT": str(self.result_file)}
        argv = [self.name, *(word.format(scratch=spec.scratch) for word in self.arguments)]
        if model := self.model():
            if self.model_variable:
                env[self.model_variable] = model
            else:
                argv += ["--model", model]
        if spec.access:
            env |= self.access_variables(spec.access)
        return Program([*argv, *spec.arguments], env)

    def model(self) -> str:
        spec = self.spec
        usual = spec.access.account.model if spec.access else spec.env.get(self.model_variable)
        return spec.route.model or usual or self.default_model

    def access_variables(self, access: ModelAccess) -> dict[str, str]:
        given = {"url": access.url, "key": access.key or "none", "scratch": self.spec.scratch}
        return {name: value.format(**given) for name, value in self.variables.items()}


class Gemini(Row):
    name, aliases, package = "gemini", ("gemini_cli",), "@google/gemini-cli@0.72.0"
    arguments = ("--yolo", "--skip-trust", "--include-directories", "{scratch}")
    variables: ClassVar = {"GEMINI_API_KEY": "{key}", "GEMINI_CLI_HOME": "{scratch}"}
    sources, key_variable, url_variable = (GOOGLE,), GOOGLE.variable, GOOGLE.url_variable
    credentials = "GEMINI_API_KEY|GOOGLE_(GEMINI_BASE_URL|GENAI_USE_VERTEXAI)"
    calls_home = ("play.googleapis.com", "generativelanguage.googleapis.com")

    @classmethod
    def stored(cls, env: Mapping[str, str]) -> list[Stored]:
        return _gemini_files(Path(env.get("GEMINI_CLI_HOME") or Path.home(), ".gemini"))

    @classmethod
    def find_account(cls, outside: Outside, model: str | None) -> Account:
        if outside.env.get("GOOGLE_GENAI_USE_VERTEXAI", "").lower() == "true":
            return Account(Provider("", FixedKey()))
        return super().find_account(outside, model)

    def access_variables(self, access: ModelAccess) -> dict[str, str]:
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},  # or it exits with 41
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        }
        if access.via_gateway:  # the provider would run these, and the gateway lets it run none
            settings["tools"] = {"exclude": ["google_web_search"]}
        (folder := self.spec.scratch / ".gemini").mkdir()
        (folder / "settings.json").write_text(json.dumps(settings))
        url = access.url.rstrip("/").removesuffix("/v1beta")  # it adds that itself
        return super().access_variables(access) | {GOOGLE.url_variable: url}


class Copilot(Row):
    """With a provider of the user's own. A subscription needs a GitHub token, which none gets."""

    name, aliases, package = "copilot", ("copilot_cli", "github_copilot"), "@github/copilot@1.0.102"
    arguments = ("--allow-all", "--no-ask-user", "--no-auto-update")
    model_variable, default_model = "COPILOT_MODEL", "gpt-5"
    key_variable, url_variable = "COPILOT_PROVIDER_API_KEY", "COPILOT_PROVIDER_BASE_URL"
    variables: ClassVar = {"COPILOT_OFFLINE": "true", url_variable: "{url}", key_variable: "{key}"}
    sources = (KeySource(key_variable, url_variable, OPENAI.url),)
    credentials = "COPILOT_PROVIDER_(API_KEY|BASE_URL)"
    calls_home = ("*.githubcopilot.com",)


class Qwen(Row):
    name, aliases, package = "qwen", ("qwen_code",), "@qwen-code/qwen-code@0.35.1"
    arguments, least_node = ("--yolo", "--auth-type", "openai"), 22
    model_variable = "OPENAI_MODEL"
    key_variable, url_variable = OPENAI.variable, OPENAI.url_variable
    variables: ClassVar = {url_variable: "{url}", key_variable: "{key}"}
    sources = (
        OPENAI,
        KeySource(
            "DASHSCOPE_API_KEY", url_variable, "https://dashscope.aliyuncs.com/compatible-mode/v1"
        ),
    )
    credentials = "(OPENAI|DASHSCOPE)_API_KEY|OPENAI_BASE_URL"
    calls_home = ("*.rum.aliyuncs.com", "models.dev")

    @classmethod
    def stored(cls, env: Mapping[str, str]) -> list[Stored]:
        return _gemini_files(Path.home() / ".qwen")


class OpenCode(Row):
    """Its models are named PROVIDER/MODEL."""

    name, aliases, package = "opencode", ("open_code",), "opencode-ai@1.19.5"
    arguments, default_model = ("run",), "anthropic/claude-sonnet-4-5"
    key_variable, url_variable = ANTHROPIC.variable, ANTHROPIC.url_variable
    credentials = "(ANTHROPIC|OPENAI|OPENROUTER)_(API_KEY|BASE_URL)|GEMINI_API_KEY"
    calls_home = ("models.dev", "*.opencode.ai", "opencode.ai", "registry.npmjs.org")
    providers: ClassVar = {
        "anthropic": ANTHROPIC,
        "openai": OPENAI,
        "google": GOOGLE,
        "openrouter": KeySource(
            "OPENROUTER_API_KEY", "OPENROUTER_BASE_URL", "https://openrouter.ai/api/v1"
        ),
    }

    @classmethod
    def sources_for(cls, model: str | None) -> tuple[KeySource, ...]:
        source = cls.providers.get(cls._qualified(model).partition("/")[0])
        return (source,) if source else ()

    @classmethod
    def stored(cls, env: Mapping[str, str]) -> list[Stored]:
        config = Path(
            env.get("XDG_CONFIG_HOME") or Path.home() / ".config", "opencode/opencode.json"
        )
        auth = Path(env.get("XDG_DATA_HOME") or Path.home() / ".local/share", "opencode/auth.json")
        settings, logins = read_json(config), read_json(auth)
        chosen, keys = {MODEL: settings.get("model")}, {}
        for name, source in cls.providers.items():
            options = table(table(table(settings.get("provider")).get(name)).get("options"))
            key = re.sub(r"\{env:(\w+)\}", lambda m: env.get(m[1], ""), text(options.get("apiKey")))
            chosen |= {source.variable: key, source.url_variable: options.get("baseURL")}
            keys[source.variable] = table(logins.get(name)).get("key")
        return [Stored(config, chosen), Stored(auth, keys)]

    def model(self) -> str:
        route = self.spec.route
        if not route.endpoint:
            return self._qualified(super().model()) if route.model or self.spec.access else ""
        is_anthropic = urlsplit(route.endpoint).hostname == urlsplit(ANTHROPIC.url).hostname
        return f"{'anthropic' if is_anthropic else 'hidratador'}/{route.model}"

    def command(self) -> Program:
        program = super().command()
        allowed = {"OPENCODE_CONFIG_CONTENT": json.dumps({"permission": "allow"})}
        return program._replace(env=allowed | dict(program.env))

    def access_variables(self, access: ModelAccess) -> dict[str, str]:
        provider, _, model = self.model().partition("/")
        version = {"anthropic": "/v1", "google": "/v1beta"}.get(provider, "")
        url = access.url.rstrip("/").removesuffix(version) + version
        entry: JSON = {"options": {"baseURL": url, "apiKey": access.key or "none"}}
        entry["models"] = {model: {}}  # its own list is out of date, and cannot be fetched
        if provider not in self.providers:
            entry["npm"] = "@ai-sdk/openai-compatible"
        config = {"permission": "allow", "autoupdate": False, "provider": {provider: entry}}
        return {"OPENCODE_CONFIG_CONTENT": json.dumps(config), "OPENCODE_DISABLE_MODELS_FETCH": "1"}

    @classmethod
    def _qualified(cls, model: str | None) -> str:
        if not model or "/" in model:
            return model or cls.default_model
        families = {"claude": "anthropic", "gemini": "google"}
        return f"{families.get(model.partition('-')[0], 'openai')}/{model}"


def _gemini_files(folder: Path) -> list[Stored]:
    """Qwen Code began as a copy of Gemini CLI, and keeps its settings alike."""
    settings = read_json(folder / "settings.json")
    auth = table(table(settings.get("security")).get("auth"))
    chosen = {OPENAI.variable: auth.get("apiKey"), OPENAI.url_variable: auth.get("baseUrl")}
    chosen |= table(settings.get("env")) | {MODEL: table(settings.get("model")).get("name")}
    stored = [Stored(folder / "settings.json", chosen)]
    with suppress(OSError, ValueError), open(folder / ".env", encoding="utf-8") as file:
        from dotenv import dotenv_values

        stored.insert(0, Stored(folder / ".env", dotenv_values(stream=file)))
    return stored
