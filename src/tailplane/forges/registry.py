"""The table of services, and the look-ups that find the configured one for a host. None of them sends a request."""

import os
from collections.abc import Iterator
from pathlib import Path
from pkgutil import resolve_name
from typing import NamedTuple

from tailplane.code.checkout import Checkout, Remote, parse_remote
from tailplane.facts.errors import BadInput
from tailplane.facts.intent import Intent, ItemAddress, PinnedRepository, RunSubject
from tailplane.forges.addresses import project_in
from tailplane.forges.items.names import Link
from tailplane.forges.protocols import CiForge
from tailplane.forges.service import CiService, Forge, Hosted, Service, TrackerService


class Row(NamedTuple):
    """A service is imported only if a variable gives its address, or its public host is the one looked for."""

    class_name: str
    """A `Service` in `forges/<the row's key>/service.py`."""
    url_variables: tuple[str, ...]
    public_host: str | None = None


# The first row that fits a host wins. Gitea is before GitHub, as its Actions set GitHub's variables to its own address.
SERVICES = {
    "gitea": Row("Gitea", ("GITEA_URL", "FORGEJO_URL")),
    "jira": Row("Jira", ("JIRA_URL",)),
    "github": Row("GitHub", ("GITHUB_SERVER_URL", "GITHUB_API_URL"), "github.com"),
    "gitlab": Row("GitLab", ("GITLAB_URL", "GITLAB_HOST", "CI_SERVER_URL", "CI_API_V4_URL"), "gitlab.com"),
}
DEFAULT = "github"


def service_class(name: str) -> type[Service]:
    found: type[Service] = resolve_name(f"tailplane.forges.{name}.service:{SERVICES[name].class_name}")
    return found


def configured(name: str) -> Service | None:
    return service_class(name).configured()


def _candidates(host: str) -> Iterator[type[Service]]:
    for name, row in SERVICES.items():
        if host == row.public_host or any(map(os.environ.get, row.url_variables)):
            yield service_class(name)


def ci_service(host: str | None) -> CiService:
    """The service that runs a host's builds. None means the default service, and an unknown host is refused."""
    classes = _candidates(host.lower()) if host else [service_class(DEFAULT)]
    for service in (one.configured() for one in classes if issubclass(one, CiService)):
        if service and (not host or service.runs_builds_of(host.lower())):
            return service
    for name, row in SERVICES.items():
        if host and host.lower() == row.public_host and isinstance(other := configured(name), CiService):
            raise BadInput(
                f"{row.class_name} is configured as {other.host}, so to use {row.public_host} "
                f"{other.to_use_public_host}."
            )
    raise BadInput(
        f"{host} is not a configured forge, so it was not contacted; if it is your GitHub Enterprise, "
        f"set GITHUB_SERVER_URL=https://{host} and GITHUB_TOKEN to a token for it, and if it is your GitLab, "
        f"GITLAB_URL=https://{host} and GITLAB_TOKEN."
    )


def connect(host: str | None) -> CiForge:
    return ci_service(host).ci()


def tracker_of(address: ItemAddress) -> TrackerService:
    """The service that keeps an item. An address that was recorded under other settings is refused."""
    if isinstance(service := configured(address.tracker), TrackerService) and service.answers_for(address.host):
        return service
    variable = SERVICES[address.tracker].url_variables[0]
    raise BadInput(f"{address.host} is not a configured tracker, so it was not contacted: set {variable} to its URL.")


def _trackers(host: str) -> list[TrackerService]:
    found = (one.configured() for one in _candidates(host) if issubclass(one, TrackerService))
    return [service for service in found if service]


def site_of(link: Link) -> TrackerService | None:
    """The tracker that a link points into. Several can share a host, so the longest matching folder wins."""
    on_host = (one for one in _trackers(link.host) if one.answers_for(link.host))
    here = (one for one in on_host if link.path.startswith(f"/{one.prefix}"))
    return max(here, key=lambda service: len(service.prefix), default=None)


def forge_of(remote: Remote) -> Forge | None:
    """The forge that a git remote is on. An ssh remote names neither the web port nor the folder."""
    exact = site_of(Link(remote.host, f"/{remote.repository}", "", ""))
    by_name = (one for one in _trackers(remote.host) if remote.host in (one.host, one.host.rpartition(":")[0]))
    return next((one for one in (exact, *by_name) if isinstance(one, Forge)), None)


def hosted_at(origin: str) -> Hosted | None:
    """The repository that a remote's URL names, if it is on a configured forge."""
    if not (remote := parse_remote(origin)) or not (forge := forge_of(remote)):
        return None
    return Hosted(forge, project_in(remote.repository, forge.prefix), forge.token())


def home_of(intent: Intent, pinned: PinnedRepository | None) -> ItemAddress:
    """The project that a flight's repository belongs to. Its `id` is empty."""
    origin = None
    if isinstance(intent.subject, RunSubject):
        origin = Remote(intent.subject.run.host, intent.subject.run.repository)
    elif pinned:
        origin = parse_remote(pinned.origin or "") or (Checkout(Path(pinned.path)).origin if pinned.path else None)
    if origin is None:
        raise BadInput("There is no project to write to: use a checkout whose `origin` is on a forge.")
    if (forge := forge_of(origin)) is None:
        raise BadInput(f"{origin.host} is not a configured forge: set GITHUB_SERVER_URL, GITLAB_URL or GITEA_URL.")
    return forge.item(project_in(origin.repository, forge.prefix), "")
