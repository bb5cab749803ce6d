"""Where a confined program may go, and what counts as a download. All of it is pure."""

import re
from collections.abc import Mapping
from enum import Enum, auto
from typing import NamedTuple

from hidratador.core.hosts import LOCALHOST, HostPattern, address_of, is_local, is_loopback

# Some servers would take a GET with one of these for another method.
_METHOD_OVERRIDES = {"x-http-method", "x-http-method-override", "x-method-override"}
_FETCH_PATH = r"(/[\w~@+=,.%!$-]+)*/git-upload-pack"
_FETCH_LINE = re.compile(rb"[a-z][a-z-]*([ =][^\x00-\x1f]{0,1000})?\n?")


class HostAccess(Enum):
    NONE = auto()
    DOWNLOAD = auto()
    FULL = auto()


class Rules(NamedTuple):
    """Hosts are in their canonical spelling."""

    opened: tuple[HostPattern, ...] = ()  # by the machine's owner
    downloads: tuple[HostPattern, ...] = ()
    anywhere: bool = False  # for the setup that writes to the cache

    def access(self, host: str, port: int) -> HostAccess:
        if self.opens_nearby(host, port):
            return HostAccess.FULL
        if is_local(host):
            return HostAccess.NONE
        if self.anywhere or any(pattern.matches(host, port) for pattern in self.opened):
            return HostAccess.FULL
        if any(pattern.matches(host, port) for pattern in self.downloads):
            return HostAccess.DOWNLOAD
        return HostAccess.NONE

    def opens_nearby(self, host: str, port: int) -> bool:
        """Whether the owner named this very port or address, which may then be this machine's.

        No name will do, since whoever owns it can point it anywhere.
        """
        if is_loopback(host):
            return HostPattern(LOCALHOST, port) in self.opened
        named = HostPattern(host) in self.opened or HostPattern(host, port) in self.opened
        return named and address_of(host) is not None

    @property
    def local_ports(self) -> list[int]:
        return sorted({each.port for each in self.opened if each.host == LOCALHOST and each.port})


def is_download(method: str, target: str, headers: Mapping[str, str]) -> bool:
    """GET or HEAD with no body. Headers have their names in lower case."""
    has_body = "transfer-encoding" in headers or int(headers.get("content-length", 0)) > 0
    return (
        method in ("GET", "HEAD")
        and not has_body
        and _METHOD_OVERRIDES.isdisjoint(headers)
        and "service=git-receive-pack" not in target  # how a push begins
    )


def is_git_fetch(method: str, target: str, headers: Mapping[str, str]) -> bool:
    """By its head. Its body must then pass `asks_git_for_objects`."""
    return (
        method == "POST"
        and bool(re.fullmatch(_FETCH_PATH, target, re.ASCII))
        and not re.search(r"(?i)/\.\.?/|%(2e|2f|5c|3f|23|3b|25|0)", target)  # may lead elsewhere
        and headers.get("content-type") == "application/x-git-upload-pack-request"
        and _METHOD_OVERRIDES.isdisjoint(headers)
    )


def asks_git_for_objects(body: bytes) -> bool:
    """Whether it is all short lines of git's protocol, and so nothing that a server would store."""
    start = 0
    while start < len(body):
        length = body[start : start + 4]
        if not re.fullmatch(rb"[0-9a-f]{4}", length):
            return False
        is_mark = length in (b"0000", b"0001")
        end = start + (4 if is_mark else int(length, 16))
        if not is_mark and (end > len(body) or not _FETCH_LINE.fullmatch(body, start + 4, end)):
            return False
        start = end
    return True
