"""GitLab CI as a source of runs, jobs and logs."""

from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC
from functools import cache, partial

from tailplane.code.repository import Repository
from tailplane.facts.ci import CiJob, CiRun, Merge
from tailplane.facts.errors import BadInput, ServiceError
from tailplane.facts.people import Credential
from tailplane.forges.addresses import RunAddress, parse_run_address
from tailplane.forges.gitlab.instance import SIGN_IN, Instance, open_api
from tailplane.forges.gitlab.project import Project, as_run, every_try, full_run, merge_of, open_request, standing
from tailplane.forges.gitlab.replies import CHILD, Pipeline, Summary, User
from tailplane.forges.gitlab.repository import GitLabRepository
from tailplane.forges.http import Missing, Query


class GitLabPipelines:
    def __init__(self, instance: Instance, token: Credential | None) -> None:
        self._instance = instance
        self._token = token
        self._api = open_api(instance, token)
        self._project = cache(partial(Project, self._api))

    def credentials(self) -> Sequence[Credential]:
        return [self._token] if self._token else []

    def check_access(self) -> str:
        if not self._token:
            raise ServiceError(f"There is no token for {self._instance.host}, and logs need one; {SIGN_IN}.")
        try:
            user = self._api.fetch(User, "/user", "the token's account")
        except Missing:
            raise ServiceError(f"{self._instance.api_url} is not GitLab's API; correct GITLAB_URL.") from None
        return f"{self._instance.host} accepts the token from {self._token.name} as {user.username}"

    def find_run(self, address: RunAddress) -> CiRun:
        project = self._project(self._instance.project_in(address.repository))
        return find_run(self._instance.host, project, address)

    def merge_built(self, run: CiRun) -> Merge | None:
        project = self._project(run.repository)
        pipeline = project.pipeline(run.id)
        return None if pipeline.sha == run.commit else merge_of(project, pipeline)

    def jobs(self, run: CiRun) -> list[CiJob]:
        return standing(every_try(self._project(run.repository), run.id), _job_in(run.url))

    def other_attempts(self, run: CiRun) -> list[CiJob]:
        tries = every_try(self._project(run.repository), run.id)
        current = {job.id for job in standing(tries, _job_in(run.url))}
        return [job for job in tries if job.id not in current]

    def job_log(self, run: CiRun, job: CiJob) -> Iterator[bytes]:
        project, empty = self._project(run.repository), True
        with suppress(Missing):
            for chunk in self._api.download(f"{project.path}/jobs/{job.id}/trace", f"the log of job {job.name!r}"):
                empty = False
                yield chunk
        if empty:
            raise BadInput(_why_no_log(project, run, job))

    def runs_of_commit(self, run: CiRun) -> list[CiRun]:
        return runs_of_commit(self._project(run.repository), run)

    def last_green_run(self, run: CiRun) -> CiRun | None:
        return last_green_run(self._project(run.repository), run)

    def base_runs(self, run: CiRun) -> list[CiRun]:
        return base_runs(self._project(run.repository), run)

    def repository(self, name: str, commit: str) -> Repository:
        return GitLabRepository(self._api, name, commit)


def _job_in(url: str) -> int | None:
    address = parse_run_address(url)
    return address.job_id if address else None


def _why_no_log(project: Project, run: CiRun, job: CiJob) -> str:
    url = job.url or run.url
    if job.result == "running":
        return f"Job {job.name!r} has no log yet; wait for it to end."
    if _job_in(url) is None:
        return f"Job {job.name!r} only triggers another pipeline and has no log; see or diagnose {url}."
    found = project.job(job.id)
    if found.erased_at:
        return f"The log of job {job.name!r} was erased; retry the job for a fresh one."
    reason = f", and gives the reason {found.failure_reason!r}" if found.failure_reason else ""
    return f"GitLab has no log for job {job.name!r}{reason}; see {url} or retry it."


_QUOTED_CHARS = 300


def find_run(host: str, project: Project, address: RunAddress) -> CiRun:
    if address.job_id is not None:
        return _of_job(host, project, address.job_id)
    if (number := address.run_id) is None:
        iid = address.pull_request
        found = _latest_failure(project, address.branch) if iid is None else _of_merge_request(project, iid)
        project, number = project.other(found.project_id), found.id
    pipeline, tries = project.pipeline(number), every_try(project, number)
    _require_a_failure(project, pipeline, tries)
    attempt = max((job.attempt for job in tries), default=1)
    return full_run(host, project, pipeline).model_copy(update={"attempt": attempt})


def _of_job(host: str, project: Project, number: int) -> CiRun:
    """The run that a job's link means. GitLab has no page for an earlier attempt, so a retried job's link names it."""
    job = project.job(number)
    if job.result in ("passed", "skipped"):
        state = "passed" if job.result == "passed" else "was not run"
        raise BadInput(f"Job {job.name!r} {state}, so there is nothing to diagnose; give a failed job or its pipeline.")
    run = full_run(host, project, project.pipeline(job.pipeline.id))
    tries = {job.id, *(one.id for one in project.jobs(run.id) if one.name == job.name)}
    retried = {"url": job.web_url or run.url, "result": job.result} if job.id < max(tries) else {}
    return run.model_copy(update={"attempt": sorted(tries).index(job.id) + 1, **retried})


