"""The diagnosis that needs no model, put together from the ranked lines and what the tools in them report."""

from collections.abc import Sequence

import numpy as np

from tailplane.facts.context import FirstPass
from tailplane.facts.diagnosis import SURE_ENOUGH, Diagnosis, Failure, Rival
from tailplane.logs.advice import suggest_fix
from tailplane.logs.failures import Reported, find_reported, joined, summary_of
from tailplane.logs.formats.gate import GATE
from tailplane.logs.headline.candidates import Candidate, candidates_in, reports_in
from tailplane.logs.headline.model import HeadlineModel, Scored, agree
from tailplane.logs.headline.region import Again, Region, region_of
from tailplane.logs.headline.signs import Signs, signs_of
from tailplane.logs.ranking.cues import Flags
from tailplane.logs.ranking.layout import Layout
from tailplane.logs.ranking.outcome import Outcome
from tailplane.logs.ranking.passages import choose_passages, cite, evidence_weight
from tailplane.logs.ranking.series import Column
from tailplane.logs.sightings.wording import is_decoration

_LEAD_LINES = 2
_NEAR = 3
_MOST_RIVALS = 2
# In log odds. A candidate further behind than this is no rival worth a reader's time.
_RIVAL_WITHIN = 3.5


def regions_of(layout: Layout, cues: dict[str, Flags], chance: Column, again: Again) -> list[Region]:
    """Every step that failed, since a job may go on after one, and the step with the likeliest line."""
    chance = _past_inputs(layout, chance)
    steps = layout.suspects(likeliest=int(layout.step[chance.argmax()]))
    return [region_of(layout, step, evidence_weight(cues, chance), again) for step in sorted(steps)]


def rank_causes(regions: Sequence[Region], model: HeadlineModel) -> tuple[list[Scored], list[Candidate]]:
    """The candidates for the headline, the best first, and every report that a reader sees."""
    described: list[tuple[Candidate, Signs]] = []
    every_report = []
    for region in regions:
        reports = reports_in(region)
        candidates = candidates_in(region, reports)
        described += zip(candidates, signs_of(region, candidates), strict=True)
        every_report += reports
    return model.rank(described), every_report


def diagnose(
    layout: Layout, cues: dict[str, Flags], chance: Column, model: HeadlineModel, outcome: Outcome, again: Again
) -> FirstPass:
    regions = regions_of(layout, cues, chance, again)
    ranked, reports = rank_causes(regions, model)
    leading = ranked[0].candidate.region
    regions = [leading, *(region for region in regions if region is not leading and layout.lists(region.index))]
    by_step = [find_reported(region, ranked, reports, model) for region in regions]
    causes: dict[str, Failure] = {}
    for each in (each for found in by_step for each in found if not each.is_aside):
        # The weights were fitted on failed jobs, so they take for granted that there is a failure to find.
        failure = each.failure if outcome == "failed" else _half_as_sure(each.failure)
        known = causes.get(failure.fingerprint)
        causes[failure.fingerprint] = joined(known, failure) if known else failure
    top = next(iter(causes.values()))
    rows = _rows_of_cause(layout, top)
    barred = _barred(layout, cues, [each for each in by_step[0] if not each.is_aside])
    passages = choose_passages(layout, cues, _past_inputs(layout, chance), rows, barred)
    diagnosis = Diagnosis(
        category=top.category,
        root_cause=top.summary,
        fix=suggest_fix(top),
        confidence=top.confidence or 0,
        evidence=tuple(cite(layout, passage) for passage in passages) if rows else top.evidence,
        candidates=_rivals(ranked) if (top.confidence or 0) < SURE_ENOUGH else (),
    )
    return FirstPass(
        diagnosis=diagnosis,
        failures=tuple(causes.values()),
        unnamed_tests=sum(found[0].unnamed for found in by_step),
        unread_lines=sum(region.unread for region in regions),
        aside=tuple(each.failure for found in by_step for each in found if each.is_aside),
    )


def _half_as_sure(failure: Failure) -> Failure:
    return failure.model_copy(update={"confidence": round((failure.confidence or 0) / 2, 2)})


