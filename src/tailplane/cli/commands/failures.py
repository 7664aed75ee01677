"""`failures`: the causes that keep coming back."""

from typing import Annotated

import typer

from tailplane.cli.backends import control_plane
from tailplane.cli.options import Json
from tailplane.cli.output import print_json

app = typer.Typer()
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

    found = control_plane().failures(repository, at_least, min(limit + 1, _MOST_LISTED))
    if as_json:
        print_json([to_jsonable_python(failure._asdict()) for failure in found[:limit]])
    else:
        print_recurring(terminal(), found[:limit])
    if len(found) > limit:
        print_more(terminal(stderr=True), limit, "recurring failures")
    elif len(found) == _MOST_LISTED:
        say(terminal(stderr=True), f"The list stops at {_MOST_LISTED:,}: use --repository or --at-least to narrow it.")
