"""A test that npm ran in one of several packages, whose runner names files from that package's folder."""

from tailplane.logs.sightings.page import Page, compiled
from tailplane.logs.sightings.places import is_library
from tailplane.logs.sightings.sighting import Sighting

_NPM = r"npm (?:ERR!|error) +"


def in_workspace(page: Page, sighting: Sighting) -> Sighting:
    """Add the package, which npm names after its script has failed, to the locations and the rerun command."""
    rerun = sighting.rerun
    if not rerun or not rerun.default.startswith("npx "):
        return sighting
    named = page.find("workspace", rf"{_NPM}(?:in )?workspace:? (@?\w[\w./-]*)(?:@\S+)?$")
    for at, found in ((at, found) for at, found in named if at > sighting.at):
        folder = page.capture(rf"{_NPM}(?:at )?location:? (\S+)$", range(at, at + 2))
        locations = (
            f"{folder}/{place.removeprefix('./')}" if folder and _is_relative(place) else place
            for place in sighting.locations
        )
        command = rerun.default.replace("npx", f"npx -w {found[1]}", 1)
        return sighting._replace(locations=tuple(locations), rerun=rerun._replace(default=command))
    return sighting


def _is_relative(place: str) -> bool:
    return not is_library(place) and not compiled(r"[/\\]|[A-Za-z]:[/\\]").match(place)
