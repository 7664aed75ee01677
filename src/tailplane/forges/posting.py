"""What is asked of a forge in order to put a diagnosis where people already look."""

from collections.abc import Iterator
from itertools import count
from typing import NamedTuple, Protocol, TypeVar

from tailplane.facts.ci import CiRun
from tailplane.forges.http import Api, Query

Item = TypeVar("Item")
PAGE_SIZE = 100


class Annotation(NamedTuple):
    path: str
    first: int
    last: int
    message: str


class Check(NamedTuple):
    title: str
    summary: str
    """Markdown."""
    annotations: tuple[Annotation, ...] = ()


class Target(NamedTuple):
    """Where a check goes."""

    repository: str
    commit: str
    name: str
    identity: str
    """Tells this check from others of the same name."""
    url: str | None = None


class Posted(NamedTuple):
    what: str
    url: str | None


class Comment(NamedTuple):
    id: int
    body: str
    url: str | None


class Thread(Protocol):
    """One pull or merge request's comments. Each write is sent once: use `look_then_write`."""

    def own_comments(self) -> list[Comment]:
        """Those written by the token's own account, oldest first."""

    def add(self, body: str) -> None: ...

    def edit(self, comment: Comment, body: str) -> None: ...

    def delete(self, comment: Comment) -> None:
        """For a double, which a runner removes even if it has lost its lease. One that is gone is no error."""


class Poster(Protocol):
    """Writes about one run. Every failure is a `BadInput` or a `ServiceError`."""

    def superseded(self) -> bool:
        """Whether a later attempt, or a later run of the same workflow, event and branch, has taken its place."""

    def post_check(self, check: Check) -> Posted | None:
        """Mark the commit, once and never in red. None where the forge has no harmless way to."""

    def retire_check(self, check: Check) -> Posted | None:
        """Replace what an earlier attempt left on the commit, if it left anything."""

    def thread(self, number: int) -> Thread: ...


def check_name(run: CiRun) -> str:
    """Workflows, and one workflow's runs for a push and for a pull request, can disagree about a commit."""
    return f"tailplane: {run.workflow[:150]} ({run.event})"


def every_page(api: Api, shape: type[list[Item]], path: str, what: str, query: Query | None = None) -> Iterator[Item]:
    for page in count(1):
        items = api.fetch(shape, path, what, {**(query or {}), "per_page": PAGE_SIZE, "page": page})
        yield from items
        if len(items) < PAGE_SIZE:
            return
