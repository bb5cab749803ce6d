"""Confinement in a Docker container: `run --sandbox`."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from tempfile import NamedTemporaryFile

from hidratador.runner.confine import docker
from hidratador.runner.confine.confinement import Confinement, HostConfig, SandboxDirs
from hidratador.runner.confine.process import Exit, Program
from hidratador.runner.confine.toolchains import private_environment


class Container(Confinement):
    confines = is_container = True
    remedy = "Check that `docker run` works for you, and that the image has `sh`."

    def __init__(self, host: HostConfig, image: str, network: bool) -> None:
        super().__init__(host)
        docker.check_image(image)
        self._image, self._network = image, network

    @cached_property
    def _user(self) -> str | None:
        return "0:0" if docker.is_rootless() else None

    def prepare(self, dirs: SandboxDirs) -> None:
        super().prepare(dirs)
        self.host.cache.mkdir(exist_ok=True)

    def environment(self, dirs: SandboxDirs) -> dict[str, str]:
        ours = {"HIDRATADOR_TASK": dirs.task, "PWD": str(dirs.folder)}
        return private_environment(ours, self.host.cache, str(dirs.home), "/tmp")

    @contextmanager
    def confined(self, program: Program, dirs: SandboxDirs) -> Iterator[Program]:
        # A file keeps keys out of the process list, and out of the Docker client's environment.
        with NamedTemporaryFile("w", dir=dirs.private, errors="surrogateescape") as variables:
            env = (f"{k}={v}\n" for k, v in program.env.items() if "\n" not in v)
            variables.writelines(env)
            variables.flush()
            box = docker.build_sandbox(
                dirs.task,
                dirs.folder,
                self._image,
                network=self._network,
                command=program.argv,
                env_file=Path(variables.name),
                mounts={self.host.cache: self.cache_for(dirs)}
                | {path: path for path in (dirs.home, *dirs.writable, *self.host.allowed)},
                user=self._user,
            )
            try:
                yield Program(box.argv, docker.docker_environment())
            finally:
                docker.remove_sandbox(box)

    def exit_of(self, end: Exit, errors: bytes) -> Exit:
        if end.code in docker.DOCKER_FAILURES and (
            end.code == 125 or b"docker" in errors.lower() or b"tini" in errors
        ):
            raise OSError(f"docker exited with code {end.code}")
        return end
