"""This machine's store and user. Each method imports what it needs, so that a command loads no more than it uses."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from tailplane.cli.backends.protocol import Flags, Plane
from tailplane.flights.access import acting_approver, acting_person
from tailplane.settings import home
from tailplane.store.home import Store

if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping
    from pathlib import Path

    from tailplane.facts.fleet import Staffing
    from tailplane.facts.lifecycle import Opened
    from tailplane.facts.record import Entry, RunnerFact
    from tailplane.flights.intents.builds import BuildRequest
    from tailplane.flights.opening import Choices
    from tailplane.flights.queries.changes import Change
    from tailplane.flights.queries.verifying import RecordCheck
    from tailplane.flights.rulebook.applying import Application
    from tailplane.flights.rulebook.folders import Forecast
    from tailplane.reports.gates import Gate
    from tailplane.reports.view import FlightView
    from tailplane.rules.documents import Rules
    from tailplane.runner.equipment import Equipment
    from tailplane.store.indexes.airspace import Registered
    from tailplane.store.indexes.sightings import Recurring
    from tailplane.store.rule_versions import Version


class LocalPlane(Plane):
    @cached_property
    def store(self) -> Store:
        return Store(home())

    @cached_property
    def equipment(self) -> Equipment:
        from tailplane.runner.equipment import equip

        return equip(self.settings)

    def open(self, intent: str, repo: Path | None, paths: list[str], flags: Flags) -> int:
        from tailplane.flights.intents.resolving import resolve_intent
        from tailplane.flights.opening import open_flight, plan_flight

        resolved = resolve_intent(self.store, intent, repo, self.redactor, flags.kind, paths)
        return open_flight(self.store, plan_flight(self.store, self._choices(flags), *resolved))

    def open_build(self, build: BuildRequest, flags: Flags) -> int:
        from tailplane.flights.opening import open_flight

        return open_flight(self.store, self._plan_build(build, flags, preview=False))

    def prompt_for(self, build: BuildRequest, flags: Flags) -> str | None:
        from tailplane.flights.findings import findings_for
        from tailplane.flights.leases import PreviewPort
        from tailplane.runner.preview import preview_prompt

        planned = self._plan_build(build, flags, preview=True)
        findings = findings_for(self.store, [planned])
        return preview_prompt(planned, PreviewPort(self.store, planned), self.equipment, findings)

    def _plan_build(self, build: BuildRequest, flags: Flags, *, preview: bool) -> Opened:
        from tailplane.flights.intents.builds import resolve_build
        from tailplane.flights.opening import plan_flight

        resolved = resolve_build(build, self.store.blobs, self.redactor)
        return plan_flight(self.store, self._choices(flags), *resolved, preview=preview)

    def _choices(self, flags: Flags) -> Choices:
        from tailplane.flights.opening import Choices

        choices = Choices.of(
            acting_person(self.store.accounts), self.settings, flags.kind, flags.model, flags.environment
        )
        return replace(choices, running=flags.running) if flags.running else choices

    def follow(self, flight: int) -> None:
        from tailplane.cli.render.console import terminal
        from tailplane.cli.render.trace import Trace
        from tailplane.drivers.embedded import carry
        from tailplane.facts.lifecycle import Rerun
        from tailplane.facts.loop import LoopEnded

        if self.store.records.standing(flight).waiting != "runner":
            return
        with Trace(terminal(stderr=True)) as trace:
            if isinstance(last := self.entries(flight)[-1].fact, Rerun):
                trace.show(last)

            def watch(fact: RunnerFact) -> None:
                trace.show(fact)
                # Who takes over is the control plane's decision, so it is in the record and not in the report.
                if isinstance(fact, LoopEnded) and fact.outcome == "exhausted":
                    trace.show(self.entries(flight)[-1].fact)

            carry(self.store, flight, self.equipment, watch)

    def stop(self, flight: int, reason: str) -> None:
        from tailplane.flights.steering import stop

        stop(self.store, flight, acting_person(self.store.accounts), reason)

    def withdraw(self, flight: int, reason: str) -> None:
        from tailplane.flights.steering import withdraw

        withdraw(self.store, flight, acting_person(self.store.accounts), reason)

    def resume(self, flight: int, note: str, *, fresh: bool = False) -> int:
        from tailplane.drivers.embedded import resume

        self._require_patterns(flight)
        return resume(self.store, flight, acting_person(self.store.accounts), note, fresh=fresh)

    def answer(self, flight: int, text: str, changed: list[str] | None) -> None:
        from tailplane.flights.steering import answer

        self._require_patterns(flight)
        answer(self.store, flight, acting_person(self.store.accounts), text, changed)

    def _require_patterns(self, flight: int) -> None:
        """Refused here, the flight stays as it is. Its runner would have to fail it."""
        from tailplane.own_secrets import require_patterns

        if not self.store.records.standing(flight).ending:
            require_patterns(self.store.records.opening(flight), self.redactor)

    def decide(self, flight: int, obligation: str, reason: str, shown: str | None, *, approved: bool) -> None:
        from tailplane.flights.gates import answer_gate

        approver = acting_approver(self.store.accounts)
        answer_gate(self.store, flight, obligation, approver, approved=approved, reason=reason, shown=shown)

    def dispute(self, flight: int, reason: str) -> None:
        from tailplane.flights.findings import dispute

        dispute(self.store, flight, acting_person(self.store.accounts), reason)

    def flights(self, intent: str | None, limit: int | None) -> list[FlightView]:
        from tailplane.flights.queries.listing import list_flights

        return [self.view(row.flight) for row in list_flights(self.store, intent, limit)]

    def view(self, flight: int) -> FlightView:
        from tailplane.reports.view import view_flight

        return view_flight(flight, self.entries(flight))

    def entries(self, flight: int) -> list[Entry]:
        return self.store.records.entries(flight)

    def output(self, flight: int, blob: str) -> Iterator[bytes]:
        return self.store.blobs.read(blob)

    def change(self, flight: int, attempt: int | None = None) -> Change:
        from tailplane.flights.queries.changes import change_of

        return change_of(self.store, flight, attempt)

    def export(self, flight: int) -> bytes:
        from tailplane.web.export import export_flight

        return export_flight(self.store, self.redactor, flight).encode()

    def check_record(self, flight: int) -> RecordCheck:
        from tailplane.flights.queries.verifying import check_record

        return check_record(self.store, flight)

    def gates(self, flight: int | None) -> list[Gate]:
        from tailplane.flights.gates import gates_at, open_gates

        return open_gates(self.store) if flight is None else gates_at(self.store, self.store.records.standing(flight))

    def failures(self, repository: str | None, at_least: int, limit: int) -> list[Recurring]:
        return self.store.sightings.recurring(repository, at_least, limit)

    def staffing(self) -> Staffing:
        from tailplane.flights.queries.runner_coverage import staffing

        return staffing(self.store)

    def airspace(self) -> list[Registered]:
        from tailplane.store.indexes.airspace import registered

        with self.store.database.reading() as connection:
            return registered(connection)

    def rules(self) -> Rules:
        from tailplane.flights.rulebook.in_force import rules_in_force

        return rules_in_force(self.store)

    def compare_rules(self, texts: Mapping[str, str]) -> Forecast:
        from tailplane.flights.rulebook.folders import compare_with_in_force
        from tailplane.flights.rulebook.in_force import applied_documents

        return compare_with_in_force(texts, applied_documents(self.store), acting_person(self.store.accounts))

    def apply_rules(self, texts: Mapping[str, str]) -> Application:
        from tailplane.flights.rulebook.applying import apply_rules

        return apply_rules(self.store, texts, acting_person(self.store.accounts))

    def rule_history(self, document: str | None, repository: str | None) -> list[Version]:
        from tailplane.flights.rulebook.in_force import rule_history

        return rule_history(self.store, document, repository)

    def rule_version(self, document: str, version: int, repository: str | None) -> Version:
        from tailplane.flights.rulebook.in_force import one_version

        return one_version(self.store, document, version, repository)
