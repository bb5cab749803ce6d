"""Which of tox's environments runs a project's tests with the Python at hand."""

import re

from hidratador.install.tooling.project import ProjectFiles, ini, table

_PYTHON_FACTOR = r"(py|pypy|python)[0-9.]*t?|3\.[0-9]+t?"
_TEST_NAMES = ("test", "tests", "unit", "pytest")


def tox_environment(files: ProjectFiles) -> str:
    """Or "", if tox has none for the tests."""
    settings = files.toml("tox.toml") or table(files.toml("pyproject.toml"), "tool", "tox")
    sections = ini(files.text("tox.ini") or str(settings.get("legacy_tox_ini", "")))
    if not sections and "[tox:tox]" in files.text("setup.cfg"):
        sections = ini(files.text("setup.cfg"))
    if sections:
        core = sections.get("tox") or sections.get("tox:tox", {})
        listed = core.get("envlist") or core.get("env_list", "")
        has_default = "commands" in sections.get("testenv", {})
        own = [name.removeprefix("testenv:") for name in sections]
    else:
        names = settings.get("env_list")
        listed = " ".join(n for n in names if isinstance(n, str)) if isinstance(names, list) else ""
        has_default = "commands" in table(settings, "env_run_base")
        own = list(table(settings, "env"))
    if has_default:
        return _with_any_python(listed)
    return next((name for name in _TEST_NAMES if name in own), "")


def _with_any_python(listed: str) -> str:
    """Of `lint, py{311,312}-django{42,51}`, that is `py-django42`."""
    plain = re.sub(r"\{\s*([\w.]*)[^}]*\}", r"\1", re.sub("#.*", "", listed))
    for name in re.findall(r"[\w.-]+", plain):
        factors = [factor for factor in name.split("-") if factor]
        others = [factor for factor in factors if not re.fullmatch(_PYTHON_FACTOR, factor)]
        if others != factors:
            return "-".join(["py", *others])
    return "py"
