"""Chooses a new policy's `setup` and `verify` commands from what the repository shows."""

import os
import re
from typing import NamedTuple

from hidratador.core.hosts import download_pattern
from hidratador.install.tooling.node import node
from hidratador.install.tooling.project import ProjectFiles, Toolchain
from hidratador.install.tooling.python import PRE_COMMIT_CONFIG, python

_LOCK_FILES = (
    *("uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock"),
    *("package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock"),
)
# npm's `"url"` is where to donate, and Pipenv's is the index.
_DOWNLOAD = r"""(?:\b(?:url|registry|git) = |\b(?:resolved|tarball)"?:? )"""
_PIPENV_DOWNLOAD = r'"(?:url|git|file)": '
_HOST = r"""["']?(?:git\+)?https?://(?:[^/@\s"']*@)?([\w.-]+)"""


class Tooling(NamedTuple):
    setup: tuple[str, ...] = ()
    verify: tuple[str, ...] = ()
    runs_tests: bool = False  # and not only linters
    download_hosts: tuple[str, ...] = ()


def detect(root: str) -> Tooling:
    files = ProjectFiles(root)
    found = [choose(files) for choose in (python, node, _rust, _go, _maven, _gradle)]
    setup = [command for toolchain in found for command in toolchain.setup]
    tests = [command for toolchain in found for command in toolchain.tests] or _make(files)
    linters = []
    if files.has(PRE_COMMIT_CONFIG):
        pre_commit = next((each.pre_commit for each in found if each.pre_commit), "pre-commit")
        setup.append(f"{pre_commit} install-hooks")
        linters.append(f"{pre_commit} run --all-files")
    return Tooling(
        setup=tuple(setup),
        verify=(*tests, *linters),
        runs_tests=bool(tests),
        download_hosts=_download_hosts(files),
    )


def _rust(files: ProjectFiles) -> Toolchain:
    if not files.has("Cargo.toml"):
        return Toolchain()
    locked = " --locked" if files.has("Cargo.lock") else ""
    return Toolchain(setup=(f"cargo fetch{locked}",), tests=(f"cargo test{locked}",))


def _go(files: ProjectFiles) -> Toolchain:
    if not files.has("go.mod"):
        return Toolchain()
    tests = ("go test ./...",) if files.matching(r".*_test\.go") else ()
    return Toolchain(setup=("go mod download",), tests=tests)


def _maven(files: ProjectFiles) -> Toolchain:
    if not files.has("pom.xml"):
        return Toolchain()
    maven = f"{_wrapper(files, 'mvnw') or 'mvn'} --batch-mode --no-transfer-progress"
    return Toolchain(setup=(f"{maven} -DskipTests test",), tests=(f"{maven} test",))


def _gradle(files: ProjectFiles) -> Toolchain:
    if files.has("pom.xml") or not files.matching(r"(build|settings)\.gradle(\.kts)?"):
        return Toolchain()
    gradle = f"{_wrapper(files, 'gradlew') or 'gradle'} --no-daemon"
    return Toolchain(setup=(f"{gradle} testClasses",), tests=(f"{gradle} test",))


def _wrapper(files: ProjectFiles, name: str) -> str:
    """A project that was committed on Windows may have it without the executable bit."""
    if not files.has(name):
        return ""
    return f"./{name}" if os.access(files.root / name, os.X_OK) else f"bash {name}"


def _make(files: ProjectFiles) -> list[str]:
    makefile = files.text("GNUmakefile", "makefile", "Makefile")
    targets = " ".join(re.findall(r"(?m)^(\w[^:=#\n]*)::?(?![:=])", makefile)).split()
    return [f"make {name}" for name in ("test", "tests", "check") if name in targets][:1]


def _download_hosts(files: ProjectFiles) -> tuple[str, ...]:
    hosts = set()
    for name in _LOCK_FILES:
        key = _PIPENV_DOWNLOAD if name == "Pipfile.lock" else _DOWNLOAD
        hosts.update(re.findall(key + _HOST, files.text(name)))
    return tuple(sorted({host.lower() for host in hosts if _may_be_listed(host)}))


def _may_be_listed(host: str) -> bool:
    """A policy that named this machine, for one, would be refused."""
    try:
        download_pattern(host)
    except ValueError:
        return False
    return True
