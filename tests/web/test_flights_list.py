import html
import re

import pytest

from tailplane.facts.lifecycle import Ended
from tailplane.web.pages import flights_list
from tests.flights.lifecycle.scripted import PROPOSAL
from tests.support.listed import at_a_gate, recorded
from tests.support.server import Idle, client_for, make_site


@pytest.fixture
def client():
    return client_for(make_site(Idle))


def listed(response):
    assert response.status_code == 200
    return [int(n) for n in re.findall(r'class="muted number">(\d+)<', response.text)]


def link(response, rel):
    found = re.search(rf'rel="{rel}" href="([^"]*)"', response.text)
    return found and html.unescape(found[1])


def test_search_text_stays_text(client):
    assert "No flights yet" in client.get("/flights").text
    texts = ["100% sure", "100 times", "tax_rate", "tax-rate", 'it\'s "<b>odd</b>"', "a\\b", "a/b", "ÉCHEC Straße"]
    for text in texts:
        recorded(client.site, text)

    for search, flights in {
        "%": [1],
        "0%": [1],
        "_": [3],
        "tax_rate": [3],
        "'": [5],
        '"<b>': [5],
        "\\": [6],
        "/": [7, 5],
        "échec STRASSE": [8],
        "rate  tax": [4, 3],
        "x-rat": [4],
        "chec": [8],
        "' OR 1=1 --": [],
    }.items():
        response = client.get("/flights", params={"q": search})
        assert listed(response) == flights, search
        assert "<b>" not in response.text
    assert "No flight matches" in response.text
    assert "Go to flight 7" in client.get("/flights", params={"q": "#7"}).text


def test_filters_combine_and_follow_a_flight_as_it_moves(client):
    site = client.site
    recorded(site, "one", Ended(ending="failed"), repository="Acme/Shop")
    recorded(site, "two", kind="triage", repository="acme/shop", by="bo")
    recorded(site, "three", Ended(ending="failed"), kind="triage", repository="acme/till")
    at_a_gate(site)
    assert listed(client.get("/flights?state=running")) == [2]
    with site.store.records.locked(2) as record:
        record.append(PROPOSAL, Ended(ending="landed"))

    for query, flights in {
        "state=running": [],
        "state=landed": [2],
        "state=waiting": [4],
        "repository=ACME/shop": [2, 1],
        "state=failed&kind=triage": [3],
        "q=round+bo": [2],
    }.items():
        assert listed(client.get(f"/flights?{query}")) == flights, query
    assert '<option value="acme/till">' in client.get("/flights").text


def test_pages_keep_the_search_and_do_not_shift_as_flights_open(client, monkeypatch):
    monkeypatch.setattr(flights_list, "PAGE_SIZE", 2)
    for text in ["a&b", "other", "a&b", "a&b", "a&b", "a&b"]:
        recorded(client.site, text)
    first = client.get("/flights", params={"q": "a&b"})
    recorded(client.site, "a&b")
    second = client.get(link(first, "next"))
    last = client.get(link(second, "next"))

    assert [listed(one) for one in (first, second, last)] == [[6, 5], [4, 3], [1]]
    assert (link(first, "prev"), link(last, "next")) == (None, None)
    assert listed(client.get(link(last, "prev"))) == [4, 3]
    assert "No more flights" in client.get("/flights?before=1").text
    for query in ("state=lost", "before=x", f"after={2**70}", "q=%00", f"q={'x' * 301}"):
        assert client.get(f"/flights?{query}").status_code in (400, 422), query
