"""The secrets that this machine holds, so that none is pushed, posted or logged."""

import re
from collections.abc import Collection, Iterable, Mapping

from hidratador.text.redact import REDACTED, redact, secrets_in

SHORTEST_SECRET = 8  # anything shorter would match innocent text
_SECRET_NAME = (
    r"(?i)(?<![a-z])(KEY|APIKEY|TOKEN|SECRETS?|CREDENTIALS?)(?![a-z])|PASSW(OR)?D|PASSPHRASE"
    r"|.[_.-](PASS|PWD)$"
)
# What people set where no real password is needed. Projects are full of these words.
_PLACEHOLDER_WORDS = (
    "postgres|postgresql|mysql|mariadb|mongo|mongodb|redis|rabbitmq|minio|elastic|localhost|local"
    "|password|passwd|passw0rd|pass|secret|token|key|api|db|database|admin|administrator|root|user"
    "|guest|change|changeme|changeit|replace|me|this|test|testing|dev|development|example|sample"
    "|dummy|fake|default|placeholder|insecure|super|my|your|here|not|a|real|set|none|null|unused"
    "|undefined|required|optional|enabled|disabled|redacted"
)
_PLACEHOLDER = (
    rf"(?i)(?:(?:{_PLACEHOLDER_WORDS})[ _.-]?){{1,6}}(?:1|12|123|1234)?|12345678?9?|[x*]+"
)


def is_secret(name: str, value: str) -> bool:
    return bool(re.search(_SECRET_NAME, name) or secrets_in(value))


def real_secrets_in(text: str) -> list[str]:
    """By their shape, but for placeholders, as in `postgres://postgres:postgres@localhost`."""
    return [secret for secret in secrets_in(text) if not re.fullmatch(_PLACEHOLDER, secret)]


class Secrets:
    def __init__(
        self, environ: Mapping[str, str], names: Collection[str] = (), more: Iterable[str] = ()
    ) -> None:
        """`names` are secret variables too, whatever they are called; `more` are values."""
        values = set(more) | {
            value
            for name, value in environ.items()
            if name in names or re.search(_SECRET_NAME, name) or real_secrets_in(value)
        }
        values |= {part for value in values for part in secrets_in(value)}
        # A log is redacted a line at a time, and a file may have other line ends.
        lines = {line.strip() for value in values for line in value.splitlines()}
        long = (line for line in lines if len(line) >= SHORTEST_SECRET and line[:5] != "-----")
        real = (line for line in long if not re.fullmatch(_PLACEHOLDER, line))
        self._values = sorted(real, key=len, reverse=True)

    def values_in(self, text: str) -> list[str]:
        return [value for value in self._values if value in text]

    def redact(self, text: str) -> str:
        for value in self.values_in(text):
            text = text.replace(value, REDACTED)
        return redact(text)
