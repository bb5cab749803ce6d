"""Host names, and the patterns with which people allow them."""

import re
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import NamedTuple

Address = IPv4Address | IPv6Address

LOCALHOST = "localhost"
ANY_HOST = "*"
_NAME = r"([a-z0-9_-]{1,63}\.)*(?!(0x[0-9a-f]*|[0-9]+)$)[a-z0-9_-]{1,63}"  # 127.1 is an address
_LOCAL_NAME = r"(.+\.)?localhost[46]?(\.localdomain[46]?)?|ip6-(localhost|loopback)"
_NAT64 = ip_network("64:ff9b::/96")
# Clouds that hand out a machine's credentials somewhere else than on a link-local address.
_METADATA = [ip_network(each) for each in ("fd00:ec2::/32", "100.100.100.200", "168.63.129.16")]


class HostPattern(NamedTuple):
    host: str  # a name, an address, `*.DOMAIN` or `*`
    port: int | None = None  # None for any

    def matches(self, host: str, port: int) -> bool:
        if self.port not in (None, port):
            return False
        if self.host.startswith("*"):
            return host.endswith(self.host[1:])
        return host == self.host


def canonical_host(text: str) -> str:
    """The one spelling by which a host is judged, and then reached. Raises ValueError."""
    host = text.lower().removesuffix(".")
    if (address := address_of(host.removeprefix("[").removesuffix("]"))) is not None:
        return str(address)
    if len(host) <= 253 and not host.isascii():
        host = host.encode("idna").decode()
    if len(host) > 253 or not re.fullmatch(_NAME, host):
        raise ValueError("it is no host name")
    return host


def host_and_port(authority: str) -> tuple[str, int | None]:
    """Of `HOST`, `HOST:PORT` or `[ADDRESS]:PORT`. Raises ValueError."""
    host, port = _split(authority)
    return canonical_host(host), port


def address_of(host: str) -> Address | None:
    with suppress(ValueError):
        address = ip_address(host)
        if isinstance(address, IPv4Address):
            return address
        return None if address.scope_id else address.ipv4_mapped or address
    return None


def is_loopback(host: str) -> bool:
    address = address_of(host)
    return address.is_loopback if address else bool(re.fullmatch(_LOCAL_NAME, host))


def is_local(host: str) -> bool:
    """Whether a host, on any machine, means that machine itself or its own link."""
    address = address_of(host)
    if address is None:
        return is_loopback(host)
    if address in _NAT64:
        address = IPv4Address(address.packed[-4:])
    return (
        address.is_loopback
        or address.is_link_local
        or address.is_multicast
        or address.is_unspecified
        or any(address in network for network in _METADATA)
    )


def download_pattern(text: str) -> HostPattern:
    """One of the policy's `download_hosts`. Raises ValueError."""
    pattern = _pattern(text)
    if pattern.host == ANY_HOST:
        raise ValueError("it would allow every host; name a HOST or *.DOMAIN")
    if is_local(pattern.host.removeprefix("*.")):
        raise ValueError("only a machine's owner can open that machine, with --allow-host")
    return pattern


def open_pattern(text: str) -> HostPattern:
    """One that a machine's owner opens fully. Raises ValueError."""
    pattern = _pattern(text)
    if not is_loopback(pattern.host):
        return pattern
    if pattern.port is None:
        raise ValueError("name one port of this machine, as in localhost:5432")
    if pattern.port < 1024:
        raise ValueError("a port of this machine must be 1024 or higher")
    return HostPattern(LOCALHOST, pattern.port)


def _pattern(text: str) -> HostPattern:
    authority = re.sub(r"(?i)^https?://", "", text.strip()).removesuffix("/")
    if "/" in authority:
        raise ValueError("a host is allowed whole, so leave out the path")
    host, port = _split(authority)
    if host == ANY_HOST:
        return HostPattern(host, port)
    if host.startswith("*."):
        return HostPattern(f"*.{canonical_host(host[2:])}", port)
    return HostPattern(canonical_host(host), port)


def _split(authority: str) -> tuple[str, int | None]:
    parts = re.fullmatch(r"(\[.*\]|[^:]*):([0-9]{1,5})", authority)
    if parts is None:
        return authority, None
    if not 0 < int(parts[2]) < 65536:
        raise ValueError("its port is out of range")
    return parts[1], int(parts[2])
