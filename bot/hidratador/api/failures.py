"""How a failed command is reported to a program: an exit code, and one JSON object."""

from hidratador.core.codec import JSON
from hidratador.core.errors import Refusal

_BUG = "This is a bug. Set HIDRATADOR_DEBUG=1 to see where, and please report it."
_AGAIN = "Run it again; a poll finishes what was begun."


def failure(command: str | None, error: BaseException) -> tuple[int, JSON]:
    if isinstance(error, Refusal):
        code, kind, message, hint = error.exit_code, error.kind, error.message, error.hint
    elif isinstance(error, KeyboardInterrupt):
        code, kind, message, hint = 130, "interrupted", "interrupted", _AGAIN
    else:
        import logging

        logging.getLogger(__name__).debug("a bug in %s", command, exc_info=error)
        code, kind, message, hint = 1, "internal", f"{type(error).__name__}: {error}", _BUG
    keys = {"ok": False, "command": command, "board": None, "kind": kind, "error": message}
    return code, keys | {"hint": hint} | getattr(error, "details", {})
