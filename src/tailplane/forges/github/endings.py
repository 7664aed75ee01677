"""Why GitHub ended a job. A time-out, a lost runner and a billing block show only in the job's annotations."""

import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache

from tailplane.facts.ci import CiJob
from tailplane.facts.errors import BadInput, ServiceError
from tailplane.forges.github import replies
from tailplane.forges.github.repository import repository_path
from tailplane.forges.http import Api

# Fail-fast can cancel hundreds of jobs, and each costs a request. One that ran out of time is among the longest.
_MOST_ASKED = 24
_AT_ONCE = 8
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
            notes = self._api.fetch(replies.Annotations, path, f"the annotations of job {job}", {"per_page": 100})
        except (BadInput, ServiceError):
            return None  # A token that may not read checks still gets the logs.
        said = (" ".join((note.message or "").split()) for note in notes.root if note.annotation_level == "failure")
        return next((text for text in said if len(text) <= _ENDING_CHARS and _NO_ONES_CHOICE.match(text)), None)
