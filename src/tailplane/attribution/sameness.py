"""Whether a failure in another build is this one."""

import re
from collections import Counter
from collections.abc import Sequence

from tailplane.facts.diagnosis import Failure, Instance
from tailplane.logs.fingerprint import says_nothing, stable
from tailplane.logs.formats.gate import GATE

_OUTLINE = re.compile(r"(?i)\bexit(?:ed)?(?: with)? (?:code|status)|non-zero|\bfail(?:ed|ure)(?: on \S+)?\W*$")
_LINKERS_SYMBOL = re.compile(r"(?:undefined reference to|undefined symbol:|multiple definition of) \S|referenced from")
_NAMES_ITS_CAUSE = ("dependency", "container", "config", "permission", "network")


def is_generic(failure: Failure) -> bool:
    """Whether the message could come from any cause, so that seeing it in two builds proves nothing."""
    if failure.summary == GATE:
        return True
    if failure.tests:
        return False
    if says_nothing(failure.summary) or _OUTLINE.search(failure.summary):
        return True
    if failure.category == "compile" and _LINKERS_SYMBOL.search(failure.summary):
        return False
    return not failure.locations and failure.category not in _NAMES_ITS_CAUSE


def twin_among(others: Sequence[Failure], failure: Failure) -> Failure | None:
    return next((other for other in others if other.fingerprint == failure.fingerprint), None)


def is_covered_by(twin: Failure | None, failure: Failure) -> bool:
    """Whether everything that fails here also failed in the other build, for the same cause."""
    if twin is None or is_generic(failure) or failure.count > twin.count:
        return False
    if failure.tests and failure.count > len(failure.tests):
        return False  # Tests that are not named cannot be compared.
    if twin.instances and not _tally(failure) <= _tally(twin):
        return False
    return set(failure.tests) <= set(twin.tests)


def new_part(failure: Failure, twin: Failure) -> Failure | None:
    """Of an entry that gathers several causes, those that its twin lacks."""
    old, there = {each.cause for each in twin.instances}, _tally(twin)
    new = [each for each in failure.instances if each.cause and each.cause not in old and _likeness(each) not in there]
    if not new or not old:
        return None
    keys = {each.key for each in new}
    update = {
        "summary": new[0].summary,
        "tests": tuple(test for test in failure.tests if test in keys),
        "locations": tuple(place for each in new for place in each.locations),
        "evidence": new[0].evidence,
    }
    return failure.model_copy(update=update)


def _tally(failure: Failure) -> Counter[tuple[str, str]]:
    """Count each kind of error, so that an extra one in a file shows as new. A test counts once."""
    alike = list(map(_likeness, failure.instances))
    return Counter(set(alike) if failure.tests else alike)


def _likeness(instance: Instance) -> tuple[str, str]:
    """What to compare an instance by. A test's message is left out, as its values may differ in every run."""
    is_test = "\n" not in instance.key
    return instance.key, "" if is_test else stable(instance.summary)
