"""`export`: a flight as one HTML file."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from tailplane.cli.backends import control_plane, require_local
from tailplane.cli.options import FlightNumber, Json
from tailplane.cli.output import print_json
from tailplane.facts.errors import BadInput, needing_room

app = typer.Typer()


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
    page = control_plane(redact).export(flight)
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
