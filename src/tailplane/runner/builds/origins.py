"""Where a failed build's logs and source come from."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from tailplane.code.git import GitRepository
from tailplane.code.repository import Repository
from tailplane.facts.claim import Claim
from tailplane.facts.context import JobsLocated
from tailplane.facts.diagnosis import Failure
from tailplane.facts.intent import LogSubject
from tailplane.logs.redaction import Redactor
from tailplane.runner.builds.comparing import History
from tailplane.runner.builds.grouping import notes_on, worth_showing
from tailplane.runner.builds.job_logs import JobLog, Reading, read_log
from tailplane.runner.journal import Journal


class Build(NamedTuple):
    """One workflow's logs, best first, and the history that they are compared with."""

    readings: list[Reading]
    history: History
    prefix: str = ""
    """Put before its jobs' names, since another workflow may use the same ones."""


class Origin(Protocol):
    def locate(self) -> str:
        """Find the failed jobs, and say what was found."""

    def read(self) -> list[Build]:
        """Read the failed builds. There are none only when a run was waited for and nothing failed."""

    def repository(self) -> Repository | None: ...

    def account_for_jobs(self, failures: Sequence[Failure]) -> None:
        """Record what became of the jobs that no failure is listed under."""


def local_repository(claim: Claim) -> Repository | None:
    pinned = claim.repository
    return GitRepository(Path(pinned.path), pinned.commit) if pinned and pinned.path and pinned.commit else None


class FileOrigin:
    def __init__(self, claim: Claim, subject: LogSubject, journal: Journal, redactor: Redactor) -> None:
        self._claim = claim
        self._subject = subject
        self._journal = journal
        self._history = History(claim, None, journal, redactor)
        self._readings: list[Reading] = []

    def locate(self) -> str:
        return self._claim.intent.text

    def read(self) -> list[Build]:
        self._readings = [
            read_log(JobLog(log.blob, log.job), self._history.baseline_for(log.job), self._journal)
            for log in self._subject.logs
        ]
        return [Build(worth_showing(self._readings), self._history)]

    def repository(self) -> Repository | None:
        return local_repository(self._claim)

    def account_for_jobs(self, failures: Sequence[Failure]) -> None:
        # A zip also holds the jobs that passed.
        if notes := notes_on((reading for reading in self._readings if reading.first_pass.failures), failures):
            self._journal.report(JobsLocated(jobs=(), notes=notes))
