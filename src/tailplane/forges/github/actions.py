"""GitHub Actions as a source of runs, jobs and logs."""

import re
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import cache, partial
from itertools import accumulate
from math import ceil

import re2
import yaml
from pydantic import Field

from tailplane.code.repository import Repository
from tailplane.facts.ci import CiJob, CiRun, Merge
from tailplane.facts.errors import BadInput, ServiceError, TailplaneError
from tailplane.facts.people import Credential
from tailplane.forges.addresses import RunAddress
from tailplane.forges.github import replies
from tailplane.forges.github.instance import HEADERS, SIGN_IN, Instance, explain, repository_path
from tailplane.forges.github.repository import GitHubRepository
from tailplane.forges.github.runs import Runs, checked_out, confirm_merge, fetch_pull
from tailplane.forges.http import PAGE_SIZE, Api, Missing, Query, Reply

# Which jobs a workflow file allows to fail. GitHub's API reports them as failed like any other.


_MAX_CHARS = 200_000
_MAX_DEPTH = 50


class _Job(Reply):
    name: object = None
    continue_on_error: object = Field(None, alias="continue-on-error")

    def could_be(self, key: str, shown: str) -> bool:
        """A matrix adds ` (values)` to a job's name, and a called workflow ` / its job`."""
        literals = re2.split(r"(?s)\$\{\{.*?\}\}", self.name if isinstance(self.name, str) else key)
        return bool(re2.fullmatch("(?s)" + ".*".join(map(re2.escape, literals)) + r"(?: \(.*| / .*)?", shown))


class Workflow(Reply):
    jobs: dict[str, _Job] = Field(default_factory=dict)

    def allows_to_fail(self, job_name: str) -> bool:
        """Whether the job is surely allowed to fail. Expressions are not evaluated, and all namesakes must agree."""
        candidates = [job for key, job in self.jobs.items() if job.could_be(key, job_name)]
        return bool(candidates) and all(job.continue_on_error == "true" for job in candidates)


def parse_workflow(text: str) -> Workflow:
    """Read a workflow's jobs. If the file cannot be read, no job counts as allowed to fail."""
    if "continue-on-error" not in text or len(text) > _MAX_CHARS:
        return Workflow()
    try:
        return Workflow() if _is_too_deep(text) else Workflow.model_validate(yaml.load(text, yaml.CBaseLoader))
    except (yaml.YAMLError, ValueError, RecursionError):
        return Workflow()


def _is_too_deep(text: str) -> bool:
    """Check the YAML's nesting before loading it, since the loader recurses in C."""
    steps = (
        isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        for event in yaml.parse(text, yaml.CBaseLoader)
    )
    return any(depth > _MAX_DEPTH for depth in accumulate(steps))


_AT_ONCE = 8
_MOST_PAGES = 200
_EVENTS_THAT_MERGE = ("pull_request", "pull_request_review", "pull_request_review_comment")


