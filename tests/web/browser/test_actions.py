"""Answering gates and questions in Chromium: each action is taken once, confirmed, and loses nothing typed."""

import pytest
from playwright.sync_api import expect

from tailplane.facts.changes import LandingFailed
from tailplane.facts.ledger import DepthBudget, LedgerConcluded, LedgerOpened
from tailplane.facts.lifecycle import GateAnswered
from tailplane.facts.record import every
from tests.flights.lifecycle.scripted import (
    BLOCKED,
    COMPLETED,
    PROPOSAL,
    QUESTION,
    ScriptedFlight,
    changed,
    envelope,
    human,
)
from tests.support.cli import tailplane
from tests.support.forges.git_folder import GitFolder
from tests.support.listed import at_a_gate
from tests.support.rules import apply_rules, kind, loop, root
from tests.support.rules import human as approver
from tests.support.server import Idle, add_user, client_for, make_site, running_server

pytestmark = [pytest.mark.service, pytest.mark.usefixtures("outside_any_checkout")]


def card(page, flight):
    return page.locator("article.need", has=page.get_by_role("link", name=f"Flight {flight}", exact=True))


def twice(page, button):
    """A double click, whose form then reaches the server a second time, as it does where scripts are off."""
    # An earlier form's request may still be on its way.
    expect(button).to_be_visible()
    with page.expect_request(lambda request: request.method == "POST") as sent:
        button.dblclick()
    expect(page.locator("#outcome")).to_be_visible()
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    assert page.request.post(sent.value.url, data=sent.value.post_data, headers=form, max_redirects=0).status == 303


def test_each_answer_is_taken_once_and_confirmed_and_other_cards_keep_their_text(page):
    site = make_site(Idle)
    pushed = ScriptedFlight(site.store, envelope({"review": human()}, to="pull-request"))
    pushed.work(PROPOSAL, changed("src/tax.py"), COMPLETED)
    rejected, asking = at_a_gate(site), ScriptedFlight(site.store, envelope())
    ledger = (
        LedgerOpened(goal="Why?", budget=DepthBudget()),
        QUESTION,
        LedgerConcluded(stop_reason="abandoned", open=()),
    )
    asking.work(*ledger, BLOCKED)
    outcome = page.locator("#outcome")
    with running_server(site) as server:
        page.goto(server.link)
        page.goto(f"{server.url}/inbox")
        page.get_by_label("Your answer").fill("Round up.")
        card(page, 2).get_by_label("Reason").fill("Wrong file.")

        twice(page, card(page, 1).get_by_role("button", name="Approve"))
        expect(outcome).to_contain_text("approved review. It has not landed yet.")
        assert not every(rejected.facts, GateAnswered)
        refresh = page.get_by_role("link", name="Refresh the inbox")
        expect(refresh).to_be_hidden()
        expect(page.get_by_text("You can answer 2 flights")).to_be_visible()
        refusal = "The push was refused: take the change with `tailplane apply 1`."
        pushed.work(LandingFailed(reason=refusal, mendable=True))
        expect(outcome).to_contain_text(
            "It did not land. The push was refused: take the change from the flight's page."
        )
        expect(page.get_by_text("You can answer 2 flights")).to_be_hidden()
        refresh.click()
        expect(card(page, 1)).to_contain_text("could not land")
        card(page, 1).get_by_label("Note").fill("The token is mended.")
        card(page, 1).get_by_role("button", name="Land it again").click()
        expect(outcome).to_have_text("Flight 1: The landing was started again. It has not landed yet.")
        pushed.work(LandingFailed(reason=refusal, mendable=True))
        expect(outcome).to_contain_text("The landing was started again. It did not land. The push was refused")
        refresh.click()
        expect(card(page, 1).get_by_label("Note")).to_have_value("The token is mended.")

        twice(page, card(page, 2).get_by_role("button", name="Reject"))
        expect(outcome).to_contain_text("rejected review. It has not landed")
        assert [one.reason for one in every(rejected.facts, GateAnswered)] == ["Wrong file."]
        expect(page.get_by_label("Your answer")).to_have_value("Round up.")

        card(page, 1).get_by_role("button", name="End the flight").click()
        page.get_by_role("button", name="Keep it").click()
        assert pushed.view.ending is None
        card(page, 1).get_by_role("button", name="End the flight").click()
        twice(page, page.get_by_role("button", name="End it"))
        expect(outcome).to_contain_text("Flight 1: Stopped by")

        twice(page, card(page, 2).get_by_role("button", name="Try again"))
        rejected.work(PROPOSAL, changed("src/b.py"), COMPLETED)
        page.goto(f"{server.url}/flights/2")
        expect(page.locator(".decision")).to_contain_text(
            "rejected an earlier attempt Wrong file.", use_inner_text=True
        )

        page.goto(f"{server.url}/flights/3")
        expect(page.locator("main")).to_contain_text("Waiting for an answer")
        expect(page.locator("main")).not_to_contain_text("Abandoned", ignore_case=True)
        page.context.clear_cookies()
        page.get_by_role("button", name="Send the answer").click()
        expect(page.get_by_role("alert")).to_have_text("Your session has ended: sign in, and try again.")
        expect(page.get_by_label("What you typed")).to_have_value("Round up.")
        page.get_by_role("link", name="Sign in").click()
        page.get_by_label("Link").fill(server.link)
        page.keyboard.press("Enter")
        twice(page, page.get_by_role("button", name="Send the answer"))
        assert asking.view.answers[0].text == "Round up."

        twice(page, page.get_by_role("button", name="Stop", exact=True))
        expect(outcome).to_contain_text("Flight 3: Stopped by")
        page.evaluate("location.assign('/flights/9999')")
        expect(page.get_by_role("alert")).to_contain_text("find the one you want under Flights")
        page.get_by_role("link", name="Go back").click()
        expect(page).to_have_url(f"{server.url}/flights/3")


