"""Uploading files, and opening a flight."""

from tempfile import TemporaryFile
from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from tailplane.facts.base import Frozen
from tailplane.facts.errors import ServiceError, needing_room
from tailplane.flights.requests.opening import FlightRequest
from tailplane.flights.requests.repositories import Line
from tailplane.flights.requests.uploads import Holds
from tailplane.reports.view import FlightView
from tailplane.web.api.routing import Service
from tailplane.web.guards import bounded
from tailplane.web.site import Here

router = APIRouter(prefix="/api", tags=["opening"])
_RAW_BODY = {
    "requestBody": {
        "required": True,
        "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
    }
}


class Uploaded(Frozen):
    upload: str
    holds: Holds


@router.post("/uploads", status_code=201, openapi_extra=_RAW_BODY)
async def upload(
    request: Request,
    service: Service,
    name: Annotated[Line, Query(description="What to call the file.")] = "uploaded file",
    holds: Annotated[Literal[Holds, "either"], Query(description="`either` lets `kind` choose log or ticket.")] = "log",
    kind: Line | None = None,
) -> Uploaded:
    """The body is the file: a log (plain, gzip or zip), a ticket or a JUnit report. Its id is yours for a day."""
    if holds == "either":
        holds = await run_in_threadpool(service.log_or_ticket, name, kind)
    advice = "gzip the log, or raise the server's upload-megabytes setting"
    with needing_room("temporary files"), TemporaryFile() as copy:
        async for chunk in bounded(request, service.settings.upload_megabytes, advice):
            await run_in_threadpool(copy.write, chunk)
        copy.seek(0)
        key = await run_in_threadpool(service.upload, copy, name, holds)
    return Uploaded(upload=key, holds=holds)


@router.post("/flights", status_code=201)
def open_flight(asked: FlightRequest, site: Here, service: Service, response: Response) -> FlightView:
    """Opens a flight and answers at once. A refusal opens none."""
    try:
        flight = service.open_requested(asked)
    except ServiceError as error:
        # Most often a run or a repository that the forge does not have, which is no fault of this server's.
        raise HTTPException(424, site.redacted(str(error))) from None
    site.carrier.attend(flight)
    response.headers["Location"] = f"/api/flights/{flight}"
    return service.view(flight)
