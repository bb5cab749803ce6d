"""Which of our environment variables an agent may see."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from hidratador.runner.agents import agents
from hidratador.runner.confine.paths import within
from hidratador.runner.secrets import SHORTEST_SECRET

_GITHUB_SECRET = r"(HIDRATADOR|GH|GITHUB|ACTIONS)_\w*(TOKEN|PAT\b|PRIVATE_KEY)\w*"
_TOKEN_SHAPE = r"\bgh[pousr]_[A-Za-z0-9]{20}|\bgithub_pat_\w{20}"
# Ways to borrow our credentials, to steer git or a later workflow step, or left by an outer run.
_WITHHELD = (
    r"GIT_(?!AUTHOR_|COMMITTER_EMAIL|SSL_|CEILING_|EXEC_PATH|CONFIG_(GLOBAL|SYSTEM|NOSYSTEM))\w+"
    r"|VSCODE_GIT_\w+|SSH_AUTH_SOCK|SSH_ASKPASS"
    r"|GITHUB_(ENV|OUTPUT|PATH|STATE|STEP_SUMMARY)"
    r"|HIDRATADOR_(APPLY|ENDPOINT|MODEL|RESULT|API_KEY|SALVAGE)"
)
_OWN_ENVIRONMENT = r"VIRTUAL_ENV(_PROMPT)?|UV_PROJECT(_ENVIRONMENT)?|(POETRY|PIPENV)_ACTIVE|OLDPWD"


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


def without_own_environment(environ: Mapping[str, str], checkout: Path | None) -> dict[str, str]:
    """An installer would otherwise repoint the user's virtualenv at a temporary folder."""
    own = [path for path in (checkout, environ.get("VIRTUAL_ENV")) if path]

    def elsewhere(paths: str) -> str:
        entries = paths.split(os.pathsep)
        return os.pathsep.join(e for e in entries if not (os.path.isabs(e) and within(e, own)))

    return {
        name: elsewhere(value) if name.endswith("PATH") else value
        for name, value in environ.items()
        if not re.fullmatch(_OWN_ENVIRONMENT, name)
    }


def is_model_credential(name: str) -> bool:
    """Whether a variable leads some agent to its own login or provider."""
    return any(re.fullmatch(agent.credentials, name) for agent in agents().values())
