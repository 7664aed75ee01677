"""Reads one GitLab project's pipelines, jobs and merge requests, and converts them to tailplane's types."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property

from tailplane.facts.ci import CiJob, CiRun, Merge
from tailplane.facts.errors import ServiceError
from tailplane.forges.gitlab import replies
from tailplane.forges.gitlab.instance import every, project_path
from tailplane.forges.gitlab.replies import MergeRequest, Pipeline, Revision, Summary
from tailplane.forges.http import PAGE_SIZE, Api, Missing, Query, Transient, segment


class Project:
    def __init__(self, api: Api, name: str) -> None:
        """`name` is the project's full path or its number."""
        self.api = api
        self.name = name
        self.path = project_path(name)

    @cached_property
    def details(self) -> replies.Project:
        return self.api.fetch(replies.Project, self.path, f"project {self.name}")

    def other(self, number: int | None) -> "Project":
        return self if number in (None, self.details.id) else Project(self.api, str(number))

    def pipeline(self, number: int) -> replies.Pipeline:
        return self.api.fetch(replies.Pipeline, f"{self.path}/pipelines/{number}", f"pipeline {number} of {self.name}")

    def pipelines(self, query: Query) -> list[replies.Pipeline]:
        """The newest page, less the pipelines that only hold another service's commit statuses."""
        path, what = f"{self.path}/pipelines", f"the pipelines of {self.name}"
        found = self.api.fetch(list[replies.Pipeline], path, what, {**query, "per_page": PAGE_SIZE})
        return [pipeline for pipeline in found if pipeline.source != "external"]

    def job(self, number: int) -> replies.Job:
        return self.api.fetch(replies.Job, f"{self.path}/jobs/{number}", f"job {number} of {self.name}")

    def jobs(self, pipeline: int) -> list[replies.Job]:
        path, what = f"{self.path}/pipelines/{pipeline}/jobs", f"the jobs of pipeline {pipeline} of {self.name}"
        return every(self.api, list[replies.Job], path, what, {"include_retried": "true"})

    def bridges(self, pipeline: int) -> list[replies.Job]:
        what = f"the trigger jobs of pipeline {pipeline} of {self.name}"
        return every(self.api, list[replies.Job], f"{self.path}/pipelines/{pipeline}/bridges", what)

    def merge_request(self, iid: int) -> replies.MergeRequest:
        what = f"merge request {iid} of {self.name}"
        return self.api.fetch(replies.MergeRequest, f"{self.path}/merge_requests/{iid}", what)

    def merge_request_of(self, branch: str) -> replies.MergeRequest | None:
        """The newest open one. A fork may have a branch of the same name."""
        path, what = f"{self.path}/merge_requests", f"the merge requests of {self.name}"
        query: Query = {"source_branch": branch, "state": "opened", "per_page": PAGE_SIZE}
        found = self.api.fetch(list[replies.MergeRequest], path, what, query)
        return next((one for one in found if one.source_project_id == self.details.id), None)

    def merge_request_pipelines(self, iid: int) -> list[replies.Summary]:
        """The newest page, newest first, with the pipelines of the source branch."""
        path, what = f"{self.path}/merge_requests/{iid}/pipelines", f"the pipelines of merge request {iid}"
        found = self.api.fetch(list[replies.Summary], path, what, {"per_page": PAGE_SIZE})
        return sorted((one for one in found if one.source != "external"), key=lambda one: -one.id)

    def parents(self, commit: str) -> tuple[str, ...]:
        path = f"{self.path}/repository/commits/{segment(commit)}"
        return self.api.fetch(Revision, path, f"commit {commit[:12]} of {self.name}").parent_ids


def as_run(host: str, project: Project, pipeline: Pipeline) -> CiRun:
    """A pipeline as a run, without the fields that come from its merge request."""
    merged = _merged(project, pipeline)
    return CiRun(
        host=host,
        repository=project.details.path_with_namespace,
        id=pipeline.id,
        url=pipeline.web_url,
        workflow=pipeline.name or "pipeline",
        workflow_id=pipeline.workflow_id,
        branch=None if pipeline.tag or pipeline.merge_request else pipeline.ref,
        commit=merged[1] if merged else pipeline.sha,
        event=pipeline.source or "push",
        result=pipeline.result,
        created_at=pipeline.created_at,
    )


