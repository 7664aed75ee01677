"""Metrics read from the store at each scrape, so that they outlive a restart and every server agrees."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, date, datetime

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from tailplane.facts.fleet import EnvironmentLoad
from tailplane.flights.queries.runner_coverage import staffing
from tailplane.store.home import Store
from tailplane.store.indexes.spend import spent_by
from tailplane.store.indexes.traffic import endings, waits

MOST_ENVIRONMENTS = 50
"""Whoever opens a flight may make an environment up."""
_OTHERS = "(other)"
_SPEND = {
    "requests": ("model_requests", "Requests to models."),
    "unpriced": ("model_unpriced_requests", "Requests whose price is unknown."),
    "tokens": ("model_tokens", "Tokens in and out."),
    "cost": ("model_cost_dollars", "What the priced requests cost, in US dollars."),
}


def read_metrics(store: Store) -> list[Metric]:
    fleet = staffing(store)
    with store.database.reading() as connection:
        waiting, ended, spent = waits(connection), endings(connection), spent_by(connection, "kind", date.min)
    states = {one: sum(runner.state == one for runner in fleet.runners) for one in ("taking", "draining", "disk-full")}
    return [
        *_by_environment(fleet.environments),
        _family("runners", "Runners that have lately advertised.", "state", states),
        _family("flights_waiting", "Open flights, by what they wait on.", "on", waiting),
        _family("flights_ended", "Flights that have ended.", "ending", ended, CounterMetricFamily),
        *(
            CounterMetricFamily(f"tailplane_{name}", meaning, sum(getattr(one, field) for one in spent))
            for field, (name, meaning) in _SPEND.items()
        ),
    ]


def _by_environment(loads: Sequence[EnvironmentLoad]) -> Iterator[Metric]:
    """Past the limit, those with no runner and the shortest waits share one label."""
    now = datetime.now(UTC)

    def waited(load: EnvironmentLoad) -> float:
        return max(0, (now - (load.waiting_since or now)).total_seconds())

    ranked = sorted(loads, key=lambda load: (load.environment is not None, not load.runners, -waited(load)))
    groups: dict[str, list[EnvironmentLoad]] = {}
    for rank, load in enumerate(ranked):
        groups.setdefault(load.environment or "" if rank <= MOST_ENVIRONMENTS else _OTHERS, []).append(load)
    for name, meaning, field in (
        ("waiting_flights", "Flights that wait for a runner.", "waiting"),
        ("leased_flights", "Flights that a runner has.", "leased"),
        ("runners", "Runners that would take a new flight.", "runners"),
        ("slots", "Those runners' concurrency.", "slots"),
    ):
        sums = {label: sum(getattr(load, field) for load in group) for label, group in groups.items()}
        yield _family(f"environment_{name}", meaning, "environment", sums)
    longest = {label: max(map(waited, group)) for label, group in groups.items()}
    yield _family("environment_longest_wait_seconds", "The longest present wait for a runner.", "environment", longest)


def _family(
    name: str,
    meaning: str,
    label: str,
    values: Mapping[str, float],
    kind: type[GaugeMetricFamily | CounterMetricFamily] = GaugeMetricFamily,
) -> Metric:
    family = kind(f"tailplane_{name}", meaning, labels=[label])
    for labelled, value in values.items():
        family.add_metric([labelled], value)
    return family
