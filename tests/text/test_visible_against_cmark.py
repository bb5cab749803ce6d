"""Compares what we keep with what cmark-gfm, GitHub's parser, and an HTML5 parser would show.

CMARK_RUNS=200000 searches for longer.
"""

import os
import random
import re

import cmarkgfm
import html5lib
from cmarkgfm.cmark import Options

from hidratador.text.visible import visible

RUNS = int(os.environ.get("CMARK_RUNS", 1500))
OPTIONS = Options.CMARK_OPT_UNSAFE | Options.CMARK_OPT_FOOTNOTES
DROPPED = {"svg", "math", "template", "noscript", "video", "audio", "rp", "script", "style"}
WORD = r"w\d+w"
BLOCKS = ["\n", "\n\n", "\n\n", "\n    ", "\n> ", "\n- ", "\n1. ", "\n# ", "\n```\n", "\n~~~\n"]
SPANS = [" ", " ", " ", "`", "``", "*", "**", "\\", " <b>", "</b>", "<script>", "</script>"]
HIDERS = [
    *("<!--", "-->", "<?", "?>", "<!A ", "<![CDATA[", "]]>", "<", ">", "<div>", "</div>", "<b "),
    *("<svg>", "</svg>", "<video>", "<details>", "<img alt=", '"', "'", "=", "[", "]", "](", "("),
    *(")", "![", "[a]", "\n[a]: ", "[^a]", "\n[^a]: ", "|", "\n-|-\n", "\n===\n", "\n```", "\t"),
]


def documents(marks):
    """Numbered words among markup."""
    for seed in range(RUNS):
        pick = random.Random(seed)
        count = pick.randint(2, 24)
        yield "".join(
            f"w{n}w" if pick.random() < 0.35 else pick.choice(marks) for n in range(count)
        )


def rendered(markdown):
    """The words that a reader sees, and those a hover or a click away: addresses and languages."""
    html = cmarkgfm.github_flavored_markdown_to_html(markdown, OPTIONS)
    seen, near = [], re.findall(r'(?:<pre lang|<a href|<img src)="(.*?)"', html)

    def walk(element):
        if isinstance(element.tag, str) and element.tag.rpartition("}")[2] not in DROPPED:
            seen.append(element.text or "")
            for child in element:
                walk(child)
                seen.append(child.tail or "")

    walk(html5lib.parseFragment(html))
    return words(" ".join(seen)), words(" ".join(near))


def words(text):
    return set(re.findall(WORD, text))


def test_no_word_reaches_a_worker_that_a_reader_cannot_see():
    hiding = 0
    for markdown in documents([*BLOCKS, *SPANS, *HIDERS]):
        shown = set.union(*rendered(markdown))
        assert words(visible(markdown).text) <= shown, markdown
        hiding += shown < words(markdown)
    assert hiding > RUNS / 20  # else these documents would prove little


def test_every_word_of_ordinary_markdown_reaches_the_worker():
    for markdown in documents([*BLOCKS, *SPANS]):
        assert rendered(markdown)[0] <= words(visible(markdown).text), markdown


def test_where_parsers_disagree_the_doubtful_words_are_left_out():
    for markdown in ("- \n    \n    <?w1w", "w0w <!--</svg><svg>w1w<!----> w2w"):
        assert words(visible(markdown).text) <= set.union(*rendered(markdown)), markdown
