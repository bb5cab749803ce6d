"""A job on a runner, as far as the Action can tell, and a workflow's expressions."""

import io
import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import chdir, redirect_stdout
from types import SimpleNamespace
from unittest.mock import patch

import yaml

from hidratador.action import entry as action
from support import ROOT
from support.world import REPO

DEFINITION = yaml.safe_load((ROOT / "action.yml").read_text())
UV = shutil.which("uv")


def about(issue, what="labeled", **more):
    """As much of an event as the Action reads."""
    labels = [{"name": name} for name in issue.labels]
    return {"action": what, "issue": {"number": issue.number, "labels": labels}} | more


class Job:
    """It starts with an empty workspace and no ledger."""

    def __init__(self, world):
        machine = world.machine()
        self.world, self.workspace, self.temp = world, machine.home, machine.home / "temp"
        self.temp.mkdir()
        self.env = {name: v for name, v in machine.env.items() if not name.startswith("HIDRATADOR")}
        self.env |= {"GITHUB_REPOSITORY": REPO, "RUNNER_TEMP": str(self.temp)}
        for name in ("EVENT_PATH", "OUTPUT", "STEP_SUMMARY", "ENV", "PATH"):
            self.env[f"GITHUB_{name}"] = str(self.temp / name)

    def use(self, event=None, apply="false", command="", runners="1"):
        """The Action's entry, in this process."""
        self._begin(event)
        given = {"ACTION_APPLY": apply, "ACTION_COMMAND": command, "ACTION_RUNNERS": runners}
        env = self.env | given | {"HIDRATADOR_TOKEN": self.world.bot.token}
        with (
            patch.dict(os.environ, env, clear=True),
            chdir(self.workspace),
            redirect_stdout(io.StringIO()) as log,
        ):
            return self._end(action.run(), log.getvalue())

    def step(self, name, event=None, **inputs):
        """One of action.yml's own scripts. uv and Python stand for the steps that fetch them."""
        self._begin(event)
        (step,) = (step for step in DEFINITION["runs"]["steps"] if step.get("name") == name)
        inputs = {"apply": "false", "command": "", "token": self.world.bot.token} | inputs
        inputs = {"app-id": "", "app-private-key": "", "runners": "1"} | inputs
        known = {f"inputs.{key}": value for key, value in inputs.items()} | {
            "github.action_path": str(ROOT),
            "steps.uv.outputs.uv-path": UV,
            "steps.python.outputs.python-path": os.path.realpath(sys.executable),
        }

        def filled(text):
            return re.sub(r"\$\{\{ (\S+) \}\}", lambda match: known[match[1]], text)

        done = subprocess.run(
            ["bash", "-eo", "pipefail", "-c", step["run"]],
            cwd=filled(step.get("working-directory", str(self.workspace))),
            env=self.env | {key: filled(value) for key, value in step["env"].items()},
            capture_output=True,
            encoding="utf-8",
        )
        return self._end(done.returncode, done.stdout + done.stderr)

    def _begin(self, event):
        for name in ("OUTPUT", "STEP_SUMMARY"):
            (self.temp / name).write_text("")
        (self.temp / "EVENT_PATH").write_text(json.dumps(event or {}))

    def _end(self, code, log):
        self.world.github.raise_errors()
        pairs = re.findall(r"(?s)([\w-]+)<<(\w+)\n(.*?)\n\2\n", (self.temp / "OUTPUT").read_text())
        outputs = dict.fromkeys(DEFINITION["outputs"], "") | {n: value for n, _, value in pairs}
        assert outputs.keys() - {"salvage", "salvage-name"} == DEFINITION["outputs"].keys()
        return SimpleNamespace(
            code=code,
            log=log,
            outputs=outputs,
            result=json.loads(outputs["result"] or "{}"),
            summary=(self.temp / "STEP_SUMMARY").read_text(),
            obeyed=re.sub(r"(?sm)^::stop-commands::(\w+)$.*?^::\1::$", "", log).strip(),
        )


def evaluate(expression, github):
    """The part of GitHub's expression language that the installed workflow uses."""

    def look_up(value, path):
        if not path or value is None:
            return value.lower() if isinstance(value, str) else value
        if path[0] == "*":
            return [look_up(item, path[1:]) for item in value]
        return look_up(value.get(path[0]), path[1:])

    def translated(match):
        word = match[0]
        if word.startswith("'"):
            return repr(word[1:-1].replace("''", "'").lower())
        if word.startswith("github."):
            return repr(look_up(github, word.split(".")[1:]))
        return {"&&": " and ", "||": " or ", "!": " not "}[word]

    text = expression.strip().removeprefix("${{").removesuffix("}}")
    python = re.sub(r"'(?:[^']|'')*'|github\.[\w.*]+|&&|\|\||!(?!=)", translated, text)
    functions = {
        "contains": lambda whole, part: part in (whole or ""),
        "toJSON": json.dumps,
        "startsWith": lambda whole, part: (whole or "").startswith(part),
    }
    return eval(f"({python})", functions)
