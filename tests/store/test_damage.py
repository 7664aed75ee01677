"""Blobs that are corrupt, lost or pruned, and how each reads."""

import random
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
import zstandard

from tailplane.facts.errors import Damaged
from tailplane.settings import home
from tailplane.store.pruning import prune_blobs
from tailplane.store.schema import blob_parts
from tests.runner.landing.pulling import shop  # noqa: F401
from tests.support.cli import SHOP_LOG, as_json, tailplane, use
from tests.support.models import call, cite, diagnosis, say
from tests.support.server import add_user, client_for, make_site, running_server

# ruff: noqa: F811

DAMAGE = {
    "garbage": "UPDATE blob_parts SET data = x'00ff'",
    "other content": f"UPDATE blob_parts SET data = x'{zstandard.compress(b'All passed.').hex()}'",
    "a huge size": "UPDATE blob_parts SET data = x'28b52ffde0ffffffffffffff0f010000'",
    "no parts": "DELETE FROM blob_parts",
    "no row": "DELETE FROM blobs",
    "deleted": "DELETE FROM blob_parts; DELETE FROM blobs",
}


def sql(script):
    with closing(sqlite3.connect(home() / "tailplane.db")) as connection:
        connection.executescript(script)


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_log_verifies_as_damaged_until_it_is_diagnosed_again(damage):
    first = as_json("diagnose", SHOP_LOG)
    sql(DAMAGE[damage])

    result = as_json("verify", 1, code=1)
    assert (result["intact"], result["pruned_blobs"]) == (False, 0)
    assert {one["status"] for one in result["citations"]} == {"damaged"}
    assert as_json("diagnose", SHOP_LOG)["diagnosis"]["evidence"] == first["diagnosis"]["evidence"]
    assert as_json("verify", 1)["intact"]


def test_either_database_mends_a_blob_that_is_stored_again(store):
    digest = store.blobs.put([b"one\n", b"two\n"])
    with store.database.writing() as connection:
        connection.execute(blob_parts.update().values(data=zstandard.compress(b"six\n")))
    with pytest.raises(Damaged):
        list(store.blobs.read(digest))
    store.blobs.put([b"one\ntwo\n"])
    assert list(store.blobs.read(digest)) == [b"one\ntwo\n"]


@pytest.mark.parametrize("damage", ["garbage", "deleted"])
def test_every_reader_of_an_output_says_that_it_is_damaged(damage, serve, tmp_path, monkeypatch):
    serve(call("read_log", first=1, last=30), say("Found."), diagnosis(cite("log", 25, "KeyError: 'currency'")))
    tailplane("diagnose", SHOP_LOG)
    (fact,) = [one for one in as_json("facts", 1) if one.get("tool")]
    sql(DAMAGE[damage])

    tailplane("export", 1, "-o", "flight.html")
    exported = (tmp_path / "flight.html").read_text()
    assert (exported.count("The store is damaged") >= 2, "been pruned" in exported) == (True, False)
    assert "The store is damaged" in tailplane("replay", 1).out
    site = make_site()
    token = add_user(site, "ana", "admin")
    answer = client_for(site, token).get(f"/api/flights/1/outputs/{fact['blob']}")
    assert (answer.status_code, answer.headers["Tailplane-Fault"]) == (503, "damaged")
    with running_server(site) as server:
        use(monkeypatch, {"TAILPLANE_URL": server.url, "TAILPLANE_TOKEN": token})
        assert "The store is damaged" in tailplane("replay", 1).out


@pytest.mark.parametrize("damage", ["other content", "deleted"])
def test_a_damaged_change_is_named_at_its_gate_and_cannot_be_approved(damage, shop):
    flight = shop.at_gate()
    sql(DAMAGE[damage])

    assert "The store is damaged" in " ".join(tailplane("gates").out.split())
    assert "The store is damaged" in tailplane("diff", flight, code=1).err
    client = client_for()
    for page in (f"/flights/{flight}", f"/flights/{flight}/export"):
        assert "The store is damaged" in client.get(page).text
    assert "cannot be approved" in tailplane("approve", flight, "ok", code=1).err
    assert shop.branches() == ["main"]


def test_what_pruning_never_takes_cannot_pass_for_pruned(shop):
    flight = shop.at_gate()
    sql("DELETE FROM blob_parts; DELETE FROM blobs; DELETE FROM blob_uses")

    assert "was never pruned" in as_json("verify", flight, code=1)["broken"][0]


def test_pruned_content_is_overwritten_even_before_the_file_shrinks(open_store):
    store, content = open_store(), random.Random(1).randbytes(200_000)
    store.blobs.put([content])

    def pieces_left():
        store.database.run_script("PRAGMA wal_checkpoint(TRUNCATE)")
        file = store.database.path.read_bytes()
        return sum(content[at : at + 32] in file for at in range(0, len(content), 2000))

    assert pieces_left() > 90
    later = datetime.now(UTC) + timedelta(days=2)
    list(prune_blobs(store.database, later, later, (), dry_run=False))
    assert pieces_left() == 0
