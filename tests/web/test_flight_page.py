"""A flight's page and its events, over HTTP."""

import json
import re

import httpx
import pytest

from tailplane.web import live
from tests.support.cli import SHOP_LOG, as_json
from tests.support.forges.landing_flights import fly
from tests.support.forges.proposing import checkout_in
from tests.support.models import call
from tests.support.server import Idle, add_user, client_for, make_site, running_server

pytestmark = pytest.mark.usefixtures("outside_any_checkout")


def rows_in(response):
    (data,) = (json.loads(line[6:]) for line in response.text.splitlines() if line.startswith('data: {"rows"'))
    return [int(seq) for seq in re.findall(r'data-seq="(\d+)"', data["rows"])]


def test_events_resume_after_the_later_of_the_query_and_the_header():
    as_json("diagnose", SHOP_LOG)
    client = client_for()
    every = [entry.seq for entry in client.site.store.records.entries(1)]

    assert rows_in(client.get("/flights/1/events?after=2")) == every[2:]
    resumed = client.get("/flights/1/events?after=2", headers={"Last-Event-ID": "5"})
    assert rows_in(resumed) == every[5:]
    assert f"id: {every[-1]}" in resumed.text
    assert "event: ended" in resumed.text
    assert client.get("/flights/1/events", headers={"Last-Event-ID": "soon"}).status_code == 422
    for path in ("2", "2/events", "1/results/1", f"{2**70}"):
        assert client.get(f"/flights/{path}").status_code == 404
    assert client.post("/flights/1/stop").status_code == 400


def test_a_stream_ends_when_its_token_is_revoked(monkeypatch):
    monkeypatch.setattr(live, "RECHECK_SECONDS", 0.02)
    site = make_site(Idle)
    token = add_user(site, "ann")
    client = client_for(site, token)
    upload = client.post("/api/uploads", content=SHOP_LOG.read_bytes()).json()["upload"]
    client.post("/api/flights", json={"kind": "diagnose", "logs": [upload]})
    signed = {"Authorization": f"Bearer {token}"}

    with running_server(site) as server, httpx.stream("GET", f"{server.url}/flights/1/events", headers=signed) as got:
        lines = got.iter_lines()
        assert any(line.startswith("id: ") for line in lines)
        site.store.accounts.revoke("user", "ann", None)
        assert "event: signed-out" in list(lines)


def test_the_ledger_an_earlier_finding_that_went_stale_and_a_dispute(monkeypatch, tmp_path):
    shop = checkout_in(tmp_path)
    script = (
        call("add_hypothesis", statement="It is <b>flat</b>."),
        call("read_file", path="shop/tax.py"),
        call("decide_hypothesis", hypothesis="H1", verdict="supported", cites=["E1"]),
        call("propose_landing", title="Flat", description="See shop/tax.py:1."),
    )
    (ticket := tmp_path / "ticket.md").write_text("# What is the rate?\n")
    for rate in (3, 4):
        fly(monkeypatch, ticket, shop.path, *script, kind="investigate")
        shop.commit("Raise", {"shop/tax.py": f"RATE = 0.{rate}\n"})
    client = client_for()

    assert client.post("/flights/2/dispute", data={"reason": "It has bands."}).status_code == 303

    text = client.get("/flights/2").text
    for shown in ('id="ledger-H1"', "It is &lt;b&gt;flat", "Earlier findings", "The tree has moved", "It has bands."):
        assert shown in text


def test_the_trace_marks_where_it_cut_a_calls_arguments(monkeypatch, tmp_path):
    (ticket := tmp_path / "ticket.md").write_text("# What is the rate?\n")
    script = (call("read_file", path="deep/" * 60 + "tax.py"), call("propose_landing", title="Flat", description="So."))
    fly(monkeypatch, ticket, checkout_in(tmp_path).path, *script, kind="investigate")

    assert re.search(r"<code>read_file\(path=&#34;(deep/)+\w*…\)</code>", client_for().get("/flights/1").text)
