"""A flight's live events. One poller reads the store, each flight is rendered once, and every reader gets a stream."""

import asyncio
import json
import logging
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager, suppress
from time import monotonic
from typing import Any, NamedTuple

from fastapi.concurrency import run_in_threadpool
from sse_starlette import ServerSentEvent

from tailplane.facts.errors import ServiceError
from tailplane.facts.lifecycle import Ended
from tailplane.facts.loop import Prose
from tailplane.facts.people import Person
from tailplane.facts.record import Entry
from tailplane.reports.gates import Gate
from tailplane.store.home import Store
from tailplane.web.pages.flight_parts import PANELS, panel, panel_values, trace_rows

POLL_SECONDS = 0.03
RETRY_SECONDS = 1
RECHECK_SECONDS = 5.0
_STALE_SECONDS = 1
_RETRY_MILLISECONDS = 1000
_log = logging.getLogger(__name__)


class Snapshot(NamedTuple):
    entries: list[Entry]
    rows: list[str]
    """One for each entry."""
    values: dict[str, Any]
    panels: dict[str, str]
    ended: bool

    @property
    def seq(self) -> int:
        return len(self.entries)

    @property
    def gates(self) -> list[Gate]:
        gates: list[Gate] = self.values.get("gates", [])
        return gates


class Feed:
    """One flight's newest rendered snapshot, shared by all its readers."""

    def __init__(self, flight: int) -> None:
        self.flight = flight
        self.readers = 0
        self.snapshot = Snapshot([], [], {}, {}, ended=False)
        self.changed = asyncio.Event()
        """Set and replaced with each snapshot."""
        self._published_at = monotonic()

    def is_due(self, length: int) -> bool:
        """A rule change's gate goes out of date through other flights and commits, so it is read again now and then."""
        may_go_stale = any(gate.rules for gate in self.snapshot.gates)
        return length > self.snapshot.seq or (may_go_stale and monotonic() > self._published_at + _STALE_SECONDS)

    def read(self, store: Store) -> Snapshot:
        """Read the new facts and render the next snapshot. This blocks."""
        old = self.snapshot
        new = store.records.entries(self.flight, after=old.seq)
        entries = [*old.entries, *new]
        only_prose = bool(new) and all(isinstance(entry.fact, Prose) for entry in new)
        values = old.values if only_prose else panel_values(store, self.flight, entries)
        return Snapshot(
            entries,
            [*old.rows, *trace_rows(self.flight, entries, after=old.seq)],
            values,
            old.panels if only_prose else {name: panel(name, values) for name in PANELS},
            old.ended or any(isinstance(entry.fact, Ended) for entry in new),
        )

    def publish(self, snapshot: Snapshot) -> None:
        self.snapshot, self._published_at = snapshot, monotonic()
        changed, self.changed = self.changed, asyncio.Event()
        changed.set()


class Watcher:
    """Polls the store for every stream while any is open, since any process may write a fact."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._feeds: dict[int, Feed] = {}
        self._reading: dict[Feed, asyncio.Task[None]] = {}
        self._polling: asyncio.Task[None] | None = None

    @contextmanager
    def watching(self, flight: int) -> Iterator[Feed]:
        feed = self._feeds.setdefault(flight, Feed(flight))
        feed.readers += 1
        if self._polling is None or self._polling.done():
            self._polling = asyncio.create_task(self._poll())
        try:
            yield feed
        finally:
            feed.readers -= 1
            if not feed.readers:
                del self._feeds[flight]

    async def _poll(self) -> None:
        while self._feeds:
            try:
                lengths = await asyncio.to_thread(self.store.records.lengths, list(self._feeds))
            except Exception as error:
                _log.warning("The store could not be watched. %s", error, exc_info=not isinstance(error, ServiceError))
                await asyncio.sleep(RETRY_SECONDS)
                continue
            for flight, feed in self._feeds.items():
                if feed.is_due(lengths.get(flight, 0)) and feed not in self._reading:
                    self._reading[feed] = asyncio.create_task(self._advance(feed))
            await asyncio.sleep(POLL_SECONDS)

    async def _advance(self, feed: Feed) -> None:
        """Update one feed in its own task, so that a long or unreadable record delays no other flight."""
        try:
            feed.publish(await asyncio.to_thread(feed.read, self.store))
        except Exception:
            _log.exception("Flight %d could not be read.", feed.flight, extra={"flight": feed.flight})
            await asyncio.sleep(RETRY_SECONDS)
        finally:
            del self._reading[feed]


async def events(
    watcher: Watcher, flight: int, after: int, reader: Person, still_signed: Callable[[], bool]
) -> AsyncIterator[ServerSentEvent]:
    """One reader's events, each with its last fact's number as its id. A slow reader gets fewer, larger ones."""
    shown: dict[str, str] = {}
    was_stale, recheck_at = False, monotonic() + RECHECK_SECONDS
    with watcher.watching(flight) as feed:
        yield ServerSentEvent(retry=_RETRY_MILLISECONDS)
        while True:
            if monotonic() >= recheck_at:
                if not await run_in_threadpool(still_signed):
                    yield ServerSentEvent("{}", event="signed-out")
                    return
                recheck_at = monotonic() + RECHECK_SECONDS
            now, changed = feed.snapshot, feed.changed
            is_stale = any(gate.stale for gate in now.gates)
            if now.seq > after or is_stale != was_stale:
                panels, was_stale = now.panels, is_stale
                if now.gates:
                    panels = panels | {"decisions": await run_in_threadpool(panel, "decisions", now.values, reader)}
                news = {name: html for name, html in panels.items() if shown.get(name) != html}
                data = json.dumps({"rows": "".join(now.rows[after:]), "panels": news})
                yield ServerSentEvent(data, id=str(now.seq))
                after, shown = now.seq, panels
            if now.ended:
                yield ServerSentEvent("{}", event="ended")
                return
            with suppress(TimeoutError):
                async with asyncio.timeout(recheck_at - monotonic()):
                    await changed.wait()
