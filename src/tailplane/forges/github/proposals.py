"""Finding and opening pull requests on GitHub."""

from datetime import datetime
from functools import partial

from pydantic import AliasPath, Field

from tailplane.forges.git.sites import Hosted
from tailplane.forges.github.instance import configured_instance
from tailplane.forges.github.posting import _HEADERS
from tailplane.forges.github.refusals import explain
from tailplane.forges.github.replies import Reply
from tailplane.forges.github.repository import repository_path
from tailplane.forges.http import Api, Query
from tailplane.forges.posting import every_page
from tailplane.forges.proposing import Proposal, Proposed, naming_the_token


class Pull(Reply):
    number: int
    html_url: str
    state: str
    commit: str | None = Field(None, validation_alias=AliasPath("head", "sha"))

    def as_proposed(self) -> Proposed:
        return Proposed(f"pull request #{self.number}", self.html_url, self.commit, self.state == "open")


def open_pull(api: Api, project: str, proposal: Proposal) -> Proposed:
    fields = {"head": proposal.branch, "base": proposal.base, "title": proposal.title, "body": proposal.body}
    path = f"{repository_path(project)}/pulls"
    return api.write(Pull, "POST", path, f"a pull request in {project}", fields).as_proposed()


class GitHubProposals:
    def __init__(self, hosted: Hosted) -> None:
        refusals = naming_the_token(hosted, partial(explain, hosted.token))
        self._api = Api(configured_instance().api_url, hosted.token, _HEADERS, refusals)
        self._project = hosted.project

    def of_branch(self, branch: str, since: datetime) -> list[Proposed]:
        query: Query = {"head": f"{self._project.partition('/')[0]}:{branch}", "state": "all"}
        path, what = f"{repository_path(self._project)}/pulls", f"the pull requests of {self._project}"
        return [pull.as_proposed() for pull in every_page(self._api, list[Pull], path, what, query)]

    def open(self, proposal: Proposal) -> Proposed:
        return open_pull(self._api, self._project, proposal)
