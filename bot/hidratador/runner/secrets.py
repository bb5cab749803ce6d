"""The secrets that this machine holds, so that none is pushed, posted or logged."""

import re
from collections.abc import Collection, Iterable, Mapping

from hidratador.text.redact import REDACTED, redact, secrets_in

SHORTEST_SECRET = 8  # anything shorter would match innocent text
_SECRET_NAME = r"(?i)(?<![a-z])(KEY|APIKEY|TOKEN|SECRETS?|CREDENTIALS?)(?![a-z])|PASSW(OR)?D"


def is_secret(name: str, value: str) -> bool:
    return bool(re.search(_SECRET_NAME, name) or secrets_in(value))


class Secrets:
    def __init__(
        self, environ: Mapping[str, str], names: Collection[str] = (), more: Iterable[str] = ()
    ) -> None:
        """`names` are secret variables too, whatever they are called; `more` are values."""
        values = {*more, *(v for n, v in environ.items() if n in names or is_secret(n, v))}
        values |= {part for value in values for part in secrets_in(value)}
        # A log is redacted a line at a time, and a file may have other line ends.
        lines = {line.strip() for value in values for line in value.splitlines()}
        long = (line for line in lines if len(line) >= SHORTEST_SECRET and line[:5] != "-----")
        self._values = sorted(long, key=len, reverse=True)

    def values_in(self, text: str) -> list[str]:
        return [value for value in self._values if value in text]

    def redact(self, text: str) -> str:
        for value in self.values_in(text):
            text = text.replace(value, REDACTED)
        return redact(text)
