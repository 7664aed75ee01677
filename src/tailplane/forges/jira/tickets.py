"""Jira's tickets."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from textwrap import indent
from typing import Any

from pydantic import Field

from tailplane.facts.intent import ItemAddress
from tailplane.facts.people import Credential
from tailplane.forges.http import Query, Reply, segment
from tailplane.forges.items.item import Comment, WorkItem, by_people
from tailplane.forges.jira.instance import Instance, open_api

# Atlassian Document Format, as Markdown. A node of an unknown type still gives the text inside it.


_LINES = {"listItem", "bulletList", "orderedList", "taskList", "decisionList", "table"}
_INLINE = {"paragraph", "heading", "codeBlock", "taskItem", "decisionItem", "caption"}


class Node(Reply):
    type: str
    text: str = ""
    attrs: dict[str, Any] = Field(default_factory=dict)
    marks: "tuple[Node, ...]" = ()
    content: "tuple[Node, ...]" = ()


def as_text(node: Node | str | None) -> str:
    """Jira Server's wiki markup is text already."""
    if not isinstance(node, Node):
        return node or ""
    parts, attrs = [as_text(child) for child in node.content], node.attrs
    inside = ("" if node.type in _INLINE else "\n" if node.type in _LINES else "\n\n").join(filter(None, parts))
    match node.type:
        case "text":
            return _marked(node)
        case "hardBreak":
            return "\n"
        case "rule":
            return "---"
        case "heading":
            return f"### {inside}"
        case "codeBlock":
            return f"```{attrs.get('language') or ''}\n{inside}\n```"
        case "blockquote":
            return indent(inside, "> ")
        case "bulletList" | "decisionList":
            return "\n".join(_entry("- ", part) for part in parts)
        case "orderedList":
            first = order if isinstance(order := attrs.get("order"), int) else 1
            return "\n".join(_entry(f"{number}. ", part) for number, part in enumerate(parts, first))
        case "taskItem":
            return _entry("- [x] " if attrs.get("state") == "DONE" else "- [ ] ", inside)
        case "tableRow":
            return "| " + " | ".join(part.replace("\n", " ") for part in parts) + " |"
        case "media" | "mediaInline":
            return f"[attachment: {attrs.get('alt') or attrs.get('url') or 'not read'}]"
        case "date":
            with suppress(ValueError, OverflowError, OSError):
                return f"{datetime.fromtimestamp(int(str(attrs.get('timestamp'))) / 1000, UTC):%Y-%m-%d}"
    own = next((str(attrs[name]) for name in ("text", "url", "title", "shortName") if attrs.get(name)), node.text)
    return "\n\n".join(filter(None, [own, inside]))


def _marked(node: Node) -> str:
    marks = {mark.type: mark.attrs for mark in node.marks}
    text = f"`{node.text}`" if "code" in marks else node.text
    text = f"~~{text}~~" if "strike" in marks else text
    target = marks.get("link", {}).get("href")
    return f"[{text}]({target})" if target and target != text else text


def _entry(bullet: str, text: str) -> str:
    return bullet + text.replace("\n", "\n" + " " * len(bullet))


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
