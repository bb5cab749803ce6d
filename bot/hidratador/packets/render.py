"""The shipped templates, and a repository's overrides of them."""

import os
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from hidratador.core.errors import ValidationError, nearest
from hidratador.text.markdown import unix_lines

if TYPE_CHECKING:
    from hidratador.packets.jinja import JinjaSandbox


class Templates:
    def __init__(self, overrides: Mapping[str, str]) -> None:
        """`overrides` maps the names of the repository's files to their text."""
        self._overrides = {name: text for name, text in overrides.items() if _is_template(name)}
        self.overridden = frozenset(self._overrides)

    def render(self, name: str, /, **variables: object) -> str:
        """`name` is a file name, such as "packet.md.j2"."""
        return self._sandbox.render(name, variables)

    def check(self) -> None:
        """Refuses an override that replaces nothing or does not compile."""
        for name in sorted(self._overrides):
            shipped = sorted(filter(_is_template, os.listdir(_shipped_directory())))
            if name not in shipped:
                raise ValidationError(
                    f"template {name} overrides nothing; did you mean {nearest(name, shipped)}?",
                    hint=f"Rename or delete it. The templates are: {', '.join(shipped)}.",
                )
            self._sandbox.check(name)

    @cached_property
    def _sandbox(self) -> "JinjaSandbox":
        from hidratador.packets.jinja import JinjaSandbox

        sources = {
            name: unix_lines(text).removeprefix("\ufeff") for name, text in self._overrides.items()
        }
        return JinjaSandbox(sources, _shipped_directory())


def _is_template(name: str) -> bool:
    return name.lower().endswith(".j2")


def _shipped_directory() -> str:
    """Inside the package in a wheel; at the top of the repository in a checkout."""
    package = os.path.dirname(os.path.dirname(__file__))
    packaged = os.path.join(package, "templates")
    return packaged if os.path.isdir(packaged) else os.path.join(package, "..", "..", "templates")
