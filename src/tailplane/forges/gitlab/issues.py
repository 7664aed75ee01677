"""GitLab's issues."""

from pydantic import AliasPath, Field

from tailplane.facts.intent import ItemAddress
from tailplane.facts.people import Credential
from tailplane.forges.gitlab.instance import Instance, notes, open_api, project_path
from tailplane.forges.http import Reply, segment
from tailplane.forges.items.item import Comment, WorkItem, by_people


class Note(Reply):
    author: str | None = Field(None, validation_alias=AliasPath("author", "username"))
    created_at: str
    body: str | None = None
    system: bool = False

    def as_comment(self) -> Comment:
        return Comment(self.author, self.created_at, "" if self.system else self.body or "")


class Issue(Reply):
    title: str
    description: str | None = None
    labels: tuple[str, ...] = ()
    user_notes_count: int | None = None


class GitLabIssues:
    def __init__(self, instance: Instance, url: str, token: Credential | None) -> None:
        self._url = url
        self._token = token
        self.api = open_api(instance, token)

    def credentials(self) -> list[Credential]:
        return [self._token] if self._token else []

    def read(self, address: ItemAddress) -> WorkItem:
        path = f"{project_path(address.project)}/issues/{segment(address.id)}"
        what = f"issue {address.project}#{address.id}"
        issue = self.api.fetch(Issue, path, what)
        written = map(Note.as_comment, notes(self.api, list[Note], f"{path}/notes", f"the comments of {what}"))
        # Notes can need a token even where the issue does not.
        comments = [] if issue.user_notes_count == 0 else by_people(written, what)
        url = f"{self._url}/{address.project}/-/issues/{address.id}"
        return WorkItem(issue.title, url, issue.description or "", issue.labels, comments)
