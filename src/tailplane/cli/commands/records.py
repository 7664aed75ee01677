"""`flights`, `show`, `facts` and `replay`: reading what was recorded."""

from functools import partial
from typing import Annotated

import typer

from tailplane.cli.backends import control_plane
from tailplane.cli.options import FlightNumber, Json, Markdown
from tailplane.cli.output import print_json

app = typer.Typer()


@app.command()
def flights(
    intent: Annotated[
        str | None, typer.Option("--intent", metavar="INTENT", help="Only those opened for this run, log or text.")
    ] = None,
    limit: Annotated[int | None, typer.Option(min=1, metavar="N", help="Default: 20, or all with --json.")] = None,
    as_json: Json = False,
) -> None:
    """List recorded flights, newest first. A flight is one piece of work."""
    from tailplane.cli.render.console import terminal
    from tailplane.cli.render.listing import print_flights, print_more

    limit = limit or (None if as_json else 20)
    found = control_plane().flights(intent, limit + 1 if limit else None)
    if as_json:
        print_json([view.model_dump(mode="json") for view in found[:limit]])
    else:
        print_flights(terminal(), found[:limit])
    if limit and len(found) > limit:
        print_more(terminal(stderr=True), limit, "flights")


@app.command()
def show(
    flight: FlightNumber,
    context: Annotated[
        bool, typer.Option("--context", help="Also print the log window and diff it worked from.")
    ] = False,
    as_json: Json = False,
    as_markdown: Markdown = False,
) -> None:
    """Show a flight's result in full."""
    from tailplane.cli.flying import show_flight
    from tailplane.cli.render.console import terminal
    from tailplane.cli.render.context import print_context
    from tailplane.cli.render.flight import print_flight
    from tailplane.reports.view import view_flight

    entries = control_plane().entries(flight)
    view = view_flight(flight, entries)
    if as_json or as_markdown:
        show_flight(view, as_json, as_markdown)
        return
    if context:
        print_context(terminal(), [entry.fact for entry in entries])
    print_flight(terminal(), view, in_full=True)


@app.command()
def facts(flight: FlightNumber, as_json: Json = False) -> None:
    """Print every fact in a flight's record, in order."""
    from tailplane.cli.render.console import terminal
    from tailplane.cli.render.listing import print_facts
    from tailplane.reports.view import entry_as_json

    entries = control_plane().entries(flight)
    if as_json:
        print_json([entry_as_json(entry) for entry in entries])
    else:
        print_facts(terminal(), entries)


@app.command()
def replay(
    flight: FlightNumber,
    speed: Annotated[
        float | None, typer.Option(min=0.01, metavar="X", help="Keep the recorded pace, this many times as fast.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Play a flight's trace again, with no model and no network."""
    from tailplane.cli.render.console import terminal
    from tailplane.cli.render.flight import print_flight
    from tailplane.cli.render.trace import play
    from tailplane.reports.view import entry_as_json, view_flight

    plane = control_plane()
    entries = plane.entries(flight)
    if as_json:
        print_json([entry_as_json(entry) for entry in entries])
        return
    play(terminal(), entries, partial(plane.output, flight), speed)
    print_flight(terminal(), view_flight(flight, entries))
