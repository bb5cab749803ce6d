"""One stateful GitHub, served over HTTP on loopback.

    with FakeGitHub() as github:
        ada, repo = github.user("ada"), github.repo("acme/api")
        issue = repo.open_issue(ada, "Add a health check", labels=["station:ready"])
        github.fail(lambda request: request.is_write, 502, after_commit=True)
        ...  # point a client at github.url, with ada.token

`model` is what people do in GitHub's own interface, `server` has the faults and the log, and
`rest` and `graph` are the API. It follows GitHub's documentation, and was not compared with
the service itself.
"""

from .server import FakeGitHub
from .wire import Request

__all__ = ["FakeGitHub", "Request"]
