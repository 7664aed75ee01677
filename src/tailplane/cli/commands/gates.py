"""`gates`, `approve` and `reject`."""

from typing import Annotated

import typer

from tailplane.cli.backends import current_backend
from tailplane.cli.options import FlightNumber, Json, Reason
from tailplane.cli.output import print_json

app = typer.Typer()
ObligationName = Annotated[str, typer.Argument(metavar="OBLIGATION", help="The gate's name.")]
Shown = Annotated[
    str | None, typer.Option(metavar="HASH", help="Refuse if the work is no longer the one that `gates` showed.")
]


@app.command()
def gates(
    flight: Annotated[int | None, typer.Argument(metavar="[N]", help="Show this flight's gates in full.")] = None,
    as_json: Json = False,
) -> None:
    """List the decisions that wait on a person, and what each one decides."""
    from tailplane.cli.render.console import terminal
    from tailplane.cli.render.gates import print_gates

    found = current_backend().gates(flight)
    if as_json:
        print_json([gate.model_dump(mode="json") for gate in found])
    else:
        print_gates(terminal(), found, in_full=flight is not None)


@app.command()
def approve(
    flight: FlightNumber,
    obligation: ObligationName,
    reason: Reason = "",
    shown: Shown = None,
    as_json: Json = False,
) -> None:
    """Approve a gate, and carry the flight on as far as it can go."""
    _answer(flight, obligation, reason, shown, as_json, approved=True)


@app.command()
def reject(
    flight: FlightNumber,
    obligation: ObligationName,
    reason: Annotated[
        str, typer.Option(metavar="TEXT", help="What is wrong. A new attempt's agent is told.", show_default=False)
    ] = "",
    shown: Shown = None,
    as_json: Json = False,
) -> None:
    """Reject a gate. The flight then waits to be resumed or stopped."""
    _answer(flight, obligation, reason, shown, as_json, approved=False)


def _answer(flight: int, obligation: str, reason: str, shown: str | None, as_json: bool, *, approved: bool) -> None:
    from tailplane.cli.flying import see_through

    backend = current_backend()
    backend.decide(flight, obligation, reason, shown, approved=approved)
    see_through(backend, flight, as_json)
