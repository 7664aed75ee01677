"""Finding the flights that outside agents are working on. The stop hook runs this often, so it imports little."""

from pathlib import Path

from tailplane.store.home import Store


def hosted_flights(store: Store, checkout: Path | None = None) -> list[int]:
    """Those that take calls now, oldest first. With a checkout's root, only those that read it."""
    found = []
    for standing in store.records.at_work():
        if standing.waiting == "host" or standing.leased:
            opened = store.records.opening(standing.flight)
            here = checkout is None or (opened.repository and opened.repository.path == str(checkout))
            if here and opened.envelope.loop.executor == "host":
                found.append(standing.flight)
    return found
