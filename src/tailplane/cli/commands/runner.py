"""`runner`: work on a fleet's flights."""

from pathlib import Path
from typing import Annotated

import typer

from tailplane.cli.backends import current_backend
from tailplane.cli.options import Json
from tailplane.cli.output import print_json
from tailplane.facts.errors import BadInput, needing_extra

app = typer.Typer()
runner = typer.Typer(invoke_without_command=True)
app.add_typer(runner, name="runner")


@runner.callback()
def run(
    context: typer.Context,
    label: Annotated[
        list[str] | None, typer.Option(metavar="environment=NAME", help="Take that environment's flights. Repeatable.")
    ] = None,
    repo: Annotated[
        list[Path] | None,
        typer.Option(metavar="DIR", help="A checkout for flights to read, with its dependencies. Repeatable."),
    ] = None,
    concurrency: Annotated[
        int | None, typer.Option(metavar="N", min=1, max=1000, help="Default: the flights-at-once setting.")
    ] = None,
    drain: Annotated[
        float, typer.Option(metavar="SECONDS", min=0, help="How long flights may run on after SIGTERM.")
    ] = 600,
    monitor_port: Annotated[
        int | None, typer.Option(metavar="N", min=1, max=65535, help="Serve health checks and metrics on this port.")
    ] = None,
    monitor_host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Beyond loopback, needs TAILPLANE_METRICS_TOKEN.")
    ] = "127.0.0.1",
) -> None:
    """Take flights from a fleet, and send their facts to its server."""
    if context.invoked_subcommand:
        return
    import asyncio
    import os
    import platform
    from importlib.metadata import version

    from tailplane.cli.backends.client import credentials
    from tailplane.cli.service_log import keep_log
    from tailplane.drivers.fleet.client import RunnerClient
    from tailplane.facts.fleet import Advert, checked_environments
    from tailplane.flights.requests.repositories import offered_checkouts, offering
    from tailplane.runner.equipment import equip_for_a_fleet
    from tailplane.settings import load_settings

    with needing_extra("fleet"):
        from tailplane.drivers.fleet.disk import own_temporary_folder
        from tailplane.drivers.fleet.monitor import Monitor
        from tailplane.drivers.fleet.runner import Runner

    settings = offering(load_settings(), repo or ())
    equipment = equip_for_a_fleet(settings, offered_checkouts(settings))
    advert = Advert(
        name=f"{platform.node()}:{os.getpid()}",
        environments=checked_environments(map(_environment, label or ())),
        concurrency=concurrency or settings.flights_at_once,
        version=version("tailplane"),
    )
    working = Runner(advert, RunnerClient(*credentials("runners")), settings, equipment, drain)
    process = working if monitor_port is None else Monitor(working, monitor_host, monitor_port)
    keep_log(equipment.redactor, settings.log_format)
    with own_temporary_folder():
        asyncio.run(process.run())


@runner.command()
def labels(as_json: Json = False) -> None:
    """List who advertises what, and the environments whose flights wait with no runner."""
    from tailplane.cli.render.console import terminal
    from tailplane.cli.render.listing import print_coverage

    coverage = current_backend().runner_coverage()
    if as_json:
        print_json(coverage.model_dump(mode="json"))
    else:
        print_coverage(terminal(), coverage)


def _environment(label: str) -> str:
    key, _, name = (part.strip() for part in label.partition("="))
    if key != "environment" or not name:
        raise BadInput(f"{label!r} is not a label that flights are matched by: write --label environment=NAME.")
    return name
