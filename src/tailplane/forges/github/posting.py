"""Check runs, commit statuses, comments and pull requests on GitHub."""

from collections.abc import Callable
from datetime import datetime
from functools import cached_property, partial

import httpx
from pydantic import AliasPath, Field

from tailplane.facts.ci import CiRun
from tailplane.facts.errors import ServiceError, TailplaneError
from tailplane.facts.people import Credential
from tailplane.forges.github import replies
from tailplane.forges.github.instance import HEADERS, Instance, configured_instance, explain, repository_path
from tailplane.forges.http import PAGE_SIZE, Api, Forbidden, Query, Reply, look_then_write, segment
from tailplane.forges.protocols import Annotation, Check, Comment, Posted, Proposal, Proposed, Target
from tailplane.forges.service import Hosted
from tailplane.reports.escaping import fit_markdown
from tailplane.reports.wording import shortened

SUMMARY_BYTES = 65_535
ANNOTATIONS_PER_REQUEST = 50
_STATUS_CHARS = 140


class _Output(Reply):
    title: str | None = None
    summary: str | None = None


class _CheckRun(Reply):
    id: int
    output: _Output | None = None
    external_id: str | None = None
    html_url: str | None = None


class _CheckRuns(Reply):
    check_runs: list[_CheckRun]


class _Annotation(Reply):
    path: str
    start_line: int
    end_line: int


class _Status(Reply):
    context: str
    description: str | None = None
    target_url: str | None = None


class _Comment(Reply):
    id: int
    body: str = ""
    html_url: str
    author: str | None = Field(None, validation_alias=AliasPath("user", "login"))


class _Viewer(Reply):
    login: str = Field(validation_alias=AliasPath("data", "viewer", "login"))


class GitHubChecks:
    def __init__(self, instance: Instance, token: Credential, target: Target, before_write: Callable[[], None]) -> None:
        self._api = Api(instance.api_url, token, HEADERS, partial(_explain, token))
        self._api.before_write = before_write
        self._target = target
        self._path = repository_path(target.repository)
        self._commit = segment(target.commit)

    def post_check(self, check: Check) -> Posted:
        try:
            return look_then_write(lambda: self._check_run(check))
        except Forbidden as refused:
            # Only an App's token can create a check run.
            try:
                return look_then_write(lambda: self._status(check))
            except Forbidden:
                raise refused from None

    def _check_runs(self) -> list[_CheckRun]:
        query: Query = {"check_name": self._target.name, "filter": "all", "per_page": PAGE_SIZE}
        path = f"{self._path}/commits/{self._commit}/check-runs"
        return self._api.fetch(_CheckRuns, path, "the check run", query).check_runs

    def _check_run(self, check: Check) -> Posted:
        what, path = "the check run", f"{self._path}/check-runs"
        output = {"title": check.title, "summary": fit_markdown(check.summary, SUMMARY_BYTES)}
        found = next((one for one in self._check_runs() if one.external_id == self._target.identity), None)
        # An update appends its annotations, so those that are there are not sent again.
        there = self._api.every_page(list[_Annotation], f"{path}/{found.id}/annotations", what) if found else ()
        places = {(one.path, one.start_line, one.end_line) for one in there}
        new = [_annotation(one) for one in check.annotations if (one.path, one.first, one.last) not in places]
        current = found is not None and found.output == _Output(**output)
        for start in range(0, len(new) or int(not current), ANNOTATIONS_PER_REQUEST):
            batch = new[start : start + ANNOTATIONS_PER_REQUEST]
            body = {"status": "completed", "conclusion": "neutral", "output": output | {"annotations": batch}}
            if found:
                self._api.write(_CheckRun, "PATCH", f"{path}/{found.id}", what, body)
            else:
                identity = {"name": self._target.name, "head_sha": self._commit, "external_id": self._target.identity}
                found = self._api.write(_CheckRun, "POST", path, what, {**body, **identity})
        return Posted("a check run", found.html_url if found else None)

    def _latest_status(self) -> _Status | None:
        path = f"{self._path}/commits/{self._commit}/statuses"
        newest_first = self._api.every_page(list[_Status], path, "the commit status")
        return next((one for one in newest_first if one.context == self._target.name), None)

    def _status(self, check: Check) -> Posted:
        # GitHub refuses a description with a character outside the Basic Multilingual Plane.
        description = shortened("".join(char for char in check.title if char <= "\uffff"), _STATUS_CHARS)
        wanted = _Status(context=self._target.name, description=description, target_url=self._target.url)
        if self._latest_status() != wanted:
            body = {"state": "success", **wanted.model_dump(exclude_none=True)}
            self._api.write(_Status, "POST", f"{self._path}/statuses/{self._commit}", "the commit status", body)
        return Posted("a commit status", None)


