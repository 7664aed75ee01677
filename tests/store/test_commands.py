"""The commands and the server on PostgreSQL, and copying a home there."""

import sys

import psycopg
import pytest
from sqlalchemy import select

from tailplane.settings import home
from tailplane.store.schema import metadata
from tailplane.web.webhooks import routes
from tests.store.support import opening, race
from tests.support.cli import SHOP_LOG, as_json, refusal, tailplane, use
from tests.support.forges.github import GitHubServer
from tests.support.forges.webhooks import SECRETS, from_github, workflow_run
from tests.support.listed import at_a_gate, called, failing, recorded
from tests.support.models import ScriptedModel, cite, diagnosis
from tests.support.postgresql import PASSWORD
from tests.support.rules import apply_rules, human, kind, loop, root
from tests.support.server import Idle, client_for, make_site, stranger_for

URL = "TAILPLANE_DATABASE_URL"
service = pytest.mark.service


def store_check():
    return next(one for one in as_json("doctor", code=None)["checks"] if one["name"] == "store")


@service
def test_the_commands_keep_everything_in_the_database(url, monkeypatch, tmp_path):
    monkeypatch.setenv(URL, url.replace("postgresql://", "postgres://"))
    first, _ = (as_json("diagnose", SHOP_LOG) for _ in range(2))
    guarded = root({"widen": human("owner", when="envelope widens")})
    apply_rules(tmp_path, guarded, review=kind(loop("10m", executor="human")))
    loosening = apply_rules(tmp_path, guarded, review=kind(loop("20m", executor="human")), code=3)["flight"]

    assert [gate["flight"] for gate in as_json("gates")] == [loosening]
    assert as_json("approve", loosening, "widen")["ending"] == "landed"
    assert [one["version"] for one in as_json("rules", "history", "work-kinds/review")] == [2, 1]
    review = as_json("fly", "Look", "--kind", "review", code=3)["flight"]
    assert as_json("answer", review, "It is fine.")["ending"] == "landed"
    assert as_json("dispute", 1, "--reason", "Wrong.")["disputes"]
    assert as_json("show", 1)["diagnosis"] == first["diagnosis"]
    assert [one["flight"] for one in as_json("flights", "--intent", SHOP_LOG)] == [2, 1]
    assert [one["builds"] for one in as_json("failures", "--at-least", 1)] == [1]
    assert all(as_json("verify", flight)["intact"] for flight in (1, loosening, review))
    assert as_json("export", 1)["bytes"]
    token = as_json("users", "add", "ann", "--role", "admin")
    assert as_json("users", "revoke", "ann", token["id"])["revoked"] == 1
    assert store_check() == {"name": "store", "state": "ok", "detail": url.replace(f":{PASSWORD}", "")}
    assert not list(home().glob("*.db"))


@service
def test_the_servers_lists_read_the_database(url):
    site = make_site(Idle)
    for build in "ab":
        recorded(site, f"Größe {build}", failing("No tax"), called(0.25), repository="acme/shop", key=build)
    at_a_gate(site)
    shown = {
        "/flights?q=GRÖSSE+b&kind=change&repository=ACME/shop": "Größe b",
        "/flights/3": "Round the tax",
        "/inbox": "Round the tax",
        "/trends": "$0.50 in all",
        "/rules": "diagnose",
        "/api/failures": '"builds":2',
        "/api/gates": '"obligation":"review"',
        "/api/flights?limit=1&before=2": "Größe a",
    }

    client = client_for(site)
    assert {address: words for address, words in shown.items() if words not in client.get(address).text} == {}


@service
def test_a_burst_of_webhooks_opens_each_run_once_and_keeps_to_the_cap(url, monkeypatch):
    monkeypatch.setattr(routes, "PATIENCE_SECONDS", 120)
    caps = {"DAILY_CAP": "2.5", "FLIGHT_CAP": "1"}
    with GitHubServer() as github, ScriptedModel("openai") as model:
        use(monkeypatch, SECRETS | github.env() | model.env() | {"TAILPLANE_MODEL": model.name})
        use(monkeypatch, {f"TAILPLANE_WEBHOOK_{name}": value for name, value in caps.items()})
        use(monkeypatch, {"TAILPLANE_INPUT_PRICE": "1", "TAILPLANE_OUTPUT_PRICE": "1"})
        runs, client = [github.add_run() for _ in range(5)], stranger_for(make_site(Idle))
        for run in runs:
            run.add_job("test", "FAILED tests/test_cart.py::test_total\n")

        flights = race(lambda rival: from_github(client, workflow_run(runs[rival % 5])).json()["flight"], 10)

    assert flights[:5] == flights[5:]
    assert sorted(flights[:5]) == [1, 2, 3, 4, 5]
    assert [bool(one.model) for one in client.site.store.records.recent()] == [False] * 3 + [True] * 2


