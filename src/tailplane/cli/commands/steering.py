"""`fly`, `investigate`, `stop`, `withdraw`, `resume` and `answer`."""

from typing import Annotated

import typer

from tailplane.cli.backends import current_backend
from tailplane.cli.options import (
    Base,
    Baseline,
    Detach,
    Environment,
    FlightNumber,
    Json,
    Markdown,
    Model,
    Paths,
    Reason,
    Redact,
    Repo,
    Tests,
    Unsandboxed,
)

app = typer.Typer()


@app.command()
def fly(
    intent: Annotated[
        str, typer.Argument(metavar="INTENT", help="What the work is for: text, a ticket, a log or a run's URL.")
    ],
    kind: Annotated[
        str | None, typer.Option("--kind", metavar="KIND", help="The work kind. Default: root's own loop.")
    ] = None,
    repo: Repo = None,
    paths: Paths = None,
    base: Base = None,
    baseline: Baseline = None,
    environment: Environment = None,
    model: Model = None,
    tests: Tests = None,
    unsandboxed: Unsandboxed = False,
    redact: Redact = None,
    detach: Detach = False,
    as_json: Json = False,
) -> None:
    """Open a flight of any kind, and run it until it ends or waits."""
    from tailplane.cli.flying import opening, see_through
    from tailplane.facts.testing import Running
    from tailplane.flights.intents.resolving import build_to_compare
    from tailplane.flights.opening import Options, envelope_of

    backend = current_backend(redact)
    options = Options(kind, model, environment, Running(tests=tests, unsandboxed=unsandboxed))
    with opening():
        if base is None and baseline is None:
            flight = backend.open(intent, repo, paths or [], options)
        else:
            accepts = envelope_of(backend.rules(), kind).accepts
            flight = backend.open_build(build_to_compare(intent, repo, paths or [], base, baseline, accepts), options)
    see_through(backend, flight, as_json, detach=detach)


@app.command()
def stop(flight: FlightNumber, reason: Reason = "", as_json: Json = False) -> None:
    """End an open flight. It keeps its trace, and leaves no result."""
    from tailplane.cli.flying import show_flight

    backend = current_backend()
    backend.stop(flight, reason)
    show_flight(backend.view(flight), as_json)


@app.command()
def withdraw(flight: FlightNumber, reason: Reason = "", as_json: Json = False) -> None:
    """Take back a flight before any work is done on it."""
    from tailplane.cli.flying import show_flight

    backend = current_backend()
    backend.withdraw(flight, reason)
    show_flight(backend.view(flight), as_json)


@app.command()
def resume(
    flight: FlightNumber,
    note: Annotated[str, typer.Option(metavar="TEXT", help="Advice for a new attempt.", show_default=False)] = "",
    fresh: Annotated[
        bool, typer.Option("--fresh", help="Start again from the pinned commit, without the edits so far.")
    ] = False,
    redact: Redact = None,
    as_json: Json = False,
) -> None:
    """Carry on a flight that was interrupted or only opened, or give one that was not accepted a new attempt.

    Its edits are kept, unless they broke the scope. If it failed or was stopped, they go into a new flight.
    """
    from tailplane.cli.flying import see_through
    from tailplane.cli.output import complain

    backend = current_backend(redact)
    carrying = backend.resume(flight, note, fresh=fresh)
    if carrying != flight:
        complain(f"Flight {flight} has ended, so it carries on as flight {carrying}.")
    see_through(backend, carrying, as_json)


@app.command()
def answer(
    flight: FlightNumber,
    text: Annotated[str, typer.Argument(metavar="TEXT", help="Your answer, or your report.")],
    changed: Annotated[
        list[str] | None, typer.Option(metavar="PATH", help="In a report, a file that you changed. May be repeated.")
    ] = None,
    changed_nothing: Annotated[
        bool, typer.Option("--changed-nothing", help="In a report, say that no file was changed.")
    ] = False,
    redact: Redact = None,
    as_json: Json = False,
) -> None:
    """Answer the agent's question, or report on work that was yours to do."""
    from tailplane.cli.flying import see_through
    from tailplane.facts.errors import BadInput

    if changed and changed_nothing:
        raise BadInput("--changed and --changed-nothing contradict each other: give one.")
    backend = current_backend(redact)
    backend.answer(flight, text, [] if changed_nothing else changed or None)
    see_through(backend, flight, as_json)


@app.command()
def investigate(
    intent: Annotated[
        str, typer.Argument(metavar="INTENT", help="A ticket (its URL, short name or file), or a question.")
    ],
    repo: Repo = None,
    paths: Paths = None,
    kind: Annotated[str, typer.Option("--kind", metavar="KIND", help="The work kind to fly.")] = "investigate",
    environment: Environment = None,
    model: Model = None,
    redact: Redact = None,
    detach: Detach = False,
    as_json: Json = False,
    as_markdown: Markdown = False,
) -> None:
    """Work out the change that a ticket needs, or answer a question, citing what was read."""
    from tailplane.cli.flying import opening, see_through
    from tailplane.flights.opening import Options

    backend = current_backend(redact)
    with opening():
        flight = backend.open(intent, repo, paths or [], Options(kind, model, environment))
    see_through(backend, flight, as_json, as_markdown, detach)
