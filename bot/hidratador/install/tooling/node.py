"""The commands of a project that has a package.json."""

import json
import re
from contextlib import suppress
from typing import Any

from hidratador.install.tooling.project import ProjectFiles, Toolchain, table

# Each tool's lock files, and the command that installs exactly what they say.
_TOOLS = {
    "pnpm": (("pnpm-lock.yaml",), "pnpm install --frozen-lockfile"),
    "yarn": (("yarn.lock",), "yarn install --frozen-lockfile"),
    "bun": (("bun.lock", "bun.lockb"), "bun install --frozen-lockfile"),
    "npm": (("package-lock.json", "npm-shrinkwrap.json"), "npm ci"),
}
_TEST_SCRIPTS = ("test", "test:ci", "test:unit", "tests")


def node(files: ProjectFiles) -> Toolchain:
    if not files.has("package.json"):
        return Toolchain()
    package: dict[str, Any] = {}
    with suppress(ValueError, RecursionError):
        package = table(json.loads(files.text("package.json")))
    tool = _tool(files, package)
    locks, locked_install = _TOOLS[tool]
    if tool == "yarn" and "__metadata:" in files.text("yarn.lock"):  # Yarn 2 or later
        locked_install = "yarn install --immutable"
    install = locked_install if files.has(*locks) else f"{tool} install"
    return Toolchain(setup=(install,), tests=_tests(files, tool, table(package, "scripts")))


def _tool(files: ProjectFiles, package: dict[str, Any]) -> str:
    named = str(package.get("packageManager")).partition("@")[0]
    if named in _TOOLS:
        return named
    unlocked = "pnpm" if files.has("pnpm-workspace.yaml") else "npm"
    return next((tool for tool, (locks, _) in _TOOLS.items() if files.has(*locks)), unlocked)


def _tests(files: ProjectFiles, tool: str, scripts: dict[str, Any]) -> tuple[str, ...]:
    # npm's own placeholder always fails.
    real = (name for name, script in scripts.items() if "no test specified" not in str(script))
    if not (names := sorted(set(real).intersection(_TEST_SCRIPTS), key=_TEST_SCRIPTS.index)):
        return ()
    # CI keeps test runners from watching for changes. `bun test` would ignore the script.
    run = "test" if names[0] == "test" and tool != "bun" else f"run {names[0]}"
    builds_itself = "build" in f"{scripts[names[0]]} {scripts.get(f'pre{names[0]}')}"
    needs_build = "build" in scripts and not builds_itself and _ci_builds_first(files)
    build = (f"{tool} run build",) if needs_build else ()
    return (*build, f"CI=true {tool} {run}")


def _ci_builds_first(files: ProjectFiles) -> bool:
    """Then the tests may well import what is built."""
    script = r"\b(?:npm|pnpm|yarn|bun|nr)(?: run)? (build(?![:\w-])|test|vitest|jest)"
    for workflow in files.matching(r"\.github/workflows/[^/]+\.ya?ml"):
        for job in re.split(r"(?m)^\s+runs-on:", files.text(workflow)):
            if len(steps := re.findall(script, job)) > 1 and steps[0] == "build" != steps[-1]:
                return True
    return False
