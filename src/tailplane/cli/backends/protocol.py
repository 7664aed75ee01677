"""All that a command may ask of a control plane."""

from __future__ import annotations

from abc import ABC, abstractmethod
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping
    from pathlib import Path

    from tailplane.facts.fleet import Staffing
    from tailplane.facts.record import Entry
    from tailplane.facts.testing import Running
    from tailplane.flights.intents.builds import BuildRequest
    from tailplane.flights.queries.changes import Change
    from tailplane.flights.queries.verifying import RecordCheck
    from tailplane.flights.rulebook.applying import Application
    from tailplane.flights.rulebook.folders import Forecast
    from tailplane.logs.redaction import Redactor
    from tailplane.reports.gates import Gate
    from tailplane.reports.view import FlightView
    from tailplane.rules.documents import Rules
    from tailplane.settings import Settings
    from tailplane.store.indexes.airspace import Registered
    from tailplane.store.indexes.sightings import Recurring
    from tailplane.store.rule_versions import Version


class Flags(NamedTuple):
    """How a flight is to be flown, as typed."""

    kind: str | None
    model: str | None
    environment: str | None
    running: Running | None = None


class Plane(ABC):
    def __init__(self, redact: list[str] | None) -> None:
        self._redact = redact

    @cached_property
    def settings(self) -> Settings:
        from tailplane.settings import load_settings

        return load_settings().with_flags(redact=self._redact)

    @cached_property
    def redactor(self) -> Redactor:
        from tailplane.own_secrets import redactor_for

        return redactor_for(self.settings)

    def redacted(self, typed: str) -> str:
        return self.redactor.redact(typed.encode(errors="replace").decode())

    @abstractmethod
    def open(self, intent: str, repo: Path | None, paths: list[str], flags: Flags) -> int: ...

    @abstractmethod
    def open_build(self, build: BuildRequest, flags: Flags) -> int: ...

    @abstractmethod
    def prompt_for(self, build: BuildRequest, flags: Flags) -> str | None: ...

    @abstractmethod
    def follow(self, flight: int) -> None:
        """Show the trace until the flight ends or waits. Ctrl-C stops the flight."""

    @abstractmethod
    def stop(self, flight: int, reason: str) -> None: ...

    @abstractmethod
    def withdraw(self, flight: int, reason: str) -> None: ...

    @abstractmethod
    def resume(self, flight: int, note: str, *, fresh: bool = False) -> int:
        """Gives the flight that carries the work on."""

    @abstractmethod
    def answer(self, flight: int, text: str, changed: list[str] | None) -> None: ...

    @abstractmethod
    def decide(self, flight: int, obligation: str, reason: str, shown: str | None, *, approved: bool) -> None: ...

    @abstractmethod
    def dispute(self, flight: int, reason: str) -> None: ...

    @abstractmethod
    def flights(self, intent: str | None, limit: int | None) -> list[FlightView]: ...

    @abstractmethod
    def view(self, flight: int) -> FlightView: ...

    @abstractmethod
    def entries(self, flight: int) -> list[Entry]: ...

    @abstractmethod
    def output(self, flight: int, blob: str) -> Iterator[bytes]: ...

    @abstractmethod
    def change(self, flight: int, attempt: int | None = None) -> Change: ...

    @abstractmethod
    def export(self, flight: int) -> bytes: ...

    @abstractmethod
    def check_record(self, flight: int) -> RecordCheck: ...

    @abstractmethod
    def gates(self, flight: int | None) -> list[Gate]: ...

    @abstractmethod
    def failures(self, repository: str | None, at_least: int, limit: int) -> list[Recurring]: ...

    @abstractmethod
    def staffing(self) -> Staffing: ...

    @abstractmethod
    def airspace(self) -> list[Registered]: ...

    @abstractmethod
    def rules(self) -> Rules: ...

    @abstractmethod
    def compare_rules(self, texts: Mapping[str, str]) -> Forecast: ...

    @abstractmethod
    def apply_rules(self, texts: Mapping[str, str]) -> Application: ...

    @abstractmethod
    def rule_history(self, document: str | None, repository: str | None) -> list[Version]: ...

    @abstractmethod
    def rule_version(self, document: str, version: int, repository: str | None) -> Version: ...
