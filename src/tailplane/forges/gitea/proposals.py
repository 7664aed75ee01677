"""Finding and opening pull requests on Gitea and Forgejo."""

from collections.abc import Iterator
from datetime import datetime
from itertools import count, takewhile

from pydantic import AliasPath, AwareDatetime, Field

from tailplane.forges.git.sites import Hosted
from tailplane.forges.github.posting import Pull, open_pull
from tailplane.forges.github.repository import repository_path
from tailplane.forges.http import Api, Query, Refusals
from tailplane.forges.proposing import Proposal, Proposed, naming_the_token


class _Listed(Pull):
    created_at: AwareDatetime
    # Unlike `ref`, the label is still the branch's name once the branch is deleted.
    branch: str = Field("", validation_alias=AliasPath("head", "label"))
    source: int | None = Field(None, validation_alias=AliasPath("head", "repo_id"))
    target: int | None = Field(None, validation_alias=AliasPath("base", "repo_id"))


class GiteaProposals:
    def __init__(self, hosted: Hosted) -> None:
        product = hosted.variable.removesuffix("_TOKEN")
        sign_in = f"set {hosted.variable} to a token with {hosted.access}"
        refusals = naming_the_token(hosted, Refusals(product.title(), f"{product}_URL", hosted.token, sign_in))
        self._api = Api(f"{hosted.site}/api/v1", hosted.token, {}, refusals)
        self._project = hosted.project

    def of_branch(self, branch: str, since: datetime) -> list[Proposed]:
        """Gitea cannot filter by the branch that is proposed."""
        recent = takewhile(lambda pull: pull.created_at >= since, self._newest_first())
        return [pull.as_proposed() for pull in recent if pull.branch == branch and pull.source == pull.target]

    def open(self, proposal: Proposal) -> Proposed:
        return open_pull(self._api, self._project, proposal)

    def _newest_first(self) -> Iterator[_Listed]:
        path, what = f"{repository_path(self._project)}/pulls", f"the pull requests of {self._project}"
        # An instance sets its own largest page, so only an empty one is known to be the last.
        for page in count(1):
            query: Query = {"state": "all", "limit": 50, "page": page}
            if not (pulls := self._api.fetch(list[_Listed], path, what, query)):
                return
            yield from pulls
