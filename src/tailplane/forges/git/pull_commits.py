"""The two ends of the pull or merge request that a link names."""

import re
from typing import NamedTuple

from pydantic import AliasChoices, AliasPath, Field

from tailplane.forges.http import Reply
from tailplane.forges.items.names import NUMBER, STEP, Link
from tailplane.forges.registry import site_of
from tailplane.forges.service import Forge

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
    if not (page and isinstance(site, Forge)):
        return None
    place = site.item(page["project"], page["id"])
    path = f"{site.project_path(place.project)}/{site.pulls}/{place.id}"
    pull = site.tracker().api.fetch(_Pull, path, f"pull request {place.id} of {place.project}")
    ref = f"{site.pull_refs}/{place.id}/head"
    return PullCommits(pull.base, pull.head, ref, f"pull:{place.host}/{place.project}/{place.id}".lower())
