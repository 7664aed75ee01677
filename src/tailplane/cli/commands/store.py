"""`prune`, `backup` and `copy-store`: looking after the store."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from tailplane.cli.options import Json
from tailplane.cli.output import print_json
from tailplane.facts.errors import BadInput, needing_extra

app = typer.Typer()


@app.command()
def prune(
    older_than: Annotated[
        str | None, typer.Option(metavar="AGE", help="Such as 7d or 12h. Default: the retention setting.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would go.")] = False,
    as_json: Json = False,
) -> None:
    """Drop the logs and tool output of flights that ended long ago. Findings, quotes and changes stay."""
    from dataclasses import asdict

    from tailplane.facts.ages import parse_age
    from tailplane.flights import pruning
    from tailplane.settings import KEEP_FOR_EVER, home, load_settings
    from tailplane.store.home import Store

    if older_than is None:
        older_than = load_settings().retention
        if older_than == KEEP_FOR_EVER:
            raise BadInput("The retention setting is off, so there is no age to prune at: give one with --older-than.")
    try:
        age = parse_age(older_than)
    except ValueError as error:
        raise BadInput(f"{older_than[:40]!r} is no age for --older-than: {error}.") from None
    tally = pruning.prune(Store(home()), age, dry_run=dry_run)
    if as_json:
        print_json({"older_than": older_than, "dry_run": dry_run, **asdict(tally)})
    elif said := tally.said():
        print(f"Would free {said}. Nothing was changed." if dry_run else f"Freed {said}. Every finding is kept.")
    else:
        print(f"Nothing older than {older_than} can be pruned.")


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


@app.command()
def copy_store(
    source: Annotated[
        Path | None, typer.Option("--from", metavar="DIR", help="The home folder to copy. Default: this machine's.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Copy a home's SQLite store into the empty PostgreSQL database that TAILPLANE_DATABASE_URL names."""
    from tailplane.settings import home
    from tailplane.store.home import database_url

    if not (url := database_url()):
        raise BadInput("There is nowhere to copy to: set TAILPLANE_DATABASE_URL to an empty PostgreSQL database.")
    with needing_extra("fleet"):
        from tailplane.store.postgresql.database import PostgreSQL, copy_home
    folder = (source or home()).absolute()
    with closing(PostgreSQL(url)) as target:
        rows = copy_home(folder, target)
    if as_json:
        print_json({"from": str(folder), "to": target.where, "rows": rows})
        return
    print(f"Copied the store in {folder} to {target.where}:")
    for table, count in sorted(rows.items()):
        print(f"{count:>12,}  {table}")
    print("The SQLite file is as it was. Commands use the copy wherever TAILPLANE_DATABASE_URL is set.")
