"""Where GitHub is, and the token for it."""

import re
import subprocess

import pydantic
from pydantic import Field, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict

from hidratador.core.errors import ValidationError
from hidratador.trackers.github.address import Address

_TOKEN_HINT = "Set HIDRATADOR_TOKEN, or sign in with `gh auth login`."


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_ignore_empty=True)

    hidratador_token: SecretStr | None = None
    gh_token: SecretStr | None = None
    github_token: SecretStr | None = None
    hidratador_token_command: str = ""
    hidratador_app_id: str = ""
    hidratador_app_private_key: SecretStr | None = None
    hidratador_settle: float = Field(default=1.0, ge=0, le=25)
    github_graphql_url: str = ""


def load() -> Settings:
    try:
        return Settings()
    except pydantic.ValidationError as error:
        name, cause = str(error.errors()[0]["loc"][0]).upper(), error.errors()[0]["msg"]
        raise ValidationError(f"{name}: {cause}", f"Correct or unset {name}.") from None


def find_token(settings: Settings, address: Address) -> str:
    """An App's token lasts an hour, so each call makes a new one."""
    app, key = settings.hidratador_app_id.strip(), settings.hidratador_app_private_key
    if app or key:
        from hidratador.trackers.github.app import installation_token

        return installation_token(address, app, key.get_secret_value() if key else "")
    shared = [settings.gh_token, settings.github_token] if address.vouched else []
    given = next(filter(None, [settings.hidratador_token, *shared]), None)
    token = (given.get_secret_value() if given else _from_command(settings, address)).strip()
    if not token:
        raise ValidationError(f"no GitHub token for {address.host}", _TOKEN_HINT)
    if not re.fullmatch(r"[!-~]+", token):
        raise ValidationError("the GitHub token has spaces or other stray characters", _TOKEN_HINT)
    return token


def _from_command(settings: Settings, address: Address) -> str:
    own = settings.hidratador_token_command
    try:
        done = subprocess.run(
            own or ["gh", "auth", "token", "--hostname", address.host],
            shell=bool(own),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=60,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        if own:  # what it printed may hold a secret
            raise ValidationError("HIDRATADOR_TOKEN_COMMAND gave no token", _TOKEN_HINT) from None
        return ""
    return done.stdout.decode(errors="replace")
