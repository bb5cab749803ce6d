"""The commands of a Python project. Every tool runs from the project's own environment."""

import re
import shlex
from collections.abc import Mapping
from functools import cached_property

from hidratador.install.tooling.project import ProjectFiles, Toolchain, ini, table
from hidratador.install.tooling.tox import tox_environment

PRE_COMMIT_CONFIG = ".pre-commit-config.yaml"
_NEW_VENV = "python3 -m venv .venv"
_ACTIVATED = ". .venv/bin/activate &&"
_TEST_NAMES = ("test", "tests", "testing")
_TEST_FILE = r"(.*/)?(test_[^/]*|[^/]*_test|tests?)\.py|(.*/)?tests?/.*\.py"
_REQUIREMENTS = (
    r"(?i)(tests?/)?([\w.-]*[_.-])?requirements([_.-][\w.-]*)?\.txt|requirements/[\w.-]+\.txt"
)


def python(files: ProjectFiles) -> Toolchain:
    project = _PythonProject(files)
    tool = table(project.settings, "tool")
    # A lock file says most. But one that lacks the tests' tools leaves them to tox or hatch.
    managed = project.hatch() or project.tox()
    if managed and not project.declares("pytest"):
        return managed
    if files.has("uv.lock"):
        return project.uv()
    if files.has("poetry.lock") or "poetry" in tool:
        return project.poetry()
    if files.has("pdm.lock"):
        return project.pdm()
    if managed:
        return managed
    if "project" in project.settings and ("uv" in tool or project.groups):
        return project.uv()
    if files.has("Pipfile.lock"):
        return project.pipenv()
    return project.pip()


