"""`run`."""

from typing import Annotated

import typer

app = typer.Typer()


@app.command(context_settings={"allow_interspersed_args": False})
def run(
    command: Annotated[list[str], typer.Argument(metavar="-- COMMAND...", help="A program and its arguments.")],
    prove: Annotated[
        bool, typer.Option("--prove", help="Prove each cause by repeating the command on copies, in no sandbox.")
    ] = False,
    runs: Annotated[
        int | None, typer.Option(min=1, max=2**31, metavar="N", help="The most runs for --prove. Default: 40.")
    ] = None,
    base: Annotated[
        str | None, typer.Option(metavar="REV", help="The last good commit. Default: where your change began.")
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Send the command's output to stderr, and print the flight or `null`.")
    ] = False,
) -> None:
    """Run a command with its output and status unchanged, and diagnose it if it fails."""
    from tailplane.cli.wrapping.wrapper import Request, wrap

    wrap(Request(command, prove, base, as_json, runs))
