"""`mcp`."""

import os
import signal
from typing import TYPE_CHECKING, Annotated

import typer

from tailplane.cli.backends import server_url
from tailplane.cli.options import Redact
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

    desk = _desk(minimal, redact)

    def leave(*_: object) -> None:
        # An orderly exit would wait on the thread that reads standard input. A call cut off here is safe to repeat.
        try:
            desk.host.hang_up()
        finally:
            close_open_files()
            os._exit(STOPPED)

    for number in signal.valid_signals():
        if signal.getsignal(number) == signal.default_int_handler:
            signal.signal(number, leave)
    anyio.run(serve, desk)
    desk.host.hang_up()


def _desk(minimal: bool, redact: list[str] | None) -> "Dispatcher":
    if server_url():
        from tailplane.cli.backends.remote import RemotePlane
        from tailplane.cli.backends.remote_mcp import RemoteDesk

        return RemoteDesk(RemotePlane(redact), minimal)
    from tailplane.mcp.local_backend import Desk
    from tailplane.settings import home, load_settings
    from tailplane.store.home import Store

    return Desk(Store(home()), load_settings().with_flags(redact=redact), minimal)
