"""Replaces known shapes of secret, so that they are neither posted nor handed on."""

import re

REDACTED = "[REDACTED]"

_TAIL = "[A-Za-z0-9_-]"
_HAS_DIGIT = "(?=[A-Za-z_+/.~-]{0,60}[0-9])"
_ASSIGNED = r"""["']?[ \t]{0,9}[:=][ \t]{0,9}["']?"""
_KEY_LABEL = "[A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"


def _token(prefix: str, rest: str) -> str:
    """Starts only at the start of a word (`%20` and `\\n` end one), so a word is read once."""
    return rf"(?:(?<![A-Za-z0-9])|(?<=%[0-9A-F]{{2}})|(?<=\\[nrt]))(?P<secret>{prefix}{rest})"


# A pattern is compiled and run only on text that holds one of its hints, in lower case.
_SHAPES: tuple[tuple[tuple[str, ...], str], ...] = (
    (
        ("private key",),
        rf"(?P<secret>-----BEGIN {_KEY_LABEL}"
        rf"(?:(?:[^-]|-(?!----))*+-----END {_KEY_LABEL}"
        r"|(?:(?:[\s>]|\\[nr])++(?:[A-Za-z0-9+/=]{16,}+|(?:Proc-Type|DEK-Info): \S++))++))",
    ),
    (("ghp_", "gho_", "ghu_", "ghr_"), "(?P<secret>gh[pour]_[A-Za-z0-9]{30,})"),
    (("ghs_",), rf"(?P<secret>ghs_[A-Za-z0-9_]{{30}}{_TAIL}*(?:\.{_TAIL}{{10,}})*)"),
    (("github_pat_",), "(?P<secret>github_pat_[A-Za-z0-9_]{30,})"),
    (("glpat-",), _token("glpat-", f"{_TAIL}{{20,}}")),
    (("sk-",), _token("sk-", f"(?:ant|proj|svcacct|admin|or)-{_TAIL}{{20,}}")),
    (("sk-",), _token("sk-", "[A-Za-z0-9]{32,}")),
    (("akia", "asia"), _token("(?:AKIA|ASIA)", "[A-Z0-9]{16}(?![A-Za-z0-9])")),
    (
        ("secret_access_key", "secretaccesskey", "session_token", "sessiontoken", "accountkey"),
        rf"(?i:secret_?access_?key|session_?token|accountkey){_ASSIGNED}"
        "(?P<secret>[A-Za-z0-9+/]{40,}=*)",
    ),
    (("aiza",), _token("AIza", f"{_TAIL}{{35,}}")),
    (("ya29.", "gocspx-"), _token(r"(?:ya29\.|GOCSPX-)", f"{_TAIL}{{20,}}")),
    (("xox", "xapp-"), _token("(?:xox[abeoprs]|xapp)-", "[0-9][A-Za-z0-9-]{9,}")),
    (("hooks.slack.com/",), r"hooks\.slack\.com/[a-z]+/(?P<secret>[A-Za-z0-9/]{20,})"),
    (("/api/webhooks/",), f"/api/webhooks/[0-9]+/(?P<secret>{_TAIL}{{40,}})"),
    (("npm_", "hf_"), _token("(?:npm|hf)_", "[A-Za-z0-9]{34,}")),
    (("pypi-",), _token("pypi-", f"Ag{_TAIL}{{30,}}")),
    (("dckr_pat_",), _token("dckr_pat_", f"{_TAIL}{{20,}}")),
    (
        ("k_live_", "k_test_", "whsec_"),
        _token("(?:[sr]k_(?:live|test)|whsec)_", "[A-Za-z0-9]{16,}"),
    ),
    (("sg.",), _token(r"SG\.", rf"{_TAIL}{{22}}\.{_TAIL}{{43,}}")),
    (("eyj",), _token("(?<![_-])eyJ", rf"{_TAIL}{{8,}}+\.{_TAIL}{{8,}}+\.{_TAIL}*")),
    (
        ("authorization",),
        rf"(?i:authorization){_ASSIGNED}(?i:basic )(?P<secret>(?![A-Z]?[a-z]+\b)[\w+/]{{8,}}=*)",
    ),
    (
        ("authorization",),
        rf"(?i:authorization{_ASSIGNED}(?:bearer|token) )"
        r"(?P<secret>(?![A-Z_]+\b|[A-Za-z_]{1,19}\b)[A-Za-z0-9_+/.~-]{8,}+=*+)(?![(\[])",
    ),
    (
        ("authorization", "bearer ", "api-key", "api_key", "apikey", "_authtoken"),
        rf"(?i:(?:authorization|api[_-]?key|_authtoken){_ASSIGNED}(?:token |bearer )?|bearer )"
        rf"(?P<secret>{_HAS_DIGIT}[A-Za-z0-9_+/.~-]{{16,}}+=*+)(?![(\[])",
    ),
    (
        ("://",),
        r"://[^\s:/?#\[\]]{0,200}+:(?![$<{*%\[])(?P<secret>[^\s/?#\"<>]{1,500})@(?=[\w\[])",
    ),
)


def redact(text: str) -> str:
    for pattern in _likely_shapes(text):
        text = re.sub(pattern, _without_secret, text)
    return text


def secrets_in(text: str) -> list[str]:
    """What `redact` would take out."""
    return [found["secret"] for shape in _likely_shapes(text) for found in re.finditer(shape, text)]


def _likely_shapes(text: str) -> list[str]:
    lowered = text.lower()
    return [pattern for hints, pattern in _SHAPES if any(hint in lowered for hint in hints)]


def _without_secret(match: re.Match[str]) -> str:
    start, end = match.span("secret")
    return match.string[match.start() : start] + REDACTED + match.string[end : match.end()]
