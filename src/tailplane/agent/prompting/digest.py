"""What an attempt tried, written from its facts and by no model."""

from collections.abc import Iterator, Sequence

from tailplane.agent.prompting.text import call_line, paragraphs
from tailplane.facts.lifecycle import GateAnswered, Opened, Rerun
from tailplane.facts.loop import Asked, Diagnosed, Digest, LandingProposed, LoopEnded, Prose, ToolCalled
from tailplane.facts.record import Fact, current_attempt, every, newest
from tailplane.facts.text import clip

NOTE_HEADING = "A person's note"
_MOST_CALLS = 40
_CALL_CHARS = 160
_PART_CHARS = 2000


def changed_paths(attempt: Sequence[Fact]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(path for call in every(attempt, ToolCalled) for path in call.changed))


def write_digest(attempt: Sequence[Fact]) -> Digest:
    parts = []
    if ended := newest(attempt, LoopEnded):
        parts.append(f"Outcome: {ended.outcome}. {ended.reason}")
    if changed := changed_paths(attempt):
        parts.append(f"Changed: {', '.join(changed)}")
    if asked := newest(attempt, Asked):
        parts.append(f"Asked: {asked.question}")
    if diagnosed := newest(attempt, Diagnosed):
        fix = f"\nFix: {diagnosed.diagnosis.fix}" if diagnosed.diagnosis.fix else ""
        parts.append(f"Diagnosed: {diagnosed.diagnosis.root_cause}{fix}")
    elif proposal := newest(attempt, LandingProposed):
        parts.append(f"Proposed: {proposal.headline}\n{proposal.description}")
    said = "".join(prose.text for prose in every(attempt, Prose)).strip()
    notes = f"Its last notes: {'…' if len(said) > _PART_CHARS else ''}{said[-_PART_CHARS:]}" if said else ""
    calls = _calls(every(attempt, ToolCalled))
    return Digest(text=paragraphs(*(clip(part, _PART_CHARS) for part in parts), calls, notes))


def last_attempt_tried(facts: Sequence[Fact]) -> tuple[str, str]:
    attempt = current_attempt(facts)
    return "What the last attempt tried", (newest(attempt, Digest) or write_digest(attempt)).text


def people_said(facts: Sequence[Fact]) -> Iterator[tuple[str, str]]:
    """Return people's answers, notes and reasons, each under a heading."""
    for fact in facts:
        match fact:
            case Opened() if fact.continues:
                yield from fact.continues.said
            case Rerun(cause="answered"):
                yield "A question, and a person's answer", f"Question: {fact.reason}\nAnswer: {fact.note}"
            case Rerun() if fact.note:
                yield NOTE_HEADING, fact.note
            case GateAnswered() if fact.reason:
                yield f"A person's reason for {'approving' if fact.approved else 'rejecting'} an attempt", fact.reason


def _calls(calls: Sequence[ToolCalled]) -> str:
    if not calls:
        return "No tool was called."
    heading = f"The last {_MOST_CALLS} of {len(calls)} tool calls:" if len(calls) > _MOST_CALLS else "Tool calls:"
    rows = (
        f"- {clip(call_line(call), _CALL_CHARS)}: {f'refused, {call.refused}' if call.refused else call.summary}"
        for call in calls[-_MOST_CALLS:]
    )
    return "\n".join([heading, *rows])
