"""Where each agent's key or login is found, and what the agent is given in its place."""

import base64
import json
import os
import time
from pathlib import Path

import pytest

from hidratador.runner.agents import agents
from hidratador.runner.agents.accounts import ModelAccess
from hidratador.runner.agents.base import LaunchSpec
from hidratador.runner.agents.credentials import Credentials, without_github
from hidratador.runner.agents.routes import Route
from hidratador.runner.confine.confinement import HostConfig, SandboxDirs
from hidratador.runner.confine.native import Bubblewrap
from support.project import executable

KEY, URL, GATEWAY = "the-real-secret", "https://models.test/v1", "http://127.0.0.1:1"
CLAUDE_LOGIN, CODEX_LOGIN = ".claude/.credentials.json", ".codex/auth.json"
OPENAI = "https://api.openai.com/v1"
OWN_PROVIDER = f"""profile = "work"
[profiles.work]
model_provider = "ours"
[model_providers.ours]
base_url = "{URL}"
"""


def claude_login(token=KEY, hours=1):
    expiry = (time.time() + hours * 3600) * 1000
    return {"claudeAiOauth": {"accessToken": token, "refreshToken": KEY, "expiresAt": expiry}}


def codex_login(token=KEY, hours=1):
    claims = json.dumps({"exp": int(time.time() + hours * 3600)}).encode()
    token = f"e30.{base64.urlsafe_b64encode(claims).decode().rstrip('=')}.{token}"
    return {"tokens": {"access_token": token, "refresh_token": KEY, "account_id": "a7"}}


class User:
    def __init__(self, folder, agent, env=(), files=(), passed=(), allowed=(), model=None):
        self.home, self.adapter, self.route = Path.home(), agents()[agent], Route(model=model)
        for name, content in dict(files).items():
            (file := self.home / name).parent.mkdir(parents=True, exist_ok=True)
            file.write_text(content if isinstance(content, str) else json.dumps(content))
        env = {"PATH": os.defpath, "HOME": str(self.home)} | dict(env)
        allowed = tuple(self.home / name for name in allowed)
        sandbox = Bubblewrap(HostConfig(env, self.home, folder / "cache", allowed=allowed))
        self.credentials, self.folder = Credentials(sandbox, passed, [self.route]), folder
        self.account = self.credentials.account_for(self.adapter, folder / agent, self.route)

    @property
    def uses_gateway(self):
        return bool(self.account) and self.credentials.keeps_outside(self.account, self.route)

    def in_sight(self):
        """All that a launch through the gateway is given."""
        (scratch := self.folder / "scratch").mkdir()
        dirs = SandboxDirs("1", self.folder, self.folder)
        env = self.credentials.for_agent(self.adapter, self.route, self.account, dirs)
        access = self.account and ModelAccess(GATEWAY, "stand-in", self.account, via_gateway=True)
        agent = self.adapter(LaunchSpec((), env, scratch, self.route, confined=True, access=access))
        with self.credentials.settings_for(agent):
            program = agent.command()
            return str([program, *(f.read_text() for f in scratch.rglob("*") if f.is_file())])


