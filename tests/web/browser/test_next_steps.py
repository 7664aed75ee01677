"""From a flight that failed to a tested patch, without leaving the browser. The models are scripted."""

import re
from threading import Event

import pytest
from playwright.sync_api import expect

from tests.cli.diagnose.test_prove import Shop
from tests.support.cli import use
from tests.support.models import ScriptedModel, fail
from tests.support.sandbox import use_sandbox
from tests.support.server import client_for, running_server
from tests.web.test_remedies import FOR_A_TERMINAL

pytestmark = [pytest.mark.service, pytest.mark.usefixtures("outside_any_checkout")]
SLOW = {"timeout": 60_000}


def test_a_failed_flight_runs_again_and_its_diagnosis_is_proved_and_fixed(page, tmp_path, monkeypatch):
    use_sandbox(monkeypatch)
    (shop := Shop(tmp_path)).break_tax()
    watching, main = Event(), page.locator("main")
    with ScriptedModel("openai", lambda _: watching.wait(60) and fail(400, "No.")) as model:
        use(monkeypatch, model.env() | {"TAILPLANE_MODELS": model.name, "TAILPLANE_REPOS": str(shop.path)})
        with running_server() as server:
            client = client_for(server.site)
            upload = client.post("/api/uploads", content=shop.log.read_bytes()).json()["upload"]
            asked = {"logs": [upload], "kind": "diagnose", "repository": {"name": "shop"}, "model": model.name}
            client.post("/api/flights", json=asked)
            page.goto(server.link)
            expect(main).to_contain_text("Unless you choose a model, you get a first pass.")
            expect(main).not_to_contain_text("ask whoever runs this server")
            page.goto(f"{server.url}/flights/1")
            watching.set()

            expect(page.get_by_role("button", name="Run again")).to_be_visible(**SLOW)
            expect(main).not_to_contain_text("choose another")
            expect(main).to_contain_text("This server offers no other model for this work.")
            assert not FOR_A_TERMINAL.search(main.inner_text())
            assert client.post("/flights/1/again", data={"model": "openai:not-offered"}).status_code == 400
            page.get_by_label("Model").select_option("No model")
            page.get_by_role("button", name="Run again").dblclick()
            expect(page.locator("#outcome")).to_contain_text("ran flight 1 again. Landed.", **SLOW)
            expect(page.locator("#result")).to_contain_text("15 != 10")
            assert client.post("/flights/1/again", data={"model": "none"}).headers["location"].startswith("/flights/2")

            page.get_by_label("Last good commit").fill("nowhere")
            page.get_by_label("Most runs").fill("30")
            page.get_by_role("button", name="Prove").click()
            expect(page.get_by_role("alert")).to_contain_text("nowhere is not a commit")
            expect(page.get_by_label("What you typed")).to_have_value("nowhere\n\n30")
            page.get_by_role("link", name="Go back").click()
            expect(page.get_by_label("Most runs")).to_have_value("30")
            page.get_by_label("Last good commit").fill(shop.base)
            page.get_by_role("button", name="Prove").click()
            expect(page.locator("#result .badge").first).to_have_text("Your change, proved", **SLOW)
            expect(main).to_contain_text("Fix makes a patch from this proof", **SLOW)
            expect(page.get_by_role("button", name="Prove")).to_have_count(0)

            page.get_by_role("button", name="Fix").click()
            expect(page.locator(".decision .diff .added")).to_contain_text("RATE = 2", **SLOW)
            expect(page).to_have_url(re.compile("/flights/4$"))
            expect(main).to_contain_text("reuses the runs of flight 3")
            assert not FOR_A_TERMINAL.search(main.inner_text())

            expect(page.locator(".decision .hint")).to_have_text("Needed to reject.")
            page.get_by_label("Reason").fill("The rate is meant to rise.")
            page.get_by_role("button", name="Reject").click()
            expect(main).to_contain_text("a new attempt takes the same steps and reads no note", **SLOW)
            with page.expect_download() as download:
                page.get_by_role("link", name="Download the patch").click()
            assert "-RATE = 3\n+RATE = 2\n" in download.value.path().read_text()

            page.goto(f"{server.url}/flights/2")
            others = page.get_by_role("region", name="Proofs and repairs of this build").get_by_role("listitem")
            expect(others).to_have_text(
                ["Flight 4 mend Your change, proved Needs a person", "Flight 3 prove Your change, proved"]
            )
            with server.site.store.database.writing() as connection:
                connection.exec_driver_sql("UPDATE facts SET body = '{' WHERE flight = 4 AND seq = 1")
            page.reload()
            expect(others).to_have_text(["Flight 3 prove Your change, proved"])

            client.post("/api/flights", json=asked | {"repository": None, "model": "none"})
            page.goto(f"{server.url}/flights/5")
            expect(page.locator(".flight-heading")).to_contain_text("Landed", **SLOW)
            page.reload()
            expect(page.get_by_role("button", name=re.compile("Prove|Fix|Run again"))).to_have_count(0)
            assert client.post("/flights/5/follow-up", data={"step": "Prove"}).status_code == 400


def test_what_cannot_be_proved_or_found_is_said_in_a_pages_words(page, tmp_path, monkeypatch):
    use_sandbox(monkeypatch)
    (shop := Shop(tmp_path)).break_tax()
    monkeypatch.setenv("TAILPLANE_REPOS", str(shop.path))
    main = page.locator("main")
    with running_server() as server:
        client = client_for(server.site)
        page.goto(server.link)

        def fly(kind, log=None, **asked):
            logs = [client.post("/api/uploads", content=log).json()["upload"]] if log else []
            opened = client.post(
                "/api/flights", json={"kind": kind, "logs": logs, "repository": {"name": "shop"}} | asked
            )
            page.goto(f"{server.url}/flights/{opened.json()['flight']}")
            expect(page.locator(".flight-heading")).to_contain_text(re.compile("Landed|Needs approval"), **SLOW)
            page.reload()

        fly("prove", b"error: the oven is cold\n##[error]Process completed with exit code 1.\n")
        expect(main).to_contain_text("set the test command in the rules.")
        page.get_by_label("Most runs").fill("9999")
        page.get_by_role("button", name="Prove").click()
        expect(page.get_by_role("alert")).to_contain_text("Refused by the rule loops.prove.budget.runs: ")

        fly("fix", shop.log.read_bytes())
        expect(page.locator(".decision")).to_contain_text("the runs cannot say whose change it is.")
        expect(main).to_contain_text("fill in Last good commit when you start the flight")
        assert not FOR_A_TERMINAL.search(main.inner_text())

        others = page.get_by_role("region", name="Proofs and repairs of this build")
        fly("diagnose", b"error: the oven is cold\n##[error]Process completed with exit code 1.\n")
        expect(others.get_by_role("listitem")).to_have_text(["Flight 1 prove Not proved"])
        shop.commit("Later", {"NOTES": "Hello\n"})
        fly("diagnose", shop.log.read_bytes())
        expect(others).to_have_count(0)

        fly("diagnose", b"All is well.\n")
        expect(main).to_contain_text("No failure was found")
        expect(page.get_by_role("button", name=re.compile("Prove|Fix"))).to_have_count(0)

        fly("survey", intent="Zebras?")
        expect(main).to_contain_text("Nothing in the repository matches")
        expect(main).not_to_contain_text("these places match")
