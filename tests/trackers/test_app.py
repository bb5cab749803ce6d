"""Signing in as a GitHub App."""

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from support.project import Project

KEY = rsa.generate_private_key(65537, 2048)
PEM = KEY.private_bytes(
    serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
).decode()


def as_app(world, machine, key=PEM):
    world.bot.app_key = KEY.public_key()
    del machine.env["HIDRATADOR_TOKEN"]
    machine.env |= {"HIDRATADOR_APP_ID": str(world.bot.id), "HIDRATADOR_APP_PRIVATE_KEY": key}
    return machine


def test_its_token_is_renewed_during_a_run_and_its_key_reaches_no_agent(world):
    project, task = Project(world), world.ready()
    as_app(world, project.me, PEM.replace("\n", "\r\n"))
    project.deliver(task, "env | cut -d= -f1 >names", meanwhile=world.github.tokens.clear)
    assert "PRIVATE_KEY" not in project.read(task, "names")
    minted = [r.body for r in world.github.log if r.path.endswith("/access_tokens")]
    assert minted[-1] == {"repositories": ["api"]} and any(
        r.status == 401 for r in world.github.log
    )


@pytest.mark.parametrize(("key", "words"), [("", "no private key"), ("hunter2", "not a PEM")])
def test_a_key_that_cannot_be_used_is_named_and_not_shown(world, key, words):
    result = as_app(world, world.machine(), key).refused("poll", words=words)
    assert "hunter2" not in str(result)


def test_an_app_that_github_does_not_know_is_refused(world):
    me = as_app(world, world.machine())
    me.env["HIDRATADOR_APP_ID"] = "7"
    me.refused("poll", kind="ValidationError", words="no token for acme/api (401)")