@service
def test_the_password_reaches_neither_the_model_nor_the_record(url, monkeypatch, tmp_path):
    line = f"FAILED tests/test_db.py::test_login - refused {PASSWORD}"
    (tmp_path / "build.log").write_text(f"{line}\n")
    with ScriptedModel("openai", diagnosis(cite("log", 1, "FAILED tests/test_db.py::test_login"))) as model:
        use(monkeypatch, model.env())
        as_json("diagnose", tmp_path / "build.log", "--model", model.name)

    for text in (model.requests[0].text, tailplane("facts", 1).out, tailplane("show", 1, "--context").out):
        assert "refused [redacted]" in text
        assert PASSWORD not in text


@service
@pytest.mark.parametrize(
    ("right", "wrong", "advice"),
    [
        (PASSWORD, "hunter3", "password authentication failed"),
        ("/store", "/missing", "does not exist"),
        (PASSWORD, "a@hunter3", "percent-encoded"),
        (PASSWORD, "12/hunter3", "percent-encoded"),
        (PASSWORD, "%hunter3", "percent-encoded"),
        ("postgresql://", "mysql://", "write it as postgresql://"),
    ],
)
def test_a_wrong_url_gets_one_sentence_with_no_password(url, monkeypatch, right, wrong, advice):
    monkeypatch.setenv(URL, url.replace(right, wrong))

    result = tailplane("flights", code=None)

    assert (bool(result.code), result.err.count("\n")) == (True, 1)
    assert advice in result.err
    assert "hunter" not in result.err


@service
def test_a_database_that_will_not_do_is_refused(postgresql, url, monkeypatch):
    with psycopg.connect(url) as connection:
        connection.execute("CREATE TABLE accounts (id int)")
    assert "for tailplane alone" in tailplane("flights", code=1).err

    monkeypatch.setenv(URL, postgresql.new_database("TEMPLATE template0 ENCODING 'LATIN1'"))
    assert "ENCODING 'UTF8'" in refusal("flights")


def test_without_the_extra_it_says_what_to_install(monkeypatch):
    for name in [name for name in sys.modules if name.startswith("tailplane.store.postgresql")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "psycopg", None)
    monkeypatch.setenv(URL, "postgresql://")

    assert "`[fleet]` extra" in refusal("flights")


def contents(store):
    with store.database.reading() as connection:
        return {table.name: set(connection.execute(select(table))) for table in metadata.sorted_tables}


@service
def test_a_copied_home_verifies_and_carries_on(postgresql, monkeypatch, open_store):
    as_json("diagnose", SHOP_LOG)
    site = make_site(Idle)
    odd, gated = recorded(site, "a\0b\t\\N\n🛫", called(0.1), called(0.2)), at_a_gate(site).n
    token, facts = as_json("users", "add", "bo", "--role", "lead")["token"], as_json("facts", 1)
    before = contents(site.store)
    assert "nowhere to copy to" in refusal("copy-store")
    monkeypatch.setenv(URL, postgresql.new_database())
    assert "has no tailplane.db" in refusal("copy-store", "--from", "elsewhere")

    copied = as_json("copy-store")

    assert copied["rows"] == {table: len(rows) for table, rows in before.items()}
    assert contents(open_store()) == contents(site.store) == before
    assert as_json("facts", 1) == facts
    checks = [as_json("verify", flight) for flight in (1, odd, gated)]
    assert [one["intact"] for one in checks] == [True] * 3
    assert {one["status"] for one in checks[0]["citations"]} == {"unchanged"}
    monkeypatch.setenv("TAILPLANE_TOKEN", token)
    assert as_json("approve", gated, "review")["ending"] == "landed"
    assert as_json("diagnose", SHOP_LOG)["flight"] == gated + 1
    assert "already holds" in refusal("copy-store")


@service
def test_a_copy_that_fails_leaves_the_database_empty(postgresql, monkeypatch, open_store):
    source = open_store()
    source.records.create(opening())
    with source.database.writing() as connection:
        connection.exec_driver_sql("INSERT INTO gates VALUES (1, 'ok', char(0))")
    monkeypatch.setenv(URL, postgresql.new_database())

    assert "cannot hold" in refusal("copy-store")
    assert not any(contents(open_store()).values())
