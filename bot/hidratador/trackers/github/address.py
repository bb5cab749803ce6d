"""Which repository, on which GitHub."""

import re
from typing import NamedTuple

from hidratador.core.errors import ValidationError

PUBLIC = "github.com"
_NAME = r"([\w-][\w.-]*/(?!\.\.?(?:/|$))[\w.-]+?)(?:\.git)?"
_HOST = r"(?:(\w+)://)?(?:[^@/]+@)?([\w.-]+)(:[0-9]+)?"


class Address(NamedTuple):
    repo: str
    host: str
    api: str
    vouched: bool  # the user chose this host, so GH_TOKEN and GITHUB_TOKEN may be sent to it

    @property
    def site(self) -> str:
        """Where its pages and its git remotes are."""
        scheme, _, rest = self.api.partition("://")
        return f"{scheme}://{rest.partition('/')[0].removeprefix('api.')}"

    @property
    def board(self) -> str:
        """Its name in the ledger."""
        return f"{self.api.partition('://')[2]}/{self.repo}".lower()


def address(text: str, api: str | None, from_remote: bool = False) -> Address:
    """`text` is OWNER/NAME or a web or git URL; `api` is GITHUB_API_URL."""
    text, scheme, host, port = text.strip(), "https", PUBLIC, ""
    if match := re.fullmatch(rf"{_NAME}/?", text, re.ASCII):
        repo = match[1]
    elif match := re.fullmatch(rf"{_HOST}[:/]{_NAME}(?:[/?#].*)?", text, re.ASCII):
        repo, host = match[4], match[2].lower().removeprefix("www.")
        if match[1] in ("http", "https"):
            scheme, port = match[1], match[3] or ""
        elif "." not in host or host == "ssh.github.com" or host.startswith("github.com-"):
            host = PUBLIC  # an alias in the user's SSH configuration
    else:
        shown = re.sub(r"//[^/]*@", "//", text)
        if from_remote:
            message = f"this checkout's origin is not a GitHub repository: {shown}"
            raise ValidationError(message, "Pass --repo OWNER/NAME, or --local.")
        raise ValidationError(f"not a repository: {shown}", "Write it as OWNER/NAME or as its URL.")
    if api:
        if not (
            named := re.match(r"https?://(?:api\.)?([\w.-]+|\[[0-9a-f:]+\])(:[0-9]+)?(/|$)", api)
        ):
            raise ValidationError("GITHUB_API_URL is not an http(s) URL", "Correct or unset it.")
        return Address(repo, named[1], api.rstrip("/"), True)
    if host == PUBLIC or host.endswith(".ghe.com"):
        return Address(repo, host, f"https://api.{host}", True)
    return Address(repo, host, f"{scheme}://{host}{port}/api/v3", not from_remote)
