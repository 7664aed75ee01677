"""The trace of a flight that a server carries."""

import time
from collections.abc import Iterator
from itertools import chain, dropwhile

from tailplane.cli.backends.client import Client
from tailplane.cli.output import complain
from tailplane.cli.render.console import terminal
from tailplane.cli.render.trace import Trace
from tailplane.facts.lifecycle import Leased
from tailplane.facts.record import Fact
from tailplane.web.api.shapes import Facts

# Seconds that a flight may wait for a runner before the command leaves it. An environment may have no runner at all.
PATIENCE = 300.0
PATIENCE_FOR_AN_ENVIRONMENT = 15.0
_POLL_SECONDS = 5.0


def show_trace(client: Client, flight: int, after: int) -> None:
    work = dropwhile(lambda fact: not isinstance(fact, Leased), until_at_rest(client, flight, after))
    if lease := next(work, None):
        with Trace(terminal(stderr=True)) as trace:
            for fact in chain([lease], work):
                trace.show(fact)


def until_at_rest(client: Client, flight: int, after: int) -> Iterator[Fact]:
    wait, last_news, told = 0.0, time.monotonic(), False
    while True:
        facts = client.get(Facts, f"/flights/{flight}/facts", after=after, wait=wait)
        for entry in facts.entries:
            after, last_news = entry.seq, time.monotonic()
            yield entry.fact
        if facts.ending or facts.waiting not in (None, "runner"):
            return
        patience, idle = PATIENCE_FOR_AN_ENVIRONMENT if facts.environment else PATIENCE, time.monotonic() - last_news
        if facts.waiting == "runner" and idle >= patience:
            return
        if facts.waiting == "runner" and idle >= _POLL_SECONDS and not told:
            complain(f"Flight {flight} is waiting for a runner.")
            told = True
        # The entries may be newer than `waiting`, and no fact follows one that leaves the flight waiting.
        wait = 0 if facts.entries else min(_POLL_SECONDS, patience)
