"""The distinct failures in a log's failing region, grouped by cause, with no model."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from tailplane.facts.diagnosis import Category, Citation, Failure, Instance, Line
from tailplane.logs.fingerprint import cause, fingerprint, identity
from tailplane.logs.formats.gate import GATE
from tailplane.logs.formats.page import Page, compiled
from tailplane.logs.formats.readers import read_all
from tailplane.logs.formats.remedy import is_advice, remedy
from tailplane.logs.formats.reproduce import reproduce
from tailplane.logs.formats.sighting import Sighting
from tailplane.logs.formats.underlying import underlying
from tailplane.logs.formats.unknown import guess
from tailplane.logs.formats.wording import category_of, is_boilerplate, likely_category, outside_cause, surroundings
from tailplane.logs.formats.workspaces import in_workspace

SUMMARY_WIDTH = 240
QUOTE_WIDTH = 400
_CITATIONS = 3
_QUOTED_LINES = 4
# A report that a passing build could also print counts only when one of this many best lines is in it.
_TOP = 6
# What stops a build earlier is fixed first, since it may be why the rest failed.
_STAGE: dict[Category, int] = {"resource": 0, "dependency": 1, "compile": 2}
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


def find_reported(lines: Sequence[Line], best: Sequence[Line], step: str | None, command: str | None) -> list[Reported]:
    """All of them, the one to fix first leading. `best` is the ranker's top lines, best first."""
    if not best:
        return []
    page = Page(sorted({line.n: line for line in (*best, *lines)}.values()))
    position = {line.n: at for at, line in enumerate(page.lines)}
    ranked = [position[line.n] for line in best]
    seen = read_all(page)
    sightings = _believed(seen, ranked) or [guess(page, ranked, step, command)]
    believed = {each.at for each in sightings}
    aside = [each for each in seen if each.firm and not each.outline and each.at not in believed]
    unnamed = max(_tally(page) - sum(bool(each.test) for each in sightings), 0)

    def reported(sightings: list[Sighting], *, is_aside: bool) -> Iterator[Reported]:
        groups: dict[str, list[Sighting]] = {}
        for sighting in (in_workspace(page, underlying(page, each)) for each in sightings):
            groups.setdefault(cause(sighting), []).append(sighting)
        for group in _in_order_of_fixing(list(groups.values()), ranked):
            in_full = group[0].firm and not group[0].outline
            yield Reported(_failure(page, group, step, command), _numbers(page, group), in_full, unnamed, is_aside)

    return [*reported(sightings, is_aside=False), *reported(aside, is_aside=True)]


def joined(known: Failure, other: Failure) -> Failure:
    """One cause that was reported twice."""
    tests = tuple(dict.fromkeys((*known.tests, *other.tests)))
    keys = {each.key for each in known.instances}
    instances = (*known.instances, *(each for each in other.instances if each.key not in keys))
    count = max(known.count, other.count, len(tests))
    return known.model_copy(update={"tests": tests, "count": count, "instances": instances})


def _tally(page: Page) -> int:
    """The last one, since a test's own output may hold another."""
    counts = [(at, int(found[1])) for keyword, pattern in _TALLIES for at, found in page.find(keyword, pattern)]
    return max(counts, default=(0, 0))[1]


def _numbers(page: Page, group: list[Sighting]) -> set[int]:
    return {page.lines[at].n for each in group for at in (*each.span, *each.also) if at < len(page)}


def _believed(sightings: list[Sighting], ranked: list[int]) -> list[Sighting]:
    """A tool's verdicts stand once the ranker points at any of them; loose errors only where there is no verdict."""
    firm = [each for each in sightings if each.firm]
    backed = {each.tool for each in firm if _rank(each, ranked) < len(ranked)}
    if verdicts := [each for each in firm if each.tool in backed or each.test]:
        # A build tool that gives only an outline may have been stopped by a full disk.
        exhausted = [each for each in sightings if not each.firm and each.category == "resource"]
        return exhausted[:1] + verdicts if all(each.outline for each in verdicts) else verdicts
    loose = min((each for each in sightings if not each.firm), key=lambda each: _rank(each, ranked), default=None)
    return [loose] if loose and _rank(loose, ranked) < min(_TOP, len(ranked)) else []


def _rank(sighting: Sighting, ranked: list[int]) -> int:
    near = range(sighting.span.start - 1, sighting.span.stop + 1)
    return next((rank for rank, at in enumerate(ranked) if at in near or at in sighting.also), len(ranked))


