"""Which parts of this machine a confined program may read: its tools, and nothing personal."""

import os
import shutil
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/opt", "/sys"),
    *("/nix/store", "/gnu/store", "/snap", "/var/lib/ca-certificates", "/home/linuxbrew"),
)
# Root owns these, and needs no privilege to read them.
SYSTEM_SECRETS = (
    *("/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-"),
    *("/etc/ssh", "/etc/ssl/private"),
)
# Version managers' folders in the home folder. Those that hold logins too are named in part.
MANAGERS = (
    *(".pyenv", ".rbenv", ".nodenv", ".goenv", ".jenv", ".nvm", ".fnm", ".volta", ".asdf", ".rvm"),
    *(".tool-versions", ".rustup", ".cargo/bin", ".sdkman/candidates", ".bun/bin", ".deno/bin"),
    *(".local/share/uv/python", ".local/share/uv/tools", ".local/share/pipx/venvs"),
    *(".local/pipx/venvs", ".local/share/fnm", ".local/share/mise/installs"),
    *(".local/share/mise/shims", ".config/mise/config.toml", ".ghcup", ".rubies"),
)
_LOGINS = (".npmrc", "etc/npmrc", "credentials", "credentials.toml", "pip.conf", ".netrc")
_MANAGER_VARIABLES = (
    *("PYENV_ROOT", "RBENV_ROOT", "NVM_DIR", "RUSTUP_HOME", "ASDF_DIR", "ASDF_DATA_DIR"),
    *("VOLTA_HOME", "FNM_DIR", "JAVA_HOME", "GOROOT", "UV_PYTHON_INSTALL_DIR"),
)
_CERTIFICATE_VARIABLES = (
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE"),
    *("CURL_CA_BUNDLE", "GIT_SSL_CAINFO"),
)
_BESIDE_BIN = ("bin", "lib", "lib64", "libexec", "include")

AnyPath = str | os.PathLike[str]


def within(path: AnyPath, folders: Iterable[AnyPath]) -> bool:
    """Whether a path is one of the folders, or lies in one."""
    real = Path(os.path.realpath(path))
    return any(real.is_relative_to(os.path.realpath(folder)) for folder in folders)


def tools(env: Mapping[str, str], home: Path) -> set[Path]:
    """The folders on PATH, what their links lead to, and the version managers' folders."""
    found = {*(home / name for name in MANAGERS), *user_packages(home)}
    if base := env.get("PYTHONUSERBASE"):
        found.update(Path(base).glob("lib/python*/site-packages"))
    found |= {Path(env[n]) for n in (*_MANAGER_VARIABLES, *_CERTIFICATE_VARIABLES) if env.get(n)}
    for folder in {Path(entry) for entry in env.get("PATH", "").split(os.pathsep)}:
        if folder.is_absolute() and os.path.isdir(folder):
            found.add(folder)
            if not folder.is_relative_to(home) or _is_environment(folder.parent):
                found.update(_installation(folder, home))
            with suppress(OSError), os.scandir(folder) as entries:
                for link in (Path(entry) for entry in entries if entry.is_symlink()):
                    found.update(program(link, home))
    return {path for path in found if path.is_absolute() and os.path.exists(path)}


def user_packages(home: Path) -> list[Path]:
    """Where `pip install --user` puts packages, on Linux and on macOS."""
    places = (".local/lib/python*/site-packages", "Library/Python/*/lib/python/site-packages")
    return [folder for place in places for folder in home.glob(place)]


def uv_pythons(env: Mapping[str, str], home: Path) -> list[Path]:
    """The `bin` folder of each Python that uv has installed."""
    folder = env.get("UV_PYTHON_INSTALL_DIR") or home / ".local/share/uv/python"
    return sorted(Path(folder).glob("*/bin"))


def program(path: Path, home: Path) -> Iterator[Path]:
    """A program, each link on the way to it, and what it needs beside it."""
    for _ in range(10):
        if not (os.path.isfile(path) and os.access(path, os.X_OK)):
            return
        path = Path(os.path.realpath(path.parent), path.name)
        if not _is_system(path):
            yield path
            yield from _installation(path.parent, home)
        if not path.is_symlink():
            return
        path = path.parent / os.readlink(path)


def logins_in(readable: Iterable[Path]) -> set[Path]:
    """Package registries' credential files, where version managers keep them."""
    folders = [folder for folder in readable if os.path.isdir(folder)]
    places = [*folders, *(node for f in folders for node in f.glob("versions/node/*"))]
    return {file for place in places for name in _LOGINS if os.path.isfile(file := place / name)}


def _installation(folder: Path, home: Path) -> Iterator[Path]:
    """What the programs in a folder were installed with."""
    if "node_modules" in folder.parts:
        yield Path(*folder.parts[: folder.parts.index("node_modules") + 1])
    elif folder.name == "bin" and folder.parent not in (home, home / ".local"):
        if _is_environment(folder.parent):
            yield from (folder.parent, folder.joinpath("python").resolve().parent.parent)
        elif not _is_system(folder):
            yield from (folder.parent / name for name in _BESIDE_BIN)


def _is_environment(prefix: Path) -> bool:
    return (prefix / "pyvenv.cfg").is_file() or (prefix / "conda-meta").is_dir()


def _is_system(path: Path) -> bool:
    return f"{path}/".startswith(tuple(f"{folder}/" for folder in SYSTEM))


def remove_tree(folder: Path) -> None:
    """Also removes what a build left read-only, or nested deeper than Python can follow."""
    with suppress(RecursionError):
        shutil.rmtree(folder, ignore_errors=True)
    if folder.is_dir() and not folder.is_symlink():
        for command in (["chmod", "-R", "u+rwX"], ["rm", "-rf"]):
            subprocess.run([*command, folder.absolute()], stderr=subprocess.DEVNULL, check=False)
