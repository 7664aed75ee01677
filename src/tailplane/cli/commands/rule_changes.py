"""`rules diff`, `rules apply` and `rules history`."""

from pathlib import Path
from typing import Annotated

import typer

from tailplane.cli.backends import control_plane
from tailplane.cli.options import Json
from tailplane.cli.output import DONE, WAITING, complain, print_json

app = typer.Typer()


@app.command()
def diff(
    old: Annotated[Path, typer.Argument(metavar="DIR", help="The old rules. Given alone, the new ones.")],
    new: Annotated[Path | None, typer.Argument(metavar="[NEW_DIR]", show_default=False)] = None,
    as_json: Json = False,
) -> None:
    """Say which changes tighten or loosen the rules, and why. One folder is compared with the rules in force."""
    from tailplane.cli.render.console import terminal
    from tailplane.cli.render.rule_changes import print_comparison
    from tailplane.flights.rule_diff import compare_folders
    from tailplane.flights.rulebook.folders import read_folder
    from tailplane.rules.documents import NARROWINGS

    if new:
        forecast = compare_folders(old, new, lambda: control_plane().rules())
    else:
        texts = read_folder(old)
        forecast = control_plane().compare_rules(texts)
        if any(name.startswith(NARROWINGS) for name in texts):
            complain("Narrowings were checked and not compared: name the old folder too.")
    if as_json:
        comparison = forecast.comparison
        print_json({"direction": comparison.direction, "changes": [one.model_dump() for one in comparison.changes]})
    else:
        print_comparison(terminal(), forecast)


@app.command()
def apply(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The whole set: root.yaml and work-kinds/.")],
    as_json: Json = False,
) -> None:
    """Put rules in force. A change waits at a gate if it loosens them, or if you are no admin or approver."""
    from tailplane.cli.render.console import terminal
    from tailplane.cli.render.rule_changes import print_application
    from tailplane.flights.rulebook.folders import read_folder
    from tailplane.rules.documents import NARROWINGS

    texts, plane = read_folder(folder), control_plane()
    application = plane.apply_rules(texts)
    if any(name.startswith(NARROWINGS) for name in texts):
        complain("Narrowings were checked and not applied: commit them to .tailplane/narrowings/ in their repository.")
    if as_json:
        print_json(application.model_dump(mode="json"))
    else:
        waiting = plane.view(application.flight) if application.flight else None
        print_application(terminal(), application, waiting)
    raise typer.Exit(DONE if application.applied else WAITING)


@app.command()
def history(
    document: Annotated[
        str | None, typer.Argument(metavar="[DOCUMENT]", help="root, work-kinds/NAME or narrowings/NAME.")
    ] = None,
    version: Annotated[int | None, typer.Argument(metavar="[VERSION]", help="Print this version's text.")] = None,
    repository: Annotated[str | None, typer.Option(metavar="NAME", help="Only this repository's narrowings.")] = None,
    as_json: Json = False,
) -> None:
    """List every version of the rules: who put it in force, when, and in which flight."""
    from tailplane.cli.render.console import terminal
    from tailplane.cli.render.rule_changes import print_history
    from tailplane.reports.escaping import printable

    plane = control_plane()
    if document is not None and version is not None:
        one = plane.rule_version(document, version, repository)
        if as_json:
            print_json(one.summary() | {"text": one.text})
        else:
            print(printable((one.text or "").replace("\r\n", "\n").removesuffix("\n")))
    elif as_json:
        print_json([one.summary() for one in plane.rule_history(document, repository)])
    else:
        print_history(terminal(), plane.rule_history(document, repository))
