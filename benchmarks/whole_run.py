"""Time `diagnose` on a run of 250 jobs with 40 failed, at 100 ms a request. Usage: python -m benchmarks.whole_run"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.support.cli import SHOP_LOG, shop_in
from tests.support.forges.github import GitHubServer

COMMAND = str(Path(sys.executable).with_name("tailplane"))
JOBS, FAILED, CAUSES = 250, 40, 4
SET_UP_LINES = 2000
LATENCY = 0.1
TARGET_SECONDS = 10
RUNS = 3


def job_log(job: int, ending: str) -> str:
    """Each differs from the others, as real ones do, so that none is stored or read only once."""
    set_up = (f"Downloading part{n}-1.{job}.{n}-py3-none-any.whl ({n + job} kB)" for n in range(SET_UP_LINES))
    return "".join(f"2025-03-04T10:00:00.0000000Z {line}\n" for line in (*set_up, *ending.splitlines()))


def add_runs(github: GitHubServer) -> str:
    green, red = github.add_run(commit="HEAD~1", conclusion="success"), github.add_run()
    for job in range(JOBS):
        passing = job_log(job, "+ python -m pytest\n===== 4 passed in 0.03s =====")
        green.add_job(f"test ({job})", passing, conclusion="success")
        if job < FAILED:
            failing = SHOP_LOG.read_text().replace("'currency'", f"'currency_{job % CAUSES}'")
            red.add_job(f"test ({job})", job_log(job, failing))
        else:
            red.add_job(f"test ({job})", passing, conclusion="success")
    return str(red.url)


def seconds_to_diagnose(github: GitHubServer, url: str) -> float:
    with tempfile.TemporaryDirectory() as home:
        environment = {**os.environ, **github.env(), "TAILPLANE_HOME": home, "TAILPLANE_MODEL": "none"}
        started = time.perf_counter()
        done = subprocess.run(
            [COMMAND, "diagnose", url, "--json"], cwd=home, env=environment, capture_output=True, check=True
        )
        seconds = time.perf_counter() - started
    failures = json.loads(done.stdout)["failures"]
    found = len(failures), sum(1 + len(failure["other_jobs"]) for failure in failures)
    if found != (CAUSES, FAILED):
        sys.exit(f"Expected {CAUSES} causes in {FAILED} jobs, and found {found[0]} in {found[1]}.")
    return seconds


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, GitHubServer(latency=LATENCY) as server:
        server.add_repository("acme/shop", shop_in(Path(folder)))
        run_url = add_runs(server)
        times = [seconds_to_diagnose(server, run_url) for _ in range(RUNS)]
        requests = (len(server.requests) + len(server.storage_requests)) // RUNS
    median = statistics.median(times)
    print(f"{median:.1f} s (from {min(times):.1f} to {max(times):.1f}), {requests} requests; target {TARGET_SECONDS} s")
    sys.exit(median >= TARGET_SECONDS)
