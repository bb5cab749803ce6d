"""A task's pull request and its tests, each in one line."""

from rich.text import Text

from hidratador.cli.views.terminal import QUIET, text
from hidratador.core.codec import JSON
from hidratador.text.words import counted

_CHECKS = {
    "passed": ("checks pass", "green"),
    "pending": ("checks running", QUIET),
    "failed": ("checks fail", "red"),
}
_EARLIER = {
    "pass": ("earlier tests pass", QUIET),
    "fail": ("earlier tests fail", "bold red"),
    "unchecked": ("earlier tests not checked", "yellow"),
}
_CHANGED = {
    "fail_before": ("changed tests fail without the change", QUIET),
    "pass_before": ("changed tests also pass without the change", "yellow"),
    "none": ("no test changed", QUIET),
    "only": ("only tests changed", QUIET),
    "unchecked": ("changed tests not checked", "yellow"),
}


def dotted(*parts: Text) -> Text:
    return text(" · ", QUIET).join(part for part in parts if part)


def size(task: JSON) -> Text:
    status = task["pull_status"] or {}
    if not status.get("changed_files"):
        return Text()
    files = counted(status["changed_files"], "file")
    return text(f"{files}, +{status['additions']:,} \u2212{status['deletions']:,}", QUIET)


def checks(task: JSON) -> Text:
    status = task["pull_status"] or {}
    conflicts = text("conflicts", "red") if status.get("conflicts") else Text()
    return dotted(text(*_CHECKS.get(status.get("checks", ""), ("", ""))), conflicts)


def tests(task: JSON) -> Text:
    if not (found := task.get("tests")):
        return Text()
    return dotted(text(*_EARLIER[found["earlier"]]), text(*_CHANGED[found["changed"]]))
