"""What every command that runs a flight does: watch it, show it, and exit by how it stands."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NoReturn

import typer

from tailplane.cli.output import DONE, FAILED, STOPPED, WAITING, complain, print_json
from tailplane.cli.render.console import terminal
from tailplane.cli.render.flight import print_flight
from tailplane.facts.errors import BadInput, DiskFull, ServiceError
from tailplane.reports.markdown import flight_as_markdown
from tailplane.reports.view import FlightView

if TYPE_CHECKING:
    from tailplane.cli.backends import Backend

EXIT_CODES = {"landed": DONE, "withdrawn": DONE, "failed": FAILED, "grounded": STOPPED, None: WAITING}


@contextmanager
def opening() -> Iterator[None]:
    """Report any failure before a flight exists as a refusal, so that it has a refusal's exit code."""
    try:
        yield
    except (ServiceError, DiskFull) as error:
        raise BadInput(str(error)) from error


def see_through(
    backend: "Backend", flight: int, as_json: bool, as_markdown: bool = False, detach: bool = False
) -> NoReturn:
    interrupted = False
    try:
        if not detach:
            backend.run_and_trace(flight)
    except KeyboardInterrupt:
        interrupted = True
    view = backend.view(flight)
    show_flight(view, as_json, as_markdown)
    if view.ending == "failed" and view.reason and (as_json or as_markdown):
        complain(view.reason)
    if interrupted and view.ending is None:
        if not view.waiting:
            complain(f"Flight {flight} was not stopped, and carries on: see `tailplane show {flight}`.")
        elif as_json or as_markdown:
            complain(f"Flight {flight} is still open, with its work: `tailplane resume {flight}` carries it on.")
        raise typer.Exit(STOPPED)
    raise typer.Exit(EXIT_CODES[view.ending])


def show_flight(view: FlightView, as_json: bool, as_markdown: bool = False) -> None:
    if as_json:
        print_json(view.model_dump(mode="json"))
    elif as_markdown:
        print(flight_as_markdown(view))
    else:
        print_flight(terminal(), view)
