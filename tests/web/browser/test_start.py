import re

import pytest
from playwright.sync_api import expect

from tests.support.forges.git_folder import GitFolder
from tests.support.sandbox import use_sandbox
from tests.support.server import Idle, make_site, running_server

pytestmark = pytest.mark.service
LOG = "collected 1 item\nFAILED tests/test_cart.py::test_total - KeyError: 'currency'\n"
HAND_OVER = """([event, text, name, form = ""]) => {
  const data = new DataTransfer();
  if (name) data.items.add(new File([text], name));
  else data.setData("text/plain", text);
  const options = { bubbles: true, cancelable: true, dataTransfer: data, clipboardData: data };
  const box = document.querySelector(`${form} textarea`);
  box.dispatchEvent(new (event === "drop" ? DragEvent : ClipboardEvent)(event, options));
}"""


@pytest.fixture
def server(page, github, tmp_path, monkeypatch):
    shop = GitFolder(tmp_path.resolve() / "shop")
    shop.commit("Add the cart", {"cart.py": "total = 1\n"})
    monkeypatch.setenv("TAILPLANE_REPOS", str(shop.path))
    with running_server(make_site(Idle)) as running:
        page.goto(running.link)
        yield running
        page.goto("about:blank")


def opened(page, server):
    """The flight that the page went to. Leaves it on the start page again."""
    page.wait_for_url(re.compile(r"/flights/\d+$"), wait_until="commit")
    flight = int(page.url.rpartition("/")[2])
    page.goto(server.url)
    return server.site.store.records.opening(flight)


def test_a_log_is_typed_chosen_dropped_or_pasted(page, server):
    diagnose, logs = page.get_by_role("button", name="Diagnose"), []
    expect(page.get_by_text("No flights yet")).to_be_visible()
    file = {"name": "<i>ci.log", "mimeType": "text/plain", "buffer": LOG.encode()}

    for give in (
        lambda: page.get_by_label("A run's URL, or its log").fill(LOG),
        lambda: page.locator("#file").set_input_files(file),
        lambda: page.evaluate(HAND_OVER, ["drop", LOG, "dropped.log"]),
        lambda: page.evaluate(HAND_OVER, ["paste", LOG * 5000, None]),
    ):
        give()
        diagnose.click()
        intent = opened(page, server).intent
        logs.append((intent.text, b"".join(server.site.store.blobs.read(intent.subject.logs[0].blob)).decode()))

    assert logs == [("pasted log", LOG), ("<i>ci.log", LOG), ("dropped.log", LOG), ("pasted log", LOG * 5000)]
    expect(page.locator(".recent li a")).to_have_text(["pasted log", "dropped.log", "<i>ci.log", "pasted log"])


def test_an_error_is_shown_in_place_and_loses_nothing(page, server, github, monkeypatch):
    use_sandbox(monkeypatch)
    run, source = github.add_run(), page.get_by_label("A run's URL, or its log")
    run.add_job("test", LOG)
    github.fail("/actions/runs/", 404, times=1)
    source.fill(run.url)
    source.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("acme/shop")
    expect(source).to_have_value(run.url)
    source.press("Enter")
    assert opened(page, server).intent.text == run.url

    page.get_by_text("Start another kind of flight").click()
    form = page.locator("#other")
    form.get_by_label("What is it for?").fill("Where is the total?")
    form.get_by_label("Repository").fill("<b>nowhere")
    form.get_by_role("button", name="Start").click()
    expect(form.get_by_role("alert")).to_contain_text("no repository '<b>nowhere'")
    form.get_by_label("Repository").fill("shop")
    form.get_by_role("button", name="Start").click()
    question = opened(page, server)
    assert (question.intent.text, question.repository.name) == ("Where is the total?", "shop")

    page.get_by_text("Start another kind of flight").click()
    form.get_by_label("Kind").select_option("fix")
    page.evaluate(HAND_OVER, ["drop", LOG, "ci.log", "#other"])
    form.get_by_label("Last good commit").fill("nowhere")
    form.get_by_label("Most runs").fill("30")
    form.get_by_role("button", name="Start").click()
    expect(form.get_by_role("alert")).to_contain_text("nowhere is not a commit in the server's checkout")
    form.get_by_label("Last good commit").fill("a b")
    form.get_by_role("button", name="Start").click()
    expect(form.get_by_role("alert")).to_contain_text("The last good commit has a character")
    form.get_by_label("Last good commit").fill(" HEAD ")
    form.get_by_role("button", name="Start").click()
    fix = opened(page, server)
    assert (fix.intent.base, fix.running.runs) == (question.repository.commit, 30)

    source.fill(LOG)
    page.locator("#diagnose").get_by_label("Last good commit").fill("HEAD")
    page.get_by_role("button", name="Diagnose").click()
    assert opened(page, server).intent.base == question.repository.commit


