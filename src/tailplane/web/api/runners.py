"""What a fleet's runners call. A runner's token reaches nothing else, and here only the flights that it has leased."""

import logging
from tempfile import SpooledTemporaryFile
from typing import Annotated

from fastapi import Depends, Path, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi.responses import Response, StreamingResponse
from pydantic import ValidationError

from tailplane.drivers.carrier import Fleet
from tailplane.drivers.fleet.wire import Fingerprints, Grant, Report, Stored, Wanted, Welcome, framed, unframed
from tailplane.facts.diagnosis import Seen
from tailplane.facts.errors import BadInput, LeaseLost, NotFound
from tailplane.facts.fleet import Advert
from tailplane.flights.leases import StorePort, claim_in_turn
from tailplane.store.blobs import SPOOL_BYTES
from tailplane.web.access.authentication import SignedRunner
from tailplane.web.api.routing import api_router
from tailplane.web.guards import bounded
from tailplane.web.site import Here

router = api_router("runners")
_log = logging.getLogger(__name__)
_LEASE = "/runner/flights/{flight}/leases/{generation}"
_REPORT_MEGABYTES = 64
_BLOB_MEGABYTES = 2048


async def _fleet(site: Here) -> Fleet:
    if not isinstance(site.carrier, Fleet):
        raise BadInput("This server runs its own flights: start it with TAILPLANE_TEMPORAL to use runners.")
    return site.carrier


async def _port(site: Here, runner: SignedRunner, flight: int, generation: int) -> StorePort:
    return StorePort(site.store, flight, generation, runner.name)


InFleet = Annotated[Fleet, Depends(_fleet)]
Port = Annotated[StorePort, Depends(_port)]


@router.post("/runner/adverts")
def advertise(site: Here, runner: SignedRunner, _: InFleet, advert: Advert) -> Welcome:
    """Say what a runner takes, for `tailplane runner labels`."""
    runner.check_may_take(*advert.environments or [None])
    site.store.runners.saw(runner.name, advert)
    settings, limited = site.settings, bool(runner.environments)
    return Welcome(fleet=settings.fleet, namespace=settings.temporal_namespace, model=settings.model, limited=limited)


@router.post("/runner/departures", status_code=204)
def depart(site: Here, runner: SignedRunner, advert: Advert) -> None:
    site.store.runners.forget(runner.name, advert.name)


@router.post("/runner/flights/{flight}/leases")
def lease(site: Here, runner: SignedRunner, fleet: InFleet, flight: int, wanted: Wanted) -> Response:
    """The flight's claim, or null if it needs no runner now. Only for the attempt that Temporal has given it to."""
    standing, claim = site.store.records.standing(flight), None
    runner.check_may_take(standing.environment, *wanted.runner.environments)
    if standing.needs_the_fleet:
        if not fleet.is_current(flight, wanted.turn):
            raise LeaseLost(f"Temporal has not given flight {flight} to this runner, or has since moved it on.")
        claim = claim_in_turn(site.store, flight, runner.name, wanted.runner, standing.generation)
        if claim is None and site.store.records.standing(flight).needs_the_fleet:
            raise LeaseLost(f"Flight {flight} is for another runner.")
    if claim is None:
        return Response("null", media_type="application/json")
    about = {"flight": flight, "runner": runner.name}
    _log.info("Flight %d is leased to %s, to %s.", flight, runner.name, claim.task, extra=about)
    settings = site.settings
    grant = Grant.model_construct(
        claim=claim, redact=settings.redact, input_price=settings.input_price, output_price=settings.output_price
    )
    return Response(grant.model_dump_json(), media_type="application/json")


@router.delete(_LEASE, status_code=204)
def hand_back(port: Port) -> None:
    port.hand_back("Its runner handed it back.")


@router.post(f"{_LEASE}/facts", status_code=204)
async def report(port: Port, request: Request) -> None:
    """The body is `{"after": N, "facts": […]}`. They are appended together. With none, only the lease is checked."""
    body = b"".join([chunk async for chunk in bounded(request, _REPORT_MEGABYTES, "send fewer facts at once")])
    try:
        sent = Report.model_validate_json(body)
    except ValidationError as error:
        raise RequestValidationError(error.errors()) from None
    if sent.facts:
        await run_in_threadpool(port.report, *sent.facts, after=sent.after)
    else:
        await run_in_threadpool(port.check_lease)


@router.post(f"{_LEASE}/recall")
def recall(port: Port, asked: Fingerprints) -> dict[str, Seen]:
    port.check_lease()
    return port.recall(asked.fingerprints)


@router.post(f"{_LEASE}/blobs")
async def put_blob(port: Port, request: Request) -> Stored:
    """The body is the blob's blocks, each behind its length as four big-endian bytes."""
    await run_in_threadpool(port.check_lease)
    with SpooledTemporaryFile(SPOOL_BYTES) as spool:
        async for chunk in bounded(request, _BLOB_MEGABYTES, "read a smaller log"):
            spool.write(chunk)
        spool.seek(0)
        return Stored(blob=await run_in_threadpool(port.put_blob, unframed(spool)))


@router.get(f"{_LEASE}/blobs/{{digest}}")
def read_blob(site: Here, port: Port, digest: Annotated[str, Path(pattern="^[0-9a-f]{64}$")]) -> StreamingResponse:
    port.check_lease()
    # Read through first: once the answer has begun, a runner would take damage for a broken connection and ask again.
    if (state := site.store.blobs.state(digest)) != "held":
        raise NotFound(f"Blob {digest[:12]} is {state} in the store: run the flight again from its source.")
    return StreamingResponse(framed(port.read_blob(digest)), media_type="application/octet-stream")
