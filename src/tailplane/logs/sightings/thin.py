"""Headlines for reports whose error line alone says too little."""

from tailplane.logs.sightings.page import Page, compiled
from tailplane.logs.sightings.sighting import Sighting

_THIN = (
    r"(?:[\w.$]+(?:Error|Exception|Failure|Failed)\w*:?(?: null)?(?: at \S+)?|[Ee]rror:?|FAILED:?|[Ff]ailed"
    r"|Unexpected (?:failure|success)\.?|explicit panic|assertion failed|Should be (?:true|false)"
    r"|XCTAssert\w* failed\W*"
    r"|Assert\.\w+\(\) Failure(?: \(Expected: \w+, Actual: \w+\))?|Condition never satisfied"
    r"|\S+ expected: ?<(?:true|false)> but was: ?<(?:true|false)>)$"
)


def is_thin(message: str) -> bool:
    return compiled(_THIN).match(message) is not None


def with_test_name(sighting: Sighting) -> Sighting:
    """Add the test's name to a message that could be any test's, such as a bare `AssertionError`."""
    if not sighting.test or not is_thin(sighting.shown):
        return sighting
    name = compiled(r"^(?:[a-z]\w*\.)+(?=[A-Z])").sub("", sighting.test)
    return sighting._replace(headline=f"{sighting.shown.rstrip('.:')} in {name}")


def with_detail(page: Page, sighting: Sighting, pattern: str, span: range, most: int = 1) -> Sighting:
    """The headline followed by the pattern's group on the first lines that match, which are cited too."""
    details = [(at, found[1]) for at, found in page.matches(pattern, span) if found[1] not in sighting.shown][:most]
    if not details:
        return sighting
    said = "; ".join(text for _, text in details)
    return sighting._replace(
        headline=f"{sighting.shown.rstrip('.:;')}: {said}", also=(*sighting.also, *(at for at, _ in details))
    )


def told_apart(sighting: Sighting) -> Sighting:
    """Fingerprint by the headline, where the message alone is the same for unrelated failures."""
    return sighting._replace(message=sighting.shown, headline=None)
