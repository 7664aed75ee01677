"""The GitLab test server's projects, merge requests, pipelines and jobs, in the shapes of GitLab's REST API."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from tests.support.forges.github_http import Refusal
from tests.support.forges.gitlab_source import PAGE, Source


def timestamp(minutes):
    return f"{datetime(2025, 3, 4, tzinfo=UTC) + timedelta(minutes=minutes):%Y-%m-%dT%H:%M:%S}.000Z"


def _one(found):
    for item in found:
        return item
    raise Refusal


def _matching(request, shapes, *filters):
    asked = {name: request.query[name] for name in filters if name in request.query}
    return request.page([shape for shape in shapes if asked.items() <= shape.items()], PAGE)


@dataclass(eq=False)
class Job:
    pipeline: "Pipeline"
    id: int
    name: str
    log: str | bytes | None = ""
    """None makes the trace a 404."""
    status: str = "failed"
    stage: str = "test"
    allow_failure: bool = False
    failure_reason: str = "script_failure"
    erased: bool = False
    bridge: bool = False
    downstream: "Pipeline | None" = None

    @property
    def url(self):
        return f"{self.pipeline.project.url}/-/jobs/{self.id}"

    def shape(self):
        finished = timestamp(self.id) if self.status in ("success", "failed", "canceled") else None
        return (
            {"id": self.id, "name": self.name, "stage": self.stage, "status": self.status, "web_url": self.url}
            | {"allow_failure": self.allow_failure, "finished_at": finished, "pipeline": self.pipeline.summary()}
            | {"erased_at": finished if self.erased else None}
            | ({"failure_reason": self.failure_reason} if self.status == "failed" else {})
            | ({"downstream_pipeline": self.downstream and self.downstream.summary()} if self.bridge else {})
        )


@dataclass(eq=False)
class Pipeline:
    project: "Project"
    ids: Iterator[int]
    id: int
    commit: str
    status: str = "failed"
    ref: str = "main"
    source: str = "push"
    name: str | None = None
    yaml_errors: str | None = None
    jobs: list[Job] = field(default_factory=list)

    @property
    def url(self):
        return f"{self.project.url}/-/pipelines/{self.id}"

    def add_job(self, name, log="", **details):
        """A name that is added again is a retry."""
        self.jobs.append(Job(self, next(self.ids), name, log, **details))
        return self.jobs[-1]

    def add_bridge(self, name, downstream, **details):
        return self.add_job(name, None, bridge=True, downstream=downstream, **details)

    def summary(self):
        return (
            {"id": self.id, "project_id": self.project.id, "sha": self.commit, "ref": self.ref}
            | {"status": self.status, "source": self.source, "web_url": self.url}
            | {"created_at": timestamp(self.id), "updated_at": timestamp(self.id)}
        )

    def shape(self):
        return self.summary() | {"name": self.name, "yaml_errors": self.yaml_errors, "tag": False}


@dataclass(eq=False)
class MergeRequest:
    project: "Project"
    source_project: "Project"
    iid: int
    source_branch: str = "feature"
    target_branch: str = "main"
    state: str = "opened"
    head: str = "f" * 40
    base: str = "b" * 40

    @property
    def url(self):
        return f"{self.project.url}/-/merge_requests/{self.iid}"

    def ref(self, kind="head"):
        """`merge` is the ref of a merged-results pipeline, and `train` that of a merge train."""
        return f"refs/merge-requests/{self.iid}/{kind}"

    def pipelines(self):
        own = [one for one in self.project.pipelines if one.ref.startswith(self.ref(""))]
        refs = [self.source_branch] + [self.ref()] * (self.source_project is not self.project)
        pushed = [one for one in self.source_project.pipelines if one.ref in refs]
        return sorted((one for one in own + pushed if one.source != "parent_pipeline"), key=lambda one: -one.id)

    def summary(self):
        return (
            {"iid": self.iid, "web_url": self.url, "state": self.state, "sha": self.head, "title": "A change"}
            | {"source_branch": self.source_branch, "source_project_id": self.source_project.id}
            | {"target_branch": self.target_branch, "target_project_id": self.project.id}
        )

    def shape(self):
        refs = {"base_sha": self.base, "start_sha": self.base, "head_sha": self.head}
        newest = next((pipeline.shape() for pipeline in self.pipelines()), None)
        return self.summary() | {"diff_refs": refs, "head_pipeline": newest}


@dataclass(eq=False)
class Project:
    id: int
    name: str
    url: str
    private: bool
    source: Source
    pipelines: list[Pipeline] = field(default_factory=list)
    merge_requests: list[MergeRequest] = field(default_factory=list)
    upstream: "Project | None" = None

    def shape(self):
        own = {"id": self.id, "path_with_namespace": self.name, "default_branch": self.source.default_branch}
        return own | ({"forked_from_project": self.upstream.shape()} if self.upstream else {})

    def pipeline(self, number):
        return _one(pipeline for pipeline in self.pipelines if pipeline.id == int(number))

    def job(self, number):
        return _one(job for one in self.pipelines for job in one.jobs if job.id == int(number) and not job.bridge)

    def merge_request(self, iid):
        return _one(one for one in self.merge_requests if one.iid == int(iid))

    def list_pipelines(self, request):
        children = request.query.get("source") == "parent_pipeline"
        before = datetime.fromisoformat(request.query.get("created_before", "9999-01-01T00:00:00Z"))
        shapes = [one.shape() for one in reversed(self.pipelines) if (one.source == "parent_pipeline") == children]
        shapes = [shape for shape in shapes if datetime.fromisoformat(shape["created_at"]) <= before]
        return _matching(request, shapes, "ref", "status", "sha", "source")

    def list_jobs(self, request, number, kind):
        jobs = [job for job in self.pipeline(number).jobs if job.bridge == (kind == "bridges")]
        if request.query.get("include_retried") != "true":
            jobs = {job.name: job for job in jobs}.values()
        return request.page([job.shape() for job in sorted(jobs, key=lambda job: -job.id)], PAGE)

    def list_merge_requests(self, request):
        return _matching(request, [one.summary() for one in reversed(self.merge_requests)], "source_branch", "state")

    def list_merge_request_pipelines(self, request, iid):
        return request.page([pipeline.summary() for pipeline in self.merge_request(iid).pipelines()], PAGE)
