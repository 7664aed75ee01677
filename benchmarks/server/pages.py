"""Time the workspace's pages with 100,000 flights in the store, through `tailplane serve`. Exits 1 if one is slow."""

import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx
from sqlalchemy import Connection, literal, select

from benchmarks.findings import ENVELOPE, long_record
from tailplane.facts.envelope import Obligation
from tailplane.facts.intent import Intent
from tailplane.facts.lifecycle import Checkpoint, Ended, Evaluated, Held, Leased, Opened, Verdict
from tailplane.facts.loop import LandingProposed, LoopEnded, ModelCalled, Prose, ToolCalled
from tailplane.facts.record import Fact
from tailplane.facts.standing import Standing
from tailplane.store import schema
from tailplane.store.home import Store
from tailplane.store.indexes.listing import listing_row
from tailplane.web.pages.inbox import PAGE_SIZE

FLIGHTS, AT_GATES, REPOSITORIES, CAUSES, DAYS = 100_000, 2_000, 200, 5_000, 90
REQUESTS, TARGET_MS = 100, 100
KINDS, MODELS = ("diagnose", "triage", "investigate", "implement"), ("small", "medium", "large")
TOPICS = "tax refund login cache export queue invoice search upload billing session report locale retry"
WORDS = TOPICS.split()
GATED, ORDINARY, LONGEST = 1, 2, 3
RARE = 500

# Each with what the page must hold, so that a quick wrong answer cannot pass.
PAGES = {
    "list": ("/flights", f'/flights/{FLIGHTS}"'),
    "list, filtered": ("/flights?state=failed&kind=diagnose&repository=acme/service-7", "Failed</span>"),
    "list, common word": ("/flights?q=refund", 'rel="next"'),
    "list, rare word": ("/flights?q=zeppelin", f'/flights/{RARE}"'),
    "list, absent word": ("/flights?q=reflux", "No flight matches"),
    "list, absent opener": ("/flights?by=nobody", "No flight matches"),
    "list, commonest cause": (f"/flights?cause={0:016x}", 'rel="next"'),
    "list, deep page": ("/flights?before=100", '/flights/99"'),
    "inbox": ("/inbox", "Approve review?"),
    "inbox, deep page": (f"/inbox?page={AT_GATES // PAGE_SIZE}", "Approve review?"),
    "trends, 30 days": ("/trends", "Recurring failures"),
    "trends, 90 days": ("/trends?days=90", "Recurring failures"),
    "flight, 30 tool calls": (f"/flights/{ORDINARY}", "Round the tax"),
    "flight, 300 tool calls": (f"/flights/{LONGEST}", "src/300.py"),
}


def work(calls: int = 30) -> Iterator[Fact]:
    yield Leased(generation=1, runner="scripted")
    for n in range(calls):
        yield ModelCalled(model="small", tools=("read_file",), input_tokens=9000, output_tokens=200, cost=0.01)
        yield Prose(text="Reading on. " * 20)
        yield ToolCalled(tool="read_file", arguments={"path": f"src/{n}.py"})
    yield LandingProposed(title="Round the tax", description="Round **once**, in `shop/tax.py`.\n\n" * 20)
    yield LoopEnded(outcome="completed")


def record_examples(store: Store) -> None:
    envelope = ENVELOPE.model_copy(update={"obligations": {"review": Obligation(check="human", approver="lead")}})
    opened = Opened(intent=Intent(text="Fix the tax"), envelope=envelope, by="ana")
    awaiting = Evaluated(obligations={"review": Verdict(state="awaiting", why="It waits for lead.")})
    held = Held(waiting="gate", reason="It waits for lead.", checkpoint=Checkpoint(stage="evaluated", field="review"))
    store.records.create(opened, *work(), awaiting, held)
    plain = opened.model_copy(update={"envelope": ENVELOPE})
    store.records.create(plain, *work(), Ended(ending="landed"))
    store.records.create(plain, *long_record())


