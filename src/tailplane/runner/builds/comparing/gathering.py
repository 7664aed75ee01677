"""Gathers the evidence on one cause. One job is compared in full; the base clears it only if all its jobs match."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from tailplane.attribution.edits import Edit
from tailplane.attribution.environment import suspects
from tailplane.attribution.evidence import Drift, Evidence, OtherBuild, PassingRun
from tailplane.attribution.ordering import led_by_new
from tailplane.attribution.sameness import is_covered_by, is_generic, twin_among
from tailplane.code.checkout import UNCOMMITTED
from tailplane.facts.context import LogRead
from tailplane.facts.diagnosis import Failure
from tailplane.facts.intent import Intent, StoredLog
from tailplane.logs.failures import joined
from tailplane.logs.versions import version_changes
from tailplane.runner.builds.comparing.other_runs import Causes, Ended, OtherLogs, OtherRuns
from tailplane.runner.builds.comparing.sources import Sources
from tailplane.runner.builds.job_logs import Reading

_LOGS_AT_ONCE = 4


def logs_of(job: str | None, logs: Sequence[StoredLog]) -> Sequence[StoredLog]:
    """Return the job's own logs among those that the user gave, or all of them if none is the job's."""
    return [log for log in logs if log.job == job] or logs


class Gatherer:
    def __init__(self, intent: Intent, readings: Sequence[Reading], logs: OtherLogs, sources: Sources) -> None:
        self._intent = intent
        self._readings = readings
        self._causes = {reading.log.job: Causes(reading.first_pass) for reading in readings}
        self._fetched: set[int] = set()
        self._logs = logs
        self._sources = sources

    def gather(self, failure: Failure, runs: OtherRuns | None, *, with_source: bool) -> tuple[Failure, Evidence]:
        """Return the evidence, and the failure reordered to lead with a test or place that the base's log lacks."""
        log = next((reading.log for reading in self._readings if reading.log.job == failure.job), None)
        jobs = [job for job in (failure.job, *failure.other_jobs) if job]
        evidence = Evidence(window=log.window if log else (), edits=self._sources.edits)
        passes = [runs.same_commit_pass(job) for job in jobs] if runs else []
        if runs and passes and all(passes) and (passed := passes[0]):
            rerun = _passing_run(runs, passed)
            drift = None if rerun.is_later else self._drift(log, self._logs.blob(passed), rerun.where, lambda: ())
            return failure, evidence._replace(rerun=rerun, drift=drift)

        if same := self._given_pass(failure, log):
            return failure, evidence._replace(rerun=PassingRun(same.where, is_later=False), drift=same)

        retried = runs.retried_on_base(jobs[0]) if runs and jobs and not is_generic(failure) else ()
        base, there = self._given_base(failure) or (self._base(runs, jobs, failure) if runs and jobs else (None, None))
        if there:
            twin = twin_among(base.failures, failure) if base else None
            failure = led_by_new(
                failure, {each.key for each in twin.instances} if twin and failure.tests else there.keys
            )
        evidence = evidence._replace(
            failing_source=self._sources.failing_source(failure) if with_source else "",
            failing_line=self._sources.failing_line(failure) if with_source else "",
            base=base,
            base_retried=[OtherBuild(ended.where, failures=self._read(ended).beside(failure)) for ended in retried],
            drift=self._since_green(log, runs),
        )
        return failure, self._with_reach(failure, evidence) if with_source else evidence

    def _given_pass(self, failure: Failure, log: LogRead | None) -> Drift | None:
        """How a passing log that the user handed over differs, if it is of the same commit."""
        given = logs_of(failure.job, self._intent.baseline or self._intent.base_logs)
        if not log or failure.other_jobs or len(given) != 1:
            return None
        green, red = self._logs.versions(given[0].blob), self._logs.versions(log.blob)
        if not (green and red):
            return None
        if green.commits and red.commits:
            is_same = green.commits == red.commits
        else:
            # An empty diff also comes of a checkout that is not the failing build's, so it must not excuse an error
            # that could never come and go.
            base = self._intent.base or ""
            is_empty = bool(self._intent.baseline and base) and self._sources.edits == []
            is_clean = UNCOMMITTED not in self._intent.caveats
            is_named = all(base.startswith(commit) for commit in green.commits | red.commits)
            is_same = is_empty and is_clean and is_named and failure.category in ("test", "network", "resource")
        if not is_same or not self._logs.causes(given[0].blob).passed:
            return None
        where = "the baseline" if self._intent.baseline else "the base branch"
        return self._drift(log, given[0].blob, where, lambda: ())

    def _with_reach(self, failure: Failure, evidence: Evidence) -> Evidence:
        """Following imports reads many files, so it is done only where the change might be cleared."""
        edits = [*(evidence.edits or ()), *((evidence.drift and evidence.drift.edits) or ())]
        has_flaked = any(twin_among(retried.failures, failure) for retried in evidence.base_retried)
        if not edits or not (has_flaked or suspects(failure, evidence)):
            return evidence
        return evidence._replace(reached=self._sources.reached(failure, edits))

    def new_beside(self, on_base: Sequence[Failure], runs: OtherRuns | None) -> list[Failure]:
        """Find errors that the base lacks, and that the failures it shares pushed out of the ranker's best lines."""
        jobs = {job for failure in on_base for job in (failure.job, *failure.other_jobs)}
        new: dict[str, Failure] = {}
        for log, first_pass in (each for each in self._readings if each.log.job in jobs and each.first_pass.aside):
            ended = runs.on_base(log.job) if runs and log.job else None
            if there := self._given(log.job) or (ended and self._read(ended)):
                for failure in first_pass.aside:
                    if any(each.key not in there.keys for each in failure.instances):
                        new.setdefault(failure.fingerprint, failure)
        return list(new.values())

    def _given(self, job: str | None) -> Causes | None:
        logs = logs_of(job, self._intent.base_logs)
        # Among the logs of several other jobs, none stands for this one.
        return self._logs.causes(logs[0].blob) if len(logs) == 1 else None

    def _given_base(self, failure: Failure) -> tuple[OtherBuild, Causes] | None:
        if (there := self._given(failure.job)) is None:
            return None
        base = OtherBuild("the base branch", passed=there.passed, failures=there.beside(failure))
        return self._in_other_jobs(base, failure, self._given), there

    def _base(self, runs: OtherRuns, jobs: Sequence[str], failure: Failure) -> tuple[OtherBuild | None, Causes | None]:
        results = {job: runs.on_base(job) for job in jobs}
        if (own := results[jobs[0]]) is None:
            return None, None
        if own.job.result == "passed":
            return OtherBuild(own.where, passed=True), None
        if spared := next((ended for ended in results.values() if ended and ended.job.result == "passed"), None):
            return OtherBuild(own.where, spared_job=spared.job.name), None
        if is_generic(failure):
            return OtherBuild(own.where), None
        there = self._read(own)
        base = OtherBuild(own.where, failures=there.beside(failure))
        if there.twin_of(failure):
            # The diff since the last green run also holds whatever broke the base.
            base = base._replace(edits=self._sources.edits_since(own.run.commit, passed=False))
            self._fetch_together(tuple(ended for ended in results.values() if ended))
        return self._in_other_jobs(base, failure, lambda job: (ended := results[job]) and self._read(ended)), there

    def _in_other_jobs(
        self, base: OtherBuild, failure: Failure, causes_of: Callable[[str], Causes | None]
    ) -> OtherBuild:
        """One job's failure on the base branch does not excuse another job, which may have failed for another cause."""
        if (twin := twin_among(base.failures, failure)) is None:
            return base
        unmatched = None
        for job in failure.other_jobs:
            if (there := causes_of(job)) is None:
                continue
            theirs, here = there.twin_of(failure), self._causes[job].twin_of(failure) or failure
            twin = joined(twin, theirs) if theirs else twin
            unmatched = unmatched or (None if is_covered_by(theirs, here) else job)
        # The tests of all jobs together can be the same, though one of them is new to the first job.
        own, own_there = self._causes[failure.job].twin_of(failure) if failure.job else None, base.failures[0]
        if own and failure.other_jobs and not is_covered_by(own_there, own):
            unmatched = failure.job
        if unmatched and is_covered_by(twin, failure):
            return base._replace(failures=(), unmatched_job=unmatched)
        return base._replace(failures=[twin])

    def _fetch_together(self, jobs: Sequence[Ended]) -> None:
        if len(jobs) > 1 and not self._fetched.issuperset(ids := {ended.job.id for ended in jobs}):
            self._fetched |= ids
            with ThreadPoolExecutor(_LOGS_AT_ONCE) as pool:
                list(pool.map(self._read, jobs))

    def _read(self, ended: Ended) -> Causes:
        return self._logs.causes(self._logs.blob(ended))

    def _since_green(self, log: LogRead | None, runs: OtherRuns | None) -> Drift | None:
        if log and self._intent.baseline:
            given = logs_of(log.job, self._intent.baseline)
            edits = self._sources.edits if self._intent.base else None
            return self._drift(log, given[0].blob, "the baseline", lambda: edits) if len(given) == 1 else None
        if not (log and log.job and runs and (green := runs.last_green(log.job))):
            return None
        return self._drift(
            log, self._logs.blob(green), green.where, lambda: self._sources.edits_since(green.run.commit)
        )

    def _drift(
        self, log: LogRead | None, passing: str | None, where: str, edits: Callable[[], Sequence[Edit] | None]
    ) -> Drift | None:
        if not (log and passing and (green := self._logs.versions(passing)) and (red := self._logs.versions(log.blob))):
            return None
        changes = version_changes(green, red)
        return Drift(where, changes, edits() if changes else None, bool(green.seen.keys() & red.seen.keys()))


def _passing_run(runs: OtherRuns, passed: Ended) -> PassingRun:
    own = runs.run
    if passed.run.id == own.id:
        return PassingRun(f"attempt {passed.job.attempt} of run {own.id}", passed.job.attempt > own.attempt)
    return PassingRun(f"run {passed.run.id}", (passed.run.created_at, passed.run.id) > (own.created_at, own.id))
