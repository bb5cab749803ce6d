"""What `setup` and `doctor` ask about a repository, beyond its board."""

from .access import _triages
from .tracker import GitHubTracker

_FILE = """query($owner: String!, $name: String!, $file: String!) {
  repository(owner: $owner, name: $name) { object(expression: $file) { ... on Blob { text } } } }"""


class Inspector(GitHubTracker):
    def has_one_operator(self) -> bool:
        """False too if the token may not list the collaborators."""
        reply = self._client.read(self._client.path("collaborators?per_page=100"))
        if reply.status != 200 or reply.next_page:
            return False
        return sum(user.get("type") != "Bot" and _triages(user) for user in reply.data) == 1

    def file(self, path: str) -> str | None:
        """A file of the default branch."""
        client = self._client
        owner, name = client.repo.split("/")
        variables = {"owner": owner, "name": name, "file": f"HEAD:{path}"}
        reply = client.read(client.graphql_url, {"query": _FILE, "variables": variables})
        repository = (client.checked(reply).data.get("data") or {}).get("repository")
        if repository is None:
            raise client.no_repository()
        text: str | None = (repository["object"] or {}).get("text")
        return text
