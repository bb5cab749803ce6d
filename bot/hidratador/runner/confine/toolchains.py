"""Makes common tools work in a sandbox, which has a new home and can write little else."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from hidratador.runner.confine.paths import SYSTEM, user_packages, uv_pythons, within

# Without these, a tool uses the sandbox's own home, its temporary folder or the project's folder.
_DROPPED = (
    r"(?i)XDG_\w+|DBUS_\w+|GOPATH|GOBIN|TMP|TEMP|\w+_SOCK(ET)?|npm_config_prefix"
    r"|WORKON_HOME|POETRY_VIRTUALENVS_PATH|TOX_WORK_DIR|HATCH_DATA_DIR|CARGO_TARGET_DIR"
)
# A tool must write the folder that one of these names.
_WRITTEN = (
    r"(?i)\w*CACHE\w*|UV_(PYTHON_INSTALL|PYTHON_BIN|TOOL|TOOL_BIN)_DIR|PIPX_(HOME|BIN_DIR|MAN_DIR)"
    r"|PRE_COMMIT_HOME|COREPACK_HOME"
)
# For these, a folder that can be read may do.
_FOLDER = r"(?!HIDRATADOR_)\w+_(DIR|HOME|FOLDER|BROWSERS_PATH)|BUNDLE_PATH|NUGET_PACKAGES"
_CACHES = {
    "XDG_CACHE_HOME": "",
    "npm_config_cache": "npm",
    "PNPM_HOME": "pnpm",
    "CARGO_HOME": "cargo",
    "GOMODCACHE": "go-modules",
    "GRADLE_USER_HOME": "gradle",
    "MAVEN_USER_HOME": "maven",
}
_SETTINGS = {
    # The project's environment belongs to one checkout, and not in the cache.
    "POETRY_VIRTUALENVS_CREATE": "true",
    "POETRY_VIRTUALENVS_IN_PROJECT": "true",
    "PIPENV_VENV_IN_PROJECT": "1",
    "UV_LINK_MODE": "copy",  # the cache is another mount, which uv would warn of
    "COREPACK_ENABLE_DOWNLOAD_PROMPT": "0",
}


def private_environment(
    env: Mapping[str, str],
    cache: Path,
    home: str,
    tmp: str,
    readable: Iterable[Path] = (),
    writable: Iterable[Path] = (),
) -> dict[str, str]:
    """With every tool's cache in the one that runs share."""
    in_sight, writable, private = [*map(Path, SYSTEM), *readable], list(writable), {}
    for name, value in env.items():
        if "/" in value and re.fullmatch(_DROPPED, name):
            continue
        moves = _is_out_of_reach(name, value, in_sight, writable)
        private[name] = str(cache / "variables" / name) if moves else value
    private.setdefault("UV_PYTHON_INSTALL_DIR", str(cache / "variables/UV_PYTHON_INSTALL_DIR"))
    # npm reads its variables in any letter case.
    private = {name: value for name, value in private.items() if name != "NPM_CONFIG_CACHE"}
    private |= {name: str(cache / folder) for name, folder in _CACHES.items()}
    private |= _SETTINGS | {"HOME": home, "TMPDIR": tmp}
    # Java asks the password file for its home, and not HOME.
    java = {"user.home": home, "maven.repo.local": str(cache / "maven/repository")}
    return with_java_properties(private, java)


def with_java_properties(env: Mapping[str, str], properties: Mapping[str, str]) -> dict[str, str]:
    words = (f'"-D{k}={v}"' if " " in v else f"-D{k}={v}" for k, v in properties.items())
    options = " ".join([env.get("JAVA_TOOL_OPTIONS", ""), *words]).strip()
    return {**env, "JAVA_TOOL_OPTIONS": options}


def with_uv_pythons(env: Mapping[str, str], home: Path) -> dict[str, str]:
    """uv installs Pythons into the cache, and finds on PATH those that the user has already."""
    folders = [env.get("PATH", os.defpath), *map(str, uv_pythons(env, home))]
    return {**env, "PATH": os.pathsep.join(folders)}


def link_user_packages(home: Path, private_home: Path) -> None:
    """What `pip install --user` installed can be imported, and pip can still install more."""
    for packages in user_packages(home):
        own = private_home / packages.relative_to(home)
        if within(own, [private_home]):  # or it is allowed, and a link leads to the real one
            own.mkdir(parents=True, exist_ok=True)
            (own / "user.pth").write_text(f"import site; site.addsitedir({str(packages)!a})\n")


def allowed_caches(env: Mapping[str, str], home: Path, allowed: Iterable[Path]) -> dict[Path, Path]:
    """What is allowed in the user's own cache, by where a tool looks for it in ours."""
    caches = {(home / ".cache").resolve(), Path(env.get("XDG_CACHE_HOME") or home / ".cache")}
    return {
        path.relative_to(cache): path
        for path in allowed
        for cache in caches
        if cache in path.parents
    }


def _is_out_of_reach(name: str, value: str, readable: list[Path], writable: list[Path]) -> bool:
    written = re.fullmatch(_WRITTEN, name)
    if not (written or re.fullmatch(_FOLDER, name)) or not os.path.isabs(value):
        return False
    if within(value, writable):
        return False
    return bool(written) or not (os.path.exists(value) and within(value, readable))
