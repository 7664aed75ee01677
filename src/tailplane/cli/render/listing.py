"""Lists of flights and of facts."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING

from rich.console import Console

from tailplane.cli.render.console import say, say_clipped
from tailplane.facts.record import Entry
from tailplane.reports.escaping import one_line
from tailplane.reports.ledger import caveats
from tailplane.reports.wording import VERDICTS, counted, shortened
from tailplane.store.indexes.sightings import Recurring

if TYPE_CHECKING:
    from tailplane.reports.view import FlightView

STYLES = {"landed": "green", "failed": "red"}


def print_flights(console: Console, flights: Sequence["FlightView"]) -> None:
    if not flights:
        say(console, "No flights found. Start one with `tailplane diagnose LOG`.")
        return
    number_width = len(str(flights[0].flight))
    kind_width = max(len(flight.kind or "") for flight in flights)
    for flight in flights:
        state = flight.ending or flight.waiting or flight.stage
        say_clipped(
            console,
            (f"{flight.flight:>{number_width}}", "bold"),
            (f"  {flight.opened_at.astimezone():%Y-%m-%d %H:%M}", "dim"),
            f"  {flight.kind or '':<{kind_width}}  ",
            (f"{state:<9}", STYLES.get(state, "yellow")),
            f" {shortened(one_line(flight.intent), 80)}",
            (f"  {flight.title}" if flight.title and flight.ending == "landed" else "", "dim"),
        )
        for caveat in caveats(flight.ledger if flight.ending == "landed" else None):
            say(console, (caveat, "yellow"), indent=number_width + 2)


def print_more(console: Console, shown: int, what: str) -> None:
    say(console, (f"There are more {what} than these {shown:,}: raise --limit to list them.", "dim"))


def print_facts(console: Console, entries: Sequence[Entry]) -> None:
    for entry in entries:
        body = json.dumps(entry.fact.model_dump(mode="json", exclude={"kind"}, exclude_none=True), ensure_ascii=False)
        moment = f" {entry.at.astimezone():%H:%M:%S} "
        say_clipped(console, f"{entry.seq:>3}", (moment, "dim"), (f"{entry.fact.kind:<19}", "cyan"), body)


def print_recurring(console: Console, failures: Sequence[Recurring]) -> None:
    if not failures:
        say(console, "No failure has come back yet. `--at-least 1` lists those seen once.")
    for failure in failures:
        say_clipped(console, (f"{counted(failure.builds, 'build'):>10}  ", "bold"), one_line(failure.summary))
        details = [
            failure.repository,
            VERDICTS.get(failure.attribution, failure.category),
            f"last on {failure.last_at.astimezone():%Y-%m-%d} in flight {failure.flight}",
            failure.fingerprint,
        ]
        say(console, (" · ".join(filter(None, details)), "dim"), indent=12)
