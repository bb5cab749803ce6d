"""Work that a real command does once, and that thousands of in-process commands would repeat.

None of it changes a result. Commands that run as processes of their own take no shortcut.
"""

import gc
import os
from contextlib import ExitStack, contextmanager
from unittest.mock import patch
from urllib.parse import urlsplit

import jinja2
import requests

from hidratador.ledger.database import Ledger
from hidratador.trackers.github import settings


@contextmanager
def shortcuts():
    with ExitStack() as stack:
        for owner, name, key in (
            (jinja2.Environment, "compile", lambda owner, *source: (type(owner), *source)),
            (settings, "load", environment),
            (requests.sessions, "get_environ_proxies", proxies_key),
        ):
            stack.enter_context(patch.object(owner, name, remembered(getattr(owner, name), key)))
        stack.enter_context(patch.object(Ledger, "_version", unsynced(Ledger._version)))
        gc.freeze()  # what collection has imported is never garbage
        gc.set_threshold(20_000)
        yield


def remembered(function, key_of):
    results = {}

    def remembering(*arguments, **options):
        if (key := key_of(*arguments, **options)) not in results:
            results[key] = function(*arguments, **options)
        return results[key]

    return remembering


def environment():
    return frozenset(os.environ._data.items())  # undecoded, which is twenty times faster


def proxies_key(url, no_proxy):
    return urlsplit(url)[:2], no_proxy, environment()


def unsynced(read_version):
    """No test cuts the power, so a ledger need not wait for the disk."""

    def version(ledger):
        found = read_version(ledger)
        if not ledger._db.in_transaction:
            ledger.rows("PRAGMA synchronous = OFF")
        return found

    return version
