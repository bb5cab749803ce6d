"""Briefs, as people and forms write them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hidratador.core.briefs.reader import read_brief
from hidratador.core.briefs.values import read_budget, read_dependencies, read_priority
from hidratador.core.briefs.writer import compose, with_field
from hidratador.core.errors import ValidationError
from hidratador.core.spend import Spend
from hidratador.core.task import Brief
from support.properties import seeded_examples

REPO = "acme/shop"
seeded = seeded_examples(150)

TYPED = {
    "Objective": "Add a health check.",
    "Acceptance criteria": "It answers 200.",
    "Scope": "src/API, db",
    "Budget": "50k",
    "Blocked by": "#3",
    "Priority": "high",
    "Context": "The balancer needs it.",
}
TASK = Brief(
    objective="Add a health check.",
    acceptance="It answers 200.",
    context="The balancer needs it.",
    scope=("src/api", "db"),
    paths=("src/API", "db"),
    budget=50_000,
    depends_on=("3",),
    priority=2,
)
STYLES = [
    *("### {}\n\n{}\n\n", "# {}:\r\n{}\r\n", "## 🎯 {} ##\n{}\n\n---\n", "{}\n===\n{}\n\n"),
    *("**{}**\n{}\n", "__{}:__\n\n{}\n\n", "**{}:** {}\n", "**{}**: {}\n\n", "**{}: {}**\n"),
    *("{}: {}\n", "{}:\n{}\n", "- {}: {}\n", "* [ ] ⚠️ **{}**: {}\r\n", "### {}: {}\n"),
    *("### {} (optional)\n<!-- Budget: 1 -->\n\n{}\n\n", "1. {}:\n   {}\n", "<b>{}:</b> {}\n"),
]


def read(body):
    return read_brief("The title", body, REPO)


def spelt(style, case=str):
    return "".join(style.format(case(name), value) for name, value in TYPED.items())


@pytest.mark.parametrize("style", STYLES)
def test_every_style_is_the_same_task(style):
    for case in (str, str.upper, str.lower):
        assert read("\ufeff" + spelt(style, case))._replace(hidden=()) == TASK


@pytest.mark.parametrize("empty", ["", "_No response_", "None.", "n/a", "-", "```text\n\n```"])
def test_empty_sections_say_nothing(empty):
    names = ("Scope", "Budget", "Depends on", "Priority")
    assert read("".join(f"### {name}\n\n{empty}\n\n" for name in names)) == Brief("The title")


@pytest.mark.parametrize(
    "body",
    [
        "Login fails.\n\n### Steps\n\n1.  Open /login  \n\n\n### Dependencies\n\nreact 18",
        "```\n# Budget\n7\n```\n\n    Budget: 7\n\n> Budget: 7\nScope: db",
        "Scope creep is bad.\nDepends on the weather.\n**Context** menus break.\nbudget_left: 7",
    ],
)
def test_text_that_only_looks_like_a_section_is_the_objective(body):
    assert read(body) == Brief(body)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("Fix it.\nBudget: 5k\nSoon.", Brief("Fix it.\n\nSoon.", budget=5000)),
        ("## Budget\n5k\n\nFix it.\n## Notes\nhi", Brief("Fix it.\n## Notes\nhi", budget=5000)),
        ("Budget:\n\nFix the login page.", Brief("Fix the login page.")),
        ("Context: old\nbug\n\nFix it.", Brief("Fix it.", context="old\nbug")),
        ("Depends on #3\n\nLike #99.", Brief("Like #99.", depends_on=("3",))),
        ("## Depends on\n#3\n\nIt is like #99.", Brief("It is like #99.", depends_on=("3",))),
        ("Scope:\n- db\n\nIt is in a/b.py", Brief("It is in a/b.py", scope=("db",), paths=("db",))),
        ("**Acceptance**\na\n\n**Notes**\nb", Brief("**Notes**\nb", "a")),
        ("## Acceptance\na\n### Edges\nb\n## Steps\nc", Brief("## Steps\nc", "a\n### Edges\nb")),
        ("## Acceptance\n- Budget: is shown", Brief("The title", "- Budget: is shown")),
        ("## Acceptance\na\nBudget: 5k\nb", Brief("The title", "a\n\nb", budget=5000)),
        ("Depends on: #1\nBlocked by: #2, #1", Brief("The title", depends_on=("1", "2"))),
        ("### Priority\n- [ ] High\n- [x] Low", Brief("The title", priority=-1)),
        ("---\nbudget: 5k\n---\nFix it.", Brief("Fix it.", budget=5000)),
    ],
)
def test_where_a_section_ends(body, expected):
    assert read(body) == expected


def test_words_among_the_values_reach_the_worker_as_context():
    brief = read("Fix it.\nScope: Only src/api, and gently\nDepends on: #3 (the schema)")
    assert (brief.objective, brief.scope, brief.depends_on) == ("Fix it.", ("src/api",), ("3",))
    assert brief.context == "Scope: Only src/api, and gently\n\nDepends on: #3 (the schema)"


def test_hidden_text_is_no_part_of_the_brief():
    brief = read("<!--\nBudget: 1\n-->\nFix it.")
    assert (brief.objective, brief.budget, len(brief.hidden)) == ("Fix it.", None, 1)


def test_unreadable_values_are_quoted():
    brief = read("Budget: 5o,ooo\nDepends on: the login work\nPriority: asap\nScope: just the UI")
    assert '"5o,ooo"' in brief.budget_problem
    assert brief.problems == ('cannot read the dependency "the login work"',)
    assert '"just the UI"' in brief.warnings[0] and '"asap"' in brief.warnings[1]
    assert "more than one" in read("Budget: 1k\nBudget: 2k").budget_problem
    assert "line of its own" in read("Budget: 1k, Scope: db").problems[0]


@pytest.mark.parametrize(
    "text",
    [
        *("50k", "0.05M", "0,05m", "50,000", "50_000", "50 000 tokens", "50\u202f000", "50'000"),
        *("5e4", "50000.0", "- [x] 💰 **50K**", "`50k`", "~50k (a guess)", "up to 50 thousand."),
    ],
)
def test_one_budget(text):
    assert read_budget(text) == Spend(50_000)


@pytest.mark.parametrize(
    "text",
    [
        *("50.000", "1.500k", "50,00", "1,2,3", "50k-100k", "50k (or 100k)", "50 (USD)"),
        *("3 days", "50kb", "0", "-5", "1.5", "1001b", "none", "9" * 99),
    ],
)
def test_a_doubtful_budget_is_refused_by_name(text):
    with pytest.raises(ValidationError) as refusal:
        read_budget(text)
    assert f'"{text}"' in refusal.value.message


def test_priorities():
    typed = ["🔴 Critical!", "P1 - soon", "medium", "[p3]", "-5", "- 5", "+7 (soon)"]
    assert list(map(read_priority, typed)) == [3, 2, 1, -1, -5, 5, 7]
    for text in ("urgent", "P10", "1.5", "1 or 2", "1000000001"):
        with pytest.raises(ValidationError, match=text):
            read_priority(text)


@pytest.mark.parametrize(
    "text",
    [
        *("#3 #4", "3, 4", "issues 3 and 4.", "GH-3; `#4`", "~~#2~~ #3/#4", "#3 (see #9), #4"),
        *("- [x] #3 schema\n- [ ] API: #4", "#3 - schema, #4 - API v2", "#3, #4, which needs #9"),
        "https://github.com/Acme/shop/issues/3\n[API](https://github.com/acme/shop/pull/4)",
    ],
)
def test_the_same_dependencies(text):
    assert read_dependencies(text, REPO) == ("3", "4")


def test_dependencies_elsewhere():
    assert read_dependencies("Other/lib#7", REPO) == ("other/lib#7",)
    assert read_dependencies("M-1 (first), schema\n#A B", "") == ("M-1", "schema", "A", "B")


@pytest.mark.parametrize("text", ["#3x", "#3, soon", "#3 or #4", "#3 - #9", "#0", "version 2"])
def test_a_doubtful_dependency_is_refused_by_name(text):
    with pytest.raises(ValidationError, match=text):
        read_dependencies(text, REPO)


def test_a_composed_brief_reads_well():
    fields = {"budget": "5k", "objective": "Fix it.", "scope": "./a/\nb", "depends_on": "3\n4"}
    assert compose(fields, REPO) == (
        "### Objective\n\nFix it.\n\n### Scope\n\n`a`, `b`\n\n"
        "### Budget\n\n5000\n\n### Depends on\n\n#3, #4"
    )


def test_a_name_may_look_like_an_empty_answer():
    brief = read_brief("", compose({"scope": "./none", "depends_on": "#none"}, ""), "")
    assert brief.scope == brief.depends_on == ("none",)


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"budget": "lots"}, '"lots"'),
        ({"scope": "the login page"}, "no list of paths"),
        ({"scop": "db"}, "did you mean scope"),
        ({"objective": "x" * 40_000, "context": "x" * 40_000}, "the limit is 65,000"),
        ({"depends_on": " ".join(f"#{n + 1}" for n in range(101))}, "over 100"),
    ],
)
def test_what_cannot_be_written_is_refused(fields, words):
    with pytest.raises(ValidationError, match=words):
        compose(fields, REPO)


CHANGES = [
    ("objective", "Budget: 1\n### Scope\nList<T>\n```", {}),
    ("acceptance", "- one\n- two\n\nThree.", {}),
    ("context", "", {}),
    ("budget", "1M", {"budget": 10**6}),
    ("budget", "", {"budget": None}),
    ("priority", "low", {"priority": -1}),
    ("scope", "a\nb", {"scope": ("a", "b"), "paths": ("a", "b")}),
    ("depends_on", "7", {"depends_on": ("7",)}),
]


@pytest.mark.parametrize("style", STYLES)
def test_one_field_changes_in_any_style(style):
    body = spelt(style) + "\n<!-- a marker -->"
    for field, value, changed in CHANGES:
        edited = with_field(body, field, value, REPO)
        assert read(edited)._replace(hidden=()) == TASK._replace(**changed or {field: value})
        assert edited.count("<!--") == body.count("<!--")


@pytest.mark.parametrize(
    ("body", "edited"),
    [
        ("<!-- a -->\r\n**Budget:**  5k \r\nEnd ", "<!-- a -->\r\n**Budget:**  7000 \r\nEnd "),
        ("## Budget\n<!-- a -->\n5k\n\nThanks", "## Budget\n<!-- a -->\n7000\n\nThanks"),
        ("Budget: 5k <!-- a -->\nEnd", "Budget: 7000 <!-- a -->\nEnd"),
        ("### Budget\n\n_No response_\n", "### Budget\n\n7000\n"),
        ("Budget: 1\nBudget: 2\nScope: a", "Budget: 7000\nScope: a"),
        ("Fix it.\r\n", "Fix it.\r\n\r\n### Budget\r\n\r\n7000"),
        ("```\nopen", "### Budget\n\n7000\n\n```\nopen"),
    ],
)
def test_an_update_leaves_the_other_bytes_alone(body, edited):
    assert with_field(body, "budget", "7000", REPO) == edited


PIECES = [
    *("\n", "\n", "\n\n", " ", "    ", "# ", "### ", "- ", "> ", "**", "`", "```", "---", ": "),
    *("Objective", "Acceptance", "Scope", "Budget", "Depends on", "Priority", "Context"),
    *("<!--", "-->", "List<T>", "<pre>", "[a]: b", "_No response_", "verbatim", "é", "✅", ","),
    *("5k", "#3", "src/a", "none", "high", "some words"),
]
texts = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)
filled = texts.map(str.strip).filter(bool)


@seeded
@given(filled, filled, filled)
def test_any_text_comes_back_from_a_composed_brief(objective, acceptance, context):
    fields = {"objective": objective, "acceptance": acceptance, "context": context}
    brief = read(compose({**fields, "budget": "7000"}, REPO))
    assert brief == Brief(**fields, budget=7000)


@seeded
@given(texts, st.sampled_from(CHANGES[3:]))
def test_a_value_can_be_set_in_any_body(body, change):
    field, value, changed = change
    before, after = read(body), read(with_field(body, field, value, REPO))
    assert all(getattr(after, name) == wanted for name, wanted in changed.items())
    assert (after.objective, after.acceptance) == (before.objective, before.acceptance)


@seeded
@given(st.lists(texts, min_size=2, max_size=2))
def test_a_sentence_is_never_lost(around):
    brief = read("\n\nKeep these exact words.\n\n".join(around))
    kept = brief.objective + brief.acceptance + brief.context
    assert "Keep these exact words." in kept or brief.hidden


def test_sections_that_could_not_be_checked_for_hidden_text_stop_the_task():
    layered = "Fix it.\n\nSee " + "<" * 9 + "x>" * 9
    assert read(layered).problems == ()
    assert "too intricate" in read(f"{layered}\n\nScope: db").problems[0]


@pytest.mark.parametrize(
    "text",
    [
        "## Base branch\r\n\r\n`release/2.x`",
        "**Base:** release/2.x.",
        "### BASE\n- release/2.x (old)",
    ],
)
def test_a_base_branch_as_people_type_it(text):
    assert read_brief("A title", text, "acme/api").base == "release/2.x"


def test_a_base_that_is_no_branch_stops_the_task():
    assert (
        "base branch"
        in read_brief("A title", "## Base branch\nthe usual one", "acme/api").problems[0]
    )
