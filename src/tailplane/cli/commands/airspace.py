"""`airspace`: the names that flights have registered."""

import typer

from tailplane.cli.backends import control_plane
from tailplane.cli.options import Json
from tailplane.cli.output import print_json

app = typer.Typer()


@app.command()
def airspace(as_json: Json = False) -> None:
    """List the repositories and environments that flights have registered."""
    from pydantic_core import to_jsonable_python

    from tailplane.cli.render.console import terminal
    from tailplane.cli.render.proposals import print_registered

    names = control_plane().airspace()
    if as_json:
        print_json([to_jsonable_python(one._asdict()) for one in names])
    else:
        print_registered(terminal(), names)
