"""GitLab's issues."""

from collections.abc import Iterator
from itertools import count

from tailplane.facts.intent import ItemAddress
from tailplane.facts.people import Credential
from tailplane.forges.gitlab.instance import PER_PAGE, Instance, open_api, project_path
from tailplane.forges.http import Query, Reply, segment
from tailplane.forges.items.item import Comment, WorkItem, by_people


class Author(Reply):
    username: str


class Note(Reply):
    author: Author | None = None
    created_at: str
    body: str | None = None
    system: bool = False


class Issue(Reply):
    title: str
    description: str | None = None
    labels: tuple[str, ...] = ()
    user_notes_count: int | None = None


class GitLabIssues:
    def __init__(self, instance: Instance, token: Credential | None) -> None:
        self._web_url = f"{instance.api_url.partition(':')[0]}://{instance.host}/{instance.prefix}"
        self._token = token
        self.api = open_api(instance, token)

    def credentials(self) -> list[Credential]:
        return [self._token] if self._token else []

    def read(self, address: ItemAddress) -> WorkItem:
        path = f"{project_path(address.project)}/issues/{segment(address.id)}"
        what = f"issue {address.project}#{address.id}"
        issue = self.api.fetch(Issue, path, what)
        # Notes can need a token even where the issue does not.
        comments = [] if issue.user_notes_count == 0 else by_people(self._notes(path, what), what)
        url = f"{self._web_url}{address.project}/-/issues/{address.id}"
        return WorkItem(issue.title, url, issue.description or "", issue.labels, comments)

    def _notes(self, path: str, what: str) -> Iterator[Comment]:
        """Notes that the token may not see are taken out after paging, so only an empty page is the end."""
        for number in count(1):
            query: Query = {"order_by": "created_at", "sort": "asc", "per_page": PER_PAGE, "page": number}
            if not (page := self.api.fetch(list[Note], f"{path}/notes", f"the comments of {what}", query)):
                return
            for note in page:
                author = note.author.username if note.author else None
                yield Comment(author, note.created_at, "" if note.system else note.body or "")
