"""`diff` and `apply`: what a flight changed."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from tailplane.cli.backends import current_backend
from tailplane.cli.options import FlightNumber, Json
from tailplane.cli.output import complain, print_json

app = typer.Typer()
Attempt = Annotated[
    int | None, typer.Option(metavar="K", min=1, help="The change as attempt K left it. Default: the last.")
]


@app.command()
def diff(flight: FlightNumber, attempt: Attempt = None, as_json: Json = False) -> None:
    """Show a flight's change. In a pipe, it is the exact patch, for `git apply`."""
    from tailplane.cli.render.console import terminal
    from tailplane.cli.render.proposals import print_diff
    from tailplane.reports.patches import readable_patch

    change = current_backend().change(flight, attempt)
    if as_json:
        commit = change.repository.commit if change.repository else None
        text = readable_patch(change.patch)
        print_json({"flight": flight, "commit": commit, "accepted": change.accepted, "diff": text})
    elif not change.patch:
        complain(f"Flight {flight} has no change{f' in attempt {attempt}' if attempt else ''}.")
    elif sys.stdout.isatty():
        print_diff(terminal(), readable_patch(change.patch))
    else:
        sys.stdout.buffer.write(change.patch)
        sys.stdout.buffer.flush()


@app.command()
def apply(
    flight: FlightNumber,
    repo: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The checkout to change. Default: the current one.")
    ] = None,
    attempt: Attempt = None,
    as_json: Json = False,
) -> None:
    """Put a flight's change in a checkout's files, whole or not at all. Nothing is staged or committed."""
    from tailplane.cli.render.console import say, terminal
    from tailplane.cli.render.proposals import print_changed
    from tailplane.flights.queries.changes import apply_change

    change = current_backend().change(flight, attempt)
    root, paths = apply_change(change, repo or Path.cwd())
    if as_json:
        print_json({"flight": flight, "repo": str(root), "paths": paths, "accepted": change.accepted})
    else:
        say(terminal(), f"Applied flight {flight}'s change to {root}. Nothing is staged.")
        print_changed(terminal(), paths, in_full=True)
    if not change.accepted:
        complain(f"It is applied, but has not been accepted: `tailplane show {flight}` lists its checks and gates.")
