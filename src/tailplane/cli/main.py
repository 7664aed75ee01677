"""The `tailplane` command."""

import atexit
import gc
import signal
import sys
from typing import Annotated

import typer
from typer.main import get_group

from tailplane.cli.backends import require_local, server_url
from tailplane.cli.commands import (
    changes,
    ci,
    config,
    diagnose,
    doctor,
    evaluate,
    findings,
    gates,
    hook,
    locate,
    mcp,
    records,
    rules,
    runner,
    serve,
    steering,
    store,
    users,
)
from tailplane.cli.output import BAD_INPUT, FAILED, complain, use_utf8
from tailplane.facts.errors import BadInput, TailplaneError

app = typer.Typer(
    name="tailplane",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for commands in (
    diagnose,
    locate,
    evaluate,
    ci,
    steering,
    gates,
    changes,
    records,
    findings,
    runner,
    serve,
    users,
    mcp,
    hook,
    rules,
    store,
    config,
    doctor,
):
    app.add_typer(commands.app)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"tailplane {version('tailplane')}")
        raise typer.Exit


@app.callback()
def tailplane(
    _version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Explain failed CI builds, with quotes that are checked. Start with `tailplane diagnose LOG`."""


_command = get_group(app)


# A command that is not listed is refused while TAILPLANE_URL is set, so none can use the local store by mistake.
_THROUGH_A_SERVER = (
    diagnose,
    steering,
    gates,
    changes,
    records,
    findings,
    rules,
    users,
    mcp,
    doctor,
)
_NEED_NO_STORE = {"locate", "config", "runner"}
# `serve` is the store's own server. `ci` and `hook` refuse by themselves, as they must exit 0.
_DECIDE_FOR_THEMSELVES = {"serve", "ci", "hook"}


def _check_place(arguments: list[str]) -> None:
    if not (server_url() and arguments) or {"-h", "--help"}.intersection(arguments):
        return
    allowed = _NEED_NO_STORE.union(_DECIDE_FOR_THEMSELVES, *(get_group(one.app).commands for one in _THROUGH_A_SERVER))
    if arguments[0] in _command.commands and arguments[0] not in allowed:
        require_local(arguments[0])


def _complain_of_usage(error: typer.TyperException) -> None:
    context, problem = getattr(error, "ctx", None), error.format_message()
    # A command that only groups others answers with its help.
    if context and problem == context.get_help():
        print(problem, file=sys.stderr)
    else:
        command = context.command_path if context else "tailplane"
        complain(f"{problem.removesuffix('.')}{' See' if problem.endswith('?') else '; see'} `{command} --help`.")


def run(arguments: list[str]) -> None:
    try:
        _check_place(arguments)
        sys.exit(_command(arguments, prog_name="tailplane", standalone_mode=False))
    except typer.TyperException as error:
        _complain_of_usage(error)
        sys.exit(BAD_INPUT)
    except TailplaneError as error:
        for sentence in error.sentences():
            complain(sentence)
        sys.exit(BAD_INPUT if isinstance(error, BadInput) else FAILED)
    except OSError as error:
        complain(f"{error.strerror or error}: check {error.filename or 'the disk, and where the output goes'}.")
        sys.exit(FAILED)


def main() -> None:
    # Importing makes many objects and no garbage, and at exit the system takes all memory back.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    use_utf8()
    # A cancelled CI job and a closed terminal end a flight as Ctrl-C does, unless told to be ignored, as by nohup.
    for name in ("SIGTERM", "SIGHUP"):
        if (number := getattr(signal, name, None)) and signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
    try:
        run(sys.argv[1:])
    finally:
        # Registered last, so it runs first: a second Ctrl-C must not cut short the closing of the store.
        atexit.register(_ignore_interrupts)


def _ignore_interrupts() -> None:
    for number in signal.valid_signals():
        if signal.getsignal(number) == signal.default_int_handler:
            signal.signal(number, signal.SIG_IGN)
