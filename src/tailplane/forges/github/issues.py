"""GitHub's issues."""

from functools import partial

from tailplane.facts.intent import ItemAddress
from tailplane.facts.people import Credential
from tailplane.forges.github.instance import HEADERS, Instance, explain_issue, repository_path
from tailplane.forges.http import Api, Reply, segment
from tailplane.forges.items.item import Comment, WorkItem, by_people


class User(Reply):
    login: str


class Label(Reply):
    name: str = ""


class IssueComment(Reply):
    user: User | None = None
    created_at: str
    body: str | None = None

    def as_comment(self) -> Comment:
        return Comment(self.user.login if self.user else None, self.created_at, self.body or "")


class Issue(Reply):
    title: str
    body: str | None = None
    labels: list[Label | str] | None = None

    def as_item(self, url: str, comments: list[Comment]) -> WorkItem:
        labels = [label if isinstance(label, str) else label.name for label in self.labels or ()]
        return WorkItem(self.title, url, self.body or "", labels, comments)


class GitHubIssues:
    def __init__(self, instance: Instance, url: str, token: Credential | None) -> None:
        self._url = url
        self._token = token
        self.api = Api(instance.api_url, token, HEADERS, partial(explain_issue, token))

    def credentials(self) -> list[Credential]:
        return [self._token] if self._token else []

    def read(self, address: ItemAddress) -> WorkItem:
        path = f"{repository_path(address.project)}/issues/{segment(address.id)}"
        what = f"issue {address.project}#{address.id}"
        issue = self.api.fetch(Issue, path, what)
        comments = self.api.every_page(list[IssueComment], f"{path}/comments", f"the comments of {what}")
        url = f"{self._url}/{address.project}/issues/{address.id}"
        return issue.as_item(url, by_people(map(IssueComment.as_comment, comments), what))
