"""Health checks for a load balancer, and metrics for Prometheus."""

import asyncio
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime
from http import HTTPMethod

from anyio import move_on_after, to_thread
from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from prometheus_client import Histogram
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from sqlalchemy import select
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tailplane.drivers.carrier import Fleet
from tailplane.drivers.monitoring import CHECK_SECONDS, LIVE, METRICS, READY, exposition, process_registry, readiness
from tailplane.facts.errors import ServiceError
from tailplane.facts.fleet import EnvironmentLoad
from tailplane.flights.queries.runners import runner_coverage
from tailplane.store.home import Store
from tailplane.store.indexes.spend import spent_by
from tailplane.store.indexes.traffic import endings, waits
from tailplane.store.schema import flights
from tailplane.web.site import Here, Site

router = APIRouter(tags=["server"])
_SECONDS = (0.01, 0.025, 0.1, 0.25, 1, 2.5, 10, 30)
MOST_ENVIRONMENTS = 50
"""Whoever opens a flight may make an environment up."""
_OTHERS = "(other)"
_SPEND = {
    "requests": ("model_requests", "Requests to models."),
    "unpriced": ("model_unpriced_requests", "Requests whose price is unknown."),
    "tokens": ("model_tokens", "Tokens in and out."),
    "cost": ("model_cost_dollars", "What the priced requests cost, in US dollars."),
}


@router.get(LIVE)
async def health() -> dict[str, str]:
    """Whether the server is up. Needs no credentials."""
    return {"status": "ok"}


@router.get(READY, responses={503: {"description": "Not ready"}})
async def ready(site: Here) -> Response:
    """Whether its database answers, and in a fleet Temporal. Needs no credentials."""
    return readiness(all((await _services(site)).values()))


@router.get(METRICS, response_class=Response, openapi_extra={"security": [{"token": []}]})
async def metrics(site: Here, request: Request) -> Response:
    """In Prometheus's text format. Takes a user's token, or TAILPLANE_METRICS_TOKEN, which opens nothing else."""
    services, stored = await _services(site), []
    try:
        if services["database"]:
            stored = await run_in_threadpool(read_metrics, site.store)
    except ServiceError:
        services["database"] = False
    return exposition(request.app.state.latencies.registry, services, *stored)


async def _services(site: Site) -> dict[str, bool]:
    checks = {"database": lambda: _has_tables(site.store)}
    if isinstance(site.carrier, Fleet):
        checks["temporal"] = site.carrier.is_up
    return dict(zip(checks, await asyncio.gather(*map(_passes, checks.values())), strict=True))


async def _passes(check: Callable[[], bool]) -> bool:
    with move_on_after(CHECK_SECONDS), suppress(ServiceError):
        return await to_thread.run_sync(check, abandon_on_cancel=True)
    return False


def _has_tables(store: Store) -> bool:
    with store.database.reading() as connection:
        connection.execute(select(flights.c.flight).limit(1)).all()
    return True


class Latencies:
    def __init__(self) -> None:
        self.registry = process_registry()
        self._seconds = Histogram(
            "tailplane_request_seconds",
            "Time to the start of a response.",
            ["method", "route", "status"],
            buckets=_SECONDS,
            registry=self.registry,
        )

    def note(self, scope: Scope, status: int, seconds: float) -> None:
        """Record a request's latency. No label holds text from the sender, who could otherwise add endless series."""
        method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
        route = getattr(scope.get("route"), "path", "other")
        self._seconds.labels(method, route, f"{status // 100}xx").observe(seconds)


class Timed:
    def __init__(self, app: ASGIApp, latencies: Latencies) -> None:
        self._app, self._latencies = app, latencies

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        began, answered = time.perf_counter(), False

        async def send_timed(message: Message) -> None:
            nonlocal answered
            if message["type"] == "http.response.start":
                answered = True
                self._latencies.note(scope, message["status"], time.perf_counter() - began)
            await send(message)

        try:
            await self._app(scope, receive, send_timed)
        except Exception:
            # A fault's response is sent from outside every middleware.
            if not answered:
                self._latencies.note(scope, 500, time.perf_counter() - began)
            raise


def read_metrics(store: Store) -> list[Metric]:
    fleet = runner_coverage(store)
    with store.database.reading() as connection:
        waiting, ended, spent = waits(connection), endings(connection), spent_by(connection, "kind", date.min)
    states = {one: sum(runner.state == one for runner in fleet.runners) for one in ("taking", "draining", "disk-full")}
    return [
        *_by_environment(fleet.environments),
        _family("runners", "Runners that have lately advertised.", "state", states),
        _family("flights_waiting", "Open flights, by what they wait on.", "on", waiting),
        _family("flights_ended", "Flights that have ended.", "ending", ended, CounterMetricFamily),
        *(
            CounterMetricFamily(f"tailplane_{name}", meaning, sum(getattr(one, field) for one in spent))
            for field, (name, meaning) in _SPEND.items()
        ),
    ]


def _by_environment(loads: Sequence[EnvironmentLoad]) -> Iterator[Metric]:
    """The gauges of each environment. Past the limit, the least active ones share the label `(other)`."""
    now = datetime.now(UTC)

    def waited(load: EnvironmentLoad) -> float:
        return max(0, (now - (load.waiting_since or now)).total_seconds())

    ranked = sorted(loads, key=lambda load: (load.environment is not None, not load.runners, -waited(load)))
    groups: dict[str, list[EnvironmentLoad]] = {}
    for rank, load in enumerate(ranked):
        groups.setdefault(load.environment or "" if rank <= MOST_ENVIRONMENTS else _OTHERS, []).append(load)
    for name, meaning, field in (
        ("waiting_flights", "Flights that wait for a runner.", "waiting"),
        ("leased_flights", "Flights that a runner has.", "leased"),
        ("runners", "Runners that would take a new flight.", "runners"),
        ("slots", "Those runners' concurrency.", "slots"),
    ):
        sums = {label: sum(getattr(load, field) for load in group) for label, group in groups.items()}
        yield _family(f"environment_{name}", meaning, "environment", sums)
    longest = {label: max(map(waited, group)) for label, group in groups.items()}
    yield _family("environment_longest_wait_seconds", "The longest present wait for a runner.", "environment", longest)


def _family(
    name: str,
    meaning: str,
    label: str,
    values: Mapping[str, float],
    kind: type[GaugeMetricFamily | CounterMetricFamily] = GaugeMetricFamily,
) -> Metric:
    family = kind(f"tailplane_{name}", meaning, labels=[label])
    for labelled, value in values.items():
        family.add_metric([labelled], value)
    return family
