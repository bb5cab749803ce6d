"""Real package tools in the real sandbox, before mock registries. All but git run only in CI."""

import io
import json
import os
import shutil
import subprocess
import tarfile
import zipfile

import pytest

from hidratador.runner.confine.confinement import HostConfig, SandboxDirs
from hidratador.runner.confine.native import Bubblewrap
from hidratador.runner.confine.network.traffic import Traffic
from hidratador.runner.confine.process import Program
from support.project import needs_bubblewrap
from support.shell import cloned, git

pytestmark = needs_bubblewrap
WHEEL, TARBALL = "tiny-1-py3-none-any.whl", "tiny-1.0.0.tgz"
INDEX, REGISTRY = "--index-url https://index.test/simple", "--registry https://index.test"
DOWNLOADS_AND_UPLOADS = {
    "uv": (
        f"uv pip install --no-config --python python3 --target lib {INDEX} tiny",
        f"uv publish --no-config --token t --publish-url https://index.test/legacy/ {WHEEL}",
    ),
    "pip": (f"pip install --disable-pip-version-check --target lib {INDEX} tiny", ""),
    "wget": (f"wget -P lib https://files.test/{TARBALL}", ""),
    "npm": (
        f"npm install --no-update-notifier {REGISTRY} tiny",
        f"npm publish --no-update-notifier {REGISTRY} --//index.test/:_authToken=t",
    ),
}


@pytest.fixture
def inside(internet, tmp_path):
    """Runs a command that may download from index.test and files.test, and gives its output."""
    (private := tmp_path / "private").mkdir()
    (folder := private / "work").mkdir()
    env = {
        name: value for name, value in os.environ.items() if not name.startswith(("LC_", "LANG"))
    }
    sandbox = Bubblewrap(HostConfig(env, tmp_path / "home", tmp_path / "cache"))
    dirs = SandboxDirs("1", folder, private, traffic=Traffic(["index.test", "files.test"]))
    sandbox.prepare(dirs)

    def run(command):
        program = Program(["sh", "-c", f"({command}) 2>&1; echo $?"], sandbox.environment(dirs))
        with sandbox.confined(program, dirs) as confined:
            options = {"env": confined.env, "pass_fds": confined.descriptors, "timeout": 60}
            return subprocess.check_output(confined.argv, text=True, **options)

    run.folder, run.traffic = folder, dirs.traffic
    return run


def succeeds(output):
    return output.split()[-1] == "0"


def test_git_fetches_and_cannot_push(inside, internet, tmp_path):
    _, remote = cloned(tmp_path, "clone")
    output = inside(f"git clone https://files.test/{remote.name} . && cat README.md")
    assert succeeds(output) and inside.traffic.refused_hosts == [], output
    assert "403" in inside("git push origin HEAD:refs/heads/copy")
    assert "copy" not in git(remote, "branch") and "receive-pack" not in str(internet.heard)


def test_a_program_starts_with_the_signals_and_variables_that_it_was_given(inside):
    script = (
        "echo 'yes | head -1; echo ${LC_CTYPE-none}; ls /proc/$$/fd' >bare; chmod +x bare; ./bare"
    )
    assert inside(script).split()[:5] == ["y", "none", "0", "1", "10"]


def registry():
    wheel, tarball, manifest = io.BytesIO(), io.BytesIO(), {"name": "tiny", "version": "1.0.0"}
    with zipfile.ZipFile(wheel, "w") as files:
        files.writestr("tiny.py", "")
        files.writestr("tiny-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1")
        files.writestr("tiny-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        files.writestr("tiny-1.dist-info/RECORD", "")
    with tarfile.open(fileobj=tarball, mode="w:gz") as files:
        entry, text = tarfile.TarInfo("package/package.json"), json.dumps(manifest).encode()
        entry.size = len(text)
        files.addfile(entry, io.BytesIO(text))
    release = manifest | {"dist": {"tarball": f"https://files.test/{TARBALL}"}}
    listing = {"name": "tiny", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": release}}
    return {
        "/simple/tiny/": f'<a href="https://files.test/{WHEEL}">{WHEEL}</a>'.encode(),
        f"/{WHEEL}": wheel.getvalue(),
        "/tiny": json.dumps(listing).encode(),
        f"/{TARBALL}": tarball.getvalue(),
    }


@pytest.mark.parametrize("tool", DOWNLOADS_AND_UPLOADS)
def test_a_package_tool_installs_and_cannot_publish(inside, internet, tool):
    if not (os.environ.get("NO_SKIPS") and shutil.which(tool)):
        pytest.skip(f"it is slow, so it needs NO_SKIPS=1, and {tool}")
    internet.files, (download, upload) = registry(), DOWNLOADS_AND_UPLOADS[tool]
    (inside.folder / "package.json").write_text('{"name": "ours", "version": "1.0.0"}')
    (inside.folder / WHEEL).write_bytes(internet.files[f"/{WHEEL}"])
    output = inside(download)  # pyenv's pip fails afterwards, since it cannot write its shims
    assert any(inside.folder.glob("*/tiny*")) and inside.traffic.refused_hosts == [], output
    if upload:
        assert not succeeds(output := inside(upload)) and "403" in output, output
        assert inside.traffic.refused_hosts == ["index.test"]
    assert {heard.method for heard in internet.heard} <= {"GET", "HEAD"}
