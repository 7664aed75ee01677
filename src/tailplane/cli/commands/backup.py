"""`backup`: a consistent copy of a SQLite store."""

from pathlib import Path
from typing import Annotated

import typer

from tailplane.cli.options import Json
from tailplane.cli.output import print_json
from tailplane.facts.errors import BadInput

app = typer.Typer()


@app.command()
def backup(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Where to write it. It must not exist yet.")],
    as_json: Json = False,
) -> None:
    """Write a consistent copy of this machine's SQLite store, even while a server runs."""
    from tailplane.reports.escaping import one_line
    from tailplane.reports.wording import counted
    from tailplane.settings import home
    from tailplane.store.backup import back_up
    from tailplane.store.home import database_url

    if database_url():
        raise BadInput("TAILPLANE_DATABASE_URL puts the store in PostgreSQL: back that up with `pg_dump`.")
    if str(file) == "-":
        raise BadInput("A backup cannot go to standard output: name a new file.")
    made = back_up(home(), file := file.absolute())
    if as_json:
        print_json({"file": str(file), **made._asdict()})
    else:
        print(f"Backed up {counted(made.flights, 'flight')} to {one_line(str(file))} ({made.bytes:,} bytes).")
