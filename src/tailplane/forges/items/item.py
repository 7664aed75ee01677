"""A work item, whichever tracker keeps it."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol

from tailplane.facts.credential import Credential
from tailplane.facts.errors import BadInput
from tailplane.facts.intent import ItemAddress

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
    """Without tailplane's own. No more pages are asked for once a limit is passed."""
    kept, size = [], 0
    for count, comment in enumerate(comments, 1):
        size += len(comment.body)
        if count > MAX_COMMENTS or size > MAX_ITEM_BYTES:
            raise too_large(what)
        if comment.body.strip() and not comment.body.lstrip().startswith(OWN_MARK):
            kept.append(comment)
    return kept
