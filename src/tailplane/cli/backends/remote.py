"""A server's flights, traces and accounts, through its API."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain, dropwhile
from pathlib import Path

from tailplane.cli.backends.client import Client
from tailplane.cli.output import complain
from tailplane.cli.render.console import terminal
from tailplane.cli.render.trace import Trace
from tailplane.facts.errors import BadInput, ServiceError
from tailplane.facts.fleet import Staffing
from tailplane.facts.lifecycle import Leased
from tailplane.facts.record import Entry, Fact
from tailplane.flights.intents.builds import BuildRequest
from tailplane.flights.opening import Options
from tailplane.flights.queries.changes import Change
from tailplane.flights.queries.listing import in_pages, intent_keys
from tailplane.flights.queries.verifying import RecordCheck
from tailplane.flights.rulebook.applying import Application
from tailplane.flights.rulebook.folders import Forecast
from tailplane.logs.redaction import Redactor
from tailplane.own_secrets import redactor_for
from tailplane.reports.gates import Gate
from tailplane.reports.view import FlightView
from tailplane.rules.compare import Comparison
from tailplane.rules.documents import Rules
from tailplane.rules.loading.parsing import parse_rules
from tailplane.settings import load_settings
from tailplane.store.accounts import Account, Kind, Token
from tailplane.store.indexes.airspace import Registered
from tailplane.store.indexes.sightings import Recurring
from tailplane.store.rule_versions import Version
from tailplane.web.api import shapes
from tailplane.web.api.shapes import Facts, Issued, ListedAccount, Revoked

# The hash that is sent when no gate is open, so that the server answers with the reason.
_NO_WORK = "0" * 64
# Seconds that a flight may wait for a runner before the command leaves it. An environment may have no runner at all.
PATIENCE = 300.0
PATIENCE_FOR_AN_ENVIRONMENT = 15.0
_POLL_SECONDS = 5.0


class RemoteBackend:
    """`LocalBackend`'s operations, over HTTP. Text is redacted first: only this machine knows its own secrets."""

    def __init__(self, redact: list[str] | None) -> None:
        self._redact = redact
        self._seen = 0
        """The last fact from before this command, where its trace starts."""

    @cached_property
    def client(self) -> Client:
        return Client()

    @cached_property
    def redactor(self) -> Redactor:
        return redactor_for(load_settings().with_flags(redact=self._redact))

    def redacted(self, typed: str) -> str:
        return self.redactor.redact(typed)

    def open(self, written: str, repo: Path | None, paths: Sequence[str], options: Options) -> int:
        from tailplane.cli.backends.remote_opening import Opener

        return Opener(self.client, self.redactor, options).open(written, repo, paths, self.rules)

    def open_build(self, build: BuildRequest, options: Options) -> int:
        from tailplane.cli.backends.remote_opening import Opener

        return Opener(self.client, self.redactor, options).open_build(build)

    def open_repair(self, build: BuildRequest | int, options: Options, *, fresh: bool = False) -> int:
        """A server always proves afresh."""
        if isinstance(build, int):
            raise BadInput("`--flight` works only on this machine's own store: give the log or the run's URL.")
        return self.open_build(build, options)

    def prompt_for(self, build: BuildRequest, options: Options) -> str | None:
        raise BadInput("`--show-prompt` works only on this machine's own store: unset TAILPLANE_URL to use it.")

    def run_and_trace(self, flight: int) -> None:
        """Show the trace while the server runs the flight, until it ends or waits. Ctrl-C stops it."""
        try:
            show_trace(self.client, flight, self._seen)
        except KeyboardInterrupt:
            # Work that is done is not thrown away: the server goes on to land it.
            if self.view(flight).stage == "evaluated":
                raise
            # The flight may have ended just before the key was pressed.
            with suppress(BadInput):
                self.stop(flight, "")
        except ServiceError as error:
            raise ServiceError(f"{error} Flight {flight} was not stopped: see `tailplane show {flight}`.") from None

    def stop(self, flight: int, reason: str) -> None:
        self._act(flight, "stop", reason=self.redacted(reason))

    def withdraw(self, flight: int, reason: str) -> None:
        self._act(flight, "withdraw", reason=self.redacted(reason))

    def resume(self, flight: int, note: str, *, fresh: bool = False) -> int:
        seen = self.entries(flight)[-1].seq
        carrying = self.client.post(
            FlightView, f"/flights/{flight}/resume", note=self.redacted(note), fresh=fresh
        ).flight
        self._seen = seen if carrying == flight else 0
        return carrying

    def answer(self, flight: int, text: str, changed: list[str] | None) -> None:
        paths = None if changed is None else [self.redacted(path) for path in changed]
        self._carry_on(flight, "answer", text=self.redacted(text), changed=paths)

    def decide(self, flight: int, obligation: str, reason: str, shown: str | None, *, approved: bool) -> None:
        if shown is None:
            shown = next((gate.shown for gate in self.gates(flight)), _NO_WORK)
        self._carry_on(
            flight,
            "approve" if approved else "reject",
            obligation=obligation,
            reason=self.redacted(reason),
            shown=shown,
        )

    def dispute(self, flight: int, reason: str) -> None:
        self._act(flight, "dispute", reason=self.redacted(reason))

    def _carry_on(self, flight: int, action: str, **body: object) -> None:
        self._seen = self.entries(flight)[-1].seq
        self._act(flight, action, **body)

    def _act(self, flight: int, action: str, **body: object) -> None:
        self.client.post(FlightView, f"/flights/{flight}/{action}", **body)

    def flights(self, intent: str | None, limit: int | None) -> Iterator[FlightView]:
        query = {"key": list(intent_keys(intent)), "intent": self.redacted(intent)} if intent else {}

        def read_page(size: int, before: int | None) -> list[FlightView]:
            return self.client.get(list[FlightView], "/flights", **query, before=before, limit=size)

        return in_pages(read_page, limit, shapes.LARGEST_PAGE)

    def view(self, flight: int) -> FlightView:
        return self.client.get(FlightView, f"/flights/{flight}")

    def entries(self, flight: int) -> list[Entry]:
        return [Entry(**dict(one)) for one in self.client.get(shapes.Facts, f"/flights/{flight}/facts").entries]

    def output(self, flight: int, blob: str) -> Iterator[bytes]:
        yield self.client.send("GET", f"/flights/{flight}/outputs/{blob}")

    def change(self, flight: int, attempt: int | None = None) -> Change:
        return Change(**dict(self.client.get(shapes.FlightChange, f"/flights/{flight}/change", attempt=attempt)))

    def export(self, flight: int) -> bytes:
        return self.client.send("GET", f"/flights/{flight}/export")

    def check_record(self, flight: int) -> RecordCheck:
        return self.client.get(RecordCheck, f"/flights/{flight}/verify")

    def gates(self, flight: int | None) -> list[Gate]:
        return self.client.get(list[Gate], "/gates" if flight is None else f"/flights/{flight}/gates")

    def failures(self, repository: str | None, at_least: int, limit: int) -> list[Recurring]:
        return self.client.get(list[Recurring], "/failures", repository=repository, at_least=at_least, limit=limit)

    def runner_coverage(self) -> Staffing:
        return self.client.get(Staffing, "/runners")

    def airspace(self) -> list[Registered]:
        return self.client.get(list[Registered], "/airspace")

    def rules(self) -> Rules:
        in_force = self.client.get(shapes.RulesInForce, "/rules")
        return parse_rules(in_force.documents, in_force.versions)

    def compare_rules(self, texts: Mapping[str, str]) -> Forecast:
        told = self.client.post(shapes.RuleForecast, "/rules/diff", documents=texts)
        return Forecast(Comparison(told.direction, told.changes), told.result, told.commands_lost)

    def apply_rules(self, texts: Mapping[str, str]) -> Application:
        return self.client.post(Application, "/rules/apply", documents=texts)

    def rule_history(self, document: str | None, repository: str | None) -> list[Version]:
        return self.client.get(list[Version], "/rules/history", document=document, repository=repository)

    def rule_version(self, document: str, version: int, repository: str | None) -> Version:
        return self.client.get(Version, "/rules/version", document=document, version=version, repository=repository)


