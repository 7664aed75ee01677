"""Playwright on Debian's Chromium, for tests marked `service`. They take the `page` fixture."""

import shutil
from contextlib import contextmanager

import pytest

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]

# The texts that run off the side of the screen or lie on another. What is clipped or scrolls is left out.
MISLAID = """() => {
  const overflows = (one) => one.scrollWidth + one.scrollHeight > one.clientWidth + one.clientHeight;
  const clips = (one) => one !== document.body
    && ((getComputedStyle(one).overflowX !== "visible" && overflows(one)) || clips(one.parentElement));
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), range = new Range(), lines = [];
  for (let node; (node = walker.nextNode()); ) {
    if (!node.data.trim() || !node.parentElement.checkVisibility() || clips(node.parentElement)) continue;
    range.selectNode(node);
    for (const box of range.getClientRects()) lines.push({ box, text: node.data.trim().slice(0, 40) });
  }
  const cross = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 2
    && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > a.height / 3;
  const found = lines.filter(({ box }, at) =>
    box.left < 0 || box.right > innerWidth || lines.slice(0, at).some((other) => cross(box, other.box)));
  const wide = document.documentElement.scrollWidth > innerWidth ? ["(the page scrolls sideways)"] : [];
  return [...new Set(found.map(({ text }) => text)), ...wide];
}"""


def use_large_text(page):
    """Double the browser's own font size, as its settings do."""
    page.context.new_cdp_session(page).send("Page.setFontSizes", {"fontSizes": {"standard": 32, "fixed": 26}})


@contextmanager
def running_chromium():
    from playwright.sync_api import sync_playwright

    if not (program := shutil.which("chromium")):
        pytest.skip("Run .ci/fetch-chromium.")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program, args=FLAGS) as browser:
        yield browser


@contextmanager
def new_page(browser, **options):
    """With cookies of its own. A script's error, or anything that the page's policy refuses, fails the test."""
    faults = []
    with browser.new_context(**options) as context:
        context.set_default_timeout(40_000)
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
        yield page
    assert not faults
