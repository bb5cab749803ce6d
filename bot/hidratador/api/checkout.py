"""The checkout that `setup` and `doctor` are run in."""

import os
from contextlib import suppress
from pathlib import Path

from hidratador.core.errors import ValidationError
from hidratador.runner.workspace.git import GitError, git

MAX_BYTES = 1_000_000


def checkout_root() -> str:
    """Git's own answer: a stray .git further up must not get the files."""
    try:
        return git(Path.cwd(), os.environ, "rev-parse", "--show-toplevel")
    except GitError as error:
        message = f"this is no git checkout ({error.message})"
        raise ValidationError(message, "Run it in a clone of the repository.") from None


def read_text(root: str, path: str) -> str | None:
    """A file's text whatever its line ends, or None if no file is there."""
    file = Path(root, path)
    try:
        if not file.is_file():
            return None
        if file.stat().st_size > MAX_BYTES:
            raise ValidationError(f"{path} is over {MAX_BYTES:,} bytes", "Move it aside.")
        return file.read_text("utf-8-sig", errors="surrogateescape")
    except OSError as error:
        raise ValidationError(f"cannot read {path}: {error.strerror}", "Check its mode.") from None


def in_checkout(path: str) -> str | None:
    """The text of a file in the checkout that we are in, if there are both."""
    try:
        root = checkout_root()
    except ValidationError:
        return None
    return read_text(root, path)


def published_commit(folder: Path) -> tuple[str, str]:
    """A clone's origin, and its commit if origin has it: a runner could fetch no other."""
    with suppress(GitError):
        pushed = ("for-each-ref", "--contains", "HEAD", "refs/remotes/origin")
        if (folder / ".git").exists() and git(folder, os.environ, *pushed):
            url = git(folder, os.environ, "config", "remote.origin.url")
            return url, git(folder, os.environ, "rev-parse", "HEAD")
    return "", ""
