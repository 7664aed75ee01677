"""The runners that are present, set against the flights that need one."""

from tailplane.facts.fleet import EnvironmentLoad, Staffing
from tailplane.store.home import Store
from tailplane.store.indexes.traffic import Backlog, backlogs, leases


def runner_coverage(store: Store) -> Staffing:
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
