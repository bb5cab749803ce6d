"""Which of our environment variables an agent may see."""

import re
from collections.abc import Collection, Mapping

from hidratador.runner.agents import agents
from hidratador.text.redact import REDACTED, redact

_GITHUB_SECRET = r"(HIDRATADOR|GH|GITHUB|ACTIONS)_\w*(TOKEN|PAT\b|PRIVATE_KEY)\w*"
_TOKEN_SHAPE = r"\bgh[pousr]_[A-Za-z0-9]{20}|\bgithub_pat_\w{20}"
# Ways to borrow our credentials, to steer git or a later workflow step, or left by an outer run.
_WITHHELD = (
    r"GIT_(?!AUTHOR_|COMMITTER_|SSL_|CEILING_|EXEC_PATH|CONFIG_(GLOBAL|SYSTEM|NOSYSTEM))\w+"
    r"|VSCODE_GIT_\w+|SSH_AUTH_SOCK|SSH_ASKPASS"
    r"|GITHUB_(ENV|OUTPUT|PATH|STATE|STEP_SUMMARY)"
    r"|HIDRATADOR_(APPLY|ENDPOINT|MODEL|RESULT)"
)
SHORTEST_SECRET = 8  # anything shorter would match innocent text


def is_github_secret(name: str) -> bool:
    return bool(re.fullmatch(_GITHUB_SECRET, name, re.IGNORECASE))


def without_github(environ: Mapping[str, str], token: str = "") -> dict[str, str]:
    """Drops GitHub credentials by name, by shape, and as copies under any other name."""
    known = {token, *(value for name, value in environ.items() if is_github_secret(name))}
    secrets = [secret for secret in known if len(secret) >= SHORTEST_SECRET]
    return {
        name: value
        for name, value in environ.items()
        if not is_github_secret(name)
        and not re.fullmatch(_WITHHELD, name)
        and not re.search(_TOKEN_SHAPE, value)
        and (name == "PATH" or not any(secret in value for secret in secrets))
    }


def with_one_key(
    environ: Mapping[str, str], key_env: str | None, all_keys: Collection[str]
) -> dict[str, str]:
    """The environment of a route: its own key, and no other rung's or provider's."""
    return {
        name: value
        for name, value in environ.items()
        if name == key_env or not (name in all_keys or _is_own_login(name))
    }


def model_credentials(environ: Mapping[str, str], key_env: str | None) -> dict[str, str]:
    """The variables that an agent needs to reach its model, and nothing else."""
    return {k: v for k, v in environ.items() if k == key_env or _is_own_login(k)}


def redacted(words: str, environ: Mapping[str, str], all_keys: Collection[str]) -> str:
    """Takes the keys that an agent was given, and any that look like one, out of its report."""
    for name, value in environ.items():
        secret = name in all_keys or re.search(r"(KEY|TOKEN|SECRET|PASSWORD)$", name)
        if secret and len(value) >= SHORTEST_SECRET:
            words = words.replace(value, REDACTED)
    return redact(words)


def _is_own_login(name: str) -> bool:
    """Whether a variable makes some agent use its own login or provider instead of a route."""
    return any(re.fullmatch(agent.credentials, name) for agent in agents().values())
