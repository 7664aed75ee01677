"""The whole text that a citation points into, as its flight saw it."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import lru_cache, partial
from pathlib import Path

from tailplane.agent.evidence.ticket import ticket_lines
from tailplane.agent.prompting.text import split_lines
from tailplane.code.git import GitRepository
from tailplane.code.program import resolve_commit
from tailplane.code.repository import Repository
from tailplane.code.staleness import shows
from tailplane.facts.changes import Manifest
from tailplane.facts.context import DiffRead, FirstPass, LogRead
from tailplane.facts.diagnosis import PASSING_LOG, Citation, Line
from tailplane.facts.errors import BadInput, Damaged, NotFound, Pruned
from tailplane.facts.intent import ItemSubject, PinnedRepository, RunSubject
from tailplane.facts.ledger import LedgerChanged
from tailplane.facts.loop import Diagnosed, LandingProposed, ToolCalled
from tailplane.facts.reading import results_with_id
from tailplane.facts.record import Fact, every, newest, opening_of
from tailplane.forges.registry import connect
from tailplane.logs.lookup import count_lines
from tailplane.logs.redaction import Redactor
from tailplane.reports.ledger import citation_in
from tailplane.reports.trace import without_fence
from tailplane.runner.hidden import HiddenFiles
from tailplane.store.blobs import Blobs
from tailplane.web.viewer.source_text import HeldText, SeekableLog, Source, pruned
from tailplane.working_copy import WorkingCopy

_MOST_PATCHES = 8


def source_of(blobs: Blobs, redactor: Redactor, facts: Sequence[Fact], cited: Citation) -> Source:
    """The log, diff, ticket or version of a file that holds the quote. Raises `BadInput` if there is none."""
    recorded = [one for one in _citations(facts) if one.source == cited.source]
    if cited.is_of_a_file and not recorded:
        raise NotFound("This flight cites no such file, and only the files that it cites can be opened.")
    quote = cited.quote or next((one.quote for one in recorded if _place(one) == _place(cited)), "")
    quoted = [Line(n, text) for n, text in enumerate(quote.split("\n"), cited.first)]
    nearest, obstacle = None, None
    for read in _readers(blobs, redactor, facts, cited):
        try:
            source = read()
        except (BadInput, Damaged) as error:
            obstacle = obstacle or error
            continue
        if not quote or shows(quote, [line.text for line in source.text.lines(cited.first, quoted[-1].n)]):
            return source._replace(quoted=quoted)
        nearest = nearest or source
    if nearest and not obstacle:
        return nearest._replace(about=f"{nearest.about}. These lines differ from the quote")
    missing = "repository" if cited.is_of_a_file else cited.source
    raise obstacle or NotFound(f"This flight has no {missing} to show.")


def _place(cited: Citation) -> tuple[object, ...]:
    return cited.source, cited.job, cited.first, cited.last, cited.edited


def _citations(facts: Iterable[Fact]) -> Iterator[Citation]:
    for fact in reversed(list(facts)):
        match fact:
            case Diagnosed():
                yield from fact.diagnosis.evidence
            case FirstPass():
                yield from fact.diagnosis.evidence
                yield from (cited for failure in fact.failures for cited in failure.evidence)
            case LandingProposed():
                yield from fact.citations
            case LedgerChanged():
                yield from filter(None, map(citation_in, fact.evidence))


def _readers(blobs: Blobs, redactor: Redactor, facts: Sequence[Fact], cited: Citation) -> list[partial[Source]]:
    opened = opening_of(facts)
    subject, pinned = opened.intent.subject, opened.repository
    if cited.source == "log":
        logs = every(facts, LogRead)
        return [partial(_log, blobs, log) for log in [log for log in logs if log.job == cited.job] or logs]
    if cited.source == PASSING_LOG:
        logs = every(facts, LogRead)
        logs = [log for log in logs if log.job == cited.job] or logs
        return [partial(_passing_log, blobs, log.passing.blob) for log in logs if log.passing]
    if cited.result_id:
        # Like a file, a result opens only if the flight cites it or its ledger holds it.
        results = list(_in_ledger(facts, cited))
        if any(one.source == cited.source for one in _citations(facts)):
            results += results_with_id(facts, cited.result_id)
        return [partial(_result, blobs, tool, blob) for tool, blob in results]
    if cited.source == "diff":
        return [partial(_diff, redactor, diff)] if (diff := newest(facts, DiffRead)) else []
    if cited.source == "ticket":
        return [partial(_ticket, blobs, subject)] if isinstance(subject, ItemSubject) else []
    if not (pinned and pinned.commit):
        return []
    if not set(opened.redactions).issubset(redactor.marks):
        raise BadInput(
            "This flight redacted a pattern that is not set here, so only the quote is shown: "
            "add the pattern to the `redact` setting, or give it to `tailplane export --redact`."
        )
    edits = (fact.patch for fact in reversed(facts) if isinstance(fact, ToolCalled | Manifest) and fact.patch)
    patches = list(dict.fromkeys(edits))[:_MOST_PATCHES]
    run = subject if isinstance(subject, RunSubject) else None
    read = partial(_file, blobs, redactor, pinned, run, opened.envelope.hidden, opened.envelope.readable, cited.source)
    return [partial(read, patch) for patch in (patches if cited.edited and patches else [None, *patches])]


def _in_ledger(facts: Sequence[Fact], cited: Citation) -> Iterator[tuple[str, str]]:
    """The tool and the blob of the evidence that is named. An id may come again in a later attempt, which leads."""
    for change in reversed(every(facts, LedgerChanged)):
        for entry in change.evidence:
            if entry.id == cited.result_id and entry.body:
                yield entry.source.partition(" ")[0], entry.body


def _log(blobs: Blobs, log: LogRead) -> Source:
    return Source(SeekableLog(blobs, log.blob, log.line_count), f"The log of {log.job}" if log.job else "The log")


def _passing_log(blobs: Blobs, digest: str) -> Source:
    try:
        total = count_lines(blobs.read(digest))
    except Pruned:
        raise pruned("passing log") from None
    return Source(SeekableLog(blobs, digest, total), "The passing log")


def _result(blobs: Blobs, tool: str, digest: str) -> Source:
    text = without_fence(_held(blobs, digest, "tool result").decode())
    return Source(HeldText(split_lines(text)), f"What {tool} returned")


def _diff(redactor: Redactor, diff: DiffRead) -> Source:
    about = f"The change from {diff.base[:7]} to {diff.head[:7]}, as the flight read it"
    return Source(HeldText(split_lines(redactor.redact(diff.summary))), about)


def _ticket(blobs: Blobs, item: ItemSubject) -> Source:
    return Source(HeldText(ticket_lines(_held(blobs, item.blob, "ticket").decode())), item.title)


@lru_cache(maxsize=16)
def _file(
    blobs: Blobs,
    redactor: Redactor,
    pinned: PinnedRepository,
    run: RunSubject | None,
    hidden: tuple[str, ...],
    readable: tuple[str, ...],
    path: str,
    patch: str | None,
) -> Source:
    assert pinned.commit
    commit, repository = pinned.commit, None
    checkout = Path(pinned.path) if pinned.path and resolve_commit(Path(pinned.path), pinned.commit) else None
    with ExitStack() as stack:
        if checkout and patch:
            working_copy = stack.enter_context(WorkingCopy(checkout, commit))
            working_copy.apply(_held(blobs, patch, "change"))
            repository = working_copy.repository
        elif checkout:
            repository = GitRepository(checkout, commit)
        elif run and not pinned.path and not patch:
            commit = run.merge.commit if run.merge else run.run.commit
            repository = connect(run.run.host).repository(run.run.repository, commit)
        text = HiddenFiles(_found(repository, pinned), hidden, checkout, readable).read(path)
    about = f"{pinned.name} at {commit[:7]}" + (", with this flight's change" if patch else "")
    return Source(HeldText(split_lines(redactor.redact(text))), about)


def _found(repository: Repository | None, pinned: PinnedRepository) -> Repository:
    if repository is None:
        raise BadInput(
            f"The checkout of {pinned.name} that this flight read was pruned, or has moved or lost its commit, so only "
            f"the quote remains: open the file at {pinned.commit} in a checkout of your own."
        )
    return repository


def _held(blobs: Blobs, digest: str, name: str) -> bytes:
    try:
        return b"".join(blobs.read(digest))
    except Pruned:
        raise pruned(name) from None