def standings(gated: Standing, chance: random.Random) -> Iterator[Standing]:
    now = datetime.now(UTC)
    for n in range(LONGEST + 1, FLIGHTS + 1):
        repository = f"acme/service-{chance.randrange(REPOSITORIES)}"
        one = replace(
            gated,
            flight=n,
            opened_at=now - timedelta(DAYS * (1 - n / FLIGHTS)),
            kind=chance.choice(KINDS),
            intent=f"https://ci.example/{repository}/actions/runs/{chance.randrange(10**10)}",
            intent_key=f"run:{n}",
            repository=repository,
            title=" ".join(chance.choices(WORDS, k=12)) + (" zeppelin" if n == RARE else ""),
        )
        ending = "failed" if chance.random() < 0.1 else "landed"
        yield replace(one, stage="ended", ending=ending, waiting=None) if n % (FLIGHTS // AT_GATES) else one


def sighting(one: Standing, chance: random.Random) -> dict[str, object]:
    """A few causes fail many builds, and most fail few."""
    cause = int(CAUSES * chance.random() ** 3)
    where = {"flight": one.flight, "position": 0, "repository": f"acme/service-{cause % REPOSITORIES}"}
    what = {"fingerprint": f"{cause:016x}", "summary": f"test_{cause} failed", "category": "test"}
    what["cause"] = what["fingerprint"]
    return where | what | {"attribution": "flaky", "intent_key": one.intent_key, "at": one.opened_at, "counts": True}


def copy_gated_record(connection: Connection, flight: int) -> None:
    for table in (schema.facts, schema.gates):
        copied = select(literal(flight), *list(table.c)[1:]).where(table.c.flight == GATED)
        connection.execute(table.insert().from_select(list(table.c), copied))


def fill(store: Store) -> None:
    """Every flight has its rows in the indexes. Only the examples, and those at a gate, have facts."""
    record_examples(store)
    chance, length = random.Random(0), len(store.records.entries(GATED))
    others = list(standings(store.records.standing(GATED), chance))
    days = [(datetime.now(UTC) - timedelta(ago)).date().isoformat() for ago in range(1, DAYS)]
    spent = [
        {"day": day, "kind": kind, "model": model, "requests": 900, "unpriced": 0, "tokens": 10**7, "cost": cost}
        for day in days
        for kind in KINDS
        for model, cost in zip(MODELS, (chance.random(), 3, 9), strict=True)
    ]
    with store.database.writing() as connection:
        connection.execute(
            schema.flights.insert(), [vars(one) | {"last_seq": length, "last_hash": ""} for one in others]
        )
        connection.execute(schema.listing.insert(), [listing_row(one) for one in others])
        connection.execute(schema.sightings.insert(), [sighting(one, chance) for one in others])
        connection.execute(schema.spend.insert(), spent)
        for one in others:
            if one.waiting:
                copy_gated_record(connection, one.flight)


@contextmanager
def serving(home: str) -> Iterator[str]:
    command = [Path(sys.executable).with_name("tailplane"), "serve", "--port", "0", "--json"]
    variables = {name: value for name, value in os.environ.items() if not name.startswith("TAILPLANE_")}
    variables |= {"TAILPLANE_HOME": home, "PYTHONUNBUFFERED": "1"}
    with subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            yield json.loads(server.stdout.readline())["url"]
        finally:
            server.terminate()


def timed(client: httpx.Client, address: str, expected: str) -> float:
    start = time.perf_counter()
    response = client.get(address)
    ms = 1000 * (time.perf_counter() - start)
    if response.status_code != 200 or expected not in response.text:
        sys.exit(f"{address} answered {response.status_code}, and should hold {expected!r}.")
    return ms


if __name__ == "__main__":
    slowest = 0.0
    with tempfile.TemporaryDirectory() as folder:
        store = Store(Path(folder))
        fill(store)
        signed = {"Authorization": f"Bearer {store.accounts.add('user', 'lee', ('lead',))}"}
        store.database.close()
        print(f"{FLIGHTS:,} flights, {REQUESTS} requests a page (target: under {TARGET_MS} ms at the 95th percentile)")
        with serving(folder) as url, httpx.Client(base_url=url, headers=signed, trust_env=False, timeout=60) as client:
            for name, (address, expected) in PAGES.items():
                times = [timed(client, address, expected) for _ in range(REQUESTS)]
                slow = statistics.quantiles(times, n=20)[-1]
                print(f"{name:<24} median {statistics.median(times):6.1f} ms   95th {slow:6.1f} ms", flush=True)
                slowest = max(slowest, slow)
    sys.exit(slowest >= TARGET_MS)
