"""What only a database server has: writers side by side, several machines, and restarts."""

import random
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from tailplane.drivers import retrying_port
from tailplane.drivers.embedded import release_orphans, sole_carrier
from tailplane.drivers.pool import Pool
from tailplane.drivers.retrying_port import PatientPort
from tailplane.facts.errors import BadInput, LeaseLost
from tailplane.facts.loop import Notice
from tailplane.flights.leases import claim
from tailplane.store.database import StoreUnavailable
from tailplane.store.integrity import audit
from tests.flights.lifecycle.scripted import COMPLETED
from tests.store.support import opening
from tests.support.cli import SHOP_LOG, as_json
from tests.support.listed import called, failing
from tests.support.postgresql import PASSWORD, PostgreSQL
from tests.support.server import Idle, client_for, make_site
from tests.support.waiting import until

pytestmark = pytest.mark.service


@pytest.fixture(scope="module")
def own():
    """No other module's tests use it, so it may be stopped."""
    with PostgreSQL() as server:
        yield server


@pytest.fixture
def url(own, monkeypatch):
    monkeypatch.setenv("TAILPLANE_DATABASE_URL", made := own.new_database())
    yield made
    if own.process.poll() is not None:
        own.start()
    own.drop_database(made)


@pytest.fixture
def store(url, open_store):
    return open_store()


def locks(url, *, granted):
    here = "database = (SELECT oid FROM pg_database WHERE datname = current_database())"
    with psycopg.connect(url) as connection:
        query = f"SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND granted = %s AND {here}"
        return connection.execute(query, [granted]).fetchone()[0]


def leased(store):
    claimed = claim(store, store.records.create(opening()), "here", [])
    return claimed.flight, PatientPort(store, claimed)


def test_an_append_waits_for_no_other_flight(store):
    first, second = (store.records.create(opening(key=key), called(1)) for key in "ab")

    def go_on():
        with store.records.locked(second) as record:
            record.append(failing("tax"), called(1))
        return store.blobs.put([b"log"]) and store.records.create(opening())

    with ThreadPoolExecutor() as pool, store.records.locked(first) as record:
        record.append(failing("tax"), called(1))

        assert pool.submit(go_on).result(30) == 3


def test_a_write_with_no_subject_is_the_only_one(store, url):
    flight, port = leased(store)

    with ThreadPoolExecutor() as pool, store.database.writing():
        sending = pool.submit(port.report, COMPLETED)
        until(lambda: locks(url, granted=False), "the append to wait")

        assert store.records.standing(flight).leased
    sending.result()
    assert store.records.standing(flight).ending == "landed"


def test_a_flight_that_another_machine_carries_is_no_orphan_even_after_a_restart(store, url, own, open_store, tmp_path):
    other, (flight, _) = open_store(tmp_path / "other"), leased(store)

    def is_left_alone():
        release_orphans(other, other.records.leased())
        return store.records.standing(flight).leased

    with sole_carrier(store, flight) as sole:
        assert sole
        assert is_left_alone()
        own.restart()
        until(lambda: locks(url, granted=True), "the lock to be taken again")
        assert is_left_alone()
    assert not is_left_alone()


def test_the_api_answers_503_while_the_database_is_away_and_then_heals(url, own):
    client = client_for(make_site(Idle))
    flight = client.site.store.records.create(opening())

    own.stop(crash=True)
    away = client.get(f"/api/flights/{flight}")
    with pytest.raises(StoreUnavailable, match="try again") as raised:
        client.site.store.records.create(opening())
    own.start()

    assert away.status_code == 503
    assert PASSWORD not in f"{away.text} {raised.value}"
    assert client.get(f"/api/flights/{flight}").status_code == 200
    assert client.site.store.records.create(opening()) == flight + 1


def test_work_waits_out_a_restart(store, own, caplog):
    flight, port = leased(store)
    earlier = port.put_blob([b"one\n", b"two\n"])
    reading = port.read_blob(earlier)
    next(reading)

    own.stop(crash=True)
    with ThreadPoolExecutor() as pool:
        sent, put = pool.submit(port.report, Notice(text="Still here")), pool.submit(port.put_blob, iter([b"log\n"]))
        read = pool.submit(list, reading)
        until(lambda: caplog.text.count("Waiting up to") == 3, "each to find the database gone")
        own.start()

    assert (sent.result(), read.result(), list(port.read_blob(put.result()))) == (None, [b"two\n"], [b"log\n"])
    port.report(COMPLETED)
    assert (store.records.standing(flight).ending, audit(store, flight).broken) == ("landed", [])


def test_a_server_flies_what_was_queued_during_an_outage_and_logs_no_traceback(store, own, caplog):
    as_json("diagnose", SHOP_LOG)
    flight = store.records.create(store.records.opening(1))
    pool = Pool(store, make_site(Idle).equipment, size=1, sweep_seconds=0.1)

    own.stop(crash=True)
    pool.attend(flight)
    pool.start()
    try:
        until(lambda: "could not be looked for" in caplog.text, "the sweep to find the database gone")
        own.start()
        assert until(lambda: store.records.standing(flight).ending) == "landed"
    finally:
        pool.close()
    assert "Traceback" not in caplog.text


def test_a_name_too_long_to_index_is_refused(store):
    name = random.Random(0).randbytes(1500).hex()
    store.records.create(opening(name * 10, key=name[:2600]))

    with pytest.raises(BadInput, match="shorter name"):
        store.records.create(opening(key=name))


def test_a_long_outage_costs_the_lease_and_not_the_flight(store, own, monkeypatch):
    monkeypatch.setattr(retrying_port, "PATIENCE_SECONDS", 0)
    _, port = leased(store)
    own.stop()

    with pytest.raises(LeaseLost, match="is not available"):
        port.report(COMPLETED)


@pytest.mark.parametrize("kept", [True, False])
@pytest.mark.parametrize("fact", [called(1), COMPLETED])
def test_a_commit_whose_answer_was_lost_leaves_its_fact_once(store, monkeypatch, fact, kept):
    flight, port = leased(store)
    commit = psycopg.Connection.commit

    def unanswered(connection):
        monkeypatch.setattr(psycopg.Connection, "commit", commit)
        if kept:
            commit(connection)
        connection.execute("SELECT pg_terminate_backend(pg_backend_pid())")

    monkeypatch.setattr(psycopg.Connection, "commit", unanswered)
    port.report(fact)

    assert psycopg.Connection.commit is commit
    record = audit(store, flight)
    assert (record.facts.count(fact), record.broken) == (1, [])
