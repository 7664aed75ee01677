"""`hook stop`."""

import json
import sys
from pathlib import Path

import typer

from tailplane.cli.options import require_local
from tailplane.cli.output import complain, print_json

app = typer.Typer()
hook = typer.Typer(no_args_is_help=True, help="Commands for an agent's hooks to run.")
app.add_typer(hook, name="hook")


# Claude Code takes exit code 2 as a block, so neither a stray argument nor any error may lead to it.
@hook.command(context_settings={"ignore_unknown_options": True, "allow_extra_args": True})
def stop() -> None:
    """Claude Code's Stop hook: send the agent back while an investigation in this checkout has open items."""
    try:
        require_local("hook")
        event = {} if sys.stdin.isatty() else json.loads(sys.stdin.buffer.read().strip() or "{}")
        if reason := _objection(Path(event.get("cwd") or Path.cwd())):
            print_json({"decision": "block", "reason": reason})
    except Exception as error:
        complain(f"The stop hook failed, so it lets the agent stop: {error}")


def _objection(folder: Path) -> str:
    from tailplane.code.checkout import find_checkout
    from tailplane.settings import home, load_settings

    if not home().exists() or not (checkout := find_checkout(folder)):
        return ""
    from tailplane.flights.queries.runners import hosted_flights
    from tailplane.store.home import Store

    store = Store(home())
    if not (flights := hosted_flights(store, checkout.root)):
        return ""
    from tailplane.drivers.host import Host
    from tailplane.runner.equipment import equip

    host = Host(store, equip(load_settings()))
    return "\n\n".join(filter(None, map(host.object_to_stopping, flights)))
