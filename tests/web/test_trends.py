import re
from datetime import UTC, datetime, timedelta

import pytest

from tailplane.facts.lifecycle import Ended
from tailplane.facts.proof import ProofEnded
from tailplane.store.indexes.spend import index_spend
from tests.support.cli import tailplane
from tests.support.listed import called, failing, recorded
from tests.support.proofs import commit, first_pass_with
from tests.support.server import Idle, client_for, make_site


@pytest.fixture
def client():
    return client_for(make_site(Idle))


def spent(site, days_ago, call):
    with site.store.database.writing() as connection:
        index_spend(connection, "change", datetime.now(UTC) - timedelta(days_ago), call)


def test_a_cause_counts_once_for_each_build_of_its_repository(client):
    assert "No failure has come back" in client.get("/trends").text
    for build in "aab":
        recorded(client.site, build, failing("<b>tax</b>"), repository="acme/shop", key=build)
    for build in "cc":
        recorded(client.site, build, failing("<b>tax</b>", "once"), repository="acme/till", key=build)
    text = client.get("/trends").text

    assert re.findall(r'href="/flights/(\d+)">([^<]*)', text) == [("3", "&lt;b&gt;tax&lt;/b&gt;")]
    assert '"number">2 builds<' in text
    assert re.search(r'role="img" aria-label="Builds by day\. \d+ \w+: 2\.', text)


def test_an_unknown_price_is_never_shown_as_zero(client):
    assert "No spend is recorded" in client.get("/trends").text
    recorded(client.site, "local", called(None), called(None))
    text = client.get("/trends").text
    assert "Price unknown" in text
    assert "$" not in text

    recorded(client.site, "hosted", called(0.5, "priced"), called(0.25, "priced"))
    text = client.get("/trends").text
    assert "At least $0.75" in text
    assert "unknown for 2 requests" in text
    assert re.search(r"<td>scripted</td>.*price unknown</td>", text)


def test_bars_are_in_proportion_and_keep_to_the_period(client):
    for days_ago, cost in [(20, 8), (3, 1), (1, 4)]:
        spent(client.site, days_ago, called(cost))
    week = client.get("/trends?days=7").text

    assert re.findall(r'<rect [^>]*height="([\d.]+)%', week) == ["25.0", "100.0"]
    assert "$5.00 in all" in week
    assert "$13.00 in all" in client.get("/trends").text
    assert client.get("/trends?days=0").status_code == 422


@pytest.mark.parametrize(
    ("build", "guess", "is_stopped", "told"),
    [
        ("other", "this-change", False, "flight 2 found: that build&#39;s change, proved there"),
        ("proved", "flaky", False, "flight 2 found: that build&#39;s change, proved there"),
        ("other", "flaky", False, "flight 3 found: likely flaky"),
        ("other", "flaky", True, "flight 2 found: that build&#39;s change, proved there"),
    ],
)
def test_a_proof_outranks_a_later_guess_unless_that_is_of_another_build_and_differs(
    client, build, guess, is_stopped, told
):
    recorded(client.site, "first", first_pass_with(None), key="first")
    recorded(
        client.site, "proved", ProofEnded(fingerprint="f", proof=commit()), first_pass_with(commit()), key="proved"
    )
    recorded(client.site, build, first_pass_with(None, guess), *[Ended(ending="grounded")] * is_stopped, key=build)

    assert told in client.get("/trends").text
    assert ("likely" in tailplane("failures").out) != is_stopped