class _PythonProject:
    def __init__(self, files: ProjectFiles) -> None:
        self._files, self.settings = files, files.toml("pyproject.toml")
        self._tool = table(self.settings, "tool")
        self._has_hooks = files.has(PRE_COMMIT_CONFIG)

    def uv(self) -> Toolchain:
        sync = ["uv sync", "--locked"] if self._files.has("uv.lock") else ["uv sync"]
        default = table(self._tool, "uv").get("default-groups", ["dev"])
        groups, extras = self._wanted()
        sync += [f"--group {name}" for name in groups if default != "all" and name not in default]
        sync += [f"--extra {name}" for name in extras]
        return self._toolchain(" ".join(sync), "uv run --no-sync", "uv pip install")

    def poetry(self) -> Toolchain:
        groups, extras = self._wanted()
        install = ["poetry install --no-interaction"]
        optional = table(self._tool, "poetry", "group")
        install += [f"--with {name}" for name in groups if table(optional, name).get("optional")]
        install += [f"--extras {name}" for name in extras]
        return self._toolchain(" ".join(install), "poetry run", "poetry run pip install")

    def pdm(self) -> Toolchain:
        install = " ".join(["pdm sync", *(f"--group {name}" for name in self._wanted()[1])])
        add = "pdm run python -m ensurepip && pdm run python -m pip install"
        return self._toolchain(install, "pdm run", add)

    def pipenv(self) -> Toolchain:
        return self._toolchain("pipenv sync --dev", "pipenv run", "pipenv run pip install")

    def pip(self) -> Toolchain:
        files, wanted = self._files, [f"-r {name}" for name in self._requirements]
        has_metadata = "project" in self.settings or "build-system" in self.settings
        if has_metadata or files.has("setup.py"):
            extras = ",".join(self._wanted()[1])
            wanted.append(f"-e {shlex.quote(f'.[{extras}]')}" if extras else "-e .")
        if not wanted and not files.matching(r"(tests?/)?test_[^/]*\.py"):
            return Toolchain()
        wanted += self._tools  # what is there already keeps its version
        install = f".venv/bin/pip install {' '.join(wanted)}"
        return Toolchain(
            setup=(_NEW_VENV, install) if wanted else (_NEW_VENV,),
            tests=tuple(f"{_ACTIVATED} {command}" for command in self._test_commands),
            pre_commit=f"{_ACTIVATED} pre-commit",
        )

    def tox(self) -> Toolchain | None:
        if not (name := tox_environment(self._files)):
            return None
        run = f".venv/bin/tox run -e {name}"
        return self._managed("tox", f"{run} --notest", run)

    def hatch(self) -> Toolchain | None:
        environments = table(self._files.toml("hatch.toml") or table(self._tool, "hatch"), "envs")
        hatch = ".venv/bin/hatch"
        if "hatch-test" in environments:
            return self._managed("hatch", f"{hatch} test --collect-only -q", f"{hatch} test")
        for name in (*_TEST_NAMES, "default"):
            environment = table(environments, name)
            # A matrix would ask for every Python that the project supports.
            if "matrix" in environment or not environment:
                continue
            scripts = table(environment, "scripts")
            script = next((s for s in (*_TEST_NAMES, "run") if "test" in str(scripts.get(s))), "")
            if script or _names("pytest", environment):
                run = f"{hatch} run {name}:{script or 'pytest'}"
                return self._managed("hatch", f"{hatch} env create {name}", run)
        return None

    def declares(self, package: str) -> bool:
        return _names(package, [self._always_installed, self.groups, self._extras])

    @cached_property
    def groups(self) -> dict[str, object]:
        poetry = table(self._tool, "poetry", "group")
        return {
            **table(self.settings, "dependency-groups"),
            **{name: table(poetry, name, "dependencies") for name in poetry},
        }

    def _managed(self, program: str, create: str, test: str) -> Toolchain:
        """The program makes the environment. It may not be on this machine, so we install it."""
        programs = f"{program} pre-commit" if self._has_hooks else program
        return Toolchain(
            setup=(_NEW_VENV, f".venv/bin/pip install {programs}", create),
            tests=(test,),
            pre_commit=f"{_ACTIVATED} pre-commit",
        )

    def _toolchain(self, install: str, run: str, add: str) -> Toolchain:
        lacking = [package for package in self._tools if not self.declares(package)]
        return Toolchain(
            setup=(install, f"{add} {' '.join(lacking)}") if lacking else (install,),
            tests=tuple(f"{run} {command}" for command in self._test_commands),
            pre_commit=f"{run} pre-commit",
        )

    def _wanted(self) -> tuple[list[str], list[str]]:
        """The groups and the extras that hold the tests' dependencies, and our tools."""
        lists = self.groups, self._extras
        groups, extras = ([name for name in each if name in _TEST_NAMES] for each in lists)
        for package in self._tools:
            chosen = [[self.groups[n] for n in groups], [self._extras[n] for n in extras]]
            if _names(package, [self._always_installed, chosen]):
                continue
            if group := _first_with(package, self.groups):
                groups.append(group)
            elif extra := _first_with(package, self._extras):
                extras.append(extra)
        return groups, extras

    @cached_property
    def _tools(self) -> list[str]:
        tools = ["pytest"] if any("pytest" in command for command in self._test_commands) else []
        return [*tools, "pre-commit"] if self._has_hooks else tools

    @cached_property
    def _test_commands(self) -> list[str]:
        files = self._files
        if not (tests := files.matching(_TEST_FILE)):
            return []
        settings = [files.text(name) for name in ("pyproject.toml", "setup.cfg", "tox.ini")]
        configured = files.has("pytest.ini") or re.search(
            r"(?m)^\[(tool[.:])?pytest\b", "\n".join(settings)
        )
        if not (configured or self.declares("pytest")):
            if files.has("manage.py"):
                return ["python manage.py test"]
            if files.has("runtests.py"):
                return ["python runtests.py"]
        # With no settings, pytest would miss tests.py, and collect examples and scripts.
        tops = {path.partition("/")[0] for path in tests}
        named = [name for name in ("tests", "test", "tests.py", "test.py") if name in tops]
        return [" ".join(["python -m pytest -q", *([] if configured else named[:1])])]

    @cached_property
    def _always_installed(self) -> list[object]:
        poetry = table(self._tool, "poetry")
        return [
            table(self.settings, "project").get("dependencies"),
            table(self._tool, "uv").get("dev-dependencies"),
            table(self._tool, "pdm", "dev-dependencies"),
            [poetry.get("dependencies"), poetry.get("dev-dependencies")],
            self._files.toml("Pipfile"),
        ]

    @cached_property
    def _extras(self) -> dict[str, object]:
        in_script = self._files.text("setup.py").partition("extras_require")[2]
        return {
            **dict(re.findall(r"""\b(\w+)["']?\s*[:=]\s*(\[[^\]]*\]|\w+)""", in_script)),
            **ini(self._files.text("setup.cfg")).get("options.extras_require", {}),
            **table(self._tool, "poetry", "extras"),
            **table(self.settings, "project", "optional-dependencies"),
        }

    @cached_property
    def _requirements(self) -> list[str]:
        """The main file, and the tests'. Failing those, the developers', which hold more."""
        found = self._files.matching(_REQUIREMENTS)
        main = [path for path in found if re.fullmatch(r"requirements(/base)?\.txt", path)]
        for_tests = [path for path in found if re.search(r"(?i)(?<![a-z])test", path)]
        for_developers = [path for path in found if re.search(r"(?i)(?<![a-z])dev", path)]
        return main + sorted(for_tests or for_developers, key=len)[:1]


def _names(package: str, requirements: object) -> bool:
    """Whether the package, or one of its plug-ins, is anywhere among these."""
    pattern = rf"""(?i)(?:['"\s]|\\n){package.replace("-", "[-_]")}(?![a-z0-9_]|-hooks)"""
    return re.search(pattern, repr(requirements)) is not None


def _first_with(package: str, lists: Mapping[str, object]) -> str:
    """`dev`, if it has the package."""
    names = sorted(lists, key=lambda name: name != "dev")
    safe = (name for name in names if re.fullmatch(r"[\w.-]+", name))
    return next((name for name in safe if _names(package, lists[name])), "")
