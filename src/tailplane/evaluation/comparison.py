"""Runs every model on every case, until the cases or the budget run out or the user interrupts."""

import signal
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event

from tailplane.agent.model.options import ModelOptions, qualify
from tailplane.agent.model.providers import load_model
from tailplane.drivers.embedded import carry
from tailplane.evaluation.cases import DEFAULT_LOG, LABEL_FILE, Build, Case
from tailplane.evaluation.scores import Report, Result, Stop, cost_of, score, unflown
from tailplane.facts.envelope import Envelope
from tailplane.facts.errors import BadInput, TailplaneError
from tailplane.facts.intent import Intent, LogSubject, PinnedRepository, StoredLog, log_key
from tailplane.facts.lifecycle import Opened
from tailplane.facts.record import Entry
from tailplane.flights.access import local_person
from tailplane.flights.intents.builds import store_logs
from tailplane.flights.intents.files import opened_logs
from tailplane.flights.opening import Choices, envelope_of, open_flight, plan_flight
from tailplane.flights.rulebook.in_force import rules_in_force
from tailplane.rules.loading.shipped import shipped_rules
from tailplane.runner.equipment import Equipment
from tailplane.settings import NO_MODEL, home
from tailplane.store.home import Store, database_url
from tailplane.store.sqlite import FILE_NAME


class Comparison:
    """One run of `eval`. The constructor checks the models and the rules, before anything is spent."""

    def __init__(self, cases: Sequence[Case], models: Sequence[str], equipment: Equipment, cap: float | None) -> None:
        named = list(dict.fromkeys(qualify(model) for model in models if model != NO_MODEL))
        root = _own_root()
        _check_allowed(root, named, cases)
        for model in named:
            _check_model(model, equipment.options, cap)
        self.models = [NO_MODEL, *named]
        self._cases, self._equipment, self._cap, self._hidden = cases, equipment, cap, root.hidden

    def run(self, watcher: Callable[[Result], None]) -> Report:
        results: list[Result] = []
        stopped: Stop | None = None
        try:
            with _noting_interrupts() as interrupted:
                for case, model in product(self._cases, self.models):
                    results.append(result := self._try(case, model, cost_of(results) or 0))
                    watcher(result)
                    if stopped := "interrupted" if interrupted.is_set() else self._stop_after(result):
                        break
        except KeyboardInterrupt:
            stopped = "interrupted"
        return Report.of(len(self._cases), self.models, results, stopped)

    def _try(self, case: Case, model: str, spent: float) -> Result:
        left = None if self._cap is None or model == NO_MODEL else max(round(self._cap - spent, 6), 0)
        started = time.monotonic()
        try:
            entries = fly(case.build, model, self._equipment, self._hidden, left)
        except (TailplaneError, OSError) as error:
            return unflown(case, model, self._equipment.redactor.redact(str(error)))
        return score(case, model, entries, time.monotonic() - started)

    def _stop_after(self, result: Result) -> Stop | None:
        if result.state == "interrupted" or result.state == "capped":
            return result.state
        return "unmetered" if self._cap is not None and result.usage.cost is None else None


def _check_model(name: str, options: ModelOptions, cap: float | None) -> None:
    from tailplane.agent.model.client import most_cost

    model = load_model(name)
    if cap is not None and most_cost(model, options, 1, 1) is None:
        raise BadInput(
            f"--max-cost cannot be kept, since {name} has no known price: "
            "set input-price and output-price with `tailplane config set`, or leave --max-cost out."
        )


@contextmanager
def _noting_interrupts() -> Iterator[Event]:
    """Yield an event that Ctrl-C sets, since a flight catches the interrupt and may not report it."""
    interrupted = Event()

    def note(*_: object) -> None:
        interrupted.set()
        raise KeyboardInterrupt

    numbers = [number for number in signal.valid_signals() if signal.getsignal(number) is signal.default_int_handler]
    for number in numbers:
        signal.signal(number, note)
    try:
        yield interrupted
    finally:
        for number in numbers:
            signal.signal(number, signal.default_int_handler)


def _own_root() -> Envelope:
    has_a_store = database_url() or (home() / FILE_NAME).exists()
    return envelope_of(rules_in_force(Store(home())) if has_a_store else shipped_rules(), None)


def _check_allowed(root: Envelope, models: Sequence[str], cases: Sequence[Case]) -> None:
    for model in models:
        if root.models is not None and model not in map(qualify, root.models):
            raise BadInput(f"The rules do not allow the model {model}: add it to root's `models`, or leave it out.")
    for name in (case.build.checkout.name for case in cases if case.build.checkout):
        if root.repositories is not None and name.lower() not in map(str.lower, root.repositories):
            raise BadInput(f"The rules do not allow the repository {name}: add it to root's `repositories`.")


def fly(build: Build, model: str, equipment: Equipment, hidden: Sequence[str], most_cost: float | None) -> list[Entry]:
    """Diagnose the build in a temporary store, without its label, and return the flight's record."""
    with _throw_away_store() as store:

        def stored(path: Path) -> tuple[StoredLog, ...]:
            with opened_logs(str(path)) as logs:
                return store_logs(logs, store.blobs, equipment.redactor)

        logs = stored(build.log)
        intent = Intent(
            # A file's own name may tell what its failure is.
            text=DEFAULT_LOG,
            key=log_key([log.blob for log in logs]),
            subject=LogSubject(logs=logs),
            baseline=stored(build.baseline) if build.baseline else (),
            base=build.base,
        )
        checkout = build.checkout
        pinned = (
            PinnedRepository(name=checkout.name, commit=build.commit, path=str(checkout.root)) if checkout else None
        )
        planned = plan_flight(store, Choices("diagnose", model, person=local_person()), intent, pinned)
        flight = open_flight(store, _confined(planned, hidden, most_cost))
        carry(store, flight, equipment)
        return store.records.entries(flight)


def _confined(planned: Opened, hidden: Sequence[str], most_cost: float | None) -> Opened:
    """Cap the flight's cost, and hide the label files, which a team may have committed to the repository."""
    envelope, loop = planned.envelope, planned.envelope.loop
    changes = {
        "hidden": (*envelope.hidden, *hidden, f"**/{LABEL_FILE}"),
        "loop": loop.model_copy(update={"budget": loop.budget.model_copy(update={"cost": most_cost})}),
    }
    return planned.model_copy(update={"envelope": envelope.model_copy(update=changes)})


@contextmanager
def _throw_away_store() -> Iterator[Store]:
    with TemporaryDirectory(prefix="tailplane-eval-", ignore_cleanup_errors=True) as folder:
        store = Store(Path(folder), is_local=True)
        try:
            yield store
        finally:
            store.database.close()
