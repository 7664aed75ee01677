"""From a fact's time in the record to its arrival on 200 open streams, and to its frame in Chromium.

`tailplane serve` runs four diagnoses at once, each with a scripted model that makes its six tool calls slowly.
Usage, from the repository's root: python -m benchmarks.server.streams
"""

import asyncio
import json
import os
import re
import ssl
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory
from threading import Barrier, Event

import httpx

from tailplane.store.home import Store
from tests.support.browser import new_page, running_chromium
from tests.support.cli import SHOP_LOG, start
from tests.support.models import Reply, Request, ScriptedModel, call, cite, diagnosis, say

STREAMS, FLIGHTS, WAVES, TARGET_MILLISECONDS = 200, 4, 3, 200
THINKING_SECONDS = 0.5
NO_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
# A timer set in an animation frame fires once that frame is painted.
NOTE_FRAMES = """() => {
  window.drawn = [];
  new MutationObserver((changes) => {
    const added = changes.flatMap((change) => [...change.addedNodes]).map((row) => Number(row.dataset.seq));
    requestAnimationFrame(() => setTimeout(() => drawn.push(...added.map((seq) => [seq, Date.now() / 1000]))));
  }).observe(document.getElementById("trace"), { childList: true });
}"""
Arrivals = list[tuple[int, float]]
everyone_watches = Event()


def reply(request: Request) -> Reply:
    everyone_watches.wait()
    time.sleep(THINKING_SECONDS)
    if request.tools:
        return call("read_log", saying="Reading on.\n", first=len(request.results) + 1, last=30)
    if "Concluded." not in request.text:
        return say("Concluded.")
    return diagnosis(cite("log", 25, "E       KeyError: 'currency'"))


async def listen(api: httpx.Client, flight: int, connected: asyncio.Semaphore) -> Arrivals:
    arrivals: Arrivals = []
    # A client each: one pool of 200 connections stalls as they close, which would count against the server.
    client = httpx.AsyncClient(base_url=api.base_url, headers=api.headers, timeout=60, verify=NO_TLS)
    async with client, client.stream("GET", f"/flights/{flight}/events") as response:
        async for line in response.raise_for_status().aiter_lines():
            if line.startswith('data: {"rows"'):
                now = time.time()
                if not arrivals:
                    connected.release()
                arrivals += [(int(seq), now) for seq in re.findall(r'data-seq=\\"(\d+)', line)]
    return arrivals


async def listen_to_all(api: httpx.Client, flights: list[int], ready: Barrier) -> list[Arrivals]:
    connected = asyncio.Semaphore(0)
    streams = asyncio.gather(*(listen(api, flight, connected) for flight in flights))
    for _ in flights:
        await connected.acquire()
    await asyncio.to_thread(ready.wait)
    return await streams


def wave(api: httpx.Client, page, store: Store) -> tuple[list[float], list[float]]:  # noqa: ANN001
    everyone_watches.clear()
    upload = api.post("/api/uploads", content=SHOP_LOG.read_bytes()).raise_for_status().json()["upload"]
    asked = {"kind": "diagnose", "logs": [upload]}
    flights = [api.post("/api/flights", json=asked).raise_for_status().json()["flight"] for _ in range(FLIGHTS)]
    watched, ready = flights * (STREAMS // FLIGHTS), Barrier(2, timeout=60)
    page.goto(str(api.base_url.join(f"/flights/{flights[0]}")))
    page.wait_for_selector("[data-phase=investigate][data-state=started]")
    page.evaluate(NOTE_FRAMES)
    with ThreadPoolExecutor(1) as thread:
        listening = thread.submit(asyncio.run, listen_to_all(api, watched, ready))
        ready.wait()
        began = time.time()
        everyone_watches.set()
        heard = listening.result()
    assert all(store.records.standing(flight).ending == "landed" for flight in flights)
    times = {flight: {one.seq: one.at.timestamp() for one in store.records.entries(flight)} for flight in flights}
    page.wait_for_function("(last) => drawn.at(-1)?.[0] === last", arg=len(times[flights[0]]))

    def delays(flight: int, arrivals: Arrivals) -> list[float]:
        return [(at - times[flight][seq]) * 1000 for seq, at in arrivals if times[flight][seq] > began]

    on_streams = []
    for flight, arrivals in zip(watched, heard, strict=True):
        assert [seq for seq, _ in arrivals] == list(times[flight]), "A stream lost or doubled a fact."
        on_streams += delays(flight, arrivals)
    return on_streams, delays(flights[0], page.evaluate("drawn"))


def measure(home: Path, url: str, link: str) -> dict[str, list[float]]:
    signed = {"Authorization": f"Bearer {httpx.URL(link).params['key']}"}
    with httpx.Client(base_url=url, headers=signed, timeout=60) as api, running_chromium() as browser:  # noqa: SIM117
        with new_page(browser) as page:
            page.goto(link)
            waves = [wave(api, page, Store(home)) for _ in range(WAVES)]
    return {name: [ms for one in waves for ms in one[n]] for n, name in enumerate(("On a stream", "On screen"))}


def main() -> None:
    with TemporaryDirectory() as home, ScriptedModel("openai", reply) as model:
        env = {"PATH": os.environ["PATH"], "TAILPLANE_HOME": home, "TAILPLANE_MODEL": model.name} | model.env()
        with start("serve", "--port", 0, "--json", env=env, cwd=home, stderr=None) as server:
            try:
                serving = json.loads(server.stdout.readline())
                measured = measure(Path(home), serving["url"], serving["link"])
            finally:
                everyone_watches.set()
                server.terminate()
    print(f"{STREAMS} streams on {FLIGHTS} running flights, {WAVES} times. No fact was lost or doubled.")
    worst = 0.0
    for name, delays in measured.items():
        worst = max(worst, p95 := quantiles(delays, n=20)[-1])
        print(f"{name}: {len(delays):,} facts, median {median(delays):.0f}, p95 {p95:.0f}, most {max(delays):.0f} ms")
    print(f"Target: p95 within {TARGET_MILLISECONDS} ms. Load average {os.getloadavg()[0]:.1f}.")
    sys.exit(worst > TARGET_MILLISECONDS)


if __name__ == "__main__":
    main()
