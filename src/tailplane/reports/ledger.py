"""A ledger sorted for reading: how it ended, what is supported, what was ruled out and what is open."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tailplane.facts.diagnosis import Citation
from tailplane.facts.ledger import Evidence, Gap, Hypothesis, Ledger, StopReason
from tailplane.facts.text import some_of
from tailplane.reports.escaping import code_span, markdown_text
from tailplane.reports.usage import Usage, rounds_table
from tailplane.reports.wording import QUOTE_CHARS, counted, shortened

NOT_VERIFIED = "reported, not verified"
STOPS: dict[StopReason | None, str] = {
    "goal_answered": "Goal answered",
    "budget_exhausted": "Budget exhausted",
    "abandoned": "Abandoned",
    None: "Not concluded",
}
_ITEMS_SHOWN = 30
_EVIDENCE_SHOWN = 5


class Item(NamedTuple):
    id: str
    text: str
    note: str = ""
    evidence: tuple[Evidence, ...] = ()
    verified: bool = True


class Section(NamedTuple):
    title: str
    mark: str
    items: list[Item]


def sections(ledger: Ledger) -> list[Section]:
    evidence = {entry.id: entry for entry in ledger.evidence}

    def decided(one: Hypothesis) -> Item:
        replaces = f"supersedes {one.supersedes}" if one.supersedes else ""
        note = f"superseded by {one.superseded_by}" if one.superseded_by else replaces
        return Item(one.id, one.statement, note, tuple(evidence[cited] for cited in one.cites), one.verified)

    def resolved(gap: Gap) -> Item:
        grounds = tuple(evidence[cited] for cited in gap.cites)
        return Item(gap.id, gap.question, "", grounds, all(entry.verified for entry in grounds))

    standing = [one for one in ledger.hypotheses if not one.superseded_by]
    supported = [decided(one) for one in standing if one.status == "supported"]
    found = [
        Section("Proved by experiment", "✓", [decided(one) for one in standing if one.status == "proved"]),
        Section("Supported", "✓", [item for item in supported if item.verified]),
        Section("Supported by a report", "~", [item for item in supported if not item.verified]),
        Section("Ruled out", "✗", [decided(one) for one in standing if one.status == "refuted"]),
        Section("Superseded", "-", [decided(one) for one in ledger.hypotheses if one.superseded_by]),
        Section("Gaps resolved", "·", [resolved(gap) for gap in ledger.gaps if gap.status == "resolved"]),
        Section("Still open", "?", open_items(ledger)),
    ]
    return [section for section in found if section.items]


def open_items(ledger: Ledger) -> list[Item]:
    return [
        *(Item(one.id, one.statement) for one in ledger.hypotheses if one.status == "open"),
        *(Item(gap.id, gap.question, blocking(gap)) for gap in ledger.gaps if gap.status == "open"),
    ]


def blocking(gap: Gap) -> str:
    return f"blocks {some_of(gap.blocks, 5)}"


def origin(entry: Evidence) -> str:
    """Where an entry came from, unless its summary says so."""
    if entry.kind != "observation":
        return f"{entry.kind} from {some_of(entry.cites, 5)}"
    return "" if entry.source in entry.summary else entry.source


def citation_in(entry: Evidence) -> Citation | None:
    """The lines that a checked observation quotes."""
    found = re.fullmatch(r"(.+):(\d{1,9})(?:-(\d{1,9}))?", entry.source)
    if not (found and entry.verified and entry.quote):
        return None
    return Citation(source=found[1], first=int(found[2]), last=int(found[3] or found[2]), quote=entry.quote)


def ending(stop_reason: StopReason | None, still_open: Sequence[str]) -> str:
    return STOPS[stop_reason] + (f", with {some_of(still_open, 8)} still open." if still_open else ".")


def caveats(ledger: Ledger | None) -> list[str]:
    """What a reader must know before trusting the finding. Holds no text of the agent's."""
    if ledger is None:
        return []
    said = []
    if ledger.stop_reason != "goal_answered":
        unclaimed = "" if ledger.hypotheses else " No hypothesis was put forward, so nothing is supported."
        said.append(ending(ledger.stop_reason, [item.id for item in open_items(ledger)]) + unclaimed)
    if reported := [entry.id for entry in ledger.evidence if entry.kind == "observation" and not entry.verified]:
        resting = [item.id for section in sections(ledger) for item in section.items if not item.verified]
        rests = f" It underlies {some_of(resting, 8)}." if resting else ""
        said.append(f"Some evidence is {NOT_VERIFIED}: {some_of(reported, 8)}.{rests}")
    return said


def tally(ledger: Ledger) -> str:
    decided = sum(one.status != "open" for one in ledger.hypotheses)
    return f"{counted(decided, 'claim')} decided, nothing open."


def caveat_blocks(ledger: Ledger | None) -> list[str]:
    return [f"> **{caveat}**" for caveat in caveats(ledger)]


def qualified(finding: str, ledger: Ledger | None) -> str:
    """A finding in Markdown, after its caveats, which no cut or unclosed code block can then hide."""
    still_open = [_listed("Still open", items)] if ledger and (items := open_items(ledger)) else []
    return "\n\n".join([*caveat_blocks(ledger), *still_open, finding])


def ledger_blocks(ledger: Ledger, rounds: Sequence[Usage]) -> Iterator[str]:
    for section in sections(ledger):
        yield _listed(section.title, section.items)
    if table := rounds_table(rounds):
        rows = [table[0], ["--:"] * len(table[0]), *table[1:]]
        yield "\n".join(f"| {' | '.join(row)} |".replace("$", r"\$") for row in rows)


def _listed(title: str, items: Sequence[Item]) -> str:
    lines = [f"**{title}**", ""]
    for item in items[:_ITEMS_SHOWN]:
        note = f" ({item.note})" if item.note else ""
        lines.append(f"- **{item.id}** {markdown_text(item.text)}{note}{_warning(item.verified)}")
        lines += [f"  - {_evidence(entry)}" for entry in item.evidence[:_EVIDENCE_SHOWN]]
        if rest := item.evidence[_EVIDENCE_SHOWN:]:
            lines.append(f"  - and {', '.join(entry.id for entry in rest)}")
    if hidden := items[_ITEMS_SHOWN:]:
        lines.append(f"- and {', '.join(item.id for item in hidden)}")
    return "\n".join(lines)


def _evidence(entry: Evidence) -> str:
    where = f" ({code_span(origin(entry))})" if origin(entry) else ""
    quote = f": {code_span(shortened(entry.quote, QUOTE_CHARS))}" if entry.quote.strip() else ""
    return f"{entry.id} {markdown_text(entry.summary)}{where}{quote}{_warning(entry.verified)}"


def _warning(verified: bool) -> str:
    return "" if verified else f" · **{NOT_VERIFIED}**"
