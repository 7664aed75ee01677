"""Commit statuses, notes and merge requests on GitLab."""

from datetime import datetime
from functools import cached_property, partial

from pydantic import AliasPath, Field

from tailplane.facts.ci import CiRun
from tailplane.facts.errors import BadInput
from tailplane.forges.gitlab.instance import configured_instance, explain, notes, project_path
from tailplane.forges.gitlab.replies import Summary
from tailplane.forges.http import Api, Query, Reply, look_then_write, segment
from tailplane.forges.protocols import Check, Comment, Posted, Proposal, Proposed, Target
from tailplane.forges.service import Hosted
from tailplane.reports.wording import shortened

_STATUS = "tailplane diagnosis"
_STATUS_CHARS = 255
# A status that joins no such pipeline starts a green one of its own, which would let a red change be merged.
_JOINABLE = ("push", "merge_request_event", "web", "schedule", "api", "trigger", "pipeline")


class _Status(Reply):
    id: int
    description: str | None = None


class _Note(Reply):
    id: int
    body: str
    system: bool = False
    author: int = Field(validation_alias=AliasPath("author", "id"))


class _User(Reply):
    id: int


class GitLabPoster:
    def __init__(self, api: Api, run: CiRun) -> None:
        self._api = api
        self._run = run
        self._path = project_path(run.repository)

    def superseded(self) -> bool:
        ours = self._pipeline
        # A merge request's pipelines run on its /merge ref, or on /head while it has a conflict.
        of_request = ours.source == "merge_request_event" and ours.ref.startswith("refs/merge-requests/")
        refs = [f"{ours.ref.rpartition('/')[0]}/{end}" for end in ("head", "merge")] if of_request else [ours.ref]
        return any(
            other.id > ours.id and other.status not in ("skipped", "canceled")
            for ref in refs
            for other in self._api.fetch(
                list[Summary], f"{self._path}/pipelines", "the later pipelines", {"ref": ref, "source": ours.source}
            )
        )

    def post_check(self, check: Check) -> Posted | None:
        if self._pipeline.source not in _JOINABLE:
            return None
        look_then_write(lambda: self._status(shortened(check.title, _STATUS_CHARS)))
        return Posted("a commit status", self._run.url)

    def retire_check(self, check: Check) -> Posted | None:
        return self.post_check(check._replace(title="Resolved: the pipeline passed")) if self._statuses() else None

    def thread(self, number: int) -> "GitLabThread":
        return GitLabThread(self._api, self._path, number)

    @cached_property
    def _pipeline(self) -> Summary:
        return self._api.fetch(Summary, f"{self._path}/pipelines/{self._run.id}", f"pipeline {self._run.id}")

    def _statuses(self) -> list[_Status]:
        path = f"{self._path}/repository/commits/{segment(self._pipeline.sha)}/statuses"
        query: Query = {"name": _STATUS, "pipeline_id": self._pipeline.id}
        return self._api.fetch(list[_Status], path, "the commit status", query)

    def _status(self, description: str) -> None:
        latest = max(self._statuses(), key=lambda status: status.id, default=None)
        if latest is None or latest.description != description:
            # The pipeline's own commit, which for merged results is not the branch's head.
            pipeline = self._pipeline
            body = {"state": "success", "name": _STATUS, "description": description, "target_url": self._run.url}
            path = f"{self._path}/statuses/{segment(pipeline.sha)}"
            joined = {**body, "pipeline_id": pipeline.id, "ref": pipeline.ref}
            what = "the commit status (which needs the Developer role, or on a protected branch a role that may merge)"
            self._api.write(_Status, "POST", path, what, joined)


def post_on_commit(api: Api, target: Target, title: str) -> None:
    """Post a status in the commit's newest pipeline. If it has none, GitLab makes one for the status."""
    project, description = project_path(target.repository), shortened(title, _STATUS_CHARS)
    commit, what = segment(target.commit), "the commit status"
    query: Query = {"name": target.name}
    there = api.fetch(list[_Status], f"{project}/repository/commits/{commit}/statuses", what, query)
    if there and max(there, key=lambda status: status.id).description == description:
        return
    body: dict[str, object] = {"state": "success", "name": target.name, "description": description}
    if pipelines := api.fetch(list[Summary], f"{project}/pipelines", "the pipelines", {"sha": target.commit}):
        newest = max(pipelines, key=lambda pipeline: pipeline.id)
        if newest.source not in (*_JOINABLE, "external"):
            raise BadInput(f"A status cannot join pipeline {newest.id}, and would hide it: run another, and fly again.")
        body |= {"pipeline_id": newest.id, "ref": newest.ref}
    api.write(_Status, "POST", f"{project}/statuses/{commit}", what, body)


class GitLabThread:
    def __init__(self, api: Api, project: str, number: int) -> None:
        self._api = api
        self._path = f"{project}/merge_requests/{number}/notes"
        self._what = f"the comment on merge request {number}"

    def own_comments(self) -> list[Comment]:
        listed = notes(self._api, list[_Note], self._path, self._what)
        return [Comment(note.id, note.body, None) for note in listed if not note.system and note.author == self._user]

    def add(self, body: str) -> None:
        self._api.write(_Note, "POST", self._path, self._what, {"body": body})

    def edit(self, comment: Comment, body: str) -> None:
        self._api.write(_Note, "PUT", f"{self._path}/{comment.id}", self._what, {"body": body})

    def delete(self, comment: Comment) -> None:
        self._api.take_back("DELETE", f"{self._path}/{comment.id}", self._what)

    @cached_property
    def _user(self) -> int:
        return self._api.fetch(_User, "/user", "the token's account").id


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
        refusals = hosted.refusals(partial(explain, hosted.token))
        self._api = Api(configured_instance().api_url, hosted.token, {}, refusals)
        self._project = hosted.project
        self._path = f"{project_path(hosted.project)}/merge_requests"

    def of_branch(self, branch: str, since: datetime) -> list[Proposed]:
        what = f"the merge requests of {self._project}"
        listed = self._api.every_page(list[_MergeRequest], self._path, what, {"source_branch": branch, "state": "all"})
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
