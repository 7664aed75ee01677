"""What must be in sight: a running flight's newest step, its evidence, and every page on a phone with large text."""

import re
from threading import Event

import pytest
from playwright.sync_api import expect

from tests.support.browser import MISLAID, new_page, use_large_text
from tests.support.cli import shop_in, use
from tests.support.listed import at_a_gate, called, failing, recorded
from tests.support.models import Reply, ScriptedModel, call, fail
from tests.support.server import client_for, running_server

pytestmark = [pytest.mark.service, pytest.mark.usefixtures("outside_any_checkout")]
FENCE = re.compile("</?data-")


def test_the_trace_stays_in_sight_evidence_opens_and_large_text_fits(browser, page, tmp_path, monkeypatch):
    seen = Event()
    guesses = Reply(calls=tuple(("add_hypothesis", {"statement": f"Line {n} is wrong."}) for n in range(15)))
    script = guesses, call("read_file", path="shop/invoice.py"), lambda _: seen.wait(120) and fail(400)
    with ScriptedModel("openai", *script) as model:
        use(monkeypatch, model.env() | {"TAILPLANE_MODEL": model.name, "TAILPLANE_REPOS": str(shop_in(tmp_path))})
        with running_server() as server:
            asked = {"kind": "investigate", "intent": "Why can guests not pay?", "repository": {"name": "shop"}}
            client_for(server.site).post("/api/flights", json=asked).raise_for_status()
            try:
                page.goto(server.link)
                page.goto(f"{server.url}/flights/1")
                expect(page.locator("#ledger-E1")).to_be_attached(timeout=90_000)
                expect(page.locator("#trace .call")).to_be_in_viewport(ratio=1)
                page.get_by_text("Other evidence").click()
                page.get_by_role("button", name="Output of E1").click()
                expect(page.get_by_role("dialog")).to_contain_text("def total_line(order):")
                expect(page.get_by_role("dialog")).not_to_contain_text(FENCE)
                stored = page.locator("#trace .call pre").get_attribute("data-source")
                result = page.request.get(server.url + stored).text()
                assert "def total_line(order):" in result
                assert not FENCE.search(result)
                with (export := tmp_path / "flight.html").open("wb") as file:
                    file.write(page.request.get(f"{server.url}/flights/1/export").body())
                page.goto(export.as_uri())
                page.get_by_text("Other evidence").click()
                page.get_by_role("button", name="Output of E1").click()
                expect(page.get_by_role("dialog")).to_contain_text("def total_line(order):")
                expect(page.locator("body")).not_to_contain_text(FENCE)
            finally:
                seen.set()

            at_a_gate(server.site)
            for build in "ab":
                recorded(server.site, build, failing("KeyError: 'currency'"), called(0.5), key=build)
            with new_page(browser, viewport={"width": 360, "height": 740}) as phone:
                use_large_text(phone)
                phone.goto(server.link)
                mislaid = {}
                for path in ("/", "/flights", "/flights/1", "/flights/2", "/inbox", "/trends", "/rules"):
                    phone.goto(server.url + path)
                    mislaid[path] = phone.evaluate(MISLAID)
                assert phone.evaluate("getComputedStyle(document.body).fontSize") == "30px"
                assert {path: found for path, found in mislaid.items() if found} == {}
