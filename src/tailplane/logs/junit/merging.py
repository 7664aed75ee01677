"""Adds what test reports know to what the log showed."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from tailplane.facts.context import FirstPass
from tailplane.facts.diagnosis import Failure, Instance
from tailplane.logs.advice import diagnosis_of
from tailplane.logs.commands.reproduce import reproduce
from tailplane.logs.failures import summary_of
from tailplane.logs.fingerprint import fingerprint, stable
from tailplane.logs.grouping import grouped
from tailplane.logs.junit.cases import sighting_of
from tailplane.logs.junit.reading import Case, Report
from tailplane.logs.redaction import Redactor
from tailplane.logs.sightings.page import WIDTH, compiled
from tailplane.logs.sightings.sighting import Sighting
from tailplane.logs.sightings.wording import is_boilerplate, states_error, surroundings


class _Reported(NamedTuple):
    report: str
    test: str
    sighting: Sighting
    passed_on_rerun: bool


def with_reports(first_pass: FirstPass, reports: Sequence[Report], redactor: Redactor) -> FirstPass:
    """Add the reports' failures to the first pass. One found only in a report cites no line of the log."""
    shown = first_pass.failures
    matched: dict[int, list[_Reported]] = {}
    unseen: list[list[_Reported]] = []
    in_log = _Shown(shown)
    for group in _by_cause(reports, redactor):
        at = in_log.position_of(group)
        if at is None:
            unseen.append(group)
        else:
            matched.setdefault(at, []).extend(group)
    if not matched and not unseen:
        return first_pass
    known = [_completed(each, matched[at]) if at in matched else each for at, each in enumerate(shown)]
    new = [_new(group) for group in sorted(unseen, key=len, reverse=True)]
    # "Exit code 1" gives way to a named test, and a test that passed in the end turned nothing red.
    failures = sorted([*known, *new], key=lambda each: (each.attribution == "flaky", _is_vague(each)))
    top = failures[0]
    diagnosis = first_pass.diagnosis
    if (not shown or top is not known[0]) and top.attribution != "flaky":
        diagnosis = diagnosis_of(top)
    named = sum(len(each.tests) for each in failures if each.attribution != "flaky")
    unnamed = first_pass.unnamed_tests - max(named - sum(len(each.tests) for each in shown), 0)
    update = {"diagnosis": diagnosis, "failures": tuple(failures), "unnamed_tests": max(unnamed, 0)}
    return first_pass.model_copy(update=update)


def _is_vague(failure: Failure) -> bool:
    """Whether the log named no test, place or error, so that this line is only a best guess."""
    if failure.tests or failure.locations:
        return False
    is_unexplained = failure.category in ("test", "inconclusive") and not states_error(failure.summary)
    return is_unexplained or is_boilerplate(failure.summary)


def _by_cause(reports: Sequence[Report], redactor: Redactor) -> list[list[_Reported]]:
    by_sighting: dict[int, _Reported] = {}
    for report in reports:
        name = redactor.redact(report.name)
        for case in _leaves(report.cases):
            sighting = sighting_of(case, redactor)
            by_sighting[id(sighting)] = _Reported(name, sighting.test or "", sighting, case.passed_on_rerun)
    return [
        [by_sighting[id(each)] for each in group] for group in grouped(one.sighting for one in by_sighting.values())
    ]


def _leaves(cases: Sequence[Case]) -> list[Case]:
    """The cases without the parents of failed subtests, which Go also reports as failed."""
    parents = {(case.classname, case.name.rpartition("/")[0]) for case in cases if "/" in case.name}
    return [case for case in cases if (case.classname, case.name) not in parents]


