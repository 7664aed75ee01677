"""What in a step could be its cause: each tool's leading report, and the likeliest lines that no reader knows."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from tailplane.facts.diagnosis import Category
from tailplane.logs.fingerprint import stable
from tailplane.logs.formats.gate import find_gate
from tailplane.logs.formats.readers import read_all
from tailplane.logs.grouping import grouped
from tailplane.logs.headline.region import Region
from tailplane.logs.headline.sentences import sentence_at
from tailplane.logs.sightings.npm_workspaces import in_workspace
from tailplane.logs.sightings.page import Page, compiled
from tailplane.logs.sightings.places import places
from tailplane.logs.sightings.sighting import Sighting, message_at
from tailplane.logs.sightings.underlying import underlying
from tailplane.logs.sightings.wording import is_boilerplate, is_decoration, is_harmless, states_error

_LIKELIEST_LINES = 40
_LAST_LINES = 6
_MOST_LOOSE_REPORTS = 12
_DEEPEST_TRACE = 100
# What stops a build earlier is fixed first, since it may be why the rest failed.
STAGE: dict[Category, int] = {"resource": 0, "dependency": 1, "compile": 2}
_TICKS = ("\u2713", "\u2714", "\u2705")
_ONLY_A_STATUS = r"(?i).*\bexit(?:ed with)? (?:code|status):? '?-?\d+'?\.?$"
_FRAME = (
    r"(?:\[\w+\]\s+)?(?:at \S+ ?\(|at \S+:\d|from \S+:\d|#\d+ |\.\.\. \d+ more)|\S+:\d+:in [`'][^']*'$"
    r"|(?:\(\w+\) )?\S+\.(?:exs?|erl):\d+: \S+(?: \S+ in \S+)?/\d$"
)


@dataclass(eq=False)
class Candidate:
    region: Region
    sightings: list[Sighting]
    """Those of one cause."""

    @property
    def first(self) -> Sighting:
        return self.sightings[0]

    @cached_property
    def lines(self) -> set[int]:
        size = len(self.region.page)
        return {at for each in self.sightings for at in (each.at, *each.span, *each.also) if at < size}

    @cached_property
    def chance(self) -> float:
        """The highest chance among its lines."""
        own = [self.first.at] if self.first.tool == "unknown" else list(self.lines)
        return float(self.region.chance[own].max())

    @cached_property
    def test_count(self) -> int:
        return len({each.test for each in self.sightings if each.test})


def reports_in(region: Region) -> list[Candidate]:
    """Every cause that a reader sees. Of one tool's, the first is the one to fix first."""
    page = region.page
    own = (seen for seen in read_all(page) if seen.at not in region.never_a_cause)
    reports = [Candidate(region, group) for group in grouped(in_workspace(page, underlying(page, s)) for s in own)]
    return sorted(
        reports, key=lambda each: (STAGE.get(each.first.category, len(STAGE)), -each.test_count, each.first.at)
    )


def candidates_in(region: Region, reports: list[Candidate]) -> list[Candidate]:
    """The candidates for a step's cause. There is always at least one."""
    leading: dict[str, Candidate] = {}
    for report in reports:
        if report.first.firm:
            leading.setdefault(report.first.tool, report)
    loose = sorted((each for each in reports if not each.first.firm), key=lambda each: -each.chance)
    known = [*leading.values(), *loose[:_MOST_LOOSE_REPORTS]]
    if gate := find_gate(region.page):
        known.append(Candidate(region, [gate]))
    # A report that says what failed and why speaks for all its lines.
    spoken_for = {at for each in reports if each.first.is_full for at in each.lines}
    spoken_for.update(sighting.at for each in known for sighting in each.sightings)
    lines = [Candidate(region, [line_as_sighting(region.page, at)]) for at in _telling_lines(region, spoken_for)]
    last_resort = min(region.end, len(region.page) - 1)
    return [*known, *lines] or [Candidate(region, [line_as_sighting(region.page, last_resort)])]


def _telling_lines(region: Region, spoken_for: set[int]) -> Iterator[int]:
    page, script = region.page, set(map(str.strip, (region.command or "").splitlines()))

    def tells(at: int) -> bool:
        text = page.text(at)
        is_echo = text.startswith(("$ ", "+ ", "++ ", "shell: ", "// ")) or text.removeprefix("Run ") in script
        # An action ends its step with an annotation in its own words, which is both the exit and the cause.
        is_bare_exit = at in region.exits and (at not in region.annotated or compiled(_ONLY_A_STATUS).match(text))
        is_set_aside = at in spoken_for or at in region.never_a_cause or is_bare_exit
        if is_set_aside or text.startswith(_TICKS):
            return False
        return not (is_echo or is_boilerplate(text) or is_decoration(text) or is_harmless(text))

    likeliest = (at for at in region.ranked[: 8 * _LIKELIEST_LINES] if region.chance[at] > 0)
    last = range(region.end)[::-1][:200]
    last_errors = (at for at in last if states_error(page.text(at)))
    seen = set()
    for source, most in (
        (likeliest, _LIKELIEST_LINES),
        (sorted(region.annotated), _LAST_LINES),
        (last, _LAST_LINES),
        (last_errors, _LAST_LINES),
    ):
        for at in islice(filter(tells, (_above_frames(page, at) for at in source)), most):
            if (said := stable(page.text(at))) not in seen:
                seen.add(said)
                yield at


def line_as_sighting(page: Page, at: int) -> Sighting:
    """A line that no reader knows, with the rest of its message."""
    span = range(at, min(at + 5, len(page)))
    sighting = Sighting(
        "unknown", "inconclusive", message_at(page, at, span), at, span, locations=places(page, span), firm=False
    )
    inner = underlying(page, sighting)
    return inner if inner != sighting else sighting._replace(headline=sentence_at(page, at))


def _above_frames(page: Page, at: int) -> int:
    """The error line above a stack frame, or the line itself if it is no frame."""
    if not compiled(_FRAME).match(page.text(at)):
        return at
    return next((above for above, _ in page.matches(rf"(?!{_FRAME})\S", range(at, at - _DEEPEST_TRACE, -1))), at)
