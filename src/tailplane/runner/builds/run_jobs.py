"""One run's jobs as they stand, what reading each one's log gave, and waiting for the rest."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from threading import Event

from tailplane.facts.ci import CiJob, CiRun
from tailplane.facts.context import FirstPass, LogRead
from tailplane.facts.diagnosis import Citation, Failure
from tailplane.facts.errors import BadInput, ServiceError
from tailplane.facts.loop import Notice
from tailplane.forges.addresses import RunAddress
from tailplane.forges.protocols import CiForge
from tailplane.logs.reading.cleaning import clean
from tailplane.logs.redaction import Redactor
from tailplane.reports.wording import counted
from tailplane.runner.builds.comparing import History
from tailplane.runner.builds.grouping import notes_on
from tailplane.runner.builds.job_logs import JobLog, Reading, read_log
from tailplane.runner.builds.stopped_jobs import ended_by_the_forge
from tailplane.runner.journal import Journal


class RunJobs:
    def __init__(self, run: CiRun, prefix: str, forge: CiForge, history: History, own_job: int | None) -> None:
        self.run = run
        self.prefix = prefix
        self.history = history
        self.jobs: list[CiJob] = []
        self.readings: dict[int, Reading] = {}
        self.unread: dict[int, BadInput | ServiceError] = {}
        self.without_log: set[int] = set()
        """Jobs for which the forge's reason for ending them was read in place of a log."""
        self._forge = forge
        self._own_job = own_job
        self._ended = own_job is not None or run.result != "running"

    @property
    def is_going(self) -> bool:
        return not self._ended or any(job.result == "running" for job in self.jobs)

    def list_jobs(self) -> None:
        jobs = [job for job in self._forge.jobs(self.run) if job.id != self._own_job]
        # A citation names its job, so two that share a name must be told apart.
        seen: Counter[str] = Counter()
        names = {}
        for job in sorted(jobs, key=lambda job: job.id):
            seen[job.name] += 1
            names[job.id] = job.name if seen[job.name] == 1 else f"{job.name} #{seen[job.name]}"
        self.jobs = [job.model_copy(update={"name": names[job.id]}) for job in jobs]

    def refresh(self) -> None:
        """Ask whether the run has ended before listing its jobs, as a job that waits for others is not listed yet."""
        address = RunAddress(self.run.host, self.run.repository, self.run.id, self.run.attempt)
        try:
            ended = self._ended or self._forge.find_run(address).result != "running"
        except BadInput:
            ended = True  # It ended with nothing to diagnose.
        self.list_jobs()
        self._ended = ended

    def fetch(self, job: CiJob, journal: Journal, redactor: Redactor, stop: Event) -> Reading:
        def chunks() -> Iterator[bytes]:
            for chunk in self._forge.job_log(self.run, job):
                if stop.is_set():
                    raise CancelledError
                yield chunk

        try:
            blob = journal.put_blob(clean(chunks(), redactor))
        except BadInput:
            if not job.ending:
                raise
            blob = journal.put_blob(clean([job.ending.encode()], redactor))
            self.without_log.add(job.id)
        log = JobLog(blob, job.name, job.failed_step, job.url, job.steps_run)
        reading = read_log(log, self.history.baseline_for(job.name), journal)
        return ended_by_the_forge(reading, redactor.redact(job.ending), job.url) if job.ending else reading

    def read_so_far(self) -> list[Reading]:
        """Return the readings in the forge's order of jobs, not the order of their downloads."""
        return [self.readings[job.id] for job in self.jobs if job.id in self.readings]

    def not_passed(self) -> list[CiJob]:
        jobs = (job for job in self.jobs if job.result not in ("passed", "skipped"))
        return [job.model_copy(update={"name": self.prefix + job.name}) for job in jobs]

    def notes(self, failures: Sequence[Failure]) -> dict[str, str]:
        notes = notes_on((prefixed_reading(reading, self.prefix) for reading in self.read_so_far()), failures)
        explained = {job for failure in failures for job in (failure.job, *failure.other_jobs)}
        for job in self.not_passed():
            if job.result == "running":
                notes[job.name] = "still running"
            elif job.result == "cancelled" and job.name not in explained:
                notes[job.name] = "cancelled"
            elif job.allowed_to_fail and job.name not in explained:
                notes[job.name] = "allowed to fail"
            elif job.id in self.unread:
                notes[job.name] = "failed, but its log could not be read"
        return notes


def prefixed_reading(reading: Reading, prefix: str) -> Reading:
    return Reading(prefixed_log(reading.log, prefix), prefixed(reading.first_pass, prefix))


def prefixed_log(log: LogRead, prefix: str) -> LogRead:
    return log.model_copy(update={"job": log.job and prefix + log.job})


def prefixed(first_pass: FirstPass, prefix: str) -> FirstPass:
    def cited(evidence: Sequence[Citation]) -> tuple[Citation, ...]:
        return tuple(each.model_copy(update={"job": each.job and prefix + each.job}) for each in evidence)

    def renamed(failure: Failure) -> Failure:
        job, others = failure.job and prefix + failure.job, tuple(prefix + job for job in failure.other_jobs)
        return failure.model_copy(update={"job": job, "other_jobs": others, "evidence": cited(failure.evidence)})

    diagnosis = first_pass.diagnosis.model_copy(update={"evidence": cited(first_pass.diagnosis.evidence)})
    return first_pass.model_copy(update={"diagnosis": diagnosis, "failures": tuple(map(renamed, first_pass.failures))})


FIRST_PAUSE = 2.0
LONGEST_PAUSE = 20.0
_FAILED_POLLS = 3
_LEASE_CHECK_SECONDS = 0.5


def wait_for(runs: Sequence[RunJobs], read_failed: Callable[[], None], seconds: float, journal: Journal) -> None:
    deadline, pause, failed_polls = time.monotonic() + seconds, FIRST_PAUSE, 0
    told: set[str] = set()
    while going := [run for run in runs if run.is_going]:
        for news in _news(runs):
            if news not in told:
                told.add(news)
                journal.report(Notice(text=news))
        if time.monotonic() >= deadline:
            journal.notice(f"The run was still going when the wall clock of {seconds:g} s ran out, so more may fail.")
            return
        _sleep_until(min(time.monotonic() + pause, deadline), journal)
        pause = min(pause * 1.5, LONGEST_PAUSE)
        try:
            for run in going:
                run.refresh()
            failed_polls = 0
        except (BadInput, ServiceError) as error:
            failed_polls += 1
            if failed_polls == _FAILED_POLLS:
                journal.notice(f"The wait ended early, so more jobs may fail. {error}")
                break
        read_failed()


def _news(runs: Sequence[RunJobs]) -> list[str]:
    failures = [
        f"{run.prefix}{reading.log.job} failed: {reading.first_pass.failures[0].summary}"
        for run in runs
        for reading in run.read_so_far()
        if reading.first_pass.failures and not reading.is_gate
    ]
    running = sum(job.result == "running" for run in runs for job in run.jobs)
    return [*failures, f"Waiting for {counted(running, 'job') if running else 'the run to end'}."]


def _sleep_until(moment: float, journal: Journal) -> None:
    """Sleep, checking the lease so that a stop from elsewhere takes effect."""
    while (left := moment - time.monotonic()) > 0:
        time.sleep(min(left, _LEASE_CHECK_SECONDS))
        journal.check_lease()
