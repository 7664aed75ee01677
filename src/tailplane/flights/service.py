"""Every operation on flights, for every front end. Whatever a person types is redacted here.

`LocalService` opens flights from this machine's files, for the CLI, `mcp` and `ci`. `ServerService` opens them from
requests and webhooks, and has no method that takes a path or a command. Keep the two apart: it is a security boundary.

Methods import what they use, so that a command starts quickly.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from typing import TYPE_CHECKING

from tailplane.facts.errors import BadInput, NotFound
from tailplane.flights.access import acting_approver, acting_person
from tailplane.settings import Settings, home, load_settings
from tailplane.store.home import Store

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Mapping, Sequence
    from pathlib import Path
    from typing import BinaryIO

    from tailplane.facts.fleet import Staffing
    from tailplane.facts.intent import Intent, PinnedRepository
    from tailplane.facts.lifecycle import Opened
    from tailplane.facts.people import Person
    from tailplane.facts.record import Entry
    from tailplane.flights.intents.builds import BuildRequest
    from tailplane.flights.opening import Options
    from tailplane.flights.queries.changes import Change
    from tailplane.flights.queries.verifying import RecordCheck
    from tailplane.flights.requests.opening import FlightRequest
    from tailplane.flights.requests.uploads import Holds
    from tailplane.flights.requests.webhooks import Delivery, Receipt
    from tailplane.flights.rulebook.applying import Application
    from tailplane.flights.rulebook.folders import Forecast
    from tailplane.logs.redaction import Redactor
    from tailplane.reports.gates import Gate
    from tailplane.reports.view import FlightView
    from tailplane.rules.documents import Rules
    from tailplane.store.indexes.airspace import Registered
    from tailplane.store.indexes.sightings import Recurring
    from tailplane.store.rule_versions import Version


class FlightService(ABC):
    runs_anywhere = False
    """Whether another machine may run the flights that open here."""

    @property
    @abstractmethod
    def store(self) -> Store: ...

    @property
    @abstractmethod
    def settings(self) -> Settings: ...

    @property
    @abstractmethod
    def redactor(self) -> Redactor: ...

    @abstractmethod
    def person(self) -> Person:
        """Who is acting."""

    def approver(self) -> Person:
        return self.person()

    def redacted(self, typed: str) -> str:
        return self.redactor.redact(typed.encode(errors="replace").decode())

    # Opening. A subclass resolves its own kind of input to an intent and a repository, and hands them to these.

    def plan(
        self, options: Options, intent: Intent, repository: PinnedRepository | None, *, preview: bool = False
    ) -> Opened:
        """The flight's first fact, checked against the rules and not yet recorded."""
        from tailplane.agent.model.options import ModelOptions
        from tailplane.flights.opening import Choices, plan_flight
        from tailplane.logs.redaction import pattern_marks

        if (tests := options.running.tests) and self.redacted(tests) != tests:
            raise BadInput("--tests holds a secret, which the record and the agent's code would see: remove it.")
        choices = Choices(
            **vars(options),
            person=self.person(),
            default_model=self.settings.model,
            default_environment=self.settings.environment,
            prices=ModelOptions(self.settings.input_price, self.settings.output_price),
            runs_anywhere=self.runs_anywhere,
            redactions=pattern_marks(self.settings.redact),
        )
        intent = intent.model_copy(update={"caveats": tuple(map(self.redacted, intent.caveats))})
        return plan_flight(self.store, choices, intent, repository, preview=preview)

    def open_resolved(self, options: Options, intent: Intent, repository: PinnedRepository | None) -> int:
        from tailplane.flights.opening import open_flight

        return open_flight(self.store, self.plan(options, intent, repository))

    # Steering. `attempt` is the one that the person was looking at, if the front end knows.

    def stop(self, flight: int, reason: str = "", *, attempt: int | None = None) -> None:
        from tailplane.flights.steering import stop

        stop(self.store, flight, self.person(), self.redacted(reason), attempt=attempt)

    def withdraw(self, flight: int, reason: str) -> None:
        from tailplane.flights.steering import withdraw

        withdraw(self.store, flight, self.person(), self.redacted(reason))

    def resume(self, flight: int, note: str, *, fresh: bool = False, attempt: int | None = None) -> int:
        """Returns the flight that carries the work on, which is a new one if this one has ended."""
        from tailplane.flights.steering import resume

        self._check_can_continue(flight)
        person, note = self.person(), self.redacted(note)
        with self._runner_is_gone(flight) as gone:
            return resume(self.store, flight, person, note, runner_is_gone=gone, attempt=attempt, fresh=fresh)

    def answer(self, flight: int, text: str, changed: Sequence[str] | None, *, attempt: int | None = None) -> None:
        from tailplane.flights.steering import answer

        self._check_can_continue(flight)
        paths = None if changed is None else [self.redacted(path) for path in changed]
        answer(self.store, flight, self.person(), self.redacted(text), paths, attempt=attempt)

    def decide(self, flight: int, obligation: str, reason: str, shown: str | None, *, approved: bool) -> None:
        from tailplane.flights.gates import answer_gate

        reason = self.redacted(reason)
        answer_gate(self.store, flight, obligation, self.approver(), approved=approved, reason=reason, shown=shown)

    def dispute(self, flight: int, reason: str) -> None:
        from tailplane.flights.findings import dispute

        dispute(self.store, flight, self.person(), self.redacted(reason))

    def _check_can_continue(self, flight: int) -> None:  # noqa: B027
        """Refuse a flight that this machine is about to run and could not."""

    def _runner_is_gone(self, flight: int) -> AbstractContextManager[bool]:
        # A server's carrier takes back a dead runner's lease by itself.
        return nullcontext(False)

    # Reading.

    def view(self, flight: int) -> FlightView:
        from tailplane.reports.view import view_flight

        return view_flight(flight, self.entries(flight))

    def entries(self, flight: int, after: int = 0) -> list[Entry]:
        return self.store.records.entries(flight, after)

    def output(self, flight: int, blob: str) -> Iterator[bytes]:
        """What one of the flight's tool calls or test runs printed."""
        return self.store.blobs.read(blob)

    def find(
        self, keys: Sequence[str], text: str | None, limit: int | None, before: int | None = None
    ) -> list[FlightView]:
        from tailplane.flights.queries.listing import find_flights

        return [self.view(row.flight) for row in find_flights(self.store, keys, text, limit, before)]

    def change(self, flight: int, attempt: int | None = None) -> Change:
        from tailplane.flights.queries.changes import change_of

        return change_of(self.store, flight, attempt)

    def check_record(self, flight: int) -> RecordCheck:
        from tailplane.flights.queries.verifying import check_record

        return check_record(self.store, flight)

    def gates(self, flight: int | None) -> list[Gate]:
        from tailplane.flights.gates import gates_at, open_gates

        return open_gates(self.store) if flight is None else gates_at(self.store, self.store.records.standing(flight))

    def failures(self, repository: str | None, at_least: int, limit: int) -> list[Recurring]:
        return self.store.sightings.recurring(repository, at_least, limit)

    def runner_coverage(self) -> Staffing:
        from tailplane.flights.queries.runners import runner_coverage

        return runner_coverage(self.store)

    def airspace(self) -> list[Registered]:
        from tailplane.store.indexes.airspace import registered

        with self.store.database.reading() as connection:
            return registered(connection)

    # The rules.

    def rules(self) -> Rules:
        from tailplane.flights.rulebook.in_force import rules_in_force

        return rules_in_force(self.store)

    def compare_rules(self, texts: Mapping[str, str]) -> Forecast:
        from tailplane.flights.rulebook.folders import compare_with_in_force
        from tailplane.flights.rulebook.in_force import applied_documents

        return compare_with_in_force(texts, applied_documents(self.store), self.person())

    def apply_rules(self, texts: Mapping[str, str]) -> Application:
        from tailplane.flights.rulebook.applying import apply_rules

        return apply_rules(self.store, texts, self.person())

    def rule_history(self, document: str | None, repository: str | None) -> list[Version]:
        from tailplane.flights.rulebook.in_force import rule_history

        return rule_history(self.store, document, repository)

    def rule_version(self, document: str, version: int, repository: str | None) -> Version:
        from tailplane.flights.rulebook.in_force import one_version

        return one_version(self.store, document, version, repository)


