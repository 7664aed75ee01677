"""What must hold however many write at once."""

from datetime import UTC, date, datetime

import pytest

from tailplane.facts.errors import BadInput
from tailplane.facts.lifecycle import GateAnswered
from tailplane.facts.loop import Notice
from tailplane.facts.people import Person
from tailplane.facts.record import every
from tailplane.flights.gates import answer_gate
from tailplane.flights.leases import claim
from tailplane.store.indexes.airspace import Registered, register
from tailplane.store.indexes.sightings import recurrences
from tailplane.store.indexes.spend import spent_by
from tailplane.store.integrity import audit
from tailplane.store.rule_versions import RuleVersions, history
from tests.flights.lifecycle.scripted import COMPLETED, ScriptedFlight, envelope, human
from tests.store.support import opening, race
from tests.support.listed import called, failing


@pytest.fixture
def rounds(database):
    """SQLite has one writer at a time, so there is less to go wrong."""
    return range(2 if database == "sqlite" else 8)


def append(store, flight, *facts):
    with store.records.locked(flight) as record:
        record.append(*facts)


def test_a_new_store_is_set_up_once(database, open_store):
    assert sorted(race(lambda _: open_store().records.create(opening()))) == [1, 2, 3, 4]


def test_flights_are_numbered_with_no_gap(store, rounds):
    numbers = race(lambda _: [store.records.create(opening()) for _ in rounds])

    assert sorted(number for each in numbers for number in each) == list(range(1, 4 * len(rounds) + 1))


def test_appends_to_one_flight_make_one_chain_which_is_intact_whenever_it_is_checked(store, rounds):
    flight = store.records.create(opening())

    def append_and_check(rival):
        return [append(store, flight, Notice(text=f"{rival} {n}")) or audit(store, flight).broken for n in rounds]

    assert race(append_and_check) == [[[]] * len(rounds)] * 4
    assert len({entry.fact.text for entry in store.records.entries(flight, after=1)}) == 4 * len(rounds)


def test_one_runner_gets_the_lease_and_one_answer_stands(store, rounds):
    for _ in rounds:
        wanted, gated = store.records.create(opening()), ScriptedFlight(store, envelope({"ok": human()}))
        gated.work(COMPLETED)

        claims = race(lambda rival, n=wanted: claim(store, n, f"r{rival}", []))
        answers = race(
            lambda rival, n=gated.n: answer_gate(store, n, "ok", Person(f"p{rival}"), approved=rival < 2, reason="So.")
        )

        assert [one.generation for one in claims if one] == [1]
        assert [one.by for one in every(gated.facts, GateAnswered)] == [f"p{answers.index(None)}"]
        assert sum("the first answer stands" in str(one) for one in answers) == 3


def test_every_request_is_counted_in_the_days_spend(store, rounds):
    flights = [store.records.create(opening()) for _ in range(4)]

    for n in rounds:
        race(lambda rival, n=n: append(store, flights[rival], called(0.1, f"model{n // 2}"), called(None, "local")))

    with store.database.reading() as connection:
        (spent,) = spent_by(connection, "kind", date.min)
    assert spent == ("change", 8 * len(rounds), 4 * len(rounds), 8000 * len(rounds), round(0.4 * len(rounds), 9))


def test_a_build_that_is_diagnosed_twice_at_once_counts_once(store, rounds):
    for build in rounds:
        flights = [store.records.create(opening(key=f"build{build}")) for _ in range(4)]
        race(lambda rival, flights=flights: append(store, flights[rival], failing("tax")))

    with store.database.reading() as connection:
        assert [one.builds.total() for one in recurrences(connection, date.min, 5)] == [len(rounds)]


def test_flights_that_land_together_take_turns_at_the_rules_and_the_names(store, rounds):
    flights = [store.records.create(opening()) for _ in range(4)]

    def add_version(rival):
        with store.records.locked(flights[rival]) as record:
            RuleVersions(record.connection).add({"root": "text"}, "ana")

    def add_name(rival, name):
        with store.records.locked(flights[rival]) as record:
            return register(record.connection, Registered("environment", name, "", "", datetime.now(UTC), 1))

    for n in rounds:
        assert race(add_version) == [None] * 4
        assert sorted(race(lambda rival, n=n: add_name(rival, f"name{n}"))) == [False, False, False, True]
    with store.database.reading() as connection:
        assert sorted(one.version for one in history(connection)) == list(range(1, 4 * len(rounds) + 1))


def test_a_name_goes_to_one_account_in_any_case(store, rounds):
    for n in rounds:
        spellings = [f"{name}{n}" for name in ("ann", "Ann", "ANN", "ann")]
        results = race(lambda rival, names=spellings: store.accounts.add("user", names[rival], ("member",)))

        assert sum(isinstance(one, BadInput) for one in results) == 3
    assert len(store.accounts.listed("user")) == len(rounds)


def test_a_blob_that_is_stored_twice_at_once_is_kept_whole(store, rounds):
    for n in rounds:
        blocks = [b"\0\xff%d\n" % n, b"two\n"]
        (digest,) = set(race(lambda rival, blocks=blocks: store.blobs.put([b"".join(blocks)] if rival else blocks)))

        assert b"".join(store.blobs.read(digest)) == b"".join(blocks)
