"""What the API's routes share."""

from typing import Annotated

from fastapi import APIRouter, Depends

from tailplane.facts.standing import Standing
from tailplane.flights.service import ServerService
from tailplane.web.access import Signed
from tailplane.web.site import Here


def api_router(tag: str) -> APIRouter:
    return APIRouter(prefix="/api", tags=[tag], generate_unique_id_function=lambda route: route.name)


def _standing(site: Here, flight: int) -> Standing:
    return site.store.records.standing(flight)


Known = Annotated[Standing, Depends(_standing)]


async def _service(site: Here, person: Signed) -> ServerService:
    return site.service(person)


Service = Annotated[ServerService, Depends(_service)]