class _Shown:
    """The log's failures, indexed, since there may be thousands on both sides."""

    def __init__(self, failures: Sequence[Failure]) -> None:
        self._failures = failures
        self._by_fingerprint = {failure.fingerprint: at for at, failure in reversed(list(enumerate(failures)))}
        self._by_name: dict[tuple[str, ...], set[int]] = {}
        self._by_ending: dict[tuple[str, ...], set[int]] = {}
        for at, failure in enumerate(failures):
            for words in map(_words, failure.tests):
                self._by_name.setdefault(words, set()).add(at)
                for start in range(len(words) - 1):
                    self._by_ending.setdefault(words[start:], set()).add(at)

    def position_of(self, group: list[_Reported]) -> int | None:
        """The failure with the same cause, or else with one of the same tests."""
        if (at := self._by_fingerprint.get(fingerprint(each.sighting for each in group))) is not None:
            return at
        sharing: set[int] = set()
        for words in (_words(each.test) for each in group):
            endings = (self._by_name.get(words[start:], ()) for start in range(len(words)))
            sharing.update(self._by_ending.get(words, ()), *endings)
        message = stable(group[0].sighting.message)
        return min(sorted(sharing), key=lambda at: stable(self._failures[at].summary) != message, default=None)


class _Names:
    """Test ids, found by their words: a log may punctuate one differently, or leave out its package or file."""

    def __init__(self, tests: Sequence[str]) -> None:
        self.whole = {_words(test) for test in tests}
        self._endings = {words[at:] for words in self.whole for at in range(len(words))}

    def __contains__(self, test: str) -> bool:
        words = _words(test)
        return words in self._endings or any(words[at:] in self.whole for at in range(len(words) - 1))


def _words(test: str) -> tuple[str, ...]:
    # No log's reader sees more of a name.
    return tuple(compiled(r"\w+").findall(test[:WIDTH]))


def _completed(failure: Failure, group: list[_Reported]) -> Failure:
    """A cause is flaky only if every one of its tests went on to pass."""
    lasting = [each for each in group if not each.passed_on_rerun]
    reported = list(dict.fromkeys(each.test for each in lasting or group))
    names = _Names([each.test for each in group])
    only_in_log = [test for test in failure.tests if test not in names]
    tests = [*reported, *only_in_log]
    leading = Counter(each.sighting.locations[0] for each in group if each.sighting.locations)
    locations = [*failure.locations, *(place for place, _ in leading.most_common()), *group[0].sighting.locations]
    # A log that gave only the file is bettered by the report's line in it.
    with_line = {place.rpartition(":")[0] for place in locations}
    if not with_line.isdisjoint(failure.locations[:1]):
        locations = locations[len(failure.locations) :] + list(failure.locations)
    cited = {each.key for each in failure.instances}
    update: dict[str, object] = {
        "tests": tuple(tests),
        "count": len(tests),
        "locations": tuple(dict.fromkeys(place for place in locations if place not in with_line)),
        "instances": (*failure.instances, *(_instance(each.sighting) for each in lasting if each.test not in cited)),
    }
    if not lasting and not only_in_log:
        who = reported[0] if len(reported) == 1 else f"{reported[0]} and {len(reported) - 1} more"
        proof = f"{who} failed and then passed on a rerun, according to {group[0].report}."
        update |= {"attribution": "flaky", "because": (*failure.because, proof)}
    return failure.model_copy(update=update)


def _instance(sighting: Sighting) -> Instance:
    return Instance(
        key=sighting.test or "",
        summary=summary_of(sighting._replace(headline=None)),
        locations=sighting.locations,
        # The JVM's reports look alike, so they do not say whether Maven or Gradle ran the test.
        reproduce=None if sighting.tool == "surefire" else reproduce(sighting, None),
    )


def _new(group: list[_Reported]) -> Failure:
    first = group[0].sighting
    shown = _instance(first)
    is_plain_test = first.category == "test" and "assert" not in first.message.lower()
    is_lasting = not all(each.passed_on_rerun for each in group)
    bare = Failure(
        category=(surroundings(first.message) if is_plain_test else None) or first.category,
        summary=shown.summary,
        fingerprint=fingerprint(each.sighting for each in group),
        because=(f"Read from the test report {group[0].report}.",) if is_lasting else (),
        reproduce=shown.reproduce,
    )
    return _completed(bare, group)
