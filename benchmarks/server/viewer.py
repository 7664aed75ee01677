"""Times the viewer in Chromium, on the labelled logs joined end to end.

Usage, from the repository's root: python -m benchmarks.server.viewer DATA [--lines 1000000]
"""

import argparse
import gzip
import os
import random
import statistics
import tempfile
import time
from collections.abc import Iterable
from itertools import cycle, islice
from pathlib import Path

from tests.support.browser import new_page, running_chromium
from tests.support.cli import as_json
from tests.support.server import running_server

# Timed in the page, from the action to the frame after its result is in the document.
TIMER = """async ([action, value]) => {
  const one = (selector) => document.querySelector(selector);
  const press = (target, key) => target.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
  const type = (label) => press(Object.assign(one(`[aria-label="${label}"]`), { value }), "Enter");
  const filled = () => one(".viewer .rows > div") && !one(".viewer [aria-busy=true]");
  const [act, done] = {
    open: [() => one("[data-cite]").click(), filled],
    jump: [() => type("Go to line"), filled],
    page: [() => press(one(".viewer .lines"), "PageDown"), filled],
    search: [() => type("Search"), () => filled() && /^(Found|No)/.test(one(".viewer [role=status]").textContent)],
  }[action];
  const started = performance.now();
  act();
  do await new Promise(requestAnimationFrame); while (!done());
  return performance.now() - started;
}"""


def write_joined(data: Path, lines: int, target: Path) -> None:
    paths = sorted(data.glob("*/*.log.gz"))
    if not paths:
        raise SystemExit(f"{data} holds no SET/ID.log.gz files: give the folder of labelled logs.")
    every = (line for path in cycle(paths) for line in gzip.decompress(path.read_bytes()).split(b"\n"))
    with target.open("wb") as joined:
        joined.writelines(line + b"\n" for line in islice(every, lines))


def report(name: str, runs: Iterable[float]) -> None:
    """The server runs in this process, so its share is at most this process's processor time."""
    started = time.process_time()
    times = list(runs)
    processor = (time.process_time() - started) * 1000 / len(times)
    waits = f"median {statistics.median(times):.0f} ms, slowest {max(times):.0f} ms, of {len(times)}"
    print(f"{name}: {waits}; server {processor:.0f} ms each")


def measure(log: Path, lines: int) -> None:
    as_json("diagnose", log, "--model", "none")
    chance = random.Random(0)
    with running_server() as server, running_chromium() as browser, new_page(browser) as page:
        page.goto(server.link)
        page.goto(f"{server.url}/flights/1")

        def timed(action: str, value: object = "") -> float:
            return page.evaluate(TIMER, [action, str(value)])

        def reopened() -> float:
            page.keyboard.press("Escape")
            page.locator(".viewer").wait_for(state="detached")
            return timed("open")

        report("First click, which indexes the log", map(timed, ["open"]))
        report("Later clicks", (reopened() for _ in range(10)))
        report("Go to a random line", (timed("jump", chance.randint(1, lines)) for _ in range(30)))
        report("Page down", (timed("page") for _ in range(50)))
        report("Search for `error`", (timed("search", "error") for _ in range(10)))
        report("Search with no match", (timed("search", "no line says this") for _ in range(3)))
        print(f"Rows in the document: {page.locator('.viewer .rows > div').count()}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--lines", type=int, default=1_000_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder) / "joined.log"
        write_joined(options.data, options.lines, log)
        print(f"{options.lines:,} lines, {log.stat().st_size / 1e6:.0f} MB")
        os.environ["TAILPLANE_HOME"] = str(Path(folder) / "home")
        os.chdir(folder)
        measure(log, options.lines)


if __name__ == "__main__":
    main()
