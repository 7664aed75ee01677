"""The two ends of the pull or merge request that a link names."""

import re
from typing import NamedTuple

from pydantic import AliasChoices, AliasPath, Field

from tailplane.forges.github.replies import Reply
from tailplane.forges.github.repository import repository_path
from tailplane.forges.gitlab.instance import project_path
from tailplane.forges.items.addresses import site_of
from tailplane.forges.items.names import NUMBER, STEP, Link
from tailplane.forges.trackers import tracker_for

_PAGE = rf"(?P<project>{STEP}(?:/{STEP})+?)/(?:pulls?|-/merge_requests)/{NUMBER}(?:/.*)?"
_COMMIT = r"^[0-9a-f]{40,64}$"


class _Pull(Reply):
    base: str = Field(
        pattern=_COMMIT,
        validation_alias=AliasChoices("merge_base", AliasPath("base", "sha"), AliasPath("diff_refs", "base_sha")),
    )
    head: str = Field(pattern=_COMMIT, validation_alias=AliasChoices(AliasPath("head", "sha"), "sha"))


class PullCommits(NamedTuple):
    base: str
    head: str
    ref: str
    """Where the forge keeps the head, even a fork's."""
    key: str


def pull_commits(link: Link) -> PullCommits | None:
    """None for a link to anything else, or to a host that is not configured, which is not contacted."""
    site = site_of(link)
    page = site and re.fullmatch(_PAGE, link.path.removeprefix(f"/{site.prefix}"), re.ASCII)
    if not (site and page) or site.tracker == "jira":
        return None
    place, on_gitlab = site.item(page["project"], page["id"]), site.tracker == "gitlab"
    path = f"{project_path(place.project)}/merge_requests" if on_gitlab else f"{repository_path(place.project)}/pulls"
    pull = tracker_for(place).api.fetch(_Pull, f"{path}/{place.id}", f"pull request {place.id} of {place.project}")
    ref = f"refs/{'merge-requests' if on_gitlab else 'pull'}/{place.id}/head"
    return PullCommits(pull.base, pull.head, ref, f"pull:{place.host}/{place.project}/{place.id}".lower())
