"""Writes to the issues of GitHub, GitLab and Gitea, whose APIs differ mostly in field names."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Literal, TypeVar
from urllib.parse import quote

from pydantic import AliasChoices, AliasPath, Field

from tailplane.facts.errors import BadInput, ServiceError
from tailplane.forges.http import PAGE_SIZE, Api, Query, Reply, segment
from tailplane.forges.items.item import OWN_MARK, Fields, listed, usual_name
from tailplane.reports.escaping import markdown_text
from tailplane.reports.prose import inert_line, inert_markdown


class _Written(Reply):
    body: str | None = Field(default=None, validation_alias=AliasChoices("body", "description"))
    author: int | None = Field(
        default=None, validation_alias=AliasChoices(AliasPath("user", "id"), AliasPath("author", "id"))
    )


class _Comment(_Written):
    id: int = 0


class _Label(Reply):
    name: str = ""


class _Issue(_Written):
    number: int = Field(validation_alias=AliasChoices("number", "iid"))
    title: str
    state: str
    labels: list[_Label | str] | None = None

    def lacks(self, labels: list[str]) -> list[str]:
        has = {(one if isinstance(one, str) else one.name).casefold() for one in self.labels or ()}
        return [label for label in labels if label.casefold() not in has]


Written = TypeVar("Written", bound=_Written)


def _marked(there: Iterable[Written], mark: str) -> list[Written]:
    return [one for one in there if mark_of(mark) in (one.body or "")]


def _doubles(oldest_first: list[Written]) -> list[Written]:
    """Later copies of the first text by the same account. Someone else's quotation of it is not one."""
    return [one for one in oldest_first[1:] if (one.author, one.body) == (oldest_first[0].author, oldest_first[0].body)]


