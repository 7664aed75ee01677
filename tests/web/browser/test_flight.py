"""A flight's page in Chromium, against a real server and scripted models."""

import re
from contextlib import ExitStack
from threading import Event

import pytest
from playwright.sync_api import expect

from tailplane.facts.loop import Notice
from tests.support.browser import new_page
from tests.support.cli import SHOP_LOG, shop_in, use
from tests.support.forges.git_folder import GitFolder
from tests.support.listed import at_a_gate
from tests.support.models import ScriptedModel, call, cite, diagnosis, fail, hang, say
from tests.support.relay import Relay
from tests.support.rules import PRODUCES, apply_rules, human, kind, loop
from tests.support.server import Idle, add_user, client_for, make_site, running_server

pytestmark = [pytest.mark.service, pytest.mark.usefixtures("outside_any_checkout")]

ERROR = cite("log", 25, "E       KeyError: 'currency'")
MARKUP = "<img src=x class=planted onerror=alert(1)>"


@pytest.fixture
def serve(monkeypatch):
    with ExitStack() as stack:

        def serve(*script, repo=None):
            model = stack.enter_context(ScriptedModel("openai", *script))
            use(monkeypatch, model.env() | {"TAILPLANE_MODEL": model.name})
            use(monkeypatch, {"TAILPLANE_REPOS": str(repo)} if repo else {})
            return stack.enter_context(running_server()), model

        yield serve


def once(released, reply):
    return lambda _: released.wait(120) and reply


def upload(page, link, log=SHOP_LOG):
    page.goto(link)
    page.set_input_files("#file", log)
    page.get_by_role("button", name="Diagnose").click()
    page.wait_for_url(re.compile(r"/flights/\d+$"))


def phases(page):
    return page.locator(".phases li").evaluate_all("all => all.map(one => one.dataset.state)")


def rows(page, which=""):
    return page.locator(f"#trace > *{which}").evaluate_all("all => all.map(one => Number(one.dataset.seq))")


def test_upload_watch_reload_lose_the_connection_click_a_citation_and_replay(page, serve, tmp_path):
    reloaded, dropped = Event(), Event()
    server, _ = serve(
        call("read_file", saying="First, the source.", path="shop/invoice.py"),
        once(reloaded, call("read_log", saying="Then the log.", first=20, last=25)),
        once(dropped, say("Guests have no currency.")),
        diagnosis(ERROR, root_cause="The default is gone."),
        repo=shop_in(tmp_path),
    )
    trace, result = page.locator("#trace"), page.locator("#result")
    with Relay(server.url) as relay:
        upload(page, server.link.replace(server.url, relay.url))
        expect(trace.locator(".call")).to_have_count(1)
        page.reload()
        trace.locator(".call summary").click()
        expect(trace.locator(".call pre")).to_contain_text("def total_line")
        reloaded.set()
        expect(trace.locator(".call")).to_have_count(2)
        assert phases(page) == ["done", "done", "started", "pending"]
        expect(result).to_have_count(0)

        relay.cut()
        expect(page.locator("#connection")).to_contain_text("dropped")
        dropped.set()
        expect(result).to_contain_text("The default is gone.")
        expect(page.locator(".flight-heading")).to_contain_text("Landed")
        expect(page.locator("#connection")).to_be_hidden()
        everything = [entry.seq for entry in server.site.store.records.entries(1)]
        assert rows(page) == everything
        expect(trace.locator(".call pre").first).to_be_visible()
        expect(page.locator(".meter", has_text="Tool calls")).to_contain_text("2 of 6")
        expect(result).not_to_contain_text("First pass")

        result.locator(".cite").first.click()
        expect(page.get_by_role("dialog")).to_contain_text("def total_line(order):")
        page.keyboard.press("Escape")
        with page.expect_download() as download:
            page.get_by_role("link", name="Export").click()
        assert "The default is gone." in download.value.path().read_text()

    page.get_by_role("button", name="Replay").click()
    page.get_by_label("Position").fill("3")
    assert rows(page, ":not([hidden])") == everything[:3]
    assert phases(page)[2:] == ["pending", "pending"]
    expect(result).to_be_hidden()
    page.get_by_label("Speed").fill("0.01")
    page.get_by_role("button", name="Play", exact=True).click()
    page.get_by_role("button", name="Pause").click()
    expect(result).to_be_hidden()
    page.get_by_label("Speed").fill("500")
    page.get_by_role("button", name="Play", exact=True).click()
    expect(result).to_be_visible()
    page.wait_for_selector("#flight:not(.partway)")
    assert (rows(page, ":not([hidden])"), phases(page)) == (everything, ["done"] * 4)


def test_stop_aborts_the_request_and_leaves_the_trace(page, serve):
    server, model = serve(hang("So far so good.\n"))
    upload(page, server.link)
    expect(page.locator("#trace")).to_contain_text("So far so good.")
    clock = page.locator("[data-running-since] .muted")
    expect(clock).not_to_have_text(clock.inner_text())

    page.get_by_role("button", name="Stop").click()

    assert model.hung_up.wait(15)
    expect(page.locator(".flight-heading")).to_contain_text("Stopped")
    expect(page.locator("#trace")).to_contain_text("So far so good.")
    expect(page.locator("#result")).to_have_count(0)
    expect(page.locator(".meter", has_text="Tokens")).to_contain_text("at least 0")
    assert phases(page)[2] == "stopped"


