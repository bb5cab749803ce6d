"""What every kind of confinement does, and the kind that confines nothing."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import ClassVar, NamedTuple

from hidratador.core.errors import AdapterError
from hidratador.runner.confine.paths import within
from hidratador.runner.process import Exit, Program, run_process
from hidratador.runner.secrets import is_secret

UNCONFINED = "Or pass --unconfined, and the agent runs as you, with all that you can reach."
_DENIED = (
    r"(?im)^.*(?:Read-only file system|Permission denied|Operation not permitted|No such file"
    r"|not found|EROFS|EACCES|EPERM|ENOENT).*$"
)
# These name places that a confined program cannot see or write.
_PLACES = r"(?i)XDG_\w+|\w*CACHE\w*|DBUS_\w+|CARGO_HOME|GOPATH|GOBIN|TMP|TEMP|\w+_SOCK(ET)?"


class Site(NamedTuple):
    """What this machine's owner has, and what they allow."""

    env: Mapping[str, str]  # free of GitHub's credentials and of the user's own environment
    home: Path
    cache: Path  # shared by this board's runs
    personal: tuple[Path, ...] = ()  # the checkout, the ledger and what is kept beside it
    allowed: tuple[Path, ...] = ()
    passed: tuple[str, ...] = ()  # the variables that --env names


class Place(NamedTuple):
    """Where one attempt's programs run."""

    task: str
    folder: Path
    private: Path  # ours. The programs get only `home` and `tmp` in it
    readable: tuple[Path, ...] = ()
    writable: tuple[Path, ...] = ()

    @property
    def home(self) -> Path:
        return self.private / "home"

    @property
    def tmp(self) -> Path:
        return self.private / "tmp"


class Confinement:
    """This base confines nothing."""

    confines: ClassVar[bool] = False
    sees_only_the_folder: ClassVar[bool] = False  # not even this machine's programs
    remedy: ClassVar[str] = ""

    def __init__(self, site: Site) -> None:
        self.site = site

    def furnish(self, place: Place) -> None:
        """Makes the folders that a place's programs need."""
        for folder in (place.home, place.tmp):
            folder.mkdir(exist_ok=True)

    def environment(self, place: Place) -> dict[str, str]:
        # An empty configuration keeps `gh` from lending the user's login.
        ours = {"HIDRATADOR_TASK": place.task, "PWD": place.folder, "GH_CONFIG_DIR": place.tmp}
        return {**self.site.env} | {name: str(value) for name, value in ours.items()}

    @contextmanager
    def confined(self, program: Program, place: Place) -> Iterator[Program]:
        yield program

    def exit_of(self, end: Exit, errors: bytes) -> Exit:
        """The inner program's. Raises OSError if it never ran; `errors` is its first output."""
        return end

    def hides(self, path: Path, place: Place) -> bool:
        """Whether a path of this machine cannot be written from inside."""
        return self.confines and not within(path, [place.folder, place.private, *self.site.allowed])

    def advice(self, output: str, place: Place) -> str:
        """The flag that allows what a failed program complains of, if we denied it."""
        for line in re.findall(_DENIED, output[-20_000:]):
            for name in re.findall(r"(?<![\w./])/[\w.+@/-]{2,300}", line):
                path = Path(name.rstrip("."))
                there = path if "No such" in line or "not found" in line else path.parent
                if within(path, [place.home]):
                    there = path = self.site.home / path.relative_to(place.home)
                if self.hides(path, place) and len(there.parts) > 2 and _exists(there):
                    return f"If it needs {there}, pass --allow {there}"
        withheld = (
            name
            for name, value in self.site.env.items()
            if self.confines and name not in self.site.passed and is_secret(name, value)
        )
        wanted = next(
            (name for name in withheld if re.search(rf"\b{re.escape(name)}\b", output)), ""
        )
        return wanted and f"If it needs {wanted}, pass --env {wanted}"

    def prove(self) -> None:
        """Refuses unless a program runs inside, writes its folder, and cannot read one of ours."""
        if not self.confines:
            return
        with TemporaryDirectory(prefix="hidratador-") as name:
            place = Place("proof", Path(name).resolve() / "work", Path(name).resolve())
            place.folder.mkdir()
            self.furnish(place)
            (canary := place.private / "canary").touch()
            hidden = (p for p in (canary, *self.site.personal) if not within(p, self.site.allowed))
            unseen = str(next((path for path in hidden if path.is_file()), "/no/such/file"))
            script = '(: <"$1") 2>&- && echo "it can read $1" >&2 || : >proof'
            program = Program(["sh", "-c", script, "sh", unseen], self.environment(place))
            said = bytearray()
            try:
                with self.confined(program, place) as inside:
                    run_process(inside, place.folder, b"", said.extend, said.extend, lambda: None)
            except OSError as error:
                said.extend(f"{error.filename}: {error.strerror}".encode())
            if not (place.folder / "proof").exists():
                cause = " ".join(said.decode(errors="replace").split())[-300:] or "it did not start"
                raise AdapterError(
                    f"cannot confine the agent: {cause}", f"{self.remedy} {UNCONFINED}"
                )


def private_environment(site: Site, env: Mapping[str, str], home: str, tmp: str) -> dict[str, str]:
    """With no secret, and with every tool's cache in the one that runs share."""
    kept = {
        name: value
        for name, value in env.items()
        if not is_secret(name, value) and not (re.fullmatch(_PLACES, name) and "/" in value)
    }
    caches = {
        "XDG_CACHE_HOME": "",
        "npm_config_cache": "npm",
        "PNPM_HOME": "pnpm",
        "CARGO_HOME": "cargo",
        "GOMODCACHE": "go-modules",
        "GRADLE_USER_HOME": "gradle",
    }
    ours = {name: str(site.cache / folder) for name, folder in caches.items()}
    passed = {name: site.env[name] for name in site.passed if name in site.env}
    return kept | ours | {"HOME": home, "TMPDIR": tmp} | passed


def _exists(path: Path) -> bool:
    try:
        return path.exists()
    except OSError:
        return False
