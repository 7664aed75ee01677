"""The logs of other builds, each fetched and read once."""

from collections.abc import Sequence
from functools import partial

from tailplane.facts.context import FirstPass
from tailplane.facts.diagnosis import Failure
from tailplane.forges.protocols import CiForge
from tailplane.logs.reading.cleaning import clean
from tailplane.logs.redaction import Redactor
from tailplane.logs.scan import scan
from tailplane.logs.versions import Versions, read_versions
from tailplane.runner.builds.comparing.lookups import Lookups
from tailplane.runner.builds.comparing.other_runs import Ended
from tailplane.runner.journal import Journal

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
        """Two logs may gather the same causes into different entries, so it is made of all that share one."""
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
        """Its twin, or else another cause. A log that was read in part cannot show that it has no twin."""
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
