"""What belongs to no one flight: the caller, recurring failures, registered names and runners."""

from typing import Annotated

from fastapi import Query, Response

from tailplane.facts.fleet import Staffing
from tailplane.web.access import Signed
from tailplane.web.api.routing import Service, api_router
from tailplane.web.api.shapes import MORE_HEADER, Identity, RecurringFailure, RegisteredName, Text

router = api_router("overview")


@router.get("/me")
def show_caller(person: Signed) -> Identity:
    return Identity(name=person.name, roles=None if person.roles is None else tuple(sorted(person.roles)))


@router.get("/failures")
def list_failures(
    service: Service,
    response: Response,
    repository: Text | None = None,
    at_least: Annotated[int, Query(ge=1, le=1_000_000, description="Seen in at least this many builds.")] = 2,
    limit: Annotated[int, Query(ge=1, le=10_000)] = 20,
) -> list[RecurringFailure]:
    """The most frequent first. The header `X-More` says whether `limit` left any out."""
    found = service.failures(repository, at_least, limit + 1)
    response.headers[MORE_HEADER] = "true" if len(found) > limit else "false"
    return [RecurringFailure(**one._asdict()) for one in found[:limit]]


@router.get("/runners")
def list_runners(service: Service) -> Staffing:
    """Who advertises what, and the environments whose flights wait with no runner."""
    return service.runner_coverage()


@router.get("/airspace")
def list_airspace(service: Service) -> list[RegisteredName]:
    return [RegisteredName(**one._asdict()) for one in service.airspace()]
