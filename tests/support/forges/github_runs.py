"""The runs and jobs that a test gives the GitHub test server."""

from dataclasses import dataclass, field, replace
from itertools import count
from zlib import crc32

from tests.support.forges import github_shapes as shapes
from tests.support.forges.github_http import Refusal
from tests.support.forges.github_pulls import Pull

_job_ids = count(5001)


@dataclass
class Job:
    run: "Run"
    id: int
    name: str
    conclusion: str | None
    steps: dict[str, str | None]
    log: bytes | None
    expired: bool
    running_for: int = 0
    annotations: tuple[str, ...] = ()

    @property
    def shown_conclusion(self):
        return None if self.running_for else self.conclusion

    @property
    def url(self):
        return f"{self.run.url}/job/{self.id}"


@dataclass
class Run:
    """One attempt. Conclusions are GitHub's words, and None is still running."""

    url: str
    repository: str
    id: int
    commit: str
    created_at: str
    conclusion: str | None = "failure"
    branch: str | None = "main"
    workflow: str = "CI"
    event: str = "push"
    fork: str | None = None
    pull: Pull | None = None
    attempt: int = 1
    jobs: list[Job] = field(default_factory=list, repr=False)
    next_attempt: "Run | None" = None

    @property
    def workflow_id(self):
        return crc32(self.workflow.encode())

    @property
    def shown_conclusion(self):
        return None if any(job.running_for for job in self.jobs) else self.conclusion

    @property
    def latest(self):
        return self.next_attempt.latest if self.next_attempt else self

    def add_job(
        self, name="test", log=None, *, conclusion="failure", step="Run tests", steps=None, expired=False, running_for=0
    ):
        """`step` ends as the job does; `steps` maps every step's name to its conclusion instead.

        The job, and so its run, shows as running in the first `running_for` listings of it.
        """
        log = log.encode() if isinstance(log, str) else log
        steps = {"Set up job": "success", step: conclusion} if steps is None else steps
        self.jobs.append(Job(self, next(_job_ids), name, conclusion, steps, log, expired, running_for))
        return self.jobs[-1]

    def add_stopped_job(self, name, log, why, *, conclusion="cancelled", **details):
        """A job that GitHub ended. Only its annotations tell a time-out from any other cancellation."""
        job = self.add_job(name, log, conclusion=conclusion, **details)
        job.annotations = (why, "The operation was canceled.") if log else (why,)
        return job

    def rerun(self, conclusion="failure"):
        """The next attempt, with no jobs yet."""
        self.next_attempt = replace(self, attempt=self.attempt + 1, conclusion=conclusion, jobs=[])
        return self.next_attempt


class Runs:
    """One repository's runs, and the answers about them."""

    def __init__(self):
        self.first_attempts = []

    def find_job(self, job_id):
        return _first(job for run in self._attempts() for job in run.jobs if job.id == int(job_id))

    def listing(self, request, workflow_id=None):
        query = request.query
        if not query.get("created", "<=").startswith("<="):
            raise Refusal(422, "The test server knows only created=<=TIME")
        runs = [
            run
            for run in (first.latest for first in reversed(self.first_attempts))
            if workflow_id in (None, str(run.workflow_id))
            and query.get("status")
            in (None, run.shown_conclusion, "completed" if run.shown_conclusion else "in_progress")
            and query.get("head_sha") in (None, run.commit)
            and query.get("branch") in (None, run.branch)
            and run.created_at <= query.get("created", run.created_at).removeprefix("<=")
        ]
        return {"total_count": len(runs), "workflow_runs": [shapes.run(run) for run in request.page(runs)]}

    def run(self, _, run_id, attempt=None):
        return shapes.run(self._find_run(run_id, attempt))

    def jobs(self, request, run_id, attempt=None):
        jobs = self._find_run(run_id, attempt).jobs
        if request.query.get("filter") == "all":
            jobs = [job for run in self._attempts() if run.id == int(run_id) for job in run.jobs]
        reply = {"total_count": len(jobs), "jobs": [shapes.job(job) for job in request.page(jobs)]}
        for job in request.page(jobs) if attempt else ():
            job.running_for = max(job.running_for - 1, 0)
        return reply

    def job(self, _, job_id):
        return shapes.job(self.find_job(job_id))

    def annotations(self, request, job_id):
        return [shapes.annotation(message) for message in request.page(self.find_job(job_id).annotations)]

    def _find_run(self, run_id, attempt):
        attempts = [run for run in self._attempts() if run.id == int(run_id)]
        return _first(run for run in reversed(attempts) if attempt in (None, str(run.attempt)))

    def _attempts(self):
        for run in self.first_attempts:
            while run:
                yield run
                run = run.next_attempt


def _first(found):
    for item in found:
        return item
    raise Refusal
