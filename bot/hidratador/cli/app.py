"""The entry point: finds the command, runs it, and turns any ending into one result."""

import gc
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

import click

from hidratador.api.failures import failure
from hidratador.cli import output
from hidratador.cli.frame import Invocation, global_options
from hidratador.core.errors import Refusal, ValidationError, nearest

# Each module's commands. Only the module of the command in use is imported.
SECTIONS = {
    "Set up": {"setup": "demo setup doctor", "upkeep": "init"},
    "Keep the board": {"upkeep": "poll reconcile publish"},
    "Tasks": {
        "tasks": "task-add triage task-update decide hold resume gate task-show task-list next",
        "reports": "status failures cost",
    },
    "Work": {
        "sessions": "start checkpoint finish release fail",
        "packets": "pack expand context-add context-list checkpoints",
        "run": "run verify logs sandbox",
        "mcp": "mcp",
    },
    "Supervise": {
        "watch": "watch dashboard",
        "reports": "dashboard-preview dag events",
        "upkeep": "invoke",
    },
    "Your data": {"reports": "export", "upkeep": "backup"},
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
        module = import_module(f"hidratador.cli.commands.{COMMANDS[name]}")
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


def execute(arguments: Sequence[str], invocation: Invocation | None = None) -> output.Response:
    """Runs one command line. Only `--help` and `--version` print anything themselves."""
    invocation = invocation or Invocation()
    try:
        _check_text(arguments)
        with hidratador.make_context("hidratador", list(arguments), obj=invocation) as ctx:
            return output.Response(0, hidratador.invoke(ctx))
    except click.exceptions.Exit:
        return output.Response(0, {})
    except click.ClickException as error:
        hint = " ".join(filter(None, ["hidratador", invocation.command, "--help"]))
        misuse = ValidationError(error.format_message(), hint)
        return output.Response(*failure(invocation.command, misuse))
    except (Refusal, KeyboardInterrupt) as error:
        return output.Response(*failure(invocation.command, error))
    finally:
        invocation.end_progress()


def main() -> None:
    gc.set_threshold(200_000)  # imports make many objects and no garbage
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    arguments, invocation = sys.argv[1:], Invocation()
    if not arguments and sys.stdout.isatty():
        arguments = ["--help"]
    try:
        response = execute(arguments, invocation)
    except Exception as error:
        response = output.Response(*failure(invocation.command, error))
    own = arguments[: arguments.index("--")] if "--" in arguments else arguments
    output.emit(response, invocation, as_json="--json" in own, compact="--compact" in own)
    gc.freeze()  # spares a last collection at exit
    sys.exit(response.code)


def _check_text(arguments: Sequence[str]) -> None:
    try:
        "".join(arguments).encode()
    except UnicodeError:
        hint = "Check its encoding."
        raise ValidationError("an argument is not valid UTF-8 text", hint) from None
