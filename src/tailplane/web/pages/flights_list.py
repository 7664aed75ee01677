"""`/flights`. The search, the filters and the place in the list are all in the address."""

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

router = APIRouter(include_in_schema=False)

PAGE_SIZE = 50
_SEARCH_CHARS = 300
_MOST_CHOICES = 1000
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
    before: Bound = None,
    after: Bound = None,
) -> HTMLResponse:
    if state not in _STATES:
        raise BadInput(f"That is not a flight's state: choose one of {', '.join(filter(None, _STATES))}.")
    chosen = {"q": q.strip(), "state": state, "kind": kind, "repository": repository}
    kept = {name: value for name, value in chosen.items() if value}
    found = page_of_flights(
        site.store, Wanted(q.split(), _STATES[state][1], kind, repository), PAGE_SIZE, before, after
    )
    with site.store.database.reading() as connection:
        kinds, repositories = (values_of(connection, field, _MOST_CHOICES + 1) for field in ("kind", "repository"))
    return page(
        request,
        "flights.html",
        found=found,
        numbered=flight_numbered(site.store, q),
        chosen=chosen,
        narrowed=bool(kept),
        address=lambda **bound: f"/flights?{urlencode(kept | bound)}".removesuffix("?"),
        states={name: label for name, (label, _) in _STATES.items()},
        kinds=kinds[:_MOST_CHOICES],
        repositories=repositories[:_MOST_CHOICES],
        cut=[name for name, all_ in (("kinds", kinds), ("repositories", repositories)) if len(all_) > _MOST_CHOICES],
        most_choices=f"{_MOST_CHOICES:,}",
        search_chars=_SEARCH_CHARS,
    )
