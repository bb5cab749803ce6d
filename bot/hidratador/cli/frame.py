"""What every command shares: the global flags, and how it is declared."""

import os
import sys
from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from hidratador.api.backend import LOCAL_BOARD, Backend, BoardSettings
from hidratador.api.board import Board
from hidratador.api.results import Result
from hidratador.core.codec import JSON

DRY_RUN = "Dry run: nothing was written. Add --apply to write."
_ESTIMATED = "This token may not ask for permissions; author_association stood in for them."


class Invocation:
    """One command line: its global flags, and how its result is to be shown."""

    def __init__(self, repo: str = "", db: str = "", apply: bool = False, lease: int = 0) -> None:
        self.repo, self.db, self.apply, self.lease = repo, db, apply, lease
        self.local = self.offline = self.json = self.compact = self.verbose = False
        self.command: str | None = None
        self.raw: str | None = None  # text to print in place of the result
        self.show: Callable[[JSON], None] | None = None  # the command's own terminal view
        self.notices: list[str] = []
        self._spinner: Any = None

    @property
    def on_terminal(self) -> bool:
        return os.isatty(1) and not (self.json or self.compact)

    def progress(self, text: str) -> None:
        if self.on_terminal and os.isatty(2) and not self.verbose:
            if self._spinner is None:
                from rich.console import Console

                self._spinner = Console(stderr=True).status(text)
                self._spinner.start()
            self._spinner.update(text)

    def end_progress(self) -> None:
        if self._spinner:
            self._spinner.stop()


def current() -> Invocation:
    invocation: Invocation = click.get_current_context().obj
    return invocation


def global_options(hidden: bool = False) -> list[click.Parameter]:
    """They work before or after the command. The variables count only once, before it."""

    def keep(ctx: click.Context, option: click.Parameter, value: object) -> None:
        if value not in (None, False) and option.name:
            setattr(ctx.obj, option.name, value)

    def option(flags: str, text: str, variable: str = "", **kind: Any) -> click.Option:
        envvar = f"HIDRATADOR_{variable}" if variable and not hidden else None
        shared = {"callback": keep, "expose_value": False, "hidden": hidden, "show_envvar": True}
        return click.Option(flags.split(), help=text, envvar=envvar, **shared, **kind)  # type: ignore[arg-type]

    switch = {"is_flag": True, "type": bool}
    return [
        option("--repo", "The GitHub repository to work on.", "REPO", metavar="OWNER/NAME"),
        option("--local", "Work on the local board, which needs no GitHub.", is_flag=True),
        option("--apply", "Write to GitHub; the default is a dry run.", "APPLY", **switch),
        option("--offline", "Answer from the mirror without syncing.", is_flag=True),
        option("--db", "The ledger file.", "DB", metavar="FILE"),
        option("--json", "Print JSON on a terminal too.", is_flag=True),
        option("--compact", "Print JSON on one line.", is_flag=True),
        option("-v --verbose", "Log requests and decisions to standard error.", "DEBUG", **switch),
    ]


def command(
    name: str, from_origin: bool = False, dry_run: str = DRY_RUN, **settings: Any
) -> Callable[[Callable[..., Result | JSON]], click.Command]:
    """Declares a command: a function from the board and its parameters to its result.

    `dry_run` is what to say when it was one.
    """

    def declare(function: Callable[..., Result | JSON]) -> click.Command:
        @wraps(function)
        def run(**parameters: object) -> JSON:
            given = current()
            if given.verbose:
                log_to_stderr()
            board_settings = BoardSettings(
                repo=given.repo,
                local=given.local,
                db=given.db,
                apply=given.apply,
                offline=given.offline,
                from_origin=from_origin,
                lease=given.lease,
            )
            with Board(Backend(board_settings, given.progress)) as board:
                result = function(board, **parameters)
            keys = vars(result) if isinstance(result, Result) else result
            if "permissions_estimated" in keys:
                given.notices.append(_ESTIMATED)
            if dry_run and keys.get("applied") is False:
                given.notices.append(dry_run)
            return {"ok": True, "command": name, "board": LOCAL_BOARD} | keys

        made: click.Command = click.command(
            name, epilog="`hidratador --help` lists the global flags.", **settings
        )(run)
        made.params += global_options(hidden=True)
        return made

    return declare


def view(module: str, function: str = "show") -> Callable[[JSON], None]:
    """A terminal view that is loaded only if it is used."""

    def show(result: JSON) -> None:
        from importlib import import_module

        getattr(import_module(f"hidratador.cli.views.{module}"), function)(result)

    return show


def log_to_stderr() -> None:
    """Only our own loggers: PyGithub's would show whole replies, and the tokens in them."""
    import logging

    from hidratador.text.redact import redact

    class Plain(logging.Formatter):
        def formatMessage(self, record: logging.LogRecord) -> str:
            return printable(super().formatMessage(record))

        def format(self, record: logging.LogRecord) -> str:
            return redact(super().format(record))

    class Stderr(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            print(self.format(record), file=sys.stderr)  # which a live view redirects

    logger, handler = logging.getLogger("hidratador"), Stderr()
    handler.setFormatter(Plain("%(asctime)s.%(msecs)03d %(module)s: %(message)s", "%H:%M:%S"))
    logger.handlers, logger.propagate = [handler], False
    logger.setLevel(logging.DEBUG)


def printable(line: str) -> str:
    return "".join(character if character.isprintable() else " " for character in line)