def test_work_that_waits_is_stopped_only_when_confirmed(page, serve):
    flight = at_a_gate(make_site(Idle))
    server, _ = serve(say("Unused."))
    page.goto(server.link)
    page.goto(f"{server.url}/flights/1")

    # If showing this link moved the page, the click would miss.
    page.get_by_role("link", name="Skip to the content").focus()
    page.get_by_role("button", name="Stop…").click()
    expect(page.get_by_role("button", name="Keep it")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.get_by_role("alertdialog")).to_be_hidden()
    assert flight.stands == ("evaluated", "gate")

    for key in ("Enter", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".flight-heading")).to_contain_text("Stopped")


def test_a_failed_phase_is_marked_and_a_log_stays_text_in_the_first_pass(page, serve, tmp_path):
    log = tmp_path / f"{MARKUP}.log"
    log.write_text(SHOP_LOG.read_text().replace("'currency'", f"'{MARKUP}'"))
    server, _ = serve(fail(400, MARKUP))
    upload(page, server.link, log)

    expect(page.locator("[data-panel=standing]")).to_contain_text("Failed in the investigate phase")
    assert phases(page)[2:] == ["failed", "pending"]
    expect(page.locator("#result")).to_contain_text("First pass, no model")
    for part in ("h1", "#result", "[data-panel=standing]"):
        expect(page.locator(part)).to_contain_text(MARKUP)
    expect(page.locator(".planted")).to_have_count(0)


def sign_in(page, server, token):
    page.goto(f"{server.url}/flights/1")
    page.locator("[name=token]").fill(token)
    page.keyboard.press("Enter")
    page.wait_for_selector("#flight")


def test_a_question_and_a_gate_are_answered_in_place_by_one_with_the_role(browser, page, serve, tmp_path):
    repo, path = GitFolder(tmp_path / "shop"), f"{MARKUP}.py"
    repo.commit("Start", {path: "RATE = 1\n"})
    moves, produces = ["edit", "propose-landing", "read"], [*PRODUCES, "change.manifest"]
    gate = human("lead", evidence=["change.manifest"])
    apply_rules(tmp_path, fix=kind(loop(moves=moves), {"sign-off": gate}, produces=produces))
    watching = Event()
    server, _ = serve(
        call("ask", question=f"Which rate? {MARKUP}"),
        say("Asked."),
        once(watching, call("edit_file", saying=MARKUP, path=path, old="RATE = 1", new="RATE = 5")),
        call("propose_landing", title=MARKUP, description=f"![pixel](https://example.com/pixel.png) {MARKUP}"),
        say("Done."),
        repo=repo.path,
    )
    ann, bob, lee = (add_user(server.site, *one) for one in (("ann",), ("bob",), ("lee", "member", "lead")))
    asked = {"intent": f"Raise it {MARKUP}", "kind": "fix", "repository": {"name": "shop"}}
    assert client_for(server.site, ann).post("/api/flights", json=asked).status_code == 201
    requested = []
    page.on("request", lambda request: requested.append(request.url))

    def record_grows(text):
        with server.site.store.records.locked(1) as record:
            record.append(Notice(text=text))
        expect(page.locator("#trace")).to_contain_text(text)

    sign_in(page, server, lee)
    expect(page.locator(".flight-heading")).to_contain_text("Has a question")
    page.get_by_label("Your answer").fill("Fi")
    record_grows("Meanwhile.")
    page.keyboard.type("ve.")
    page.get_by_role("button", name="Send the answer").click()
    expect(page.locator("[data-panel=decisions]")).to_contain_text(re.compile(r"lee answered\s*Five\."))

    with new_page(browser) as other:
        sign_in(other, server, bob)
        watching.set()
        expect(other.locator(".decision")).to_contain_text("bob does not have the role lead")
        expect(other.get_by_role("button", name="Approve")).to_have_count(0)

        expect(page.locator(".decision .diff .added")).to_contain_text("RATE = 5")
        for part in ("h1", "#trace", ".decision blockquote.prose", ".decision .diff"):
            expect(page.locator(part)).to_contain_text(MARKUP)
        expect(page.locator("main img, .planted")).to_have_count(0)
        page.set_viewport_size({"width": 240, "height": 700})
        # Both at one moment, since the live parts above them may still move.
        removed, added = page.locator(".decision .diff").evaluate(
            "diff => [...diff.querySelectorAll('.removed span, .added span')].map(one => one.getBoundingClientRect())"
        )
        assert (added["x"], added["y"]) == (removed["x"], pytest.approx(removed["y"] + removed["height"]))
        assert page.locator(".decision .diff-rows").evaluate("rows => rows.scrollWidth <= rows.clientWidth")
        expect(page.locator(".decision .hint")).to_have_text("Needed to reject. A new attempt is told.")
        page.get_by_label("Reason").fill("Looks right.")
        record_grows("And again.")
        expect(page.get_by_label("Reason")).to_have_value("Looks right.")

        server.site.store.accounts.set_roles("lee", ("member",))
        with page.expect_response(re.compile("/gate$")) as refused:
            page.get_by_role("button", name="Approve").click()
        assert refused.value.status == 403
        expect(page.locator("main")).to_contain_text("lee does not have the role lead")

        server.site.store.accounts.set_roles("lee", ("member", "lead"))
        page.goto(f"{server.url}/flights/1")
        page.get_by_role("button", name="Approve").click()
        expect(other.locator(".flight-heading")).to_contain_text("Landed")
        expect(other.locator("#trace")).to_contain_text("lee approved sign-off")
        expect(other.locator("[data-panel=obligations] li", has_text="sign-off")).to_contain_text("Met")
        expect(other.locator("[data-panel=change] .added")).to_contain_text("RATE = 5")
    assert all(url.startswith(server.url) for url in requested)