def test_a_stale_gate_is_marked_and_a_narrowing_is_credited_to_its_commit(page, tmp_path, monkeypatch):
    repo, narrowing = GitFolder(tmp_path / "shop"), ".tailplane/narrowings/db.yaml"
    repo.commit("Start", {"a.py": "A = 1\n"})
    tightened = repo.commit("Guard", {narrowing: "obligations:\n  schema: {check: human, approver: dba}\n"})
    repo.commit("Other work", {"a.py": "A = 2\n"})
    monkeypatch.setenv("TAILPLANE_REPOS", str(repo.path))
    monkeypatch.setenv("TAILPLANE_MODEL", "openai:unused")
    base = root({"widen": approver(when="envelope widens")})
    apply_rules(tmp_path, base, review=kind(loop("5m")))
    apply_rules(tmp_path, base, code=3, review=kind(loop("20m")))
    site = make_site(Idle)
    with running_server(site) as server:
        page.goto(server.link)
        page.goto(f"{server.url}/flights/1")
        across = [page.get_by_role("button", name=name).bounding_box()["x"] for name in ("Approve", "Reject")]
        (inbox := page.context.new_page()).goto(f"{server.url}/inbox")
        inbox.get_by_label("Reason").fill("Too long.")
        expect(inbox.get_by_text("Out of date")).to_be_hidden()
        apply_rules(tmp_path, base, review=kind(loop("2m")))
        expect(page.get_by_text("Out of date")).to_be_visible()
        expect(page.get_by_role("button", name="Approve")).to_be_disabled()
        assert [page.get_by_role("button", name=name).bounding_box()["x"] for name in ("Approve", "Reject")] == across
        expect(inbox.get_by_text("Out of date")).to_be_visible()
        expect(inbox.get_by_role("button", name="Approve")).to_be_disabled()
        expect(inbox.get_by_label("Reason")).to_have_value("Too long.")
        inbox.close()
        page.goto(f"{server.url}/inbox")
        expect(card(page, 1)).to_contain_text("Out of date")
        expect(card(page, 1)).to_contain_text("An approval would apply nothing")
        expect(page.get_by_role("button", name="Approve")).to_be_disabled()
        gate = client_for(site).get("/api/flights/1/gates").json()[0]
        form = {"obligation": gate["obligation"], "shown": gate["shown"], "decision": "approve"}
        late = client_for(site).post("/inbox/1/gate", data=form)
        page.goto(server.url + late.headers["location"])
        expect(page.locator("#outcome")).to_contain_text("It did not land. Nothing was applied")

        ann = add_user(site, "ann", "admin")
        asked = {"intent": "Look", "kind": "review", "repository": {"name": "shop"}}
        assert client_for(site, ann).post("/api/flights", json=asked).status_code == 201
        loosened = repo.commit("Relax", {narrowing: "obligations: {}\n"})
        assert client_for(site, ann).post("/api/flights", json=asked).status_code == 201
        page.goto(f"{server.url}/inbox")
        page.get_by_label("Token").fill(ann)
        page.keyboard.press("Enter")
        page.get_by_role("button", name="Approve").click()
        expect(page.locator("#outcome")).to_contain_text("Landed. The rules changed")
        page.goto(f"{server.url}/rules/history")
        expect(page.locator(".edits h2").nth(0)).to_contain_text(f"Commit {loosened[:7]} by")
        expect(page.locator(".edits h2").nth(1)).to_contain_text(f"Commit {tightened[:7]} by")
        expect(page.locator(".edits").first).to_contain_text(f"{loosened[:7]} · approved by ann in flight 3")


