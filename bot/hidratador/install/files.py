"""The files that `setup` keeps in a checkout, and its receipt for them."""

import json
import os
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from hashlib import sha256
from itertools import count
from pathlib import Path
from typing import NamedTuple

from hidratador.api.checkout import read_text
from hidratador.core.errors import Conflict, ValidationError

RECEIPT = ".github/hidratador-setup.json"
FORMAT = 1
MOST_RUNNERS = 256  # the jobs of a matrix


class Receipt(NamedTuple):
    action: str
    files: Mapping[str, str]  # the digest of what was written at each path
    agent: str = ""  # whom the work workflow runs, if there is one
    runners: int = 1  # in how many jobs at a time

    def text(self) -> str:
        usual = self._field_defaults
        facts = {name: fact for name, fact in self._asdict().items() if fact != usual.get(name)}
        return json.dumps({"format": FORMAT, **facts}, indent=2) + "\n"


class FileChange(NamedTuple):
    path: str
    text: str | None  # None removes the file
    backup: str = ""  # where what is there now goes


def fingerprint(text: str) -> str:
    return sha256(text.encode(errors="surrogateescape")).hexdigest()


def check_folders(root: str, paths: Collection[str]) -> None:
    """Nothing is written through a link, which may lead out of the checkout."""
    for folder in sorted({parent for path in paths for parent in Path(path).parents[:-1]}):
        place = Path(root, folder)
        if place.is_symlink() or (place.exists() and not place.is_dir()):
            what = "a symbolic link" if place.is_symlink() else "not a directory"
            raise Conflict(f"{folder} is {what}", "Put a real directory there, and run it again.")


def read_receipt(root: str) -> Receipt:
    if not os.path.lexists(Path(root, RECEIPT)):
        return Receipt("", {})
    text = None if Path(root, RECEIPT).is_symlink() else read_text(root, RECEIPT)
    found = None
    with suppress(ValueError, RecursionError):
        found = json.loads(text or "")
    match found:
        case {"format": int(version)} if version > FORMAT:
            raise ValidationError(
                f"{RECEIPT} has format {version}, and this hidratador reads format {FORMAT}",
                "Upgrade hidratador. Nothing was changed.",
            )
        case {"format": 1, "action": str(action), "files": dict(files), **more}:
            runners = more.get("runners", 1)
            if type(runners) is int and 1 <= runners <= MOST_RUNNERS:
                return Receipt(action, files, str(more.get("agent", "")), runners)
    raise ValidationError(
        f"{RECEIPT} is not a receipt that setup wrote",
        "Restore it with git, or delete it: `setup install` adopts unchanged files.",
    )


def state(root: str, path: str, receipt: Receipt, wanted: str | None) -> str:
    """`current` is what setup wrote, or would write now."""
    if not os.path.lexists(Path(root, path)):
        return "missing"
    text = None if Path(root, path).is_symlink() else read_text(root, path)
    ours = text is not None and (text == wanted or fingerprint(text) == receipt.files.get(path))
    return "current" if ours else "drifted"


def backup_path(root: str, path: str) -> str:
    """A free name beside the file, which GitHub takes for neither a workflow nor a form."""
    names = (f"{path}.bak" if n == 1 else f"{path}.{n}.bak" for n in count(1))
    return next(name for name in names if not os.path.lexists(Path(root, name)))


def apply_changes(root: str, changes: Sequence[FileChange]) -> None:
    """Writes every new text aside first, so that a full disk leaves no file changed."""
    drafts: dict[str, Path] = {}
    try:
        for change in changes:
            if change.text is not None:
                draft = drafts[change.path] = Path(root, f"{change.path}.{os.getpid()}.tmp")
                draft.parent.mkdir(parents=True, exist_ok=True)
                with draft.open("x", encoding="utf-8", errors="surrogateescape") as file:
                    file.write(change.text)
        for change in changes:
            target = Path(root, change.path)
            if change.backup:
                target.rename(Path(root, change.backup))
            if change.text is None:
                target.unlink(missing_ok=True)
            else:
                drafts[change.path].replace(target)
    except OSError as error:
        raise ValidationError(
            f"cannot write {change.path}: {error.strerror}", "Fix that, and run it again."
        ) from None
    finally:
        for draft in drafts.values():
            with suppress(OSError):
                draft.unlink()
