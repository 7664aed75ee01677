"""What every route works with."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request

from tailplane.drivers.carrier import Carrier
from tailplane.facts.people import Person
from tailplane.flights.service import ServerService
from tailplane.runner.equipment import Equipment
from tailplane.settings import Settings
from tailplane.store.home import Store


@dataclass(frozen=True)
class Site:
    store: Store
    settings: Settings
    equipment: Equipment
    carrier: Carrier

    def service(self, person: Person) -> ServerService:
        return ServerService(self.store, self.settings, self.equipment.redactor, person)

    def redacted(self, typed: str) -> str:
        """For text on its way out, such as an error. The service redacts what comes in."""
        return self.equipment.redactor.redact(typed)


async def _site(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


Here = Annotated[Site, Depends(_site)]
