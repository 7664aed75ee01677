"""Writes to Jira's tickets."""

import json
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from math import ceil, isfinite
from typing import Any

from pydantic import Field

from tailplane.facts.errors import BadInput
from tailplane.forges.http import Api, Forbidden, Query, Reply, Transient, segment
from tailplane.forges.items.item import Fields, listed, usual_name
from tailplane.forges.jira.instance import Instance
from tailplane.forges.jira.markup import rich_text
from tailplane.forges.jira.tickets import OWN_PROPERTY
from tailplane.reports.prose import inert_line

_CHOSEN_BY = {"option": "value"} | dict.fromkeys(["priority", "issuetype", "component", "version"], "name")
_LINE_CHARS = 255


class Schema(Reply):
    type: str = ""
    items: str = ""
    system: str = ""
    custom: str = ""


class Definition(Reply):
    id: str = ""
    name: str
    shape: Schema = Field(default_factory=Schema, alias="schema")

    def value_of(self, text: str, cloud: bool) -> Any:
        shape = self.shape
        if shape.system in ("description", "environment") or shape.custom.endswith(":textarea"):
            return rich_text(text, cloud)
        if shape.type == "array":
            return [self._one(shape.items, one) for one in listed(text)]
        return self._one(shape.type, text)

    def _one(self, type_: str, text: str) -> Any:
        if type_ == "number":
            try:
                if isfinite(number := float(text)):
                    return number
            except ValueError:
                pass
            raise BadInput(f"The Jira field {self.name} takes a number, and the value is not one.")
        if type_ not in ("string", "date", "datetime", *_CHOSEN_BY):
            raise BadInput(f"The Jira field {self.name} is of a type that is not written: take it out of `may-write`.")
        if len(line := inert_line(text)) > _LINE_CHARS:
            raise BadInput(f"The Jira field {self.name} holds {_LINE_CHARS} characters: use a paragraph field.")
        return {_CHOSEN_BY[type_]: line} if type_ in _CHOSEN_BY else line


def find_field(name: str, known: Sequence[Definition]) -> Definition | None:
    system = {"title": "summary", "type": "issuetype"}.get(usual_name(name), usual_name(name))
    found = [one for one in known if one.id.casefold() == system]
    found = found or [one for one in known if one.name.casefold() == name.casefold()]
    if len(found) > 1:
        raise BadInput(f"Several Jira fields are called {name}: name one of {', '.join(one.id for one in found)}.")
    return found[0] if found else None


def holds(current: Any, wanted: Any) -> bool:
    """Whether a stored value matches one that was sent. Jira adds keys of its own."""
    if isinstance(wanted, dict):
        return isinstance(current, dict) and all(holds(current.get(key), value) for key, value in wanted.items())
    if isinstance(wanted, list):
        return isinstance(current, list) and len(current) == len(wanted) and all(map(holds, current, wanted))
    return bool(current == wanted)


# Only the search can find a new ticket, and its index lags.
INDEX_SECONDS = 10.0


class _Editable(Reply):
    fields: dict[str, Definition] = Field(default_factory=dict)


class _Ticket(Reply):
    key: str
    fields: dict[str, Any] = Field(default_factory=dict)


class _Found(Reply):
    issues: list[_Ticket]
    next_page: str | None = Field(default=None, alias="nextPageToken")


class _Comment(Reply):
    id: str = ""
    properties: list[dict[str, Any]] = Field(default_factory=list)


class _Comments(Reply):
    comments: list[_Comment]


