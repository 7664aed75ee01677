"""Asks the model for a typed diagnosis, checks every citation in it, and lets the model repair the bad ones."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Annotated

from pydantic import BaseModel, Field, StringConstraints, ValidationError

from tailplane.agent.assignment import Assignment
from tailplane.agent.evidence.citations import (
    DraftCitation,
    check_citation,
    is_no_evidence,
    misquoted_from_log,
    misquoted_in_cause,
)
from tailplane.agent.evidence.sources import Sources
from tailplane.agent.model.client import text_of
from tailplane.agent.model.conversation import Conversation
from tailplane.agent.model.replies import Flaw, Unfinished
from tailplane.agent.model.spending import CapReached
from tailplane.agent.model.turns import Turn
from tailplane.agent.prompting.prompt import LONGEST_STATEMENT, MOST_CITATIONS, diagnosis_request
from tailplane.agent.prompting.text import fence, problems, template
from tailplane.facts.diagnosis import Category, Citation, Diagnosis, RejectedCitation
from tailplane.facts.errors import ServiceError
from tailplane.facts.loop import Diagnosed, Notice
from tailplane.facts.text import clip
from tailplane.ledger import Investigation
from tailplane.reports.wording import NO_EVIDENCE

_MOST_CONFIDENCE_UNSUPPORTED = 0.3
_MISQUOTED = "The root_cause puts this in quotation marks, and the log does not say it."


class _Draft(BaseModel):
    """The diagnosis as a model writes it. A wordy one is cut, not refused, as some providers enforce no lengths."""

    category: Category
    root_cause: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
    fix: Annotated[str, StringConstraints(strip_whitespace=True)]
    confidence: float = Field(ge=0, le=1)
    evidence: list[DraftCitation]

    @classmethod
    def parse(cls, reply: str) -> "_Draft":
        """Models that are only asked for JSON tend to wrap it in a code fence or a sentence."""
        return cls.model_validate_json(reply[max(reply.find("{"), 0) : reply.rfind("}") + 1 or None])


class _Malformed(Exception):
    """The reply is not a diagnosis, for the reason given."""


def diagnose(
    assignment: Assignment, conversation: Conversation, turns: Sequence[Turn], ledger: Investigation | None
) -> Diagnosed:
    """A malformed reply gets one more try, and quotes that do not check get one repair."""
    shown = (result.text() for turn in turns for result in turn.results)
    port, sources = assignment.port, Sources(assignment, shown=shown, ledger=ledger)

    def ask(correction: str = "") -> Diagnosed:
        build = partial(diagnosis_request, assignment, turns, correction, ledger=ledger)
        try:
            return _check(_Draft.parse(text_of(conversation.ask(build, second_try=False))), sources)
        except Unfinished as unfinished:
            if unfinished.flaw in (Flaw.REFUSED, Flaw.BROKEN_OFF) or (correction and unfinished.flaw is Flaw.CUT_OFF):
                raise
            raise _Malformed(unfinished.flaw.value) from None
        except ValidationError as error:
            raise _Malformed(problems(error)) from None

    try:
        checked = ask()
    except _Malformed as first:
        port.report(Notice(text=f"The model's diagnosis was malformed ({first}), so it is asked once more."))
        try:
            checked = ask(template("malformed", problem=first))
        except _Malformed as second:
            raise ServiceError(
                f"The model {conversation.model} twice sent a malformed diagnosis ({second}); "
                "try again or choose another with --model."
            ) from None
    if not (faults := _to_repair(checked)):
        return checked

    port.report(Notice(text=f"{len(faults)} of the model's quotes did not check, so it may repair them once."))
    with suppress(_Malformed, ServiceError, CapReached):
        return _after_repair(checked, ask(_repair_request(checked, faults)))
    port.report(Notice(text="The repair failed, so only the quotes that checked are kept."))
    return checked


def _check(draft: _Draft, sources: Sources) -> Diagnosed:
    """Turn a draft into a diagnosis that claims no more than its citations show."""
    checked = dict.fromkeys(check_citation(cited, sources) for cited in draft.evidence[:MOST_CITATIONS])
    real = [citation for citation in checked if isinstance(citation, Citation)]
    set_aside = tuple(citation for citation in real if is_no_evidence(citation, sources))
    evidence = tuple(citation for citation in real if citation not in set_aside)
    cause = clip(sources.redact(draft.root_cause), LONGEST_STATEMENT)
    fix = clip(sources.redact(draft.fix), LONGEST_STATEMENT)
    misquoted = tuple(dict.fromkeys(misquoted_in_cause(cause, evidence, sources) + misquoted_from_log(fix, sources)))
    supported = evidence and not misquoted
    diagnosis = Diagnosis(
        category=draft.category if supported else "inconclusive",
        root_cause=cause,
        fix=fix,
        confidence=draft.confidence if supported else min(draft.confidence, _MOST_CONFIDENCE_UNSUPPORTED),
        evidence=evidence,
    )
    rejected = tuple(citation for citation in checked if isinstance(citation, RejectedCitation))
    unchecked = len(draft.evidence[MOST_CITATIONS:])
    return Diagnosed(
        diagnosis=diagnosis, rejected=rejected, set_aside=set_aside, misquoted=misquoted, unchecked=unchecked
    )


def _after_repair(first: Diagnosed, second: Diagnosed) -> Diagnosed:
    """Use the repaired diagnosis, unless it dropped every citation. A bad quote that was left out is still listed."""
    best = second if second.diagnosis.evidence or not first.diagnosis.evidence else first
    new = [citation for citation in best.diagnosis.evidence if citation not in first.diagnosis.evidence]
    unrepaired = []
    for bad in first.rejected:
        if repair := next((c for c in new if c.source == bad.source or bad.quote.strip() in c.quote), None):
            new.remove(repair)
        else:
            unrepaired.append(bad)
    return best.model_copy(update={"rejected": tuple(dict.fromkeys([*unrepaired, *second.rejected]))})


def _to_repair(checked: Diagnosed) -> list[RejectedCitation]:
    """A quote that was set aside is worth another request only if no evidence is left."""
    set_aside = () if checked.diagnosis.evidence else checked.set_aside
    return [
        *checked.rejected,
        *(RejectedCitation(source=one.source, quote=one.quote, reason=NO_EVIDENCE) for one in set_aside),
        *(RejectedCitation(source="log", quote=words, reason=_MISQUOTED) for words in checked.misquoted),
    ]


def _repair_request(checked: Diagnosed, faults: Sequence[RejectedCitation]) -> str:
    draft = checked.diagnosis.model_dump_json(include={"root_cause", "fix"})
    rejected = "\n".join(citation.model_dump_json() for citation in faults)
    return template("repair", draft=fence(draft), rejected=fence(rejected))
