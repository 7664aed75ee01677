"""`prune`: making room in the store."""

from typing import Annotated

import typer

from tailplane.cli.options import Json
from tailplane.cli.output import print_json
from tailplane.facts.errors import BadInput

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
