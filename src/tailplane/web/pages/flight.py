"""`/flights/N`: the page, its events, and what it can do to the flight."""

from typing import Annotated

from fastapi import APIRouter, Form, Header, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import PlainTextResponse
from sse_starlette import EventSourceResponse

from tailplane.facts.errors import BadInput, NotFound
from tailplane.facts.intent import ItemSubject
from tailplane.facts.lifecycle import Opened
from tailplane.facts.loop import ToolCalled
from tailplane.facts.proof import ExperimentRan
from tailplane.facts.testing import TestsRan
from tailplane.reports.patches import readable_patch, redacted_patch
from tailplane.reports.trace import output_text
from tailplane.web.access import Signed
from tailplane.web.access.authentication import sender_of
from tailplane.web.live import Watcher, events
from tailplane.web.pages.flight_parts import flight_values
from tailplane.web.pages.next_steps import next_steps_of
from tailplane.web.pages.outcomes import confirmed, outcome_of
from tailplane.web.rendering import page
from tailplane.web.site import Here

router = APIRouter(prefix="/flights/{flight}")


@router.get("")
def show(request: Request, site: Here, person: Signed, flight: int, acted: int | None = None) -> Response:
    values = flight_values(site.store, flight, reader=person)
    values |= next_steps_of(site.service(person), values["view"])
    outcome = outcome_of(site.store, flight) if acted == flight else None
    return page(request, "flight/page.html", outcome=outcome, **values)


@router.get("/events")
async def stream_events(
    request: Request,
    site: Here,
    person: Signed,
    flight: int,
    after: Annotated[int, Query(ge=0)] = 0,
    last_event_id: Annotated[int, Header(ge=0)] = 0,
) -> Response:
    """A browser that reconnects by itself repeats its first `after`, and says how far it got in the header."""
    await run_in_threadpool(site.store.records.standing, flight)
    state = request.app.state
    if not hasattr(state, "watcher") or state.watcher.store is not site.store:
        state.watcher = Watcher(site.store)
    stream = events(state.watcher, flight, max(after, last_event_id), person, lambda: sender_of(request) is not None)
    return EventSourceResponse(stream)


@router.get("/results/{seq}")
def result(site: Here, flight: int, seq: int) -> Response:
    for entry in site.store.records.entries(flight):
        holder = entry.fact.intent.subject if isinstance(entry.fact, Opened) else entry.fact
        if entry.seq == seq and isinstance(holder, ToolCalled | TestsRan | ExperimentRan | ItemSubject) and holder.blob:
            return PlainTextResponse(output_text(site.store.blobs.read, holder.blob))
    raise NotFound(f"Fact {seq} of flight {flight} has no stored result: open one from the flight's trace.")


@router.get("/attempts/{attempt}")
def change_of_attempt(site: Here, person: Signed, flight: int, attempt: int) -> Response:
    text = redacted_patch(readable_patch(site.service(person).change(flight, attempt).patch), site.redacted)
    return PlainTextResponse(text or f"Attempt {attempt} left no change.")


@router.post("/stop")
def stop(site: Here, person: Signed, flight: int) -> Response:
    try:
        site.service(person).stop(flight)
    except BadInput:
        if site.store.records.standing(flight).ending != "grounded":
            raise
    return confirmed(site, flight)


@router.post("/dispute")
def dispute(site: Here, person: Signed, flight: int, reason: Annotated[str, Form()] = "") -> Response:
    site.service(person).dispute(flight, reason.replace("\r\n", "\n"))
    return confirmed(site, flight)