class LocalService(FlightService):
    """This machine's store, files and user. The store and the settings are read only once an operation needs them."""

    def __init__(self, settings: Callable[[], Settings] = load_settings, person: Person | None = None) -> None:
        self._load_settings, self._person = settings, person

    @cached_property
    def store(self) -> Store:
        return Store(home())

    @cached_property
    def settings(self) -> Settings:
        return self._load_settings()

    @cached_property
    def redactor(self) -> Redactor:
        from tailplane.own_secrets import redactor_for

        return redactor_for(self.settings)

    def person(self) -> Person:
        return self._person or acting_person(self.store.accounts)

    def approver(self) -> Person:
        return acting_approver(self.store.accounts)

    def open(self, written: str, repo: Path | None, paths: Sequence[str], options: Options) -> int:
        """Open a flight for some text, a ticket, a log file or a URL."""
        from tailplane.flights.intents.resolving import resolve_intent

        resolved = resolve_intent(self.store, written, repo, self.redactor, options.kind, paths)
        return self.open_resolved(options, *resolved)

    def open_build(self, build: BuildRequest, options: Options) -> int:
        return self.open_resolved(options, *self.resolve_build(build))

    def open_repair(self, build: BuildRequest | int, options: Options, *, fresh: bool = False) -> int:
        """Open a flight on a build, or on an earlier flight's failure, with the runs that have proved it already."""
        from dataclasses import replace

        from tailplane.flights.intents.repairs import failure_of, proved_already, running_after
        from tailplane.flights.opening import open_flight
        from tailplane.own_secrets import require_patterns

        if isinstance(build, int):
            earlier = failure_of(self.store, build)
            require_patterns(earlier, self.redactor)
            running = running_after(earlier.running, options.running)
            options = replace(options, running=running, environment=options.environment or earlier.environment)
            planned = self.plan(options, earlier.intent.model_copy(update={"caveats": ()}), earlier.repository)
        else:
            planned = self.plan(options, *self.resolve_build(build))
        return open_flight(self.store, planned, *([] if fresh else proved_already(self.store, planned)))

    def resolve_build(self, build: BuildRequest) -> tuple[Intent, PinnedRepository | None]:
        from tailplane.flights.intents.builds import resolve_build

        return resolve_build(build, self.store.blobs, self.redactor)

    def flights(self, intent: str | None, limit: int | None) -> Iterator[FlightView]:
        """`intent` may name a file, which is read to find its flights."""
        from tailplane.flights.queries.listing import in_pages, intent_keys

        keys = list(intent_keys(intent)) if intent else []
        return in_pages(lambda size, before: self.find(keys, intent, size, before), limit)

    def _check_can_continue(self, flight: int) -> None:
        from tailplane.own_secrets import require_patterns

        # Refused now, the flight stays as it is. Its runner would have to fail it.
        if not self.store.records.standing(flight).ending:
            require_patterns(self.store.records.opening(flight), self.redactor)


