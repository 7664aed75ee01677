"""How a run's jobs ended in the runs around it, and their logs, each fetched and read once."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from tailplane.facts.ci import CiJob, CiRun
from tailplane.facts.context import FirstPass
from tailplane.facts.diagnosis import Failure
from tailplane.facts.text import some_of
from tailplane.forges.protocols import CiForge
from tailplane.logs.reading.cleaning import clean
from tailplane.logs.redaction import Redactor
from tailplane.logs.scan import scan
from tailplane.logs.versions import Versions, read_versions
from tailplane.runner.builds.comparing.lookups import Lookups
from tailplane.runner.journal import Journal

BASE_RUNS = 5
RETRIED_BASE_RUNS = 3
SAME_COMMIT_RUNS = 3
_NO_BASE = "The base branch's runs could not be read, so nothing was compared with them."
_NO_RERUNS = "Other attempts could not be read, so a flaky failure may go unrecognised."
_NO_GREEN = "The last green run could not be read, so nothing was compared with it."


class Ended(NamedTuple):
    run: CiRun
    job: CiJob

    @property
    def where(self) -> str:
        return f"{self.run.branch or 'commit'} {self.run.commit[:7]} (run {self.run.id})"


class OtherRuns:
    def __init__(self, run: CiRun, forge: CiForge, lookups: Lookups) -> None:
        self.run = run
        self._forge = forge
        self._lookups = lookups
        self._not_green: dict[str, str] = {}

    def listings(self) -> list[Callable[[], object]]:
        """Return the requests that nearly every comparison needs, to be made in parallel."""
        return [
            lambda: self._attempts(self.run),
            lambda: [self._jobs(run, _NO_RERUNS) for run in self._same_commit_runs()],
            lambda: [self._jobs(run, _NO_BASE) for run in self._base_runs()[:1]],
            *(partial(self._list_retries, at) for at in range(RETRIED_BASE_RUNS)),
        ]

    def green(self) -> CiRun | None:
        def find() -> CiRun | None:
            if (green := self._forge.last_green_run(self.run)) is None:
                self._lookups.say("This workflow has no earlier green run, so there is no passing log to compare with.")
            return green

        return self._lookups.once(("green", self.run.id), find, _NO_GREEN)

    def last_green(self, name: str) -> Ended | None:
        if (green := self.green()) is None or not (jobs := self._jobs(green, _NO_GREEN)):
            return None
        if (job := _named(jobs, name)) and job.result == "passed":
            return Ended(green, job)
        self._not_green[name] = "has no pass of" if any(job.name == name for job in jobs) else "did not include"
        return None

    def name_jobs_with_no_green_log(self) -> None:
        for how in sorted(set(self._not_green.values())):
            names = some_of(sorted(name for name, why in self._not_green.items() if why == how))
            self._lookups.say(f"The last green run {how} {names}, so there is no passing log to compare with.")

    def same_commit_pass(self, name: str) -> Ended | None:
        """Return the job's latest pass on the same commit."""
        attempts = self._attempts(self.run)
        numbers = {job.attempt for job in attempts}
        ended = [
            Ended(self.run, job) for n in numbers if (job := _named([a for a in attempts if a.attempt == n], name))
        ]
        ended += [
            Ended(run, job) for run in self._same_commit_runs() if (job := _named(self._jobs(run, _NO_RERUNS), name))
        ]
        passes = (each for each in ended if each.job.result == "passed")
        return max(passes, key=lambda each: (each.run.created_at, each.run.id, each.job.attempt), default=None)

    def on_base(self, name: str) -> Ended | None:
        """Return the job's newest result on the base, since a failure that was later fixed does not count."""
        for run in self._base_runs()[:BASE_RUNS]:
            if not (jobs := self._jobs(run, _NO_BASE)) and run.result == "passed":
                return None
            if (job := _named(jobs, name)) and job.result in ("passed", "failed"):
                return Ended(run, job)
        return None

    def retried_on_base(self, name: str) -> Iterator[Ended]:
        """Failed attempts of the job on base commits where it then passed."""
        for run in self._retried():
            failed = next((job for job in self._attempts(run) if (job.name, job.result) == (name, "failed")), None)
            if failed and (last := _named(self._jobs(run, _NO_BASE), name)) and last.result == "passed":
                yield Ended(run, failed)

    def _list_retries(self, at: int) -> None:
        for run in self._retried()[at : at + 1]:
            self._attempts(run)

    def _retried(self) -> list[CiRun]:
        """Choose base runs known to be retried, then the newest, as some forges do not list retries."""
        return sorted(self._base_runs(), key=lambda run: run.attempt == 1)[:RETRIED_BASE_RUNS]

    def _base_runs(self) -> list[CiRun]:
        runs = self._lookups.once(("base", self.run.id), lambda: self._forge.base_runs(self.run), _NO_BASE)
        # A run of this very commit has the change in it.
        return [run for run in runs or () if run.commit != self.run.commit]

    def _same_commit_runs(self) -> list[CiRun]:
        """Runs that built the same thing in the same way. Each run of a pull request may merge another base."""
        own = self.run
        if own.event.startswith(("pull_request", "merge_request")):
            return []
        runs = self._lookups.once(("twins", own.id), lambda: self._forge.runs_of_commit(own), _NO_RERUNS) or ()
        same = (own.workflow_id, own.event, own.branch, own.fork)
        return [run for run in runs if (run.workflow_id, run.event, run.branch, run.fork) == same][:SAME_COMMIT_RUNS]

    def _jobs(self, run: CiRun, failing: str) -> list[CiJob]:
        return self._lookups.once(("jobs", run.id, run.attempt), lambda: self._forge.jobs(run), failing) or []

    def _attempts(self, run: CiRun) -> list[CiJob]:
        return self._lookups.once(("attempts", run.id), lambda: self._forge.other_attempts(run), _NO_RERUNS) or []


