"""A job whose only work is to fail when another job has."""

from tailplane.logs.sightings.page import Page, compiled
from tailplane.logs.sightings.sighting import Sighting

GATE = "This job only reports that another job did not pass"

# The runner fills in the other job's result before it echoes the script.
_RESULT = r"""["']?\b(?:failure|cancelled)\b["']?"""
_COMPARISON = rf"""(?:\[|\btest) +(?:! +)?{_RESULT} +[=!]?= +["']?(?:success|failure|cancelled|skipped)\b"""
_REPORT = (
    r"(?i)\W*(?:error: )?(?:some|one or more|at least one)(?: of the)? (?:(?:required|needed|dependent|upstream|ci) )"
    r"{0,2}(?:to succeed )?jobs? (?:ha(?:s|ve) )?(?:failed|did not (?:pass|succeed))"
)


def find_gate(page: Page) -> Sighting | None:
    reports = [at for at, _ in page.find(" job", _REPORT)]
    for word in ("failure", "cancelled"):
        reports += (at for at, line in page.find(word, r".*") if compiled(_COMPARISON).search(line[0]))
    return next((Sighting("gate", "inconclusive", GATE, at, range(at, at + 1), firm=False) for at in reports), None)
