"""What every kind of confinement does, and the kind that confines nothing."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import ClassVar, NamedTuple

from hidratador.core.errors import AdapterError
from hidratador.core.hosts import HostPattern
from hidratador.runner.confine.cache import SharedCache
from hidratador.runner.confine.network.network import Network, NetworkNeeds
from hidratador.runner.confine.network.traffic import Traffic
from hidratador.runner.confine.paths import within
from hidratador.runner.confine.process import Exit, Program, run_process

UNCONFINED = "Or pass --unconfined, and the agent runs as you, with all that you can reach."
_DENIED = (
    r"(?im)^.*(?:Read-only file system|Permission denied|Operation not permitted|No such file"
    r"|not found|EROFS|EACCES|EPERM|ENOENT).*$"
)
_OWN_ENVIRONMENT = r"VIRTUAL_ENV(_PROMPT)?|UV_PROJECT(_ENVIRONMENT)?|(POETRY|PIPENV)_ACTIVE|OLDPWD"


class HostConfig(NamedTuple):
    """What this machine's owner has, and what they allow."""

    env: Mapping[str, str]  # free of GitHub's credentials and of the user's own environment
    home: Path
    cache: Path  # shared by this board's runs
    personal: tuple[Path, ...] = ()  # the checkout, the ledger and what is kept beside it
    allowed: tuple[Path, ...] = ()
    allowed_hosts: tuple[HostPattern, ...] = ()


class SandboxDirs(NamedTuple):
    """Where one attempt's programs run."""

    task: str
    folder: Path
    private: Path  # ours. The programs get only `home` and `tmp` in it
    readable: tuple[Path, ...] = ()
    writable: tuple[Path, ...] = ()
    writes_cache: bool = False  # only for `setup` on the untouched base, which may reach any host
    read_only: bool = False  # of `folder`
    traffic: Traffic | None = None
    needs: NetworkNeeds = NetworkNeeds()

    @property
    def home(self) -> Path:
        return self.private / "home"

    @property
    def tmp(self) -> Path:
        return self.private / "tmp"


class Confinement:
    """This base confines nothing."""

    confines: ClassVar[bool] = False
    is_container: ClassVar[bool] = False  # not even this machine's programs
    remedy: ClassVar[str] = ""

    def __init__(self, host: HostConfig) -> None:
        self.host, self.cache = host, SharedCache(host.cache)
        self.network: Network | None = None  # only where programs get one of ours

    def prepare(self, dirs: SandboxDirs) -> None:
        """Makes the folders that the programs need."""
        for folder in (dirs.home, dirs.tmp):
            folder.mkdir(exist_ok=True)

    def environment(self, dirs: SandboxDirs) -> dict[str, str]:
        # An empty configuration keeps `gh` from lending the user's login.
        ours = {"HIDRATADOR_TASK": dirs.task, "PWD": dirs.folder, "GH_CONFIG_DIR": dirs.tmp}
        return {**self.host.env} | {name: str(value) for name, value in ours.items()}

    @contextmanager
    def confined(self, program: Program, dirs: SandboxDirs) -> Iterator[Program]:
        yield program

    def cache_for(self, dirs: SandboxDirs) -> Path:
        """The folder that a program gets as its cache, where there is no overlay."""
        return self.cache.path if dirs.writes_cache else self.cache.copy(dirs.private)

    def exit_of(self, end: Exit, errors: bytes) -> Exit:
        """The inner program's. Raises OSError if it never ran; `errors` is its first output."""
        return end

    def hides(self, path: Path, dirs: SandboxDirs) -> bool:
        """Whether a path of this machine cannot be written from inside."""
        return self.confines and not within(path, [dirs.folder, dirs.private, *self.host.allowed])

    def advice(self, output: str, dirs: SandboxDirs) -> str:
        """The flag that allows what a failed program complains of, if we denied it."""
        for line in re.findall(_DENIED, output[-20_000:]):
            for name in re.findall(r"(?<![\w./])/[\w.+@/-]{2,300}", line):
                path = Path(name.rstrip("."))
                there = path if "No such" in line or "not found" in line else path.parent
                if within(path, [dirs.home]):
                    there = path = self.host.home / path.relative_to(dirs.home)
                if self.hides(path, dirs) and len(there.parts) > 2 and _exists(there):
                    return f"If it needs {there}, pass --allow {there}"
        return ""

    def prove(self) -> None:
        """Refuses unless a program runs inside, writes its folder, and cannot read one of ours."""
        if not self.confines:
            return
        with TemporaryDirectory(prefix="hidratador-") as name:
            dirs = SandboxDirs("proof", Path(name).resolve() / "work", Path(name).resolve())
            dirs.folder.mkdir()
            self.prepare(dirs)
            (canary := dirs.private / "canary").touch()
            hidden = (p for p in (canary, *self.host.personal) if not within(p, self.host.allowed))
            unseen = str(next((path for path in hidden if path.is_file()), "/no/such/file"))
            script = '(: <"$1") 2>&- && echo "it can read $1" >&2 || : >proof'
            program = Program(["sh", "-c", script, "sh", unseen], self.environment(dirs))
            output = bytearray()
            try:
                with self.confined(program, dirs) as inside:
                    run_process(
                        inside, dirs.folder, b"", output.extend, output.extend, lambda: None
                    )
            except OSError as error:
                output.extend(f"{error.filename}: {error.strerror}".encode())
            if not (dirs.folder / "proof").exists():
                cause = (
                    " ".join(output.decode(errors="replace").split())[-300:] or "it did not start"
                )
                raise AdapterError(
                    f"cannot confine the agent: {cause}", f"{self.remedy} {UNCONFINED}"
                )


def without_own_environment(environ: Mapping[str, str], checkout: Path | None) -> dict[str, str]:
    """An installer would otherwise repoint the user's virtualenv at a temporary folder."""
    own = [path for path in (checkout, environ.get("VIRTUAL_ENV")) if path]

    def elsewhere(paths: str) -> str:
        entries = paths.split(os.pathsep)
        return os.pathsep.join(e for e in entries if not (os.path.isabs(e) and within(e, own)))

    return {
        name: elsewhere(value) if name.endswith("PATH") else value
        for name, value in environ.items()
        if not re.fullmatch(_OWN_ENVIRONMENT, name)
    }


def _exists(path: Path) -> bool:
    try:
        return path.exists()
    except OSError:
        return False