CASES = {
    "claude, key": ({"ANTHROPIC_API_KEY": KEY, "COPY": KEY}, {}, "https://api.anthropic.com"),
    "claude, settings beat variables": (
        {"ANTHROPIC_API_KEY": "another", "ANTHROPIC_BASE_URL": "https://other.test"},
        {".claude/settings.json": {"env": {"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": URL}}},
        URL,
    ),
    "claude, headers": (
        {"CLAUDE_CODE_OAUTH_TOKEN": KEY, "ANTHROPIC_CUSTOM_HEADERS": f"X-Team: {KEY}"},
        {".claude/settings.json": {"env": {"ANTHROPIC_CUSTOM_HEADERS": f"X-Team: {KEY}"}}},
        "https://api.anthropic.com",
    ),
    "claude, helper": (
        {},
        {".claude/settings.json": {"apiKeyHelper": f"echo {KEY}"}},
        "https://api.anthropic.com",
    ),
    "claude, console": ({}, {".claude.json": {"primaryApiKey": KEY}}, "https://api.anthropic.com"),
    "claude, login": ({"ANTHROPIC_BASE_URL": URL}, {CLAUDE_LOGIN: claude_login()}, URL),
    "codex, key": ({"CODEX_API_KEY": KEY}, {CODEX_LOGIN: codex_login("x")}, OPENAI),
    "codex, stored key": ({"OPENAI_BASE_URL": URL}, {CODEX_LOGIN: {"OPENAI_API_KEY": KEY}}, URL),
    "codex, login": ({}, {CODEX_LOGIN: codex_login()}, "https://chatgpt.com/backend-api/codex"),
    "codex, provider": (
        {"OURS": KEY},
        {".codex/config.toml": f'{OWN_PROVIDER}env_key = "OURS"'},
        URL,
    ),
    "codex, token": (
        {"CODEX_API_KEY": "not for that provider"},
        {".codex/config.toml": f'{OWN_PROVIDER}experimental_bearer_token = "{KEY}"'},
        URL,
    ),
    "gemini, .env": (
        {},
        {".gemini/.env": f'export GEMINI_API_KEY="{KEY}"\r\n'},
        "https://generativelanguage.googleapis.com",
    ),
    "opencode, stored key": (
        {},
        {".local/share/opencode/auth.json": {"anthropic": {"type": "api", "key": KEY}}},
        "https://api.anthropic.com",
    ),
    "opencode, settings": (
        {"OURS": KEY, "ANTHROPIC_API_KEY": "another provider's"},
        {
            ".config/opencode/opencode.json": {
                "model": "openai/gpt-5",
                "provider": {"openai": {"options": {"apiKey": "{env:OURS}"}}},
            }
        },
        OPENAI,
    ),
    "qwen, settings": (
        {},
        {".qwen/settings.json": {"security": {"auth": {"apiKey": KEY, "baseUrl": URL}}}},
        URL,
    ),
    "copilot, key": ({"COPILOT_PROVIDER_API_KEY": KEY, "COPILOT_PROVIDER_BASE_URL": URL}, {}, URL),
    "qwen, OpenAI's key goes only there": ({"OPENAI_API_KEY": KEY}, {}, OPENAI),
}


@pytest.mark.parametrize("case", CASES)
def test_the_gateway_gets_the_key_and_the_agent_a_stand_in(tmp_path, case):
    env, files, url = CASES[case]
    user = User(tmp_path, case.partition(",")[0], env, files)
    assert user.uses_gateway and user.account.provider.url == url
    assert user.account.provider.key.current().endswith(KEY)
    seen = user.in_sight()
    assert KEY not in seen and "stand-in" in seen and GATEWAY in seen


def test_only_an_agent_that_is_given_the_key_that_it_would_use_goes_without_the_gateway(tmp_path):
    key, login = {"ANTHROPIC_API_KEY": KEY}, {CLAUDE_LOGIN: claude_login()}
    assert not User(tmp_path, "claude", key, passed=["ANTHROPIC_API_KEY"]).uses_gateway
    assert not User(tmp_path, "claude", {}, login, allowed=[".claude"]).uses_gateway
    assert User(tmp_path, "claude", key, login, allowed=[".claude"]).uses_gateway


def test_on_bedrock_an_agent_gets_only_what_is_passed(tmp_path):
    env = {"CLAUDE_CODE_USE_BEDROCK": "1", "ANTHROPIC_API_KEY": KEY, "AWS_SESSION_TOKEN": "passed"}
    user = User(tmp_path, "claude", env, passed=["AWS_SESSION_TOKEN"])
    seen = user.in_sight()
    assert not user.uses_gateway and KEY not in seen and "'passed'" in seen and "BEDROCK" in seen


@pytest.mark.parametrize(
    ("agent", "file", "login"),
    [("claude", CLAUDE_LOGIN, claude_login), ("codex", CODEX_LOGIN, codex_login)],
)
def test_an_expired_login_is_renewed_once_by_its_own_program_in_an_empty_folder(
    tmp_path, agent, file, login
):
    user = User(tmp_path, agent, {"HIDRATADOR_TASK": "7"}, {file: login("old", hours=-1)})
    note = f'echo "[$(ls -A)$HIDRATADOR_TASK]" >>{tmp_path}/ran'
    executable(tmp_path / agent, note)
    key = user.account.provider.key
    assert key.current().endswith("old") and not key.replace(key.current())
    executable(tmp_path / agent, f"{note}; echo '{json.dumps(login('new'))}' >~/{file}; exit 1")
    next_launch = User(tmp_path, agent).account.provider.key
    assert next_launch.current().endswith("new") and key.current().endswith("new")
    assert (tmp_path / "ran").read_text() == "[]\n[]\n"


def test_an_apps_token_in_its_long_form_is_withheld_under_any_name():
    token = "ghs_12345_eyJhbGciOiJFUzI1NiJ9.eyJpc3MiOiIxMjM0NSJ9.c2lnbmF0dXJlLW9mLWl0"
    assert without_github({"ANY": f"Bearer {token}", "EDITOR": "ed"}) == {"EDITOR": "ed"}
