"""`/flights`. The search, the filters and the place in the list are all in the address."""

from datetime import date
from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, Query, Request
from fastapi.responses import HTMLResponse

from tailplane.facts.errors import BadInput
from tailplane.flights.queries.listing import flight_numbered, page_of_flights
from tailplane.store.indexes.listing import Wanted, values_of
from tailplane.store.indexes.waiting import ON_A_PERSON
from tailplane.store.records import LARGEST_FLIGHT
from tailplane.web.rendering import page
from tailplane.web.site import Here

router = APIRouter()

PAGE_SIZE = 50
_SEARCH_CHARS = 300
_MOST_CHOICES = 1000
_FILTERED = {"kinds": "kind", "repositories": "repository", "people": "opened_by"}
_STATES: dict[str, tuple[str, tuple[str, ...]]] = {
    "": ("Any state", ()),
    "running": ("Running or queued", ("running", "runner", "host")),
    "waiting": ("Needs a person", ON_A_PERSON),
    "landed": ("Landed", ("landed",)),
    "failed": ("Failed", ("failed",)),
    "stopped": ("Stopped or withdrawn", ("grounded", "withdrawn")),
}

Bound = Annotated[int | None, Query(ge=0, le=LARGEST_FLIGHT)]
Words = Annotated[str, Query(max_length=_SEARCH_CHARS, pattern=r"^[^\x00]*$")]


@router.get("/flights")
def flights(
    request: Request,
    site: Here,
    q: Words = "",
    state: str = "",
    kind: Words = "",
    repository: Words = "",
    by: Words = "",
    cause: Words = "",
    since: date | None = None,
    before: Bound = None,
    after: Bound = None,
) -> HTMLResponse:
    if state not in _STATES:
        raise BadInput(f"That is not a flight's state: choose one of {', '.join(filter(None, _STATES))}.")
    chosen = {"q": q.strip(), "state": state, "kind": kind, "repository": repository, "by": by}
    chosen |= {"cause": cause, "since": since.isoformat() if cause and since else ""}
    kept = {name: value for name, value in chosen.items() if value}
    wanted = Wanted(q.split(), _STATES[state][1], kind, repository, by, cause, since)
    found = page_of_flights(site.store, wanted, PAGE_SIZE, before, after)
    with site.store.database.reading() as connection:
        choices = {name: values_of(connection, field, _MOST_CHOICES + 1) for name, field in _FILTERED.items()}
    return page(
        request,
        "flights.html",
        found=found,
        numbered=flight_numbered(site.store, q),
        chosen=chosen,
        narrowed=bool(kept),
        address=lambda **bound: f"/flights?{urlencode(kept | bound)}".removesuffix("?"),
        states={name: label for name, (label, _) in _STATES.items()},
        choices={name: values[:_MOST_CHOICES] for name, values in choices.items()},
        cut=[name for name, values in choices.items() if len(values) > _MOST_CHOICES],
        most_choices=f"{_MOST_CHOICES:,}",
        search_chars=_SEARCH_CHARS,
    )
