"""The diagnosis that needs no model, put together from the ranked lines and what the tools in them report."""

from collections.abc import Callable, Iterable

import numpy as np

from tailplane.facts.context import FirstPass
from tailplane.facts.diagnosis import Diagnosis, Failure, Line
from tailplane.logs.advice import suggest_fix
from tailplane.logs.failures import Reported, find_reported, joined
from tailplane.logs.formats.gate import GATE
from tailplane.logs.formats.wording import is_furniture
from tailplane.logs.ranking.cues import Flags
from tailplane.logs.ranking.layout import Layout, lay_out
from tailplane.logs.ranking.outcome import Outcome
from tailplane.logs.ranking.pages import PAGE_LINES, read_excerpt
from tailplane.logs.ranking.passages import choose_passages, cite, confidence, signs_of_certainty, telling
from tailplane.logs.ranking.series import Column

MOST_STEP_LINES = 256_000
_BEST_LINES = 15
_LEAD_LINES = 2
_NEAR = 3
_TO_THE_END = 1 << 62
Again = Callable[[], Iterable[bytes]] | None


def diagnose(
    layout: Layout, cues: dict[str, Flags], chance: Column, weights: dict[str, float], outcome: Outcome, again: Again
) -> FirstPass:
    chance = _past_inputs(layout, chance)
    worth = telling(cues, chance)
    step = int(layout.step[chance.argmax()])
    # A job may go on after a failed step, and what the change broke may be in any that failed.
    failed_steps = np.unique(layout.step[layout.failing_exit]).tolist()
    others = [other for other in failed_steps if other != step] if len(failed_steps) > 1 else []
    reported, unread = _read_step(layout, step, worth, again)
    aside = [each.failure for each in reported if each.is_aside]
    reported = [each for each in reported if not each.is_aside]
    causes, unnamed = {each.failure.fingerprint: each.failure for each in reported}, reported[0].unnamed
    for other in others:
        found, skipped = _read_step(layout, other, np.where(layout.step == other, worth + 1e-9, 0), again)
        unread, unnamed = unread + skipped, unnamed + found[0].unnamed
        aside += [each.failure for each in found if each.is_aside]
        for each in (each for each in found if not each.is_aside):
            known = causes.get(each.failure.fingerprint)
            # The ranker's best lines may have brought this very report into the first step's causes.
            if known and known.evidence[0].first in each.lines:
                known = known.model_copy(update=each.failure.model_dump(include={"step", "command", "reproduce"}))
            causes[each.failure.fingerprint] = joined(known, each.failure) if known else each.failure
    failures = list(causes.values())
    top = failures[0]
    rows = _rows_of_cause(layout, top)
    passages = choose_passages(layout, cues, chance, rows, _barred(layout, cues, reported))
    sure = confidence(signs_of_certainty(layout, chance, passages), weights)
    diagnosis = Diagnosis(
        category=top.category,
        root_cause=top.summary,
        fix=suggest_fix(top),
        # The weights were fitted on failed jobs, so they take for granted that there is a failure to find.
        confidence=sure if outcome == "failed" else round(sure / 2, 2),
        evidence=tuple(cite(layout, passage) for passage in passages) if rows else top.evidence,
    )
    return FirstPass(
        diagnosis=diagnosis, failures=tuple(failures), unnamed_tests=unnamed, unread_lines=unread, aside=tuple(aside)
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
    """An action's inline script holds the words of every error that it can raise. Its annotation is the one it did."""
    best = chance.argmax()
    in_step = layout.step == layout.step[best]
    inputs, raised = layout.action_inputs & in_step, layout.annotated & in_step
    if not inputs[best] or not raised.any():
        return chance
    return np.where(raised, chance[best], np.where(in_step & ~inputs, chance, 0))


def _read_step(layout: Layout, step: int, worth: Column, again: Again) -> tuple[list[Reported], int]:
    """A step's causes, and how many of its lines were not read."""
    order = np.argsort(-worth, kind="stable")[:_BEST_LINES]
    best = [layout.lines[row] for row in order if worth[row] >= 0.1 * worth.max()]
    rows = np.flatnonzero(layout.step == step)
    lines, unread = _lines_of_step(layout, step)
    if unread and again:
        start = int(layout.numbers[rows[0]]) if step else 1
        stop = int(layout.numbers[rows[-1] + 1]) if rows[-1] + 1 < len(layout.lines) else _TO_THE_END
        whole = lay_out(read_excerpt(again(), MOST_STEP_LINES // PAGE_LINES, range(start, stop)))
        first = min(int(np.searchsorted(whole.numbers, start)), len(whole.lines) - 1)
        lines, unread = _lines_of_step(whole, int(whole.step[first]))
    return find_reported(lines, best, layout.step_names[step], _command(layout, step)), unread


def _lines_of_step(layout: Layout, step: int) -> tuple[list[Line], int]:
    """Those that the layout holds, and how many it lacks before the next step."""
    rows = np.flatnonzero(layout.step == step)
    lacking = layout.skipped_before[rows[0] + bool(step) : rows[-1] + 2]
    return layout.lines[rows[0] : rows[-1] + 1], int(lacking.sum())


def _command(layout: Layout, step: int) -> str | None:
    """What the step ran, where the runner echoes it."""
    rows = np.flatnonzero(layout.step == step)
    header, *echo = (layout.lines[int(row)].text for row in rows[:40])
    if header.startswith("$ "):
        return header.removeprefix("$ ")
    if not header.startswith("Run "):
        return None
    # GitHub lists a script and then its shell. An action has inputs instead, and is no command.
    shell = next((at for at, text in enumerate(echo) if text.startswith("shell: ")), None)
    if shell and not echo[0].startswith("with:"):
        return "\n".join(echo[:shell])
    name = header.removeprefix("Run ")
    return None if " " not in name and ("@" in name or echo[:1] == ["with:"]) else name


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
    aside = _beside_the_point(layout, cues, reported) if top.in_full else np.zeros(len(layout.lines), np.bool_)
    return [row for row, line in enumerate(layout.lines) if aside[row] or line.n in theirs or is_furniture(line.text)]


def _beside_the_point(layout: Layout, cues: dict[str, Flags], reported: list[Reported]) -> Flags:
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
