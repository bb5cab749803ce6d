"""Carries out `verify`."""

import os
from pathlib import Path

from hidratador.api import results
from hidratador.api.backend import Backend
from hidratador.core.errors import AdapterError, ValidationError
from hidratador.runner.agents.credentials import without_github
from hidratador.runner.commands import SETUP, FailedCommand
from hidratador.runner.context import check_confinement, check_sandbox_usage, open_context
from hidratador.runner.options import Options
from hidratador.runner.verification.standalone import Verification, verify_commit
from hidratador.runner.workspace.checkout import Checkout
from hidratador.runner.workspace.folders import await_removals


def verify(backend: Backend, ref: str, options: Options) -> results.Verified:
    check_sandbox_usage(options)
    env = without_github(os.environ)
    if (checkout := Checkout.around(Path.cwd(), env, None)) is None:
        raise ValidationError("this is no git checkout", "Run it in a clone of the repository.")
    try:
        backend.locate()  # only to share that board's cache
    except ValidationError:
        backend.address = None
    try:
        (folders := backend.folders()).create()
        context = open_context(options, env, checkout, folders)
        check_confinement(context)
        found = verify_commit(context, checkout, ref, backend.progress)
    except OSError as error:
        hint = "Check the disk's space, and TMPDIR."
        raise AdapterError(f"cannot make a checkout to verify in: {error}", hint) from None
    finally:
        await_removals()
    result = _result(found)
    if failed := found.run.failed:
        message = f"{found.change.commit[:7]} fails in {failed.stage}: {failed}"
        raise ValidationError(message, _remedy(found, failed), **result.to_json())
    return result


def _result(found: Verification) -> results.Verified:
    change, compared, timings = found.change, found.comparison, found.run.timings
    return results.Verified(
        verified=change.commit if compared else None,
        base=change.base,
        tests=compared and results.TestsInfo(earlier=compared.tests[0], changed=compared.tests[1]),
        commands=[
            results.CommandInfo(
                command=step.command,
                ok=number < len(timings) or not found.run.failed,
                seconds=round(seconds, 2),
            )
            for number, (step, seconds) in enumerate(timings, 1)
        ],
        test_side=change.test_side,
        deleted_tests=change.deleted_tests,
        earlier_output=_output(compared and compared.earlier_failure),
        changed_output=_output(compared and compared.changed_failure),
        warnings=found.warnings,
    )


def _output(failed: FailedCommand | None) -> str | None:
    return str(failed) if failed else None


def _remedy(found: Verification, failed: FailedCommand) -> str:
    if found.advice:
        return f"{found.advice.rstrip('.')}."
    if found.base_fails:
        return f"It fails on the base too: fix that, or correct `{failed.stage}` in the policy."
    if failed.stage == SETUP:
        return "Fix the commit, or correct `setup` in the policy."
    return "Fix it, and commit: uncommitted and ignored files are not in the checkout."