def _rivals(ranked: Sequence[Scored]) -> tuple[Rival, ...]:
    chosen = [ranked[0].candidate]
    for candidate, _, score in ranked[1:]:
        is_new = not any(agree(each, candidate) or agree(candidate, each) for each in chosen)
        if is_new and score > ranked[0].score - _RIVAL_WITHIN and len(chosen) <= _MOST_RIVALS:
            chosen.append(candidate)
    return tuple(
        Rival(summary=summary_of(each.first), line=each.region.page.lines[each.first.at].n) for each in chosen[1:]
    )


def no_failure(layout: Layout) -> FirstPass:
    diagnosis = Diagnosis(
        category="inconclusive",
        root_cause="The job in this log ran to its end with no failed step."
        if layout.runner_says_passed
        else "No failure was found: the log has no failing exit status and no error that stands.",
        fix="If the build is red, give the whole log of the job that failed, with its standard error.",
        confidence=0,
        evidence=(),
    )
    return FirstPass(diagnosis=diagnosis, failures=())


def _past_inputs(layout: Layout, chance: Column) -> Column:
    """Move the best chance from an action's inline script, which spells out every error, to the one it raised."""
    best = chance.argmax()
    in_step = layout.step == layout.step[best]
    inputs, raised = layout.action_inputs & in_step, layout.annotated & in_step
    if not inputs[best] or not raised.any():
        return chance
    return np.where(raised, chance[best], np.where(in_step & ~inputs, chance, 0))


def _rows_of_cause(layout: Layout, failure: Failure) -> list[int]:
    first = failure.evidence[0]
    rows = np.flatnonzero((layout.numbers >= first.first) & (layout.numbers <= first.last))
    lead = [int(row) for row in rows[:_LEAD_LINES]]
    if not lead:
        return []
    above = range(lead[0] - 1, max(lead[0] - _NEAR, 0) - 1, -1)
    # The statement that raised the error is marked just above it, and the values compared may follow a blank line.
    marked = next((row for row in above if layout.lines[row].text.startswith("> ") and failure.tests), lead[0])
    below = range(lead[-1] + 1, min(lead[-1] + _NEAR, len(layout.lines)))
    values = [row for row in below if failure.summary.endswith(f": {layout.lines[row].text.strip()}")]
    return [*lead, *range(lead[0] - 1, marked - 1, -1), *values]


def _barred(layout: Layout, cues: dict[str, Flags], reported: list[Reported]) -> list[int]:
    """Rows that are no evidence of the first cause. Other failed tests are shown with their own lines."""
    top, *others = reported
    if top.failure.summary == GATE:
        return list(range(len(layout.lines)))
    theirs = {n for each in others if each.failure.tests for n in each.lines} - top.lines
    aside = _irrelevant_rows(layout, cues, reported) if top.in_full else np.zeros(len(layout.lines), np.bool_)
    return [row for row, line in enumerate(layout.lines) if aside[row] or line.n in theirs or is_decoration(line.text)]


def _irrelevant_rows(layout: Layout, cues: dict[str, Flags], reported: list[Reported]) -> Flags:
    """Once a tool has said what failed, only its report, other verdicts and other failed steps are worth citing."""

    def any_of(*groups: str) -> Flags:
        return np.asarray(np.any([cues[group] for group in groups], axis=0))

    own = np.isin(layout.numbers, list(reported[0].lines))
    in_its_step = np.isin(layout.step, layout.step[own])
    in_a_failed_step = np.isin(layout.step, layout.step[layout.failing_exit])
    near = np.convolve(own, np.ones(2 * _NEAR + 1))[_NEAR:-_NEAR] > 0
    other_reports = np.isin(layout.numbers, [n for each in reported for n in each.lines])
    sums_up = any_of("failure_list", "tally", "aftermath")
    routine = any_of("warning", "success", "progress", "echo") & ~any_of("error", "fail")
    relevant = np.where(in_its_step, near | other_reports | sums_up, in_a_failed_step) & ~routine & ~cues["boilerplate"]
    return np.asarray(~(own | relevant))