class GitHubActions:
    def __init__(self, instance: Instance, token: Credential | None) -> None:
        self._instance = instance
        self._token = token
        self._api = Api(instance.api_url, token, HEADERS, partial(explain, token))
        self._endings = Endings(self._api)
        self._runs = Runs(self._api, instance.host, self.settled)
        self._workflow = cache(self._fetch_workflow)

    def credentials(self) -> Sequence[Credential]:
        return [self._token] if self._token else []

    def check_access(self) -> str:
        if not self._token:
            raise ServiceError(f"There is no token for {self._instance.host}, and logs need one; {SIGN_IN}.")
        accepted = f"{self._instance.host} accepts the token from {self._token.name}"
        # Unlike /user, this answers every kind of token, and costs none of the quota.
        try:
            quota = self._api.fetch(replies.Quota, "/rate_limit", "the token's rate limit")
        except Missing:
            if not self._instance.api_url.endswith("/api/v3"):
                raise ServiceError(f"{self._instance.api_url} is not GitHub's API; correct GITHUB_API_URL.") from None
            return f"{accepted} (no rate limit)"
        return f"{accepted} ({quota.remaining} of {quota.limit} requests left)"

    def find_run(self, address: RunAddress) -> CiRun:
        return self._runs.find(address)

    def with_pull_request(self, run: CiRun) -> CiRun:
        return self._runs.with_pull_request(run)

    def settled(self, run: CiRun) -> CiRun:
        """A run that shows as cancelled has failed if GitHub itself ended one of its jobs, as for a time-out."""
        if run.result != "cancelled":
            return run
        cancelled = [job for job in self._attempt_jobs(run) if job.result == "cancelled"]
        cut_short = any(job.ending for job in self._endings.explained(run.repository, cancelled))
        return run.model_copy(update={"result": "failed"}) if cut_short else run

    def merge_built(self, run: CiRun) -> Merge | None:
        if run.event not in _EVENTS_THAT_MERGE:
            return None
        commits = self._checked_out(run)
        for commit in commits:
            if commit != run.commit and (merge := confirm_merge(self._api, run, commit)):
                return merge
        if commits or not run.pull_request:
            return None
        # GitHub makes a new merge when the base moves, so today's is the one only if it is older than the run.
        current = fetch_pull(self._api, run.repository, run.pull_request.number).merge_commit_sha
        began = self._runs.fetch(run.repository, run.id, 1).created_at if run.attempt > 1 else run.created_at
        return confirm_merge(self._api, run, current, made_by=began) if current else None

    def jobs(self, run: CiRun) -> list[CiJob]:
        jobs = self._endings.explained(run.repository, self._attempt_jobs(run))
        if not jobs and run.result == "failed":
            raise BadInput(
                f"Run {run.id} failed before any job started, so it has no log; "
                f"this usually means an invalid workflow file, and {run.url} shows the error."
            )
        allowed = self._allowed_to_fail(run, [job for job in jobs if job.result == "failed"])
        return [job.model_copy(update={"allowed_to_fail": job.id in allowed}) for job in jobs]

    def other_attempts(self, run: CiRun) -> list[CiJob]:
        jobs = (job.as_fact() for job in self._every_job(run, "jobs", {"filter": "all"}))
        return [job for job in jobs if job.attempt != run.attempt]

    def job_log(self, run: CiRun, job: CiJob) -> Generator[bytes, None, None]:
        what = f"the log of job {job.name!r}"
        try:
            yield from self._api.download(f"{repository_path(run.repository)}/actions/jobs/{job.id}/logs", what)
        except Missing:
            if job.result == "running":
                raise BadInput(f"Job {job.name!r} is still running and has no log yet; wait for it to end.") from None
            raise BadInput(
                f"GitHub has no log for job {job.name!r}, which never started, lost its runner or had its log deleted; "
                f"see {job.url or run.url} or rerun it."
            ) from None

    def runs_of_commit(self, run: CiRun) -> list[CiRun]:
        return self._runs.of_commit(run)

    def last_green_run(self, run: CiRun) -> CiRun | None:
        return self._runs.last_green(run)

    def base_runs(self, run: CiRun) -> list[CiRun]:
        return self._runs.on_base(run)

    def repository(self, name: str, commit: str) -> Repository:
        return GitHubRepository(self._api, name, commit, self._instance.graphql_url if self._token else None)

    def _attempt_jobs(self, run: CiRun) -> list[replies.Job]:
        return self._every_job(run, f"attempts/{run.attempt}/jobs", {})

    def _every_job(self, run: CiRun, listing: str, query: Query) -> list[replies.Job]:
        path = f"{repository_path(run.repository)}/actions/runs/{run.id}/{listing}"
        what = f"the jobs of run {run.id} of {run.repository}"

        def page(number: int) -> replies.Jobs:
            return self._api.fetch(replies.Jobs, path, what, {**query, "per_page": PAGE_SIZE, "page": number})

        first = page(1)
        if (last := ceil(first.total_count / PAGE_SIZE)) > _MOST_PAGES:
            raise BadInput(
                f"Run {run.id} has {first.total_count:,} jobs, too many to list: give a job's log as a file."
            )
        with ThreadPoolExecutor(_AT_ONCE) as pool:
            pages = [first, *pool.map(page, range(2, last + 1))]
        # A job that starts between two requests can push another onto both pages.
        return list({job.id: job for reply in pages for job in reply.jobs}.values())

    def _allowed_to_fail(self, run: CiRun, failed: list[CiJob]) -> set[int]:
        if run.result == "passed":
            return {job.id for job in failed}
        # A failed run's only failure was not allowed, and `pull_request_target` runs another commit's workflow file.
        if not failed or (run.result == "failed" and len(failed) == 1) or run.event == "pull_request_target":
            return set()
        try:
            workflow = self._workflow(run.repository, run.id, run.commit)
        except ServiceError:
            return set()
        return {job.id for job in failed if workflow.allows_to_fail(job.name)}

    def _fetch_workflow(self, name: str, run_id: int, commit: str) -> Workflow:
        try:
            return parse_workflow(self.repository(name, commit).read(self._runs.fetch(name, run_id).path))
        except BadInput:
            return Workflow()

    def _checked_out(self, run: CiRun) -> list[str]:
        """The commits that the run checked out, read from one job's log: a failed one with a checkout step if any."""
        ended = [job for job in self._attempt_jobs(run) if job.result in ("failed", "passed", "cancelled")]
        if job := max(ended, key=lambda job: (job.checks_out, job.result == "failed"), default=None):
            with suppress(TailplaneError), closing(self.job_log(run, job.as_fact())) as log:
                return checked_out(log)
        return []


