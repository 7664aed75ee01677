"""The options that several commands share, and TAILPLANE_URL, which points every command at a server."""

import os
from pathlib import Path
from typing import Annotated

import typer

from tailplane.facts.errors import BadInput

Json = Annotated[bool, typer.Option("--json", help="Print one JSON value.")]
Markdown = Annotated[
    bool, typer.Option("--markdown", help="Print Markdown, to paste in a ticket. --json wins over it.")
]
Detach = Annotated[bool, typer.Option("--detach", help="Only open the flight.")]
FlightNumber = Annotated[int, typer.Argument(metavar="N", help="The flight's number.")]
Repo = Annotated[Path | None, typer.Option(metavar="DIR", help="The checkout to read. Default: the current one.")]
Model = Annotated[
    str | None, typer.Option(metavar="NAME", help="The model to use, such as claude-sonnet-5-5, or `none`.")
]
Environment = Annotated[str | None, typer.Option(metavar="NAME", help="Where the work must run.")]
Paths = Annotated[
    list[str] | None,
    typer.Option("--path", metavar="DIR", help="Look only in this folder of the repository. May be repeated."),
]
Tests = Annotated[
    str | None, typer.Option(metavar="COMMAND", help="The command that runs the tests, unless the rules name one.")
]
Unsandboxed = Annotated[
    bool,
    typer.Option("--unsandboxed", help="Run the repository's code with your own files and network, in no sandbox."),
]
Reason = Annotated[str, typer.Option(metavar="TEXT", help="Why, for the record.", show_default=False)]
Base = Annotated[str | None, typer.Option(metavar="REV", help="The last good commit.")]
Baseline = Annotated[str | None, typer.Option(metavar="LOG", help="A passing log, whose lines are discounted.")]
Redact = Annotated[
    list[str] | None, typer.Option(metavar="PATTERN", help="Also remove text that matches this. May be repeated.")
]


def server_url() -> str:
    return os.environ.get("TAILPLANE_URL", "").strip()


def require_local(what: str) -> None:
    if server_url():
        raise BadInput(f"`{what}` works only on this machine's own store: unset TAILPLANE_URL to use it.")
