"""The distinct failures in a log's failing region, grouped by cause, with no model."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

from tailplane.facts.diagnosis import Citation, Failure, Instance, Line
from tailplane.facts.text import clip
from tailplane.logs.categories import categorise
from tailplane.logs.commands.logged import command_before, environment_of
from tailplane.logs.commands.reproduce import reproduce
from tailplane.logs.fingerprint import by_cause, context_of, fingerprint, identity
from tailplane.logs.formats.gate import GATE
from tailplane.logs.grouping import other_rules
from tailplane.logs.headline.candidates import STAGE, Candidate
from tailplane.logs.headline.model import HeadlineModel, Scored
from tailplane.logs.headline.region import Region
from tailplane.logs.sightings.page import Page
from tailplane.logs.sightings.remedy import remedy
from tailplane.logs.sightings.sighting import Sighting
from tailplane.logs.sightings.wording import is_boilerplate, is_decoration

_SUMMARY_WIDTH = 240
_QUOTE_WIDTH = 400
_CITATIONS = 3
_QUOTED_LINES = 4
# Beside the lead, another tool's verdict is a cause only when one of this many best lines is in it.
_BEST_LINES = 15
# The closing counts of pytest, jest and vitest, cargo, mocha and RSpec.
_TALLIES = (
    (" failed", r"(?:=+ )?(\d{1,9}) failed(?:, \d+ \w+)* in \d"),
    (" failed", r"Tests:? +(\d{1,9}) failed\b"),
    (" failed", r"test result: FAILED\. \d+ passed; (\d{1,9}) failed"),
    (" failing", r"(\d{1,9}) failing$"),
    (" example", r"\d+ examples?, (\d{1,9}) failures?\b"),
)


class Reported(NamedTuple):
    failure: Failure
    lines: set[int]
    """The numbers of the lines that report it."""
    in_full: bool
    """Whether a tool's verdict says both what failed and why."""
    unnamed: int = 0
    """How many more tests the step's closing count says failed than were found, over all its causes."""
    is_aside: bool = False
    """A tool's error that the ranker does not point at. It is a cause only where a comparison shows it to be new."""


def find_reported(
    region: Region, ranked: Sequence[Scored], reports: Sequence[Candidate], model: HeadlineModel
) -> list[Reported]:
    """A step's causes, the best candidate first. At most one is listed that no tool's verdict backs."""
    own = [each for each in ranked if each.candidate.region is region]
    lead = own[0].candidate
    by_tool = {each.candidate.first.tool: each for each in own if each.candidate.first.firm}
    verdicts = [each for each in reports if each.region is region and each.first.firm and each is not lead]
    backed = {lead.first.tool, *(each.first.tool for each in verdicts if _is_pointed_at(each))}

    def is_listed(verdict: Candidate) -> bool:
        # A wrapper's summary adds nothing to the leading cause.
        return bool(verdict.first.test) or (
            verdict.first.tool in backed and (lead.first.outline or not verdict.first.outline)
        )

    def order(verdict: Candidate) -> tuple[int, float]:
        return STAGE.get(verdict.first.category, len(STAGE)), -by_tool[verdict.first.tool].score

    listed = [lead, *sorted(filter(is_listed, verdicts), key=order)]
    aside = [each for each in verdicts if not is_listed(each) and not each.first.outline]
    unnamed = max(_tally(region.page) - sum(bool(seen.test) for each in listed for seen in each.sightings), 0)

    @cache
    def confidence(tool: str | None) -> float:
        """The chance that this tool's report is a cause. Other steps and other tools' verdicts do not lower it."""
        chosen = by_tool[tool] if tool else own[0]
        return model.chance_of(chosen, ranked) if chosen is ranked[0] else model.chance_alone(chosen, own)

    def reported(candidate: Candidate, *, is_aside: bool) -> Reported:
        first = candidate.first
        sure = confidence(
            None if candidate is lead or (lead.first.firm and first.tool == lead.first.tool) else first.tool
        )
        numbers = {region.page.lines[at].n for at in candidate.lines}
        return Reported(_failure(region, candidate.sightings, sure), numbers, first.is_full, unnamed, is_aside)

    return [*(reported(each, is_aside=False) for each in listed), *(reported(each, is_aside=True) for each in aside)]


def summary_of(sighting: Sighting) -> str:
    return clip(" ".join(sighting.shown.split()), _SUMMARY_WIDTH)


