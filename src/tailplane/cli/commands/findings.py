"""`verify` and `dispute`: whether a finding can still be trusted."""

from typing import Annotated

import typer

from tailplane.cli.backends import current_backend
from tailplane.cli.options import FlightNumber, Json, Repo
from tailplane.cli.output import DONE, FAILED, print_json

app = typer.Typer()


@app.command()
def verify(flight: FlightNumber, repo: Repo = None, as_json: Json = False) -> None:
    """Check a flight's record, and whether the lines that it cites still stand."""
    from tailplane.cli.render.console import terminal
    from tailplane.cli.render.findings import print_verification
    from tailplane.flights.queries.verifying import check_files

    backend = current_backend()
    result = check_files(backend.check_record(flight), repo, backend.redactor.redact)
    if as_json:
        print_json(result.model_dump(mode="json"))
    else:
        print_verification(terminal(), result)
    raise typer.Exit(DONE if result.holds else FAILED)


@app.command()
def dispute(
    flight: FlightNumber,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="What is wrong with it.", show_default=False)] = "",
    as_json: Json = False,
) -> None:
    """Record that a flight's finding is wrong. Later flights are told why."""
    from tailplane.cli.flying import show_flight

    backend = current_backend()
    backend.dispute(flight, reason)
    if as_json:
        show_flight(backend.view(flight), as_json)
    else:
        print(f"Flight {flight}'s finding is disputed. Your reason goes with it to every flight that is handed it.")
