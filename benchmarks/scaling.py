"""Whether ten times the input takes at most twelve times as long. In-process, so that start-up flatters no ratio.

Usage: python -m benchmarks.scaling LOGS
"""

import gc
import random
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from time import perf_counter

from benchmarks.findings import opened
from benchmarks.ledger import fill
from benchmarks.log_speed import MEGABYTE, cleaned, write_joined
from benchmarks.server.pages import WORDS
from tailplane.facts.lifecycle import Ended
from tailplane.facts.loop import LandingProposed, Prose
from tailplane.flights.findings import findings_for
from tailplane.locate import locate
from tailplane.logs.scan import scan
from tailplane.store.home import Store
from tailplane.store.integrity import audit
from tests.support.forges.git_folder import GitFolder

TARGET, RUNS = 12, 3
Job = Callable[[], object]


def window_of(megabytes: int, folder: Path) -> Job:
    write_joined(Path(sys.argv[1]), megabytes * MEGABYTE, folder / "log")
    return lambda: scan(cleaned(folder / "log")).window()


def locating(files: int, folder: Path, *, indexed: bool) -> Job:
    chance, repository = random.Random(0), GitFolder(folder / "repository")

    def function() -> str:
        return "def {}_{}_{}({}):\n    return {} + {}\n".format(*chance.choices(WORDS, k=6))

    sources = {f"src/part{n // 20}/file{n}.py": "".join(function() for _ in range(40)) for n in range(files)}
    repository.commit("Start", sources)
    cache = (lambda: folder) if indexed else (lambda: Path(mkdtemp(dir=folder)))
    return lambda: locate(repository.path, "HEAD", "A refund is missing from the invoice export", cache())


def ledger_of(entries: int, _folder: Path) -> Job:
    return partial(fill, entries)


def store_of(flights: int, folder: Path) -> Job:
    def job() -> None:
        store, opening = Store(Path(mkdtemp(dir=folder))), opened("investigate")
        for _ in range(flights):
            findings_for(store, [opening])
            flight = store.records.create(opening, LandingProposed(title="Found", description="It is here."))
            with store.records.locked(flight) as record:
                record.append(Ended(ending="landed"))
            audit(store, flight)
        store.database.close()

    return job


def record_of(facts: int, folder: Path) -> Job:
    def job() -> None:
        store = Store(Path(mkdtemp(dir=folder)))
        flight = store.records.create(opened("investigate"))
        for _ in range(facts):
            with store.records.locked(flight) as record:
                record.append(Prose(text="Reading on."))
        audit(store, flight)
        store.database.close()

    return job


INPUTS: dict[str, tuple[int, Callable[[int, Path], Job]]] = {
    "window, MB of log": (10, window_of),
    "locate with no index, files": (1_000, partial(locating, indexed=False)),
    "locate with an index, files": (1_000, partial(locating, indexed=True)),
    "ledger, entries": (1_000, ledger_of),
    "store, flights": (200, store_of),
    "store, facts of one flight": (500, record_of),
}


def least_seconds(make: Callable[[int, Path], Job], size: int) -> float:
    times = []
    with TemporaryDirectory() as folder:
        job = make(size, Path(folder))
        for _ in range(RUNS):
            gc.collect()
            start = perf_counter()
            job()
            times.append(perf_counter() - start)
    return min(times)


if __name__ == "__main__":
    gc.freeze()
    ratios = []
    for name, (size, make) in INPUTS.items():
        small, large = least_seconds(make, size), least_seconds(make, 10 * size)
        ratios.append(large / small)
        print(f"{name}: {size:,} in {small:.3f} s, {10 * size:,} in {large:.3f} s, {ratios[-1]:.1f} times", flush=True)
    print(f"Target: at most {TARGET} times")
    sys.exit(max(ratios) > TARGET)
