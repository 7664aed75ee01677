"""The parts of GitLab's replies that tailplane reads."""

import re
from datetime import datetime

from pydantic import Base64Bytes

from tailplane.code.repository import ChangeStatus, Commit, FileChange
from tailplane.facts.ci import PullRequest, Result
from tailplane.forges.http import Reply

CHILD = "parent_pipeline"
_RESULTS: dict[str, Result] = {
    "success": "passed",
    "failed": "failed",
    "canceled": "cancelled",
    "skipped": "skipped",
    "manual": "skipped",
}
# The reasons that are no script's own failure. Any other leaves the log to speak.
_ENDINGS = {
    "job_execution_timeout": "The job timed out",
    "server_timeout_running": "The job timed out",
    "stuck_or_timeout_failure": "The job was stuck or timed out",
    "runner_system_failure": "The runner had a system failure",
    "runner_unsupported": "The runner does not support this job",
    "no_matching_runner": "No runner matches the job",
    "ci_quota_exceeded": "The compute quota is used up",
    "scheduler_failure": "The job could not be assigned to a runner",
    "api_failure": "GitLab's API failed",
    "data_integrity_failure": "GitLab found the job's data inconsistent",
    "trace_size_exceeded": "The job's log passed the size limit",
    "missing_dependency_failure": "Artifacts that the job depends on are missing",
    "unmet_prerequisites": "The job's prerequisites were not met",
    "forward_deployment_failure": "A newer deployment has already run",
    "failed_outdated_deployment_job": "A newer deployment has already run",
    "protected_environment_failure": "The job may not deploy to its protected environment",
}
_ORDINARY_SOURCES = (None, "push", "web", "merge_request_event", "external_pull_request_event")


class User(Reply):
    username: str


class Upstream(Reply):
    id: int


class Project(Reply):
    id: int
    path_with_namespace: str
    default_branch: str | None = None
    forked_from_project: Upstream | None = None


class Summary(Reply):
    """As much of a pipeline as a job or a merge request is sure to tell."""

    id: int
    project_id: int | None = None
    sha: str
    ref: str
    status: str
    source: str | None = None
    web_url: str | None = None

    @property
    def result(self) -> Result:
        return _RESULTS.get(self.status, "running")

    @property
    def merge_request(self) -> int | None:
        found = re.fullmatch(r"refs/merge-requests/(\d+)/(?:head|merge|train)", self.ref)
        return int(found[1]) if found else None

    @property
    def merged_results(self) -> bool:
        return self.merge_request is not None and self.ref.endswith("/merge")


class Pipeline(Summary):
    web_url: str
    created_at: datetime
    name: str | None = None
    tag: bool = False
    yaml_errors: str | None = None

    @property
    def workflow_id(self) -> str:
        """A project has one configuration, but a schedule or a trigger runs it with other variables."""
        if self.source == CHILD:
            return f"{CHILD} {self.name or ''}".strip()
        return "pipeline" if self.source in _ORDINARY_SOURCES else str(self.source)


class Job(Reply):
    """A trigger job, which the API calls a bridge, has the same fields."""

    id: int
    name: str
    status: str
    pipeline: Summary
    web_url: str | None = None
    allow_failure: bool = False
    failure_reason: str | None = None
    started_at: datetime | None = None
    finished_at: datetime | None = None
    erased_at: datetime | None = None
    downstream_pipeline: Summary | None = None

    @property
    def ending(self) -> str | None:
        words = _ENDINGS.get(self.failure_reason or "") if self.status == "failed" else None
        return words and f"{words} ({self.failure_reason})."

    @property
    def result(self) -> Result:
        # Behind a manual job that blocks the pipeline, waiting would never end.
        if self.status == "created" and self.pipeline.status == "manual":
            return "skipped"
        return _RESULTS.get(self.status, "running")


class MergeRequest(Reply):
    iid: int
    web_url: str
    sha: str | None = None
    source_branch: str
    target_branch: str
    source_project_id: int | None = None
    head_pipeline: Summary | None = None

    def as_fact(self) -> PullRequest:
        return PullRequest(number=self.iid, url=self.web_url, base_branch=self.target_branch)


class Entry(Reply):
    path: str
    type: str


class File(Reply):
    size: int
    content: Base64Bytes


class Diff(Reply):
    old_path: str
    new_path: str
    new_file: bool = False
    renamed_file: bool = False
    deleted_file: bool = False
    diff: str = ""

    @property
    def status(self) -> ChangeStatus:
        if self.renamed_file:
            return "renamed"
        return "added" if self.new_file else "removed" if self.deleted_file else "modified"

    def as_change(self) -> FileChange:
        # File names may come before the first hunk, and a binary file has a sentence in place of any.
        first = re.search(r"^@@ ", self.diff, re.MULTILINE)
        patch = self.diff[first.start() :].removesuffix("\n") if first else ""
        old_path = self.old_path if self.renamed_file else None
        return FileChange(self.new_path, old_path, self.status, patch.count("\n+"), patch.count("\n-"), patch)


class Revision(Reply):
    id: str
    parent_ids: tuple[str, ...] = ()
    message: str
    author_name: str = ""
    authored_date: str = ""

    def as_commit(self) -> Commit:
        return Commit(self.id, self.authored_date, self.author_name, self.message.partition("\n")[0])


class Branch(Reply):
    commit: Revision


class Comparison(Reply):
    diffs: list[Diff]
    compare_timeout: bool = False


class BlameRange(Reply):
    commit: Revision
    lines: list[str]
