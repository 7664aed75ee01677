"""`rules`: write, check and read the rules that govern flights."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tailplane.cli.backends import control_plane
from tailplane.cli.commands import rule_changes
from tailplane.cli.options import Json
from tailplane.cli.output import print_json
from tailplane.reports.escaping import one_line

if TYPE_CHECKING:
    from tailplane.rules.documents import Rules

app = typer.Typer()
rules = typer.Typer(no_args_is_help=True, help="Write, check, show and change the rules that govern flights.")
rules.add_typer(rule_changes.app)
app.add_typer(rules, name="rules")

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A folder of rule documents.")]


@rules.command()
def init(folder: Folder, as_json: Json = False) -> None:
    """Write the built-in rules, with comments, for editing. No file is overwritten."""
    from tailplane.flights.rulebook.folders import write_folder
    from tailplane.rules.loading.shipped import shipped_texts

    written = write_folder(folder, shipped_texts())
    if as_json:
        print_json({"written": list(map(str, written))})
        return
    for file in written:
        print(one_line(f"Wrote {file}"))
    print("\nEdit them, then run `tailplane rules check DIR` and `tailplane rules apply DIR`.")


@rules.command()
def check(folder: Folder, as_json: Json = False) -> None:
    """List every fault in a folder of rules, or in a repository's narrowings."""
    from tailplane.flights.rulebook.folders import check_folder
    from tailplane.rules.loading.problems import Problems

    documents, problems = check_folder(folder, _in_force)
    if as_json:
        print_json({"valid": not problems, "documents": documents, "problems": [one._asdict() for one in problems]})
    if problems:
        raise Problems(problems)
    if not as_json:
        print(f"No faults in {len(documents)} document{'s' * (len(documents) != 1)}.")


@rules.command()
def show(
    kind: Annotated[str | None, typer.Argument(metavar="[KIND]", help="Left out, list the kinds and root.")] = None,
    folder: Annotated[
        Path | None, typer.Option("--rules", metavar="DIR", help="Read this folder, not the rules in force.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Print a work kind's composed envelope, and which document set each value."""
    from tailplane.cli.render.console import terminal
    from tailplane.cli.render.rules import envelope_json, print_envelope, print_kinds, rules_json
    from tailplane.flights.rulebook.folders import load_folder

    chosen, narrowings = load_folder(folder, _in_force) if folder else (_in_force(), {})
    if kind == "root" and kind not in chosen.work_kinds:
        kind = None
    if as_json:
        print_json(envelope_json(chosen, kind, narrowings) if kind else rules_json(chosen, narrowings))
        return
    if kind is None:
        print_kinds(terminal(), chosen)
    print_envelope(terminal(), chosen, kind, narrowings)


@rules.command()
def schema(
    document: Annotated[str, typer.Argument(metavar="[DOCUMENT]", help="root, work-kind or narrowing.")] = "work-kind",
    as_json: Json = False,
) -> None:
    """Print the JSON Schema of one type of document, for an editor."""
    from tailplane.rules.loading.schema import schema_of

    print_json(schema_of(document))


def _in_force() -> "Rules":
    return control_plane().rules()
