"""What the model is told about the failure or the task, cut to a number of tokens."""

import re
from bisect import bisect_left
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from tailplane.agent.assignment import Assignment
from tailplane.agent.evidence.sources import Sources
from tailplane.agent.evidence.ticket import excerpt
from tailplane.agent.prompting.text import clip, clip_tokens, estimate_tokens, fence, numbered
from tailplane.facts.context import FirstPass, LogRead
from tailplane.facts.diagnosis import Failure, Line
from tailplane.reports.places import places_as_markdown
from tailplane.reports.wording import counted, more_causes, some_of, totals

_MOST_LOGS = 3
_SHORTEST_MENTION = 12
_NAMING_CHARS = 60


class Shares(NamedTuple):
    """Tokens for each part."""

    log: int
    diff: int
    failures: int

    def scaled(self, scale: float) -> "Shares":
        return Shares(*(int(share * scale) for share in self))


def briefing(assignment: Assignment, shares: Shares, notes: str = "") -> str:
    """Where not everything fits, keep what is nearest to the first pass's evidence and to what `notes` mention."""
    context, redact = assignment.context, assignment.redactor.redact
    first_pass = context.first_pass
    failures = first_pass.failures if first_pass else ()
    sections = [] if context.logs else _task(assignment, shares)

    logs = context.logs[:_MOST_LOGS]
    for index, log in enumerate(logs):
        # The log of the failure to fix first gets twice the share of each other one.
        tokens = shares.log * (1 if index else 2) // (len(logs) + 1)
        # What the change broke may lie far from the lines that the ranker chose.
        cited = _first_pass_lines(log, failures)
        window = list(({line.n: line for line in cited} | {line.n: line for line in log.window}).values())
        anchors = _mentioned(window, notes) | {line.n for line in cited}
        lines = _narrow(window, anchors or {line.n for line in log.window[-1:]}, tokens)
        labels = [redact(f"{name}: {value}") for name, value in (("job", log.job), ("step", log.step)) if value]
        text = "\n".join([*labels, numbered(lines)])
        sections.append(f"Source `log`, {len(lines)} of its {log.line_count} lines:\n{fence(text)}")

    if unshown := len(context.logs) - len(logs):
        sections.append(f"Not shown: {counted(unshown, 'more log')} of failed jobs.")

    diff = Sources(assignment).diff_lines()
    if lines := _narrow(diff, _mentioned(diff, notes) | {1}, shares.diff):
        heading = f"Source `diff`, the change under test, {len(lines)} of its {len(diff)} lines"
        sections.append(f"{heading}:\n{fence(numbered(lines))}")

    if first_pass and (failures[1:] or first_pass.test_count > 1 or first_pass.gap):
        in_all = totals(first_pass.test_count, failures, first_pass.left_out)
        sections.append(f"In all: {in_all}. {first_pass.gap or ''}".strip())

    if first_pass and failures and shares.failures:
        text = _listed(first_pass, failures, lambda failure: redact(_describe(failure)), shares.failures)
        sections.append(f"Failures found by pattern matching, which may be wrong and cannot be cited:\n{fence(text)}")

    # No tool can fetch other builds, so every request gets this, the last one too.
    if first_pass and (attributed := [failure for failure in failures if failure.because]):
        text = _listed(first_pass, attributed, lambda failure: redact(_attribution(failure)), shares.log // 6)
        sections.append(f"Attribution from comparing other builds and the diff, which cannot be cited:\n{fence(text)}")
    return "\n\n".join(sections)


def _task(assignment: Assignment, shares: Shares) -> list[str]:
    redact, ticket, located = assignment.redactor.redact, assignment.ticket, assignment.context.located
    sections = [f"The task:\n{fence(redact(assignment.claim.intent.text))}"]
    if ticket:
        lines = excerpt(ticket, 2 * shares.log)
        part = "whole" if len(lines) == len(ticket) else f"{len(lines)} of its {len(ticket)} lines"
        sections.append(f"Source `ticket`, which the task names, {part}:\n{fence(numbered(lines))}")
    if paths := assignment.claim.intent.paths:
        sections.append(f"The task is about these folders:\n{fence(redact(', '.join(paths)))}")
    if located and located.files:
        text = clip_tokens(redact(places_as_markdown(located)), shares.log * 2 // 3)
        sections.append(f"Places found by matching text, which may be wrong and are not evidence:\n{fence(text)}")
    return sections


def _listed(first_pass: FirstPass, failures: Sequence[Failure], describe: Callable[[Failure], str], tokens: int) -> str:
    """List the first items that fit, and count the others."""
    rows = [clip_tokens(describe(failures[0]), tokens)]
    tokens -= estimate_tokens(rows[0])
    for row in map(describe, failures[1:]):
        if (tokens := tokens - estimate_tokens(row) - 1) < 0:
            break
        rows.append(row)
    more = more_causes(failures[len(rows) :], first_pass.left_out)
    return "\n".join([*rows, f"… and {more}"] if more else rows)


def _describe(failure: Failure) -> str:
    details = {
        "tests": some_of(failure.tests, 1, total=failure.count) if failure.tests else None,
        "job": failure.job,
        "command": failure.command,
        "at": some_of(failure.locations, total=len(failure.locations) + failure.more_locations),
    }
    known = "".join(f"; {name}: {value}" for name, value in details.items() if value)
    return f"- {failure.category}, {failure.count}x: {failure.summary}{known}"


def _attribution(failure: Failure) -> str:
    return f"- {failure.attribution}, for {clip(failure.summary, _NAMING_CHARS)}\n  {' '.join(failure.because)}"


def _first_pass_lines(log: LogRead, failures: Sequence[Failure]) -> list[Line]:
    cited = (citation for failure in failures[:3] for citation in failure.evidence)
    own = (citation for citation in cited if citation.source == "log" and citation.job in (None, log.job))
    return [Line(n, text) for citation in own for n, text in enumerate(citation.quote.split("\n"), citation.first)]


def _mentioned(lines: Sequence[Line], notes: str) -> set[int]:
    numbers = set(re.findall(r"\d+", notes))

    def quoted(text: str) -> bool:
        text = text.strip("+- \t")
        return len(text) >= _SHORTEST_MENTION and text in notes

    return {line.n for line in lines if str(line.n) in numbers or quoted(line.text)}


def _narrow(lines: Sequence[Line], anchors: Collection[int], tokens: int) -> list[Line]:
    ordered = sorted(anchors)

    def distance(line: Line) -> int:
        at = bisect_left(ordered, line.n)
        return min(abs(line.n - anchor) for anchor in ordered[max(at - 1, 0) : at + 1])

    kept: list[Line] = []
    for line in sorted(lines, key=distance):
        tokens -= estimate_tokens(numbered([line])) + 1
        if tokens < 0 and kept:
            break
        kept.append(line)
    return sorted(kept)
