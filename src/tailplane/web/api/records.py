"""Reading flights, and exporting one."""

from typing import Annotated, Any

import anyio
from fastapi import Query, Response
from fastapi.concurrency import run_in_threadpool

from tailplane.flights.queries.verifying import RecordCheck
from tailplane.flights.service import ServerService
from tailplane.reports.view import FlightView
from tailplane.store.records import LARGEST_FLIGHT
from tailplane.web.api.routing import Known, Service, api_router
from tailplane.web.api.shapes import LARGEST_PAGE, LONGEST_WAIT, MORE_HEADER, Facts, FlightChange, RecordedFact, Text
from tailplane.web.pages.export import export
from tailplane.web.site import Here

router = api_router("flights")

_POLL_SECONDS = 0.1
_BYTES = "application/octet-stream"
_GIVES_BYTES: dict[int | str, dict[str, Any]] = {200: {"content": {_BYTES: {}}}}
Attempt = Annotated[int | None, Query(ge=1, description="The change as this attempt left it. Default: the last.")]


@router.get("/flights")
def list_flights(
    service: Service,
    response: Response,
    key: Annotated[list[Text], Query(max_length=10, description="Only those with one of these intent keys.")] = [],  # noqa: B006
    intent: Annotated[Text | None, Query(description="Where no key matches, those opened with this text.")] = None,
    before: Annotated[int | None, Query(ge=1, le=LARGEST_FLIGHT, description="The last page's last flight.")] = None,
    limit: Annotated[int, Query(ge=1, le=LARGEST_PAGE)] = 20,
) -> list[FlightView]:
    """Newest first. The header `X-More` says whether `limit` left any out."""
    found = service.find(key, intent, limit + 1, before)
    response.headers[MORE_HEADER] = "true" if len(found) > limit else "false"
    return found[:limit]


@router.get("/flights/{flight}")
def show_flight(service: Service, known: Known) -> FlightView:
    return service.view(known.flight)


@router.get("/flights/{flight}/facts")
async def list_facts(
    service: Service,
    known: Known,
    after: Annotated[int, Query(ge=0, le=LARGEST_FLIGHT, description="The last `seq` that you have.")] = 0,
    wait: Annotated[float, Query(ge=0, le=LONGEST_WAIT, description="Seconds to wait for a new fact.")] = 0,
) -> Facts:
    """The record, in order. A flight that has ended is never waited for."""
    deadline = anyio.current_time() + wait
    while True:
        facts = await run_in_threadpool(_facts, service, known.flight, after)
        if facts.entries or facts.ending or anyio.current_time() >= deadline:
            return facts
        await anyio.sleep(_POLL_SECONDS)


def _facts(service: ServerService, flight: int, after: int) -> Facts:
    # In this order, so that a client who is told of an ending has all that led to it.
    standing, entries = service.store.records.standing(flight), service.entries(flight, after)
    recorded = tuple(RecordedFact(**entry._asdict()) for entry in entries)
    return Facts(entries=recorded, ending=standing.ending, waiting=standing.waiting, environment=standing.environment)


@router.get("/flights/{flight}/outputs/{blob}", response_class=Response, responses=_GIVES_BYTES)
def read_output(service: Service, known: Known, blob: str) -> Response:
    """What one of this flight's tool calls or test runs printed, by the `blob` in its fact. 410 if pruned."""
    return Response(b"".join(service.output(known.flight, blob)), media_type=_BYTES)


@router.get("/flights/{flight}/change")
def show_change(service: Service, known: Known, attempt: Attempt = None) -> FlightChange:
    """The patch in URL-safe base64, with the commit that it fits and whether it was accepted."""
    return FlightChange(**service.change(known.flight, attempt)._asdict())


@router.get("/flights/{flight}/patch", response_class=Response, responses=_GIVES_BYTES)
def read_patch(service: Service, known: Known, attempt: Attempt = None) -> Response:
    """The exact patch, for `git apply`. Empty if no file differs."""
    return Response(service.change(known.flight, attempt).patch, media_type=_BYTES)


@router.get("/flights/{flight}/verify")
def verify_flight(service: Service, known: Known) -> RecordCheck:
    """Checks the hash chain and the citations of logs and diffs. Those of files need a checkout, so have no status."""
    return service.check_record(known.flight)


@router.get("/flights/{flight}/export", response_class=Response, responses={200: {"content": {"text/html": {}}}})
def export_flight(site: Here, known: Known) -> Response:
    """One self-contained HTML file."""
    return export(site, known.flight)
