"""Whether a flight's record is as it was written, and whether the lines that it cites still stand."""

from collections.abc import Callable
from pathlib import Path

from tailplane.code.checkout import Checkout, find_checkout
from tailplane.code.git import GitRepository
from tailplane.code.staleness import Drift, shows, status_of
from tailplane.facts.base import Frozen
from tailplane.facts.context import DiffRead, LogRead
from tailplane.facts.diagnosis import PASSING_LOG, Citation
from tailplane.facts.errors import BadInput, Pruned
from tailplane.facts.findings import CitationNow, CitationStatus, Disputed
from tailplane.facts.intent import PinnedRepository
from tailplane.facts.lifecycle import Opened
from tailplane.facts.reading import results_with_id
from tailplane.facts.record import every, newest
from tailplane.flights.intents.builds import checkout_at
from tailplane.logs.lookup import read_lines
from tailplane.reports.findings import citations_of
from tailplane.store.home import Store
from tailplane.store.integrity import Audit, audit


class Verification(Frozen):
    flight: int
    intact: bool
    broken: tuple[str, ...]
    facts: int
    blobs: int
    pruned_blobs: int
    cited_commit: str | None
    commit: str | None
    """What the citations of files were compared with."""
    citations: tuple[CitationNow, ...]
    disputes: tuple[Disputed, ...]
    notices: tuple[str, ...]

    @property
    def holds(self) -> bool:
        return self.intact and not any(one.status in ("changed", "gone") for one in self.citations)


class CheckedCitation(Frozen):
    citation: Citation
    status: CitationStatus | None
    """None for a file, which only a checkout can show."""


class RecordCheck(Frozen):
    """All that the store alone can say."""

    flight: int
    broken: tuple[str, ...]
    facts: int
    blobs: int
    pruned_blobs: int
    repository: PinnedRepository | None
    citations: tuple[CheckedCitation, ...]
    disputes: tuple[Disputed, ...]


def check_record(store: Store, flight: int) -> RecordCheck:
    record = audit(store, flight)
    opened = newest(record.facts, Opened)
    return RecordCheck(
        flight=flight,
        broken=tuple(record.broken),
        facts=len(record.facts),
        blobs=len(record.blobs),
        pruned_blobs=list(record.blobs.values()).count("pruned"),
        repository=opened.repository if opened else None,
        citations=tuple(
            CheckedCitation(citation=one, status=None if one.is_of_a_file else _in_the_record(store, record, one))
            for one in citations_of(record.facts)
        ),
        disputes=tuple(every(record.facts, Disputed)),
    )


def check_files(record: RecordCheck, repo: Path | None, redact: Callable[[str], str]) -> Verification:
    flight, pinned, named = record.flight, record.repository, checkout_at(repo) if repo else None
    then, head, drift, notices = pinned.commit if pinned else None, None, None, []
    if pinned and then and any(one.status is None for one in record.citations):
        checkout = named or _checkout_of(pinned)
        if checkout and (head := checkout.resolve("HEAD")):
            drift = Drift(GitRepository(checkout.root, head), then, redact)
            if checkout.is_dirty():
                notices.append("The checkout has uncommitted changes, and only its commit is read.")
            if not checkout.resolve(then):
                notices.append(f"The checkout lacks commit {then[:12]}, so renames cannot be followed.")
                if checkout.name.lower() != pinned.name.lower():
                    notices.append(f"The flight read {pinned.name}, and this is {checkout.name}: check --repo.")
        elif checkout and not record.broken:
            raise BadInput(f"{checkout.root} has no commits: name a checkout of {pinned.name} with --repo.")
        elif not record.broken:
            raise BadInput(f"Flight {flight} cites files in {pinned.name}: name a checkout of it with --repo.")
    citations = []
    for one in record.citations:
        if one.status:
            citations.append(status_of(one.citation, one.status))
        elif drift:
            citations.append(drift.of(one.citation))
    return Verification(
        flight=flight,
        intact=not record.broken,
        broken=record.broken,
        facts=record.facts,
        blobs=record.blobs,
        pruned_blobs=record.pruned_blobs,
        cited_commit=then,
        commit=head,
        citations=tuple(citations),
        disputes=record.disputes,
        notices=tuple(notices),
    )


def _checkout_of(pinned: PinnedRepository) -> Checkout | None:
    """The current one, unless it is of another repository. Then the one that the flight read."""
    here = find_checkout(Path.cwd())
    if here and here.name.lower() == pinned.name.lower():
        return here
    return find_checkout(Path(pinned.path)) if pinned.path else None


def _in_the_record(store: Store, record: Audit, cited: Citation) -> CitationStatus:
    if cited.source == "diff":
        diff = newest(record.facts, DiffRead)
        lines = diff.summary.split("\n")[cited.first - 1 : cited.last] if diff else []
        return "unchanged" if shows(cited.quote, lines) else "changed"
    blobs = _blobs_cited(record, cited)
    for blob in blobs:
        try:
            if record.blobs[blob] == "held" and shows(cited.quote, _lines_cited(store, blob, cited)):
                return "unchanged"
        except Pruned:
            record.blobs[blob] = "pruned"
    states = {record.blobs[blob] for blob in blobs}
    return "damaged" if "damaged" in states else "pruned" if "pruned" in states else "changed"


def _blobs_cited(record: Audit, cited: Citation) -> set[str]:
    if cited.result_id:
        return {blob for _, blob in results_with_id(record.facts, cited.result_id)}
    logs = every(record.facts, LogRead)
    logs = [log for log in logs if log.job == cited.job] or logs
    if cited.source == PASSING_LOG:
        return {log.passing.blob for log in logs if log.passing}
    return {log.blob for log in logs}


def _lines_cited(store: Store, blob: str, cited: Citation) -> list[str]:
    if cited.result_id:
        return b"".join(store.blobs.read(blob)).decode().split("\n")[cited.first - 1 : cited.last]
    return [line.text for line in read_lines(store.blobs.read(blob), cited.first, cited.last)]
