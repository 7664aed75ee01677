"""A listing that reaches its limit says so."""

import json

import pytest

from tailplane.cli.commands import records
from tailplane.flights.service import LocalService
from tailplane.web.pages import flights_list
from tests.support.cli import tailplane
from tests.support.listed import failing, recorded
from tests.support.server import Idle, client_for, make_site


@pytest.fixture
def client():
    site = make_site(Idle)
    for name in ("tax", "rate", "total"):
        recorded(site, name, failing(f"No {name}"), repository=f"acme/{name}", key=name)
    return client_for(site)


@pytest.mark.parametrize("route", ["/api/flights?", "/api/failures?at_least=1&"])
def test_the_api_says_whether_there_are_more(client, route):
    replies = [client.get(f"{route}limit={limit}") for limit in (2, 3)]

    assert [(len(reply.json()), reply.headers["X-More"]) for reply in replies] == [(2, "true"), (3, "false")]


@pytest.mark.parametrize("command", [("flights",), ("failures", "--at-least", 1)])
def test_a_json_listing_notes_a_cut_on_stderr(client, command):
    cut, whole = (tailplane(*command, "--json", "--limit", limit) for limit in (2, 3))

    assert [len(json.loads(one.out)) for one in (cut, whole)] == [2, 3]
    assert "than these 2" in cut.err
    assert not whole.err


@pytest.mark.parametrize("count", [0, 1, 3])
def test_streamed_json_is_laid_out_as_a_whole_list_is(count):
    site = make_site(Idle)
    for _ in range(count):
        recorded(site, 'Zoë\'s "tax"\n]', failing("No rate"))

    printed = tailplane("flights", "--json").out

    assert len(json.loads(printed)) == count
    assert printed == json.dumps(json.loads(printed), indent=2) + "\n"


def test_flights_are_printed_before_the_next_page_is_read(monkeypatch):
    site, find, printed = make_site(Idle), LocalService.find, []
    for _ in range(201):
        recorded(site, "Tax")

    def watched(*arguments):
        printed.append(len(seen))
        return find(*arguments)

    seen = []
    monkeypatch.setattr(LocalService, "find", watched)
    monkeypatch.setattr(records, "print_json_list", lambda views: [seen.append(view["flight"]) for view in views])
    tailplane("flights", "--json")

    assert printed == [0, 200]
    assert seen == list(range(201, 0, -1))


def test_failures_says_when_its_highest_limit_is_reached(client, monkeypatch):
    monkeypatch.setattr(records, "_MOST_LISTED", 2)

    assert "The list stops at 2" in tailplane("failures", "--at-least", 1, "--limit", 2).err


def test_a_filter_says_that_it_lacks_choices_and_search_finds_the_rest(client, monkeypatch):
    assert "list only the first" not in client.get("/flights").text
    monkeypatch.setattr(flights_list, "_MOST_CHOICES", 2)

    assert "list only the first 2 repositories" in client.get("/flights").text
    assert 'href="/flights/3"' in client.get("/flights?q=acme/total").text
