"""`mcp`."""

import os
import signal
from typing import TYPE_CHECKING, Annotated

import typer

from tailplane.cli.options import Redact, server_url
from tailplane.cli.output import STOPPED

if TYPE_CHECKING:
    from tailplane.mcp.dispatch import Dispatcher

app = typer.Typer()


@app.command()
def mcp(
    minimal: Annotated[bool, typer.Option("--minimal", help="Offer only `diagnose` and `window`.")] = False,
    redact: Redact = None,
) -> None:
    """Serve tailplane's tools to your own agent, over standard input and output."""
    import anyio

    from tailplane.mcp.server import serve
    from tailplane.store.sqlite import close_open_files

    dispatcher = _dispatcher(minimal, redact)

    def leave(*_: object) -> None:
        # An orderly exit would wait on the thread that reads standard input. A call cut off here is safe to repeat.
        try:
            dispatcher.host.hang_up()
        finally:
            close_open_files()
            os._exit(STOPPED)

    for number in signal.valid_signals():
        if signal.getsignal(number) == signal.default_int_handler:
            signal.signal(number, leave)
    anyio.run(serve, dispatcher)
    dispatcher.host.hang_up()


def _dispatcher(minimal: bool, redact: list[str] | None) -> "Dispatcher":
    if server_url():
        from tailplane.cli.backends.remote import RemoteBackend
        from tailplane.cli.backends.remote_mcp import RemoteDispatcher

        return RemoteDispatcher(RemoteBackend(redact), minimal)
    from tailplane.cli.backends.local import LocalBackend
    from tailplane.mcp.local_backend import LocalDispatcher

    return LocalDispatcher(LocalBackend(redact), minimal)
