"""Secrets are made up here from parts, so that no scanner takes this file for a leak."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hidratador.text.redact import redact
from support.properties import seeded_examples


def noise(length):
    return ("a1B2c3D4e5" * 20)[:length]


BEGIN, END = (f"-----{edge} RSA PRIVATE" + " KEY-----" for edge in ("BEGIN", "END"))
SECRETS = [
    *(f"gh{kind}_{noise(36)}" for kind in "pousr"),
    f"github_pat_{noise(22)}_{noise(59)}",
    f"glpat-{noise(20)}",
    f"sk-ant-api03-{noise(40)}_-{noise(40)}",
    f"sk-proj-{noise(60)}",
    f"sk-{noise(48)}",
    "AKIA" + noise(16).upper(),
    f"AIza{noise(35)}",
    f"ya29.{noise(60)}",
    f"xoxb-1234-5678-{noise(24)}",
    f"npm_{noise(36)}",
    f"hf_{noise(34)}",
    f"pypi-AgE{noise(80)}",
    f"dckr_pat_{noise(27)}",
    f"sk_live_{noise(24)}",
    f"SG.{noise(22)}.{noise(43)}",
    f"eyJ{noise(20)}.eyJ{noise(30)}.{noise(43)}",
    f"{BEGIN}\n{noise(64)}\nab==\n{END}",
    f"{BEGIN}\\n{noise(64)}\\n{END}",
    f"{BEGIN}\n{noise(64)}\n{noise(64)}",
]


@pytest.mark.parametrize("secret", SECRETS)
@pytest.mark.parametrize("around", ["It fails with {}, twice.", 'KEY="{}"', "a%20{}", "a\\n{}"])
def test_a_secret_goes_and_its_surroundings_stay(secret, around):
    assert redact(around.format(secret)) == around.format("[REDACTED]")


@pytest.mark.parametrize(
    ("around", "secret"),
    [
        ("postgres://ada:{}@db.test/shop", "hunter2"),
        ("redis://:{}@db.test", "p@ss:word"),
        ("Authorization: Bearer {}", "abcdefghijklmnopqrstuvwxyz"),
        ("-H 'authorization: token {}'", noise(10)),
        ('{{"Authorization": "Basic {}"}}', "YWRhOmh1bnRlcg=="),
        ("X-Api-Key: {}", noise(32)),
        ("AWS_SECRET_ACCESS_KEY={}", noise(40)),
        ("https://hooks.slack.com/services/{}", f"T01/B02/{noise(24)}"),
        ("https://discord.com/api/webhooks/1/{}", noise(68)),
    ],
)
def test_a_secret_is_known_by_its_place(around, secret):
    assert redact(around.format(secret)) == around.format("[REDACTED]")


@pytest.mark.parametrize(
    "text",
    [
        "Tokens start with ghp_ or sk-ant-, and task-runner-for-the-nightly-import-2027 has none.",
        "risk-" + noise(40),
        "commit 71120c3a9f0e4b6d8c2a1f3e5d7b9c0a2e4f6a8b",
        "http://localhost:8080/@ada ssh://git@e.test:22/a https://e.test:443?to=a@b",
        "https://ada:${PASSWORD}@e.test",
        "Authorization: Bearer $TOKEN, Authorization: Bearer YOUR_ACCESS_TOKEN_GOES_HERE",
        "Authorization: Basic authentication is off. The bearer of bad news.",
        "api_key = settings.load_key_for_v2(user)",
        f"The file starts with {BEGIN} and is refused.",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert redact(text) == text


PARTS = [*SECRETS, "://", "a", ":", "@", " ", "\n", "Authorization: ", "Bearer ", "Basic ", "-"]


@seeded_examples(300)
@given(st.lists(st.sampled_from(PARTS), max_size=8).map("".join))
def test_redacting_twice_changes_nothing(text):
    assert redact(redact(text)) == redact(text)
