"""Reads a failed command's output for a cause that lies in this machine or in its tools."""

import os
import re
import shutil

_PROGRAM = r"([A-Za-z][\w.+-]{0,60})"
# As shells, env, make, xargs, uv, Poetry, pre-commit, Node and Python say it.
_MISSING_PROGRAM = (
    rf"(?m)^(?:\S*sh|\S+: (?:line )?[0-9]+): (?:exec: )?{_PROGRAM}: (?:command )?not found$",
    rf"(?m)^\S*(?:env|make|xargs)\S*: ['\u2018]?{_PROGRAM}['\u2019]?: No such file",
    rf"Failed to spawn: `{_PROGRAM}`",
    rf"Command not found: {_PROGRAM}",
    rf"Executable `{_PROGRAM}` not found",
    rf"\bspawn(?:Sync)? {_PROGRAM} ENOENT",
)
_CAUSES = {
    r"lockfile .{0,40}needs to be updated|ERR_PNPM_OUTDATED_LOCKFILE|package-lock\.json .* in sync"
    r"|changed significantly since poetry\.lock|lock file .* needs to be updated"
    r"|lockfile (needs to be updated|would have been modified)": (
        "The lock file is out of date: update it with the project's package manager, and commit it"
    ),
    r"ensurepip is not\s+available": (
        "This Python cannot make virtual environments: on Debian or Ubuntu, install python3-venv"
    ),
    r"requires a different Python|No interpreter found for|not supported by the project"
    r"|could not find python interpreter": (
        "The project needs another version of Python: install it, and put it on PATH"
    ),
    r"ERR_PNPM_UNSUPPORTED_ENGINE|npm (error|ERR!) code EBADENGINE|engine .node. is incompatible": (
        "The project needs another version of Node.js: install it, and put it on PATH"
    ),
    r"No space left on device": "The disk is full: free some space, or set TMPDIR to a larger one",
}


def known_cause(output: str, in_container: bool) -> str:
    """With its remedy, or ""."""
    output = output[-20_000:]
    for pattern in _MISSING_PROGRAM:
        if names := re.findall(pattern, output):
            return _missing(names[-1], in_container)
    return next((advice for pattern, advice in _CAUSES.items() if re.search(pattern, output)), "")


def _missing(program: str, in_container: bool) -> str:
    if in_container:
        return f"`{program}` is not in the container: pass an --image that holds it"
    if found := shutil.which(program):  # such as in the user's own virtual environment
        return (
            f"`{program}` was not found, since {os.path.dirname(found)} is not on a run's PATH: "
            "install it in a `setup` command, or for the whole machine"
        )
    return f"`{program}` was not found: install it on this machine, or in a `setup` command"
