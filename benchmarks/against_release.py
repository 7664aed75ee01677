"""Times `diagnose` on 400 KB logs, and cleaning and scanning, side by side with the first release.

Usage: python -m benchmarks.against_release LOGS

Both sources run on this interpreter and its packages, in turns, with warm bytecode. Times are CPU seconds, user and
system, since those change least with whatever else the machine is doing.
"""

import argparse
import gzip
import os
import resource
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.log_speed import MEGABYTE, write_joined

ROOT = Path(__file__).parents[1]
RELEASE = "9fff5fe"
LOG_BYTES, LOGS, JOINED_MEGABYTES = 400_000, 3, 100
TARGET_DIAGNOSE, TARGET_SCAN = 0.7, 1.0
# Each source has its own `log_speed`, which knows that source's module names.
_SCAN = "import sys, benchmarks.log_speed as b; b.scan(b.cleaned(b.Path(sys.argv[1]))).window()"

Job = Callable[[Path], float]
"""Runs once on a source tree, and returns the CPU seconds that it took."""


def unpack_release(folder: Path) -> Path:
    folder.mkdir()
    archive = subprocess.check_output(["git", "archive", RELEASE, "src", "benchmarks"], cwd=ROOT)
    subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
    return folder


def nearest_in_size(logs: Path, folder: Path) -> list[Path]:
    failed = [path for path in sorted(logs.glob("*/*.log.gz")) if ".pass." not in path.name]
    nearest = sorted(failed, key=lambda path: abs(len(gzip.decompress(path.read_bytes())) - LOG_BYTES))[:LOGS]
    for path in nearest:
        (folder / path.stem).write_bytes(gzip.decompress(path.read_bytes()))
    return [folder / path.stem for path in nearest]


def cpu_seconds(tree: Path, home: Path, *arguments: str) -> float:
    environment = {
        **{name: value for name, value in os.environ.items() if not name.startswith("TAILPLANE_")},
        "PYTHONPATH": os.pathsep.join([str(tree / "src"), str(tree)]),
        "PYTHONDONTWRITEBYTECODE": "",
        "TAILPLANE_HOME": str(home),
        "TAILPLANE_MODEL": "none",
    }
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, *arguments], cwd=home, env=environment, capture_output=True, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def diagnose(log: Path, store_exists: bool, tree: Path) -> float:
    with tempfile.TemporaryDirectory() as home:
        if store_exists:
            cpu_seconds(tree, Path(home), "-m", "tailplane", "diagnose", str(ROOT / "examples/shop.log"), "--json")
        return cpu_seconds(tree, Path(home), "-m", "tailplane", "diagnose", str(log))


def scan(log: Path, tree: Path) -> float:
    return cpu_seconds(tree, log.parent, "-c", _SCAN, str(log))


def compare(title: str, jobs: list[Job], release: Path, target: float) -> bool:
    """Print the medians, and the median ratio within a pair of runs. Return whether that meets the target."""
    for tree in (release, ROOT):
        jobs[0](tree)
    pairs = [(job(release), job(ROOT)) for job in jobs]
    then, now = (statistics.median(times) for times in zip(*pairs, strict=True))
    ratio = statistics.median(new / old for old, new in pairs)
    print(f"{title}: {now:.2f} s against {then:.2f} s, ratio {ratio:.2f} (target: at most {target})", flush=True)
    return ratio <= target


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of labelled logs")
    parser.add_argument("--runs", type=int, default=5, help="pairs of runs for each log")
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        joined = folder / "joined.log"
        write_joined(asked.data, JOINED_MEGABYTES * MEGABYTE, joined)
        release, logs = unpack_release(folder / "release"), nearest_in_size(asked.data, folder) * asked.runs
        met = [
            compare(f"diagnose, {store}", [partial(diagnose, log, exists) for log in logs], release, TARGET_DIAGNOSE)
            for store, exists in (("new store", False), ("existing store", True))
        ]
        met.append(compare(f"scan, {JOINED_MEGABYTES} MB", [partial(scan, joined)] * asked.runs, release, TARGET_SCAN))
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