class GitHubPoster(GitHubChecks):
    def __init__(self, instance: Instance, token: Credential, run: CiRun, before_write: Callable[[], None]) -> None:
        # Each workflow and event gets its own check, since their runs of one commit can have different results.
        name = f"tailplane: {run.workflow[:150]} ({run.event})"
        target = Target(run.repository, run.commit, name, f"{run.id}/{run.attempt}", run.url)
        super().__init__(instance, token, target, before_write)
        self._graphql_url = instance.graphql_url
        self._run = run

    def superseded(self) -> bool:
        run = self._run
        path = f"{self._path}/actions/workflows/{segment(run.workflow_id)}/runs"
        query: Query = {"branch": run.branch, "event": run.event, "per_page": 30}
        listed = self._api.fetch(replies.Runs, path, f"the runs of {run.repository}", query).workflow_runs
        return any(
            (other.id, other.attempt) > (run.id, run.attempt)
            and (other.branch, other.fork, other.event) == (run.branch, run.fork, run.event)
            and other.result not in ("skipped", "cancelled")
            for other in (one.as_fact(run.host, run.repository) for one in listed)
        )

    def retire_check(self, check: Check) -> Posted | None:
        if self._run.attempt == 1:
            return None
        # A token that fell back to a status may not read check runs, and one that did not may not read statuses.
        for left in (self._check_runs, self._latest_status):
            try:
                found = left()
            except Forbidden:
                continue
            if found:
                return self.post_check(check)
        return None

    def thread(self, number: int) -> "GitHubThread":
        return GitHubThread(self._api, self._graphql_url, self._path, number)


class GitHubThread:
    def __init__(self, api: Api, graphql_url: str, repository: str, number: int) -> None:
        self._api = api
        self._graphql_url = graphql_url
        self._all = f"{repository}/issues/{number}/comments"
        self._one = f"{repository}/issues/comments"
        self._what = f"the comment on pull request {number}"

    def own_comments(self) -> list[Comment]:
        listed = self._api.every_page(list[_Comment], self._all, self._what)
        return [Comment(one.id, one.body, one.html_url) for one in listed if one.author == self._login]

    def add(self, body: str) -> None:
        self._api.write(_Comment, "POST", self._all, self._what, {"body": body})

    def edit(self, comment: Comment, body: str) -> None:
        self._api.write(_Comment, "PATCH", f"{self._one}/{comment.id}", self._what, {"body": body})

    def delete(self, comment: Comment) -> None:
        self._api.take_back("DELETE", f"{self._one}/{comment.id}", self._what)

    @cached_property
    def _login(self) -> str:
        # Unlike /user, this answers an App's token too.
        body = {"query": "query { viewer { login } }"}
        return self._api.fetch(_Viewer, self._graphql_url, "the token's account", body=body).login


def _annotation(one: Annotation) -> dict[str, object]:
    place = {"path": one.path, "start_line": one.first, "end_line": one.last}
    return {**place, "annotation_level": "warning", "message": one.message}


def _explain(token: Credential, response: httpx.Response, what: str) -> TailplaneError:
    error = explain(token, response, what)
    limited = "retry-after" in response.headers or "rate limit" in response.text.lower()
    if response.status_code == 403 and not limited and "x-github-sso" not in response.headers:
        path = response.url.path
        needed = "actions: read" if "/actions/" in path else "pull-requests: write"
        needed = "checks: write" if "/check-runs" in path or "/statuses" in path else needed
        return Forbidden(
            f"The token from {token.name} was refused for {what}; give it `{needed}`, "
            "or use the workflow_run trigger if the pull request comes from a fork."
        )
    if response.status_code == 422 and response.request.method != "GET":
        return ServiceError(f"GitHub rejected {what} as invalid; check that the commit is pushed and still there.")
    return error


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
        refusals = hosted.refusals(partial(explain, hosted.token))
        self._api = Api(configured_instance().api_url, hosted.token, HEADERS, refusals)
        self._project = hosted.project

    def of_branch(self, branch: str, since: datetime) -> list[Proposed]:
        query: Query = {"head": f"{self._project.partition('/')[0]}:{branch}", "state": "all"}
        path, what = f"{repository_path(self._project)}/pulls", f"the pull requests of {self._project}"
        return [pull.as_proposed() for pull in self._api.every_page(list[Pull], path, what, query)]

    def open(self, proposal: Proposal) -> Proposed:
        return open_pull(self._api, self._project, proposal)