# Why GitHub ended a job. A time-out, a lost runner and a billing block show only in the job's annotations.


# Fail-fast can cancel hundreds of jobs, and each costs a request. One that ran out of time is among the longest.
_MOST_ASKED = 24
_ENDING_CHARS = 500
_NO_ONES_CHOICE = re.compile(
    r"(?:The job|The (?:self-)?hosted runner|The runner|GitHub Actions)\b.{0,300}?\b(?:exceeded the maximum"
    r"|lost communication|was not started because|was not acquired by|received a shutdown signal"
    r"|encountered an (?:internal )?error)"
)


class Endings:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._ending = cache(self._fetch_ending)

    def explained(self, repository: str, jobs: Sequence[replies.Job]) -> list[CiJob]:
        """A job that shows as cancelled has failed, unless a person, a newer run or fail-fast cancelled it."""
        unexplained = sorted((job for job in jobs if job.ended_unexplained), key=lambda job: -job.seconds_run)
        asked = [job.id for job in unexplained[:_MOST_ASKED]]
        with ThreadPoolExecutor(_AT_ONCE) as pool:
            endings = dict(zip(asked, pool.map(lambda job: self._ending(repository, job), asked), strict=True))
        return [
            job.as_fact().model_copy(update={"result": "failed", "ending": ending})
            if (ending := endings.get(job.id))
            else job.as_fact()
            for job in jobs
        ]

    def _fetch_ending(self, repository: str, job: int) -> str | None:
        # A job's id is also that of its check run.
        path = f"{repository_path(repository)}/check-runs/{job}/annotations"
        try:
            notes = self._api.fetch(list[replies.Annotation], path, f"the annotations of job {job}", {"per_page": 100})
        except (BadInput, ServiceError):
            return None  # A token that may not read checks still gets the logs.
        said = (" ".join((note.message or "").split()) for note in notes if note.annotation_level == "failure")
        return next((text for text in said if len(text) <= _ENDING_CHARS and _NO_ONES_CHOICE.match(text)), None)
