"""The viewer on a long log, and an export opened from disk."""

import pytest
from playwright.sync_api import expect

from tests.support.cited_flights import FAILURE, MARKUP, ODD_PATH, diagnose, investigate, shop, write_log
from tests.support.cli import tailplane
from tests.support.server import running_server

pytestmark = [pytest.mark.service, pytest.mark.usefixtures("outside_any_checkout")]

# At 20 pixels a row, this is past the tallest element that Chromium lays out.
LINES = 1_700_000


def row(page, n):
    return page.locator(".viewer .rows > div").filter(has=page.locator(f"i:text-is('{n}')")).locator("span")


def sees(page, n, text):
    expect(row(page, n)).to_have_text(text)
    expect(row(page, n)).to_be_in_viewport()


def assert_markup_stayed_text(page):
    assert page.evaluate("window.ran") is None
    expect(page.locator("main img, dialog img, b:text-is('loud'), a[href^='javascript' i]")).to_have_count(0)


def test_a_long_log_is_scrolled_and_searched_by_keyboard(page, monkeypatch, tmp_path):
    log = write_log(tmp_path, LINES, 1_234_567, at_40="wide " * 9_000 + "needle", at_1600000="a Needle")
    diagnose(monkeypatch, shop(tmp_path), log, 1_234_567)
    with running_server() as server:
        page.goto(server.link)
        page.goto(f"{server.url}/flights/1")
        citation = page.get_by_role("button", name="log 1234567")
        citation.click()
        sees(page, 1_234_567, FAILURE)
        expect(page.locator(".viewer .cited span")).to_have_text([FAILURE])
        assert page.locator(".viewer .rows > div").count() < 60

        page.keyboard.press("End")
        sees(page, LINES, f"step {LINES}")
        page.keyboard.press("Home")
        sees(page, 1, "step 1")
        page.locator(".viewer .lines").evaluate("lines => lines.scrollTop = lines.scrollHeight")
        sees(page, LINES, f"step {LINES}")
        page.keyboard.type("g1,000,001\n")
        sees(page, 1_000_001, "step 1000001")
        page.locator(".viewer .lines").hover()
        page.mouse.wheel(0, 2_000)
        sees(page, 1_000_101, "step 1000101")
        page.keyboard.type("/needle\n")
        sees(page, 1_600_000, "a Needle")
        page.keyboard.press("Escape")
        page.keyboard.press("n")
        expect(row(page, 40).locator("mark")).to_be_in_viewport()
        page.keyboard.press("c")
        sees(page, 1_234_567, FAILURE)
        assert_markup_stayed_text(page)
        page.keyboard.press("Escape")
        expect(citation).to_be_focused()

        (tmp_path / "shop").rename(tmp_path / "moved")
        page.get_by_role("button", name="src/tax.py:100").click()
        expect(page.get_by_role("alert")).to_contain_text("has moved or lost its commit")
        sees(page, 100, "RATE = 2")


def test_an_export_works_from_disk_and_asks_for_nothing(page, monkeypatch, tmp_path):
    repo = shop(tmp_path)
    diagnose(monkeypatch, repo, write_log(tmp_path, 300, 200), 200)
    investigate(monkeypatch, repo)
    tailplane("export", 1)
    with running_server() as server:
        page.goto(server.link)
        page.goto(f"{server.url}/flights/2")
        assert_markup_stayed_text(page)
        with page.expect_download() as download:
            page.get_by_role("link", name="Export").click()
        download.value.save_as(tmp_path / download.value.suggested_filename)
    page.goto("about:blank")
    files, asked = [(tmp_path / f"flight-{n}.html").as_uri() for n in (1, 2)], []
    page.on("request", lambda request: asked.append(request.url))

    page.goto(files[0])
    expect(page.locator("#result")).to_contain_text(MARKUP)
    page.get_by_role("button", name="log 200").click()
    sees(page, 200, FAILURE)
    page.keyboard.type("/step 239\n")
    sees(page, 239, "step 239")
    page.get_by_role("searchbox").fill("step 299")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog").get_by_role("status")).to_contain_text("Not in lines 160 to 240 of 300")
    page.get_by_role("dialog").get_by_role("button", name="Close").click()
    page.get_by_role("button", name=f"{ODD_PATH}:1").click()
    sees(page, 1, f"# {MARKUP}")
    assert_markup_stayed_text(page)

    page.goto(files[1])
    expect(page.locator("#result")).to_contain_text("[run](javascript:window.ran=1)")
    expect(page.locator("#trace")).to_contain_text("The rate was raised")
    page.locator("#ledger-E1").get_by_role("button", name="src/tax.py:100").click()
    sees(page, 99, "BAND_99 = 99")
    sees(page, 101, 'KEY = "[redacted]"')
    assert_markup_stayed_text(page)
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Replay").click()
    expect(page.get_by_role("group", name="Replay")).to_be_visible()
    assert asked == files
