"""A flight's finding, derived from its facts, and the words that every form of it shares."""

from collections.abc import Sequence
from datetime import UTC

from tailplane.facts.changes import Landed
from tailplane.facts.diagnosis import Citation
from tailplane.facts.findings import CitationNow, Consulted, Disputed, Finding, Provenance
from tailplane.facts.ledger import Ledger
from tailplane.facts.lifecycle import Ended
from tailplane.facts.loop import Diagnosed, LandingProposed, ModelCalled
from tailplane.facts.reading import ledger_of
from tailplane.facts.record import Entry, Fact, current_attempt, every, newest, opening_of
from tailplane.reports.escaping import markdown_text, one_line
from tailplane.reports.ledger import open_items
from tailplane.reports.wording import place
from tailplane.reports.work_items import fields_as_finding


def finding_of(flight: int, entries: Sequence[Entry]) -> Finding | None:
    """The finding of a landed flight, or None. `store.indexes.findings.essentials` must fetch each fact read here."""
    facts = [entry.fact for entry in entries]
    opened, ended, proposal = opening_of(facts), newest(facts, Ended), newest(current_attempt(facts), LandingProposed)
    envelope, pinned = opened.envelope, opened.repository
    landed = newest(facts, Landed)
    source = landed if landed and landed.fields else proposal
    if not (ended and ended.ending == "landed" and envelope.kind and source):
        return None
    ledger = ledger_of(facts)
    return Finding(
        provenance=Provenance(
            flight=flight,
            work_kind=envelope.kind,
            chain={kind: envelope.versions.get(f"work-kinds/{kind}", 0) for kind in envelope.chain},
            found_at=next(entry.at for entry in reversed(entries) if entry.fact is source),
            models=(opened.model,) if opened.model and newest(facts, ModelCalled) else (),
            commits={pinned.name: pinned.commit} if pinned and pinned.commit else {},
        ),
        title=proposal.headline if proposal else "Written to the tracker",
        text=fields_as_finding(source.fields) if isinstance(source, Landed) else cautioned(source),
        citations=citations_of(facts),
        stop_reason=ledger.stop_reason if ledger else None,
        unproven=tuple(f"{item.id} {item.text}" for item in open_items(ledger)) if ledger else (),
        unverified=_unverified(ledger) if ledger else (),
        disputes=tuple(every(facts, Disputed)),
        hidden=envelope.hidden,
    )


def cautioned(proposal: LandingProposed) -> str:
    """The description, after the log's own failure and any doubts, which no cut or unclosed block can then hide."""
    return "\n\n".join([*caution_blocks(proposal), proposal.description])


def caution_blocks(proposal: LandingProposed) -> list[str]:
    return [f"> {markdown_text(caution)}" for caution in proposal.cautions]


def citations_of(facts: Sequence[Fact]) -> tuple[Citation, ...]:
    attempt = current_attempt(facts)
    diagnosed, proposal = newest(attempt, Diagnosed), newest(attempt, LandingProposed)
    cited = [*(diagnosed.diagnosis.evidence if diagnosed else ()), *(proposal.citations if proposal else ())]
    return tuple(dict.fromkeys(cited))


def _unverified(ledger: Ledger) -> tuple[str, ...]:
    return (
        *(f"{one.id} {one.statement}" for one in ledger.hypotheses if not one.verified and not one.superseded_by),
        *(f"{one.id} {one.summary}" for one in ledger.evidence if one.kind == "observation" and not one.verified),
    )


def origin_of(provenance: Provenance) -> str:
    chain = ", extending ".join(f"{kind} v{version}" for kind, version in provenance.chain.items())
    how = f"with {', '.join(provenance.models)}" if provenance.models else "with no model of tailplane's"
    return f"{chain or provenance.work_kind}; found {provenance.found_at.astimezone(UTC):%Y-%m-%d %H:%M} UTC, {how}"


def citation_status(citation: CitationNow) -> str:
    cited = place(Citation(source=citation.source, first=citation.first, last=citation.last, quote=""))
    if citation.status == "unmerged":
        return one_line(f"{cited} unmerged: it is in that flight's change, which this commit lacks")
    return one_line(f"{cited} {citation.status}{f' to {citation.now}' if citation.now else ''}")


def handed(consulted: Consulted) -> str:
    if consulted.withheld:
        return f"flight {consulted.flight} (withheld: it draws on a hidden file)"
    stale = [citation_status(one) for one in consulted.citations if one.status != "unchanged"]
    notes = "; ".join(["the tree has moved", *stale]) if "moved" in consulted.trees.values() else ""
    return f"flight {consulted.flight}" + (f" ({notes})" if notes else "")
