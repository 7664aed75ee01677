"""What the rules, other agents and people have to say to the agent."""

from collections.abc import Iterator

from tailplane.agent.assignment import Assignment
from tailplane.agent.earlier_findings import earlier_findings
from tailplane.agent.prompting.digest import last_attempt_tried, people_said
from tailplane.agent.prompting.text import clip_tokens, fence, paragraphs, template
from tailplane.facts.lifecycle import Edits, Opened, Rerun
from tailplane.facts.record import current_attempt, earlier_edits, newest, touched_paths

# Enough for the longest answer that a person may give, so only a small context cuts one.
_PART_TOKENS = 17_000
_FINDINGS_TOKENS = 40_000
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
    """Empty for a first attempt."""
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
    before = earlier[: len(earlier) - len(current_attempt(earlier))]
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
