"""Jinja, set up so that no template can reach out, run for ever or end in a traceback."""

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from jinja2 import (
    FunctionLoader,
    StrictUndefined,
    TemplateNotFound,
    TemplateRuntimeError,
    TemplateSyntaxError,
    nodes,
)
from jinja2.compiler import CodeGenerator, Frame
from jinja2.runtime import Context
from jinja2.sandbox import SandboxedEnvironment

from hidratador.core.errors import ValidationError
from hidratador.core.ids import cite
from hidratador.core.spend import written
from hidratador.text.quoting import fenced, harmless, inline
from hidratador.text.words import counted, duration

MOST_CHARACTERS = 32_000_000
MOST_STEPS = 1_000_000  # turns of a loop, and calls


class _MeteredLoops(CodeGenerator):
    def visit_Template(self, node: nodes.Template, frame: Frame | None = None) -> None:
        for loop in list(node.find_all(nodes.For)):
            loop.iter = nodes.Filter(loop.iter, "_metered", [], [], None, None, lineno=loop.lineno)
        super().visit_Template(node, frame)


class _Environment(SandboxedEnvironment):
    code_generator_class = _MeteredLoops
    intercepted_binops = frozenset({"*", "**"})
    steps = 0

    def metered(self, items: Iterable[object]) -> Iterator[object]:
        for item in items:
            self._step()
            yield item

    def call(self, context: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        self._step()
        return super().call(context, function, *args, **kwargs)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if operator == "**":
            too_large = abs(right) > 100 or abs(left) > MOST_CHARACTERS
        else:
            too_large = any(
                isinstance(items, str | list | tuple) and len(items) * times > MOST_CHARACTERS
                for items, times in ((left, right), (right, left))
            )
        if too_large:
            raise TemplateRuntimeError(f"the result of {operator} is too large")
        return super().call_binop(context, operator, left, right)

    def _step(self) -> None:
        self.steps += 1
        if self.steps > MOST_STEPS:
            raise TemplateRuntimeError(f"it takes more than {MOST_STEPS:,} steps")


class JinjaSandbox:
    def __init__(self, overrides: Mapping[str, str], directory: str) -> None:
        self._overrides, self._directory = overrides, directory
        self._environment = environment = _Environment(
            loader=FunctionLoader(self._source),
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            autoescape=lambda name: bool(name and name.endswith(".html.j2")),
            optimized=False,  # or the compiler would run loops and filters outside the limits
        )
        environment.filters.update(
            fenced=lambda text, info="text": fenced(str(text), info),
            inline=inline,
            harmless=lambda text: harmless(str(text)),
            cite=lambda task: cite(str(task)),
            thousands=lambda number: f"{number + 0:,}",  # the sum names an undefined variable
            dollars=written,
            counted=counted,
            duration=duration,
            _metered=environment.metered,
        )
        # Every machine must render the same bytes.
        del environment.filters["random"], environment.globals["lipsum"]

    def check(self, name: str) -> None:
        try:
            self._environment.get_template(name)
        except Exception as error:
            raise _refusal(name, error) from error

    def render(self, name: str, variables: Mapping[str, object]) -> str:
        self._environment.steps = 0
        # The limit is on what a template adds to the texts that it is given.
        chunks, length = [], -sum(len(v) for v in variables.values() if isinstance(v, str))
        try:
            output = self._environment.get_template(name).generate(variables)
            for chunk in output:
                chunks.append(chunk)
                length += len(chunk)
                if length > MOST_CHARACTERS:
                    # Thrown into the template, so that the refusal has its line.
                    output.throw(  # type: ignore[attr-defined]
                        TemplateRuntimeError(f"it writes more than {MOST_CHARACTERS:,} characters")
                    )
        except Exception as error:  # a template can raise whatever Python can
            raise _refusal(name, error) from error
        return "".join(chunks).encode(errors="replace").decode()

    def _source(self, name: str) -> tuple[str, str, None] | None:
        if name in self._overrides:
            return self._overrides[name], name, None
        if name not in os.listdir(self._directory):
            return None
        with open(os.path.join(self._directory, name), encoding="utf-8") as file:
            return file.read(), name, None


def _refusal(name: str, error: Exception) -> ValidationError:
    place, cause = name, str(error) or type(error).__name__
    trace = error.__traceback__
    while trace:  # Jinja puts the templates' own lines into the traceback
        if trace.tb_frame.f_code.co_filename.endswith(".j2"):
            place = f"{trace.tb_frame.f_code.co_filename}, line {trace.tb_lineno}"
        trace = trace.tb_next
    if isinstance(error, TemplateSyntaxError):
        place, cause = f"{error.name or name}, line {error.lineno}", error.message or cause
    elif isinstance(error, TemplateNotFound):
        cause = f"there is no template {error.name}"
    elif isinstance(error, RecursionError):
        cause = "it nests or calls itself too deeply"
    return ValidationError(
        f"template {place}: {cause[:300]}",
        hint="Correct that file in .github/hidratador/, or delete it to use the shipped one.",
    )
