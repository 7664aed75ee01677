"""A real proof, which a scripted model explains, on the flight's page and in its export."""

import pytest
from playwright.sync_api import expect

from tests.cli.diagnose.test_prove import GIVEN, Shop
from tests.support.browser import new_page
from tests.support.cli import as_json, tailplane, use
from tests.support.models import ScriptedModel, call, cite, diagnosis
from tests.support.server import running_server

pytestmark = [pytest.mark.service, pytest.mark.usefixtures("outside_any_checkout")]
ERROR = "AssertionError: 15 != 10"


def test_the_runs_are_a_strip_that_fits_a_phone_and_a_cited_run_opens(browser, tmp_path, monkeypatch):
    guilty = (shop := Shop(tmp_path)).break_tax()
    script = call("request_stop", reason="goal_answered"), diagnosis(cite("E1", 1, ERROR), root_cause="The rate rose.")
    with ScriptedModel("openai", *script) as model:
        use(monkeypatch, model.env())
        flight = as_json(*shop.words(*GIVEN, "--deep", "--model", model.name))
    assert "your change, proved" in str(model.requests[0].body)
    runs = flight["failures"][0]["proof"]["runs"]
    assert [one["status"] for one in flight["ledger"]["hypotheses"]] == ["proved"]
    assert (len(flight["ledger"]["evidence"]), flight["doubts"]) == (len(runs), [])
    checked = {one["source"]: one["status"] for one in as_json("verify", 1)["citations"]}
    assert checked["E1 (experiment)"] == "unchanged"
    tailplane("export", 1, "--output", export := tmp_path / "flight.html")

    with running_server() as server, new_page(browser, viewport={"width": 360, "height": 740}) as page:
        page.goto(server.link)
        for address in (f"{server.url}/flights/1", export.as_uri()):
            page.goto(address)
            result, strip = page.locator("#result"), page.get_by_role("list", name="Runs, by commit")
            expect(result.locator(".badge").first).to_have_text("Your change, proved")
            expect(result).to_contain_text("The model explains: The rate rose.")
            expect(strip.get_by_role("listitem").first).to_contain_text(f"{shop.base[:7]} base")
            expect(strip.locator(".guilty")).to_contain_text(f"{guilty[:7]} the cause")
            expect(strip.locator("i")).to_have_count(len(runs))
            assert "5 failed" in strip.aria_snapshot()
            result.get_by_text("The runs, in order").click()
            expect(result.locator(".runs li")).to_have_count(len(runs))
            (first := page.locator("#trace .experiment").first).locator("summary").click()
            expect(first.locator("pre")).to_contain_text(ERROR)
            assert page.evaluate("document.documentElement.scrollWidth") <= 360
            result.get_by_text("E1 (experiment)").click()
            expect(page.get_by_role("dialog")).to_contain_text("FAILED (failures=1)")