class JiraWriter:
    def __init__(self, instance: Instance, api: Api, project: str, token_name: str) -> None:
        self._instance, self._api, self._project, self._token_name = instance, api, project, token_name

    def url_of(self, item: str) -> str:
        return f"{self._instance.url}/browse/{item}"

    def check(self, item: str | None, fields: Fields) -> None:
        self._values(item, fields)

    def set_fields(self, item: str, fields: Fields) -> None:
        path, what, values = f"/issue/{segment(item)}", f"ticket {item}", self._values(item, fields)
        current = self._api.fetch(_Ticket, path, what, {"fields": ",".join(values)}).fields
        update: dict[str, list[dict[str, Any]]] = {}
        for name, value in values.items():
            if isinstance(value, list):
                there = current.get(name) or ()
                update[name] = [{"add": one} for one in value if not any(holds(old, one) for old in there)]
            elif not holds(current.get(name), value):
                update[name] = [{"set": value}]
        if update := {name: operations for name, operations in update.items() if operations}:
            self._api.write(object, "PUT", path, what, {"update": update})

    def comment(self, item: str, text: str, mark: str) -> None:
        path, what = f"/issue/{segment(item)}/comment", f"the comments of ticket {item}"
        own = {"key": OWN_PROPERTY, "value": {"mark": mark}}
        if not (there := self._comments_with(own, path, what)):
            body = {"body": rich_text(text, self._instance.cloud), "properties": [own]}
            self._api.write(object, "POST", path, what, body)
            there = self._comments_with(own, path, what)
        for double in there[1:]:
            self._api.take_back("DELETE", f"{path}/{segment(double)}", what)

    def create(self, fields: Fields, mark: str, since: datetime) -> str:
        if found := self._first_with(mark, since):
            return found
        name = next((name for name in reversed(list(fields)) if usual_name(name) == "description"), "description")
        # First, where no unclosed block of code can swallow it.
        described = {**fields, name: f"Opened by tailplane, `{mark}`\n\n{fields.get(name, '')}"}
        values = {"issuetype": {"name": "Task"}, **self._values(None, described), "project": {"key": self._project}}
        try:
            made = self._api.write(_Ticket, "POST", "/issue", "a new ticket", {"fields": values}).key
        except Transient as error:
            raise Transient(str(error), max(error.wait or 0, INDEX_SECONDS)) from None
        if (first := self._first_with(mark, since) or made) != made:
            self._withdraw(made, first)
        return first

    def _comments_with(self, own: dict[str, Any], path: str, what: str) -> list[str]:
        """The ids of the comments that have this property, oldest first."""
        found: list[str] = []
        start = 0
        while page := self._api.fetch(_Comments, path, what, {"startAt": start, "expand": "properties"}).comments:
            found += [comment.id for comment in page if any(holds(one, own) for one in comment.properties)]
            start += len(page)
        return list(dict.fromkeys(found))

    def _first_with(self, mark: str, since: datetime) -> str | None:
        return next((one.key for one in self._recent(since) if mark in json.dumps(one.fields)), None)

    def _withdraw(self, double: str, kept: str) -> None:
        """Delete a duplicate, or else retitle it: few accounts may delete, and closing differs by project."""
        path, what = f"/issue/{segment(double)}", f"ticket {double}, a duplicate of {kept}"
        try:
            self._api.take_back("DELETE", path, what)
        except Forbidden:
            self._api.take_back("PUT", path, what, {"update": {"summary": [{"set": f"Duplicate of {kept}"}]}})

    def _values(self, item: str | None, fields: Fields) -> dict[str, Any]:
        if item:
            editable = self._api.fetch(_Editable, f"/issue/{segment(item)}/editmeta", f"the fields of {item}").fields
            known = [one.model_copy(update={"id": key}) for key, one in editable.items()]
        else:
            known = self._api.fetch(list[Definition], "/field", "the fields")
        if not known:
            raise BadInput(f"The token from {self._token_name} may not edit {item}; give its account Edit Issues.")
        values = {}
        for name, text in fields.items():
            if (field := find_field(name, known)) is None:
                where = f"on the edit screen of {item}" if item else "in Jira"
                raise BadInput(f"There is no field {name} {where}: add it there, or correct `may-write`.")
            values[field.id] = field.value_of(text, self._instance.cloud)
        return values

    def _recent(self, since: datetime) -> Iterator[_Ticket]:
        """List recent tickets by a relative time, as Jira reads an absolute one in the account's time zone."""
        minutes = ceil((datetime.now(UTC) - since).total_seconds() / 60)
        jql = f'project = "{self._project}" AND creator = currentUser() AND created >= -{minutes}m ORDER BY created ASC'
        cloud, seen = self._instance.cloud, 0
        paging: Query = {}
        while True:
            query: Query = {"jql": jql, "fields": "description", "maxResults": 50, **paging}
            page = self._api.fetch(_Found, "/search/jql" if cloud else "/search", "the recent tickets", query)
            yield from page.issues
            seen += len(page.issues)
            if not (page.next_page if cloud else page.issues):
                return
            paging = {"nextPageToken": page.next_page} if cloud else {"startAt": seen}
