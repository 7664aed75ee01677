"""What the model is told about the failure or the task, cut to a number of tokens."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from tailplane.agent.assignment import Assignment
from tailplane.agent.evidence.sources import Sources
from tailplane.agent.evidence.ticket import excerpt
from tailplane.agent.prompting.log_excerpt import nearest, with_gaps_marked, without_noise
from tailplane.agent.prompting.text import clip_tokens, estimate_tokens, fence, fitting, numbered, template
from tailplane.facts.context import DiffRead, FirstPass, LogRead
from tailplane.facts.diagnosis import Failure, Line
from tailplane.facts.text import clip, some_of
from tailplane.reports.patches import readable_patch
from tailplane.reports.places import places_as_markdown
from tailplane.reports.proofs import is_proved, proof_text, verdict_of
from tailplane.reports.wording import counted, more_causes, totals

_MOST_LOGS = 3
_SHORTEST_MENTION = 12
_NAMING_CHARS = 60
_SUBJECT_CHARS = 80
_MOST_REASONS = 5
_PROOF_LINE_CHARS = 300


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
    sections = _remark(assignment) if context.logs else _task(assignment, shares)

    logs = context.logs[:_MOST_LOGS]
    change = [
        _diff(Sources(assignment).diff_lines(), notes, shares.diff),
        _commits(context.diff, shares.diff // 4),
        _versions(logs, shares.diff // 5, redact),
    ]
    change = list(filter(None, change))
    # The logs get the room that the change leaves.
    room = max(shares.log + shares.diff - sum(map(estimate_tokens, change)), shares.log * 3 // 4)
    experiments = _experiments(failures, shares.log // 3, redact)
    room -= min(estimate_tokens(experiments), room // 2) if experiments else 0
    for index, log in enumerate(logs):
        # The log of the failure to fix first gets twice the share of each other one.
        sections.append(_log(log, failures, notes, room * (1 if index else 2) // (len(logs) + 1), redact))
    if unshown := len(context.logs) - len(logs):
        sections.append(f"Not shown: {counted(unshown, 'more log')} of failed jobs.")
    sections += change

    if first_pass and (failures[1:] or first_pass.test_count > 1 or first_pass.gap):
        in_all = totals(first_pass.test_count, failures, first_pass.left_out)
        sections.append(f"In all: {in_all}. {first_pass.gap or ''}".strip())

    if first_pass and failures and shares.failures:
        text = _listed(first_pass, shares.failures, redact)
        sections.append(f"Failures found by pattern matching, which may be wrong and cannot be cited:\n{fence(text)}")

    # No tool can fetch other builds, so every request gets this, the last one too.
    sections += filter(None, [experiments, _repair(assignment, shares.diff)])
    if text := _attributions([each for each in failures if not is_proved(each)], shares.log // 5, redact):
        sections.append(f"Likely attribution, from other builds and the diff, which cannot be cited:\n{fence(text)}")
    return "\n\n".join(sections)


def _log(log: LogRead, failures: Sequence[Failure], notes: str, tokens: int, redact: Callable[[str], str]) -> str:
    # What the change broke may lie far from the lines that the ranker chose.
    cited = _first_pass_lines(log, failures)
    window = list(({line.n: line for line in cited} | {line.n: line for line in log.window}).values())
    anchors = _mentioned(window, notes) | {line.n for line in cited}
    # With no failure found, nothing says which lines are noise.
    window = without_noise(window, anchors) if cited else window
    lines = nearest(window, anchors or {line.n for line in log.window[-1:]}, tokens)
    labels = [redact(f"{name}: {value}") for name, value in (("job", log.job), ("step", log.step)) if value]
    text = "\n".join([*labels, with_gaps_marked(lines, log.line_count)])
    return f"Source `log`, {len(lines)} of its {log.line_count} lines:\n{fence(text)}"


def _diff(diff: Sequence[Line], notes: str, tokens: int) -> str:
    """The start of the list of files, then the hunks, which the summary has with the likeliest first."""
    if not diff:
        return ""
    hunks_from = next((at for at, line in enumerate(diff) if line.text.startswith("--- ")), 0)
    listing, hunks = [line for line in diff[:hunks_from] if line.text], diff[hunks_from:]
    lines = nearest(listing, {1}, tokens // 4)
    lines += nearest(hunks, _mentioned(hunks, notes) | {hunks[0].n}, tokens - estimate_tokens(numbered(lines)))
    heading = f"Source `diff`, the change under test, {len(lines)} of its {len(diff)} lines"
    return f"{heading}:\n{fence(with_gaps_marked(lines, len(diff)))}"


def _commits(diff: DiffRead | None, tokens: int) -> str:
    commits = diff.commits if diff else ()
    rows = [
        f"{commit.id[:8]} {clip(commit.subject, _SUBJECT_CHARS)}"
        + (f" (changes {commit.touches})" if commit.touches else "")
        for commit in commits
    ]
    if not (diff and (shown := fitting(rows, tokens))):
        return ""
    in_all = f"{'over ' if diff.has_more_commits else ''}{len(rows)}"
    part = f", {len(shown)} of {in_all}" if diff.has_more_commits or len(shown) < len(rows) else ""
    text = "\n".join(shown)
    return f"Commits since the base{part}, which cannot be cited:\n{fence(text)}"


def _versions(logs: Sequence[LogRead], tokens: int, redact: Callable[[str], str]) -> str:
    if not (logs and (passing := logs[0].passing)):
        return ""
    heading = "Source `passing-log`, not shown, is from when this job passed."
    if not (shown := fitting(map(redact, passing.versions), tokens)):
        return heading
    more = len(passing.versions) + passing.more_versions - len(shown)
    text = "\n".join([*shown, f"… and {more} more"] if more else shown)
    return f"{heading} Versions that differ since, which cannot be cited:\n{fence(text)}"


def _experiments(failures: Sequence[Failure], tokens: int, redact: Callable[[str], str]) -> str:
    rows = []
    for failure in failures:
        if proof := failure.proof:
            lines = [f"- {verdict_of(failure)}, for {clip(failure.summary, _NAMING_CHARS)}", *proof_text(proof, 2)]
            rows.append("\n  ".join(clip(redact(line), _PROOF_LINE_CHARS) for line in lines))
    if not rows:
        return ""
    shown = fitting(rows, tokens) or [clip_tokens(rows[0], tokens)]
    more = len(rows) - len(shown)
    text = "\n".join([*shown, f"… and {counted(more, 'more result')}"] if more else shown)
    return f"{template('experiments').strip()}\n{fence(text)}"


def _repair(assignment: Assignment, tokens: int) -> str:
    if (repair := assignment.context.repair) is None:
        return ""
    if repair.patch is None:
        return f"tailplane made no patch of its own:\n{fence(repair.why_not)}"
    patch = assignment.redactor.redact(readable_patch(b"".join(assignment.port.read_blob(repair.patch))))
    text = clip_tokens(f"{' '.join(repair.sentences)}\n\n{patch}", tokens)
    return f"{template('fallback').strip()}\n{fence(text)}"


def _attributions(failures: Sequence[Failure], tokens: int, redact: Callable[[str], str]) -> str:
    """Each verdict with its reasons, then what is known of the undecided causes. Nothing is said twice."""
    verdicts: dict[tuple[str, tuple[str, ...]], list[Failure]] = {}
    for failure in failures:
        if failure.because and failure.attribution != "unknown":
            verdicts.setdefault((failure.attribution, failure.because), []).append(failure)
    rows = [_attribution(alike) for alike in verdicts.values()]
    undecided = (reason for failure in failures if failure.attribution == "unknown" for reason in failure.because)
    if reasons := list(dict.fromkeys(undecided))[:_MOST_REASONS]:
        rows.append(f"- undecided{', for the others' if rows else ''}\n  {' '.join(reasons)}")
    rows = list(map(redact, rows))
    shown = fitting(rows, tokens) or [clip_tokens(row, tokens) for row in rows[:1]]
    more = len(rows) - len(shown)
    return "\n".join([*shown, f"… and {counted(more, 'more verdict')}"] if more else shown)


def _remark(assignment: Assignment) -> list[str]:
    if not (intent := assignment.claim.intent).is_remark:
        return []
    words = fence(assignment.redactor.redact(intent.text))
    return [f"The person who asked about this build wrote this, which may be wrong and cannot be cited:\n{words}"]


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


def _listed(first_pass: FirstPass, tokens: int, redact: Callable[[str], str]) -> str:
    """List the first failures that fit, and count the others."""
    described = (redact(_describe(failure)) for failure in first_pass.failures)
    rows = [clip_tokens(next(described), tokens)]
    rows += fitting(described, tokens - estimate_tokens(rows[0]))
    more = more_causes(first_pass.failures[len(rows) :], first_pass.left_out)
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


def _attribution(alike: Sequence[Failure]) -> str:
    first, others = alike[0], f" and {counted(len(alike) - 1, 'more cause')}" if alike[1:] else ""
    return f"- {first.attribution}, for {clip(first.summary, _NAMING_CHARS)}{others}\n  {' '.join(first.because)}"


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
