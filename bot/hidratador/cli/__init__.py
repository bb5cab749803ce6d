"""The command line. The Action's `command` input goes through it too."""

from hidratador.cli.app import execute, main
from hidratador.cli.frame import Invocation, log_to_stderr
from hidratador.cli.output import dumps

__all__ = ["Invocation", "dumps", "execute", "log_to_stderr", "main"]
