"""The one Markdown parser, set up to read text as GitHub does."""

from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token


def new_parser() -> "MarkdownIt":
    """For a caller that adds rules of its own."""
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark").enable(["table", "strikethrough"])


parser = cache(new_parser)


def blocks(text: str) -> "list[Token]":
    """The block tokens alone: an `inline` token has its `content`, and no children."""
    tokens: list[Token] = []
    markdown = parser()
    markdown.block.parse(unix_lines(text).replace("\0", "\ufffd"), markdown, {}, tokens)
    return tokens


def unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def with_fence_closed(text: str) -> str:
    if "```" not in text and "~~~" not in text:
        return text
    last = blocks(f"{text}\n\nafter")[-1]
    return f"{text}\n{last.markup}" if last.type == "fence" else text
