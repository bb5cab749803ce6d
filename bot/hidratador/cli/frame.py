"""What every command shares: the global flags, and how it is declared."""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

import click

from hidratador.cli.context import Context
from hidratador.core.errors import ValidationError

Result = dict[str, Any]
MAX_FILE_BYTES = 1_000_000


def global_options(hidden: bool = False) -> list[click.Parameter]:
    """They work before or after the command. The variables count only once, before it."""

    def keep(ctx: click.Context, option: click.Parameter, value: object) -> None:
        if value not in (None, False) and option.name:
            setattr(ctx.obj, option.name, value)

    def option(flag: str, text: str, variable: str = "", **kind: Any) -> click.Option:
        envvar = f"HIDRATADOR_{variable}" if variable and not hidden else None
        shared = {"callback": keep, "expose_value": False, "hidden": hidden, "show_envvar": True}
        return click.Option([flag], help=text, envvar=envvar, **shared, **kind)  # type: ignore[arg-type]

    return [
        option("--repo", "The GitHub repository to work on.", "REPO", metavar="OWNER/NAME"),
        option("--local", "Work on the local board, which needs no GitHub.", is_flag=True),
        option(
            "--apply",
            "Write to GitHub; the default is a dry run.",
            "APPLY",
            is_flag=True,
            type=bool,
        ),
        option("--offline", "Answer from the mirror without syncing.", is_flag=True),
        option("--db", "The ledger file.", "DB", metavar="FILE"),
        option("--json", "Print JSON on a terminal too.", is_flag=True),
        option("--compact", "Print JSON on one line.", is_flag=True),
    ]


def command(
    name: str, writes: bool = False, **settings: Any
) -> Callable[[Callable[..., Result]], click.Command]:
    """Declares a command: a function from the Context and its parameters to its JSON keys."""

    def declare(function: Callable[..., Result]) -> click.Command:
        @wraps(function)
        def run(**parameters: object) -> Result:
            context: Context = click.get_current_context().obj
            context.can_write = writes
            return function(context, **parameters)

        made: click.Command = click.command(
            name, epilog="`hidratador --help` lists the global flags.", **settings
        )(run)
        made.params += global_options(hidden=True)
        return made

    return declare


class Word(click.Choice[str]):
    """One of some words, in any letter case and with any separator."""

    def __init__(self, words: Sequence[str], **synonyms: str) -> None:
        super().__init__(words)
        self._spellings = {word.lower(): word for word in words} | synonyms

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        spelling = "_".join(value.lower().replace("-", " ").split())
        return super().convert(self._spellings.get(spelling, value), param, ctx)


def not_blank(ctx: click.Context, parameter: click.Parameter, value: str) -> str:
    if not value.strip():
        raise click.BadParameter("it is empty.")
    return value


def text_or_file(text: str | None, path: str | None, flags: str) -> str:
    """The text of one of two options, such as "--body or --body-file". "-" is standard input."""
    if (text is None) == (path is None):
        raise click.UsageError(f"Give one of {flags}.")
    if path is None:
        return text or ""
    try:
        with click.open_file(path, encoding="utf-8-sig") as file:
            content: str = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise ValidationError(f"cannot read {path}: {error.strerror}", "Check the path.") from None
    except UnicodeError:
        content = "\0"
    if "\0" in content:
        raise ValidationError(f"{path} is binary, or not UTF-8 text", "Save it as UTF-8 text.")
    if len(content) > MAX_FILE_BYTES:
        raise ValidationError(f"{path} is too large to post", "Shorten it, or link to it.")
    return content