def test_open_pages_show_that_someone_else_has_answered_and_keep_the_reason(page, tmp_path):
    base = root({"widen": approver(when="envelope widens")})
    apply_rules(tmp_path, base, review=kind(loop("5m")))
    for minutes in ("20m", "30m"):
        apply_rules(tmp_path, base, code=3, review=kind(loop(minutes)))
    site = make_site(Idle)
    with running_server(site) as server:
        page.goto(server.link)
        page.goto(f"{server.url}/flights/1")
        page.get_by_label("Reason").fill("Too long.")
        (inbox := page.context.new_page()).set_viewport_size({"width": 360, "height": 740})
        inbox.goto(f"{server.url}/inbox")
        places = [button.bounding_box() for button in inbox.get_by_role("button", name="Reject").all()]

        tailplane("stop", 1)

        expect(page.get_by_label("this was not sent")).to_have_value("Too long.")
        expect(page.locator("aside")).to_contain_text("Not answered")
        expect(card(inbox, 1)).to_contain_text("It has been answered or withdrawn")
        expect(card(inbox, 1).get_by_role("button", name="Approve")).to_be_disabled()
        expect(card(inbox, 2).get_by_role("button", name="Approve")).to_be_enabled()
        assert [button.bounding_box() for button in inbox.get_by_role("button", name="Reject").all()] == places
        page.context.clear_cookies()
        expect(card(inbox, 2)).to_contain_text("You are signed out")


def test_a_gate_that_moves_up_takes_no_click_meant_for_the_one_that_closed(page):
    site = make_site(Idle)
    flight = ScriptedFlight(site.store, envelope({"first": human(), "second": human()}))
    flight.work(PROPOSAL, COMPLETED)
    approve = page.get_by_role("button", name="Approve")
    with running_server(site) as server:
        page.clock.install()
        page.goto(server.link)
        page.goto(f"{server.url}/flights/1")
        expect(approve).to_have_count(2)
        page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 60)

        tailplane("approve", 1, "first", code=3)

        expect(approve).to_have_count(1)
        expect(approve).to_have_css("pointer-events", "none")
        page.clock.run_for(2000)
        expect(approve).to_have_css("pointer-events", "auto")
