"""A runner's port for health checks and metrics. It is served from the loop that sends the heartbeats."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from tailplane.drivers.fleet.runner import Runner
from tailplane.drivers.monitoring import (
    LIVE,
    METRICS,
    READY,
    address_of,
    exposition,
    is_from_the_scraper,
    listen,
    readiness,
)
from tailplane.facts.errors import BadInput
from tailplane.settings import metrics_token

_FLAGS = "--monitor-"


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Leave signals to the runner, so that the port stays open while it drains."""
        yield


class Monitor:
    def __init__(self, runner: Runner, host: str, port: int) -> None:
        address, self._needs_token = address_of(host, _FLAGS), metrics_token() is not None
        if not (address.is_loopback or self._needs_token):
            raise BadInput("Metrics that others can reach need a token: set TAILPLANE_METRICS_TOKEN.")
        self._runner, self._socket = runner, listen(address, port, _FLAGS)

    async def run(self) -> None:
        """Serve the port and run the runner, until the runner ends."""
        app = Starlette(routes=[Route(LIVE, self._live), Route(READY, self._ready), Route(METRICS, self._metrics)])
        config = uvicorn.Config(
            app,
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
            server_header=False,
            timeout_graceful_shutdown=1,
        )
        server = _Server(config)
        serving = asyncio.create_task(server.serve([self._socket]))
        try:
            await self._runner.run()
        finally:
            server.should_exit = True
            await serving

    async def _live(self, _: Request) -> Response:
        return JSONResponse({"status": "ok"})

    async def _ready(self, _: Request) -> Response:
        return readiness(self._runner.takes_flights and all((await self._runner.services()).values()))

    async def _metrics(self, request: Request) -> Response:
        if self._needs_token and not is_from_the_scraper(request):
            detail = "This needs TAILPLANE_METRICS_TOKEN: send it as `Authorization: Bearer TOKEN`."
            return JSONResponse({"detail": detail}, 401, {"WWW-Authenticate": "Bearer"})
        return exposition(self._runner.meters.registry, await self._runner.services())
