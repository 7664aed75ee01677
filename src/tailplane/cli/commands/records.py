"""`flights`, `show`, `facts`, `replay`, `export`, `failures` and `airspace`: reading what was recorded."""

import sys
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from tailplane.cli.backends import current_backend
from tailplane.cli.options import FlightNumber, Json, Markdown, require_local
from tailplane.cli.output import print_json, print_json_list
from tailplane.facts.errors import BadInput, needing_room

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

    limit = min(limit, sys.maxsize - 1) if limit else (None if as_json else 20)
    found = current_backend().flights(intent, limit + 1 if limit else None)
    if as_json:
        print_json_list(view.model_dump(mode="json") for view in islice(found, limit))
    else:
        print_flights(terminal(), list(islice(found, limit)))
    if limit and next(found, None):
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
    from tailplane.cli.render.flight import print_flight
    from tailplane.cli.render.trace import print_context
    from tailplane.reports.view import view_flight

    entries = current_backend().entries(flight)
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

    entries = current_backend().entries(flight)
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

    backend = current_backend()
    entries = backend.entries(flight)
    if as_json:
        print_json([entry_as_json(entry) for entry in entries])
        return
    play(terminal(), entries, partial(backend.output, flight), speed)
    print_flight(terminal(), view_flight(flight, entries))


_MOST_LISTED = 10_000


@app.command()
def failures(
    repository: Annotated[str | None, typer.Option(metavar="NAME", help="Only this repository, as owner/name.")] = None,
    at_least: Annotated[int, typer.Option(min=1, metavar="N", help="Seen in at least this many builds.")] = 2,
    limit: Annotated[int, typer.Option(min=1, max=_MOST_LISTED, metavar="N", help="The most to list.")] = 20,
    as_json: Json = False,
) -> None:
    """List recurring failures, the most frequent first."""
    from pydantic_core import to_jsonable_python

    from tailplane.cli.render.console import say, terminal
    from tailplane.cli.render.listing import print_more, print_recurring

    found = current_backend().failures(repository, at_least, min(limit + 1, _MOST_LISTED))
    if as_json:
        print_json([to_jsonable_python(failure._asdict()) for failure in found[:limit]])
    else:
        print_recurring(terminal(), found[:limit])
    if len(found) > limit:
        print_more(terminal(stderr=True), limit, "recurring failures")
    elif len(found) == _MOST_LISTED:
        say(terminal(stderr=True), f"The list stops at {_MOST_LISTED:,}: use --repository or --at-least to narrow it.")


@app.command()
def airspace(as_json: Json = False) -> None:
    """List the repositories and environments that flights have registered."""
    from pydantic_core import to_jsonable_python

    from tailplane.cli.render.console import terminal
    from tailplane.cli.render.proposals import print_registered

    names = current_backend().airspace()
    if as_json:
        print_json([to_jsonable_python(one._asdict()) for one in names])
    else:
        print_registered(terminal(), names)


@app.command()
def export(
    flight: FlightNumber,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Default: flight-N.html. - is stdout.")
    ] = None,
    redact: Annotated[
        list[str] | None,
        typer.Option(metavar="PATTERN", help="One that the flight was given, to show its files. May be repeated."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Write a flight as one HTML file that needs no server, to attach to a ticket."""
    from tailplane.cli.render.console import say, terminal
    from tailplane.files import replace_file

    file = output or Path(f"flight-{flight}.html")
    if as_json and file == Path("-"):
        raise BadInput("--json and `-o -` both write to stdout: give -o a file.")
    if redact:
        require_local("export --redact")
    page = current_backend(redact).export(flight)
    if file == Path("-"):
        sys.stdout.buffer.write(page)
        sys.stdout.buffer.flush()
        return
    try:
        with needing_room(file):
            replace_file(file, page)
    except OSError as error:
        raise BadInput(f"{file} cannot be written ({error.strerror}): give -o a file in a folder of yours.") from None
    if as_json:
        print_json({"flight": flight, "file": str(file.resolve()), "bytes": len(page)})
    else:
        say(terminal(), f"Wrote {file}. It holds log lines and source, so read it before you share it.")
