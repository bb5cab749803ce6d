"""Signs in as a GitHub App, for one repository."""

from github import Auth, GithubException, GithubIntegration
from jwt import PyJWTError

from hidratador.core.errors import AdapterError, ValidationError
from hidratador.trackers.github.address import Address

_HINT = "Check HIDRATADOR_APP_ID and HIDRATADOR_APP_PRIVATE_KEY, and that the App is installed."


def installation_token(address: Address, app: str, key: str) -> str:
    if not (app and key):
        raise ValidationError(f"the GitHub App has no {'private key' if app else 'id'}", _HINT)
    # A key that went through a one-line field has its line ends spelled out.
    auth = Auth.AppAuth(app, key.replace("\\n", "\n").strip())
    only = {"repositories": [address.repo.partition("/")[2]]}
    try:
        ask = GithubIntegration(
            auth=auth,
            base_url=address.api,
            retry=None,
            seconds_between_requests=None,
            seconds_between_writes=None,
        ).requester.requestJsonAndCheck
        installation = ask("GET", f"/repos/{address.repo}/installation")[1]["id"]
        path = f"/app/installations/{installation}/access_tokens"
        return str(ask("POST", path, input=only)[1]["token"])
    except (GithubException, OSError) as error:
        status = error.status if isinstance(error, GithubException) else 0
        message = f"GitHub gave the App no token for {address.repo} ({status or 'unreachable'})"
        kind = ValidationError if status in (401, 403, 404, 422) else AdapterError
        raise kind(message, _HINT) from None
    except (PyJWTError, ValueError):
        raise ValidationError("the GitHub App's private key is not a PEM file", _HINT) from None
