"""A pipeline's jobs as one flat list, with their retries and the jobs of child pipelines."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from tailplane.facts.ci import CiJob
from tailplane.forges.gitlab import replies
from tailplane.forges.gitlab.project import Project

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
    """Each job's last try, except that the `chosen` one stands for its name."""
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
