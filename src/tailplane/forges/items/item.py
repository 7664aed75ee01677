"""A work item, whichever tracker keeps it, and the interfaces for reading and writing one."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple, Protocol

from tailplane.facts.errors import BadInput
from tailplane.facts.intent import ItemAddress
from tailplane.facts.people import Credential

if TYPE_CHECKING:
    from tailplane.forges.http import Api

MAX_ITEM_BYTES = 20_000_000
MAX_COMMENTS = 5000
OWN_MARK = "<!-- tailplane"
"""How every comment that tailplane writes in Markdown starts."""


class Comment(NamedTuple):
    author: str | None
    written: str
    """An ISO 8601 time."""
    body: str


class WorkItem(NamedTuple):
    title: str
    url: str
    body: str
    labels: Sequence[str]
    comments: Sequence[Comment]
    """What people wrote, oldest first."""


class Tracker(Protocol):
    """One instance, with one connection for all its requests."""

    api: "Api"

    def read(self, address: ItemAddress) -> WorkItem: ...

    def credentials(self) -> Sequence[Credential]: ...


def too_large(what: str) -> BadInput:
    return BadInput(
        f"Cannot read {what}, which has over {MAX_ITEM_BYTES // 1_000_000} MB of text or {MAX_COMMENTS:,} comments: "
        "save the part that matters in a file, and name that."
    )


def by_people(comments: Iterable[Comment], what: str) -> list[Comment]:
    """The comments that tailplane did not write. It stops fetching and raises once a limit is passed."""
    kept, size = [], 0
    for count, comment in enumerate(comments, 1):
        size += len(comment.body)
        if count > MAX_COMMENTS or size > MAX_ITEM_BYTES:
            raise too_large(what)
        if comment.body.strip() and not comment.body.lstrip().startswith(OWN_MARK):
            kept.append(comment)
    return kept


Fields = Mapping[str, str]
TITLE_CHARS = 250


class ItemWriter(Protocol):
    """Each step looks before it writes, so give it to `look_then_write`. Values are a model's, and are made inert.

    A `mark` is left on what is added, to know it by. Nobody else can guess it before it is written.
    No tracker can make a write conditional, so what is added is looked for again, and a double is taken back.
    """

    def url_of(self, item: str) -> str: ...

    def check(self, item: str | None, fields: Fields) -> None:
        """Raise now if setting these fields on the item, or on a new one, is sure to fail."""

    def set_fields(self, item: str, fields: Fields) -> None: ...

    def comment(self, item: str, text: str, mark: str) -> None: ...

    def create(self, fields: Fields, mark: str, since: datetime) -> str:
        """The new item's id. An earlier try cannot have been before `since`."""


def usual_name(field: str) -> str:
    name = field.casefold()
    return {"summary": "title", "body": "description"}.get(name, name)


def listed(value: str) -> list[str]:
    return list(dict.fromkeys(filter(None, (" ".join(one.split()) for one in value.split(",")))))