def full_run(host: str, project: Project, pipeline: Pipeline) -> CiRun:
    run = as_run(host, project, pipeline)
    iid = pipeline.merge_request
    request = open_request(project, run.branch) if iid is None else _own_request(project, iid, pipeline)
    if not request:
        return run
    known = {"branch": request.source_branch, "pull_request": request.as_fact(), "fork": _fork(project, request)}
    return run.model_copy(update=known)


def merge_of(project: Project, pipeline: Pipeline) -> Merge | None:
    merged = _merged(project, pipeline)
    return Merge(commit=pipeline.sha, base_commit=merged[0]) if merged else None


def open_request(project: Project, branch: str | None) -> MergeRequest | None:
    """The open merge request of a pipeline. The default branch has none, even if it is being merged elsewhere."""
    if branch is None or branch == project.details.default_branch:
        return None
    try:
        return project.merge_request_of(branch)
    except Transient:
        raise
    except (Missing, ServiceError):  # A project can turn merge requests off.
        return None


def _merged(project: Project, pipeline: Summary) -> tuple[str, ...] | None:
    """The base and the head of a merged-results commit. A merge train may squash or rebase, so it tells neither."""
    if pipeline.merged_results:
        with suppress(Missing):
            if len(parents := project.parents(pipeline.sha)) == 2:
                return parents
    return None


def _own_request(project: Project, iid: int, pipeline: Pipeline) -> MergeRequest | None:
    """In a fork, the number in the ref may be that of the upstream project's merge request."""
    with suppress(Missing):
        forked = project.details.forked_from_project
        if not forked or any(one.id == pipeline.id for one in project.merge_request_pipelines(iid)):
            return project.merge_request(iid)
    return None


def _fork(project: Project, request: MergeRequest) -> str | None:
    if request.source_project_id == project.details.id:
        return None
    if request.source_project_id is not None:
        with suppress(Missing):
            return project.other(request.source_project_id).details.path_with_namespace
    return "a private or deleted fork"


# GitLab's own limit.
_CHILD_DEPTH = 2
_AT_ONCE = 8


def every_try(project: Project, pipeline: int, depth: int = 0) -> list[CiJob]:
    """GitLab retries jobs one by one, so an attempt is counted for each name. Earlier ones come first."""
    tries: Counter[str] = Counter()
    found = []
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        own = pool.submit(project.jobs, pipeline)
        bridges = {bridge.name: bridge for bridge in _in_order(project.bridges(pipeline))}
        triggered = pool.map(lambda bridge: _triggered(project, bridge, depth), bridges.values())
        for job in _in_order(own.result()):
            tries[job.name] += 1
            found.append(_as_fact(job, job.web_url, tries[job.name]))
        return found + [job for jobs in triggered for job in jobs]


def standing(tries: list[CiJob], chosen: int | None = None) -> list[CiJob]:
    """The last try of each job, except that `chosen` replaces the last try of its name."""
    return list({job.name: job for job in [*tries, *(job for job in tries if job.id == chosen)]}.values())


def _in_order(jobs: list[replies.Job]) -> list[replies.Job]:
    """A retry between two requests shifts the pages, so that a job can be listed twice."""
    return sorted({job.id: job for job in jobs}.values(), key=lambda job: job.id)


def _triggered(project: Project, bridge: replies.Job, depth: int) -> list[CiJob]:
    """A trigger job has no log. Its child's jobs take its place, unless they leave its failure unexplained."""
    child = bridge.downstream_pipeline
    itself = _as_fact(bridge, child.web_url if child else bridge.pipeline.web_url, 1)
    # Another project's pipeline builds other code, which this one's diff and history do not speak for.
    if not child or child.source != replies.CHILD or depth >= _CHILD_DEPTH:
        return [itself]
    # A trigger job with no `strategy` passes at once, whatever becomes of its child.
    excused = bridge.allow_failure or (bridge.result == "passed" and child.result != "passed")
    jobs = [
        job.model_copy(
            update={"name": f"{bridge.name} / {job.name}", "allowed_to_fail": excused or job.allowed_to_fail}
        )
        for job in every_try(project, child.id, depth + 1)
    ]
    explained = bridge.result != "failed" or any(job.result in ("failed", "cancelled") for job in jobs)
    return jobs if jobs and explained else [*jobs, itself]


def _as_fact(job: replies.Job, url: str | None, attempt: int) -> CiJob:
    return CiJob(
        id=job.id,
        name=job.name,
        url=url,
        result=job.result,
        attempt=attempt,
        allowed_to_fail=job.allow_failure,
        ending=job.ending,
        started_at=job.started_at,
        finished_at=job.finished_at,
    )
