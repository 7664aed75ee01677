"""Which work item a link or a short name means, given the trackers that are configured. No request is made."""

import os
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple
from urllib.parse import parse_qs, urlsplit

from tailplane.code.checkout import Remote
from tailplane.facts.errors import BadInput
from tailplane.facts.intent import ItemAddress
from tailplane.forges.gitea import instance as gitea
from tailplane.forges.github import instance as github
from tailplane.forges.gitlab import instance as gitlab
from tailplane.forges.items.names import JIRA_KEY, NUMBER, STEP, Link, ShortName
from tailplane.forges.jira import instance as jira

_REPOSITORY = rf"(?P<project>{STEP}/{STEP})"
_PAGES = {
    "github": rf"(?:(?:api/v3/)?repos/)?{_REPOSITORY}/issues/{NUMBER}",
    "gitea": rf"(?:api/v1/repos/)?{_REPOSITORY}/(?:issues|pulls)/{NUMBER}",
    "gitlab": rf"(?!groups/)(?P<project>{STEP}(?:/{STEP})+?)(?:/-)?/(?:issues(?:/incident)?|work_items)/{NUMBER}",
    "jira": rf"(?:browse|rest/api/\w+/issue|(?:.+/)?(?:issues|portal/\d+)|(?>(?:.+?/)??queues/).+)/{JIRA_KEY}",
}
_SET_UP_BY = {
    "github": ("GITHUB_TOKEN", "GH_TOKEN", "GITHUB_SERVER_URL", "GITHUB_API_URL"),
    "gitlab": ("GITLAB_TOKEN", "GITLAB_URL", "GITLAB_HOST"),
    "gitea": ("GITEA_URL", "FORGEJO_URL"),
}
_CONFIGURE = "set GITHUB_SERVER_URL, GITLAB_URL, GITEA_URL or JIRA_URL to it, with its token"


class Site(NamedTuple):
    tracker: Literal["github", "gitlab", "gitea", "jira"]
    host: str
    prefix: str = ""
    """The folder that it is served from, such as `gitlab/`, or nothing."""
    aliases: frozenset[str] = frozenset()

    def item(self, project: str, number: str) -> ItemAddress:
        if self.tracker == "jira":
            project, number = project.upper(), f"{project.upper()}-{number}"
        return ItemAddress(tracker=self.tracker, host=self.host, project=project.removesuffix(".git"), id=number)


def find_address(name: ShortName | Link, origin: Remote | None) -> ItemAddress | None:
    """None for a link that is not to an item of a configured tracker."""
    if isinstance(name, ShortName):
        return _named(name, origin)
    if not (site := site_of(name)):
        return None
    path = name.path.removeprefix(f"/{site.prefix}").rstrip("/")
    if site.tracker == "jira" and (selected := parse_qs(name.query).get("selectedIssue")):
        path = f"browse/{selected[0]}"
    page = re.fullmatch(_PAGES[site.tracker], path, re.ASCII)
    return site.item(page["project"], page["id"]) if page else None


def site_of(link: Link) -> Site | None:
    """Several can share a host, each in its own folder."""
    here = [one for one in _sites() if link.host in {one.host, *one.aliases} and link.path.startswith(f"/{one.prefix}")]
    return max(here, key=lambda site: len(site.prefix), default=None)


def advice_for(link: Link) -> str:
    if site_of(link):
        return "it is not the address of an issue or a ticket, so give one, or the text"
    return f"{link.host} is not a configured tracker, so give the text, or {_CONFIGURE}"


def _sites() -> Iterator[Site]:
    """Gitea comes before GitHub, as its Actions set GitHub's variables to its own address."""
    if tea := gitea.configured_instance():
        yield Site("gitea", tea.host, _folder(tea.url))
    if site := jira.configured_instance():
        yield Site("jira", site.host, _folder(site.url))
    hub, lab = github.configured_instance(), gitlab.configured_instance()
    yield Site("github", hub.host, aliases=hub.answers_for)
    yield Site("gitlab", lab.host, lab.prefix)


def _folder(url: str) -> str:
    return f"{urlsplit(url).path}/".lstrip("/")


def _named(name: ShortName, origin: Remote | None) -> ItemAddress:
    sites: dict[str, Site] = {site.tracker: site for site in _sites()}
    home = _site_of_remote(origin) if origin else None
    project = name.project
    if project is None:
        if not origin:
            raise BadInput(
                f"#{name.number} needs a checkout with an `origin` remote: write OWNER/REPO#{name.number}, or its URL."
            )
        inside = origin.repository.removeprefix(home.prefix if home else "")
        project = inside if "/" in inside else origin.repository
    # The same name on another forge is someone else's project.
    if origin and not (home or name.tracker) and project.split("/")[0].lower() in origin.repository.lower().split("/"):
        raise BadInput(
            f"This checkout's origin, {origin.host}, is not a configured forge, so it was not contacted: "
            f"{_CONFIGURE}, or give the issue's URL."
        )
    nested = project.count("/") > 1
    tracker = name.tracker or ("gitlab" if nested else home.tracker if home else _only_forge())
    if tracker not in sites:
        raise BadInput(f"No {tracker.title()} is configured: set {tracker.upper()}_URL and {tracker.upper()}_TOKEN.")
    if nested and tracker != "gitlab":
        raise BadInput(f"{project} is not a repository's name: write OWNER/REPO#{name.number}.")
    return sites[tracker].item(project, name.number)


def _site_of_remote(origin: Remote) -> Site | None:
    """An ssh remote names neither the web port nor the folder."""
    exact = site_of(Link(origin.host, f"/{origin.repository}", "", ""))
    by_name = (one for one in _sites() if origin.host in (one.host, one.host.rpartition(":")[0]))
    return next((one for one in (exact, *by_name) if one and one.tracker != "jira"), None)


def _only_forge() -> str:
    set_up = [forge for forge, variables in _SET_UP_BY.items() if any(map(os.environ.get, variables))]
    return set_up[0] if len(set_up) == 1 else "github"
