"""Turns what an agent hands in into a result that claims no more than its citations show."""

from tailplane.agent.draft import LONGEST_STATEMENT, MOST_CITATIONS, Draft
from tailplane.agent.evidence.citations import check_citation, is_no_evidence, misquoted_from_log, misquoted_in_cause
from tailplane.agent.evidence.sources import Sources
from tailplane.agent.prompting.text import clip
from tailplane.facts.diagnosis import Citation, Diagnosis, RejectedCitation
from tailplane.facts.loop import Diagnosed, LandingProposed
from tailplane.reports.doubts import excuses, logged_failure, misquote

_MOST_CONFIDENCE_UNSUPPORTED = 0.3


def check_draft(draft: Draft, sources: Sources) -> Diagnosed:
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


def after_repair(first: Diagnosed, second: Diagnosed) -> Diagnosed:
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


def beside_the_log(proposal: LandingProposed, sources: Sources) -> LandingProposed:
    """An answer about a failed build carries the log's own failure, so that it can never hide it."""
    text, assignment = f"{proposal.title}\n{proposal.description}", sources.assignment
    doubts, logged = [misquote(words) for words in misquoted_from_log(text, sources)], ""
    first_pass, moves = assignment.context.first_pass, assignment.claim.envelope.loop.moves
    # Work that changes files describes its change, and its tests judge it.
    if first_pass and first_pass.failures and not {"edit", "write"}.intersection(moves):
        logged = logged_failure(first_pass.failures[0])
        doubts += excuses(text, first_pass.failures[0])
    return proposal.model_copy(update={"logged": logged, "doubts": tuple(doubts)})
