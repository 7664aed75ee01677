"""One `diagnose` flight in a home of its own. It is given a build, and never its label."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from tailplane.drivers.embedded import carry
from tailplane.evaluation.cases import Build
from tailplane.evaluation.labels import DEFAULT_LOG, LABEL_FILE
from tailplane.facts.intent import Intent, LogSubject, PinnedRepository, StoredLog, log_key
from tailplane.facts.lifecycle import Opened
from tailplane.facts.record import Entry
from tailplane.flights.access import local_person
from tailplane.flights.intents.builds import store_logs
from tailplane.flights.intents.files import opened_logs
from tailplane.flights.opening import Choices, open_flight, plan_flight
from tailplane.runner.equipment import Equipment
from tailplane.store.home import Store

_DATABASE_URL = "TAILPLANE_DATABASE_URL"


def fly(build: Build, model: str, equipment: Equipment, hidden: Sequence[str], most_cost: float | None) -> list[Entry]:
    """The flight's record, which is all that is left of it."""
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
        planned = plan_flight(store, Choices(local_person(), "diagnose", model), intent, pinned)
        flight = open_flight(store, _confined(planned, hidden, most_cost))
        carry(store, flight, equipment)
        return store.records.entries(flight)


def _confined(planned: Opened, hidden: Sequence[str], most_cost: float | None) -> Opened:
    """A team may well commit its labels to the repository that the model reads."""
    envelope, loop = planned.envelope, planned.envelope.loop
    changes = {
        "hidden": (*envelope.hidden, *hidden, f"**/{LABEL_FILE}"),
        "loop": loop.model_copy(update={"budget": loop.budget.model_copy(update={"cost": most_cost})}),
    }
    return planned.model_copy(update={"envelope": envelope.model_copy(update=changes)})


@contextmanager
def _throw_away_store() -> Iterator[Store]:
    with TemporaryDirectory(prefix="tailplane-eval-", ignore_cleanup_errors=True) as folder:
        # That variable would put the flight in the team's database, whatever the home.
        shared = os.environ.pop(_DATABASE_URL, None)
        try:
            store = Store(Path(folder))
        finally:
            if shared is not None:
                os.environ[_DATABASE_URL] = shared
        try:
            yield store
        finally:
            store.database.close()
