"""The commands that `setup install` chooses for each kind of project."""

import subprocess

import pytest

from hidratador.install.tooling import detect

TESTS = {"tests/test_a.py": ""}
HOOKS = {".pre-commit-config.yaml": ""}
PROJECT = '[project]\nname = "a"\n'
GROUP = PROJECT + '[dependency-groups]\n%s = ["pytest>=8"]\n'
NODE = '{"scripts": {"test": "%s", "build": "tsc"}}'
VENV, ACTIVATED = "python3 -m venv .venv", ". .venv/bin/activate && "
PYTEST = "python -m pytest -q tests"
UV_PYTEST = f"uv run --no-sync {PYTEST}"
TOX = "[tox]\nenvlist = lint, py{311,312}-django{42,51}\n[testenv]\ncommands = pytest\n"
HATCH = PROJECT + '[tool.hatch.envs.default]\nscripts.test = "pytest {args}"\n'
MAVEN = "mvn --batch-mode --no-transfer-progress"
POETRY = (
    '[tool.poetry.group.test]\noptional = true\ndependencies = {pytest = "*", pre-commit = "*"}'
)

# Its files, then `setup`, then `verify`.
PROJECTS = {
    "uv": (
        {"pyproject.toml": GROUP % "dev", "uv.lock": "", **TESTS},
        ["uv sync --locked"],
        [UV_PYTEST],
    ),
    "uv, with a lock file that git ignores": (
        {"pyproject.toml": GROUP % "tests", "uv.lock": "", ".gitignore": "uv.lock", **TESTS},
        ["uv sync --group tests"],
        [UV_PYTEST],
    ),
    "uv, with no pytest": (
        {"pyproject.toml": PROJECT, "uv.lock": "", **TESTS},
        ["uv sync --locked", "uv pip install pytest"],
        [UV_PYTEST],
    ),
    "uv, with no tests": ({"pyproject.toml": GROUP % "dev"}, ["uv sync"], []),
    "Poetry and pre-commit": (
        {"pyproject.toml": POETRY, **TESTS, **HOOKS},
        ["poetry install --no-interaction --with test", "poetry run pre-commit install-hooks"],
        [f"poetry run {PYTEST}", "poetry run pre-commit run --all-files"],
    ),
    "tox": (
        {"tox.ini": TOX.replace("\n", "\r\n"), "pyproject.toml": GROUP % "dev", **TESTS},
        [VENV, ".venv/bin/pip install tox", ".venv/bin/tox run -e py-django42 --notest"],
        [".venv/bin/tox run -e py-django42"],
    ),
    "hatch": (
        {"pyproject.toml": HATCH, **TESTS},
        [VENV, ".venv/bin/pip install hatch", ".venv/bin/hatch env create default"],
        [".venv/bin/hatch run default:test"],
    ),
    "pip, where tox.ini only holds settings": (
        {"requirements.txt": "", "requirements-dev.txt": "", "tox.ini": "[flake8]", **TESTS},
        [VENV, ".venv/bin/pip install -r requirements.txt -r requirements-dev.txt pytest"],
        [ACTIVATED + PYTEST],
    ),
    "pip, with an extra": (
        {"setup.py": "", "setup.cfg": "[options.extras_require]\ndev =\n pytest", "tests.py": ""},
        [VENV, ".venv/bin/pip install -e '.[dev]' pytest"],
        [f"{ACTIVATED}{PYTEST}.py"],
    ),
    "Django": (
        {"requirements.txt": "", "manage.py": "", "shop/tests.py": ""},
        [VENV, ".venv/bin/pip install -r requirements.txt"],
        [f"{ACTIVATED}python manage.py test"],
    ),
    "npm": (
        {"package.json": NODE % "jest", "package-lock.json": ""},
        ["npm ci"],
        ["CI=true npm test"],
    ),
    "npm's placeholder": ({"package.json": NODE % "echo no test specified"}, ["npm install"], []),
    "pnpm, whose CI builds first": (
        {
            "package.json": NODE % "vitest",
            "pnpm-lock.yaml": "",
            ".github/workflows/ci.yml": "- run: pnpm build\n- run: pnpm test\n",
        },
        ["pnpm install --frozen-lockfile"],
        ["pnpm run build", "CI=true pnpm test"],
    ),
    "Yarn 4": (
        {"package.json": NODE % "jest", "yarn.lock": "__metadata:\n"},
        ["yarn install --immutable"],
        ["CI=true yarn test"],
    ),
    "Cargo": (
        {"Cargo.toml": "", "Cargo.lock": "", "Makefile": "test:\r\n"},
        ["cargo fetch --locked"],
        ["cargo test --locked"],
    ),
    "Maven": ({"pom.xml": ""}, [f"{MAVEN} -DskipTests test"], [f"{MAVEN} test"]),
    "Gradle": (
        {"build.gradle.kts": "", "gradlew": ""},
        ["bash gradlew --no-daemon testClasses"],
        ["bash gradlew --no-daemon test"],
    ),
    "make": ({"Makefile": "\ufeffall test: build\r\n"}, [], ["make test"]),
    "files that cannot be read": (
        {"Makefile": "test := 1\n", "package.json": "[", "pyproject.toml": "[", "tox.ini": "="},
        ["npm install"],
        [],
    ),
}


def chosen_for(folder, files):
    subprocess.run(["git", "init", "-q", "--template=", folder], check=True)
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return detect(str(folder))


@pytest.mark.parametrize("name", PROJECTS)
def test_the_commands_for(tmp_path, name):
    files, setup, verify = PROJECTS[name]
    tooling = chosen_for(tmp_path, files)
    assert (list(tooling.setup), list(tooling.verify)) == (setup, verify)


def test_the_hosts_that_lock_files_download_from(tmp_path):
    files = {
        "uv.lock": 'source = { registry = "https://ada:pw@Index.test/simple" }',
        "package-lock.json": '"resolved": "https://npm.test/a.tgz", "url": "https://donate.test"',
        "yarn.lock": '  resolved "https://yarn.test/a.tgz"\n  resolved "http://localhost:4873/b"',
    }
    assert chosen_for(tmp_path, files).download_hosts == ("index.test", "npm.test", "yarn.test")
