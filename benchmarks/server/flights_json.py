"""Time `flights --json` for 10,000 flights, locally and through a server. Exits 1 if it needs too much memory."""

import hashlib
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import psutil
from sqlalchemy import literal, select

from benchmarks.server.pages import serving
from tailplane.store import schema
from tailplane.store.home import Store

FLIGHTS, TARGET_MB = 10_000, 200
COMMAND = Path(sys.executable).with_name("tailplane")
LOG = Path(__file__).parents[2] / "examples" / "shop.log"


class Listed(NamedTuple):
    seconds: float
    cpu_seconds: float
    first_byte: float
    megabytes: float
    digest: str


def environment(**variables: str) -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if not name.startswith("TAILPLANE_")} | variables


def fill(home: str) -> str:
    """One real diagnosis, and copies of its rows. Returns a user's token."""
    command = [COMMAND, "diagnose", LOG, "--model", "none"]
    subprocess.run(command, cwd=home, env=environment(TAILPLANE_HOME=home), check=True, capture_output=True)
    store = Store(Path(home))
    first, row = store.records.standing(1), {"last_seq": len(store.records.entries(1)), "last_hash": ""}
    others = range(2, FLIGHTS + 1)
    with store.database.writing() as connection:
        connection.execute(schema.flights.insert(), [vars(replace(first, flight=n)) | row for n in others])
        for flight in others:
            copied = select(literal(flight), *list(schema.facts.c)[1:]).where(schema.facts.c.flight == 1)
            connection.execute(schema.facts.insert().from_select(list(schema.facts.c), copied))
    token = store.accounts.add("user", "lee", ("member",))
    store.database.close()
    return token


def listed(**variables: str) -> Listed:
    start, first_byte, peak, cpu = time.perf_counter(), 0.0, 0, 0.0
    command = [COMMAND, "flights", "--json"]
    with tempfile.TemporaryFile() as output:
        process = psutil.Popen(command, env=environment(**variables), stdout=output)
        while process.poll() is None:
            peak, cpu = max(peak, process.memory_info().rss), sum(process.cpu_times()[:2])
            if not first_byte and os.fstat(output.fileno()).st_size:
                first_byte = time.perf_counter() - start
            time.sleep(0.02)
        seconds = time.perf_counter() - start
        output.seek(0)
        printed = output.read()
    if process.returncode or [one["flight"] for one in json.loads(printed)] != list(range(FLIGHTS, 0, -1)):
        sys.exit("The list is not every flight, newest first.")
    return Listed(seconds, cpu, first_byte or seconds, peak / 1e6, hashlib.sha256(printed).hexdigest())


def report(name: str, one: Listed) -> Listed:
    times = f"{one.seconds:5.1f} s ({one.cpu_seconds:.1f} s of CPU), first byte at {one.first_byte:.1f} s"
    print(f"{name:<17} {times}, peak {one.megabytes:.0f} MB", flush=True)
    return one


if __name__ == "__main__":
    print(f"{FLIGHTS:,} flights (target: under {TARGET_MB} MB)")
    with tempfile.TemporaryDirectory() as folder:
        token = fill(folder)
        local = report("local", listed(TAILPLANE_HOME=folder))
        with serving(folder) as url:
            remote = report("through a server", listed(TAILPLANE_HOME=folder, TAILPLANE_URL=url, TAILPLANE_TOKEN=token))
    if local.digest != remote.digest:
        sys.exit("The server's list differs from the local one.")
    sys.exit(max(local.megabytes, remote.megabytes) >= TARGET_MB)
