"""A packet fits its budget, uses it well and accounts for every piece."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from hidratador.core.errors import Conflict
from hidratador.packets.fit import expand, pack
from hidratador.packets.material import MANDATORY, OPTIONAL, Material, Omission, Piece
from hidratador.packets.render import Templates
from support import ROOT
from support.properties import seeded_examples

URL = "https://github.com/acme/shop/issues/42"
SHIPPED = Templates({})
LOG = "\n".join(["first line", *(f"step {n} ok" for n in range(4000)), "KeyError: 'id'"])


def material(*texts, objective="Add GET /healthz.", **changes):
    """`texts` are pairs of a kind and its text."""
    pieces = [
        Piece(kind, f"{kind}/{n}", "ada", text, f"{URL}#issuecomment-{n}", "", kind == "discussion")
        for n, (kind, text) in enumerate([("objective", objective), *texts])
    ]
    mandatory = tuple(piece for piece in pieces if piece.kind in MANDATORY)
    optional = tuple(piece for piece in pieces if piece.kind in OPTIONAL)
    plain = Material("42", "Health", URL, "handoff-42-1", 1, ("src",), 9000, 500, (), (), ())
    return plain._replace(mandatory=mandatory, optional=optional, **changes)


def notes(count):
    return [("discussion", f"note-{n}-end 日本語 " + "é " * (n % 50)) for n in range(count)]


def reasons(packet):
    return {(omission.source, omission.reason) for omission in packet.omitted}


def test_a_small_task_is_packed_whole():
    packet = pack(material(("context", "Use the router.")), SHIPPED, 12_000)
    assert packet.handoff_id == "handoff-42-1" and not packet.omitted
    assert all(part in packet.text for part in ("#42", "`src`", "8,500", "`ada`", "the router"))
    assert pack(material(("context", "Use the router.")), SHIPPED, packet.bytes) == packet


@pytest.mark.parametrize("fit", [pack, expand])
@pytest.mark.parametrize("budget", [2000, 4001, 12_000])
def test_a_long_thread_fills_the_budget_with_its_most_wanted_pieces(fit, budget):
    packet = fit(material(*notes(2500)), SHIPPED, budget)
    assert 0.9 * budget < packet.bytes <= budget and "note-0-end" in packet.text
    assert f"Omitted or cut: {len(packet.omitted):,}" in packet.text
    assert f"({packet.omitted[0].url})" in packet.text and packet.text.count(URL) <= 11


@pytest.mark.parametrize(
    "bulk",
    [
        f"```\n{LOG}\n```",
        f"<details><details></details>\n\n{LOG}\n\n</details>",
        LOG,
        "first line " + "QUJD" * 9000 + " KeyError: 'id'",
        "    first line " + "a " * 9000 + "\n    KeyError: 'id'",
        "first line " + "[12:00:01] INFO step=3 in /app/main.py ok " * 500 + "KeyError: 'id'",
    ],
    ids=["fenced", "details", "bare", "one line", "indented", "lines run together"],
)
def test_a_log_in_the_brief_is_cut_in_the_middle_and_starves_nothing(bulk):
    objective = f"It crashes.\n\n{bulk}\n\nIt began in 2.4."
    packet = pack(material(("context", "Pin it."), objective=objective), SHIPPED, 4000)
    parts = ("It crashes.", "first line", "bytes cut", "KeyError: 'id'", "in 2.4.", "Pin it.")
    assert all(part in packet.text for part in parts) and packet.bytes > 3800
    assert reasons(packet) == {("objective/0", "cut in the middle")}


def test_pieces_go_in_whole_by_priority_and_a_huge_one_leaves_room():
    wanted = "Read this. " * 300 + "All of it."
    task = material(("context", wanted), ("context", LOG), ("review", "Rename it."), *notes(99))
    text = pack(task, SHIPPED, 8000).text
    assert all(part in text for part in (wanted, "first line", "KeyError", "Rename it."))


def test_long_reports_share_a_small_budget():
    reports = [
        (kind, f"{kind} begins {'é' * 8000} {kind} ends")
        for kind in ("checkpoint", "failure", "retry")
    ]
    text = pack(material(*reports), SHIPPED, 1500).text
    assert all(f"{kind} begins" in text and f"{kind} ends" in text for kind, _ in reports)


@pytest.mark.parametrize(
    "prose", ["It answers 200. " * 100, "It answers 200.\n" * 100, "- src/a.py: 200\n" * 100]
)
def test_prose_that_cannot_fit_is_refused(prose):
    task = material(("acceptance", prose))
    with pytest.raises(Conflict, match="budget cannot fit mandatory objective, acceptance, and"):
        pack(task, SHIPPED, 1500)
    with pytest.raises(Conflict, match="mandatory ticket structure does not fit max_bytes"):
        expand(task, SHIPPED, 1500)


def test_the_budget_covers_the_comment_around_the_packet():
    short = [
        (kind, f"The {kind} is short.") for kind in ("checkpoint", "failure", "retry", "context")
    ]
    packet = pack(material(*short, *notes(40)), SHIPPED, 1500, lambda text: "m" * 600 + text)
    assert packet.text.startswith("m" * 600) and packet.bytes <= 1500
    assert all(text in packet.text for _, text in short)


def test_everybodys_words_are_cleaned_and_each_removal_is_listed():
    secret = "ghp_" + "a1" * 18
    task = material(
        ("discussion", "Seen <!-- HIDDEN -->"),
        ("context", f"<!-- in a file --> {secret[:9]}\u200b{secret[9:]}"),
        title=f"@ada {secret}",
        scope=("src\u202e",),
        omitted=(Omission("comment/9", "written after approval", "0f"),),
    )
    labelled = task.mandatory[0]._replace(label=f"{secret} " + "long " * 9000)
    packet = pack(task._replace(mandatory=(labelled,)), SHIPPED, 12_000)
    assert not re.search("HIDDEN|a1a1|\u202e", packet.text) and "<!-- in a file -->" in packet.text
    assert reasons(packet) == {
        *((source, "hidden text removed") for source in ("discussion/1", "context/2", "scope")),
        *((source, "secret redacted") for source in ("objective/0", "context/2", "title")),
        ("objective/0", "cut in the middle"),
        ("comment/9", "written after approval"),
    }


def test_the_prompt_says_how_to_work_and_report():
    text = expand(material(), SHIPPED, 12_000).text
    parts = ("Add GET /healthz.", "`src`", "8,500", "quoted data", "$HIDRATADOR_RESULT", "finish")
    assert all(part in text for part in parts)


def test_the_documented_override_works():
    manual = (ROOT / "docs/templates.md").read_text(encoding="utf-8")
    templates = Templates({"packet.md.j2": re.search("(?s)```jinja\n(.*?)```", manual)[1]})
    templates.check()
    packet = pack(material(("discussion", "Chatter.")), templates, 12_000)
    assert "make check" in packet.text and "Add GET /healthz." in packet.text
    assert reasons(packet) == {("discussion/1", "not shown in full by the template")}


EACH = "{% for piece in pieces %}\n{{ piece.text | fenced }}\n{% endfor %}\n"
TEMPLATES = [
    SHIPPED,
    Templates({"packet.md.j2": EACH * 3}),
    Templates({"packet.md.j2": "Nothing.", "omitted.md.j2": ""}),
    Templates({"packet.md.j2": EACH + "~~~~\nopen", "prompt.md.j2": "{{ packet }}\n```"}),
    Templates({"packet.md.j2": EACH + "{{ 'x' * 900 * (pieces | length % 2) }}"}),
    Templates({"prompt.md.j2": "No packet."}),
]
MARKS = ["\n", "\r", "```", "~~~~", "`", "<!--", "-->", "</details>", " @olly ", "👩‍💻", "é" * 300]
TEXTS = st.lists(st.sampled_from(MARKS) | st.characters(), max_size=12).map("".join)
PIECES = st.lists(st.tuples(st.sampled_from(MANDATORY + OPTIONAL * 2), TEXTS), max_size=8)


@seeded_examples(200)
@given(PIECES, TEXTS, st.integers(0, 5000), st.sampled_from(TEMPLATES), st.booleans())
def test_any_text_budget_and_template_give_a_sound_packet(texts, title, budget, templates, prompt):
    fit = expand if prompt else pack
    task = material(*((k, f"<{n}>\n\n{t}") for n, (k, t) in enumerate(texts)), title=title)
    try:
        packet = fit(task, templates, budget)
    except Conflict:
        assert (
            templates is not SHIPPED
            or fit(task._replace(optional=()), SHIPPED, 99_999).bytes > budget - 100
        )
        return
    assert len(packet.text.encode()) == packet.bytes <= budget
    assert packet == fit(task, templates, budget)
    tokens = MarkdownIt().parse(packet.text + "\n\n# after")
    assert tokens[-2].content == "after"
    spans = [span for token in tokens for span in token.children or []]
    assert not any("@olly" in span.content for span in spans if span.type == "text")
    listed = {omission.source for omission in packet.omitted}
    for n, (kind, _) in enumerate(texts):
        assert f"<{n}>" in packet.text or f"{kind}/{n + 1}" in listed
    assert bool(listed) == ("Omitted or cut" in packet.text)
