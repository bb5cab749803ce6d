"""Throwaway views of the cache that runs share, so that nothing can poison it for the next."""

import os
import shutil
import subprocess
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from hidratador.runner.confine.paths import remove_tree

# By relative names, since a comma or a colon in a path would end an option.
_MOUNT = """(cd "$2" && "$1" -t overlay overlay "$3" \
-o lowerdir=lower,upperdir=upper,workdir=work,userxattr) ||
{ echo "bwrap: no overlay" >&2; exit 1; }
shift 3; exec "$@" """


class SharedCache:
    """A view lasts as long as the private folder that it is in."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def copy(self, private: Path) -> Path:
        """Of whole files: a hard link would let a write through."""
        if not (view := private / "cache-copy").exists():
            self.path.mkdir(exist_ok=True)
            with suppress(shutil.Error):  # another job's setup may be removing its temporary files
                shutil.copytree(self.path, view, symlinks=True)
        return view

    def overlay(self, private: Path) -> list[str] | None:
        """What to put before a command so that it sees an overlay in the cache's place.

        The command starts as root of a new user namespace. None if a copy is to serve.
        """
        layers = private / "cache-layers"
        if not layers.exists():
            is_empty = not any(self.path.iterdir())
            if is_empty or (private / "cache-copy").exists() or not self._has_overlays:
                return None
            _make_layers(layers, self.path)
        return _mount_command(layers, self.path)

    @cached_property
    def _has_overlays(self) -> bool:
        """Linux has them without root since 5.11, but not on every file system."""
        with TemporaryDirectory(prefix="hidratador-", ignore_cleanup_errors=True) as scratch:
            _make_layers(layers := Path(scratch, "layers"), self.path)
            command = [*_mount_command(layers, self.path), "true"]
            try:
                return subprocess.run(command, capture_output=True).returncode == 0
            except OSError:
                return False
            finally:
                remove_tree(layers)


def _make_layers(layers: Path, lower: Path) -> None:
    for name in ("upper", "work"):
        (layers / name).mkdir(parents=True)
    (layers / "lower").symlink_to(lower)


def _mount_command(layers: Path, target: Path) -> list[str]:
    """It runs outside the sandbox, in the agent's folder, so no program is looked for there."""
    unshare, mount = (
        shutil.which(name, path=os.defpath) or os.path.abspath(shutil.which(name) or f"/{name}")
        for name in ("unshare", "mount")
    )
    return [unshare, "-Urm", "/bin/sh", "-c", _MOUNT, "sh", mount, str(layers), str(target)]
