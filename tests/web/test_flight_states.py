"""What a flight's page says in each state: what is true, and once."""

import pytest

from tailplane.facts.intent import Intent, ItemSubject
from tailplane.facts.lifecycle import Opened, Released
from tailplane.facts.loop import Asked, PhaseChanged
from tests.flights.lifecycle.scripted import (
    BLOCKED,
    COMPLETED,
    FINISHED,
    PROPOSAL,
    ScriptedFlight,
    changed,
    envelope,
    human,
)
from tests.flights.lifecycle.scripted import exhausted as ran_out
from tests.support.listed import at_a_gate, recorded
from tests.support.server import Idle, client_for, make_site

MARKUP, ESCAPED = "<img src=x>", "&lt;img src=x&gt;"


@pytest.fixture
def site():
    return make_site(Idle)


def page_of(site, path="/flights/1"):
    response = client_for(site).get(path)
    assert response.status_code == 200
    assert MARKUP not in response.text
    return response.text


def test_a_conditional_obligation_is_not_described_as_if_it_held(site):
    ci = human("change.manifest touches", "src/ci/**", description="The change touches CI.")
    flight = ScriptedFlight(site.store, envelope({"ci": ci}))
    waiting = page_of(site)
    flight.work(PROPOSAL, changed("src/ci/run"), COMPLETED)

    assert "The change touches CI." not in waiting
    assert "if <code>change.manifest touches src/ci/**</code>" in waiting
    assert "The change touches CI." in page_of(site)


def test_a_gate_shows_the_work_once_and_the_export_still_has_it(site):
    at_a_gate(site)

    for text in (page_of(site), page_of(site, "/flights/1/export")):
        assert (text.count("Round once, in"), text.count("Files changed")) == (1, 1)


def test_the_checkpoint_is_folded_away(site):
    at_a_gate(site)

    for text in (page_of(site), page_of(site, "/flights/1/export")):
        folded = text.partition('data-key="checkpoint">')[2].partition("</details>")[0]
        assert "<b>Waiting at a gate.</b>" in text
        assert "<code>evaluated</code>, field <code>obligations.review</code>" in folded


def test_a_question_comes_before_a_gate_that_could_land_nothing(site):
    ScriptedFlight(site.store, envelope({"review": human()})).work(Asked(question=f"**Up**? {MARKUP}"), BLOCKED)

    shown, _, folded = page_of(site).partition('<details class="folded-gate"')

    assert f"<strong>Up</strong>? {ESCAPED}" in shown
    assert "Approve review?" not in shown
    assert "Approve review?" in folded


def test_a_reason_is_given_once_above_the_trace_and_once_in_it(site):
    ended = ran_out().model_copy(update={"reason": f"`{MARKUP}` ran out."})
    failed = PhaseChanged(phase="investigate", state="failed", detail=ended.reason)
    ScriptedFlight(site.store, envelope({"finished": FINISHED})).work(failed, ended)

    for text in (page_of(site), page_of(site, "/flights/1/export")):
        parts = text.partition("<aside")[0].split('id="trace"')
        assert [part.count(f"<code>{ESCAPED}</code> ran out.") for part in parts] == [1, 1]


def test_a_ticket_is_headed_by_its_title_and_can_be_read(site):
    body = f"The steps {MARKUP}"
    ticket = ItemSubject(address=None, title=f"Guests crash {MARKUP}", blob=site.store.blobs.put([body.encode()]))
    site.store.records.create(Opened(intent=Intent(text=f"{MARKUP}.md", subject=ticket), envelope=envelope(), by="ana"))

    text, served = page_of(site), client_for(site).get("/flights/1/results/1")

    assert f"<h1>Guests crash {ESCAPED}</h1>" in text
    assert 'data-source="/flights/1/results/1"' in text
    assert (served.text, served.headers["content-type"]) == (body, "text/plain; charset=utf-8")
    assert f"The steps {ESCAPED}" in page_of(site, "/flights/1/export")


def test_a_long_request_has_a_short_heading_and_is_kept_whole(site):
    recorded(site, asked := "Why is it slow? " * 40)

    text = page_of(site)

    assert f"<h1>{asked[:118]}…</h1>" in text
    assert asked in text


def test_the_trace_says_where_the_work_was_interrupted(site):
    flight = ScriptedFlight(site.store, envelope())
    flight.lease()
    with site.store.records.locked(flight.n) as record:
        record.append(Released(reason="Its runner went away."))

    assert '<b>Interrupted</b> <span class="muted">Its runner went away.' in page_of(site)


@pytest.mark.parametrize(("executor", "drawn"), [("frontier", True), ("human", False)])
def test_only_an_agents_work_has_phases_and_a_budget(site, executor, drawn):
    ScriptedFlight(site.store, envelope(executor=executor))

    text = page_of(site)

    assert ['class="phases"' in text, "<h2>Budget</h2>" in text] == [drawn, drawn]
