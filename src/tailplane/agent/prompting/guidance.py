"""What the rules, earlier flights, other agents and people have to say to the agent."""

from collections.abc import Iterator

from tailplane.agent.assignment import Assignment
from tailplane.agent.prompting.digest import last_attempt_tried, people_said
from tailplane.agent.prompting.text import clip_tokens, fence, paragraphs, template
from tailplane.facts.findings import Consulted, Finding
from tailplane.facts.lifecycle import Edits, Opened, Rerun
from tailplane.facts.record import earlier_attempts, earlier_edits, newest, touched_paths
from tailplane.reports.escaping import one_line
from tailplane.reports.findings import citation_status, origin_of
from tailplane.reports.ledger import NOT_VERIFIED, STOPS

# Enough for the longest answer that a person may give, so only a small context cuts one.
_PART_TOKENS = 17_000
_FINDINGS_TOKENS = 40_000
# A finding's heading, and enough of its text to be of use.
_LEAST_TOKENS = 400
_FILES: dict[Edits, str] = {
    "kept": "The earlier edits are still in the files. Mend or undo them as needed, and do not make them again.",
    "fresh": "The earlier edits are gone, as a person asked: the files are as they were committed.",
    "out-of-scope": "The earlier edits are gone, as they broke the scope: the files are as they were committed.",
}


def guidance(assignment: Assignment, context_tokens: int | None = None) -> str:
    """The end of the instructions, from the most trusted to the least. Alike in every request of an attempt."""
    room = min(context_tokens // 10, _FINDINGS_TOKENS) if context_tokens else _FINDINGS_TOKENS
    claim, redact = assignment.claim, assignment.redactor.redact
    learned = claim.envelope.learned.get(claim.environment or "")
    return paragraphs(
        *map(redact, (claim.envelope.brief, *claim.envelope.instructions)),
        redact(f"What has been learned about this environment:\n{learned}") if learned else "",
        f"A note from the agent that proposed this work:\n{fence(redact(claim.note))}" if claim.note else "",
        earlier_findings(assignment, room),
    )


def handover(assignment: Assignment, scale: float) -> str:
    """Tell the agent about earlier attempts. It is empty for a first attempt."""
    parts = [
        f"{heading}:\n{fence(clip_tokens(assignment.redactor.redact(text), int(_PART_TOKENS * scale**2)))}"
        for heading, text in _from_earlier_attempts(assignment)
    ]
    if not parts:
        return ""
    edits = earlier_edits(assignment.claim.earlier)
    return paragraphs(template("handover"), _FILES[edits] if edits else "", *parts)


def _from_earlier_attempts(assignment: Assignment) -> Iterator[tuple[str, str]]:
    earlier = assignment.claim.earlier
    before = earlier_attempts(earlier)
    if rerun := newest(earlier, Rerun):
        yield last_attempt_tried(before)
        if rerun.cause != "answered":
            yield "Why it was not accepted", rerun.reason
    elif (opened := newest(earlier, Opened)) and opened.continues:
        yield from opened.continues.account
    else:
        return
    # Only up to the attempt's first fact, so that the text is alike in every request.
    if earlier_edits(earlier) == "kept":
        yield "The files that were edited", "\n".join(touched_paths(earlier[: len(before) + 1]))
    yield from people_said(earlier)


def earlier_findings(assignment: Assignment, tokens: int) -> str:
    """Share `tokens` among the findings, leaving out the oldest when a share would be too small."""
    states = {one.flight: one for one in assignment.consulted}
    findings = [one for one in assignment.claim.findings if one.provenance.flight in states]
    if not findings:
        return ""
    shown = findings[: max(tokens // _LEAST_TOKENS, 1)]
    left_out = ", ".join(str(one.provenance.flight) for one in findings[len(shown) :])
    return paragraphs(
        template("findings"),
        *(_finding(one, states[one.provenance.flight], assignment, tokens // len(shown)) for one in shown),
        f"There is no room for the findings of these flights: {left_out}." if left_out else "",
        template("findings-end"),
    )


def _finding(finding: Finding, state: Consulted, assignment: Assignment, tokens: int) -> str:
    lines = [f"Flight {state.flight} ({origin_of(finding.provenance)})", *_trees(finding, state, assignment)]
    if finding.disputes:
        lines.append("A person has disputed this finding.")
    if finding.stop_reason not in (None, "goal_answered"):
        lines.append(f"Its investigation did not reach an answer: {STOPS[finding.stop_reason].lower()}.")
    if state.withheld:
        return "\n".join([*lines, "Its text is withheld, because it draws on a file that is hidden from this flight."])
    redact = assignment.redactor.redact
    # What qualifies the text goes first, where no cut removes it, and is fenced apart, so the text cannot forge it.
    if notes := "\n".join(_notes(finding, state)):
        lines += ["Notes on it:", fence(clip_tokens(redact(notes), tokens // 3))]
        tokens -= tokens // 3
    return "\n".join(
        [*lines, "What it says:", fence(clip_tokens(redact(f"{finding.title}\n\n{finding.text}"), tokens))]
    )


def _trees(finding: Finding, state: Consulted, assignment: Assignment) -> Iterator[str]:
    now = assignment.repository.commit[:12] if assignment.repository else ""
    for name, commit in finding.provenance.commits.items():
        then = commit[:12]
        told = {
            "same": f"the tree is at the same commit, {then}.",
            "moved": f"the tree has moved from {then} to {now}. Check what the finding names before you rely on it.",
            "not-fetched": f"this flight did not fetch that repository, which was at {then}.",
        }
        yield f"{one_line(name)}: {told[state.trees[name]]}"


def _notes(finding: Finding, state: Consulted) -> Iterator[str]:
    yield from (one_line(f"Disputed by {one.by}: {one.reason}") for one in reversed(finding.disputes))
    yield from (f"Cited: {citation_status(one)}" for one in state.citations if one.status != "unchanged")
    yield from (one_line(f"Still open: {item}") for item in finding.unproven)
    yield from (one_line(f"{NOT_VERIFIED.capitalize()}: {item}") for item in finding.unverified)
    yield from (f"Cited: {citation_status(one)}" for one in state.citations if one.status == "unchanged")
