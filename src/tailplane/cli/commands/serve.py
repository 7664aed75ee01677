"""`serve`: the workspace and the HTTP API."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from tailplane.cli.options import Json, Model
from tailplane.facts.errors import needing_extra

app = typer.Typer()


@app.command()
def serve(
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="0 takes any free port.")] = 8245,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Beyond loopback, needs users and the public-url setting.")
    ] = "127.0.0.1",
    repo: Annotated[
        list[Path] | None, typer.Option(metavar="DIR", help="A checkout that flights may read. Repeat it for more.")
    ] = None,
    model: Model = None,
    as_json: Json = False,
) -> None:
    """Serve the workspace and the HTTP API, and run the flights that wait for a runner."""
    import gc
    import json

    from tailplane.cli.service_log import keep_log
    from tailplane.drivers.carrier import Carrier
    from tailplane.drivers.pool import Pool
    from tailplane.drivers.retention import pruning_regularly, retention_notice
    from tailplane.flights.requests.repositories import offering
    from tailplane.runner.equipment import equip
    from tailplane.settings import home, load_settings
    from tailplane.store.home import Store
    from tailplane.web.server import Server
    from tailplane.web.site import Site

    settings = offering(load_settings().with_flags(model), repo or ())
    store, equipment = Store(home()), equip(settings)
    store.database.map_into_memory()
    carrier: Carrier
    if settings.temporal:
        with needing_extra("fleet"):
            from tailplane.drivers.fleet.carrier import FleetCarrier
        carrier = FleetCarrier(store, settings)
    else:
        carrier = Pool(store, equipment, settings.flights_at_once)
    server = Server(Site(store, settings, equipment, carrier), host, port)
    keep_log(equipment.redactor, settings.log_format)
    # What is loaded by now lives as long as the server, and a request would wait while the collector walked it.
    gc.freeze()
    with suppress(KeyboardInterrupt), pruning_regularly(store, settings.retention):
        if as_json:
            print(json.dumps({"url": server.url, "link": server.link, "retention": settings.retention}))
        else:
            if server.link:
                print(f"tailplane is serving. Open this link to sign in:\n\n  {server.link}\n")
            else:
                print(f"tailplane is serving. Sign in with your token at:\n\n  {server.url}\n")
            print(retention_notice(settings.retention))
            print("Ctrl-C stops the server. Running flights carry on when it starts again.")
        server.run()
