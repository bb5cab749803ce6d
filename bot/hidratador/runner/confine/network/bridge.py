"""The first program in a sandbox: `python bridge.py DESCRIPTOR PORT,... COMMAND...`.

It listens on ports of the sandbox's own loopback, hands those sockets out over an inherited one,
and becomes the command. So no process relays anything. It runs as a script, with no package in
sight, and imports only what starts quickly.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import errno
import os
import sys


def hand_out(descriptor: int, ports: list[int]) -> None:
    outside = _socket.socket(fileno=descriptor)
    for port in ports:
        for family, address in ((_socket.AF_INET, "127.0.0.1"), (_socket.AF_INET6, "::1")):
            try:
                listener = _socket.socket(family)
                listener.bind((address, port))
            except OSError:
                if family == _socket.AF_INET:
                    raise
                continue  # this system has no IPv6
            listener.listen(1024)
            number = listener.fileno().to_bytes(4, sys.byteorder)
            outside.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, number)])
            listener.close()
    outside.send(b"\n")
    outside.close()


def become(command: list[str]) -> None:
    """With the signals and variables that we were given, both of which Python changes."""
    for number in (_signal.SIGPIPE, _signal.SIGXFSZ):
        _signal.signal(number, _signal.SIG_DFL)
    with open("/proc/self/environ", "rb") as given:
        env = dict(entry.split(b"=", 1) for entry in given.read().split(b"\0") if b"=" in entry)
    try:
        os.execvpe(command[0], command, env)
    except OSError as error:
        if error.errno != errno.ENOEXEC:
            raise
    os.execve("/bin/sh", ["sh", "-c", 'exec "$@"', "sh", *command], env)  # a script with no #!


if __name__ == "__main__":
    try:
        hand_out(int(sys.argv[1]), [int(port) for port in sys.argv[2].split(",")])
        become(sys.argv[3:])
    except OSError as failure:
        sys.exit(f"bwrap: cannot start {sys.argv[3]}: {failure.strerror}")
