"""Gitea's issues, whose replies have the shape of GitHub's."""

from tailplane.facts.intent import ItemAddress
from tailplane.facts.people import Credential
from tailplane.forges.gitea.instance import Instance, open_api
from tailplane.forges.github.issues import Issue, IssueComment
from tailplane.forges.github.repository import repository_path
from tailplane.forges.http import segment
from tailplane.forges.items.item import WorkItem, by_people


class GiteaIssues:
    def __init__(self, instance: Instance, token: Credential | None) -> None:
        self._instance = instance
        self._token = token
        self.api = open_api(instance, token)

    def credentials(self) -> list[Credential]:
        return [self._token] if self._token else []

    def check_access(self) -> str:
        """Asking who the token is would need a scope that reading issues does not."""
        self.api.fetch(list[Issue], "/repos/issues/search", "issues", {"limit": 1})
        return f"{self._instance.host} accepts the token from {self._instance.token_variable}"

    def read(self, address: ItemAddress) -> WorkItem:
        path = f"{repository_path(address.project)}/issues/{segment(address.id)}"
        what = f"issue {address.project}#{address.id}"
        issue = self.api.fetch(Issue, path, what)
        # This list has no pages: Gitea gives all of it, whichever page is asked for.
        comments = self.api.fetch(list[IssueComment], f"{path}/comments", f"the comments of {what}")
        url = f"{self._instance.url}/{address.project}/issues/{address.id}"
        return issue.as_item(url, by_people((comment.as_comment() for comment in comments), what))
