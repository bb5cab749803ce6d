"""The entry point: finds the command, runs it, and turns any ending into one result."""

import gc
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

import click

from hidratador.cli import output
from hidratador.cli.context import Context
from hidratador.cli.frame import global_options
from hidratador.core.errors import Refusal, ValidationError, nearest

# Each module's commands. Only the module of the command in use is imported.
SECTIONS = {
    "Set up": {"demo": "demo", "setup": "setup", "doctor": "doctor", "admin": "init"},
    "Keep the board": {"polling": "poll reconcile publish"},
    "Tasks": {
        "editing": "task-add triage task-update decide hold resume gate",
        "reading": "task-show task-list next status failures",
    },
    "Work": {
        "working": "start checkpoint finish release fail",
        "packets": "pack expand context-add context-list checkpoints",
        "run": "run",
        "sandbox": "sandbox",
    },
    "Supervise": {
        "watch": "watch",
        "dashboard": "dashboard dashboard-preview",
        "dag": "dag",
        "supervising": "events invoke",
    },
    "Your data": {"admin": "export backup"},
}
COMMANDS = {
    name: module
    for section in SECTIONS.values()
    for module, names in section.items()
    for name in names.split()
}
ALIASES = {"github-poll": "poll", "github-publish": "publish"}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        name = ALIASES.get(cmd_name, cmd_name)
        if name not in COMMANDS:
            guess = nearest(name, list(COMMANDS), cutoff=0.5)
            hint = f"Did you mean `hidratador {guess}`?" if guess else "hidratador --help"
            raise ValidationError(f"no such command: {name}", hint)
        module = import_module(f".{COMMANDS[name]}", __package__)
        found = (item for item in vars(module).values() if isinstance(item, click.Command))
        return next(command for command in found if command.name == name)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        command = self.get_command(ctx, args[0])
        ctx.obj.command = command.name
        return command.name, command, args[1:]

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, section in SECTIONS.items():
            names = " ".join(section.values()).split()
            with formatter.section(title):
                formatter.write_dl(
                    [(n, self.get_command(ctx, n).get_short_help_str(70)) for n in names]
                )


@click.group(
    cls=Commands,
    params=global_options(),
    no_args_is_help=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="hidratador")
def hidratador() -> None:
    """Run many coding agents, and people, on one GitHub repository.

    Nothing is written to GitHub without --apply. Try `hidratador demo` first.
    """


def execute(arguments: Sequence[str], context: Context | None = None) -> output.Outcome:
    """Runs one command line. Only `--help` and `--version` print anything themselves."""
    context = context or Context()
    try:
        _check_text(arguments)
        with hidratador.make_context("hidratador", list(arguments), obj=context) as ctx:
            return output.succeeded(context, hidratador.invoke(ctx))
    except click.exceptions.Exit:
        return output.Outcome(0, {})
    except click.ClickException as error:
        hint = " ".join(filter(None, ["hidratador", context.command, "--help"]))
        return output.refused(context, ValidationError(error.format_message(), hint))
    except Refusal as refusal:
        return output.refused(context, refusal)
    except KeyboardInterrupt:
        return output.refused(context, output.Interrupted())
    finally:
        context.close()


def main() -> None:
    gc.set_threshold(50_000)  # imports make many objects and no garbage
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    arguments, context = sys.argv[1:], Context()
    if not arguments and sys.stdout.isatty():
        arguments = ["--help"]
    try:
        outcome = execute(arguments, context)
    except Exception as error:
        if os.environ.get("HIDRATADOR_DEBUG"):
            raise
        outcome = output.refused(context, output.Fault(error))
    own = arguments[: arguments.index("--")] if "--" in arguments else arguments
    output.emit(outcome, context, as_json="--json" in own, compact="--compact" in own)
    gc.freeze()  # spares a last collection at exit
    sys.exit(outcome.code)


def _check_text(arguments: Sequence[str]) -> None:
    try:
        "".join(arguments).encode()
    except UnicodeError:
        raise ValidationError(
            "an argument is not valid UTF-8 text", "Check its encoding."
        ) from None
