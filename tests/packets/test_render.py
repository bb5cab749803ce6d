"""Templates: overriding them, and what happens when one is wrong."""

import pytest
from markdown_it import MarkdownIt

from hidratador.core.errors import ValidationError
from hidratador.packets.render import Templates
from hidratador.text.quoting import fenced, inline

NAME = "packet.md.j2"


def render(source, **variables):
    return Templates({NAME: source}).render(NAME, **variables)


def test_an_override_has_the_filters_and_may_come_from_windows():
    source = (
        "\ufeff{% if true %}\r\n{{ name | cite }} {{ 50000 | thousands }} {{ '@a' | inline }}\r\n"
    )
    assert render(source + "  {% endif %}\r\n{{ '<b>' | fenced }}", name="42") == (
        "#42 50,000 `@a`\n```text\n<b>\n```"
    )


def test_only_html_templates_escape():
    templates = Templates({"a.html.j2": "{{ text }}", "a.md.j2": "{{ text }}"})
    assert templates.render("a.html.j2", text="<b>") == "&lt;b&gt;"
    assert templates.render("a.md.j2", text="<b>") == "<b>"


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("{% if %}", "Expected an expression"),
        ("{{ titel }}", "'titel' is undefined"),
        ("{{ titel | thousands }}", "'titel' is undefined"),
        ("{{ titel | fenced }}", "'titel' is undefined"),
        ("{{ [1, 2] | random }}", "No filter named 'random'"),
        ("{{ ''.__class__.__mro__ }}", "unsafe"),
        ("{{ 1 / 0 }}", "division by zero"),
        ("{% include '../pyproject.toml' %}", "there is no template"),
        ("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", "too deeply"),
        ("{{ 'a' * 10000000000 }}", "too large"),
        ("{{ 9 ** 999999999 }}", "too large"),
        ("{% for a in range(99999) %}{{ 'a' * 99999 }}{% endfor %}", "characters"),
        (
            "{% set r = range(99999) %}{% for a in r %}{% for b in r %}{% endfor %}{% endfor %}",
            "steps",
        ),
    ],
)
def test_a_failure_names_the_template_line_and_cause(source, cause):
    with pytest.raises(ValidationError) as refusal:
        render(f"Fine.\n{source}")
    assert f"template {NAME}, line 2: " in refusal.value.message
    assert cause in refusal.value.message and refusal.value.hint


def test_check_refuses_a_misnamed_or_broken_override_and_ignores_other_files():
    Templates({NAME: "{{ title }}", "README.md": "{% if"}).check()
    with pytest.raises(ValidationError, match=r"did you mean packet\.md\.j2"):
        Templates({"pakcet.md.j2": ""}).check()
    with pytest.raises(ValidationError, match="line 1"):
        Templates({NAME: "{% if"}).check()


def test_quoting_holds_where_github_stops_counting_delimiters():
    quoted = fenced("`" * 300 + "\n" + "~" * 300 + "\n```\n@ada")
    (block,) = MarkdownIt().parse(quoted)
    assert len(block.markup) < 255 and "@ada" in block.content
    (span,) = MarkdownIt().parseInline(inline("`" * 200 + " @ada"))[0].children
    assert len(span.markup) <= 80 and "@ada" in span.content
