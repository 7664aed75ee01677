"""Who works on flights: runners, and outside agents. The stop hook loads this often, so it imports little."""

from pathlib import Path

from tailplane.facts.fleet import EnvironmentLoad, Staffing
from tailplane.store.home import Store
from tailplane.store.indexes.traffic import Backlog, backlogs, leases


def runner_coverage(store: Store) -> Staffing:
    """The runners that are present, set against the flights that need one."""
    runners = store.runners.present()
    with store.database.reading() as connection:
        waiting, leased = backlogs(connection), leases(connection)
    named = {name for runner in runners for name in runner.environments}.union(filter(None, (*waiting, *leased)))
    loads = []
    for environment in (None, *sorted(named)):
        takers = [runner for runner in runners if runner.takes(environment)]
        backlog = waiting.get(environment, Backlog(0, None))
        loads.append(
            EnvironmentLoad(
                environment=environment,
                runners=len(takers),
                slots=sum(runner.concurrency for runner in takers),
                leased=leased.get(environment, 0),
                waiting=backlog.flights,
                waiting_since=backlog.since,
            )
        )
    unserved = tuple(load.environment for load in loads if load.waiting and not load.runners)
    return Staffing(runners=tuple(runners), environments=tuple(loads), unserved=unserved)


def hosted_flights(store: Store, checkout: Path | None = None) -> list[int]:
    """The flights that take an outside agent's calls, oldest first. With a checkout's root, only those that read it."""
    found = []
    for standing in store.records.at_work():
        if standing.waiting == "host" or standing.leased:
            opened = store.records.opening(standing.flight)
            here = checkout is None or (opened.repository and opened.repository.path == str(checkout))
            if here and opened.envelope.loop.executor == "host":
                found.append(standing.flight)
    return found
