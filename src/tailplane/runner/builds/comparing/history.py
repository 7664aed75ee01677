"""What came before a failed build, and what that says of each failure."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

from tailplane.attribution.evidence import Verdict, doubted
from tailplane.attribution.judge import judge
from tailplane.attribution.ordering import NOT_THE_CHANGE, led_by, urgency
from tailplane.attribution.sameness import is_covered_by, twin_among
from tailplane.code.repository import FileChange, Repository
from tailplane.facts.claim import Claim
from tailplane.facts.context import FirstPass, LogRead
from tailplane.facts.diagnosis import Failure
from tailplane.facts.intent import RunSubject, StoredLog
from tailplane.forges.protocols import CiForge
from tailplane.logs.advice import suggest_fix
from tailplane.logs.redaction import Redactor
from tailplane.logs.versions import bearing_on, version_changes
from tailplane.runner.builds.comparing.gathering import Gatherer, logs_of
from tailplane.runner.builds.comparing.lookups import Lookups
from tailplane.runner.builds.comparing.other_runs import OtherLogs, OtherRuns
from tailplane.runner.builds.comparing.sources import Sources
from tailplane.runner.builds.job_logs import Reading
from tailplane.runner.journal import Journal

MOST_CAUSES_WITH_SOURCE = 50
_AT_ONCE = 8
_MOST_VERSIONS = 20


class _Judged(NamedTuple):
    failure: Failure
    verdict: Verdict
    is_on_base: bool = False
    is_rerun: bool = False
    """The same code passed, which no file's text and no other failure can change."""

    @property
    def rank(self) -> tuple[int, bool]:
        return urgency(self.verdict.attribution), self.is_on_base and self.verdict.attribution == "unknown"

    def doubting(self, doubt: str) -> "_Judged":
        if self.verdict.attribution not in NOT_THE_CHANGE or self.is_rerun:
            return self
        return self._replace(verdict=doubted(" ".join(self.verdict.because), doubt))


class History:
    """Safe to share between threads. A comparison that cannot be made is a notice, given once, and never an error."""

    def __init__(self, claim: Claim, forge: CiForge | None, journal: Journal, redactor: Redactor) -> None:
        self._intent = claim.intent
        self._redactor = redactor
        self._lookups = Lookups(journal)
        self._logs = OtherLogs(forge, journal, redactor, self._lookups)
        subject = claim.intent.subject
        self._merge = subject.merge if isinstance(subject, RunSubject) else None
        self._runs = OtherRuns(subject.run, forge, self._lookups) if forge and isinstance(subject, RunSubject) else None

    def baseline_for(self, job: str | None) -> Sequence[StoredLog]:
        if self._intent.baseline:
            return logs_of(job, self._intent.baseline)
        green = self._runs.last_green(job) if self._runs and job else None
        blob = self._logs.blob(green) if green else None
        return [StoredLog(blob=blob, job=job)] if blob else []

    def with_versions(self, log: LogRead, failures: Sequence[Failure]) -> LogRead:
        """Add how its versions differ from the passing log's, if the job has a cause of its own."""
        failure = next((failure for failure in failures if failure.job == log.job), None)
        if not (failure and log.passing):
            return log
        green, red = self._logs.versions(log.passing.blob), self._logs.versions(log.blob)
        changes = version_changes(green, red) if green and red else []
        ordered = list(dict.fromkeys(map(str, [*bearing_on(changes, failure, log.window), *changes])))
        versions = {"versions": tuple(ordered[:_MOST_VERSIONS]), "more_versions": len(ordered[_MOST_VERSIONS:])}
        return log.model_copy(update={"passing": log.passing.model_copy(update=versions)})

    def last_good_commit(self) -> str | None:
        if self._intent.base:
            return self._intent.base
        if self._merge:
            return self._merge.base_commit
        green = self._runs.green() if self._runs else None
        return green.commit if green else None

    def attribute(
        self,
        first_pass: FirstPass,
        readings: Sequence[Reading],
        repository: Repository | None,
        changes: Sequence[FileChange] | None,
    ) -> FirstPass:
        base = self.last_good_commit() if repository else None
        sources = Sources(repository, base, changes, self._redactor, self._lookups)
        gatherer = Gatherer(self._intent, readings, self._logs, sources)

        def judged(failure: Failure, *, with_source: bool) -> _Judged:
            if failure.attribution != "unknown":
                # A test report that shows a pass on retry is proof already.
                return _Judged(failure, Verdict(failure.attribution, failure.because), is_rerun=True)
            failure, evidence = gatherer.gather(failure, self._runs, with_source=with_source)
            twin = twin_among(evidence.base.failures, failure) if evidence.base else None
            found = _Judged(failure, judge(failure, evidence), is_covered_by(twin, failure), bool(evidence.rerun))
            if with_source or not evidence.edits or found.verdict.attribution == "base-broken":
                return found
            return found.doubting("But there are too many causes to compare this one's source with the diff.")

        with ThreadPoolExecutor(_AT_ONCE) as pool:
            for listing in self._runs.listings() if self._runs else ():
                pool.submit(listing)
            # Every cause is compared with the other builds. Reading source costs requests, so that is for those
            # which the comparison leaves most open.
            is_few = len(first_pass.failures) <= MOST_CAUSES_WITH_SOURCE
            causes = list(pool.map(partial(judged, with_source=is_few), first_pass.failures))
            if not is_few and sources.edits:
                open_ones = [at for at, each in enumerate(causes) if each.verdict.attribution != "base-broken"]
                chosen = sorted(open_ones, key=lambda at: causes[at].rank)[:MOST_CAUSES_WITH_SOURCE]
                again = pool.map(partial(judged, with_source=True), [first_pass.failures[at] for at in chosen])
                for at, each in zip(chosen, again, strict=True):
                    causes[at] = each
                if len(open_ones) > len(chosen):
                    self._lookups.say(f"What the failing files import was compared for only {len(chosen)} causes.")
        on_base = [each.failure for each in causes if each.is_on_base]
        known = {failure.fingerprint for failure in first_pass.failures}
        new = [failure for failure in gatherer.new_beside(on_base, self._runs) if failure.fingerprint not in known]
        causes += (judged(failure, with_source=False) for failure in new)
        if self._runs:
            self._runs.name_jobs_with_no_green_log()

        # A test report can name what the log does not.
        if first_pass.gap and (partly_read := {reading.log.job for reading in readings if reading.first_pass.gap}):
            doubt = "But not every failure of this job was read, and one of the others may be new."
            causes = [
                each if partly_read.isdisjoint((each.failure.job, *each.failure.other_jobs)) else each.doubting(doubt)
                for each in causes
            ]
        causes.sort(key=lambda each: each.rank)
        # A job's own diagnosis knows no real paths, so its advice is worded again.
        fix = causes[0].verdict.fix or suggest_fix(causes[0].failure)
        own = [reading.first_pass for reading in readings]
        ordered = led_by(first_pass, [self._attributed(each.failure, each.verdict) for each in causes], own)
        if ordered.diagnosis is first_pass.diagnosis and not causes[0].verdict.fix:
            return ordered
        diagnosis = ordered.diagnosis.model_copy(update={"fix": self._redactor.redact(fix)})
        return ordered.model_copy(update={"diagnosis": diagnosis})

    def _attributed(self, failure: Failure, verdict: Verdict) -> Failure:
        update = {
            "attribution": verdict.attribution,
            "because": tuple(map(self._redactor.redact, verdict.because)),
            "changed_lines": verdict.changed_lines,
            "more_changed_lines": verdict.more_changed_lines,
        }
        return failure.model_copy(update=update)
