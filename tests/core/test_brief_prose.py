"""Scopes and dependencies as real issues have them."""

import pytest

from hidratador.core.briefs.reader import read_brief


def read(body):
    return read_brief("A title", body, "acme/api")


@pytest.mark.parametrize(
    ("text", "scope"),
    [
        ("Add an enable/disable switch", ()),
        ("- Read/write access for the admin UI\n- Talk to api.example.com/v1", ()),
        ("Change `app/models` and cli.py, and add a case to tests/unit.", None),
        ("Rework it like this:\n\n```py\nopen('data/a.txt')\n```", ()),
        ("Everything about the pages in web/ and *.css", ("web", ".")),
    ],
)
def test_prose_reserves_only_what_is_clearly_a_path(text, scope):
    brief = read(f"## Scope\n{text}")
    expected = ("app/models", "cli.py", "tests/unit") if scope is None else scope
    assert (brief.scope, brief.prose, len(brief.warnings)) == (expected, True, 1)
    assert text.splitlines()[0] in brief.context


@pytest.mark.parametrize(
    "text",
    [
        "app/api, db",
        "- `app/api` (the routes)\n- db - for the new table",
        "Backend:\n- app/api\n- db",
        "```\napp/api\ndb\n```",
    ],
)
def test_a_list_may_have_captions_remarks_and_a_fence(text):
    brief = read(f"## Scope\n{text}")
    assert (brief.scope, brief.prose, brief.warnings) == (("app/api", "db"), False, ())


@pytest.mark.parametrize(
    "text",
    [
        "- Blocked by: #1\n- Blocks: #2\n- Related: #3",
        "- The schema \u2014 #1\n- **Related to** #3",
        "Depends on:\n- #1\n\nBlocks:\n- #2",
        "#1 (blocks #2)",
    ],
)
def test_a_dependency_is_only_what_must_come_first(text):
    brief = read(f"## Dependencies\n{text}")
    assert (brief.depends_on, brief.problems) == (("1",), ())


def test_a_remark_beside_a_sections_name_reaches_the_worker():
    assert "no indexing" in read("Add search.\n\nScope (no indexing):\n- src/search").context


def test_hidden_parts_are_noted_once():
    assert len(read("<!-- a -->\nOne\n<!-- b -->\nTwo <!-- c -->").hidden) == 1
