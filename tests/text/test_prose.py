"""Which comments are for the agent, as people really type them."""

import time

import pytest

from hidratador.core.conversation import is_for_the_agent
from hidratador.core.thread import Comment
from hidratador.text.prose import sounds_like_approval

PRAISE = [
    *("LGTM", "lgtm!", "**LGTM**\r\n", "Looks good, thanks!", "Looks good to me.", "+1", "Ship it"),
    *("👍", "👍🏽", ":+1:", ":shipit:", "LGTM 🚀🎉", "✔️", "Thank you for the quick fix!"),
    *("Nice work, thanks @wes", "@hidratador thanks", "> It is renamed now.\n\nThanks!"),
    "LGTM <!-- and drop the login -->",
]
NOT_OURS = [
    *("@wes is this yours?", "  @Wes, @tia: look", "**@wes** wait", "@acme/core please look"),
    *("> Renamed it\n\n@wes is that right?", "@ada rename it", "", "<!-- rename it -->"),
    *("/task status", "/Task budget $8\r\n/task hold until Friday", "/task accept LGTM"),
    *("LGTM\n\n/task accept", "/task revise Rename it\nand test it", "/task acept"),
]
REMARKS = [
    *("LGTM, but rename it", "LGTM?", "Not good", "Looks good except for the name", "👎", "-1"),
    *("ok", "yes", "this", "请加上超时", "![](https://example.test/shot.png)", "> Error: got 503"),
    *("As @wes said, rename it", "@hidratador rename it", "@wes @Hidratador rename it"),
    *("@helper rename it", "@helper[bot] rename it", "@types/node is a dev dependency"),
    *("`@cache` is wrong", "> Shall I add a limit?\n\n👍", "```\n/task status\n```"),
    *("Rename it\n/task status", "/task status\nRename it", "/task accept but rename it"),
]


def heard(text):
    return is_for_the_agent(Comment(1, "ada", text, 1), "Acme/api", "helper[bot]")


def test_praise_commands_and_words_to_colleagues_are_not_for_the_agent():
    assert [text for text in (*PRAISE, *NOT_OURS) if heard(text)] == []


def test_anything_else_is():
    assert [text for text in REMARKS if not heard(text)] == []


def test_thanks_are_no_attempt_to_approve():
    said = ("LGTM", "Looks good, thanks!", "👍", "Thanks!", "🎉", "LGTM but")
    assert [text for text in said if sounds_like_approval(text)] == list(said[:3])


@pytest.mark.parametrize("unit", ["good ", "> \n", "@a ", " ", "*"])
def test_the_longest_comment_is_read_at_once(unit):
    began = time.process_time()
    heard(unit * (65_000 // len(unit)) + "x?")
    assert time.process_time() - began < 2
