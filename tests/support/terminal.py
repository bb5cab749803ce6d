"""What a command leaves on a person's screen."""

import io
import os
from contextlib import chdir, redirect_stderr, redirect_stdout
from unittest.mock import patch

from hidratador.cli import output
from hidratador.cli.app import execute
from hidratador.cli.frame import Invocation


class Screen(io.StringIO):
    def isatty(self):
        return True


def screen(machine, *arguments, cwd=None):
    """In this process, with no colours and no animation."""
    shown, invocation = Screen(), Invocation()
    with (
        patch.dict(os.environ, machine.env | {"COLUMNS": "100", "TTY_COMPATIBLE": "0"}, clear=True),
        patch.object(Invocation, "on_terminal", True),
        chdir(cwd or machine.home),
        redirect_stdout(shown),
        redirect_stderr(shown),
    ):
        response = execute([str(argument) for argument in arguments], invocation)
        output.emit(response, invocation, as_json=False, compact=False)
    return "\n".join(map(str.rstrip, shown.getvalue().strip().splitlines()))