def _named(jobs: Sequence[CiJob], name: str) -> CiJob | None:
    """Return the job with this name, or None if several have it."""
    named = [job for job in jobs if job.name == name]
    return named[0] if len(named) == 1 else None


_UNREADABLE = "A stored log could not be read, so it was not compared."


class Causes:
    """Every cause in another build's log."""

    def __init__(self, first_pass: FirstPass | None = None) -> None:
        self._all = first_pass.failures if first_pass else ()
        self._by_fingerprint = {failure.fingerprint: failure for failure in self._all}
        self._by_part = {each.cause: failure for failure in self._all for each in failure.instances if each.cause}
        self._is_whole = first_pass is not None and not first_pass.gap
        self.passed = first_pass is not None and not self._all
        errors = (*self._all, *(first_pass.aside if first_pass else ()))
        self.keys = {each.key for failure in errors for each in failure.instances}

    def twin_of(self, failure: Failure) -> Failure | None:
        """Return this log's match for the failure, merged from every entry that shares a cause with it."""
        parts = {each.cause for each in failure.instances if each.cause}
        found = (self._by_fingerprint.get(failure.fingerprint), *map(self._by_part.get, sorted(parts)))
        if not (twins := list({each.fingerprint: each for each in found if each}.values())):
            return None
        # A test that fails there for a cause which this entry lacks is no match for the same test here.
        is_narrowed = bool(parts and failure.tests)
        shared = [each for twin in twins for each in twin.instances if not is_narrowed or each.cause in parts]
        keys = {each.key for each in shared}
        update = {
            "fingerprint": failure.fingerprint,
            "count": sum(twin.count for twin in twins),
            "tests": tuple(test for twin in twins for test in twin.tests if test in keys or not shared),
            "locations": tuple(place for twin in twins for place in twin.locations),
            "instances": tuple(shared) or twins[0].instances,
        }
        return twins[0].model_copy(update=update)

    def beside(self, failure: Failure) -> Sequence[Failure]:
        """Return the matching failure, or else another one. A partly read log cannot show that there is no match."""
        if twin := self.twin_of(failure):
            return [twin]
        return self._all[:1] if self._is_whole else ()


class OtherLogs:
    def __init__(self, forge: CiForge | None, journal: Journal, redactor: Redactor, lookups: Lookups) -> None:
        self._forge = forge
        self._journal = journal
        self._redactor = redactor
        self._lookups = lookups

    def blob(self, ended: Ended) -> str | None:
        def fetch() -> str:
            assert self._forge
            return self._journal.put_blob(clean(self._forge.job_log(ended.run, ended.job), self._redactor))

        failing = (
            "A passing log could not be read, so versions were not compared with it."
            if ended.job.result == "passed"
            else "A log of the base branch could not be read, so its failure was not compared."
        )
        return self._lookups.once(("log", ended.job.id), fetch, failing)

    def causes(self, blob: str | None) -> Causes:
        def read(blob: str) -> Causes:
            blocks = partial(self._journal.read_blob, blob)
            return Causes(scan(blocks()).first_pass(blocks))

        return (blob and self._lookups.once(("causes", blob), partial(read, blob), _UNREADABLE)) or Causes()

    def versions(self, blob: str) -> Versions | None:
        return self._lookups.once(("versions", blob), lambda: read_versions(self._journal.read_blob(blob)), _UNREADABLE)
