import pytest
from playwright.sync_api import expect

from tests.support.listed import at_a_gate, with_a_question
from tests.support.server import Idle, add_user, make_site, running_server

pytestmark = pytest.mark.service


def sign_in(page, server, token):
    page.context.clear_cookies()
    page.goto(f"{server.url}/sign-in")
    page.fill("[name=token]", token)
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Inbox").click()


def test_a_gate_is_refused_without_the_role_and_approved_with_it(page):
    site = make_site(Idle)
    gated, asking = at_a_gate(site), with_a_question(site)
    member, lead = add_user(site, "bo"), add_user(site, "lee", "lead")
    with running_server(site) as server:
        sign_in(page, server, member)
        expect(page.locator("summary", has_text="bo does not have the role lead")).to_be_visible()
        expect(page.get_by_role("button", name="Approve", include_hidden=True)).to_have_count(0)
        page.get_by_label("Your answer").fill("Round up.")
        page.get_by_role("button", name="Send the answer").click()
        expect(page.get_by_text("Nothing waits for you")).to_be_visible()

        sign_in(page, server, lead)
        expect(page.get_by_text("Round the tax")).to_be_visible()
        page.get_by_role("button", name="Reject").click()
        expect(page.get_by_role("alert")).to_contain_text("needs a reason")
        page.get_by_role("button", name="Approve").click()
        expect(page.get_by_text("Nothing needs a person")).to_be_visible()

        page.get_by_role("link", name="See all flights").click()
        page.get_by_role("searchbox").fill("round")
        page.keyboard.press("Enter")
        expect(page.locator(".flight-rows li")).to_contain_text(["Landed"])
        expect(page.locator(".flight-rows li")).to_have_count(1)

    assert (gated.view.ending, asking.view.waiting) == ("landed", "runner")
