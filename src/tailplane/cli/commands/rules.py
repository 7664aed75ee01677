"""`rules`: write, check, read and apply the rules that govern flights."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tailplane.cli.backends import current_backend
from tailplane.cli.options import Json
from tailplane.cli.output import DONE, WAITING, complain, print_json
from tailplane.reports.escaping import one_line

if TYPE_CHECKING:
    from tailplane.rules.documents import Rules

app = typer.Typer()
rules = typer.Typer(no_args_is_help=True, help="Write, check, show and change the rules that govern flights.")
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
    return current_backend().rules()


@rules.command()
def diff(
    old: Annotated[Path, typer.Argument(metavar="DIR", help="The old rules. Given alone, the new ones.")],
    new: Annotated[Path | None, typer.Argument(metavar="[NEW_DIR]", show_default=False)] = None,
    as_json: Json = False,
) -> None:
    """Say which changes tighten or loosen the rules, and why. One folder is compared with the rules in force."""
    from tailplane.cli.render.console import terminal
    from tailplane.cli.render.rules import print_comparison
    from tailplane.flights.rulebook.folders import compare_folders, read_folder
    from tailplane.rules.documents import NARROWINGS

    if new:
        forecast = compare_folders(old, new, _in_force)
    else:
        texts = read_folder(old)
        forecast = current_backend().compare_rules(texts)
        if any(name.startswith(NARROWINGS) for name in texts):
            complain("Narrowings were checked and not compared: name the old folder too.")
    if as_json:
        comparison = forecast.comparison
        print_json({"direction": comparison.direction, "changes": [one.model_dump() for one in comparison.changes]})
    else:
        print_comparison(terminal(), forecast)


@rules.command()
def apply(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The whole set: root.yaml and work-kinds/.")],
    as_json: Json = False,
) -> None:
    """Put rules in force. A change waits at a gate if it loosens them, or if you are no admin or approver."""
    from tailplane.flights.rulebook.folders import read_folder

    _apply(read_folder(folder), as_json)


@rules.command()
def adopt(
    kinds: Annotated[list[str], typer.Argument(metavar="KIND...", help="Built-in work kinds, such as diagnose-prove.")],
    as_json: Json = False,
) -> None:
    """Propose adding built-in work kinds, and those that they need, to the applied rules."""
    from tailplane.facts.errors import BadInput
    from tailplane.rules.loading.shipped import with_shipped

    oldest_first = sorted(current_backend().rule_history(None, None), key=lambda one: one.version)
    newest = {one.document: one.text for one in oldest_first if not one.repository}
    if not newest:
        raise BadInput("No rules were applied, so every built-in work kind is in force already.")
    _apply(with_shipped({name: text for name, text in newest.items() if text is not None}, kinds), as_json)


def _apply(texts: dict[str, str], as_json: bool) -> None:
    from tailplane.cli.render.console import terminal
    from tailplane.cli.render.rules import print_application
    from tailplane.rules.documents import NARROWINGS

    backend = current_backend()
    application = backend.apply_rules(texts)
    if any(name.startswith(NARROWINGS) for name in texts):
        complain("Narrowings were checked and not applied: commit them to .tailplane/narrowings/ in their repository.")
    if as_json:
        print_json(application.model_dump(mode="json"))
    else:
        waiting = backend.view(application.flight) if application.flight else None
        print_application(terminal(), application, waiting)
    raise typer.Exit(DONE if application.applied else WAITING)


@rules.command()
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
    from tailplane.cli.render.rules import print_history
    from tailplane.reports.escaping import printable

    backend = current_backend()
    if document is not None and version is not None:
        one = backend.rule_version(document, version, repository)
        if as_json:
            print_json(one.summary() | {"text": one.text})
        else:
            print(printable((one.text or "").replace("\r\n", "\n").removesuffix("\n")))
    elif as_json:
        print_json([one.summary() for one in backend.rule_history(document, repository)])
    else:
        print_history(terminal(), backend.rule_history(document, repository))
