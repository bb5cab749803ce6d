"""What `setup` and `doctor` ask about a repository, beyond its board."""

from hidratador.core.trust import is_bot
from hidratador.trackers.github.tracker import GitHubTracker

_FILE = """query($owner: String!, $name: String!, $file: String!) {
  repository(owner: $owner, name: $name) { object(expression: $file) { ... on Blob { text } } } }"""


class Inspector(GitHubTracker):
    def has_one_operator(self) -> bool:
        """False too if the token may not list the collaborators."""
        return sum(not is_bot(login) for login in self._access.roster() or ()) == 1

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
