"""Orders failures so that those the change caused come first, and then cuts the list to size."""

from collections import Counter
from collections.abc import Sequence, Set

from tailplane.facts.base import Attribution
from tailplane.facts.context import FirstPass
from tailplane.facts.diagnosis import Failure, LeftOut
from tailplane.logs.advice import diagnosis_of

NOT_THE_CHANGE: tuple[Attribution, ...] = ("base-broken", "environment", "flaky")
MOST_CAUSES_OF_A_JOB = 50
MOST_TESTS = 100
MOST_LOCATIONS = 10


def urgency(attribution: Attribution) -> int:
    """A sort key: the change's failures, then the unknown ones, then those that are not the change's."""
    return 2 if attribution in NOT_THE_CHANGE else int(attribution == "unknown")


def led_by_new(failure: Failure, old: Set[str]) -> Failure:
    """Where a cause fails both old and new tests or places, a new one is the one to name, quote and rerun."""
    new = [each for each in failure.instances if each.key not in old]
    if not new or new[0] is failure.instances[0]:
        return failure
    lead = new[0]
    locations = (*lead.locations, *(each.locations[0] for each in new if each.locations), *failure.locations)
    update = {
        "summary": lead.summary,
        "tests": tuple(sorted(failure.tests, key=lambda test: (test != lead.key, test in old))),
        "locations": tuple(dict.fromkeys(locations)),
        "evidence": lead.evidence,
        "reproduce": lead.reproduce,
    }
    # Another job's log may be the one that has it.
    if (job := next((cited.job for cited in lead.evidence), None)) and job != failure.job:
        others = tuple(other for other in (failure.job, *failure.other_jobs) if other and other != job)
        return failure.model_copy(update={**update, "job": job, "other_jobs": others, "url": lead.url})
    return failure.model_copy(update=update)


def led_by(first_pass: FirstPass, failures: Sequence[Failure], parts: Sequence[FirstPass]) -> FirstPass:
    """The failures in this order, under a diagnosis of the first. `parts` may already have one."""
    top = failures[0]
    known = (
        each.diagnosis for each in (first_pass, *parts) if each.failures and _is_shown_alike(each.failures[0], top)
    )
    diagnosis = next(known, None) or diagnosis_of(top)
    return first_pass.model_copy(update={"diagnosis": diagnosis, "failures": tuple(failures)})


def cut_to_size(first_pass: FirstPass) -> FirstPass:
    """Each job's first causes, with a count of everything that goes."""
    listed: Counter[str | None] = Counter()
    kept: list[Failure] = []
    rest: list[Failure] = []
    for failure in first_pass.failures:
        listed[failure.job] += 1
        (kept if listed[failure.job] <= MOST_CAUSES_OF_A_JOB else rest).append(failure)
    attributions = Counter(failure.attribution for failure in rest)
    update = {
        "failures": tuple(map(_shortened, kept)),
        "failed_tests": _count_tests(first_pass.failures) + first_pass.unnamed_tests,
        "left_out": LeftOut(causes=len(rest), tests=_count_tests(rest), attributions=attributions) if rest else None,
    }
    return first_pass.model_copy(update=update)


def _is_shown_alike(one: Failure, other: Failure) -> bool:
    def shown(failure: Failure) -> tuple[object, ...]:
        return failure.fingerprint, failure.job, failure.tests[:1], failure.evidence[:1]

    return shown(one) == shown(other)


def _count_tests(failures: Sequence[Failure]) -> int:
    return len({test for failure in failures for test in failure.tests})


def _shortened(failure: Failure) -> Failure:
    update = {
        "tests": failure.tests[:MOST_TESTS],
        "locations": failure.locations[:MOST_LOCATIONS],
        "more_locations": len(failure.locations[MOST_LOCATIONS:]),
        # The team's known failures are looked up by each cause that the entry gathers.
        "instances": tuple({one.cause: one for one in failure.instances if one.cause != failure.fingerprint}.values()),
    }
    return failure.model_copy(update=update)