def _of_merge_request(project: Project, iid: int) -> Summary:
    request = project.merge_request(iid)
    commits = {request.sha}
    # The head pipeline lags behind a push that has started none yet.
    if (head := request.head_pipeline) and head.merge_request and head.sha != request.sha:
        on_train = head.ref.endswith("/train")
        if on_train or request.sha in project.other(head.project_id).parents(head.sha)[1:]:
            commits.add(head.sha)
    current = [one for one in project.merge_request_pipelines(iid) if one.sha in commits]
    for result in ("failed", "running"):
        if found := next((one for one in current if one.result == result), None):
            return found
    raise BadInput(
        f"Merge request {iid} of {project.name} has no failed or running pipeline for its latest commit; "
        "to diagnose an earlier one, give that pipeline's URL."
    )


def _latest_failure(project: Project, branch: str | None) -> Summary:
    failed: list[Summary] = [*project.pipelines({"status": "failed", "ref": branch})]
    # A merge request's pipelines are not listed under its branch.
    if request := open_request(project, branch):
        failed += [one for one in project.merge_request_pipelines(request.iid) if one.result == "failed"]
    if not failed:
        where = f" on branch {branch!r}" if branch else ""
        raise BadInput(f"{project.name} has no failed pipeline{where}; give a pipeline's URL or a log file.")
    return max(failed, key=lambda one: one.id)


def _require_a_failure(project: Project, pipeline: Pipeline, tries: list[CiJob]) -> None:
    name = f"Pipeline {pipeline.id} of {project.name}"
    if pipeline.result == "failed" and not tries:
        why = f"GitLab says {pipeline.yaml_errors[:_QUOTED_CHARS]!r}" if pipeline.yaml_errors else "it has no log"
        raise BadInput(f"{name} failed before any job started, and {why}; see {pipeline.web_url}.")
    blocked_by_failure = any(job.result == "failed" and not job.allowed_to_fail for job in standing(tries))
    if pipeline.result == "passed" or (pipeline.result == "skipped" and not blocked_by_failure):
        state = "passed" if pipeline.result == "passed" else "was skipped or awaits a manual job"
        if failed := next((job for job in tries if job.result == "failed"), None):
            raise BadInput(f"{name} {state}; to diagnose its failed job {failed.name!r} anyway, give {failed.url}.")
        raise BadInput(f"{name} {state}, so there is nothing to diagnose; give a pipeline that failed.")


_BASE_RUNS = 30
# Only a list of its jobs shows that a pipeline was retried, which costs a request for each.
_COUNTED_RUNS = 10


def runs_of_commit(project: Project, run: CiRun) -> list[CiRun]:
    """Merges of the same head with another base are other code, and are left out."""
    if _is_child(run):
        return []
    commits = {run.commit, project.pipeline(run.id).sha}
    found = [one for sha in commits for one in project.pipelines({"sha": sha}) if one.id != run.id]
    return [as_run(run.host, project, one) for one in sorted(found, key=lambda one: -one.id)]


def last_green_run(project: Project, run: CiRun) -> CiRun | None:
    if _is_child(run):
        return None
    # A merge request's ref is /merge, or /head while it has a conflict.
    ref = project.pipeline(run.id).ref
    refs = {f"{ref.rpartition('/')[0]}/{end}" for end in ("head", "merge")} if ref.startswith("refs/") else {ref}
    if run.branch and not run.fork:
        refs.add(run.branch)
    for group in (refs, _base(project, run) - refs):
        if green := [one for name in group for one in _earlier(project, run, name, "success")]:
            return full_run(run.host, project, max(green, key=lambda one: one.id))
    return None


def base_runs(project: Project, run: CiRun) -> list[CiRun]:
    if _is_child(run):
        return []
    found = [one for branch in _base(project, run) for one in _earlier(project, run, branch, None)]
    runs = [as_run(run.host, project, one) for one in found[:_BASE_RUNS]]
    with ThreadPoolExecutor(_COUNTED_RUNS) as pool:
        return [*pool.map(lambda one: _with_attempt(project, one), runs[:_COUNTED_RUNS]), *runs[_COUNTED_RUNS:]]


def _with_attempt(project: Project, run: CiRun) -> CiRun:
    tries = Counter(job.name for job in project.jobs(run.id))
    return run.model_copy(update={"attempt": max(tries.values(), default=1)})


def _is_child(run: CiRun) -> bool:
    """The API does not say which trigger job started a child, and siblings often share their jobs' names."""
    return run.event == CHILD


def _base(project: Project, run: CiRun) -> set[str]:
    """Empty for a project with no default branch."""
    branch = run.pull_request.base_branch if run.pull_request else project.details.default_branch
    return {branch} if branch else set()


def _earlier(project: Project, run: CiRun, ref: str, status: str | None) -> list[Pipeline]:
    before = f"{run.created_at.astimezone(UTC):%Y-%m-%dT%H:%M:%S.%fZ}"
    source = None if run.workflow_id == "pipeline" else run.event
    query: Query = {"ref": ref, "status": status, "source": source, "created_before": before}
    return [one for one in project.pipelines(query) if one.id < run.id and one.workflow_id == run.workflow_id]
