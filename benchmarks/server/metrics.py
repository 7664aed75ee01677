"""Time what a scrape of /metrics reads, with 100,000 flights in each database. Exits 1 if one is slow.

PostgreSQL is the one that .ci/fetch-postgresql installs.
"""

import os
import random
import statistics
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import psycopg

from benchmarks.server.pages import AT_GATES, FLIGHTS, GATED, copy_gated_record, record_examples, standings
from tailplane.store.home import Store
from tailplane.store.schema import flights
from tailplane.web.monitoring import read_metrics
from tests.support.postgresql import PostgreSQL

SCRAPES, ENVIRONMENTS, TARGET_MS = 50, 7, 250


def fill(store: Store) -> None:
    """Only the flights that wait have facts."""
    record_examples(store)
    row = {"last_seq": len(store.records.entries(GATED)), "last_hash": ""}
    others = list(standings(store.records.standing(GATED), random.Random(0)))
    queued = [
        replace(one, waiting="runner", environment=f"lab-{one.flight % ENVIRONMENTS}") if one.waiting else one
        for one in others
    ]
    with store.database.writing() as connection:
        connection.execute(flights.insert(), [vars(one) | row for one in queued])
        for one in queued:
            if one.waiting:
                copy_gated_record(connection, one.flight)


def median_ms(name: str, url: str) -> float:
    os.environ["TAILPLANE_DATABASE_URL"] = url
    with tempfile.TemporaryDirectory() as folder:
        store = Store(Path(folder))
        fill(store)
        if url:
            # As autovacuum soon would.
            with psycopg.connect(url, autocommit=True) as connection:
                connection.execute("VACUUM ANALYZE")
        times = []
        for _ in range(SCRAPES):
            start = time.perf_counter()
            read = {family.name: family.samples for family in read_metrics(store)}
            times.append(1000 * (time.perf_counter() - start))
        store.database.close()
    waiting, ended = (
        sum(one.value for one in read[f"tailplane_{family}"])
        for family in ("environment_waiting_flights", "flights_ended")
    )
    if waiting < AT_GATES or ended < FLIGHTS - AT_GATES - 3:
        sys.exit(f"The metrics miss flights: {waiting:.0f} waiting and {ended:.0f} ended.")
    print(f"{name:<11} median {statistics.median(times):6.1f} ms   slowest {max(times):6.1f} ms", flush=True)
    return statistics.median(times)


if __name__ == "__main__":
    print(f"{FLIGHTS:,} flights, about {AT_GATES:,} of them waiting for a runner (target: under {TARGET_MS} ms)")
    with PostgreSQL() as postgresql:
        medians = [median_ms("SQLite", ""), median_ms("PostgreSQL", postgresql.new_database())]
    sys.exit(max(medians) >= TARGET_MS)
