"""`/inbox`: the flights that need a person, with those that this one can answer first."""

import math
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import RedirectResponse

from tailplane.flights.queries.listing import inbox_of
from tailplane.web.access import Signed
from tailplane.web.pages.outcomes import outcome_of
from tailplane.web.rendering import page
from tailplane.web.site import Here

router = APIRouter()

PAGE_SIZE = 5
"""Few, since each shows the whole of what is being decided."""


@router.get("/inbox")
def inbox(
    request: Request,
    site: Here,
    person: Signed,
    number: Annotated[int, Query(alias="page", ge=1, le=10**6)] = 1,
    acted: int | None = None,
) -> Response:
    # Read first, so that a flight which the list lacks is still pending here.
    outcome = outcome_of(site.store, acted) if acted else None
    skip = (number - 1) * PAGE_SIZE
    queue, needs = inbox_of(site.store, person, skip, PAGE_SIZE)
    pages = max(1, math.ceil(queue.total / PAGE_SIZE))
    # Answering the last page's only flight comes back to a page that has gone.
    if number > pages:
        return RedirectResponse(f"/inbox?page={pages}{f'&acted={acted}' if acted else ''}", 303)
    return page(request, "inbox.html", queue=queue, needs=needs, skip=skip, number=number, pages=pages, outcome=outcome)
