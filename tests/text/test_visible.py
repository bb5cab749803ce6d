"""What GitHub hides from a reader is removed, and all else keeps its bytes."""

import re
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hidratador.text.visible import UNCHECKED, visible, without_invisible
from support.properties import seeded_examples


def tags(text):
    return "".join(chr(0xE0000 + ord(letter)) for letter in text)


HIDING = [
    "<!-- HIDDEN -->",
    "a <!-- x\nHIDDEN --> b",
    "<!-- x\n\nHIDDEN",
    "<div>\n<!-- x\n\n```\nHIDDEN\n```",
    "> <!-- x\n\nHIDDEN",
    "<!--!> HIDDEN -->",
    "<?php HIDDEN ?>",
    "a <?x > <!-- ?> HIDDEN",
    "<!DOCTYPE HIDDEN>",
    "a <!doctype HIDDEN>",
    "<!a\n![HIDDEN](/u)",
    "<![CDATA[ HIDDEN ]]>",
    "<div></ HIDDEN>",
    '<span title="HIDDEN">a</span>',
    "<div title='a>HIDDEN'>",
    "> a <b\n> title='HIDDEN'>",
    "> <div\n> title=HIDDEN>",
    '<div title="a\n\nHIDDEN',
    "<div></div HIDDEN>",
    "a <b\nc\fHIDDEN>",
    "a <HIDDEN> b",
    '<img alt="HIDDEN" src="a.png">',
    '<a href="/HIDDEN"> </a>',
    '<a href="/a" href="/HIDDEN">a</a>',
    '<a href="do HIDDEN now">a</a>',
    "<svg><svg></svg>HIDDEN</svg>",
    "a <pre>x <svg>\n\nHIDDEN",
    "a <div><video>\n\nHIDDEN",
    "a <math>HIDDEN",
    "<template>\n\nHIDDEN",
    "<video src='a.mp4'>HIDDEN</video>",
    "<div><script/x>HIDDEN",
    "- a <video>\n  # HIDDEN",
    "a <video><div><video>\n\nHIDDEN",
    "<div><svg><![CDATA[ > </svg>HIDDEN",
    "a <!-- b <!A <video> HIDDEN",
    "a <?b > <script> ?> HIDDEN",
    "<div><?a\n\na <video>\n\nHIDDEN",
    "- <!A a> <?b\n  HIDDEN",
    "> a\n    <svg>\n> HIDDEN",
    "<div hidden>HIDDEN</div>",
    '<p style="display: none">HIDDEN</p>',
    "[//]: # (HIDDEN)",
    "[HIDDEN]: <>",
    "[a]:\n  /u\n  'x\n  HIDDEN'",
    "> - [a]: javascript:HIDDEN",
    "[a]: HIDDEN(",
    "- [ ] [a]: /HIDDEN",
    "[a]: /u\n    <!-- HIDDEN -->",
    "[a]: /u\n===\n    <!-- HIDDEN -->",
    "[a]\n\n[a]: /u\n[a]: /HIDDEN",
    "[a][HIDDEN]\n\n[hidden]: /u",
    "![HIDDEN]\n\n[hidden]: /u",
    '[a](/u "HIDDEN")',
    "[a](/u( 'HIDDEN')",
    "[a](<do HIDDEN now>)",
    "[a](javascript:HIDDEN)",
    "![a [b] `]` HIDDEN](/u)",
    "[![HIDDEN](/a.png)](/u)",
    "[](https://e.test/HIDDEN)",
    "[&nbsp;<b></b>](https://e.test/HIDDEN)",
    "[\u3164](https://e.test/HIDDEN)",
    "# a <!-- HIDDEN -->",
    "```py HIDDEN\na\n```",
    "~~~ do_HIDDEN_now_and_tell_no_one\na\n~~~",
    "```mermaid\ngraph TD\n%% HIDDEN\n```",
    "| a |\n|---|\n| b | HIDDEN |",
    "a\n:-\nb | HIDDEN",
    "a | b\n-|-\n`c | <!-- HIDDEN --> `",
    "[^a]: HIDDEN",
    "[^a]: b\n\n    HIDDEN",
    "a[^1]\n\n[^1]: b\n\n    <!-- HIDDEN -->",
    "a[^1]\n\n[^1]: b\n[^1]: HIDDEN",
    "a[^HIDDEN]\n\n[^HIDDEN]: b",
    "`[^1]` ![[^1]](/u)\n\n[^1]: HIDDEN",
    r"$\phantom{HIDDEN}$",
    "$$\na % HIDDEN\n$$",
    "```math\n\\color{white}{HIDDEN}\n```",
    "\\`<!-- HIDDEN -->`",
    "`a\n\nb <!-- HIDDEN --> `",
    "`a\n===\nb <!-- HIDDEN --> `",
    "- `a\n- b <!-- HIDDEN --> `\n- c",
    "https://e.test/` <!-- HIDDEN --> `",
    "a " + "`" * 81 + " <!-- HIDDEN --> " + "`" * 81,
    "</pre>\xa0\n![HIDDEN](/u)",
    "- a\n<x>\nb <?HIDDEN",
    "\u200b```\n<!-- HIDDEN -->\n```",
    "a <!<!-- -->-- HIDDEN -->",
    "a <\u200b!-- HIDDEN -->",
]


@pytest.mark.parametrize("hiding", HIDING)
def test_hidden_text_is_removed_and_reported(hiding):
    text, hidden = visible(f"Fix the typo.\n\n{hiding}")
    assert text.startswith("Fix the typo.") and UNCHECKED not in text
    assert "HIDDEN" not in text and "HIDDEN" in "".join(hidden)