class ServerService(FlightService):
    """A server's store, acting for the sender of one request."""

    def __init__(self, store: Store, settings: Settings, redactor: Redactor, person: Person) -> None:
        self._store, self._settings, self._redactor, self._person = store, settings, redactor, person
        self.runs_anywhere = settings.temporal is not None

    @property
    def store(self) -> Store:
        return self._store

    @property
    def settings(self) -> Settings:
        return self._settings

    @property
    def redactor(self) -> Redactor:
        return self._redactor

    def person(self) -> Person:
        return self._person

    def output(self, flight: int, blob: str) -> Iterator[bytes]:
        """A request may name any blob, so only this flight's outputs are given."""
        from tailplane.facts.loop import ToolCalled
        from tailplane.facts.testing import TestsRan
        from tailplane.store.blob_uses import blobs_named

        facts = self.store.records.facts(flight)
        if not any(isinstance(fact, ToolCalled | TestsRan) and blob in blobs_named(fact) for fact in facts):
            raise NotFound(f"Flight {flight} has no such output: give a `blob` from one of its facts.")
        return super().output(flight, blob)

    def log_or_ticket(self, name: str, kind: str | None) -> Holds:
        """How a flight of this kind would read a file of this name."""
        from tailplane.flights.intents.resolving import is_a_ticket
        from tailplane.flights.opening import envelope_of

        return "ticket" if is_a_ticket(name, envelope_of(self.rules(), kind).accepts) else "log"

    def upload(self, stream: BinaryIO, name: str, holds: Holds) -> str:
        """Keep a file, and return the id by which a request names it."""
        from tailplane.flights.requests.uploads import keep_upload

        return keep_upload(self.store, self._person, stream, name, holds, self.redactor)

    def open_requested(self, request: FlightRequest) -> int:
        from tailplane.flights.requests.opening import resolve_request

        resolved = resolve_request(self.store, self.settings, self._person, request, self.redactor)
        return self.open_resolved(request.options(), *resolved)

    def models_to_run_again(self, flight: int) -> list[str] | None:
        from tailplane.flights.requests.follow_ups import models_to_run_again

        return models_to_run_again(self.store, self.settings, flight)

    def run_again(self, flight: int, model: str | None, note: str, *, fresh: bool = False) -> int:
        from tailplane.flights.requests.follow_ups import run_again

        return run_again(self.store, self.settings, flight, self._person, model, self.redacted(note), fresh=fresh)

    def may_follow_up(self, flight: int, kind: str) -> bool:
        from functools import partial

        from tailplane.flights.opening import Options
        from tailplane.flights.requests.follow_ups import may_follow_up

        options = Options(kind, environment=self.store.records.standing(flight).environment)
        return may_follow_up(self.store, self.settings, flight, partial(self.plan, options, preview=True))

    def follow_up(self, flight: int, kind: str, base: str | None, runs: int | None) -> int:
        """Open a flight of this kind on an earlier flight's build, unless this person has the same one open."""
        from tailplane.facts.testing import Running
        from tailplane.flights.intents.repairs import proved_already
        from tailplane.flights.opening import Options, open_flight
        from tailplane.flights.requests.follow_ups import failure_to_follow

        environment = self.store.records.standing(flight).environment
        options = Options(kind, environment=environment, running=Running(runs=runs))
        planned = self.plan(options, *failure_to_follow(self.store, self.settings, flight, base))
        for newest in self.store.records.recent(1, intent_key=planned.intent.key):
            if not newest.ending and self.store.records.opening(newest.flight) == planned:
                return newest.flight
        return open_flight(self.store, planned, *proved_already(self.store, planned))

    def open_delivered(self, delivery: Delivery) -> Receipt | None:
        from tailplane.flights.requests.webhooks import open_delivered

        return open_delivered(self.store, self.settings, delivery, self.plan)
