"""A flight that someone asks a server for. Nothing in a request is a local path, a command or an address to call."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, NamedTuple

from pydantic import Field

from tailplane.agent.model.options import qualify
from tailplane.code.checkout import Checkout
from tailplane.facts.base import Body
from tailplane.facts.envelope import Envelope
from tailplane.facts.errors import BadInput
from tailplane.facts.intent import Intent, LogSubject, PinnedRepository, StoredLog, log_key
from tailplane.facts.loop import DESCRIPTION_CHARS
from tailplane.facts.people import Person
from tailplane.facts.testing import Running
from tailplane.facts.text import some_of
from tailplane.flights.intents.builds import base_commit, pin_head, resolve_run
from tailplane.flights.intents.files import MOST_REPORTS
from tailplane.flights.intents.resolving import at_head, refuse_for_a_build, resolve_words, run_linked
from tailplane.flights.intents.tickets import is_only_a_file_name
from tailplane.flights.opening import Options, envelope_of
from tailplane.flights.requests.repositories import (
    Line,
    RequestedRepository,
    Revision,
    checkout_for,
    offered_as,
    offered_checkouts,
)
from tailplane.flights.requests.uploads import find_upload
from tailplane.flights.rulebook.in_force import rules_in_force
from tailplane.forges.addresses import RunAddress, parse_run_address
from tailplane.forges.items.names import links_in
from tailplane.logs.redaction import Redactor
from tailplane.rules.compose import compose
from tailplane.settings import NO_MODEL, Settings
from tailplane.store.home import Store

UploadId = Annotated[str, Field(pattern=r"^[0-9a-f]{32}$", description="From `POST /api/uploads`.")]
Folder = Annotated[str, Field(pattern=r"^[^/\\\x00-\x1f][^\x00-\x1f]*$", max_length=1000)]


class FlightRequest(Body):
    """Give one of `intent`, `logs` and `ticket`. With none, a diagnosis is of the repository's latest failed run."""

    intent: str = Field("", max_length=DESCRIPTION_CHARS, description="Text, a work item, or a URL. Never a path.")
    logs: tuple[UploadId, ...] = Field((), max_length=100)
    ticket: UploadId | None = None
    ticket_key: str | None = Field(
        None, pattern=r"^file:[^\x00]+$", max_length=2000, description="Links flights on one file across its edits."
    )
    build: bool = Field(False, description="Read `intent` as a CI run, even if the kind takes other subjects too.")
    goal: str = Field("", max_length=DESCRIPTION_CHARS, description="A question to answer about the build.")
    baseline: UploadId | None = Field(None, description="A passing log.")
    base_logs: tuple[UploadId, ...] = Field((), max_length=100, description="Logs of the base branch.")
    reports: tuple[UploadId, ...] = Field((), max_length=MOST_REPORTS, description="JUnit reports.")
    base: Revision | None = Field(None, description="The last good commit.")
    wait: bool = Field(False, description="Wait for the run's jobs that are still going.")
    kind: Line | None = Field(None, description="The work kind. Default: root's own loop.")
    repository: RequestedRepository | None = None
    paths: tuple[Folder, ...] = Field((), max_length=100, description="Folders, from the repository's root.")
    environment: Line | None = None
    model: Line | None = Field(None, description="One that the rules or the server's settings list, or `none`.")
    runs: int | None = Field(None, ge=1, le=2**31, description="The most experiments, for a kind that runs them.")

    def options(self) -> Options:
        return Options(self.kind, self.model, self.environment, Running(runs=self.runs))


def resolve_request(
    store: Store, settings: Settings, person: Person, request: FlightRequest, redactor: Redactor
) -> tuple[Intent, PinnedRepository | None]:
    envelope = envelope_of(rules_in_force(store), request.kind)
    _check_model(request.model, envelope, settings)
    return _Resolver(store, settings, person, request, redactor).resolve(envelope)


def models_on_offer(envelope: Envelope, settings: Settings) -> list[str]:
    """The models that a request may name. A name chooses which host is called and whose key is spent."""
    named = envelope.models if envelope.models is not None else (settings.model, *settings.models)
    return list(dict.fromkeys(qualify(name) for name in named if name and name != NO_MODEL))


def _check_model(model: str | None, envelope: Envelope, settings: Settings) -> None:
    offered = [qualify(envelope.loop.model)] if envelope.loop.model else models_on_offer(envelope, settings)
    if model and model != NO_MODEL and qualify(model) not in offered:
        raise BadInput(
            f"This server does not offer the model {model}: name one of {', '.join([*offered, NO_MODEL])}, "
            "or have it added to root's `models` or the server's `models` setting."
        )


def _run_in(written: str) -> RunAddress | None:
    """The run that is named, alone or among words about it."""
    if len(written.split()) <= 1:
        return parse_run_address(written)
    linked = filter(None, map(parse_run_address, links_in(written)))
    runs = {run for run in linked if run.run_id or run.job_id or run.pull_request}
    if len(runs) > 1:
        raise BadInput(f"That links to {len(runs)} runs, and a flight is for one: leave out the others.")
    return next(iter(runs), None)


