"""The flights and the names that an agent proposes, and what became of them."""

import shlex
from collections.abc import Sequence
from typing import TYPE_CHECKING

from rich.console import Console

from tailplane.cli.render.console import say, say_whole
from tailplane.cli.render.work import print_quoted
from tailplane.facts.proposals import DocumentProposed, FlightProposed
from tailplane.reports.escaping import one_line
from tailplane.reports.view import FlightView
from tailplane.reports.wording import shortened

if TYPE_CHECKING:
    from tailplane.store.indexes.airspace import Registered


def print_flights_proposed(
    console: Console, flights: Sequence[FlightProposed], most_lines: int | None = None, indent: int = 0
) -> None:
    for number, flight in enumerate(flights, 1):
        heading = f"Proposed flight {number} of {len(flights)}: "
        say(console, (heading, "bold"), one_line(flight.work_kind), indent=indent)
        print_quoted(console, flight.intent, most_lines, indent + 2)
        if flight.note:
            say(console, ("Note to its agent:", "dim"), indent=indent + 2)
            print_quoted(console, flight.note, most_lines, indent + 2)


def print_names_proposed(
    console: Console, names: Sequence[DocumentProposed], most_lines: int | None = None, indent: int = 0
) -> None:
    for one in names:
        say(console, ("To register: ", "bold"), one_line(one.name), indent=indent)
        print_quoted(console, one.content, most_lines, indent + 2)


def print_proposed(console: Console, view: FlightView) -> None:
    if view.ancestors:
        say(console, (f"Proposed by flight {view.ancestors[0]}{', with this note:' if view.note else '.'}", "bold"))
        print_quoted(console, view.note)
    print_flights_proposed(console, view.flights_proposed)
    print_names_proposed(console, view.names_proposed)


def print_children(console: Console, view: FlightView) -> None:
    setting = f"TAILPLANE_ENVIRONMENT={shlex.quote(view.environment)} " if view.environment else ""
    for flight in view.landing.flights if view.landing else ():
        say_whole(console, (f"Run flight {flight}: ", "bold"), f"{setting}tailplane resume {flight}")


def print_registered(console: Console, names: Sequence["Registered"]) -> None:
    if not names:
        say(console, "No name is registered: a flight whose destination is `airspace-registration` adds one.")
    width = max((len(one.name) for one in names), default=0)
    for one in names:
        about = f"  flight {one.flight} · {shortened(one_line(one.description), 80)}"
        say_whole(console, f"{one.category:<13}", (f"{one.name:<{width}}", "bold"), about)
