"""No page gives a flag, a command or a header as its advice."""

import ast
import html
import re
from pathlib import Path

import pytest

import tailplane
from tailplane.facts.lifecycle import Ended
from tailplane.facts.loop import LoopEnded, Notice
from tailplane.web.remedies import for_a_page
from tests.flights.lifecycle.scripted import ScriptedFlight, envelope
from tests.support.server import Idle, client_for, make_site, session_for, stranger_for

SOURCE = Path(tailplane.__file__).parent
FOR_A_TERMINAL = re.compile(
    r"(?<![\w-])--[a-z]{2}|(?:`|<code>|: )tailplane [a-z]+|`(?:git|gh) [a-z]"
    r"|Authorization|(?:Host|Origin) header|CSRF token"
)
# Whatever these say goes to a terminal, a model, a forge or a program, and is never a page's reason or error.
NEVER_ON_A_PAGE = (
    "cli/",
    "mcp/",
    "evaluation/",
    "logs/advice.py",
    "logs/formats/",
    "agent/tools/",
    "agent/prompting/",
    "drivers/host.py",
    "drivers/embedded.py",
    "reports/repairs.py",
    "drivers/fleet/",
    "flights/leases.py",
    "flights/access.py",
    "flights/intents/previews.py",
    "flights/queries/verifying.py",
    "flights/rulebook/folders.py",
    "runner/landing/pull_request_text.py",
    "runner/tool_fixes.py",
    "rules/loading/shipped.py",
    "rules/sections.py",
    "store/accounts.py",
    "store/postgresql/database.py",
    "web/server.py",
    "web/api/hosting.py",
    "web/remedies.py",
)
# These refuse what only a command or a runner can ask for.
NEVER_ASKED_BY_A_PAGE = (
    "--tests holds a secret",
    "leave --tests out",
    "leave --unsandboxed out",
    "--base and --baseline",
    "leave out --wait",
    "point --repo at one",
    "correct --repo",
    "`tailplane verify N`",
    "`tailplane rules history",
    "with --repository",
    "to apply: ",
    "pass one of",
    "pass its checkout",
    "change --label",
    "token NAME`",
    "cmake --build",
)


def messages(node):
    """Each string of several words that is not a docstring, with 1 for whatever is put into it."""
    match node:
        case ast.Expr(value=ast.Constant()):
            return
        case ast.Constant(value=str(text)):
            yield text
        case ast.JoinedStr():
            yield "".join(part.value if isinstance(part, ast.Constant) else "1" for part in node.values)
        case _:
            for child in ast.iter_child_nodes(node):
                yield from messages(child)


def test_every_message_that_can_reach_a_page_has_a_remedy_for_it():
    left = [
        f"{name}: {message}"
        for path in SOURCE.rglob("*.py")
        if not (name := path.relative_to(SOURCE).as_posix()).startswith(NEVER_ON_A_PAGE)
        for message in messages(ast.parse(path.read_text()))
        if len(message.split()) > 3
        and "\n" not in message
        and "(?" not in message
        and FOR_A_TERMINAL.search(for_a_page(message))
        if not any(words in message for words in NEVER_ASKED_BY_A_PAGE)
    ]
    assert not left, "\n".join(["Add a remedy to web/remedies.py for:", *left])


def test_no_template_names_a_flag_or_a_command():
    for path in (SOURCE / "web/templates").rglob("*.html"):
        assert not FOR_A_TERMINAL.search(re.sub(r"(?s)\{#.*?#\}", "", path.read_text())), path


def test_pages_word_stored_reasons_and_errors_for_themselves_and_the_api_does_not():
    site = make_site(Idle)
    reason = "The model m is down (try --later); try again later or choose another with --model."
    notice = Notice(text="The run is still going, so more jobs may fail: add --wait to wait for them.", caveat=True)
    ScriptedFlight(site.store, envelope()).work(notice, LoopEnded(outcome="failed", reason=reason))
    browser, program = session_for(site), client_for(site)
    from_a_script = {"X-CSRF-Token": browser.csrf}
    shown = [
        *map(browser.get, ("/flights/1", "/flights/1?acted=1", "/flights/9999", "/trends?days=0", "/rules?kind=zzz")),
        browser.post("/flights/1/dispute", data={"csrf": browser.csrf}),
        browser.post("/flights/1/stop", data={"csrf": browser.csrf}),
        browser.post("/flights/1/stop"),
        browser.get("/flights/9999", headers={"Accept": "application/json"}),
        browser.post("/api/flights", json={"intent": "Why?", "kind": "investigate"}, headers=from_a_script),
        stranger_for(site).post("/flights/1/stop"),
    ]
    for response in shown:
        text = html.unescape(response.text).replace("try --later", "")
        assert not FOR_A_TERMINAL.search(text), (response.url, FOR_A_TERMINAL.search(text))
    assert "(try --later); try again later." in shown[0].text
    assert "The <code>days</code> in the address should be" in shown[3].text
    assert program.get("/api/flights/1").json()["reason"] == reason
    assert "`tailplane flights`" in program.get("/api/flights/9999").json()["detail"]


@pytest.mark.parametrize(
    ("offered", "said"), [("openai:a", "offers no other model"), ("openai:a\nopenai:b", "You can choose another model")]
)
def test_another_model_is_advised_only_where_one_is_offered(monkeypatch, offered, said):
    monkeypatch.setenv("TAILPLANE_MODELS", offered)
    site = make_site(Idle)
    asked = {"kind": "diagnose", "model": "openai:a"}
    upload = (client := client_for(site)).post("/api/uploads", content=b"error: no oven\n").json()["upload"]
    client.post("/api/flights", json=asked | {"logs": [upload]}).raise_for_status()
    with site.store.records.locked(1) as record:
        record.append(Ended(ending="failed", reason="The model a declined to answer; choose another with --model."))

    text = session_for(site).get("/flights/1").text

    assert said in text
    assert ("choose another" in text) == ("openai:b" in offered)
