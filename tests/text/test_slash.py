"""Which lines of a comment are `/task` commands."""

import subprocess
import sys

import pytest

from hidratador.text.quoting import fenced, inline
from hidratador.text.slash import slash_commands


@pytest.mark.parametrize(
    "body",
    [
        *("/task ready", "/Task READY.", "\ufeff  /task\tready \r\n", "/task: ready!"),
        *("Mine.\r\n/task ready", "- one\n/task ready", "> quoted\n\n/task ready"),
        *("```\ncode\n```\n/task ready", "<!-- note -->\n/task ready", "a ` b\n/task ready"),
        *('<img src="a.png">\n/task ready', "Use `<pre>`.\n\n/task ready"),
    ],
)
def test_a_command_starts_a_line(body):
    assert slash_commands(body) == [("ready", "")]


@pytest.mark.parametrize(
    "body",
    [
        *("Try /task cancel", "/tasks cancel", "/task-list", "- /task cancel"),
        *("    /task cancel", "\t/task cancel", "~~~\n/task cancel", "- ```\n  /task cancel"),
        *("> /task cancel", "> They said\n/task cancel", "`a\n/task cancel\n`"),
        *("<!--\n/task cancel\n-->", "a <!--\n/task cancel\n-->", "<!--\n\n/task cancel"),
        *("<pre>\n/task cancel\n</pre>", "<blockquote>\n\n/task cancel\n\n</blockquote>"),
        *(fenced("```\n/task cancel"), inline("/task cancel")),
    ],
)
def test_what_is_no_command(body):
    assert slash_commands(body) == []


def test_a_commands_text_runs_to_the_next_command():
    log = "```\n/task cancel\n<!-- kept -->\n```"
    body = f"/task context See<!-- hidden --> this:\n{log}\n\n/task acept now\n/task"
    assert slash_commands(body) == [("context", f"See this:\n{log}"), ("acept", "now"), ("", "")]


def test_plain_comments_and_briefs_load_no_markdown_parser():
    script = """
import sys
from hidratador.core.briefs.reader import read_brief
from hidratador.core.briefs.writer import compose
from hidratador.text.slash import slash_commands
slash_commands("> Some ```code```"), slash_commands("Mine.\\n/task start")
read_brief("", compose({"objective": "Add `x`.", "scope": "a, b", "budget": "5k"}, ""), "")
print("markdown_it" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
