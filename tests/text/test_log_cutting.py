"""The logs are the real tools' output on small projects that were made to fail."""

import gzip

import pytest

from hidratador.text.logs import cut_log, plain_log
from support import ROOT

FIRST_ERRORS = {
    "pytest": "assert 503 == 200",
    "jest": "Received: 503",
    "cargo-test": "left: 503",
    "cargo-build": "mismatched types",
    "go-test": "got 503, want 200",
    "pip-install": "libpq-missing.h: No such file",
}
SETUP = "".join(f"Unpacking package {n} (error-prone-{n}.tgz)\n" for n in range(2000))
CLEANUP = "##[error]Process completed with exit code 1.\n" + "Post job cleanup.\n" * 300


@pytest.mark.parametrize("limit", [1000, 4000])
@pytest.mark.parametrize("tool", FIRST_ERRORS)
def test_the_first_real_error_survives(tool, limit):
    log = gzip.decompress((ROOT / f"tests/fixtures/logs/{tool}.log.gz").read_bytes()).decode()
    lines = (SETUP + log + CLEANUP).splitlines()
    on_actions = "".join(f"2026-06-01T12:00:00.0000000Z {line}\r\n" for line in lines)
    for text in (log, on_actions):
        short = cut_log(plain_log(text), limit)
        assert FIRST_ERRORS[tool] in short and len(short.encode()) <= limit
        assert "\x1b" not in short and "cleanup" not in short
