"""The base classes for a service. Its `service.py` subclasses those that apply, and has a row in `registry.py`.

A subclass is made just to learn its address, so it imports its clients only in the methods that return them.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, ClassVar, Literal, NamedTuple, Self
from urllib.parse import quote

from tailplane.facts.ci import CiRun
from tailplane.facts.errors import BadInput, ServiceError
from tailplane.facts.intent import ItemAddress
from tailplane.facts.people import Credential
from tailplane.forges.credentials import token_in
from tailplane.forges.items.item import ItemWriter, Tracker
from tailplane.forges.items.names import Link
from tailplane.forges.protocols import Check, CiForge, Posted, Poster, Proposals, Target

if TYPE_CHECKING:
    from tailplane.forges.http import Api, Explain


class Service(ABC):
    """A service at the address that the environment gives. Making one, or a client of it, sends no request."""

    host: str
    token_variable: str
    prefix = ""
    """The folder that it is served from, such as `gitlab/`."""
    aliases: frozenset[str] = frozenset()
    """Other hosts whose links mean this service."""

    @classmethod
    def configured(cls) -> Self | None:
        """Override this to return None if the service has no default address and none is set."""
        return cls()

    def answers_for(self, host: str) -> bool:
        return host == self.host or host in self.aliases

    def token(self) -> Credential | None:
        return token_in(self.token_variable)


class CiService(Service):
    """Runs builds."""

    to_use_public_host: ClassVar[str]
    """What to change when a link is to the public host and another is configured."""

    def runs_builds_of(self, host: str) -> bool:
        return self.answers_for(host)

    @abstractmethod
    def ci(self) -> CiForge: ...

    @abstractmethod
    def poster(self, token: Credential, run: CiRun, before_write: Callable[[], None]) -> Poster: ...


class TrackerService(Service):
    """Keeps issues or tickets."""

    name: ClassVar[Literal["github", "gitlab", "gitea", "jira"]]
    item_page: ClassVar[str]
    """A pattern for the path of an item's link, with the groups `project` and `id`."""
    item_access: ClassVar[str]
    """What a token needs to write items."""

    def item(self, project: str, number: str) -> ItemAddress:
        return ItemAddress(tracker=self.name, host=self.host, project=project.removesuffix(".git"), id=number)

    def item_at(self, link: Link) -> ItemAddress | None:
        page = re.fullmatch(self.item_page, link.path.removeprefix(f"/{self.prefix}").rstrip("/"), re.ASCII)
        return self.item(page["project"], page["id"]) if page else None

    @staticmethod
    def check_value(field: str, value: str) -> None:
        """Raise `BadInput` if the tracker would not take the value."""
        from tailplane.forges.items.issue_writer import issue_text

        if field == "state" and value.strip().lower() not in ("open", "closed"):
            raise BadInput("A state is `open` or `closed`: give one of those.")
        issue_text(value)

    @abstractmethod
    def tracker(self) -> Tracker: ...

    @abstractmethod
    def writer(self, api: "Api", token: Credential, project: str) -> ItemWriter: ...


class Forge(TrackerService):
    """Hosts repositories, with their issues and pull requests."""

    url: str
    """The address that git uses. It never comes from a remote, so a remote cannot redirect the token."""
    set_up_by: ClassVar[tuple[str, ...]]
    """If only one forge has any of these variables set, `owner/repo#1` means that forge."""
    push_access: ClassVar[str]
    """What a token needs to push a branch and propose it."""
    status_access: ClassVar[str]
    """What a token needs to mark a commit."""
    git_user: ClassVar[str] = "oauth2"
    pulls: ClassVar[str] = "pulls"
    """The API's name for pull requests."""
    pull_refs: ClassVar[str] = "refs/pull"

    @abstractmethod
    def project_path(self, project: str) -> str:
        """The project's path in the API."""

    @abstractmethod
    def proposals(self, hosted: "Hosted") -> Proposals: ...

    @abstractmethod
    def post_result(self, api: "Api", token: Credential, target: Target, check: Check) -> Posted:
        """Mark a commit that no CI run names."""


class Hosted(NamedTuple):
    """A repository on a configured forge."""

    forge: Forge
    project: str
    token: Credential | None

    @property
    def url(self) -> str:
        return f"{self.forge.url}/{quote(self.project)}.git"

    def proposals(self) -> Proposals:
        if not self.token:
            raise ServiceError(
                f"Proposing a change to {self.project} needs a token; "
                f"set {self.forge.token_variable} to one with {self.forge.push_access}."
            )
        return self.forge.proposals(self)

    def refusals(self, explain: "Explain") -> "Explain":
        from tailplane.forges.refusals import write_refusals

        advice = "check that both branches are there"
        return write_refusals(explain, self.token, self.forge.push_access, self.project, advice)
