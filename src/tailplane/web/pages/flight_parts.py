"""A flight's page as parts that need no request: for the page, its stream and its export."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple, get_args

from markupsafe import Markup, escape

from tailplane.facts.intent import Intent
from tailplane.facts.ledger import LedgerChanged, LedgerConcluded, RoundEnded
from tailplane.facts.lifecycle import Ended, Held, Leased, Released, Rerun
from tailplane.facts.loop import Asked, LoopEnded, Phase, PhaseChanged, Prose, ToolCalled
from tailplane.facts.people import Person
from tailplane.facts.record import Entry, Fact, current_attempt, current_patch, every, opening_of
from tailplane.facts.text import some_of
from tailplane.flights.gates import diff_or_damage, gates_at, why_barred
from tailplane.reports import findings, ledger, trace, wording
from tailplane.reports.usage import rounds_table
from tailplane.reports.view import FlightView, view_flight
from tailplane.reports.wording import dollars, duration
from tailplane.store.home import Store
from tailplane.web.rendering import templates

PANELS = (
    "heading", "phases", "standing", "result", "decisions", "change", "ledger", "budget", "obligations", "lineage",
)  # fmt: skip
_RESULTS = ("loop.diagnosis", "landing.proposal", "rules.proposal", "context.first-pass")
HEADING_CHARS = 120
_WORDS = {
    "wording": wording,
    "ledgers": ledger,
    "findings": findings,
    "tracing": trace,
    "some_of": some_of,
    "heading_chars": HEADING_CHARS,
}


def flight_values(store: Store, flight: int, *, exported: bool = False, reader: Person | None = None) -> dict[str, Any]:
    """All that `flight/body.html` needs, but for `csrf`. An export holds the tools' results, which a page fetches."""
    entries = store.records.entries(flight)
    rows = trace_rows(flight, entries, read=partial(trace.output_text, store.blobs.read) if exported else None)
    return panel_values(store, flight, entries, exported) | {"rows": Markup().join(rows), "reader": reader}


def panel(name: str, values: Mapping[str, Any], reader: Person | None = None) -> str:
    """Its forms have no CSRF token: the page's script puts its own in. Only an open gate depends on the reader."""
    return templates.get_template(f"flight/{name}.html").render(values, csrf="", reader=reader)


def trace_rows(
    flight: int, entries: Sequence[Entry], after: int = 0, read: Callable[[str], str] | None = None
) -> list[Markup]:
    """One element for each fact past `after`, empty where the trace has nothing to say of it."""
    changes = every((entry.fact for entry in entries), LedgerChanged)
    unverified = {one.id for change in changes for one in change.evidence if not one.verified}
    said = templates.get_template("flight/trace.html", globals=_WORDS).module.said  # type: ignore[attr-defined]
    opened, repeats = entries[0].at, _repeating(entries)

    # A long flight has a thousand rows, and framing each in a macro is slow.
    def row(seq: int, at: datetime, fact: Fact) -> str:
        place = f'data-seq="{seq}" data-at="{(at - opened).total_seconds()}"'
        if isinstance(fact, Prose):
            # Prose is inline, so that its batches run together.
            return f'<span class="thought" {place}>{escape(fact.text)}</span>'
        phase = f' data-phase="{fact.phase}" data-state="{fact.state}"' if isinstance(fact, PhaseChanged) else ""
        words = str.strip(said(flight, seq, fact, unverified, read, seq in repeats))
        return f'<div {place} data-kind="{fact.kind}"{phase}>{words}</div>'

    return [Markup(row(entry.seq, entry.at, entry.fact)) for entry in entries[after:]]


def _repeating(entries: Sequence[Entry]) -> set[int]:
    """The facts whose reason the trace has just given: one fault fails a phase, ends the loop and holds the flight.

    So too a ledger that a question has closed, which the record calls abandoned.
    """
    repeats, said, asked = set(), "", False
    for entry in entries:
        match entry.fact:
            case Asked() | Rerun():
                asked = isinstance(entry.fact, Asked)
            case LedgerConcluded(stop_reason="abandoned") if asked:
                repeats.add(entry.seq)
            case PhaseChanged():
                said = entry.fact.detail
            case LoopEnded(outcome="exhausted") | Held() | Ended():
                if entry.fact.reason == said:
                    repeats.add(entry.seq)
                said = entry.fact.reason
    return repeats


