import re

import pytest

from tailplane.facts.lifecycle import GateAnswered, Rerun
from tailplane.facts.loop import LandingProposed
from tailplane.facts.record import every
from tailplane.web.pages import inbox
from tests.flights.lifecycle.scripted import BLOCKED, COMPLETED, QUESTION, ScriptedFlight, changed, envelope
from tests.support.listed import at_a_gate, with_a_question
from tests.support.server import Idle, add_user, client_for, make_site


@pytest.fixture
def site():
    return make_site(Idle)


def hidden(client):
    """What the inbox's last form would send by itself."""
    return dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', client.get("/inbox").text))


def queued(response):
    return [int(n) for n in re.findall(r">Flight (\d+)</a>", response.text)]


def test_a_gate_shows_the_work_as_text_and_an_approval_lands_it(site):
    marked_up = LandingProposed(title="<i>Round</i>", description="Once <script>x</script> ![](//a.example/x.png)")
    flight, lee = at_a_gate(site, proposal=marked_up), client_for(site, add_user(site, "lee", "lead"))
    shown = lee.get("/inbox").text.partition("<main")[2]
    assert "&lt;i&gt;Round&lt;/i&gt;" in shown
    assert "src/tax.py" in shown
    assert not re.search("<(script|img|i>)", shown)

    response = lee.post("/inbox/1/gate", data=hidden(lee) | {"decision": "approve", "back": "//a.example"})

    assert (response.status_code, response.headers["location"]) == (303, "/inbox?acted=1")
    assert (flight.stands, site.carrier.attended) == (("ended", "landed"), [1])
    assert "Nothing needs a person" in lee.get("/inbox").text


def test_a_rejection_needs_a_reason_and_an_old_page_cannot_approve_new_work(site):
    flight, client = at_a_gate(site), client_for(site)
    old = hidden(client)
    bare = client.post("/inbox/1/gate", data=old | {"decision": "reject", "text": " "})
    assert (bare.status_code, flight.view.waiting) == (400, "gate")
    assert "needs a reason" in bare.text

    client.post("/inbox/1/gate", data=old | {"decision": "reject", "text": "Wrong\r\nfile."})
    assert [(one.approved, one.reason) for one in every(flight.facts, GateAnswered)] == [(False, "Wrong\nfile.")]
    client.post("/inbox/1/steer", data=hidden(client) | {"decision": "resume"})
    flight.work(LandingProposed(title="Drop the tax", description="All of it."), changed("src/b.py"), COMPLETED)
    late = client.post("/inbox/1/gate", data=old | {"decision": "approve", "text": "Looks fine."})

    assert (late.status_code, flight.view.waiting) == (400, "gate")
    for words in ("not the one that was shown", "Drop the tax", "Looks fine."):
        assert words in late.text
    assert client.post("/inbox/1/gate", data=old | {"decision": "approve", "shown": ""}).status_code in (400, 422)


def test_nobody_approves_without_the_role_or_on_their_own_flight(site):
    flight = at_a_gate(site)
    form = hidden(client_for(site)) | {"decision": "approve", "text": "Fine by me."}
    for name, role, why in [("bo", "member", "does not have the role lead"), ("ana", "admin", "ana opened flight 1")]:
        client = client_for(site, add_user(site, name, role))
        shown, refused = client.get("/inbox"), client.post("/inbox/1/gate", data=form)

        assert "Nothing waits for you" in shown.text
        assert (refused.status_code, flight.view.waiting) == (403, "gate")
        assert "Fine by me." in refused.text
        for response in (shown, refused):
            assert why in response.text
            assert 'value="approve"' not in response.text


def test_a_late_answer_does_not_meet_a_later_question(site):
    flight, client = with_a_question(site), client_for(site)
    assert QUESTION.question in client.get("/inbox").text
    form = hidden(client)
    assert client.post("/inbox/1/answer", data=form | {"text": "Up."}).status_code == 303
    flight.work(QUESTION, BLOCKED)
    late = client.post("/inbox/1/answer", data=form | {"text": "Down."})

    assert late.status_code == 400
    assert "answered first" in late.text
    assert "Down." in late.text
    assert [one.note for one in every(flight.facts, Rerun)] == ["Up."]


def test_a_person_reports_on_their_work(site):
    flight, client = ScriptedFlight(site.store, envelope(executor="human")), client_for(site)
    form = hidden(client) | {"text": "Done.", "changed": "src/a.py\r\n\r\nsrc/b.py"}
    assert client.post("/inbox/1/answer", data=form | {"changed_nothing": "true"}).status_code == 400
    assert client.post("/inbox/1/answer", data=form).status_code == 303
    assert changed("src/a.py", "src/b.py") in flight.facts
    assert client.post("/inbox/9/answer", data=form).status_code == 404


def test_what_a_person_can_answer_comes_first(site, monkeypatch):
    monkeypatch.setattr(inbox, "PAGE_SIZE", 2)
    at_a_gate(site, "security")
    with_a_question(site)
    at_a_gate(site)
    lee = client_for(site, add_user(site, "lee", "lead"))
    first, second = lee.get("/inbox"), lee.get("/inbox?page=2")

    assert (queued(first), queued(second)) == ([3, 2], [1])
    assert "You can answer 2 flights" in first.text
    assert "Waiting for someone else" in second.text
    assert lee.get("/inbox?page=3").headers["location"] == "/inbox?page=2"
