"""Reads every failed job of a run, and of a pull request's other runs, as they finish."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from threading import Event

from tailplane.code.repository import Repository
from tailplane.facts.ci import CiJob, CiRun
from tailplane.facts.claim import Claim
from tailplane.facts.context import JobsLocated
from tailplane.facts.diagnosis import Failure
from tailplane.facts.errors import BadInput, ServiceError
from tailplane.facts.intent import RunSubject
from tailplane.facts.text import some_of
from tailplane.forges.registry import connect
from tailplane.logs.redaction import Redactor
from tailplane.reports.wording import counted
from tailplane.runner.builds.comparing import History
from tailplane.runner.builds.grouping import worth_showing
from tailplane.runner.builds.origins import Build, local_repository
from tailplane.runner.builds.run_jobs import RunJobs, wait_for
from tailplane.runner.journal import Journal

# Enough to hide the network's delay, and far below what a forge takes for abuse.
LOGS_AT_ONCE = 8
_CANCELLED_READ = 3


class RunOrigin:
    def __init__(self, claim: Claim, subject: RunSubject, journal: Journal, redactor: Redactor) -> None:
        self._claim = claim
        self._subject = subject
        self._journal = journal
        self._redactor = redactor
        self._forge = connect(subject.run.host)
        self._runs = [self._jobs_of(subject.run, "")]

    def locate(self) -> str:
        self._runs[0].list_jobs()
        for run in self._subject.other_runs:
            other = self._jobs_of(run, f"{run.workflow} / ")
            try:
                other.list_jobs()
                self._runs.append(other)
            except (BadInput, ServiceError) as error:
                self._notice(f"The workflow {run.workflow} was not read. {error}")
        if not self._subject.wait:
            self._require_a_failure()
        jobs = self._not_passed()
        self._journal.report(JobsLocated(jobs=tuple(jobs)))
        failed, total = sum(job.result == "failed" for job in jobs), sum(len(run.jobs) for run in self._runs)
        return f"{some_of([run.run.workflow for run in self._runs])}, {failed} of {counted(total, 'job')} failed"

    def read(self) -> list[Build]:
        self._read_failed()
        if self._subject.wait:
            wait_for(self._runs, self._read_failed, self._claim.envelope.loop.budget.wall_clock, self._journal)
        elif self._is_going():
            self._notice("The run is still going, so more jobs may fail: add --wait to wait for them.")
        if not self._got_past_gates() and not self._lost():
            self._read_set_aside()
        self._report_lost_logs()

        asked_for = next((job.name for job in self._runs[0].jobs if job.id == self._subject.job_id), None)
        builds = [Build(worth_showing(run.read_so_far(), asked_for), run.history, run.prefix) for run in self._runs]
        builds = [build for build in builds if build.readings]
        if not builds and self._is_going():
            raise BadInput("No job had failed when the wait ended, and the run is still going: try again later.")
        own = [build for build in builds if build.readings[0].first_pass.failures and not build.readings[0].is_gate]
        return own or builds[:1]

    def repository(self) -> Repository | None:
        run, merge = self._subject.run, self._subject.merge
        built = merge.commit if merge else run.commit
        return local_repository(self._claim) or self._forge.repository(run.repository, built)

    def account_for_jobs(self, failures: Sequence[Failure]) -> None:
        notes = {job: note for run in self._runs for job, note in run.notes(failures).items()}
        first = failures[0].job if failures else None
        jobs = sorted(self._not_passed(), key=lambda job: job.name != first)
        self._journal.report(JobsLocated(jobs=tuple(jobs), notes=notes))

    def _jobs_of(self, run: CiRun, prefix: str) -> RunJobs:
        intent = self._claim.intent
        if run != self._subject.run:
            merge = self._subject.merge if run.event == self._subject.run.event else None
            intent = intent.model_copy(update={"subject": RunSubject(run=run, merge=merge)})
        history = History(self._claim.model_copy(update={"intent": intent}), self._forge, self._journal, self._redactor)
        return RunJobs(run, prefix, self._forge, history, self._subject.own_job)

    def _not_passed(self) -> list[CiJob]:
        jobs = (job for run in self._runs for job in run.not_passed())
        return sorted(jobs, key=lambda job: (job.result != "failed", job.allowed_to_fail))

    def _is_going(self) -> bool:
        return any(run.is_going for run in self._runs)

    def _require_a_failure(self) -> None:
        url, wanted = self._subject.run.url, self._subject.job_id
        jobs = [job for job in self._not_passed() if wanted in (None, job.id)]
        if any(job.result != "running" for job in jobs):
            return
        if wanted is not None and jobs:
            raise BadInput(f"Job {jobs[0].name!r} is still running: add --wait, or give the run's URL, {url}.")
        if wanted is not None:
            raise BadInput(f"Job {wanted} did not fail: give the run's URL, {url}, to find the one that did.")
        if self._is_going():
            raise BadInput("This run is still going and no job has failed yet: add --wait, or try again when one has.")
        raise BadInput(f"No job of this run failed, so there is no log to read: {url} says why it stopped.")

    def _read_failed(self) -> None:
        def counts(job: CiJob) -> bool:
            if job.id == self._subject.job_id:
                return job.result in ("failed", "cancelled")
            return job.result == "failed" and not job.allowed_to_fail

        self._read(counts)

    def _read_set_aside(self) -> None:
        """Read the longest cancelled jobs when nothing else failed: a job that timed out can show as cancelled."""
        cancelled = [job for job in self._not_passed() if job.result == "cancelled"]
        longest = {job.id for job in sorted(cancelled, key=_seconds_run, reverse=True)[:_CANCELLED_READ]}
        self._read(lambda job: job.id in longest)
        if self._got_past_gates():
            self._notice("No job failed by itself, so this is from one that was cancelled or ran out of time.")
            return
        self._read(lambda job: job.result == "failed")
        if self._got_past_gates():
            self._notice("Only jobs that are allowed to fail have failed, so these causes do not turn the run red.")

    def _read(self, wanted: Callable[[CiJob], bool]) -> None:
        pool, stop = ThreadPoolExecutor(LOGS_AT_ONCE), Event()
        try:
            fetches = {
                pool.submit(run.fetch, job, self._journal, self._redactor, stop): (run, job)
                for run in self._runs
                for job in run.jobs
                if wanted(job) and job.id not in run.readings and job.id not in run.unread
            }
            for fetch in as_completed(fetches):
                run, job = fetches[fetch]
                try:
                    run.readings[job.id] = fetch.result()
                except (BadInput, ServiceError) as error:
                    run.unread[job.id] = error
                self._journal.check_lease()
        finally:
            stop.set()
            pool.shutdown(wait=False, cancel_futures=True)

    def _got_past_gates(self) -> bool:
        return any(not reading.is_gate for run in self._runs for reading in run.readings.values())

    def _lost(self, result: str = "failed") -> dict[str, BadInput | ServiceError]:
        return {
            run.prefix + job.name: run.unread[job.id]
            for run in self._runs
            for job in run.jobs
            if job.id in run.unread and job.result == result
        }

    def _report_lost_logs(self) -> None:
        """A job that was cancelled before it started has no log, which matters only if no other has one."""
        if bare := [run.prefix + job.name for run in self._runs for job in run.jobs if job.id in run.without_log]:
            self._notice(f"The forge has no log for {some_of(bare)}, so what is quoted is its reason for the failure.")
        has_read = any(run.readings for run in self._runs)
        lost = self._lost() or ({} if has_read else self._lost("cancelled"))
        if not lost:
            return
        error = next(iter(lost.values()))
        if not self._got_past_gates():
            raise error
        self._notice(f"No log could be read for {some_of(list(lost))}, so a cause may be missing. {error}")

    def _notice(self, text: str) -> None:
        self._journal.notice(self._redactor.redact(text))


def _seconds_run(job: CiJob) -> float:
    return (job.finished_at - job.started_at).total_seconds() if job.started_at and job.finished_at else 0
