"""`mcp` on this machine's own store."""

from tailplane.drivers.embedded import carry
from tailplane.drivers.host import Host
from tailplane.flights.service import LocalService
from tailplane.mcp.dispatch import Dispatcher
from tailplane.runner.equipment import equip


class LocalDispatcher(Dispatcher):
    def __init__(self, service: LocalService, minimal: bool = False) -> None:
        self.store, self._equipment = service.store, equip(service.settings)
        super().__init__(service, Host(self.store, self._equipment), minimal)

    def wait_for(self, flight: int) -> None:
        carry(self.store, flight, self._equipment)
