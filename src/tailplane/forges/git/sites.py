"""Which configured forge a remote is on, and how git reaches it there. No request is made."""

from pathlib import Path
from typing import Literal, NamedTuple
from urllib.parse import quote, urlsplit

from tailplane.code.checkout import Checkout, Remote, _parse_remote
from tailplane.facts.errors import BadInput
from tailplane.facts.intent import Intent, ItemAddress, PinnedRepository, RunSubject
from tailplane.facts.people import Credential
from tailplane.forges.gitea import instance as gitea
from tailplane.forges.github import instance as github
from tailplane.forges.gitlab import instance as gitlab
from tailplane.forges.items.addresses import Site, _site_of_remote


class Hosted(NamedTuple):
    forge: Literal["github", "gitlab", "gitea"]
    project: str
    site: str
    """From the configuration and never from the remote, so that a remote cannot redirect the token."""
    token: Credential | None
    variable: str
    access: str
    """What a token needs to push a branch and propose it."""

    @property
    def url(self) -> str:
        return f"{self.site}/{quote(self.project)}.git"


def hosted_at(origin: str) -> Hosted | None:
    remote = _parse_remote(origin)
    if not remote or not (site := _site_of_remote(remote)):
        return None
    project = _project(site, remote)
    if site.tracker == "gitea" and (tea := gitea.configured_instance()):
        access = "the write:repository scope and an owner who may write there"
        return Hosted("gitea", project, tea.url, gitea.find_token(tea), tea.token_variable, access)
    if site.tracker == "gitlab":
        url = f"{urlsplit(gitlab.configured_instance().api_url).scheme}://{site.host}/{site.prefix}".rstrip("/")
        access = "the api scope and the Developer role"
        return Hosted("gitlab", project, url, gitlab.find_token(), "GITLAB_TOKEN", access)
    url = (
        github._url_in("GITHUB_SERVER_URL") or f"{urlsplit(github.configured_instance().api_url).scheme}://{site.host}"
    )
    access = "write access to Contents and Pull requests (and Workflows, to change one)"
    return Hosted("github", project, url, github.find_token(site.host), "GITHUB_TOKEN", access)


def home_of(intent: Intent, pinned: PinnedRepository | None) -> ItemAddress:
    """The project that a flight's repository belongs to. Its `id` is empty."""
    origin = None
    if isinstance(intent.subject, RunSubject):
        origin = Remote(intent.subject.run.host, intent.subject.run.repository)
    elif pinned:
        origin = _parse_remote(pinned.origin or "") or (Checkout(Path(pinned.path)).origin if pinned.path else None)
    if origin is None:
        raise BadInput("There is no project to write to: use a checkout whose `origin` is on a forge.")
    if (site := _site_of_remote(origin)) is None:
        raise BadInput(f"{origin.host} is not a configured forge: set GITHUB_SERVER_URL, GITLAB_URL or GITEA_URL.")
    return site.item(_project(site, origin), "")


def _project(site: Site, remote: Remote) -> str:
    inside = remote.repository.removeprefix(site.prefix)
    return inside if "/" in inside else remote.repository
