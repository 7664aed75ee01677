"""The flight service on this machine's store, and what a command adds to it: running a flight, and rendering one."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from tailplane.flights.service import LocalService
from tailplane.settings import load_settings

if TYPE_CHECKING:
    from contextlib import AbstractContextManager

    from tailplane.facts.record import RunnerFact
    from tailplane.flights.intents.builds import BuildRequest
    from tailplane.flights.opening import Options
    from tailplane.runner.equipment import Equipment


class LocalBackend(LocalService):
    def __init__(self, redact: list[str] | None) -> None:
        super().__init__(lambda: load_settings().with_flags(redact=redact))

    @cached_property
    def equipment(self) -> Equipment:
        from tailplane.runner.equipment import equip

        return replace(equip(self.settings), is_the_users_command=True)

    def run_and_trace(self, flight: int) -> None:
        """Run the flight in this process until it ends or waits. Ctrl-C stops it."""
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

    def prompt_for(self, build: BuildRequest, options: Options) -> str | None:
        from tailplane.flights.findings import findings_for
        from tailplane.flights.leases import PreviewPort
        from tailplane.runner.preview import preview_prompt

        planned = self.plan(options, *self.resolve_build(build), preview=True)
        findings = findings_for(self.store, [planned])
        return preview_prompt(planned, PreviewPort(self.store, planned), self.equipment, findings)

    def export(self, flight: int) -> bytes:
        from tailplane.web.export import export_flight

        return export_flight(self.store, self.redactor, flight).encode()

    def _runner_is_gone(self, flight: int) -> AbstractContextManager[bool]:
        from tailplane.drivers.embedded import runner_is_gone

        return runner_is_gone(self.store, flight)