def test_a_link_among_words_is_followed_and_a_ticket_is_attached_not_named(page, server, github):
    run, link = github.add_run(), github.add_issue("acme/shop", "Guests cannot pay", "It asks for a currency.")
    run.add_job("test", LOG)
    source, form = page.get_by_label("A run's URL, or its log"), page.locator("#other")
    source.fill("build.log")
    source.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("only a file's name")
    source.fill("Why do I get KeyError: 'currency'")
    page.get_by_role("button", name="Diagnose").click()
    expect(page.get_by_role("alert")).to_contain_text("That is a question")
    source.fill("Can't find module cart. Did you mean carts?")
    page.get_by_role("button", name="Diagnose").click()
    assert opened(page, server).intent.text == "pasted log"
    source.fill(remark := f"Hello,\nthis is red:\n{run.url}, since Monday\nThanks")
    source.press("Enter")
    intent = opened(page, server).intent
    assert (intent.subject.run.url, intent.text) == (run.url, remark)
    source.fill(remark := f"{run.url.partition('://')[2]} is red again")
    page.get_by_role("button", name="Diagnose").click()
    intent = opened(page, server).intent
    assert intent.text == remark
    assert intent.subject.run.url == run.url

    def ask(words):
        page.get_by_text("Start another kind of flight").click()
        form.get_by_label("What is it for?").fill(words)
        form.get_by_role("button", name="Start").click()

    def ticket_of(intent):
        return b"".join(server.site.store.blobs.read(intent.subject.blob)).decode()

    ask(question := f"Is ({link}) about the cart?")
    intent = opened(page, server).intent
    assert "It asks for a currency." in ticket_of(intent)
    assert (intent.headline, intent.item) == (question, None)

    ask("ticket.md")
    expect(form.get_by_role("alert")).to_contain_text("only a file's name")
    page.evaluate(HAND_OVER, ["drop", "# Round the total\n", "ticket.md", "#other"])
    expect(form.locator(".chosen")).to_contain_text("ticket.md")
    form.get_by_role("button", name="Start").click()
    assert ticket_of(opened(page, server).intent) == "# Round the total\n"
    assert len(server.site.store.records.recent(10)) == 5


def test_an_expired_session_loses_neither_the_words_nor_the_choices(page, server):
    form, source = page.locator("#other"), page.get_by_label("A run's URL, or its log")
    source.fill(LOG)
    page.get_by_text("Start another kind of flight").click()
    form.get_by_label("Kind").select_option("fix")
    form.get_by_label("Last good commit").fill("Not sent, since a survey has no such field.")
    form.get_by_label("Kind").select_option("survey")
    form.get_by_label("What is it for?").fill("Where is the total?")
    form.get_by_label("Repository").fill("")
    page.context.clear_cookies()
    form.get_by_role("button", name="Start").click()
    form.get_by_role("alert").get_by_role("link", name="Sign in").click()
    page.get_by_label("Link").fill(server.link)
    page.keyboard.press("Enter")

    form.get_by_role("button", name="Start").click()
    expect(form.get_by_role("alert")).to_contain_text("This cannot start: survey needs a repository")
    form.get_by_label("Repository").fill("shop")
    form.get_by_role("button", name="Start").click()
    assert opened(page, server).intent.text == "Where is the total?"
    expect(source).to_have_value(LOG)
    expect(form.locator("textarea")).to_have_value("")


def test_nothing_that_was_given_is_left_out_unsaid(page, server, github):
    form, source = page.locator("#other"), page.get_by_label("A run's URL, or its log")
    words, start = form.get_by_label("What is it for?"), form.get_by_role("button", name="Start")
    source.fill(r'"C:\My logs\build.log"')
    page.get_by_role("button", name="Diagnose").click()
    expect(page.get_by_role("alert")).to_contain_text("only a file's name")
    page.get_by_text("Start another kind of flight").click()
    for copied in (r'"C:\My tickets\tax.md"', "'tax.md'", "file:///tickets/tax.md"):
        words.fill(copied)
        with page.expect_response("**/api/flights") as refused:
            start.click()
        assert "only a file's name" in refused.value.json()["detail"]

    words.fill("Look only at the rounding.")
    ticket = {"name": "tax.md", "mimeType": "text/plain", "buffer": "# The café's tax\r\n".encode("cp1252")}
    page.locator("#ticket").set_input_files(ticket)
    start.click()
    expect(form.get_by_role("alert")).to_contain_text("the text or the file, not both")
    words.fill("")
    start.click()
    assert "Some characters of tax.md could not be read" in opened(page, server).intent.caveats[0]

    page.get_by_text("Start another kind of flight").click()
    words.fill(f"What broke {github.add_run().url}?")
    start.click()
    assert opened(page, server).intent.caveats == ("The linked run was not read: diagnose it to read its log.",)
