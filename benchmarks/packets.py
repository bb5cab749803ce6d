"""Times packing: long threads, and bodies built to be slow. Prints Markdown tables.

Usage: python benchmarks/packets.py
"""

import time

from hidratador.core.errors import Conflict
from hidratador.packets.fit import pack
from hidratador.packets.material import Material, Piece
from hidratador.packets.render import Templates
from hidratador.text.visible import UNCHECKED, visible

BODY = 65_536
MAX_BYTES = 12_000
TEMPLATES = Templates({})
PROSE = "The importer stops when a row has no id, and nothing says which row it was.\n\n"

# Each is repeated to fill a body; a pair is an opening and the part to repeat.
BODIES = {
    "fenced log": ("<!-- note -->\n```\n", "step 1234 ok\n"),
    "bare log": ("<!-- note -->\n", "2027-01-02 12:00:01 INFO step 1234 ok\n"),
    "checklist": ("<!-- note -->\n", "- [ ] Port `module` to the [new API](https://e.test/a).\n"),
    "long list": ("<!-- note -->\n<details>\n\n", "- [ ] src/a.py\n"),
    "table": ("| a | b | c |\n|-|-|-|\n", "| the first cell | the second cell | the third |\n"),
    "Persian": "\u0645\u06cc\u200c\u062e\u0648\u0627\u0647\u0645 ",
    "open brackets": ("<b> ", "["),
    "open images": "![",
    "open links": "[a](",
    "open titles": '[a](b "',
    "open definitions": "[a]: b '\n",
    "definitions": "[a]: b\n",
    "one long address, used often": ("[a]: /" + "b" * 30_000 + "\n\n", "[a]"),
    "footnotes": "[^a]: ",
    "comments": "<!---->",
    "open comments": "a <!--",
    "nested comments": "<!" * 8000 + "<!---->" + "---->" * 9000,
    "tags": "<b>",
    "open tags": "a <b c='",
    "attributes": ("<div ", "a "),
    "entities": "&#8203;",
    "nested quotes": ("<b>\n\n", ">"),
    "lazy quotes": ("<b>\n\n" + "> " * 30, "a\n"),
    "broken quotes": ("<b>\n\n", "> # a\nb\n"),
    "nested lists": ("<b>\n\n", "- " * 15 + "a\n"),
    "list items that end badly": ("<b>\n\n", "- a\n" * 8000 + "- <b>\n"),
    "list items": ("<b>\n\n", "-\n"),
    "blank lines": ("<b>", "\n"),
    "short lines": ("a <b>\n", "a\n"),
    "paragraphs": ("a <b>\n", "a\n\n"),
    "wide table": ("|a" * 5000 + "\n" + "|-" * 5000 + "\n", "a\n"),
    "backticks": "<b> " + "".join("`" * (n % 80 + 1) + "a" for n in range(1600)),
    "fences": "```\n",
    "dollars": "$a\\",
    "invisible characters": "a\u200b",
    "near secrets": "eyJ-sk-ghs_://a:Bearer ",
    "near passwords": "://a:",
    "secrets": "://a:b@c ",
    "open keys": "-----BEGIN PRIVATE KEY-----",
}


def body(shape: str | tuple[str, str]) -> str:
    opening, unit = ("", shape) if isinstance(shape, str) else shape
    return (opening + unit * (BODY // len(unit) + 1))[:BODY]


def material(objective: str, comments: list[str]) -> Material:
    url = "https://github.com/acme/shop/issues/1"
    brief = Piece("objective", "brief/objective", "ada", objective, url)
    discussion = tuple(
        Piece("discussion", f"comment/{n}", "bo", text, f"{url}#issuecomment-{n}", markdown=True)
        for n, text in enumerate(comments)
    )
    return Material("1", "Import", url, "handoff-1-1", 1, (), 50_000, 0, (brief,), discussion, ())


def as_brief(text: str) -> None:
    try:
        pack(material(visible(text).text, []), TEMPLATES, MAX_BYTES)
    except Conflict:  # so much prose is refused, which is an answer too
        return


def as_comment(text: str) -> None:
    pack(material("Fix it.", [text]), TEMPLATES, MAX_BYTES)


def milliseconds(work, *arguments) -> float:
    times = []
    for _ in range(5):
        start = time.process_time()
        work(*arguments)
        times.append(time.process_time() - start)
    return min(times) * 1000


def threads() -> None:
    print("| Comments | ms | Against 1,000 (target: under 3) |\n|---|---|---|")
    first = None
    for count in (1000, 2500):
        comments = [f"Note {n}. <!-- x --> {PROSE * (n % 7 + 1)}" for n in range(count)]
        taken = milliseconds(pack, material("Fix it.", comments), TEMPLATES, MAX_BYTES)
        first = first or taken
        print(f"| {count:,} | {taken:.1f} | {taken / first:.1f} |")


def bodies() -> None:
    print("\nTimes against plain prose (target: at most 20).\n")
    print("| Body | As a brief, ms | Times | As a comment, ms | Times | Read to its end |")
    print("|---|---|---|---|---|---|")
    prose = [milliseconds(work, body(PROSE)) for work in (as_brief, as_comment)]
    for name, shape in {"plain prose": PROSE, **BODIES}.items():
        text = body(shape)
        taken = [milliseconds(work, text) for work in (as_brief, as_comment)]
        cells = [f"{ms:.1f} | {ms / base:.1f}" for ms, base in zip(taken, prose, strict=True)]
        whole = "no" if visible(text).text.endswith(UNCHECKED) else "yes"
        print(f"| {name} | {' | '.join(cells)} | {whole} |")


if __name__ == "__main__":
    threads()
    bodies()
