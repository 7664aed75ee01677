"""`mcp` on this machine's own store."""

from pathlib import Path

from tailplane.drivers.embedded import carry
from tailplane.drivers.host import Host
from tailplane.flights.access import acting_person
from tailplane.flights.intents.builds import BuildRequest, resolve_build
from tailplane.flights.intents.resolving import resolve_intent
from tailplane.flights.opening import Choices, open_flight, plan_flight
from tailplane.flights.rulebook.in_force import rules_in_force
from tailplane.mcp.dispatch import Dispatcher
from tailplane.mcp.tools import OpenInvestigation
from tailplane.reports.view import FlightView, view_flight
from tailplane.rules.documents import Rules
from tailplane.runner.equipment import equip
from tailplane.runner.hosting import Reply
from tailplane.settings import Settings
from tailplane.store.home import Store


class Desk(Dispatcher):
    def __init__(self, store: Store, settings: Settings, minimal: bool = False) -> None:
        self.store = store
        self._settings = settings
        self._equipment = equip(settings)
        super().__init__(Host(store, self._equipment), self._equipment.redactor, minimal)

    def rules(self) -> Rules:
        return rules_in_force(self.store)

    def diagnosed(self, build: BuildRequest) -> FlightView:
        intent, repository = resolve_build(build, self.store.blobs, self._redactor)
        flight = open_flight(self.store, plan_flight(self.store, self._choices("diagnose"), intent, repository))
        carry(self.store, flight, self._equipment)
        return view_flight(flight, self.store.records.entries(flight))

    def opened(self, request: OpenInvestigation, goal: str) -> tuple[int, Reply]:
        repo = Path(request.repo) if request.repo else None
        if request.log:
            build, repository = resolve_build(BuildRequest(request.log, repo), self.store.blobs, self._redactor)
            intent = build.model_copy(update={"text": goal})
        else:
            paths = request.paths or ()
            intent, repository = resolve_intent(self.store, request.goal, repo, self._redactor, request.kind, paths)
        flight = open_flight(self.store, plan_flight(self.store, self._choices(request.kind), intent, repository))
        return flight, self.host.brief(flight)

    def _choices(self, kind: str) -> Choices:
        """The agent names no model, so only one that the user set can be spent."""
        return Choices.of(acting_person(self.store.accounts), self._settings, kind)