class IssueWriter:
    def __init__(self, forge: Literal["github", "gitlab", "gitea"], api: Api, path: str, web_url: str) -> None:
        """`path` and `web_url` are those of the project's issues."""
        self._forge, self._api, self._path, self._web_url = forge, api, path, web_url
        self._on_gitlab = forge == "gitlab"
        self._body = "description" if self._on_gitlab else "body"

    def url_of(self, item: str) -> str:
        return f"{self._web_url}/{item}"

    def check(self, item: str | None, fields: Fields) -> None:
        description_with(self._read(item).body or "" if item else "", fields)

    def set_fields(self, item: str, fields: Fields) -> None:
        issue, named = self._read(item), {usual_name(name): value for name, value in fields.items()}
        path, what, changes = f"{self._path}/{segment(item)}", f"issue {item}", {}
        if "title" in named and (title := inert_line(named["title"])) != issue.title:
            changes["title"] = title
        # A browser saves line ends as CRLF.
        current = (issue.body or "").replace("\r\n", "\n")
        if (body := description_with(current, fields)).strip() != current.strip():
            changes[self._body] = body
        if (state := named.get("state", "").strip().lower()) and not issue.state.startswith(state):
            event = "close" if state == "closed" else "reopen"
            changes |= {"state_event": event} if self._on_gitlab else {"state": state}
        labels = issue.lacks(listed(named.get("labels", "")))
        if labels and self._on_gitlab:
            changes["add_labels"] = ",".join(labels)
        if changes:
            self._api.write(object, "PUT" if self._on_gitlab else "PATCH", path, what, changes)
        if labels and not self._on_gitlab:
            self._api.write(object, "POST", f"{path}/labels", f"the labels of {what}", {"labels": labels})
        # A label that does not exist, or that the account may not set, can be dropped without a word.
        if labels and (dropped := self._read(item).lacks(labels)):
            raise ServiceError(
                f"Issue {item} did not take the label {dropped[0]!r}; check that it exists and the token may set it."
            )

    def comment(self, item: str, text: str, mark: str) -> None:
        path = f"{self._path}/{segment(item)}/{'notes' if self._on_gitlab else 'comments'}"
        what = f"the comments of issue {item}"
        if not (there := _marked(self._comments(path, what), mark)):
            self._api.write(object, "POST", path, what, {"body": f"{mark_of(mark)}\n\n{issue_text(text)}"})
            there = _marked(self._comments(path, what), mark)
        # A page may repeat a comment, if another is added while they are read.
        for double in _doubles([one for _, one in sorted({one.id: one for one in there}.items())]):
            self._api.take_back("DELETE", f"{path if self._on_gitlab else f'{self._path}/comments'}/{double.id}", what)

    def create(self, fields: Fields, mark: str, since: datetime) -> str:
        if not (there := _marked(self._recent(since), mark)):
            body = f"{description_with('', fields)}\n\n{mark_of(mark)}".lstrip("\n")
            new = {"title": inert_line(fields["title"]), self._body: body}
            there = [self._api.write(_Issue, "POST", self._path, "a new issue", new)]
            there += _marked(self._recent(since), mark)
        there = [one for _, one in sorted({one.number: one for one in there}.items())]
        issue = there[0]
        for double in _doubles(there):
            self._close_as_duplicate(double.number, issue.number)
        if rest := {name: value for name, value in fields.items() if usual_name(name) in ("labels", "state")}:
            self.set_fields(str(issue.number), rest)
        return str(issue.number)

    def _close_as_duplicate(self, double: int, kept: int) -> None:
        """Close a duplicate, since only an administrator can delete an issue."""
        closing = {"state_event": "close"} if self._on_gitlab else {"state": "closed"}
        changes = {self._body: f"Duplicate of #{kept}, which tailplane opened twice.", **closing}
        self._api.take_back("PUT" if self._on_gitlab else "PATCH", f"{self._path}/{double}", f"issue {double}", changes)

    def _read(self, item: str) -> _Issue:
        return self._api.fetch(_Issue, f"{self._path}/{segment(item)}", f"issue {item}")

    def _comments(self, path: str, what: str) -> Iterable[_Comment]:
        # Gitea gives the whole list, whichever page is asked for.
        if self._forge == "gitea":
            return self._api.fetch(list[_Comment], path, what)
        return self._api.until_empty(list[_Comment], path, what, {"per_page": PAGE_SIZE})

    def _recent(self, since: datetime) -> Iterable[_Issue]:
        """List recent issues, as search lags."""
        moment = f"{since.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
        query: Query = {"created_after": moment} if self._on_gitlab else {"since": moment, "state": "all"}
        size = "limit" if self._forge == "gitea" else "per_page"
        return self._api.until_empty(list[_Issue], self._path, "the recent issues", {**query, size: PAGE_SIZE})


BODY_CHARS = 65_000
_NATIVE = ("title", "description", "labels", "state")
_END = f"{OWN_MARK} end -->"
_SECTION = re.compile(rf"{OWN_MARK} field:(\S+) -->(?:(?!{OWN_MARK} field:).)*?{_END}", re.DOTALL)


def issue_text(text: str) -> str:
    """A model's text made safe for an issue. It cannot hold one of tailplane's marks, even in a code block."""
    return fitting(inert_markdown(text).replace(OWN_MARK, OWN_MARK.replace(" ", "\u00a0")))


def mark_of(mark: str) -> str:
    return f"{OWN_MARK} {mark} -->"


def description_with(current: str, fields: Fields) -> str:
    """The description with the fields' sections replaced or added, and the rest unchanged."""
    body = current
    for name, value in fields.items():
        if usual_name(name) == "description":
            body = "\n\n".join([issue_text(value), *(found[0] for found in _SECTION.finditer(body))])
    for name, value in fields.items():
        if usual_name(name) not in _NATIVE:
            key = quote(name.casefold(), safe="")
            section = f"{OWN_MARK} field:{key} -->\n\n## {markdown_text(name)}\n\n{issue_text(value)}\n\n{_END}"
            old = next((found for found in _SECTION.finditer(body) if found[1] == key), None)
            body = body[: old.start()] + section + body[old.end() :] if old else f"{body}\n\n{section}".lstrip("\n")
    return body if body == current else fitting(body)


def fitting(text: str) -> str:
    if len(text) > BODY_CHARS:
        raise BadInput(f"The text would be {len(text):,} characters, and an issue holds {BODY_CHARS:,}: shorten it.")
    return text
