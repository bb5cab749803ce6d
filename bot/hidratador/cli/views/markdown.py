"""A comment on a terminal, about as GitHub would show it."""

from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import CodeBlock, Markdown
from rich.padding import Padding
from rich.text import Text


class _Quoted(CodeBlock):
    """Rich's own code block is padded with blank lines, and most of ours hold one line."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield Padding(Text(self.text.plain.rstrip(), "cyan"), (0, 0, 0, 2))


class CommentMarkdown(Markdown):
    elements = Markdown.elements | {"fence": _Quoted}

    def __init__(self, markdown: str) -> None:
        super().__init__(markdown, hyperlinks=False)
