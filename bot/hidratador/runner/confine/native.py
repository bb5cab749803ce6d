"""Confinement on this machine's own system: bubblewrap on Linux, and Seatbelt on macOS."""

import json
import os
import shutil
import signal
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import ClassVar

from hidratador.runner.confine import paths, toolchains
from hidratador.runner.confine.confinement import Confinement, HostConfig, SandboxDirs
from hidratador.runner.confine.network.network import Link, Network
from hidratador.runner.confine.network.traffic import Traffic
from hidratador.runner.confine.process import Exit, Program


class Native(Confinement):
    confines = True
    shares_loopback: ClassVar[bool] = False
    network: Network

    def __init__(self, host: HostConfig) -> None:
        super().__init__(host)
        self.network = Network(host.env, host.cache, host.allowed_hosts, self.shares_loopback)

    def link(self, program: Program, dirs: SandboxDirs) -> AbstractContextManager[Link]:
        traffic = dirs.traffic or Traffic()
        return self.network.link(program.env, dirs.needs, traffic, dirs.private, dirs.writes_cache)

    @cached_property
    def tools(self) -> set[Path]:
        """A folder on PATH may be the home folder itself, which stays out of sight."""
        host = self.host
        found = paths.tools(host.env, host.home)
        personal = [path.resolve() for path in (host.home, *host.personal)]
        return {t for t in found if not any(p.is_relative_to(t.resolve()) for p in personal)}

    @cached_property
    def hidden(self) -> set[Path]:
        host = self.host
        secrets = (*map(Path, paths.SYSTEM_SECRETS), *paths.logins_in(self.tools))
        named = {path.resolve() for path in (host.home, *host.personal, *secrets)}
        return {p for p in named if p.exists() and p.name and not paths.within(p, host.allowed)}

    def prepare(self, dirs: SandboxDirs) -> None:
        """Tools look for their versions, and for what is allowed, under `~`."""
        super().prepare(dirs)
        host = self.host
        host.cache.mkdir(exist_ok=True)
        own = (
            path for path in host.allowed if path.is_relative_to(host.home) and path != host.home
        )
        links = {path.relative_to(host.home): path for path in own}
        managers = (Path(name) for name in paths.MANAGERS if (host.home / name).exists())
        links = {Path(".cache"): host.cache} | {m: host.home / m for m in managers} | links
        for name, target in sorted(links.items()):
            if links.keys().isdisjoint(name.parents):  # or it would be made in the real home
                (dirs.home / name).parent.mkdir(parents=True, exist_ok=True)
                (dirs.home / name).symlink_to(target)
        toolchains.link_user_packages(host.home, dirs.home)

    def environment(self, dirs: SandboxDirs) -> dict[str, str]:
        return toolchains.private_environment(
            toolchains.with_uv_pythons(super().environment(dirs), self.host.home),
            self.cache_seen_at(dirs),
            home=str(dirs.home),
            tmp=str(dirs.tmp),
            readable=self.readable(dirs),
            writable=self.writable(dirs),
        )

    def readable(self, dirs: SandboxDirs) -> set[Path]:
        own = [dirs.folder] if dirs.read_only else []
        return {path for path in (*self.tools, *dirs.readable, *own) if path.exists()}

    def writable(self, dirs: SandboxDirs) -> set[Path]:
        own = (dirs.folder, dirs.home, dirs.tmp, self.cache_seen_at(dirs))
        found = {*own, *dirs.writable, *self.host.allowed}
        return found - {dirs.folder} if dirs.read_only else found

    def cache_seen_at(self, dirs: SandboxDirs) -> Path:
        return self.cache.path


