"""The parts of GitHub's replies about Actions that tailplane reads."""

from pydantic import AliasPath, AwareDatetime, Field

from tailplane.facts.ci import CiJob, CiRun, PullRequest, Result
from tailplane.forges.http import Reply

_RESULTS: dict[str, Result] = {
    "success": "passed",
    "neutral": "passed",
    "cancelled": "cancelled",
    "stale": "cancelled",
    "skipped": "skipped",
    "action_required": "skipped",
}


class Concluding(Reply):
    conclusion: str | None = None

    @property
    def result(self) -> Result:
        """A conclusion that is not known to be harmless is a failure."""
        return _RESULTS.get(self.conclusion, "failed") if self.conclusion else "running"


class Named(Reply):
    id: int | None = None
    full_name: str | None = None


class ListedPull(Reply):
    number: int
    base_branch: str = Field(validation_alias=AliasPath("base", "ref"))
    base_repository: int | None = Field(None, validation_alias=AliasPath("base", "repo", "id"))


class Run(Concluding):
    id: int
    run_attempt: int = 1
    name: str | None = None
    workflow_id: int
    html_url: str
    head_branch: str | None = None
    head_sha: str
    event: str
    created_at: AwareDatetime
    repository: Named = Named()
    head_repository: Named | None = None
    path: str = ""
    pull_requests: list[ListedPull] | None = None

    def as_fact(self, host: str, asked_for: str) -> CiRun:
        # GitHub's spelling wins: names ignore case, and a renamed repository still answers to the old one.
        repository = self.repository.full_name or asked_for
        head = self.head_repository.full_name if self.head_repository else None
        return CiRun(
            host=host,
            repository=repository,
            id=self.id,
            attempt=self.run_attempt,
            url=self.html_url,
            workflow=self.name or f"workflow {self.workflow_id}",
            workflow_id=str(self.workflow_id),
            branch=self.head_branch,
            fork=head if head != repository else None,
            commit=self.head_sha,
            pull_request=self._pull_request(),
            event=self.event,
            result=self.result,
            created_at=self.created_at,
        )

    def _pull_request(self) -> PullRequest | None:
        # The list also holds pull requests that take this branch into someone's fork.
        for pull in self.pull_requests or ():
            if pull.base_repository == self.repository.id:
                url = f"{self.html_url.rpartition('/actions/runs/')[0]}/pull/{pull.number}"
                return PullRequest(number=pull.number, url=url, base_branch=pull.base_branch)
        return None


class Runs(Reply):
    workflow_runs: list[Run]


class Step(Concluding):
    name: str


class Job(Concluding):
    id: int
    run_id: int
    run_attempt: int | None = None
    name: str
    html_url: str | None = None
    started_at: AwareDatetime | None = None
    completed_at: AwareDatetime | None = None
    steps: tuple[Step, ...] = ()

    @property
    def checks_out(self) -> bool:
        return any("checkout" in step.name.lower().replace(" ", "") for step in self.steps)

    @property
    def ended_unexplained(self) -> bool:
        """Whether it did not pass, and no step's failure says why."""
        blamed = any(step.conclusion == "failure" for step in self.steps)
        return self.result == "cancelled" or (self.result == "failed" and not blamed)

    @property
    def seconds_run(self) -> float:
        return (self.completed_at - self.started_at).total_seconds() if self.started_at and self.completed_at else 0

    def as_fact(self) -> CiJob:
        # A step that ran out of time is reported as cancelled.
        stopped = [step.name for result in ("failed", "cancelled") for step in self.steps if step.result == result]
        return CiJob(
            id=self.id,
            name=self.name,
            url=self.html_url,
            result=self.result,
            attempt=self.run_attempt or 1,
            failed_step=stopped[0] if stopped and self.result != "passed" else None,
            steps_run=tuple(step.name for step in self.steps if step.result != "skipped"),
            started_at=self.started_at,
            finished_at=self.completed_at,
        )


class Jobs(Reply):
    total_count: int
    jobs: list[Job]


class Annotation(Reply):
    annotation_level: str | None = None
    message: str | None = None


class Project(Reply):
    default_branch: str


class Quota(Reply):
    limit: int = Field(validation_alias=AliasPath("resources", "core", "limit"))
    remaining: int = Field(validation_alias=AliasPath("resources", "core", "remaining"))
