"""The methods that give tasks to agents."""

from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec, TypeVar

from hidratador.api import arguments, results
from hidratador.api.arguments import Path, TaskId, path, text, texts, whole
from hidratador.api.call import Methods, command
from hidratador.core.errors import ValidationError
from hidratador.runner.options import VERIFY_OPTIONS, Flag, Kind, Options, flags

__all__ = ["VERIFY_OPTIONS", "Flag", "Kind", "Runs", "flags"]

P = ParamSpec("P")
R = TypeVar("R")


def _takes(
    declaration: Callable[P, Options],
) -> Callable[[Callable[["Runs", Options], R]], Callable[Concatenate["Runs", P], R]]:
    """Gives a method the options as its parameters, and hands them to it checked."""

    def decorate(method: Callable[["Runs", Options], R]) -> Callable[Concatenate["Runs", P], R]:
        def call(board: "Runs", /, *task: P.args, **options: P.kwargs) -> R:
            if len(task) > 1:
                raise TypeError(f"{method.__name__}() takes its options by keyword")
            return method(board, _checked(declaration(*task, **options)))

        call.__name__, call.__doc__ = method.__name__, method.__doc__
        vars(call)["__wrapped__"] = Options.__new__  # for help() and inspect.signature
        return call

    return decorate


class Runs(Methods):
    @command(writes=True)
    @_takes(Options)
    def run(self, options: Options) -> results.Ran:
        """Have an agent do a task, or the whole backlog, in the checkout that we are in.

        In the main thread, SIGINT and SIGTERM save the work and then raise `Interrupted`.
        """
        from hidratador.api.running import run

        return run(self._backend, options)

    @command()
    def verify(self, /, ref: str = "HEAD", **options: Any) -> results.Verified:
        """Verify a commit of the checkout that we are in, and compare its tests with its base's.

        It takes those options of `run` that choose the base, the commands and the sandbox.
        """
        from hidratador.api.verifying import verify

        if unknown := options.keys() - set(VERIFY_OPTIONS):
            raise TypeError(f"verify() got an unexpected keyword argument {min(unknown)!r}")
        base = options.pop("base", None)  # any commit will do here, and not only a branch
        checked = _checked(Options(**options))._replace(base=base and text("base", base))
        return verify(self._backend, text("ref", ref), checked)

    @command()
    def logs(
        self,
        task: TaskId,
        *,
        attempt: int | None = None,
        follow: bool = False,
        on_text: Callable[[str], None] = lambda text: None,
    ) -> results.Log:
        """Give the transcript of an attempt that ran on this machine; by default, the last.

        With `follow` it waits for the attempt's end, and `on_text` gets the text as it comes.
        """
        from hidratador.runner.transcript import read_log

        task, folders = self._backend.task_id(task), self._backend.folders()
        attempt = folders.logged(task, None if attempt is None else whole("attempt", attempt, 1))
        log = read_log(folders.log(task, attempt), on_text if follow else None)
        return results.Log(task_id=task, attempt=attempt, text=log)

    @command()
    def sandbox(
        self, task: TaskId, *, workdir: Path, image: str | None = None, network: bool = False
    ) -> results.SandboxResult:
        """Show a task's locked-down container; with `apply`, run it."""
        from hidratador.runner.confine.docker import DEFAULT_IMAGE, apply_sandbox, build_sandbox

        backend, image = self._backend, text("image", image or DEFAULT_IMAGE)
        task, apply = backend.task_id(task), backend.settings.apply
        box = build_sandbox(task, path("workdir", workdir), image, network=network)
        backend.synced(task).view(task)  # refuses an unknown task
        if apply:
            apply_sandbox(box)
        return results.SandboxResult(task_id=task, **box._asdict(), applied=apply, writes=[])


def _checked(options: Options) -> Options:
    checked: dict[str, Any] = {"command": texts("command", options.command)}
    if options.task is not None:
        checked["task"] = text("task", options.task, numbers=True)
    for name, flag in flags().items():
        if (value := getattr(options, name)) is not None:
            checked[name] = _checked_value(name, flag, value)
    return options._replace(**checked)


def _checked_value(name: str, flag: Flag, value: object) -> object:
    match flag.kind:
        case Kind.SWITCH:
            if isinstance(value, str):  # "false" would be true
                raise ValidationError(f"{name} is {value!r:.100}", "Pass True or False.")
            return bool(value)
        case Kind.TEXT:
            return flag.parse(text(name, value))
        case Kind.PATH:
            return path(name, value)
        case Kind.COUNT:
            return whole(name, value, flag.least, flag.most)
        case Kind.SECONDS:
            return arguments.seconds(name, value, flag.most)
        case Kind.DOLLARS:
            if not arguments.micro_dollars(name, value):
                hint = "Leave it out for no cap."
                raise ValidationError(f"invalid {name}: it must be above 0", hint)
            return value
        case Kind.LIST:
            return texts(name, value)
        case Kind.POLICY_LIST:
            return tuple(flag.parse(item) for item in texts(name, value) if item.strip())
