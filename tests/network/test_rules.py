"""The proxy's rules, which are pure: no test here opens a socket."""

from ipaddress import IPv4Address, IPv6Address

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hidratador.core.hosts import (
    HostPattern,
    canonical_host,
    download_pattern,
    host_and_port,
    is_local,
    open_pattern,
)
from hidratador.runner.confine.network.rules import (
    HostAccess,
    Rules,
    asks_git_for_objects,
    is_download,
    is_git_fetch,
)
from hidratador.runner.confine.network.traffic import MAX_REFUSED, LearntHosts, Traffic
from support.properties import seeded_examples

seeded = seeded_examples(200)
labels = st.sampled_from(["a", "b", "ab", "a-b", "cdn"])
names = st.lists(labels, min_size=1, max_size=3).map(lambda parts: ".".join([*parts, "test"]))
patterns = st.lists(names | names.map("*.{}".format), max_size=3)
ports = st.integers(1, 65535)
near = st.one_of(
    st.integers(0, 2**24 - 1).map(lambda n: IPv4Address("127.0.0.0") + n),
    st.integers(0, 2**16 - 1).map(lambda n: IPv4Address("169.254.0.0") + n),
    st.just(IPv4Address(0)),
)
EVERYTHING = Rules(opened=(open_pattern("*"),), anywhere=True)
GIT = {"content-type": "application/x-git-upload-pack-request"}


def access(rules, authority):
    """As the proxy judges what a program typed."""
    try:
        host, port = host_and_port(authority)
    except ValueError:
        return HostAccess.NONE
    return rules.access(host, port or 443)


def covers(listed, name):
    parents = {"*." + name.split(".", depth)[-1] for depth in range(1, name.count(".") + 1)}
    return bool({name, *parents} & set(listed))


@seeded
@given(opened=patterns, downloads=patterns, name=names, port=ports)
def test_a_host_gets_what_its_patterns_give_however_it_is_spelt(opened, downloads, name, port):
    rules = Rules(tuple(map(open_pattern, opened)), tuple(map(download_pattern, downloads)))
    expected = HostAccess.DOWNLOAD if covers(downloads, name) else HostAccess.NONE
    expected = HostAccess.FULL if covers(opened, name) else expected
    for spelling in (name, name.upper(), f"{name}."):
        assert access(rules, f"{spelling}:{port}") == expected
    for lookalike in (f"{name}.x", f"{name}@x.example", f"x.example/{name}", f"x.example#.{name}"):
        assert access(rules, lookalike) == HostAccess.NONE


@seeded
@given(address=near, port=ports)
def test_no_spelling_of_this_machine_or_its_link_gets_through_a_star(address, port):
    a, b, c, d = address.packed
    spellings = [
        *(address, f"{address}.", int(address), hex(int(address)), f"0{a:o}.{b}.{c}.{d}"),
        *(f"{a}.{int(address) & 0xFFFFFF}", f"[::ffff:{address}]", f"[64:ff9b::{address}]"),
        f"[{IPv6Address(f'::ffff:{address}').exploded}]",
        str(address).translate({ord("0") + n: 0xFF10 + n for n in range(10)}),  # wide digits
    ]
    assert {access(EVERYTHING, f"{spelling}:{port}") for spelling in spellings} == {HostAccess.NONE}


@pytest.mark.parametrize(
    "host",
    [
        "LocalHost.",
        "db.localhost",
        "[::1]",
        "[::]",
        "[fe80::1]",
        "[fe80::1%25lo]",
        "[fd00:ec2::254]",
    ],
)
def test_nor_does_another_name_for_them(host):
    assert access(EVERYTHING, host) == HostAccess.NONE


@seeded
@given(text=st.text("ab1x0.:[]*%@/ \nß", max_size=12))
def test_any_text_is_refused_or_has_one_spelling_and_no_policy_opens_this_machine(text):
    try:
        pattern = download_pattern(text)
    except ValueError:
        return
    host = pattern.host.removeprefix("*.")
    assert canonical_host(host) == host and not is_local(host)
    assert Rules(downloads=(pattern,)).access(host, pattern.port or 443) != HostAccess.FULL


@seeded
@given(named=st.integers(1024, 65535), port=ports)
def test_the_owner_opens_just_the_port_that_they_name(named, port):
    rules = Rules(opened=(open_pattern(f"127.0.0.1:{named}"),), anywhere=True)
    assert rules.local_ports == [named] and rules.access("localhost", named) == HostAccess.FULL
    assert (rules.access("::1", port) == HostAccess.FULL) == (port == named)


