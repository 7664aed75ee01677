"""Times cleaning, scanning and the window on the labelled logs joined end to end.

Usage: python -m benchmarks.log_speed DATA [--megabytes 1 10 100]
"""

import argparse
import gzip
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path

from tailplane.logs.reading.cleaning import clean
from tailplane.logs.redaction import Redactor
from tailplane.logs.scan import scan

MEGABYTE = 1_000_000
TARGET_MEGABYTES_A_SECOND, TARGET_PEAK_MEGABYTES = 30, 300


def write_joined(data: Path, size: int, target: Path) -> None:
    with target.open("wb") as joined:
        for path in cycle(sorted(data.glob("*/*.log.gz"))):
            joined.write(gzip.decompress(path.read_bytes())[: size - joined.tell()])
            if joined.tell() == size:
                return
    raise SystemExit(f"{data} holds no SET/ID.log.gz files: give the folder of labelled logs.")


def cleaned(path: Path) -> Iterator[bytes]:
    with path.open("rb") as log:
        yield from clean(iter(lambda: log.read(MEGABYTE), b""), Redactor())


def measure(path: Path) -> tuple[float, float, float]:
    """Seconds in all, seconds without cleaning, and megabytes allocated at the peak."""
    started = time.perf_counter()
    scan(cleaned(path)).window()
    whole = time.perf_counter() - started

    blocks = list(cleaned(path))
    started = time.perf_counter()
    scan(blocks).window()
    ranking = time.perf_counter() - started

    # Tracing slows the run, so memory is measured apart from time.
    tracemalloc.start()
    scan(cleaned(path)).window()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return whole, ranking, peak / MEGABYTE


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of labelled logs")
    parser.add_argument("--megabytes", type=int, nargs="+", default=[1, 10, 100])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "joined.log"
        for megabytes in sorted(arguments.megabytes):
            write_joined(arguments.data, megabytes * MEGABYTE, path)
            whole, ranking, peak = measure(path)
            print(f"{megabytes} MB: {whole:.2f} s in all, {ranking:.2f} s without cleaning, {peak:.0f} MB at the peak")
    print(f"Target for the largest: {TARGET_MEGABYTES_A_SECOND} MB/s, under {TARGET_PEAK_MEGABYTES} MB allocated")
    sys.exit(megabytes / whole < TARGET_MEGABYTES_A_SECOND or peak >= TARGET_PEAK_MEGABYTES)


if __name__ == "__main__":
    main()