class RemoteAccounts:
    def __init__(self) -> None:
        self._client = Client()

    def add(self, kind: Kind, name: str, roles: tuple[str, ...] = (), environments: Sequence[str] = ()) -> str:
        return self._client.post(Issued, f"/accounts/{kind}", name=name, roles=roles, environments=environments).token

    def set_roles(self, name: str, roles: tuple[str, ...]) -> None:
        self._client.send("POST", "/accounts/user/roles", json={"name": name, "roles": roles})

    def remove(self, kind: Kind, name: str) -> None:
        self._client.send("POST", f"/accounts/{kind}/remove", json={"name": name})

    def issue(self, kind: Kind, name: str) -> str:
        return self._client.post(Issued, f"/accounts/{kind}/token", name=name).token

    def revoke(self, kind: Kind, name: str, only: str | None = None) -> int:
        return self._client.post(Revoked, f"/accounts/{kind}/revoke", name=name, only=only).revoked

    def listed(self, kind: Kind) -> dict[Account, list[Token]]:
        return {
            Account(one.name, one.kind, one.roles, one.added_at, one.environments): list(one.tokens)
            for one in self._client.get(list[ListedAccount], f"/accounts/{kind}")
        }


def show_trace(client: Client, flight: int, after: int) -> None:
    work = dropwhile(lambda fact: not isinstance(fact, Leased), until_at_rest(client, flight, after))
    if lease := next(work, None):
        with Trace(terminal(stderr=True)) as trace:
            for fact in chain([lease], work):
                trace.show(fact)


def until_at_rest(client: Client, flight: int, after: int) -> Iterator[Fact]:
    wait, last_news, told = 0.0, time.monotonic(), False
    while True:
        facts = client.get(Facts, f"/flights/{flight}/facts", after=after, wait=wait)
        for entry in facts.entries:
            after, last_news = entry.seq, time.monotonic()
            yield entry.fact
        if facts.ending or facts.waiting not in (None, "runner"):
            return
        patience, idle = PATIENCE_FOR_AN_ENVIRONMENT if facts.environment else PATIENCE, time.monotonic() - last_news
        if facts.waiting == "runner" and idle >= patience:
            return
        if facts.waiting == "runner" and idle >= _POLL_SECONDS and not told:
            complain(f"Flight {flight} is waiting for a runner.")
            told = True
        # The entries may be newer than `waiting`, and no fact follows one that leaves the flight waiting.
        wait = 0 if facts.entries else min(_POLL_SECONDS, patience)
