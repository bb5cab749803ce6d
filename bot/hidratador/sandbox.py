"""A locked-down Docker container around one working directory, for programs to use."""

from hidratador.runner.confine.docker import Sandbox, apply_sandbox, build_sandbox

__all__ = ["Sandbox", "apply_sandbox", "build_sandbox"]
