"""Which user of this machine is at the other end of a loopback connection."""

import socket
import sys
from contextlib import suppress
from itertools import product

_TRIES = 3  # the table is read in parts, and a row can slip between two of them
_MAPPED = bytes(10) + b"\xff\xff"  # what an IPv6 socket puts before an IPv4 address


def peer_user(connection: socket.socket) -> int | None:
    """From Linux's socket table. None if the other end is not in it."""
    ends = connection.getpeername(), connection.getsockname()
    for _, (table, prefix) in product(range(_TRIES), [("tcp", b""), ("tcp6", _MAPPED)]):
        wanted = [_written(prefix + socket.inet_aton(host), port) for host, port in ends]
        with suppress(OSError), open(f"/proc/net/{table}") as rows:
            for row in map(str.split, rows):
                if row[1:3] == wanted and row[9] != "0":  # with no inode, it is shown as root's
                    return int(row[7])
    return None


def _written(address: bytes, port: int) -> str:
    words = (address[start : start + 4] for start in range(0, len(address), 4))
    return "".join(f"{int.from_bytes(word, sys.byteorder):08X}" for word in words) + f":{port:04X}"
