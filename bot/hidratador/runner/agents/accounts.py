"""The user's account with a provider: its address, and the key or login that stays outside."""

import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from hidratador import clock
from hidratador.core.codec import JSON
from hidratador.runner.confine.gateway.gateway import Key, Provider
from hidratador.runner.confine.process import Program, run_process
from hidratador.runner.endings import Ending

RENEWAL_SECONDS = 60
_MAX_OUTPUT = 1 << 16
_RENEWING = threading.Lock()  # a refresh token works once, so parallel jobs take turns


class Account(NamedTuple):
    provider: Provider  # with no URL if only the agent itself can speak to it, as with Bedrock
    variable: str = ""  # in which the agent expects this kind of key; none on a route
    file: Path | None = None  # that holds the key or login, unless a variable does
    login: JSON | None = None  # of a login, the parts that are no secret
    model: str = ""  # the one that the user's settings choose, where they are not copied


class ModelAccess(NamedTuple):
    """What an agent is told of an account."""

    url: str
    key: str  # a placeholder, if `url` is the gateway's
    account: Account
    via_gateway: bool = False


class FixedKey:
    def __init__(self, value: str = "") -> None:
        self._value = value.strip()

    def current(self) -> str:
        return self._value

    def replace(self, refused: str) -> bool:
        return False

    def accepted(self) -> None:
        pass


class Token(NamedTuple):
    value: str = ""
    expired: bool = False


class RenewedKey:
    """For one launch. It is renewed once, and again only after the provider has taken it."""

    def __init__(self, read: Callable[[], Token], renew: Callable[[Token], None]) -> None:
        self._read, self._renew = read, renew
        self._may_renew = True

    def current(self) -> str:
        with _RENEWING:  # or we could read a file that is half written
            token = self._read()
        if token.expired and self.replace(token.value):
            token = self._read()
        return token.value

    def replace(self, refused: str) -> bool:
        with _RENEWING:
            token = self._read()
            if token.value == refused and self._may_renew:  # else someone has renewed it already
                self._may_renew = False
                self._renew(token)
                token = self._read()
        return token.value not in (refused, "")

    def accepted(self) -> None:
        self._may_renew = self._may_renew or not self._read().expired


class Outside(NamedTuple):
    """Runs the user's own programs as the user, in an empty folder, with no word of any task."""

    env: Mapping[str, str]
    agent: Path | None  # its program

    def run(
        self,
        argv: Sequence[str],
        env: Mapping[str, str] = {},
        until: Callable[[], bool] = lambda: False,
    ) -> str:
        """Gives what it printed. `env` adds variables, or with an empty value removes them."""
        output, deadline = bytearray(), clock.now() + RENEWAL_SECONDS

        def take(chunk: bytes) -> None:
            output.extend(chunk[: _MAX_OUTPUT - len(output)])

        def reason_to_stop() -> Ending | None:
            return Ending.TIMEOUT if until() or clock.now() > deadline else None

        with suppress(OSError), TemporaryDirectory(prefix="hidratador-") as folder:
            changed = {**self.env, **env, "PWD": folder, "HIDRATADOR_TASK": ""}
            program = Program(argv, {name: value for name, value in changed.items() if value})
            run_process(program, Path(folder), b"", take, lambda chunk: None, reason_to_stop)
        return output.decode(errors="replace").strip()

    def printed_key(self, argv: Sequence[str]) -> Key:
        """What a helper of the user's prints. It is asked again when that is refused."""
        printed: list[Token] = []

        def ask(stale: Token | None = None) -> None:
            printed[:] = [Token(self.run(argv))]

        def read() -> Token:
            if not printed:
                ask()
            return printed[0]

        return RenewedKey(read, ask)
