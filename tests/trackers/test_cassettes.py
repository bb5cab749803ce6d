"""Pins the exact requests of a poll and a publish.

The cassettes were recorded from the fake GitHub, not from the real one. After changing a request
on purpose, record them again and read the difference:

    PYTHONPATH=tests uv run python tests/trackers/test_cassettes.py

To record from a real repository, set HIDRATADOR_TOKEN and add `--repo OWNER/NAME`. This writes two
comments there. Use a scratch repository with under 100 issues, in which the only task is an issue
that an operator has just labelled station:ready.
"""

import argparse
import os
import re
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import vcr

from hidratador.trackers.github import client
from support.world import open_world

CASSETTES = Path(__file__).with_name("cassettes")
API = "http://hidratador.invalid"  # stands for whichever GitHub was recorded
REQUEST_HEADERS = ("accept", "if-none-match")
RESPONSE_HEADERS = ("content-type", "date", "etag", "link")


def only(headers, names):
    return {name.lower(): value for name, value in headers.items() if name.lower() in names}


def scrub_request(request):
    request.uri = re.sub(r"^.*?(?=/repos/|/graphql$)", API, request.uri)
    request.headers = only(request.headers, REQUEST_HEADERS)
    return request


def scrub_response(response):
    return response | {"headers": only(response["headers"], RESPONSE_HEADERS)}


def cassette(name, mode):
    return vcr.use_cassette(
        CASSETTES / f"{name}.yaml",
        record_mode=mode,
        match_on=("method", "uri", "headers", "raw_body"),
        before_record_request=scrub_request,
        before_record_response=scrub_response,
        decode_compressed_response=True,
    )


def play(laptop, mode):
    """A poll that hands a task over, one with nothing to write, and a publish said twice."""
    with cassette("poll", mode) as polling, patch("hidratador.engine.plan.new_nonce", lambda: "0"):
        polls = [laptop.apply("poll") for _ in range(2)]
    publish = ("publish", "--issue", polls[0]["writes"][0]["issue"], "--key", "ci/coverage")
    with cassette("publish", mode) as publishing:
        published = [laptop.apply(*publish, "--body", "Coverage is 91%.") for _ in range(2)]
    return polls, published, [polling, publishing]


def test_a_poll_and_a_publish_make_exactly_the_recorded_requests(world):
    repo = re.search(r"/repos/([^/]+/[^/]+)/", (CASSETTES / "poll.yaml").read_text())[1]
    laptop = world.machine()
    laptop.env |= {"GITHUB_API_URL": API, "HIDRATADOR_REPO": repo}

    polls, published, cassettes = play(laptop, "none")

    assert [[write["op"] for write in poll["writes"]] for poll in polls] == [["comment"], []]
    assert [result["result"] for result in published] == ["created", "unchanged"]
    assert all(played.all_played for played in cassettes)


def test_the_cassettes_hold_no_token():
    for name in ("poll", "publish"):
        text = (CASSETTES / f"{name}.yaml").read_text()
        assert not re.search(r"authorization|fake-token|gh[pousr]_|github_pat_", text, re.I)


def record(repo):
    with tempfile.TemporaryDirectory() as folder, open_world(folder) as world:
        world.ready(scope="src/api")
        laptop = world.machine()
        world.github.url = API  # so that no port number gets into the replies
        if repo:
            given = ("HIDRATADOR_TOKEN", "GITHUB_API_URL", "HTTPS_PROXY")
            laptop.env |= {name: os.environ.get(name, "") for name in given}
            laptop.env["HIDRATADOR_REPO"] = repo
            # The clock moves just as it will in a replay, but GitHub needs a real wait too.
            client.time.sleep = lambda seconds: (time.sleep(seconds), world.later(seconds))
        for old in CASSETTES.glob("*.yaml"):
            old.unlink()
        play(laptop, "all")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Record the cassettes again.")
    parser.add_argument("--repo", metavar="OWNER/NAME", help="Record from this real repository.")
    record(parser.parse_args().repo)
