"""Which checks a head is still expected to get."""

import pytest

from hidratador.core.checks import LATE_SECONDS, fixable_failures, missing_checks
from hidratador.core.thread import CiCheck, EarlierHead, Pull


def passed(names):
    return tuple(CiCheck(name, "passed", "CI") for name in names.split())


@pytest.mark.parametrize(
    ("earlier", "missing"),
    [
        ([], ["deploy"]),
        ([("tests lint", 60)], ["deploy", "lint"]),
        ([("tests", LATE_SECONDS)], []),
        ([("tests", LATE_SECONDS), ("", 1), ("tests", 60)], []),
        ([("tests", LATE_SECONDS), ("tests deploy", 60)], ["deploy"]),
        ([("cla", LATE_SECONDS), ("", LATE_SECONDS)], ["cla", "deploy"]),
    ],
    ids=[
        *("the base's", "an earlier head's", "one that never came", "nor to later heads"),
        *("one that came after all", "a head that CI left alone shows nothing"),
    ],
)
def test_a_head_waits_for(earlier, missing):
    heads, now = [], 1
    for names, lasted in earlier:
        heads.append(EarlierHead(now, passed(names)))
        now += lasted
    ours = CiCheck("poll", "pending", "Hidratador")
    pull = Pull(
        checks=passed("tests"),
        base_checks=(*passed("tests deploy"), ours),
        earlier_heads=tuple(heads),
        committed=now,
    )
    assert missing_checks(pull) == missing


def test_only_our_own_workflows_gate_is_ours():
    theirs, ours = CiCheck("gate", "failed", "Tests"), CiCheck("Gate", "failed", "Hidratador gate")
    assert fixable_failures(Pull(checks=(theirs, ours))) == [theirs]
