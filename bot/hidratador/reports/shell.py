"""Shows a step in the form that suits where its reader types."""

import shlex
from typing import NamedTuple

from hidratador.core.wait import Todo


class ShownStep(NamedTuple):
    text: str
    kind: str = "advice"  # or a "command" for a shell, or a "comment" on the issue
    url: str = ""


class UserShell(NamedTuple):
    flags: tuple[str, ...] = ()  # with which a command acts on this board
    comments: bool = False  # a comment on the issue is easier for them than a command

    def show(self, todo: Todo) -> ShownStep:
        if todo.comment and self.comments:
            return ShownStep(f"/task {todo.comment}", "comment")
        return self.command(*todo.words) if todo.words else ShownStep(todo.advice, url=todo.url)

    def command(self, *words: str) -> ShownStep:
        return ShownStep(shlex.join(["hidratador", *words, *self.flags]), "command")
