"""One result for each command: a JSON object, or its view on a terminal."""

import json
import os
import sys
from typing import NamedTuple

from hidratador.api.results import Keys, StoredTask, plain
from hidratador.cli.frame import Invocation
from hidratador.core.codec import JSON


class Response(NamedTuple):
    code: int
    keys: JSON  # empty if the command printed its help. Its rows may be the library's objects

    def to_json(self) -> JSON:
        keys: JSON = plain(self.keys)
        return keys


def emit(response: Response, invocation: Invocation, as_json: bool, compact: bool) -> None:
    try:
        if invocation.raw is not None and not response.code:
            sys.stdout.buffer.write(invocation.raw.encode())
        elif response.keys and (as_json or compact or not sys.stdout.isatty()):
            sys.stdout.write(dumps(response.keys, compact) + "\n")
        elif response.keys:
            from hidratador.cli.views import terminal

            (invocation.show or terminal.show)(response.to_json())
        sys.stdout.flush()
    except BrokenPipeError:  # the reader has what it wanted, as `head` does
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    for notice in invocation.notices:
        print(notice, file=sys.stderr)


def dumps(keys: JSON, compact: bool = False) -> str:
    """A line for each key and each row: json's own indenting is many times slower."""
    outer, inner = ("", "") if compact else ("\n  ", "\n    ")
    encode = json.JSONEncoder(default=_members).encode

    def value(item: object) -> str:
        if not (isinstance(item, list) and item and isinstance(item[0], dict | Keys)):
            return encode(item)
        rows = (row.text if isinstance(row, StoredTask) else encode(row) for row in item)
        return f"[{inner}{f',{inner}'.join(rows)}{outer}]"

    members = (f"{encode(key)}: {value(item)}" for key, item in keys.items())
    return f"{{{outer}{f',{outer}'.join(members)}{outer[:1]}}}"


def _members(row: Keys) -> JSON:
    return vars(row) or row.to_json()