def joined(known: Failure, other: Failure) -> Failure:
    """Merge two reports of one cause."""
    tests = tuple(dict.fromkeys((*known.tests, *other.tests)))
    keys = {each.key for each in known.instances}
    instances = (*known.instances, *(each for each in other.instances if each.key not in keys))
    count = max(known.count, other.count, len(tests))
    return known.model_copy(update={"tests": tests, "count": count, "instances": instances})


def _tally(page: Page) -> int:
    """The runner's closing count of failed tests. The last is taken, since a test's output may hold another."""
    counts = [(at, int(found[1])) for keyword, pattern in _TALLIES for at, found in page.find(keyword, pattern)]
    return max(counts, default=(0, 0))[1]


def _is_pointed_at(verdict: Candidate) -> bool:
    region = verdict.region
    best = (at for at in region.ranked[:_BEST_LINES] if region.chance[at] >= 0.1 * region.chance[region.ranked[0]])
    return any(near in verdict.lines for at in best for near in (at - 1, at, at + 1))


def _failure(region: Region, group: list[Sighting], confidence: float) -> Failure:
    page, environment = region.page, environment_of(region.page)
    command = region.command or command_before(page, group[0].at)

    def rerun_of(sighting: Sighting) -> str | None:
        return None if sighting.message == GATE else reproduce(sighting, command, environment, region.step)

    first, tests = group[0], _tests(group)
    # Each report's most telling place comes before any report's callers, and the commonest of those leads.
    leading = Counter(each.locations[0] for each in group if each.locations)
    locations = [*(place for place, _ in leading.most_common()), *first.locations]
    advice, rerun = remedy(page, group), rerun_of(first)
    context = [] if first.message == GATE else context_of(page, first, region.command)
    causes = {fingerprint(part, context): part for part in by_cause(group)}
    more = f" (and {rules} other rule{'s' * (rules > 1)})" if (rules := other_rules(group)) else ""
    return Failure(
        step=region.step,
        command=command,
        category=categorise(first, region, command),
        summary=clip(_summary(first.shown, advice), _SUMMARY_WIDTH - len(more)) + more,
        count=len(tests) or len({(each.message, each.locations[:1]) for each in group}),
        confidence=confidence,
        tests=tuple(tests),
        locations=tuple(dict.fromkeys(locations)),
        fingerprint=fingerprint(group, context),
        reproduce=rerun,
        remedy=advice,
        evidence=_evidence(page, first, (*first.also, *(each.at for each in group[1:]))),
        instances=tuple(
            _instance(page, each, rerun_of(each), cause) for cause, part in causes.items() for each in part
        ),
    )


def _instance(page: Page, sighting: Sighting, rerun: str | None, cause: str) -> Instance:
    return Instance(
        key=identity(sighting),
        cause=cause,
        summary=summary_of(sighting),
        locations=sighting.locations,
        evidence=_evidence(page, sighting, sighting.also),
        reproduce=rerun,
    )


def _summary(message: str, advice: str | None) -> str:
    """What went wrong, without a remedy that follows it, which is shown apart."""
    if advice and (rest := message.removesuffix(advice)).endswith((". ", "! ")):
        message = rest
    return " ".join(message.split())


def _tests(group: list[Sighting]) -> list[str]:
    return list(dict.fromkeys(each.test for each in group if each.test))


def _evidence(page: Page, sighting: Sighting, others: Iterable[int]) -> tuple[Citation, ...]:
    """The error line with the rest of its paragraph, then single lines that add to it."""
    lines, end = page.lines, sighting.at + 1
    limit = min(sighting.at + _QUOTED_LINES, sighting.span.stop, len(page))
    while end < limit and lines[end].n == lines[end - 1].n + 1:
        if is_boilerplate(page.text(end)) or is_decoration(page.text(end)):
            break
        end += 1
    rest = [at for at in dict.fromkeys(others) if not sighting.at <= at < end]
    return (_cite(lines[sighting.at : end]), *(_cite([lines[at]]) for at in rest[: _CITATIONS - 1]))


def _cite(lines: Sequence[Line]) -> Citation:
    quote = "\n".join(clip(line.text, _QUOTE_WIDTH) for line in lines)
    return Citation(source="log", first=lines[0].n, last=lines[-1].n, quote=quote)
