"""Finding and opening merge requests on GitLab."""

from datetime import datetime
from functools import partial

from tailplane.forges.git.sites import Hosted
from tailplane.forges.github.replies import Reply
from tailplane.forges.gitlab.instance import configured_instance, project_path
from tailplane.forges.gitlab.refusals import explain
from tailplane.forges.http import Api
from tailplane.forges.posting import every_page
from tailplane.forges.proposing import Proposal, Proposed, naming_the_token


class _MergeRequest(Reply):
    iid: int
    web_url: str
    state: str
    sha: str | None = None
    project_id: int
    source_project_id: int | None = None

    def as_proposed(self) -> Proposed:
        return Proposed(f"merge request !{self.iid}", self.web_url, self.sha, self.state in ("opened", "locked"))


class GitLabProposals:
    def __init__(self, hosted: Hosted) -> None:
        refusals = naming_the_token(hosted, partial(explain, hosted.token))
        self._api = Api(configured_instance().api_url, hosted.token, {}, refusals)
        self._project = hosted.project
        self._path = f"{project_path(hosted.project)}/merge_requests"

    def of_branch(self, branch: str, since: datetime) -> list[Proposed]:
        what = f"the merge requests of {self._project}"
        listed = every_page(self._api, list[_MergeRequest], self._path, what, {"source_branch": branch, "state": "all"})
        return [one.as_proposed() for one in listed if one.source_project_id == one.project_id]

    def open(self, proposal: Proposal) -> Proposed:
        fields = {
            "source_branch": proposal.branch,
            "target_branch": proposal.base,
            "title": proposal.title,
            "description": proposal.body,
        }
        what = f"a merge request in {self._project}"
        return self._api.write(_MergeRequest, "POST", self._path, what, fields).as_proposed()
