"""`investigate`."""

from typing import Annotated

import typer

from tailplane.cli.backends import control_plane
from tailplane.cli.options import Detach, Environment, Json, Markdown, Model, Paths, Redact, Repo

app = typer.Typer()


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
    from tailplane.cli.backends.protocol import Flags
    from tailplane.cli.flying import opening, see_through

    plane = control_plane(redact)
    with opening():
        flight = plane.open(intent, repo, paths or [], Flags(kind, model, environment))
    see_through(plane, flight, as_json, as_markdown, detach)