def test_a_private_address_is_another_machine_and_a_name_never_opens_this_one():
    assert access(EVERYTHING, "10.1.2.3") == HostAccess.FULL
    rules = Rules(opened=(open_pattern("db.test"), open_pattern("192.0.2.7")))
    assert rules.opens_nearby("192.0.2.7", 80) and not rules.opens_nearby("db.test", 80)


def test_patterns_as_people_type_them():
    for typed in ("Files.Test", " files.test. ", "https://files.test/"):
        assert download_pattern(typed) == HostPattern("files.test")
    assert open_pattern("*.Bücher.test:8443") == HostPattern("*.xn--bcher-kva.test", 8443)
    mistakes = {
        "files.test/simple": "leave out the path",
        "a*.test": "no host name",
        "": "no host name",
        "localhost": "one port",
        "localhost:80": "1024",
        "a.test:70000": "out of range",
    }
    for typed, cause in mistakes.items():
        with pytest.raises(ValueError, match=cause):
            open_pattern(typed)
    for typed in ("*", "localhost:8080", "*.localhost", "127.0.0.1"):
        with pytest.raises(ValueError, match=r"every host|owner"):
            download_pattern(typed)


@seeded
@given(
    method=st.sampled_from(["GET", "HEAD", "get", "POST", "PUT", "DELETE", "OPTIONS", "TRACE"]),
    length=st.none() | st.integers(0, 2),
    more=st.sampled_from(["accept", "transfer-encoding", "x-http-method-override"]),
)
def test_a_download_is_get_or_head_with_no_body(method, length, more):
    headers = {more: "x"} | ({} if length is None else {"content-length": str(length)})
    expected = method in ("GET", "HEAD") and not length and more == "accept"
    assert is_download(method, "/a?b", headers) == expected


def test_a_fetch_is_a_post_to_gits_own_path_and_nothing_that_only_ends_like_it():
    assert is_git_fetch("POST", "/my%20org/lib.git/git-upload-pack", GIT)
    assert not is_git_fetch("POST", "/lib.git/git-upload-pack", {"content-type": "text/plain"})
    assert not is_git_fetch("PUT", "/lib.git/git-upload-pack", GIT)
    for start in (
        "/paste?",
        "/paste#",
        "/paste;",
        "/paste/..",
        "/paste%3F",
        "/a.git/git-receive-pack?",
    ):
        assert not is_git_fetch("POST", f"{start}/git-upload-pack", GIT)


@seeded
@given(
    lines=st.lists(st.sampled_from([b"command=fetch", b"want " + b"a" * 40 + b"\n", b"done\n"])),
    stray=st.sampled_from([b"PACK", b'{"a": 1}', b"0009{...}", b"0003", b"00ffwant"]),
)
def test_a_fetch_holds_only_lines_of_gits_protocol(lines, stray):
    body = b"0001".join(b"%04x%s" % (len(line) + 4, line) for line in lines) + b"0000"
    assert asks_git_for_objects(body) and not asks_git_for_objects(body + stray)


def test_advice_names_refused_hosts_but_not_those_that_an_agent_calls():
    traffic = Traffic()
    traffic.note_refusal("stats.vendor.test", calls_home=["*.vendor.test"])
    assert traffic.advice("") == "" and traffic.refused_hosts == ["stats.vendor.test"]
    for number in range(500):
        traffic.note_refusal(f"h{number}.test")
    assert len(traffic.refused_hosts) == MAX_REFUSED
    assert "download_hosts" in traffic.advice("") and "--allow-host h499.test" in traffic.advice("")


@pytest.mark.parametrize(
    "output",
    [
        'connection to server at "localhost" (127.0.0.1), port 5432 failed: Connection refused',
        "Error: connect ECONNREFUSED 127.0.0.1:5432",
        "curl: (7) Failed to connect to localhost port 5432 after 0 ms",
    ],
)
def test_advice_names_a_port_of_this_machine_that_a_program_missed(output):
    assert Traffic().advice(output).endswith("--allow-host localhost:5432")


def test_learnt_hosts_are_kept_once_and_never_through_a_link(tmp_path):
    for _ in range(2):
        hosts = LearntHosts(tmp_path)
        hosts.read()
        hosts.add("files.test")
    (file,) = tmp_path.iterdir()
    assert file.read_text() == "files.test\n"
    file.write_text("*\nlocalhost\nfiles.test\n")
    assert hosts.read() == (HostPattern("files.test"),)
    file.rename(elsewhere := tmp_path / "elsewhere")
    file.symlink_to(elsewhere)
    hosts.add("other.test")
    assert hosts.read() == () and "other" not in elsewhere.read_text()
