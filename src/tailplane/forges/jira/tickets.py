"""Jira's tickets."""

from collections.abc import Iterator

from pydantic import Field

from tailplane.facts.credential import Credential
from tailplane.facts.intent import ItemAddress
from tailplane.forges.github.replies import Reply
from tailplane.forges.http import Query, segment
from tailplane.forges.items.item import Comment, WorkItem, by_people
from tailplane.forges.jira.documents import Node, as_text
from tailplane.forges.jira.instance import Instance, open_api

OWN_PROPERTY = "tailplane"
"""Jira has no hidden markup, so tailplane's own comments are those with this property."""


class User(Reply):
    name: str | None = Field(default=None, alias="displayName")


class Property(Reply):
    key: str


class TicketComment(Reply):
    author: User | None = None
    created: str
    body: Node | str | None = None
    properties: tuple[Property, ...] = ()


class Page(Reply):
    total: int
    comments: list[TicketComment]


class Fields(Reply):
    summary: str
    description: Node | str | None = None
    environment: Node | str | None = None
    labels: list[str] | None = None


class Ticket(Reply):
    fields: Fields


class JiraTickets:
    def __init__(self, instance: Instance, token: Credential | None) -> None:
        self._instance = instance
        self._token = token
        self.api = open_api(instance, token)

    def credentials(self) -> list[Credential]:
        return [self._token, self._instance.login(self._token)] if self._token else []

    def check_access(self) -> str:
        user = self.api.fetch(User, "/myself", "the token's account")
        return f"{self._instance.host} accepts the token as {user.name}"

    def read(self, address: ItemAddress) -> WorkItem:
        path, what = f"/issue/{segment(address.id)}", f"ticket {address.id}"
        fields = self.api.fetch(Ticket, path, what, {"fields": ",".join(Fields.model_fields)}).fields
        body = as_text(fields.description)
        if environment := as_text(fields.environment):
            body += f"\n\nEnvironment: {environment}"
        url = f"{self._instance.url}/browse/{address.id}"
        return WorkItem(fields.summary, url, body, fields.labels or (), by_people(self._comments(path, what), what))

    def _comments(self, path: str, what: str) -> Iterator[Comment]:
        """Jira may give fewer than were asked for, so each page starts where the last one ended."""
        start = 0
        while True:
            query: Query = {"startAt": start, "maxResults": 100, "orderBy": "created", "expand": "properties"}
            page = self.api.fetch(Page, f"{path}/comment", f"the comments of {what}", query)
            for one in page.comments:
                own = any(mark.key == OWN_PROPERTY for mark in one.properties)
                yield Comment(one.author.name if one.author else None, one.created, "" if own else as_text(one.body))
            start += len(page.comments)
            if not page.comments or start >= page.total:
                return
