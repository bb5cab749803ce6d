"""The variables by which common tools find the proxy, and trust the run's authority."""

import os
import re
import shutil
import subprocess
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from hidratador.runner.confine.network.certificates import BUNDLE_VARIABLES, Certificates
from hidratador.runner.confine.network.proxy import USER
from hidratador.runner.confine.toolchains import with_java_properties

# Each beats a tool's own settings file, which may name a proxy that is out of reach inside.
_PROXY = (
    *("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy", "PIP_PROXY", "CARGO_HTTP_PROXY"),
    *("npm_config_proxy", "npm_config_https_proxy", "YARN_HTTP_PROXY", "YARN_HTTPS_PROXY"),
)
_NO_PROXY = ("NO_PROXY", "no_proxy", "npm_config_noproxy")
_USERS_PROXY = r"(?i)(\w+_)?(https?|ftp|all|no)_?proxy|(pip|npm_config)_proxy"
_JAVA_PROXY = r"""\s*-D(https?\.|socks)([pP]roxy\w+|nonProxyHosts)=("[^"]*"|'[^']*'|\S*)"""
_JAVA_OPTIONS = ("JAVA_TOOL_OPTIONS", "_JAVA_OPTIONS", "JAVA_OPTS", "MAVEN_OPTS", "GRADLE_OPTS")


def with_proxy(env: Mapping[str, str], port: int, password: str) -> dict[str, str]:
    """In place of the user's own, whose address may hold their password."""
    url = f"http://{USER}:{password}@127.0.0.1:{port}" if password else f"http://127.0.0.1:{port}"
    kept = {
        name: re.sub(_JAVA_PROXY, "", value) if name in _JAVA_OPTIONS else value
        for name, value in env.items()
        if not re.fullmatch(_USERS_PROXY, name)
    }
    kept |= dict.fromkeys(_PROXY, url) | dict.fromkeys(_NO_PROXY, "localhost,127.0.0.1,::1")
    kept |= {"NODE_USE_ENV_PROXY": "1", "npm_config_audit": "false"}  # an audit is an upload
    if _node_warns(shutil.which("node", path=env.get("PATH", os.defpath))):
        kept["NODE_OPTIONS"] = (
            f"{env.get('NODE_OPTIONS', '')} --disable-warning=UNDICI-EHPA".strip()
        )
    java = {"aether.connector.http.useSystemProperties": "true"}  # for Maven 3.9
    for scheme in ("http", "https"):
        java |= {f"{scheme}.proxyHost": "127.0.0.1", f"{scheme}.proxyPort": str(port)}
        if password:
            java |= {f"{scheme}.proxyUser": USER, f"{scheme}.proxyPassword": password}
    return with_java_properties(kept, java)


def with_trust(env: Mapping[str, str], certificates: Certificates, folder: Path) -> dict[str, str]:
    """Writes the certificates into `folder`, which the program must be able to read."""
    (bundle := folder / "certificates.pem").write_text(certificates.bundle())
    ours = {name.lower() for name in BUNDLE_VARIABLES}
    kept = {name: value for name, value in env.items() if name.lower() not in ours}
    kept |= dict.fromkeys(BUNDLE_VARIABLES, str(bundle))
    (wgetrc := folder / "wgetrc").write_text(f"ca_certificate = {bundle}\n")
    kept["SYSTEM_WGETRC"] = str(wgetrc)  # wget has no variable for its certificates
    if not (env.get("JAVA_HOME") or shutil.which("java", path=env.get("PATH", os.defpath))):
        return kept
    (store := folder / "certificates.p12").write_bytes(certificates.java_truststore())
    return with_java_properties(kept, {"javax.net.ssl.trustStore": str(store)})


@cache
def _node_warns(node: str | None) -> bool:
    """Node 22 says at every start that its proxy is experimental, which fails tests of output.

    An old Node would refuse the option that stops that.
    """
    if node is None:
        return False
    try:
        version = subprocess.run(
            [node, "--version"], capture_output=True, cwd="/", timeout=10
        ).stdout
    except (OSError, subprocess.TimeoutExpired):
        return False
    major = re.match(rb"v([0-9]+)", version)
    return major is not None and int(major[1]) >= 22
