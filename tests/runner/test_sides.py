"""Which files count as tests, or as what runs them."""

import json

import pytest

from hidratador.runner.verification.sides import Sides, manifest_changes

BASE = {
    "Makefile": "test: build\n\t@sh tools/run-tests.sh\nbuild:\n\tpython generate.py\n",
    "tools/run-tests.sh": "# It's the suite\npython tools/check_docs.py && python app.py\n",
    "api/Makefile": "test:\n\tcd docs && make html\n\tlua \\\n\t  check.lua\n",
    "web/package.json": json.dumps({"scripts": {"test": "node ci.js"}}),
    "package.json": json.dumps({"scripts": {"test": "node scripts/test-all.js"}}),
}


def sides(*commands, test_paths=()):
    return Sides(test_paths, commands, lambda path: BASE.get(path, ""))


@pytest.mark.parametrize(
    "path",
    ["Tests/a.cs", "a/__mocks__/b.js", "spec/a.rb", "a/conftest.py", "a.spec.tsx", "qa/a.txt"],
)
def test_test_files(path):
    assert sides(test_paths=["qa/*.txt"]).is_test_file(path)


@pytest.mark.parametrize("path", ["testing/a.py", "api/spec/a.yml", "contest.py", "test", "app.py"])
def test_code_that_only_looks_like_tests(path):
    assert not sides("cat app.py", "pytest app.py", "python -c 'x' app.py").is_test_side(path)


@pytest.mark.parametrize(
    ("command", "script"),
    [
        ("./run --fast", "run"),
        ("CI=1 bash -eo pipefail ci/all.sh", "ci/all.sh"),
        ("cd web && node --require ./hook.js verify.js", "web/verify.js"),
        ("uv run --group dev python -W error verify.py", "verify.py"),
        ("uv run verify.py", "verify.py"),
        ("timeout 60 sh -c 'lint; . ./env.sh'", "env.sh"),
        ("python -m pytest", "pytest.py"),
        ("make -s test", "tools/check_docs.py"),
        ("npm run test", "scripts/test-all.js"),
        ("(cd web && npm ci) && sh all.sh>log", "all.sh"),
        ('"${PYTHON:-python3}" "$PWD/verify.py"', "verify.py"),
        ("cd web && CI=1 npm test", "web/ci.js"),
        ("uv run make -C api test", "api/check.lua"),
    ],
)
def test_a_script_that_verify_runs_is_on_the_test_side(command, script):
    assert sides(command).is_test_side(script) and not sides(command).is_test_file(script)


def test_the_program_that_a_test_script_runs_is_still_code():
    assert not any(map(sides("make test").is_test_side, ["app.py", "generate.py"]))


@pytest.mark.parametrize(
    ("path", "old", "new", "changes"),
    [
        ("pyproject.toml", "", "[project]\ndependencies = ['a']", (False, True)),
        ("pyproject.toml", "", "tool.pytest.ini_options.addopts = '-k no'", (True, False)),
        ("pyproject.toml", "[tool.pytest]\na = 1\n", "\ufeff[tool.pytest]\r\na=1", (False, False)),
        ("pyproject.toml", "", "[broken", (True, True)),
        ("setup.cfg", "[metadata]\na=1", "[metadata]\na=2\n[tool:pytest]\nb=%", (True, True)),
        ("web/package.json", "{}", '{"scripts": {"test": "true"}}', (True, False)),
        ("web/package.json", "{}", '{"dependencies": {"jest": "1"}}', (False, True)),
    ],
)
def test_a_manifest_counts_only_when_its_test_settings_change(path, old, new, changes):
    assert manifest_changes(path, old, new) == changes
