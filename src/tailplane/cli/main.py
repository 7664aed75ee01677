"""The `tailplane` command."""

import atexit
import gc
import logging
import os
import signal
import sys
from functools import cache
from importlib import import_module
from typing import Annotated

import typer
from typer.core import TyperGroup
from typer.main import get_group

from tailplane.cli.options import require_local, server_url
from tailplane.cli.output import BAD_INPUT, FAILED, complain, use_utf8
from tailplane.facts.errors import BadInput, TailplaneError

# The modules of `cli/commands/`, in the order that the help lists their commands.
_MODULES = (
    "diagnose", "run", "fix", "locate", "evaluate", "ci", "steering", "gates", "changes", "records", "findings",
    "runner", "serve", "users", "mcp", "hook", "rules", "store", "config", "doctor",
)  # fmt: skip
# A command that is not listed below is refused while TAILPLANE_URL is set, so none can use the local store by mistake.
_MODULES_THROUGH_A_SERVER = {
    "diagnose", "fix", "steering", "gates", "changes", "records", "findings", "rules", "users", "mcp", "doctor",
}  # fmt: skip
_NEED_NO_STORE = {"locate", "config", "runner"}
# `serve` is the store's own server. `ci` and `hook` refuse by themselves, as they must exit 0. `run` is local.
_DECIDE_FOR_THEMSELVES = {"serve", "ci", "hook", "run"}


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"tailplane {version('tailplane')}")
        raise typer.Exit


def tailplane(
    _version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Explain failed CI builds, with quotes that are checked. Start with `tailplane diagnose LOG`."""


@cache
def command_group(modules: tuple[str, ...] = _MODULES) -> TyperGroup:
    """`tailplane`, with the commands of these modules."""
    app = typer.Typer(
        name="tailplane",
        callback=tailplane,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    for module in modules:
        app.add_typer(import_module(f"tailplane.cli.commands.{module}").app)
    return get_group(app)


def _group_for(arguments: list[str]) -> TyperGroup:
    """Import modules only until one has the command. The help and a mistyped command need them all."""
    for module in _MODULES if arguments and not arguments[0].startswith("-") else ():
        if arguments[0] in (group := command_group((module,))).commands:
            _check_place(module, arguments)
            return group
    return command_group()


def _check_place(module: str, arguments: list[str]) -> None:
    allowed = module in _MODULES_THROUGH_A_SERVER or arguments[0] in _NEED_NO_STORE | _DECIDE_FOR_THEMSELVES
    if server_url() and not allowed and not {"-h", "--help"}.intersection(arguments):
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
        sys.exit(_group_for(arguments)(arguments, prog_name="tailplane", standalone_mode=False))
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
    # Importing numpy starts a spinning thread for each core, for linear algebra that tailplane never does.
    # A command that `run` wraps must get the user's variables and no others.
    if sys.argv[1:2] != ["run"]:
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    use_utf8()
    # A library's warnings are for programmers. This way only a service's log shows them.
    logging.captureWarnings(True)
    if logging.lastResort:
        logging.lastResort.addFilter(logging.Filter("tailplane"))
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
