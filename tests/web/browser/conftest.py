import pytest
from playwright.sync_api import expect

from tests.support.browser import new_page, running_chromium

expect.set_options(timeout=40_000)


# Playwright keeps an event loop running on this thread, so it must end before other folders' tests start theirs.
@pytest.fixture(scope="package")
def browser():
    with running_chromium() as running:
        yield running


@pytest.fixture
def page(browser):
    with new_page(browser) as opened:
        yield opened
