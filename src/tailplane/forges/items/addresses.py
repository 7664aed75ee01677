"""Which work item a link or a short name means, given the trackers that are configured. No request is made."""

import os

from tailplane.code.checkout import Remote
from tailplane.facts.errors import BadInput
from tailplane.facts.intent import ItemAddress
from tailplane.forges.addresses import project_in
from tailplane.forges.items.names import Link, ShortName
from tailplane.forges.registry import DEFAULT, SERVICES, configured, forge_of, service_class, site_of
from tailplane.forges.service import Forge, TrackerService

_CONFIGURE = "set GITHUB_SERVER_URL, GITLAB_URL, GITEA_URL or JIRA_URL to it, with its token"


def find_address(name: ShortName | Link, origin: Remote | None) -> ItemAddress | None:
    """None for a link that is not to an item of a configured tracker."""
    if isinstance(name, ShortName):
        return _named(name, origin)
    return site.item_at(name) if (site := site_of(name)) else None


def advice_for(link: Link) -> str:
    if site_of(link):
        return "it is not the address of an issue or a ticket, so give one, or the text"
    return f"{link.host} is not a configured tracker, so give the text, or {_CONFIGURE}"


def _named(name: ShortName, origin: Remote | None) -> ItemAddress:
    home = forge_of(origin) if origin else None
    project = name.project
    if project is None:
        if not origin:
            raise BadInput(
                f"#{name.number} needs a checkout with an `origin` remote: write OWNER/REPO#{name.number}, or its URL."
            )
        project = project_in(origin.repository, home.prefix if home else "")
    # The same name on another forge is someone else's project.
    if origin and not (home or name.tracker) and project.split("/")[0].lower() in origin.repository.lower().split("/"):
        raise BadInput(
            f"This checkout's origin, {origin.host}, is not a configured forge, so it was not contacted: "
            f"{_CONFIGURE}, or give the issue's URL."
        )
    nested = project.count("/") > 1
    tracker = name.tracker or ("gitlab" if nested else home.name if home else _only_forge())
    if not isinstance(site := configured(tracker), TrackerService):
        raise BadInput(f"No {tracker.title()} is configured: set {tracker.upper()}_URL and {tracker.upper()}_TOKEN.")
    if nested and tracker != "gitlab":
        raise BadInput(f"{project} is not a repository's name: write OWNER/REPO#{name.number}.")
    return site.item(project, name.number)


def _only_forge() -> str:
    classes = map(service_class, SERVICES)
    set_up = [one.name for one in classes if issubclass(one, Forge) and any(map(os.environ.get, one.set_up_by))]
    return set_up[0] if len(set_up) == 1 else DEFAULT