def _heading(intent: Intent) -> str:
    text = intent.headline
    return text if len(text) <= HEADING_CHARS else f"{text[: HEADING_CHARS - 1].rstrip()}…"


def panel_values(store: Store, flight: int, entries: Sequence[Entry], exported: bool = False) -> dict[str, Any]:
    view, facts = view_flight(flight, entries), [entry.fact for entry in entries]
    opened, patch = opening_of(facts), current_patch(facts)
    standing = store.records.standing(flight)
    gates = gates_at(store, standing) if view.waiting and not exported else []
    diff, damage = diff_or_damage(store, patch)
    has_phase = {"prove": opened.envelope.runs_experiments, "repair": opened.envelope.repairs}
    last_of: dict[str, int] = {entry.fact.kind: entry.seq for entry in entries}
    return _WORDS | {
        "view": view,
        "exported": exported,
        "opened": opened,
        "heading": _heading(opened.intent),
        "seq": entries[-1].seq,
        "updated_at": entries[-1].at,
        "working": view.stage in ("ready", "leased"),
        "phase_names": [name for name in get_args(Phase) if has_phase.get(name, True)],
        "meters": list(meters(view, entries)),
        "rounds": rounds_table(view.rounds),
        "gates": gates,
        "at_gate": bool(gates) and view.waiting == "gate",
        "barred": lambda reader, gate: reader and why_barred(store, reader, gate.approver, standing),
        "patch": diff,
        "damage": damage,
        "shown_from": {
            "result": max(last_of.get(kind, 0) for kind in _RESULTS),
            "ledger": last_of.get("ledger.changed", 0),
            "change": last_of.get("change.manifest", 0),
        },
    }


class Meter(NamedTuple):
    name: str
    used: float
    limit: float | None
    text: str


def meters(view: FlightView, entries: Sequence[Entry]) -> Iterator[Meter]:
    facts = [entry.fact for entry in entries]
    budget, attempt, usage = opening_of(facts).envelope.loop.budget, current_attempt(facts), view.usage
    seconds = _seconds_at_work(entries[-len(attempt) :])
    yield Meter("Time", seconds, budget.wall_clock, f"{duration(seconds)} of {duration(budget.wall_clock)}")
    calls = _calls_by_round(attempt)
    if view.model or any(calls):
        # Calls past the limit are refused, and spend nothing.
        busiest = max(calls) if budget.tool_calls is None else min(max(calls), budget.tool_calls)
        yield _count("Tool calls, busiest round" if view.ledger else "Tool calls", busiest, budget.tool_calls)
    if ledger := view.ledger:
        yield _count("Rounds ended", ledger.rounds, budget.rounds)
        yield _count("Hypotheses", len(ledger.hypotheses), budget.hypotheses)
        yield _count("Evidence", sum(not entry.is_a_run for entry in ledger.evidence), budget.evidence)
    if view.model:
        tokens = _count("Tokens", usage.input_tokens + usage.output_tokens, budget.tokens)
        yield tokens._replace(text=usage.at_least(tokens.text))
        cap = "" if budget.cost is None else f" of {dollars(budget.cost)}"
        yield Meter("Cost", usage.cost or 0, budget.cost, usage.cost_text + cap)
    if budget.attempts is not None:
        yield _count("Automatic reruns", sum(getattr(f, "cause", "") == "handed-off" for f in facts), budget.attempts)


def _count(name: str, used: int, limit: int | None) -> Meter:
    return Meter(name, used, limit, f"{used:,}" if limit is None else f"{used:,} of {limit:,}")


def _calls_by_round(attempt: Sequence[Fact]) -> list[int]:
    """Refused calls count. Those that only record something do not."""
    calls = [0]
    for fact in attempt:
        if isinstance(fact, RoundEnded):
            calls.append(0)
        elif isinstance(fact, ToolCalled):
            calls[-1] += not (fact.on_ledger or fact.tool == "ask" or fact.tool.startswith("propose_"))
    return calls


def _seconds_at_work(attempt: Sequence[Entry]) -> float:
    total = 0.0
    previous: datetime | None = None
    for entry in attempt:
        if previous:
            total += (entry.at - previous).total_seconds()
        match entry.fact:
            case LoopEnded() | Released() | Held() | Ended():
                previous = None
            case Leased(task="work"):
                previous = entry.at
            case _ if previous:
                previous = entry.at
    return total
