"""Trends and the list of flights, filled by real diagnoses."""

import pytest
from playwright.sync_api import expect

from tailplane.facts.proof import ProofEnded
from tests.support.cli import as_json, tailplane
from tests.support.listed import failing, recorded
from tests.support.proofs import commit, first_pass_with
from tests.support.server import Idle, make_site, running_server

pytestmark = [pytest.mark.service, pytest.mark.usefixtures("outside_any_checkout")]

WRAPPED = """> stylelint *.css

{}
 63:1  ✖  Unexpected missing end-of-source     no-missing-end-of-source-newline
          newline

npm ERR! Test failed.  See above for more details.
"""
LINT = "Unexpected missing end-of-source newline (no-missing-end-of-source-newline)"


def test_trends_counts_sure_causes_and_lists_their_builds_and_flights_are_filtered_by_opener(page, tmp_path):
    for name in ("a.css", "b.css", "b.css"):
        (log := tmp_path / "ci.log").write_text(WRAPPED.format(name))
        as_json("diagnose", log)
    site = make_site(Idle)
    for build, by in (("a", "ana"), ("b", "banana")):
        recorded(site, f"Ask ana about {build}", failing("Nothing to do.", confidence=0.4), key=build, by=by)
    assert [(one["summary"], one["builds"]) for one in as_json("failures")] == [(LINT, 2)]

    with running_server(site) as server:
        page.goto(server.link)
        page.get_by_role("link", name="Trends").click()
        expect(page.locator(".causes li > div > a")).to_have_text([LINT])
        page.get_by_role("link", name="2 builds").click()
        listed = page.locator(".flight-rows .number")
        expect(listed).to_have_text(["2", "1"])

        page.get_by_role("link", name="Clear").click()
        page.get_by_label("Opened by").select_option("ana")
        page.get_by_role("button", name="Search").click()
        expect(listed).to_have_text(["4"])
        expect(page.get_by_label("Opened by")).to_have_value("ana")


def test_a_proof_is_named_as_its_own_flights_and_a_mistyped_address_gets_plain_words(page):
    site = make_site(Idle)
    recorded(site, "a", first_pass_with(None), key="a")
    recorded(site, "b", ProofEnded(fingerprint="f", proof=(proof := commit())), first_pass_with(proof), key="b")
    assert "in flight 2: that build's change, proved there" in tailplane("failures").out

    with running_server(site) as server:
        page.goto(server.link)
        page.get_by_role("link", name="Trends").click()
        expect(page.locator(".causes")).to_contain_text("flight 2 found: that build's change, proved there")
        recorded(site, "c", first_pass_with(None, "unknown"), key="c")
        page.reload()
        expect(page.locator(".causes")).to_contain_text("3 builds")
        expect(page.locator(".causes")).to_contain_text("flight 2 found: that build's change, proved there")
        recorded(site, "d", first_pass_with(None, "flaky"), key="d")
        page.reload()
        expect(page.locator(".causes")).to_contain_text("flight 4 found: likely flaky")

        for address, status, said in [
            ("/flights/abc", 404, "There is nothing at this address: check the link."),
            ("/inbox?page=last", 422, "The page in the address should be a whole number."),
            ("/trends?days=400", 422, "The days in the address should be 366 or less."),
            ("/flights?since=May", 422, "The since in the address should be a date, such as 2026-01-31."),
        ]:
            assert page.goto(server.url + address).status == status
            expect(page.get_by_role("alert")).to_have_text(said)