@dataclass(frozen=True)
class _Resolver:
    store: Store
    settings: Settings
    person: Person
    request: FlightRequest
    redactor: Redactor

    def resolve(self, envelope: Envelope) -> tuple[Intent, PinnedRepository | None]:
        request, written = self.request, self.request.intent.strip()
        if sum(map(bool, (written, request.logs, request.ticket))) > 1:
            raise BadInput("A flight is for one thing: give an intent, logs or a ticket, and leave out the others.")
        if request.logs:
            return self._logs()
        if is_only_a_file_name(written) and set(envelope.accepts or ()) != {"change"}:
            raise BadInput("That is only a file's name, and the server cannot read your files: attach the file itself.")
        if not request.ticket and (address := self._run_meant(written, envelope)):
            if len(written.split()) > 1:
                goal = f"{written}\n{request.goal}"
                return replace(self, request=request.model_copy(update={"goal": goal}))._run(address)
            return self._run(address)
        if request.baseline or request.base_logs or request.reports or request.base or request.wait or request.goal:
            raise BadInput("A goal, baseline, base, reports and waiting belong to a build: give a log or a run's URL.")
        if request.ticket:
            upload = find_upload(self.store, self.person, request.ticket, "ticket")
            assert upload.ticket
            key = self.redactor.redact(request.ticket_key or "") or f"text:{upload.ticket.blob}"
            intent = Intent(text=upload.name, key=key, subject=upload.ticket, caveats=upload.caveats)
            return at_head(intent, self._checkout(), request.paths)
        if not written:
            raise BadInput("Say what the flight is for: some text, a ticket, a log or a run's URL.")
        blobs = self.store.blobs
        return resolve_words(written, self._checkout(), envelope.accepts, request.paths, blobs, self.redactor)

    def _checkout(self) -> Checkout | None:
        wanted = self.request.repository
        return checkout_for(wanted, self.settings, self.store.home) if wanted else None

    def _run_meant(self, written: str, envelope: Envelope) -> RunAddress | None:
        accepts, wanted = set(envelope.accepts or ()), self.request.repository
        if not (self.request.build or ("ci-run" in accepts and accepts <= {"ci-run", "log"})):
            return run_linked(written, envelope.accepts)
        if address := _run_in(written):
            return address
        if written:
            raise BadInput("That is not a CI run: give the URL of a run, a job or a pull request, or upload the log.")
        if not (wanted and wanted.branch):
            raise BadInput("Give a run's URL, or upload a log.")
        return RunAddress(wanted.host, wanted.name, branch=wanted.branch)

    def _run(self, address: RunAddress) -> tuple[Intent, PinnedRepository | None]:
        """A run names its own repository and commit, and its forge serves the source that no checkout here has."""
        offered = offered_as(self.settings, address.host, address.repository)
        intent, repository, _ = resolve_run(address, None, self.request.wait)
        if not (offered and repository.commit and offered.resolve(repository.commit)):
            nearby = str(offered.root) if offered else None
            return self._with_evidence(intent, repository.model_copy(update={"nearby": nearby}), None)
        return self._with_evidence(intent, repository.model_copy(update={"path": str(offered.root)}), offered)

    def _logs(self) -> tuple[Intent, PinnedRepository | None]:
        if self.request.wait:
            raise BadInput("A log has no jobs to wait for: do not wait, or give the run's URL.")
        uploads = [find_upload(self.store, self.person, key, "log") for key in dict.fromkeys(self.request.logs)]
        logs = tuple(
            StoredLog(blob=log.blob, job=log.job or (upload.name if len(uploads) > 1 else None))
            for upload in uploads
            for log in upload.logs
        )
        text, checkout = some_of([upload.name for upload in uploads]), self._checkout()
        intent = Intent(text=text, key=log_key([log.blob for log in logs]), subject=LogSubject(logs=logs))
        return self._with_evidence(intent, pin_head(checkout), checkout)

    def _with_evidence(
        self, intent: Intent, repository: PinnedRepository | None, checkout: Checkout | None
    ) -> tuple[Intent, PinnedRepository | None]:
        request = self.request
        refuse_for_a_build(request.paths)
        reports = (find_upload(self.store, self.person, key, "report").report for key in request.reports)
        additions = {
            "base": base_commit(request.base, checkout, repository),
            "baseline": self._stored([request.baseline] if request.baseline else []),
            "base_logs": self._stored(request.base_logs),
            "reports": tuple(dict.fromkeys(filter(None, reports))),
        }
        return intent.with_remark(self.redactor.redact(request.goal.strip())).model_copy(update=additions), repository

    def _stored(self, keys: Sequence[str]) -> tuple[StoredLog, ...]:
        return tuple(log for key in keys for log in find_upload(self.store, self.person, key, "log").logs)


class Offers(NamedTuple):
    kinds: dict[str, Envelope]
    """Those that a runner or a person works. An outside agent opens its own."""
    descriptions: dict[str, str]
    repositories: list[str]
    environments: tuple[str, ...]
    models: list[str]
    default_model: str | None


def offers_of(store: Store, settings: Settings) -> Offers:
    rules = rules_in_force(store)
    root = compose(rules, None)
    kinds = (compose(rules, name) for name, kind in sorted(rules.work_kinds.items()) if not kind.abstract)
    return Offers(
        kinds={kind.kind: kind for kind in kinds if kind.kind and kind.loop.executor != "host"},
        descriptions={name: kind.description for name, kind in rules.work_kinds.items()},
        repositories=[checkout.name for checkout in offered_checkouts(settings)],
        environments=root.environments or (),
        models=models_on_offer(root, settings),
        default_model=qualify(settings.model) if settings.model and settings.model != NO_MODEL else None,
    )
