"""`locate`."""

from typing import Annotated

import typer

from tailplane.cli.options import Json, Paths, Redact, Repo
from tailplane.cli.output import complain, print_json

app = typer.Typer()


@app.command()
def locate(
    item: Annotated[
        str, typer.Argument(metavar="ITEM", help="A ticket: its URL or short name, a file, `-` for stdin, or text.")
    ],
    repo: Repo = None,
    top: Annotated[int, typer.Option(min=1, max=200, metavar="N", help="How many files to list.")] = 10,
    paths: Paths = None,
    redact: Redact = None,
    as_json: Json = False,
) -> None:
    """Rank the files and functions that a ticket is about, with no model."""
    from tailplane.flights.intents.previews import locate_item
    from tailplane.own_secrets import redactor_for
    from tailplane.settings import load_settings

    redactor = redactor_for(load_settings().with_flags(redact=redact))
    commit, located, notice = locate_item(item, repo, paths or (), top, redactor)
    if notice:
        complain(notice)
    if as_json:
        print_json({"commit": commit, **located.model_dump(mode="json", exclude={"kind"})})
    else:
        from tailplane.cli.render.console import terminal
        from tailplane.cli.render.listing import print_places

        print_places(terminal(), located)