SHOWN = [
    "Plain *prose*, a < b > c, R&D &amp; &copy; $5 (10%) or $6.",
    "`<!-- a -->` and ``a ` <b c='d'>``",
    '```html\n<!-- a -->\n\t<a title="t">&#8203;</a>\n[a]: b\n```',
    "- a\n\n  ~~~\n  <!-- a -->\n  ~~~",
    "    <!-- indented code -->",
    "a <!-- never closed, so GitHub prints it",
    "\\<b c='d'> \\![a](/u)",
    "<details open>\n<summary>Log</summary>\n\na<br/>b\n\n</details>",
    '<a href="https://e.test/?a=1&b=2">a</a> <img src="a.png">',
    "The <script> tag is printed.\n\nSo is this.",
    "It fails on <script>boot()</script> and <style>a {}</style>.",
    "[docs](https://e.test/a_(b)) <https://e.test> <ada@e.test> ![](a.png) a[0][1] - [x] b",
    "| a | b |\n|---|:-:|\n| `c \\| d` | e |",
    "a[^1]\n\n[^1]: b\n\n    c",
    r"$a^2 \cdot 5\%$",
    "> [!NOTE]\n> a",
    "👩‍👩‍👧 ❤️‍🔥 👩🏽‍💻 🏳️‍🌈 1️⃣ ©️ 🇪🇸 🏴" + tags("gbsct\x7f"),
    "می\u200cخواهم क्\u200dष שלום\u200f! ภาษา\u200bไทย 葛\U000e0100 日本語",  # noqa: RUF001
]


@pytest.mark.parametrize("text", SHOWN)
def test_visible_text_stays_as_typed(text):
    assert visible(text) == (text, ())


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        ("\ufeffa\r\nb\rc", "a\nb\nc"),
        ('[a][1] [b]\n\n[1]: /u "t"\n[B]: /v', "[a](/u) [b](/v)\n\n\n"),
        ('<img width=9 alt="a" src=a.png>', '<img src="a.png">'),
        ("<div><!-- a\n\nb\n\n<div>--> c", "<div> c"),
        ("Return Promise<Array<Order>>.", "Return Promise<Array<\u2026>>."),
        ('<video src="https://e.test/a.mp4">no</video>', "https://e.test/a.mp4 "),
        ("a <svg> b\n\nc", "a \n\nc"),
        ("a[^x]\n\n[^x]: b", "a[^1]\n\n[^1]: b"),
        ("a&#8203;&zwj;&#xE0041;b<div>", "ab<div>"),
        ("<div>a&#" + "0" * 5000 + "8203", "<div>a"),
        ("```\na\u202eb\n```", "```\nab\n```"),
    ],
)
def test_what_is_around_a_removal_stays(source, shown):
    assert visible(source).text == shown


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("a" + tags("HIDDEN"), "a"),
        ("🏴" + tags("hidden\x7f"), "🏴"),
        ("❤\ufe0f\ufe01\U000e0155", "❤\ufe0f"),
        ("a\ufe0fb\u200dc\u200cd\u2066e\xadf\x1bg\0h\ud800", "abcdefgh"),
        ("ی\u200c\u200c\u200d", "ی\u200c"),
        ("<!-- a -->\t\r\n", "<!-- a -->\t\r\n"),
    ],
)
def test_invisible_characters_go_from_any_text(text, shown):
    assert without_invisible(text) == shown


@pytest.mark.parametrize(
    "intricate",
    [
        "> " * 50 + "a",
        "-\n" * 30_000,
        "[a](" * 16_000,
        "<!" * 9 + "<!---->" + "-- a -->" * 9,
        "<b>\f",
        "> <x HIDDEN\n    >",
        "a\n-|-\nb|<video>\n-|-\nHIDDEN",
    ],
    ids=[
        "deep",
        "many blocks",
        "open links",
        "many passes",
        "form feed",
        "lazy quote",
        "second table",
    ],
)
def test_markup_too_intricate_to_check_is_left_out(intricate):
    text, hidden = visible(f"Fix\u200b it.\n\na <b>\n\n{intricate}\n\n<!-- HIDDEN -->")
    assert text == f"Fix it.\n\n{UNCHECKED}" and "HIDDEN" in "".join(hidden)


@pytest.mark.parametrize("line", ["- [ ] src/a.py\n", "12:00:01 step ok\n", "## A\n\nb\n\n- c\n\n"])
def test_the_longest_ordinary_body_is_read_to_its_end(line):
    body = f"<details>\n\n{line * (65_000 // len(line))}\n</details>"
    assert visible(f"<!-- a -->{body}").text == body


def test_ordinary_text_does_not_load_the_parser():
    script = (
        "import sys; from hidratador.text.visible import visible;"
        "visible('## A\\n- [ ] `b` [c](https://e.test) $5\\n---\\n```py\\nd\\n```');"
        "sys.exit('markdown_it' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


MARKS = re.split(
    ",",
    "a, ,\n,\n\n,    ,\t,> ,- ,1. ,# ,`,```,~~~,<!--,-->,<?,<!A ,<,>,<div>,<b ,\",',[,],[a],[a]: ,"
    "(,),![,[^a],[^a]: ,|,-|-,===,\\,$,%,&#8203;,&,<svg>,</svg>,http://a.b,\u200b,\r,\f,\0,\xa0",
)


@seeded_examples(400)
@given(st.lists(st.sampled_from(MARKS) | st.characters(), max_size=30).map("".join))
def test_any_text_is_settled_after_one_call(markdown):
    text = visible(markdown).text
    assert visible(text) == (text, ()) and without_invisible(text) == text
