"""The start page. Its script opens flights through the API."""

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse

from tailplane.flights.requests.opening import offers_of
from tailplane.web.rendering import page
from tailplane.web.site import Here

RECENT = 5
router = APIRouter()


@router.get("/")
def start(request: Request, site: Here) -> HTMLResponse:
    return page(
        request,
        "start.html",
        offers=offers_of(site.store, site.settings),
        settings=site.settings,
        recent=site.store.records.recent(RECENT),
    )
