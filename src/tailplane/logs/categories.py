"""Which kind of failure a cause is."""

from tailplane.facts.diagnosis import Category
from tailplane.logs.formats.gate import GATE
from tailplane.logs.formats.sighting import Sighting
from tailplane.logs.formats.wording import category_of, likely_category, outside_cause, surroundings
from tailplane.logs.headline.region import Region


def categorise(sighting: Sighting, region: Region) -> Category:
    message, hints = sighting.shown, f"{region.step or ''} {region.command or ''}"[:240]
    if sighting.category == "inconclusive" and message != GATE:
        known = category_of(message) or category_of(hints)
        return known or likely_category(message) or likely_category(hints) or "inconclusive"
    if sighting.category in ("dependency", "container", "config"):
        return outside_cause(message) or sighting.category
    if sighting.category == "test" and "assert" not in message.lower():
        return surroundings(message) or "test"
    return sighting.category
