"""Time choosing a flight's findings among 100,000 flights. Exits 1 if it misses its target."""

import statistics
import sys
import tempfile
import timeit
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from tailplane.facts.intent import Intent
from tailplane.facts.ledger import DepthBudget, Evidence, Hypothesis, LedgerChanged, LedgerConcluded, LedgerOpened
from tailplane.facts.lifecycle import Ended, Opened
from tailplane.facts.loop import DESCRIPTION_CHARS, LandingProposed, Prose, ToolCalled
from tailplane.facts.record import Fact
from tailplane.flights.findings import RECENT_FLIGHTS, findings_for
from tailplane.rules.compose import compose
from tailplane.rules.loading.shipped import shipped_rules
from tailplane.store.home import Store
from tailplane.store.schema import facts, flights

FLIGHTS, KINDS, TARGET_MS = 100_000, 3, 10
ENVELOPE = compose(shipped_rules(), "investigate")


def opened(kind: str) -> Opened:
    envelope = ENVELOPE.model_copy(update={"kind": kind, "chain": (kind, "investigate")})
    return Opened(intent=Intent(text="shop#0", key="item:0"), envelope=envelope)


def long_record() -> Iterator[Fact]:
    """As many hypotheses and entries of evidence as `investigate` allows, and the longest analysis."""
    yield LedgerOpened(goal="Why?", budget=DepthBudget())
    for n in range(1, 301):
        yield Prose(text="Reading on. " * 40)
        yield ToolCalled(tool="read_file", arguments={"path": f"src/{n}.py"})
        yield LedgerChanged(evidence=(Evidence(id=f"E{n}", kind="observation", summary="Seen. " * 30),))
    for n in range(1, 31):
        claimed = Hypothesis(id=f"H{n}", statement="It is so. " * 20)
        yield LedgerChanged(hypotheses=(claimed,))
        yield LedgerChanged(hypotheses=(claimed.model_copy(update={"status": "refuted", "cites": ("E1",)}),))
    yield LedgerConcluded(stop_reason="goal_answered")
    yield LandingProposed(title="Found", description="x" * DESCRIPTION_CHARS)
    yield Ended(ending="landed")


def fill(store: Store) -> None:
    """The older flights are bare rows, a tenth of them on the same intent."""
    now, older = datetime.now(UTC), range(1, FLIGHTS - RECENT_FLIGHTS + 1)
    flight = {"opened_at": now, "kind": "investigate", "ending": "landed", "last_seq": 1, "last_hash": ""}
    fact = {"seq": 1, "at": now, "kind": "landing.proposal", "body": "{}", "hash": ""}
    with store.database.writing() as connection:
        connection.execute(flights.insert(), [flight | {"flight": n, "intent_key": f"item:{n % 10}"} for n in older])
        connection.execute(facts.insert(), [fact | {"flight": n} for n in older])
    for n in range(RECENT_FLIGHTS):
        store.records.create(opened(f"kind-{n % KINDS}"), *long_record())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        store, later = Store(Path(folder)), [opened("investigate")]
        fill(store)
        found = findings_for(store, later)
        ms = 1000 * statistics.median(timeit.repeat(lambda: findings_for(store, later), number=1, repeat=101))
        store.database.close()
    print(f"{len(found)} findings among {FLIGHTS:,} flights: {ms:.1f} ms (target: under {TARGET_MS} ms)")
    sys.exit(ms >= TARGET_MS or len(found) != KINDS)
