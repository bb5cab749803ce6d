"""The user's certificates, and the run's own authority. Each is made when it is first needed."""

import re
import ssl
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cached_property, lru_cache
from pathlib import Path
from threading import RLock
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import trustme

# Each names a file of certificates to some tool.
BUNDLE_VARIABLES = (
    *("SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "PIP_CERT", "GIT_SSL_CAINFO"),
    *("NODE_EXTRA_CA_CERTS", "npm_config_cafile", "CARGO_HTTP_CAINFO", "DENO_CERT"),
    *("AWS_CA_BUNDLE", "NIX_SSL_CERT_FILE", "HEX_CACERTS_PATH", "COMPOSER_CAFILE"),
)
_CERTIFICATE = r"-----BEGIN CERTIFICATE-----[\w\s+/=]+-----END CERTIFICATE-----"
_VALID = timedelta(days=365)  # macOS refuses a host's certificate that lasts much longer


class Certificates:
    """One for a run. The authority's key never leaves this process."""

    def __init__(self, env: Mapping[str, str]) -> None:
        self._env, self._lock = env, RLock()
        self._issued = lru_cache(maxsize=256)(self._issue)

    def bundle(self) -> str:
        """What a confined program trusts."""
        with self._lock:
            return "".join(f"{pem}\n" for pem in self._all)

    def java_truststore(self) -> bytes:
        with self._lock:
            return self._truststore

    def server_context(self, host: str) -> ssl.SSLContext:
        """To answer a confined program in a host's name."""
        with self._lock:
            return self._issued(host)

    def client_context(self) -> ssl.SSLContext:
        """To reach the real host. It trusts what the user does, and not the run's authority."""
        with self._lock:
            return self._client_context

    @cached_property
    def _users(self) -> list[str]:
        """Only the certificates of each file, which may hold a private key too."""
        named = (self._env.get(name) for name in BUNDLE_VARIABLES)
        files: list[str | Path] = [_system_bundle(), *filter(None, named)]
        found = []
        for file in dict.fromkeys(Path(file).resolve() for file in files):
            with suppress(OSError):
                found += re.findall(_CERTIFICATE, file.read_text("latin-1"), re.ASCII)
        return list(dict.fromkeys(found))

    @cached_property
    def _authority(self) -> "trustme.CA":
        import trustme

        return trustme.CA(path_length=0, organization_name="Hidratador, for one run")

    @property
    def _all(self) -> list[str]:
        return [self._authority.cert_pem.bytes().decode().strip(), *self._users]

    @cached_property
    def _truststore(self) -> bytes:
        import warnings

        from cryptography import x509
        from cryptography.hazmat.primitives.serialization import NoEncryption, pkcs12

        entries = []
        with warnings.catch_warnings(action="ignore"):  # some old roots bend today's rules
            for number, pem in enumerate(self._all):
                with suppress(ValueError):
                    certificate = x509.load_pem_x509_certificate(pem.encode())
                    entries.append(pkcs12.PKCS12Certificate(certificate, b"%d" % number))
        return pkcs12.serialize_java_truststore(entries, NoEncryption())

    @cached_property
    def _client_context(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.set_alpn_protocols(["http/1.1"])
        if folder := ssl.get_default_verify_paths().capath:
            context.load_verify_locations(capath=folder)
        for pem in self._users:
            with suppress(ssl.SSLError):
                context.load_verify_locations(cadata=pem)
        return context

    def _issue(self, host: str) -> ssl.SSLContext:
        context, now = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), datetime.now(UTC)
        context.set_alpn_protocols(["http/1.1"])
        since, until = now - timedelta(days=1), now + _VALID
        self._authority.issue_cert(host, not_before=since, not_after=until).configure_cert(context)
        return context


def _system_bundle() -> Path:
    """Python's own build of OpenSSL may know of none, as on macOS."""
    known = (ssl.get_default_verify_paths().openssl_cafile, "/etc/ssl/certs/ca-certificates.crt")
    if found := next(filter(Path.is_file, map(Path, known)), None):
        return found
    import certifi

    return Path(certifi.where())