class Bubblewrap(Native):
    """Mounts only what is listed: a socket can be reached even on a read-only mount."""

    remedy = (
        "Install bubblewrap (`sudo apt install bubblewrap`). If it is installed, allow it user "
        "namespaces: on Ubuntu, `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`."
    )

    @contextmanager
    def confined(self, program: Program, dirs: SandboxDirs) -> Iterator[Program]:
        with self.link(program, dirs) as link:
            overlay = None if dirs.writes_cache else self.cache.overlay(dirs.private)
            cache = self.cache.path if overlay else self.cache_for(dirs)
            mounts = self._mounts(dirs._replace(readable=(*dirs.readable, *link.readable)), cache)
            argv = [*(overlay or ()), shutil.which("bwrap") or "bwrap", "--unshare-all"]
            if overlay:  # which made us root
                argv += ["--unshare-user", "--uid", str(os.getuid()), "--gid", str(os.getgid())]
            argv += ["--cap-drop", "ALL", "--die-with-parent", "--new-session"]
            argv += ["--proc", "/proc", "--dev", "/dev", *mounts, "--remount-ro", "/"]
            argv += ["--chdir", str(dirs.folder), "--", *link.bridge, *program.argv]
            yield Program(argv, link.env, _sandboxed_group, link.descriptors)

    def exit_of(self, end: Exit, errors: bytes) -> Exit:
        if end.code == 1 and errors.startswith(b"bwrap: "):
            raise OSError(errors.decode(errors="replace").strip())
        with suppress(ValueError):  # it reports a signal as a shell does
            if end.code and end.code > 128:
                return end._replace(code=None, signal=signal.Signals(end.code - 128).name)
        return end

    def _mounts(self, dirs: SandboxDirs, cache: Path) -> list[str]:
        """Each overrides those above it in the tree, so parents go first."""
        system, writable = [Path(folder) for folder in paths.SYSTEM], self.writable(dirs)
        readable = {*system, *self.readable(dirs)}
        readable |= {path.resolve() for path in readable}
        mounts = {Path(name): ["--bind", str(dirs.tmp), name] for name in ("/tmp", "/var/tmp")}
        for path in sorted(readable | writable | self.hidden):
            above = next((mounts[parent] for parent in path.parents if parent in mounts), [""] * 3)
            # As a part of a folder that is mounted, or behind a link to one.
            in_sight = above[-2] == above[-1] != "" or above[0] == "--symlink"
            if path in writable:
                mounts[path] = ["--bind", str(path), str(path)]
            elif path in self.hidden and in_sight:
                blank = ["--tmpfs"] if path.is_dir() else ["--ro-bind", os.devnull]
                mounts[path] = [*blank, str(path)]
            elif path in system and path.is_symlink():  # as /bin often is
                mounts[path] = ["--symlink", os.readlink(path), str(path)]
            elif path not in self.hidden and not in_sight and path.exists():
                mounts[path] = ["--ro-bind", str(path), str(path)]
        host = self.host
        mounts[host.cache] = ["--bind", str(cache), str(host.cache)]
        for name, path in toolchains.allowed_caches(host.env, host.home, host.allowed).items():
            mounts[host.cache / name] = ["--bind", str(path), str(host.cache / name)]
        return [word for path in sorted(mounts) for word in mounts[path]]


def _sandboxed_group(bubblewrap: int) -> int:
    """A signal to bubblewrap itself would kill the agent with no time to end."""
    with suppress(OSError, ValueError):
        return int(Path(f"/proc/{bubblewrap}/task/{bubblewrap}/children").read_text())
    return bubblewrap


class Seatbelt(Native):
    remedy = "Check that /usr/bin/sandbox-exec works, or use --sandbox."
    shares_loopback = True  # macOS has no network namespaces

    def environment(self, dirs: SandboxDirs) -> dict[str, str]:
        # Claude Code ignores TMPDIR, and /tmp cannot be written.
        return super().environment(dirs) | {"CLAUDE_CODE_TMPDIR": str(dirs.tmp)}

    @contextmanager
    def confined(self, program: Program, dirs: SandboxDirs) -> Iterator[Program]:
        if (in_home := dirs.home / ".cache").is_symlink():
            in_home.unlink()
            in_home.symlink_to(self.cache_for(dirs))
        with self.link(program, dirs) as link:
            # What `setup` installed may have links into the real cache.
            readable = (*dirs.readable, *link.readable, self.cache.path)
            profile = self.profile(dirs._replace(readable=readable))
            yield Program(["/usr/bin/sandbox-exec", "-p", profile, *program.argv], link.env)

    def cache_seen_at(self, dirs: SandboxDirs) -> Path:
        """Seatbelt mounts nothing, so a copy is seen where it is."""
        return self.cache_for(dirs)

    def profile(self, dirs: SandboxDirs) -> str:
        """Of the rules that match, the last one counts."""

        def under(places: set[Path]) -> str:
            names = (json.dumps(str(path.resolve()), ensure_ascii=False) for path in sorted(places))
            return " ".join(f"(subpath {name})" for name in names)

        writable, logins = self.writable(dirs), self.hidden & paths.logins_in(self.tools)
        return f"""(version 1) (allow default)
            (deny file-write* appleevent-send lsopen)
            (deny file-read-data {under({*self.hidden, dirs.private.parent})})
            (allow file-read-data {under(self.readable(dirs) | writable)})
            (deny file-read-data (literal "/no/such/file") {under(logins)})
            (allow file-write* (subpath "/dev") {under(writable)})
            (deny network*)
            (allow network-bind network-inbound (local ip "localhost:*") {under(writable)})
            (allow network-outbound (remote ip "localhost:*") {under(writable)})
            (deny process-info* signal) (allow process-info* signal (target same-sandbox))
            (deny mach-lookup (global-name "com.apple.dnssd.service"))"""