def _in_order_of_fixing(groups: list[list[Sighting]], ranked: list[int]) -> list[list[Sighting]]:
    """By stage, then by the ranker's faith in the tool, then the error that fails most tests or comes first."""
    faith: dict[str, int] = {}
    for group in groups:
        for each in group:
            faith[each.tool] = min(faith.get(each.tool, len(ranked)), _rank(each, ranked))

    def key(group: list[Sighting]) -> tuple[int, int, int, int]:
        first = group[0]
        return _STAGE.get(first.category, len(_STAGE)), faith[first.tool], -len(_tests(group)), first.at

    return sorted(groups, key=key)


def _failure(page: Page, group: list[Sighting], step: str | None, command: str | None) -> Failure:
    first, tests = group[0], _tests(group)
    # Each report's most telling place comes before any report's callers, and the commonest of those leads.
    leading = Counter(each.locations[0] for each in group if each.locations)
    locations = [*(place for place, _ in leading.most_common()), *first.locations]
    advice, rerun = remedy(page, group), None if first.message == GATE else reproduce(first, command)
    return Failure(
        step=step,
        command=command,
        category=_category(first, f"{step or ''} {command or ''}"[:SUMMARY_WIDTH]),
        summary=_cut(_summary(first.message, advice, rerun), SUMMARY_WIDTH),
        count=len(tests) or len({(each.message, each.locations[:1]) for each in group}),
        tests=tuple(tests),
        locations=tuple(dict.fromkeys(locations)),
        # "Exit code 1" says nothing of a cause, so only the same command may match it.
        fingerprint=fingerprint(group, (command or "") if is_boilerplate(first.message) else ""),
        reproduce=rerun,
        remedy=advice,
        evidence=_evidence(page, first, (*first.also, *(each.at for each in group[1:]))),
        instances=tuple(_instance(page, each, command) for each in group),
    )


def _instance(page: Page, sighting: Sighting, command: str | None) -> Instance:
    return Instance(
        key=identity(sighting),
        summary=_cut(" ".join(sighting.message.split()), SUMMARY_WIDTH),
        locations=sighting.locations,
        evidence=_evidence(page, sighting, sighting.also),
        reproduce=reproduce(sighting, command),
    )


def _summary(message: str, advice: str | None, command: str | None) -> str:
    """What went wrong, without the remedy, which is shown apart."""
    if advice and is_advice(message):
        named = compiled(r": (\S+\.\w+)$").search(message)
        message = f"{f'`{command}`' if command else 'The step'} failed{f' on {named[1]}' if named else ''}"
    elif advice and (rest := message.removesuffix(advice)).endswith((". ", "! ")):
        message = rest
    return " ".join(message.split())


def _category(sighting: Sighting, hints: str) -> Category:
    message = sighting.message
    if sighting.category == "inconclusive" and message != GATE:
        known = category_of(message) or category_of(hints)
        return known or likely_category(message) or likely_category(hints) or "inconclusive"
    if sighting.category in ("dependency", "container", "config"):
        return outside_cause(message) or sighting.category
    if sighting.category == "test" and "assert" not in message.lower():
        return surroundings(message) or "test"
    return sighting.category


def _tests(group: list[Sighting]) -> list[str]:
    return list(dict.fromkeys(each.test for each in group if each.test))


def _evidence(page: Page, sighting: Sighting, others: Iterable[int]) -> tuple[Citation, ...]:
    """The error line with the rest of its paragraph, then single lines that add to it."""
    lines, end = page.lines, sighting.at + 1
    limit = min(sighting.at + _QUOTED_LINES, sighting.span.stop, len(page))
    while end < limit and lines[end].n == lines[end - 1].n + 1 and not is_boilerplate(page.text(end)):
        end += 1
    rest = [at for at in dict.fromkeys(others) if not sighting.at <= at < end]
    return (_cite(lines[sighting.at : end]), *(_cite([lines[at]]) for at in rest[: _CITATIONS - 1]))


def _cite(lines: Sequence[Line]) -> Citation:
    quote = "\n".join(_cut(line.text, QUOTE_WIDTH) for line in lines)
    return Citation(source="log", first=lines[0].n, last=lines[-1].n, quote=quote)


def _cut(text: str, width: int) -> str:
    return text if len(text) <= width else f"{text[: width - 1]}…"
