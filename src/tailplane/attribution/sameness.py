"""Whether a failure in another build is this one."""

import re
from collections.abc import Sequence

from tailplane.facts.diagnosis import Failure
from tailplane.logs.formats.gate import GATE
from tailplane.logs.formats.wording import is_boilerplate

_OUTLINE = re.compile(r"(?i)\bexit(?:ed)?(?: with)? (?:code|status)|non-zero|\bfail(?:ed|ure)(?: on \S+)?\W*$")
_NAMES_ITS_CAUSE = ("dependency", "container", "config", "permission", "network")


def is_generic(failure: Failure) -> bool:
    """Any number of causes end in these words, so seeing them twice proves nothing."""
    if failure.summary == GATE:
        return True
    if failure.tests:
        return False
    if is_boilerplate(failure.summary) or _OUTLINE.search(failure.summary):
        return True
    return not failure.locations and failure.category not in _NAMES_ITS_CAUSE


def twin_among(others: Sequence[Failure], failure: Failure) -> Failure | None:
    return next((other for other in others if other.fingerprint == failure.fingerprint), None)


def is_covered_by(twin: Failure | None, failure: Failure) -> bool:
    """Everything that fails here failed there, for the same cause."""
    if twin is None or is_generic(failure) or failure.count > twin.count:
        return False
    if failure.tests and failure.count > len(failure.tests):
        return False  # Tests that are not named cannot be compared.
    return set(failure.tests) <= set(twin.tests)
